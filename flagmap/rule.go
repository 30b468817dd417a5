package flagmap

import (
	"cmp"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// A rule is one fact: the releases that have a word, and what becomes of it on the others.
// The word is a command, a flag or a phase, by the table that the rule stands in. A word with no
// rule is in every release that has its command.
//
// Outside its releases the first of these applies that can: to, drop, fold, and refusal with hint.
// Of several rules for one word, the first whose on and when fit is used.
type rule struct {
	on   []string // Patterns for the commands that it concerns; see cmdline.Command.Is.
	word string

	in         Releases
	deprecated Releases // The part of in that warns.
	inert      Releases // Outside in, where the word is accepted and does nothing.
	when       Releases // If set, the rule is for these releases only.

	to      string                      // The other spelling.
	toValue func(string) (string, bool) // For a flag whose value changes with its name.
	note    string                      // A warning that goes with to.

	drop    string                                 // Why leaving the word out changes nothing.
	dropFor []string                               // If set, that holds for these values only.
	dropIf  func(t *translator, value string) bool // If set, it holds only when this does.

	phases []string // For a patch target: with one of these skipped, the patch is not applied.

	fold     bool
	emulate  bool
	hint     string
	evidence evidence
}

const always Releases = "1.13+"

// evidence says how a rule's boundaries are known.
type evidence uint8

const (
	ran    evidence = 1 << iota // Seen on real binaries. Boundaries at a release with no fixtures rest on the others.
	docs                        // The reference, release notes and upstream issues.
	source                      // kubeadm's source.
)

// find returns the rule for a word on a command, or nil.
func (t *translator) find(rules []rule, command *cmdline.Command, word string) *rule {
	for i := range rules {
		if r := &rules[i]; r.word == word && command.Is(r.on...) && t.in(cmp.Or(r.when, always)) {
			return r
		}
	}
	return nil
}

// why says why the release cannot take the rule's word.
func (t *translator) why(r *rule) string {
	if t.in(r.inert) {
		return "accepted by " + t.version.release() + " but without effect"
	}
	return r.in.Why(t.version)
}

// cause is why for a program.
func (t *translator) cause(r *rule) Cause {
	if t.in(r.inert) {
		return Cause{Kind: CauseIgnored, Release: t.version.release()}
	}
	return r.in.Cause(t.version)
}

// noteDeprecation records a word that works today and is on its way out.
func (t *translator) noteDeprecation(r *rule, from, to string) {
	if !t.in(r.deprecated) {
		return
	}
	c := Change{Action: ActionDrop, From: from, To: to, Reason: "deprecated"}
	for first := range r.deprecated.ranges {
		c.Cause = Cause{Kind: CauseDeprecated, Release: first.release()}
		c.Reason += " in " + first.release()
	}
	if future := (Version{number: t.version.number.IncMajor()}); !r.in.Contains(future) {
		c.Reason += ", " + r.in.Why(future)
	}
	if to != "" {
		c.Action = ActionRename
	} else if r.hint != "" {
		c.Reason += "; " + r.hint
	}
	t.out.Deprecated = append(t.out.Deprecated, c)
}
