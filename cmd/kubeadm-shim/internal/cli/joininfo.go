package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

func joinInfoCommand() command {
	return command{
		name: "join-info", usage: "[--control-plane] [--ttl DURATION] [--certificate-key KEY | --stdin]",
		summary: "Print all that another node needs to join\nA token and a certificate key that are still good are handed out again.",
		example: "kubeadm-shim join-info | ssh worker1 kubeadm-shim ensure join --stdin",
		setUp: func(a *app, flags *pflag.FlagSet) action {
			var opts node.JoinInfoOptions
			flags.BoolVar(&opts.ControlPlane, "control-plane", false, "add a certificate key, for a control plane's join")
			flags.DurationVar(&opts.TTL, "ttl", 0, "the longest life of the token; 0 for one that never expires (default: any that is good, or a new one of 24h)")
			flags.StringVar(&opts.CertificateKey, "certificate-key", "", "use this `key`")
			stdin := flags.Bool("stdin", false, `read {"certificate_key": ...} from stdin`)
			return noOperands("join-info", func(ctx context.Context) error {
				switch {
				case opts.TTL < 0 || 0 < opts.TTL && opts.TTL < time.Second:
					return usageError("--ttl is shorter than a second", "give a duration such as 1h")
				case opts.TTL == 0 && flags.Changed("ttl"):
					opts.TTL = kubeadmwrap.Forever
				}
				if *stdin {
					given, err := a.readJoinData(ctx)
					if err != nil {
						return err
					}
					opts.CertificateKey = cmp.Or(given.CertificateKey, opts.CertificateKey)
				}
				if opts.CertificateKey != "" && !opts.ControlPlane {
					return usageError("a certificate key is only for a control plane's join", "pass --control-plane")
				}
				info, outcome, err := (&node.Node{Client: *a.client()}).JoinInfo(ctx, opts)
				if a.addOutcome(outcome); err == nil {
					a.reply.Result = info
				}
				return err
			})
		},
	}
}
