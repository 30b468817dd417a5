package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
)

func joinInfoCommand() command {
	goal := goals.Find("join-info")
	c := commandOf(goal)
	c.setUp = func(a *app, flags *pflag.FlagSet) action {
		declareFlags(flags, goal)
		return noOperands(goal.Name, func(ctx context.Context) error { return a.runGoal(ctx, goal, flags, nil) })
	}
	return c
}
