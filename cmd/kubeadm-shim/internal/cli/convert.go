package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/printable"
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

func convertCommand() command {
	return command{
		name:       "convert",
		operands:   "FILE",
		summary:    "Print a config file in the newest API version that a release accepts",
		details:    "FILE may be - for stdin. The file itself is not changed.",
		examples:   []string{"kubeadm-shim convert --to 1.37 kubeadm.yaml > kubeadm-1.37.yaml"},
		printsText: true,
		setUp: func(a *app, flags *pflag.FlagSet) action {
			to := flags.String("to", "", "the kubeadm `version` (default: the installed one)")
			return func(ctx context.Context, args []string) error { return a.convert(ctx, *to, args) }
		},
	}
}

func (a *app) convert(ctx context.Context, to string, args []string) error {
	if len(args) != 1 {
		return usageError("convert takes one file", "for example: kubeadm-shim convert --to 1.37 kubeadm.yaml")
	}
	table, err := a.table(ctx, to)
	if err != nil {
		return err
	}
	limitHeap()
	name := args[0]
	data, err := a.read(ctx, name, configfile.MaxSize+1)
	if err != nil {
		return err
	}
	if name == "-" {
		name = "stdin"
	}

	out, err := configfile.Convert(table, name, data, configfile.Options{})
	hide := mask.Masker{}.With(out.Secrets...).Text
	var refusal *flagmap.Refusal
	if errors.As(err, &refusal) { // Convert returns no other error.
		for i := range refusal.Problems {
			p := &refusal.Problems[i]
			p.Word = hide(p.Word)
			p.Reason = hide(p.Reason)
			p.Hint = hide(p.Hint)
		}
		return &kubeadmwrap.Error{Code: kubeadmwrap.ErrUntranslatable, Message: refusal.Error(), Hint: refusal.Problems[0].Hint, Err: refusal}
	}
	for _, warning := range out.Warnings {
		a.reply.warn(hide(warning))
	}
	if a.format == formatJSON {
		a.reply.Result = &kubeadmwrap.Output{Output: string(out.Config)}
		a.reply.Comment = "Made " + words.Plural(len(out.Changes), "change") + " for kubeadm " + table.Version().String()
		return nil
	}
	for _, change := range out.Changes {
		if !a.settings.IsQuiet() {
			fmt.Fprintln(a.stderr, prefix+printable.Line(hide(change.String())))
		}
	}
	return a.printVerbatim(string(out.Config))
}
