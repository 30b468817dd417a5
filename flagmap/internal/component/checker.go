package component

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// A checker holds one call of Check while it runs.
type checker struct {
	Setup
	Report

	// The component's own release lies between these. They differ only for etcd.
	oldest, newest flagmap.Version

	flags map[string]*Setting // The last of each name.
	gates map[string]bool     // The value that each given gate ends up with.

	unknown      []flagmap.Problem // The first of the names that no release is known to have.
	unknownCount int
}

// index finds the flags and gates that count. A gate in a flag beats one in a field.
func (c *checker) index() {
	c.flags = map[string]*Setting{}
	c.gates = map[string]bool{}
	for _, s := range c.Settings {
		if name, on, ok := gateOfField(s); ok && !s.Dropped {
			c.gates[name] = on
		}
	}
	for _, s := range c.Settings {
		if s.IsField || s.Dropped {
			continue
		}
		c.flags[s.Name] = s
		if s.Name != gatesFlag {
			continue
		}
		for item := range strings.SplitSeq(s.Value, ",") {
			if name, on, ok := cutGate(item); ok {
				c.gates[name] = on
			}
		}
	}
}

// value returns the value that the caller gave a flag, or "".
func (c *checker) value(flag string) string {
	if s := c.flags[flag]; s != nil {
		return s.Value
	}
	return ""
}

// A reason says why a setting does not work, for people and for programs.
type reason struct {
	text  string
	cause flagmap.Cause
}

// because returns the reason with more said after it.
func (r reason) because(more string) reason {
	r.text += "; " + more
	return r
}

// conflict returns the reason for a setting that the release has, and does not take as it is given.
func (c *checker) conflict(text string) reason {
	return reason{text: text + " (" + c.Component.String() + ")", cause: flagmap.Cause{Kind: flagmap.CauseConflict}}
}

// change reports an edit of a setting.
func (c *checker) change(s *Setting, action flagmap.Action, from, to string, why reason) {
	change := flagmap.Change{Action: action, From: from, To: to, Reason: why.text, Cause: why.cause, File: s.File, Line: s.Line}
	if s.ReadOnly {
		c.Problems = append(c.Problems, change.Problem())
		return
	}
	c.Changes = append(c.Changes, change)
}

func (c *checker) drop(s *Setting, why reason) {
	c.change(s, flagmap.ActionDrop, s.Name, "", why)
	s.Dropped = true
}

func (c *checker) rename(s *Setting, name string, why reason) {
	c.change(s, flagmap.ActionRename, s.Name, name, why)
	s.Name = name
	c.flags[name] = s
}

func problem(s *Setting, word string, why reason, hint string) flagmap.Problem {
	return flagmap.Problem{Word: word, Reason: why.text, Cause: why.cause, Hint: hint, File: s.File, Line: s.Line}
}

func (c *checker) refuse(s *Setting, word string, why reason, hint string) {
	c.Problems = append(c.Problems, problem(s, word, why, hint))
}

func (c *checker) warn(s *Setting, word string, why reason, hint string) {
	c.Warnings = append(c.Warnings, problem(s, word, why, hint))
}

// warnOfDoubt passes on a word that the release may or may not have.
func (c *checker) warnOfDoubt(s *Setting, word string, f *fact) {
	c.warn(s, word, c.why(f), "if it does not, it will not start")
}

const unknownShown = 5

func (c *checker) noteUnknown(s *Setting, word string) {
	c.unknownCount++
	if c.unknownCount <= unknownShown {
		c.unknown = append(c.unknown, flagmap.Problem{Word: word, File: s.File, Line: s.Line})
	}
}

// warnOfUnknownNames gives one warning for all of them. They are passed on, since a vendor's build
// may know them, and so may a release that is newer than the tables.
func (c *checker) warnOfUnknownNames() {
	if c.unknown == nil || !flagmap.Supported.Contains(c.Release) {
		return
	}
	warning := c.unknown[0]
	for _, other := range c.unknown[1:] {
		warning.Word += ", " + other.Word
	}
	if more := c.unknownCount - unknownShown; more > 0 {
		warning.Word += " and " + strconv.Itoa(more) + " more"
	}
	warning.Reason = "unknown to every recorded release of " + c.Component.String()
	warning.Hint = "check the spelling: it does not start with a name that it does not know"
	c.Warnings = append(c.Warnings, warning)
}

// editItems replaces each item of a comma-separated value by what edit returns, or drops it for "".
func (c *checker) editItems(s *Setting, edit func(item string) string) {
	var kept []string
	changed := false
	for written := range strings.SplitSeq(s.Value, ",") {
		item := strings.TrimSpace(written)
		if item == "" {
			continue
		}
		edited := edit(item)
		changed = changed || edited != item
		if edited != "" {
			kept = append(kept, edited)
		}
	}
	if !changed {
		return
	}
	s.Value = strings.Join(kept, ",")
	// Without the flag, kubeadm's own value would come back.
	s.Dropped = kept == nil && c.ownFlag(s.Name) == nil
}

// hasItem reports whether a comma-separated value holds the item.
func hasItem(value, item string) bool {
	return slices.ContainsFunc(strings.Split(value, ","), func(other string) bool { return strings.TrimSpace(other) == item })
}
