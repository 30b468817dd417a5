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
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

func statusCommand() command {
	goal := goals.Find("status")
	c := commandOf(goal)
	c.printsText = true
	c.extraFormat = "prometheus"
	c.setUp = func(a *app, flags *pflag.FlagSet) action {
		declareJSONFlag(flags)
		declareFlags(flags, goal)
		return noOperands(goal.Name, func(ctx context.Context) error { return a.status(ctx, goal, flags) })
	}
	return c
}

// status adds to the goal what only this command has: the exit code 1, and metrics.
func (a *app) status(ctx context.Context, goal goals.Goal, flags *pflag.FlagSet) error {
	err := a.runGoal(ctx, goal, flags, nil)
	s, ok := a.reply.Result.(*node.Status)
	if !ok {
		return err
	}
	if a.format == "prometheus" { // A sick node is no failure here, or its collector would keep the last healthy file.
		return a.printVerbatim(metrics.Text(s))
	}
	finding := statusFinding(s, err)
	if finding == nil {
		return nil
	}
	a.reply.text = statusText(s) + "Not healthy: " + finding.Message + "\nnext: " + finding.Hint + "\n"
	return errFound{finding}
}

// statusFinding returns what makes the command exit 1, or nil.
func statusFinding(s *node.Status, waitErr error) *kubeadmwrap.Error {
	switch {
	case waitErr != nil:
		return asError(waitErr)
	case s.State == node.StateAbsent:
		return nil
	case s.State == node.StatePartial:
		return &kubeadmwrap.Error{Code: node.ErrPartial, Message: s.Fault, Hint: "run the `ensure` again that was cut off"}
	case !s.Healthy:
		return &kubeadmwrap.Error{Code: node.ErrUnhealthy, Message: s.Fault, Hint: "see the components, and the kubelet's log: `journalctl -u kubelet`"}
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
	if s.Operation != nil {
		row("open operation", s.Operation.Goal+", at the stage "+s.Operation.Stage)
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
		row("etcd alarms", strings.Join(s.Etcd.Alarms, ", "))
	}
	for _, file := range s.Files {
		row("named file", fileText(file))
	}
	if len(s.Behind) > 0 {
		row("behind its cluster", "in "+words.Plural(len(s.Behind), "setting")+"; run `kubeadm-shim ensure config`")
	}
	if len(s.Certificates) > 0 {
		first := slices.MinFunc(s.Certificates, func(a, b node.Certificate) int { return a.Expires.Compare(b.Expires) })
		row("first to expire", first.Name+", on "+first.Expires.Format(time.DateOnly))
	}
	if s.Snapshot != nil {
		row("newest good snapshot", fmt.Sprint(s.Snapshot.Path, ", ", words.Duration(time.Duration(s.Snapshot.AgeSeconds)*time.Second), " old"))
	}
	_ = w.Flush()
	return text.String()
}

func fileText(file node.File) string {
	switch {
	case file.Loaded == nil:
		return file.Path + ": nothing shows whether " + file.Component + " has it"
	case *file.Loaded:
		return file.Path + ": loaded by " + file.Component
	}
	return file.Path + ": changed, and not loaded by " + file.Component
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
	if m.DBSize > 0 {
		condition += fmt.Sprintf("; size %.1f MB, in use %.1f MB", float64(m.DBSize)/1e6, float64(m.DBSizeInUse)/1e6)
	}
	if m.Quota > 0 {
		condition += fmt.Sprintf(", quota %.0f MB", float64(m.Quota)/1e6)
	}
	return fmt.Sprintf("%s (id %s): %s", cmp.Or(m.Name, strings.Join(m.PeerURLs, ",")), m.ID, condition)
}
