package scan

import (
	"bytes"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// This file lists the mentions that no reader has understood, so that none passes in silence.

// listFirstMention is for a file that is not read.
func (f *file) listFirstMention(reason string) {
	for _, m := range f.mentions {
		if m.kind != ofProgram {
			f.gap(m.offset, reason)
			return
		}
	}
}

// listMentions lists each one that no reader has settled.
func (f *file) listMentions() {
	reasons := map[mentionKind]string{
		ofCall:      "this may be a call of kubeadm, and is not written in a way that is understood",
		ofConfig:    "a config that is written this way is not read",
		ofArguments: "the kubelet's arguments are not written in a way that is understood",
	}
	comments := commentFinder{file: f}
	for _, m := range f.mentions {
		switch {
		case comments.has(m.offset):
		case m.kind == ofProgram:
			isKubeadm := !bytes.HasPrefix(f.data[m.offset:], []byte("kubelet"))
			if name := f.variableBefore(m.offset); name != "" && isKubeadm && !f.is(m.offset, settled) && f.uses(name) > 1 {
				f.gap(m.offset, "the variable "+name+" has kubeadm in it, and its uses are not understood")
			}
		case m.kind == ofVariable:
			f.flagsOfVariable(m.offset)
		case m.kind == ofFlag: // It may be added to a call further on.
			if flag := f.flagAt(m.offset); !f.is(m.offset, settled) && f.goneFlag(flag) != nil {
				f.gap(m.offset, flag+" belongs to no call that is understood")
			}
		case !f.is(m.offset, settled) && !f.isSedsPattern(m.offset):
			f.gap(m.offset, reasons[m.kind])
		}
	}
}

var pathInVariable = pattern(`(\w+)=["']?(\S*/)?$`)

// variableBefore returns the name in NAME=kubeadm, or "".
func (f *file) variableBefore(offset int) string {
	if offset == 0 || !bytes.ContainsAny(f.masked[offset-1:offset], `="'/`) {
		return ""
	}
	match := pathInVariable().FindSubmatch(f.masked[max(0, offset-80):offset])
	if match == nil || oneOf(string(match[1]), "name pkg path dest src url creates") {
		return ""
	}
	return string(match[1])
}

func (f *file) flagAt(offset int) string {
	return nameAt(string(f.masked[offset:min(len(f.masked), offset+80)]), "-")
}

// flagsOfVariable checks the first line of a value such as that of kubeadm_init_args. Its call is elsewhere.
func (f *file) flagsOfVariable(name int) {
	const sight = 1000
	value := f.textOf(name, min(len(f.data), name+sight))
	value = value.slice(0, indexOrEnd(value.s, indexOrEnd(value.s, 0, "--"), "\n"))
	if !f.spend(len(value.s)) || slices.Contains(partsOf(nameAt(value.s, "")), "kubelet") {
		return
	}
	f.goneFlagsIn(value)
}

// goneFlagsIn is for arguments whose command cannot be seen.
func (f *file) goneFlagsIn(arguments text) {
	for word := range arguments.fields(" \t\n\"',[]()=") {
		if !strings.HasPrefix(word.s, "--") || f.is(word.at[0], settled) {
			continue
		}
		if p := f.goneFlag(word.s); p != nil {
			f.record([]Finding{f.finding(word.at[0], Removed, *p, false)}, fix{whyNot: "the call that gets it is elsewhere"})
			f.settle(word)
		}
	}
}

// goneFlag returns the problem of a flag that none of the main commands takes any more, or nil.
func (f *file) goneFlag(flag string) (problem *flagmap.Problem) {
	name := strings.TrimPrefix(flag, "--")
	for _, command := range []string{"init", "join", "reset", "upgrade apply"} {
		if !cmdline.Lookup(command).Knows(name) {
			continue
		}
		args := append(strings.Fields(command), flag)
		if cmdline.TakesValue(name) {
			args = append(args, unknownValue)
		}
		out, problems := translate(f.table, args)
		for _, change := range out.Changes {
			problems = append(problems, change.Problem())
		}
		i := slices.IndexFunc(problems, func(p flagmap.Problem) bool { return p.Word == flag && p.Cause.Kind == flagmap.CauseRemoved })
		if i < 0 {
			return nil
		}
		problem = &problems[i]
	}
	return problem
}
