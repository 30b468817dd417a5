package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
)

// commandOf returns a row of the table of goals as a command, for its help. Its setUp returns no action.
func commandOf(goal goals.Goal) command {
	c := command{name: goal.Name, summary: goal.Summary, details: goal.Details, examples: goal.Examples, kubeadm: goal.Kubeadm}
	for _, p := range goal.Params() {
		if p.Operand || p.OrOperand {
			c.operands += p.Placeholder() + " "
		}
	}
	if goal.Kubeadm != "" {
		c.operands += "[flags] [KUBEADM-ARGS...]"
		c.details += "\n\nThe arguments of `kubeadm " + goal.Kubeadm + "` work too, in the spelling of any release."
	}
	c.setUp = func(_ *app, flags *pflag.FlagSet) action {
		declareFlags(flags, goal)
		return nil
	}
	return c
}

func declareFlags(flags *pflag.FlagSet, goal goals.Goal) {
	for _, p := range flagParams(goal) {
		declareFlag(flags, p)
	}
}

// flagParams returns the goal's parameters without its operand.
func flagParams(goal goals.Goal) (params []goals.Param) {
	for _, p := range goal.Params() {
		if !p.Operand {
			params = append(params, p)
		}
	}
	return params
}

func declareFlag(flags *pflag.FlagSet, p goals.Param) {
	if p.Kind == goals.KindSwitch || p.Kind == goals.KindJoinData {
		flags.Bool(p.Name, false, p.Help)
		return
	}
	flags.Var(&uncheckedValue{text: p.Default, kind: p.Kind}, p.Name, p.Help)
}

// An uncheckedValue keeps a flag's value as it was typed, for package goals to check.
type uncheckedValue struct {
	text string
	kind goals.Kind
}

func (v *uncheckedValue) String() string { return v.text }

func (v *uncheckedValue) Type() string { return string(v.kind) }

func (v *uncheckedValue) Set(text string) error {
	if v.kind == goals.KindList && v.text != "" {
		text = v.text + goals.ItemSeparator + text
	}
	v.text = text
	return nil
}

// runGoal runs a row of the table of goals with the flags that were given, and fills in the reply.
func (a *app) runGoal(ctx context.Context, goal goals.Goal, flags *pflag.FlagSet, args []string) error {
	in := goals.Input{Entrance: goals.CommandLine, Values: map[string]string{}, Args: args}
	for _, p := range flagParams(goal) {
		if flags.Changed(p.Name) {
			in.Values[p.Name] = flags.Lookup(p.Name).Value.String()
		}
		if p.Kind == goals.KindJoinData && in.Values[p.Name] == "true" {
			data, err := a.readJoinData(ctx)
			if err != nil {
				return err
			}
			in.JoinData = data
		}
	}
	report, err := goal.Run(ctx, *a.client(), in)
	a.reply.addOutcome(&report.Outcome)
	a.reply.Result = report.Result
	if a.format == formatText {
		a.reply.text = reportText(goal, report, err)
	}
	return err
}
