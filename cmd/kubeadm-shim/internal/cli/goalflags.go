package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
)

// declareFlags declares the flags of a row that is a command of its own.
func declareFlags(flags *pflag.FlagSet, goal goals.Goal) {
	for _, p := range flagParams(goal) {
		declareFlag(flags, p, p.Help)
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

func declareFlag(flags *pflag.FlagSet, p goals.Param, help string) {
	if p.Kind == goals.KindSwitch || p.Kind == goals.KindJoinData {
		flags.Bool(p.Name, false, help)
		return
	}
	flags.Var(&uncheckedValue{text: p.Default, kind: p.Kind}, p.Name, help)
}

// An uncheckedValue keeps a flag's value as it was typed, for package goals to check.
type uncheckedValue struct {
	text string
	kind goals.Kind
}

func (v *uncheckedValue) String() string { return v.text }

func (v *uncheckedValue) Type() string { return string(v.kind) }

func (v *uncheckedValue) Set(text string) error {
	v.text = text
	return nil
}

// runGoal runs a row of the table of goals with the flags that were given, and fills in the reply.
func (a *app) runGoal(ctx context.Context, goal goals.Goal, flags *pflag.FlagSet, args []string) error {
	useOneCore()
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
	return err
}
