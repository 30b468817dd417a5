package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

func explainCommand() command {
	return command{
		name: "explain", usage: "[--to VERSION] [--json] [--] KUBEADM-ARGS...", printsText: true, takesKubeadmArgs: true,
		summary: "Show what a call would run, and why; run nothing",
		example: "kubeadm-shim explain --to 1.34 init --experimental-upload-certs",
		setUp: func(a *app, flags *pflag.FlagSet) action {
			to := flags.String("to", "", "the kubeadm `version` (default: the installed one)")
			flags.Bool("json", false, "print the result object")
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
		return usageError("explain needs a kubeadm command line", "for example: kubeadm-shim explain --to 1.34 alpha certs renew all")
	}
	limitHeap()
	client := a.settings.client()
	client.Stdin = a.stdin
	var plan *kubeadmwrap.Plan
	var err error
	if to == "" {
		plan, err = client.Plan(ctx, args...)
	} else {
		var table flagmap.Table
		table, err = a.table(ctx, to)
		if err != nil {
			return err
		}
		plan, err = client.PlanFor(ctx, table.Version(), args...)
	}
	a.reply.addPlan(plan, a.settings.mode())
	if err != nil {
		return err
	}

	result := explanation{Runs: plan.Args != nil, ConfigDiff: plan.ConfigDiff()}
	a.reply.Result = result
	a.reply.Comment = "Would run: " + shellLine(cmp.Or(plan.Kubeadm.Path, "kubeadm"), plan.Args)
	if !result.Runs {
		a.reply.Comment = "kubeadm would not run"
	}
	if a.json {
		return nil
	}
	var text strings.Builder
	fmt.Fprintf(&text, "For kubeadm %s: %s\n", plan.Kubeadm.Version, plural(len(plan.Changes), "translation"))
	for _, change := range plan.Changes {
		fmt.Fprintf(&text, "  %-8s %s\n", change.Action, change)
	}
	return a.printText(harmlessLines(text.String() + a.reply.Comment + "\n" + result.ConfigDiff))
}

// table returns the table for the value of --to, or without one for the installed kubeadm.
func (a *app) table(ctx context.Context, to string) (flagmap.Table, error) {
	var k kubeadmwrap.Kubeadm
	var err error
	if to == "" {
		k, err = a.settings.client().Detect(ctx)
		if err != nil {
			asError(err).Hint = "name a release with --to, or " + asError(err).Hint
			return flagmap.Table{}, err
		}
	} else if k.Version, err = flagmap.ParseVersion(to); err != nil {
		return flagmap.Table{}, usageError("--to: "+err.Error(), "give a release, such as --to 1.34")
	}
	a.reply.setKubeadm(k)
	table, err := flagmap.For(k.Version)
	if err != nil {
		return table, usageError(err.Error(), "give a release from 1.13 on, in quotes if YAML reads it: 1.30 is not 1.3")
	}
	if !flagmap.Supported.Contains(k.Version) {
		a.reply.warn(newerThanTable(k.Version))
	}
	return table, nil
}

func newerThanTable(v flagmap.Version) string {
	return v.String() + " is newer than the table (" + string(flagmap.Supported) + "), so what it changed is not translated"
}

// shellLine returns a command line that can be pasted into a shell.
func shellLine(program string, args []string) string {
	words := []string{program}
	for _, arg := range args {
		if arg == "" || strings.ContainsAny(arg, " \t\n'\"\\$`&|;<>()[]{}#~?!*") {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}
