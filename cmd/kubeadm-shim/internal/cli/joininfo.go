package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
)

func joinInfoCommand() command {
	return command{
		name: "join-info", usage: "[--control-plane] [--ttl DURATION] [--certificate-key KEY | --stdin]",
		summary: "Print all that another node needs to join\nA token and a certificate key that are still good are handed out again.",
		example: "kubeadm-shim join-info | ssh worker1 kubeadm-shim ensure join --stdin",
		setUp: func(a *app, flags *pflag.FlagSet) action {
			goal := goals.Find("join-info")
			declareFlags(flags, goal)
			return noOperands("join-info", func(ctx context.Context) error { return a.runGoal(ctx, goal, flags, nil) })
		},
	}
}
