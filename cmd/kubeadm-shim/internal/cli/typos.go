package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// A word that no release knows still goes to kubeadm, since a newer one may know it. Only when the
// call has failed does its hint say which word may have been meant.

func didYouMean(word string) string { return "did you mean `" + word + "`?" }

// withTypoHint adds that hint to the failure of a call for kubeadm, if the call seems to have a typo.
func (a *app) withTypoHint(err error, call *cmdline.Call) error {
	if err == nil {
		return nil
	}
	hint := commandTypo(call)
	if hint == "" {
		hint = flagTypo(call, flagNames(a.sharedFlags()))
	}
	failure := asError(err)
	switch {
	case hint == "":
		return err
	case failure.Code == kubeadmwrap.ErrKubeadmFailed: // Its own hint only points to stderr.
		failure.Hint = hint
	default:
		failure.Hint = hint + " " + failure.Hint
	}
	return failure
}

// commandTypo returns the hint for an operand that stands where a command should, or "".
func commandTypo(call *cmdline.Call) string {
	parent, operands := call.Command, call.Operands()
	if !parent.IsGroup() || operands == nil {
		return ""
	}
	spelled := map[string]string{} // What to type, by the word that may have been meant.
	if parent.Path == "" {
		for _, goal := range goals.Table() {
			spelled[goal.Name] = "ensure " + goal.Name
		}
		for _, c := range commands() {
			spelled[c.name] = c.name
		}
	}
	for _, child := range cmdline.Commands() {
		rest, isBelow := strings.CutPrefix(child.Path, parent.Path)
		if fields := strings.Fields(rest); isBelow && len(fields) == 1 {
			spelled[fields[0]] = child.Path
		}
	}
	meant := words.Meant(operands[0], slices.Sorted(maps.Keys(spelled)))
	if meant == "" || strings.TrimSpace(parent.Path+" "+operands[0]) == spelled[meant] {
		return ""
	}
	return didYouMean("kubeadm-shim " + spelled[meant])
}

// flagTypo returns the hint for a flag that the command has had in no release, or "".
func flagTypo(call *cmdline.Call, shimOptions []string) string {
	for _, name := range unknownFlags(call) {
		if slices.Contains(shimOptions, name) {
			return "--" + name + " is the shim's own option, and has to stand before the command."
		}
		if meant := words.Meant(name, call.Command.Flags()); meant != "" {
			return didYouMean(cmdline.Spell(meant))
		}
	}
	return ""
}

// unknownFlags returns the names of the long flags that the call's command has had in no release.
func unknownFlags(call *cmdline.Call) (names []string) {
	for _, arg := range call.Args {
		name, isLong := strings.CutPrefix(arg.Name(), "--")
		if arg.Flag != "" && isLong && !call.Command.Knows(name) {
			names = append(names, name)
		}
	}
	return names
}
