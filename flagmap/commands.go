package flagmap

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// translateCommand follows moves until it reaches a command that the release has.
func (t *translator) translateCommand() {
	first := t.excluding(t.call.Command)
	if first == nil {
		if r := t.narrowest(t.call.Command, func(r *rule) bool { return t.in(r.deprecated) }); r != nil {
			t.noteDeprecation(r, r.word, r.to)
		}
		return
	}

	call, hint := t.call, ""
	var followed []*rule
	for r := first; r != nil; r = t.excluding(call.Command) {
		hint = cmp.Or(hint, r.hint)
		switch {
		case r.emulate && t.call.On("help"):
		case r.emulate:
			t.out.Emulate = r.word
			t.changeFor(t.cause(r), ActionEmulate, r.word, r.drop, t.why(r))
			return
		case r.drop != "":
			t.out.NoOp = true
			t.changeFor(t.cause(r), ActionDrop, t.written.Path, "", t.why(r)+"; "+r.drop)
			return
		case r.to != "" && !slices.Contains(followed, r):
			followed = append(followed, r)
			if to := cmdline.Lookup(r.to + call.Command.Path[len(r.word):]); to != nil {
				call = call.Moved(to)
				continue
			}
		}
		if t.in(first.inert) && t.call.On("help") { // kubeadm takes the words, and prints the nearest help.
			return
		}
		t.refuseFor(t.cause(first), t.written.Path, t.why(first), cmp.Or(hint, "use a release that has it"))
		return
	}

	// Where a whole group moved, the group is named and not its subcommand.
	from, to := t.written.Path, call.Command.Path
	if below := from[len(first.word):]; strings.HasSuffix(to, below) && len(followed) == 1 {
		from = first.word
		to = first.to
	} else if len(followed) > 1 {
		to = followed[len(followed)-1].to + below
	}
	t.call = call
	t.changeFor(t.cause(first), ActionMove, from, to, t.why(first))
	for _, r := range followed {
		if r.note != "" {
			t.warn(r.note)
		}
	}
}

// excluding returns the rule by which the release lacks the command, or nil if it has it.
func (t *translator) excluding(command *cmdline.Command) *rule {
	return t.narrowest(command, func(r *rule) bool { return !t.in(r.in) })
}

// narrowest returns, of the rules for the command and its parents that fit, the one with the longest path.
func (t *translator) narrowest(command *cmdline.Command, fits func(*rule) bool) (found *rule) {
	for i := range commandRules {
		r := &commandRules[i]
		isNarrower := found == nil || len(r.word) > len(found.word)
		if command.Under(r.word) && isNarrower && t.in(cmp.Or(r.when, always)) && fits(r) {
			found = r
		}
	}
	return found
}

// A callRule concerns a call as a whole: each of its words exists, yet together they do not do
// what they once did.
type callRule struct {
	on      []string
	when    Releases
	with    string // If set, only with this flag.
	without string // If set, only without this flag.
	bare    bool   // Only without operands.

	reason      string
	hint        string // If set the call is refused; otherwise reason is a warning.
	needsConfig bool   // Instead of a warning, the call gets a config file.
	evidence    evidence
}

func (t *translator) checkCall() {
	for i := range callRules {
		r := &callRules[i]
		switch {
		case !t.matches(r) || !t.in(r.when):
		case r.needsConfig && t.opts.Fold:
			t.out.NeedsConfig = true
			t.change(ActionAdd, "", "--config", r.reason)
		case r.hint != "":
			t.refuse(t.written.Path, r.reason, r.hint)
		default:
			t.warn(t.call.Command.Path + ": " + r.reason)
		}
	}
}

// matches reports whether the call has the command, the flags and the operands that a rule is about.
func (t *translator) matches(r *callRule) bool {
	command := t.call.Command
	hasMovedToOneCommand := command.Path != t.written.Path && !command.IsGroup()
	switch {
	case !command.Is(r.on...) && !t.written.Is(r.on...):
		return false
	case r.with != "" && !t.call.Has(r.with):
		return false
	case r.without != "" && t.call.Has(r.without):
		return false
	case r.bare:
		return !hasMovedToOneCommand && t.call.Operands() == nil
	}
	return true
}
