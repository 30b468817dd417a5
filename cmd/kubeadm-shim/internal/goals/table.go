package goals

import (
	"cmp"
	"context"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

// The help of parameters that several goals have.
const (
	stdinHelp        = "read the secrets as JSON from stdin, as join-info prints them"
	discardDriftHelp = "erase what was edited on this node"
	resetPartialHelp = "reset a half-finished node that cannot be finished"
)

// Table returns all rows, in the order of the help. It is a function so that the drop-in, which
// needs none of it, does not build it at start-up.
func Table() []Goal {
	return []Goal{
		{
			Name:       "status",
			OwnCommand: true,
			Define: func(p *ParamSet) RunFunc {
				wait := p.Duration(Param{Name: "wait", Help: "wait this long for the node to be healthy and Ready, and for etcd to have a quorum"})
				return func(ctx context.Context, r *Request) (Report, error) {
					return readStatus(ctx, r.Node, *wait)
				}
			},
		},
		{
			Name:       "join-info",
			OwnCommand: true,
			Define: func(p *ParamSet) RunFunc {
				controlPlane := p.Switch(Param{Name: "control-plane", Help: "add a certificate key, for a control plane's join"})
				ttl := p.Lifetime(Param{Name: "ttl", Help: "the longest life of the token; 0 for one that never expires (default: any that is good, or a new one of 24h)"})
				key := p.Text(Param{Name: "certificate-key", Help: "use this `key`"})
				data := p.JoinData(`read {"certificate_key": ...} from stdin`)
				return func(ctx context.Context, r *Request) (Report, error) {
					return joinInfo(ctx, r, node.JoinInfoOptions{
						ControlPlane:   *controlPlane,
						TTL:            *ttl,
						CertificateKey: cmp.Or(data.CertificateKey, *key),
					})
				}
			},
		},
		{
			Name:    "init",
			Kubeadm: "init",
			Define: func(p *ParamSet) RunFunc {
				data := p.JoinData(stdinHelp)
				resetPartial := p.Switch(Param{Name: "reset-partial", Help: resetPartialHelp})
				return func(ctx context.Context, r *Request) (Report, error) {
					r.Node.ResetPartial = *resetPartial
					return ensured(r.Node.EnsureInit(ctx, kubeadmwrap.InitOptions{
						Token:                data.Token,
						CertificateKey:       data.CertificateKey,
						ControlPlaneEndpoint: data.Endpoint,
						ExtraArgs:            r.KubeadmArgs,
					}))
				}
			},
		},
		{
			Name:           "join",
			Kubeadm:        "join",
			KubeadmOperand: "api_server_endpoint",
			Define: func(p *ParamSet) RunFunc {
				data := p.JoinData(stdinHelp)
				resetPartial := p.Switch(Param{Name: "reset-partial", Help: resetPartialHelp})
				return func(ctx context.Context, r *Request) (Report, error) {
					r.Node.ResetPartial = *resetPartial
					return ensureJoin(ctx, r, *data)
				}
			},
		},
		{
			Name:    "config",
			Kubeadm: "init",
			Define: func(p *ParamSet) RunFunc {
				discardDrift := p.Switch(Param{Name: "discard-drift", Help: discardDriftHelp})
				return func(ctx context.Context, r *Request) (Report, error) {
					r.Node.DiscardDrift = *discardDrift
					return ensured(r.Node.EnsureConfig(ctx, kubeadmwrap.InitOptions{ExtraArgs: r.KubeadmArgs}))
				}
			},
		},
		{
			Name:    "upgrade",
			Kubeadm: "upgrade apply",
			Define: func(p *ParamSet) RunFunc {
				to := p.Version(Param{Name: "to", Argument: "version", Required: true, Help: "the `version` to go to"})
				discardDrift := p.Switch(Param{Name: "discard-drift", Help: discardDriftHelp})
				return func(ctx context.Context, r *Request) (Report, error) {
					r.Node.DiscardDrift = *discardDrift
					return ensured(r.Node.EnsureUpgrade(ctx, *to, kubeadmwrap.UpgradeOptions{ExtraArgs: r.KubeadmArgs}))
				}
			},
		},
		{
			Name:    "certs",
			Kubeadm: "certs renew all",
			Define: func(p *ParamSet) RunFunc {
				minValid := p.PositiveDuration(Param{Name: "min-valid", Default: "720h", Help: "renew what expires sooner"})
				return func(ctx context.Context, r *Request) (Report, error) {
					return ensured(r.Node.EnsureCerts(ctx, node.CertsOptions{MinValid: *minValid, ExtraArgs: r.KubeadmArgs}))
				}
			},
		},
		{
			Name:    "reset",
			Kubeadm: "reset",
			Define: func(p *ParamSet) RunFunc {
				last := p.Switch(Param{Name: "last-control-plane", Help: "even the last control plane of a cluster that has other nodes, or at the cost of etcd's quorum"})
				noBackup := p.Switch(Param{Name: "no-backup", Help: "keep no copy of the last control plane's keys and etcd data"})
				return func(ctx context.Context, r *Request) (Report, error) {
					return ensured(r.Node.EnsureReset(ctx, node.ResetOptions{
						ResetOptions:     kubeadmwrap.ResetOptions{ExtraArgs: r.KubeadmArgs},
						LastControlPlane: *last,
						NoBackup:         *noBackup,
					}))
				}
			},
		},
	}
}
