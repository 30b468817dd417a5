package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
)

// ownCommand is for a row of the table of goals that is no goal of `ensure`, and needs nothing else.
func ownCommand(name string, printsText bool) command {
	goal := goals.Find(name)
	c := commandOf(goal)
	c.printsText = printsText
	c.setUp = func(a *app, flags *pflag.FlagSet) action {
		if printsText {
			declareJSONFlag(flags)
		}
		declareFlags(flags, goal)
		return noOperands(goal.Name, func(ctx context.Context) error { return a.runGoal(ctx, goal, flags, nil) })
	}
	return c
}
