package cli

import (
	"context"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// runKubeadm runs any kubeadm command, for the result object.
func (a *app) runKubeadm(ctx context.Context, args []string) error {
	run, value, err := a.client().RunParsed(ctx, args...)
	a.reply.addRun(run, a.settings.mode())
	a.reply.Changed = run.Changed
	a.reply.Result = value
	a.reply.Comment = comment(run, value)
	return err
}

// comment says in one line what a successful run did.
func comment(run *kubeadmwrap.Result, value any) string {
	path := cmdline.Parse(run.Args).Command.Path
	switch {
	case run.NoOp:
		return "Nothing to do on this release"
	case run.Args == nil:
		return "Read the cluster's configuration"
	case run.DryRun:
		return "Dry run of kubeadm " + path + " succeeded"
	}
	switch v := value.(type) {
	case *kubeadmwrap.JoinInfo:
		if path == "init" {
			return strings.TrimSuffix("Initialised the control plane at "+v.Endpoint, " at ")
		}
	case *kubeadmwrap.JoinResult:
		if v.ControlPlane {
			return "Joined the cluster as a control plane"
		}
		return "Joined the cluster as a worker"
	case *kubeadmwrap.Renewal:
		return "Renewed " + plural(len(v.Renewed), "certificate")
	case *kubeadmwrap.TokenList:
		return "The cluster has " + plural(len(v.Tokens), "token")
	case *kubeadmwrap.VersionInfo:
		return "kubeadm " + v.Version
	}
	return strings.TrimSpace("Ran kubeadm " + path)
}
