package cli

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
)

// An ensureGoal is a row of the table that is a goal of `ensure`.
type ensureGoal struct {
	goals.Goal
	flags []goals.Param
}

type ensureGoals []ensureGoal

func ensureCommand(table []goals.Goal) command {
	var all ensureGoals
	var subcommands []command
	for _, goal := range table {
		if !goal.OwnCommand {
			all = append(all, ensureGoal{goal, flagParams(goal)})
			subcommands = append(subcommands, commandOf(goal))
		}
	}
	return command{
		name:     "ensure",
		operands: "GOAL",
		summary:  "Bring this node to a goal, unless it is there",
		details:  "Each goal is safe to repeat, finishes a run that was interrupted, and with --test\nonly says what it would change. Each needs root.",
		examples: []string{
			"kubeadm-shim ensure init --control-plane-endpoint k8s.example:6443",
			"kubeadm-shim ensure certs --min-valid 30d --test",
		},
		subcommands:      subcommands,
		takesKubeadmArgs: true,
		ownArgs:          all.ownFlagsFirst,
		setUp: func(a *app, flags *pflag.FlagSet) action {
			all.declareFlags(flags)
			return func(ctx context.Context, args []string) error { return a.ensure(ctx, all, flags, args) }
		},
	}
}

func (a *app) ensure(ctx context.Context, all ensureGoals, flags *pflag.FlagSet, args []string) error {
	hint := "name one of " + words.List(all.names(), "and")
	if len(args) == 0 {
		return usageError("ensure needs a goal", hint)
	}
	goal, found := all.find(args[0])
	if !found {
		if meant := words.Meant(args[0], all.names()); meant != "" {
			hint = didYouMean("kubeadm-shim ensure " + meant)
		}
		if args[0] == "restart" { // It is two letters from a goal that loses data.
			hint = "`ensure config` restarts a component whose settings or named files have changed, and `ensure certs` one that has an earlier certificate"
		}
		return usageError("ensure has no goal "+args[0], hint)
	}
	for _, p := range all.flagParams() {
		takers := all.taking(p.Name).names()
		if flags.Changed(p.Name) && !slices.Contains(takers, goal.Name) {
			return usageError("--"+p.Name+" is not an option of ensure "+goal.Name, "it is for "+words.List(takers, "and"))
		}
	}
	call := &cmdline.Call{Command: cmdline.Lookup(goal.Kubeadm), Args: cmdline.Parse(args[1:]).Args}
	if err := goal.checkTypos(call); err != nil {
		return err
	}
	err := a.runGoal(ctx, goal.Goal, flags, args[1:])
	if hint := flagTypo(call, nil); hint != "" && err == nil && !a.reply.Changed {
		a.reply.warn("no release of kubeadm has one of these flags; " + hint)
	}
	call.Remove("") // Its operands are no commands.
	return a.withTypoHint(err, call)
}

// checkTypos refuses what looks like one of the goal's own flags. A goal with nothing to do runs
// no kubeadm, which would have refused it, and a mistyped --test must never become a real run.
func (goal ensureGoal) checkTypos(call *cmdline.Call) error {
	own := slices.Clone(anywhereFlags)
	for _, p := range goal.flags {
		own = append(own, p.Name)
	}
	for _, name := range unknownFlags(call) {
		if meant := words.Meant(name, own); meant != "" {
			return usageError("ensure "+goal.Name+" has no flag --"+name, didYouMean("--"+meant))
		}
	}
	return nil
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
			declareFlag(flags, p)
		}
	}
}
