package cli

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// ownFlagsFirst moves ensure's own flags from among kubeadm's to before the goal, where the parser
// reads them. The value of one of kubeadm's flags stays where it is, whatever it looks like.
func (all ensureGoals) ownFlagsFirst(flags *pflag.FlagSet, args []string) []string {
	var own []string
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && args[0] != "--" {
		words := min(ownFlagWords(flags, args[0]), len(args))
		own = append(own, args[:words]...)
		args = args[words:]
	}
	if len(args) == 0 {
		return own
	}
	goalName := args[0]

	var others []string
	for len(args) > 0 && args[0] != "--" {
		name, hasValue := longFlag(args[0])
		words := 1
		if all.isOwnFlag(goalName, name) {
			words = ownFlagWords(flags, args[0])
			if words > len(args) {
				return append(own, args[0]) // The parser then says that its value is missing.
			}
			own = append(own, args[:words]...)
		} else {
			if cmdline.TakesValue(name) && !hasValue {
				words = min(2, len(args))
			}
			others = append(others, args[:words]...)
		}
		args = args[words:]
	}
	return slices.Concat(own, others, args)
}

// isOwnFlag reports whether a flag after the goal is for ensure, and not for kubeadm.
func (all ensureGoals) isOwnFlag(goalName, flag string) bool {
	takers := all.taking(flag).names()
	if slices.Contains(anywhereFlags, flag) || slices.Contains(takers, goalName) {
		return true
	}
	// Another goal's flag counts too, so that it is refused by name, unless kubeadm has one like it here.
	goal, _ := all.find(goalName)
	return takers != nil && !cmdline.Lookup(goal.Kubeadm).Knows(flag)
}

// ownFlagWords returns 2 for one of the shim's flags whose value is the next word, and otherwise 1.
func ownFlagWords(flags *pflag.FlagSet, word string) int {
	name, hasValue := longFlag(word)
	flag := flags.Lookup(name)
	if flag == nil || hasValue || flag.Value.Type() == "bool" {
		return 1
	}
	return 2
}

// longFlag returns the name in --name or --name=value, and "" for any other word but -h.
func longFlag(word string) (name string, hasValue bool) {
	if word == "-h" {
		return "help", false
	}
	flag, isLong := strings.CutPrefix(word, "--")
	if !isLong {
		return "", false
	}
	name, _, hasValue = strings.Cut(flag, "=")
	return name, hasValue
}
