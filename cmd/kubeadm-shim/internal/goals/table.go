package goals

import (
	"cmp"
	"context"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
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
				ahead := p.Switch(Param{Name: "ahead", Help: "only test, as if kubeadm were installed and the control planes had had their turn"})
				return func(ctx context.Context, r *Request) (Report, error) {
					r.Node.DiscardDrift = *discardDrift
					opts := kubeadmwrap.UpgradeOptions{ExtraArgs: r.KubeadmArgs}
					if *ahead {
						return ensured(r.Node.TestUpgradeAhead(ctx, *to, opts))
					}
					return ensured(r.Node.EnsureUpgrade(ctx, *to, opts))
				}
			},
		},
		{
			Name:    "certs",
			Kubeadm: "certs renew all",
			Define: func(p *ParamSet) RunFunc {
				minValid := p.PositiveDuration(Param{Name: "min-valid", Default: "720h", Help: "renew what expires sooner"})
				data := p.JoinData("read the output of join-info from stdin, for a kubelet whose certificate has expired")
				return func(ctx context.Context, r *Request) (Report, error) {
					return ensured(r.Node.EnsureCerts(ctx, node.CertsOptions{
						MinValid:     *minValid,
						ExtraArgs:    r.KubeadmArgs,
						Token:        data.Token,
						CACertHashes: cmdline.SplitList(data.CACertHash),
					}))
				}
			},
		},
		{
			Name: "snapshot",
			Define: func(p *ParamSet) RunFunc {
				dir := p.Text(Param{Name: "dir", Help: "keep snapshots in this `directory` (default /var/backups/kubeadm-shim/snapshots)"})
				maxAge := p.Duration(Param{Name: "max-age", Help: "take none if a verified one is younger"})
				keep := p.Count(Param{Name: "keep", Help: "delete this node's older snapshots, so that this `number` stays"})
				return func(ctx context.Context, r *Request) (Report, error) {
					return ensured(r.Node.EnsureSnapshot(ctx, node.SnapshotOptions{Dir: *dir, MaxAge: *maxAge, Keep: *keep}))
				}
			},
		},
		{
			Name: "restore",
			Define: func(p *ParamSet) RunFunc {
				from := p.Text(Param{Name: "from", Argument: "snapshot", Required: true, Help: "the `path` of a snapshot, the shim's or etcdctl's"})
				force := p.Switch(Param{Name: "force", Help: "take back all that was written since the snapshot"})
				again := p.Switch(Param{Name: "again", Help: "even if etcd's data came from this snapshot already"})
				return func(ctx context.Context, r *Request) (Report, error) {
					return ensured(r.Node.EnsureRestore(ctx, node.RestoreOptions{From: *from, Force: *force, Again: *again}))
				}
			},
		},
		{
			Name: "remove",
			Define: func(p *ParamSet) RunFunc {
				name := p.Text(Param{Name: "node", Operand: true, Required: true, Help: "the `node` to take out of the cluster, or the id of an etcd member"})
				return func(ctx context.Context, r *Request) (Report, error) {
					return ensured(r.Node.EnsureRemove(ctx, *name))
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
