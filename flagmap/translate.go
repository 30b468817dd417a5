package flagmap

import (
	"path"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// Translate returns the command line that does on the table's release what args did on the release
// that they were written for. Args lack the program's name.
//
// The only error is a *Refusal. The Translation then has no Args, but still lists the changes that
// the rest of the call would need.
func (t Table) Translate(args []string, opts Options) (Translation, error) {
	tr := translate(t.version, args, opts)
	if len(args) > 0 && path.Base(args[0]) == "kubeadm" {
		tr.refuse(args[0], "the arguments begin with the program's name", "leave it out")
	}
	switch {
	case tr.problems != nil:
		return tr.out, &Refusal{Version: t.version, Problems: tr.problems}
	case tr.out.NoOp || tr.out.Emulate != "":
	case tr.out.Changes == nil && !tr.out.NeedsConfig:
		tr.out.Args = args
	default:
		tr.out.Args = tr.call.Words()
	}
	return tr.out, nil
}

// Unaffected reports whether every release takes args as they are, with nothing to say about them.
// Such a call can be passed on without knowing the version.
func Unaffected(args []string) bool {
	// If no rule asks for the release, the outcome on one is the outcome on all.
	tr := translate(Version{}, args, Options{})
	return !tr.askedVersion && tr.problems == nil && tr.out.Changes == nil && tr.out.Warnings == nil &&
		!tr.call.Has(checkedByConfigfile...)
}

// checkedByConfigfile are the flags whose values package configfile checks for the release.
var checkedByConfigfile = []string{
	"config", "old-config", "image-repository", "apiserver-extra-args", "controller-manager-extra-args", "scheduler-extra-args",
}

// A translator holds one translation while it is being made.
type translator struct {
	version      Version
	askedVersion bool
	opts         Options
	written      *cmdline.Command // The command before any move.
	call         *cmdline.Call
	out          Translation
	problems     []Problem
}

func translate(v Version, args []string, opts Options) *translator {
	t := &translator{version: v, opts: opts, call: cmdline.Parse(args)}
	t.written = t.call.Command
	t.translateCommand()
	if t.out.NoOp || t.out.Emulate != "" {
		return t
	}
	t.dropOverridden()
	t.translateSaltValues()
	t.translateFlags()
	if t.call.On("help") { // kubeadm prints help as soon as the flags parse.
		return t
	}
	t.translateSkippedPhases()
	t.translateGates()
	t.translateValues()
	t.checkCall()
	t.separateFromConfig()
	return t
}

// in reports whether the release is among r. No other code of the translator reads the version,
// except to word a message.
func (t *translator) in(r Releases) bool {
	if r == "" || r == always {
		return r == always
	}
	t.askedVersion = true
	return r.Contains(t.version)
}

func (t *translator) change(action Action, from, to, reason string) {
	t.changeFor(Cause{}, action, from, to, reason)
}

func (t *translator) changeFor(cause Cause, action Action, from, to, reason string) {
	if c := (Change{Action: action, From: from, To: to, Reason: reason, Cause: cause}); !slices.Contains(t.out.Changes, c) {
		t.out.Changes = append(t.out.Changes, c)
	}
}

func (t *translator) refuse(word, reason, hint string) { t.refuseFor(Cause{}, word, reason, hint) }

func (t *translator) refuseFor(cause Cause, word, reason, hint string) {
	if p := (Problem{Word: word, Reason: reason, Hint: hint, Cause: cause}); !slices.Contains(t.problems, p) {
		t.problems = append(t.problems, p)
	}
}

func (t *translator) warn(text string) {
	if !slices.Contains(t.out.Warnings, text) {
		t.out.Warnings = append(t.out.Warnings, text)
	}
}

// eachArg replaces every argument by what edit returns, or drops it.
func (t *translator) eachArg(edit func(cmdline.Arg) (_ cmdline.Arg, keep bool)) {
	kept := make([]cmdline.Arg, 0, len(t.call.Args))
	for _, arg := range t.call.Args {
		if arg, keep := edit(arg); keep {
			kept = append(kept, arg)
		}
	}
	t.call.Args = kept
}
