package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/doctor"
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

func explainCommand() command {
	return command{
		name:             "explain",
		operands:         "[flags] KUBEADM-ARGS...",
		summary:          "Show what a call would run, and why; run nothing",
		examples:         []string{"kubeadm-shim explain --to 1.37 init --experimental-upload-certs"},
		printsText:       true,
		takesKubeadmArgs: true,
		setUp: func(a *app, flags *pflag.FlagSet) action {
			to := flags.String("to", "", "the kubeadm `version` (default: the installed one)")
			declareJSONFlag(flags)
			return func(ctx context.Context, args []string) error { return a.explain(ctx, *to, args) }
		},
	}
}

type explanation struct {
	Runs       bool   `json:"runs"` // Whether kubeadm would run.
	ConfigDiff string `json:"config_diff"`
}

func (a *app) explain(ctx context.Context, to string, args []string) error {
	if len(args) > 0 && args[0] == "kubeadm" {
		args = args[1:]
	}
	if len(args) == 0 {
		return usageError("explain needs a kubeadm command line", "for example: kubeadm-shim explain --to 1.37 alpha certs renew all")
	}
	limitHeap()
	plan, err := a.plan(ctx, to, args)
	if err != nil {
		return err
	}

	result := explanation{Runs: plan.Args != nil, ConfigDiff: plan.ConfigDiff()}
	a.reply.Result = result
	a.reply.Comment = "kubeadm would not run"
	if result.Runs {
		a.reply.Comment = "Would run: " + cmdline.ShellLine(cmp.Or(plan.Kubeadm.Path, "kubeadm"), plan.Args...)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "For kubeadm %s: %s\n", plan.Kubeadm.Version, words.Plural(len(plan.Changes), "translation"))
	for _, change := range plan.Changes {
		fmt.Fprintf(&text, "  %-8s %s\n", change.Action, change)
	}
	a.reply.text = text.String() + a.reply.Comment + "\n" + result.ConfigDiff
	return nil
}

// plan adds to the reply what a call comes to on the release in --to, or without one on the installed kubeadm.
func (a *app) plan(ctx context.Context, to string, args []string) (plan *kubeadmwrap.Plan, err error) {
	client := a.settings.Client()
	client.Stdin = a.stdin
	if to == "" {
		plan, err = client.Plan(ctx, args...)
	} else {
		table, tableErr := a.table(ctx, to)
		if tableErr != nil {
			return nil, tableErr
		}
		plan, err = client.PlanFor(ctx, table.Version(), args...)
	}
	a.reply.addPlan(plan, a.settings.ClientMode())
	return plan, err
}

// table returns the table for the value of --to, or without one for the installed kubeadm.
func (a *app) table(ctx context.Context, to string) (flagmap.Table, error) {
	k, err := a.target(ctx, to)
	if err != nil {
		return flagmap.Table{}, err
	}
	a.reply.setKubeadm(k)
	table, err := flagmap.For(k.Version)
	if err != nil {
		return table, usageError(err.Error(), "give a release from 1.13 on, in quotes if YAML reads it: 1.30 is not 1.3")
	}
	if !flagmap.Supported.Contains(k.Version) {
		a.reply.warn(doctor.NewerThanTable(k.Version))
	}
	return table, nil
}

func (a *app) target(ctx context.Context, to string) (kubeadmwrap.Kubeadm, error) {
	if to == "" {
		k, err := a.settings.Client().Detect(ctx)
		if err != nil {
			asError(err).Hint = "name a release with --to, or " + asError(err).Hint
		}
		return k, err
	}
	version, err := flagmap.ParseVersion(to)
	if err != nil {
		return kubeadmwrap.Kubeadm{}, usageError("--to: "+err.Error(), "give a release, such as --to 1.37")
	}
	return kubeadmwrap.Kubeadm{Version: version}, nil
}
