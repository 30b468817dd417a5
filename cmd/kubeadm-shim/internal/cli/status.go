package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

func statusCommand() command {
	return command{
		name: "status", usage: "[--json] [--wait DURATION]", printsText: true,
		summary: "Show this node's role, state and health\nExits 1 if the node is in a cluster, or half in one, and is not healthy.",
		example: "kubeadm-shim status --wait 5m",
		setUp: func(a *app, flags *pflag.FlagSet) action {
			flags.Bool("json", false, "print the result object")
			wait := flags.Duration("wait", 0, "wait this long for the node to be healthy and Ready, and for etcd to have a quorum")
			return noOperands("status", func(ctx context.Context) error { return a.status(ctx, *wait) })
		},
	}
}

func noOperands(name string, run func(context.Context) error) action {
	return func(ctx context.Context, args []string) error {
		if len(args) > 0 {
			return usageError(fmt.Sprintf("%s takes no operand, and got %q", name, args[0]), "see `kubeadm-shim "+name+" --help`")
		}
		return run(ctx)
	}
}

func (a *app) status(ctx context.Context, wait time.Duration) (err error) {
	n := &node.Node{Client: *a.client()}
	var s *node.Status
	if wait > 0 {
		s, err = n.WaitReady(ctx, wait)
	} else {
		s, err = n.Status(ctx)
	}
	if s == nil || ctx.Err() != nil {
		return err
	}
	a.reply.setKubeadm(s.Kubeadm)
	a.reply.Result, a.reply.Comment = s, "This node is a healthy "+string(s.Role)+" node"
	switch {
	case err != nil:
		err = errFound{asError(err)}
	case s.State == node.StateAbsent:
		a.reply.Comment = "This node is in no cluster"
	case s.State == node.StatePartial:
		err = errFound{&kubeadmwrap.Error{Code: node.ErrPartial, Message: s.Fault, Hint: "run its `ensure init` or `ensure join` again"}}
	case !s.Healthy:
		err = errFound{&kubeadmwrap.Error{Code: node.ErrUnhealthy, Message: s.Fault, Hint: "see the components, and the kubelet's log"}}
	}
	if a.json {
		return err
	}
	summary := a.reply.Comment
	if err != nil {
		summary = "Not healthy: " + err.Error()
	}
	return cmp.Or(a.printText(statusText(s)+summary+"\n"), err)
}

func statusText(s *node.Status) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(name string, value any) {
		if value != "" {
			fmt.Fprintf(w, "%s\t%v\n", name, value)
		}
	}
	row("role", s.Role)
	row("state", s.State)
	for _, evidence := range s.Evidence {
		row("", evidence)
	}
	row("name", s.Name)
	if s.Ready != nil {
		row("ready", *s.Ready)
	}
	row("endpoint", s.Endpoint)
	row("CA", s.CACertHash)
	row("kubeadm version", s.Versions.Kubeadm)
	row("kubelet version", s.Versions.Kubelet)
	row("control plane version", s.Versions.ControlPlane)
	for _, c := range s.Components {
		row(c.Name, strings.TrimSuffix(string(c.Health)+": "+c.Detail, ": "))
	}
	var first *node.Certificate
	for i, c := range s.Certificates {
		if first == nil || c.Expires.Before(first.Expires) {
			first = &s.Certificates[i]
		}
	}
	if first != nil {
		row("first to expire", first.Name+", on "+first.Expires.Format(time.DateOnly))
	}
	_ = w.Flush()
	return text.String()
}
