package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

func convertCommand() command {
	return command{
		name: "convert", usage: "[--to VERSION] FILE", printsText: true,
		summary: "Print a config file in the newest API version that a release accepts\nFILE may be - for stdin. The file itself is not changed.",
		example: "kubeadm-shim convert --to 1.34 kubeadm.yaml > kubeadm-1.34.yaml",
		setUp: func(a *app, flags *pflag.FlagSet) action {
			to := flags.String("to", "", "the kubeadm `version` (default: the installed one)")
			return func(ctx context.Context, args []string) error { return a.convert(ctx, *to, args) }
		},
	}
}

func (a *app) convert(ctx context.Context, to string, args []string) error {
	if len(args) != 1 {
		return usageError("convert takes one file", "for example: kubeadm-shim convert --to 1.34 kubeadm.yaml")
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
	if refusal, ok := err.(*flagmap.Refusal); ok { //nolint:errorlint // Convert returns no other error, and wraps none.
		for i := range refusal.Problems {
			p := &refusal.Problems[i]
			p.Word = hide(p.Word)
			p.Reason = hide(p.Reason)
			p.Hint = hide(p.Hint)
		}
		return &kubeadmwrap.Error{Code: kubeadmwrap.ErrUntranslatable, Message: refusal.Error(), Err: refusal}
	}
	for _, change := range out.Changes {
		if !a.settings.quiet() {
			fmt.Fprintln(a.stderr, prefix+harmless(hide(change.String())))
		}
	}
	for _, warning := range out.Warnings {
		a.reply.warn(hide(warning))
	}
	return a.printText(string(out.Config))
}

// read returns at most limit bytes of a file, or of stdin for "-".
func (a *app) read(ctx context.Context, name string, limit int64) ([]byte, error) {
	return untilDone(ctx, "reading "+name, func() ([]byte, error) {
		from := a.stdin
		if name != "-" {
			f, err := os.Open(name)
			if err != nil {
				return nil, usageError(err.Error(), "check the path")
			}
			defer f.Close()
			from = f
		}
		data, err := io.ReadAll(io.LimitReader(from, limit))
		if err != nil {
			return nil, usageError(err.Error(), "name a file")
		}
		return data, nil
	})
}
