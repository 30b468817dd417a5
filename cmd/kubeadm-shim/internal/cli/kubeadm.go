package cli

import (
	"context"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// kubeadmCommand stands for every command that is not the shim's own. It has no name.
func kubeadmCommand() command {
	return command{takesKubeadmArgs: true, setUp: func(a *app, _ *pflag.FlagSet) action { return a.runKubeadm }}
}

func (a *app) runKubeadm(ctx context.Context, args []string) error {
	run, value, err := a.client().RunParsed(ctx, args...)
	a.reply.addRun(run, a.settings.ClientMode())
	a.reply.Changed = run.Changed
	a.reply.Result = value
	a.reply.Comment = comment(run, value)
	if a.format == formatText {
		a.reply.text = resultText(value, a.reply.Comment, err)
	}
	return a.withTypoHint(err, cmdline.Parse(args))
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
		return "Renewed " + words.Plural(len(v.Renewed), "certificate")
	case *kubeadmwrap.TokenList:
		return "The cluster has " + words.Plural(len(v.Tokens), "token")
	case *kubeadmwrap.VersionInfo:
		return "kubeadm " + v.Version
	}
	return strings.TrimSpace("Ran kubeadm " + path)
}
