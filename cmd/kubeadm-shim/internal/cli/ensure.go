package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
)

// An ensureGoal is a row of the table that is a goal of `ensure`.
type ensureGoal struct {
	goals.Goal
	flags []goals.Param
}

type ensureGoals []ensureGoal

func ensureCommand(table []goals.Goal) command {
	var all ensureGoals
	var usages []string
	for _, goal := range table {
		if !goal.OwnCommand {
			all = append(all, ensureGoal{goal, flagParams(goal)})
			usages = append(usages, nameWithOperand(goal))
		}
	}
	return command{
		name:             "ensure",
		usage:            "[--test] [--stdin] " + strings.Join(usages, "|") + " [OPTIONS] [KUBEADM-ARGS...]",
		summary:          "Bring this node to a goal, unless it is there\nEach goal also takes the arguments of the kubeadm command behind it.",
		example:          "kubeadm-shim ensure init --control-plane-endpoint k8s.example:6443 --upload-certs",
		operands:         all.names(),
		takesKubeadmArgs: true,
		ownArgs:          all.ownFlagsFirst,
		setUp: func(a *app, flags *pflag.FlagSet) action {
			all.declareFlags(flags)
			return func(ctx context.Context, args []string) error { return a.ensure(ctx, all, flags, args) }
		},
	}
}

func nameWithOperand(goal goals.Goal) string {
	usage := goal.Name
	for _, p := range goal.Params() {
		if p.Operand {
			usage += " " + p.Placeholder()
		}
	}
	return usage
}

func (a *app) ensure(ctx context.Context, all ensureGoals, flags *pflag.FlagSet, args []string) error {
	hint := "name one of " + listWithAnd(all.names())
	if len(args) == 0 {
		return usageError("ensure needs a goal", hint)
	}
	goal, found := all.find(args[0])
	if !found {
		return usageError("ensure has no goal "+args[0], hint)
	}
	for _, p := range all.flagParams() {
		takers := all.taking(p.Name).names()
		if flags.Changed(p.Name) && !slices.Contains(takers, goal.Name) {
			return usageError("--"+p.Name+" is not an option of ensure "+goal.Name, "it is for "+listWithAnd(takers))
		}
	}
	return a.runGoal(ctx, goal.Goal, flags, args[1:])
}

func (all ensureGoals) names() (names []string) {
	for _, goal := range all {
		names = append(names, goal.Name)
	}
	return names
}

func (all ensureGoals) find(name string) (ensureGoal, bool) {
	i := slices.Index(all.names(), name)
	if i < 0 {
		return ensureGoal{}, false
	}
	return all[i], true
}

// flagParams returns the flags of all goals. One that several goals have is there several times.
func (all ensureGoals) flagParams() (params []goals.Param) {
	for _, goal := range all {
		params = append(params, goal.flags...)
	}
	return params
}

// taking returns the goals that have a flag of that name.
func (all ensureGoals) taking(flag string) (takers ensureGoals) {
	for _, goal := range all {
		if slices.ContainsFunc(goal.flags, func(p goals.Param) bool { return p.Name == flag }) {
			takers = append(takers, goal)
		}
	}
	return takers
}

// declareFlags declares the flags of all goals, since a flag may stand before its goal.
func (all ensureGoals) declareFlags(flags *pflag.FlagSet) {
	for _, p := range all.flagParams() {
		if flags.Lookup(p.Name) == nil {
			declareFlag(flags, p, all.flagHelp(p.Name))
		}
	}
}

// flagHelp returns a line for each meaning that a flag has, with the goals in which it has it.
func (all ensureGoals) flagHelp(flag string) string {
	var meanings []string
	takers := map[string][]string{}
	for _, goal := range all {
		for _, p := range goal.flags {
			if p.Name != flag {
				continue
			}
			if takers[p.Help] == nil {
				meanings = append(meanings, p.Help)
			}
			takers[p.Help] = append(takers[p.Help], goal.Name)
		}
	}
	for i, help := range meanings {
		if len(takers[help]) < len(all) {
			meanings[i] = strings.Join(takers[help], ", ") + ": " + help
		}
	}
	return strings.Join(meanings, "\n")
}

// listWithAnd returns "a", "a and b" or "a, b and c".
func listWithAnd(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " and " + words[last]
}
