package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/saltcall"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

func callCommand() command {
	return command{
		name:     "call",
		operands: "FUNCTION [KEY=VALUE...]",
		summary:  "Run one of the functions of Salt's kubeadm module",
		details:  "Its return value is the result. The functions:\n\n    " + strings.Join(saltcall.Names(), "\n    "),
		examples: []string{`kubeadm-shim call token_create ttl=0 usages="['signing', 'authentication']"`},
		choices:  saltcall.Names,
		setUp: func(a *app, flags *pflag.FlagSet) action {
			stdin := flags.Bool("stdin", false, "read more arguments as a JSON object from stdin, and keep their secrets off kubeadm's command line")
			return func(ctx context.Context, args []string) error { return a.call(ctx, args, *stdin) }
		},
	}
}

func (a *app) call(ctx context.Context, words []string, stdin bool) error {
	if len(words) == 0 {
		return usageError("call needs a function", "see `kubeadm-shim call --help`")
	}
	args := saltcall.Args{}
	if stdin {
		text, err := a.readJSON(ctx)
		if err != nil {
			return err
		}
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&args); err != nil {
			return err
		}
	}
	for i, word := range words[1:] {
		name, value, ok := strings.Cut(word, "=")
		if !ok {
			return usageError("word "+strconv.Itoa(i+1)+" after the function is not KEY=VALUE", "name each argument, as in token=abcdef")
		}
		if args[name] != nil {
			return usageError("the argument "+name+" is given twice", "keep one; a list is written a,b or ['a', 'b']")
		}
		args[name] = value
	}

	// The command lines are the shim's own, so there is nothing to pass on unchanged or to be strict about.
	client := a.client()
	client.SecretsInConfig = stdin
	client.Mode = kubeadmwrap.ModeTranslate
	result, outcome, err := saltcall.Call(ctx, *client, words[0], args)
	a.reply.addOutcome(outcome)
	a.reply.Result = result
	if a.format == formatText {
		a.reply.text = resultText(result, outcome.Comment, err)
	}
	return err
}
