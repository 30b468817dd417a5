// Package flagmap translates a kubeadm command line, written for any release from 1.13 to 1.37,
// into the one that does the same on a given release. It does no I/O.
//
// A translation is faithful or refused, and a call that needs nothing comes back unchanged.
// Start at [For] and [Table.Translate]. The knowledge is in the files rules_*.go.
// Package configfile does the same for a call together with its --config file.
package flagmap

import (
	"fmt"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// A Table translates for one release. It is safe for concurrent use.
type Table struct{ version Version }

// For returns the table of a release. It fails for one older than 1.13.
func For(v Version) (Table, error) {
	for first := range Supported.ranges {
		if v.Compare(first) < 0 {
			return Table{}, fmt.Errorf("%s is older than %s, the first release that can be translated for", v, first.release())
		}
	}
	return Table{v}, nil
}

// Version returns the release that the table translates for.
func (t Table) Version() Version { return t.version }

// Accepts reports whether the release has the command, here or under another path, and on it all
// the flags. A command is a path such as "token list"; a flag is a name without dashes, or "o".
func (t Table) Accepts(command string, flags ...string) bool {
	found := cmdline.Lookup(command)
	if found == nil {
		return false
	}
	tr := translator{version: t.version, call: &cmdline.Call{Command: found}, written: found}
	tr.translateCommand()
	accepted := tr.problems == nil && !tr.out.NoOp && tr.out.Emulate == ""
	for _, flag := range flags {
		accepted = accepted && tr.accepts(flag)
	}
	return accepted
}

// Options hold what a translation may use beside the command line.
type Options struct {
	// ListDir returns the names in a directory that the call names, such as that of --patches.
	// Without it, a translation that depends on those names is refused.
	ListDir func(dir string) ([]string, error)

	// SocketWorks reports whether a container runtime answers at the path of a socket. Without it,
	// nothing is taken to answer at the path of dockershim on a release that has none.
	SocketWorks func(path string) bool

	// Fold promises that the caller puts Translation.Folds into a config file. Without it, a call
	// that needs one is refused.
	Fold bool
}

// A Translation is a command line for one release, and how it came about.
type Translation struct {
	Args       []string // What to give kubeadm. The caller's own slice, if there are no Changes.
	Changes    []Change
	Warnings   []string
	Deprecated []Change // Words that this release still takes, and what a later one will need.

	NoOp    bool   // There is nothing to run: the step does not exist here, and nothing is lost.
	Emulate string // The command that the caller has to carry out in kubeadm's place: "config view".

	NeedsConfig bool   // Args lack a --config file that holds Folds.
	Folds       []Fold // In the order of the command line.
}

// A Fold is a flag that has to become a field of the config file.
type Fold struct {
	Flag, Value, Reason string
	Cause               Cause `json:"-"`
}

// An Action is a kind of change.
type Action string

// The kinds of change.
const (
	ActionRename  Action = "rename"  // A flag, phase or field has another name.
	ActionMove    Action = "move"    // A command or field has another place.
	ActionAdd     Action = "add"     // A word is needed, or was asked for by a setting.
	ActionDrop    Action = "drop"    // A word makes no difference on this release.
	ActionValue   Action = "value"   // A value has another spelling.
	ActionFold    Action = "fold"    // A flag goes into the config file, or a field becomes a flag.
	ActionConvert Action = "convert" // A config document gets another API version or form.
	ActionEmulate Action = "emulate" // The shim does what a removed command did.
)

// A Change is one step of a translation.
type Change struct {
	Action Action `json:"action"`
	From   string `json:"from"`
	To     string `json:"to"`
	Reason string `json:"reason"`
	File   string `json:"file,omitempty"` // Set, with Line, for a change to a config file.
	Line   int    `json:"line,omitempty"`
	Cause  Cause  `json:"-"`
}

// String describes the change in one line.
func (c Change) String() string {
	what := c.From + " -> " + c.To
	switch {
	case c.To == "":
		what = "dropped " + c.From
	case c.From == "":
		what = "added " + c.To
	}
	return place(c.File, c.Line) + what + " (" + c.Reason + ")"
}

// Problem returns the change as a fault of what was written, with the change as its remedy.
func (c Change) Problem() Problem {
	p := Problem{Word: c.From, Reason: c.Reason, Hint: "use " + c.To, File: c.File, Line: c.Line, Cause: c.Cause}
	switch {
	case c.From == "":
		p.Word = c.To
		p.Hint = "add it"
	case c.To == "":
		p.Hint = "remove it"
	case c.Action == ActionFold:
		p.Hint = "move it to " + c.To
	}
	return p
}

// A Problem is one word that has no faithful translation.
type Problem struct {
	Word   string `json:"word"`
	Reason string `json:"reason"`
	Hint   string `json:"hint"`
	File   string `json:"file,omitempty"` // Set, with Line if there is one, for a problem in a config file.
	Line   int    `json:"line,omitempty"`
	Cause  Cause  `json:"-"`
}

// String describes the problem in one line, without its hint.
func (p Problem) String() string { return place(p.File, p.Line) + p.Word + ": " + p.Reason }

func place(file string, line int) string {
	switch {
	case file == "":
		return ""
	case line == 0:
		return file + ": "
	}
	return fmt.Sprintf("%s:%d: ", file, line)
}

// A Refusal is the error for a call that has no faithful translation. It lists every problem.
type Refusal struct {
	Version  Version
	Problems []Problem
}

func (r *Refusal) Error() string {
	problems := make([]string, len(r.Problems))
	for i, p := range r.Problems {
		problems[i] = p.String()
	}
	return "cannot be translated for kubeadm " + r.Version.String() + ": " + strings.Join(problems, "; ")
}
