package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/metrics"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

func statusCommand() command {
	return command{
		name: "status", usage: "[--json | --format text|json|prometheus] [--wait DURATION]", printsText: true,
		summary: "Show this node's role, state and health\nExits 1 if the node is in a cluster, or half in one, and is not healthy.",
		example: "kubeadm-shim status --wait 5m",
		setUp: func(a *app, flags *pflag.FlagSet) action {
			flags.Bool("json", false, "print the result object")
			format := flags.String("format", "text", "text, json or prometheus")
			goal := goals.Find("status")
			declareFlags(flags, goal)
			return noOperands("status", func(ctx context.Context) error { return a.status(ctx, goal, flags, *format) })
		},
	}
}

// status adds to the goal what only this command has: the exit code 1, and the text for people.
func (a *app) status(ctx context.Context, goal goals.Goal, flags *pflag.FlagSet, format string) error {
	switch {
	case !slices.Contains([]string{"text", "json", "prometheus"}, format):
		return usageError("--format is "+format, "use text, json or prometheus")
	case a.json && format == "prometheus":
		return usageError("--json and --format prometheus exclude each other", "keep one")
	}
	err := a.runGoal(ctx, goal, flags, nil)
	s, ok := a.reply.Result.(*node.Status)
	if !ok {
		return err
	}
	if format == "prometheus" { // A sick node is no failure here, or its collector would keep the last healthy file.
		return a.printText(metrics.Text(s))
	}
	err = statusFinding(s, err)
	if a.json {
		return err
	}
	summary := a.reply.Comment
	if err != nil {
		summary = "Not healthy: " + err.Error()
	}
	return cmp.Or(a.printText(harmlessLines(statusText(s)+summary+"\n")), err)
}

// statusFinding returns what makes the command exit 1, or nil.
func statusFinding(s *node.Status, waitErr error) error {
	switch {
	case waitErr != nil:
		return errFound{asError(waitErr)}
	case s.State == node.StateAbsent:
		return nil
	case s.State == node.StatePartial:
		return errFound{&kubeadmwrap.Error{Code: node.ErrPartial, Message: s.Fault, Hint: "run the `ensure` again that was cut off"}}
	case !s.Healthy:
		return errFound{&kubeadmwrap.Error{Code: node.ErrUnhealthy, Message: s.Fault, Hint: "see the components, and the kubelet's log"}}
	}
	return nil
}

// statusText is the status as people read it.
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
	if s.Etcd != nil {
		row("etcd can lose", s.Etcd.CanLose)
		for _, m := range s.Etcd.Members {
			row("etcd member", memberText(m))
		}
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
	if s.Snapshot != nil {
		row("newest snapshot", fmt.Sprint(s.Snapshot.Path, ", ", time.Duration(s.Snapshot.AgeSeconds)*time.Second, " old"))
	}
	_ = w.Flush()
	return text.String()
}

func memberText(m node.EtcdMember) string {
	condition := "healthy"
	switch {
	case !m.Healthy:
		condition = "down"
	case m.Leader:
		condition = "healthy, leader"
	}
	if m.Learner {
		condition += ", learner"
	}
	return fmt.Sprintf("%s (id %s): %s", cmp.Or(m.Name, strings.Join(m.PeerURLs, ",")), m.ID, condition)
}
