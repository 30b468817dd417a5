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
	onEachNode       = "Run it on each node, in any order, until it holds on all."
	discardDriftHelp = "erase the edits that were made by hand on this node"
	resetPartialHelp = "reset a half-finished node that cannot be finished"
)

// Table returns all rows, in the order of the help. It is a function so that the drop-in, which
// needs none of it, does not build it at start-up.
func Table() []Goal {
	return []Goal{
		{
			Name:    "status",
			Summary: "Show this node's role, state and health",
			Details: "It exits 1 if the node is in a cluster, or half in one, and is not healthy.",
			Examples: []string{
				"kubeadm-shim status",
				"kubeadm-shim status --wait 5m",
				"kubeadm-shim status --format prometheus",
			},
			OwnCommand: true,
			Define: func(p *ParamSet) RunFunc {
				wait := p.Duration(Param{Name: "wait", Help: "wait this long for the node to be healthy and Ready, and for etcd to have a quorum"})
				return func(ctx context.Context, r *Request) (Report, error) {
					return readStatus(ctx, r.Node, *wait)
				}
			},
		},
		{
			Name:    "join-info",
			Summary: "Print all that another node needs to join",
			Details: "A token and a certificate key that are still good are handed out again.",
			Examples: []string{
				"kubeadm-shim join-info | ssh worker1 kubeadm-shim ensure join --stdin",
				"kubeadm-shim join-info --control-plane | ssh cp2 kubeadm-shim ensure join --stdin --control-plane",
			},
			OwnCommand: true,
			Define: func(p *ParamSet) RunFunc {
				controlPlane := p.Switch(Param{Name: "control-plane", Help: "add a certificate key, for a control plane's join"})
				ttl := p.Lifetime(Param{Name: "ttl", Help: "the longest life of the token; 0 for one that never expires (default: any that is good, or a new one of 24h)"})
				key := p.Text(Param{Name: "certificate-key", Help: "use this `key`"})
				ca := p.Switch(Param{Name: "ca", Help: "give only the CAs' certificates, for ensure ca --stdin; this needs no API server"})
				data := p.JoinData(`read {"certificate_key": ...} from stdin`)
				return func(ctx context.Context, r *Request) (Report, error) {
					return joinInfo(ctx, r, node.JoinInfoOptions{
						ControlPlane:   *controlPlane,
						TTL:            *ttl,
						CA:             *ca,
						CertificateKey: cmp.Or(data.CertificateKey, *key),
					})
				}
			},
		},
		{
			Name:    "export",
			Summary: "Print the cluster's configuration as a kubeadm config file",
			Details: "It has what differs from kubeadm's defaults, with <stored> in place of each secret.\n" +
				"Its comments name the drift, the patches and the files that flags name.",
			Examples: []string{
				"kubeadm-shim export >kubeadm.yaml",
				"kubeadm-shim ensure config --prune --config kubeadm.yaml --test",
			},
			OwnCommand: true,
			Define:     func(*ParamSet) RunFunc { return export },
		},
		{
			Name:    "init",
			Summary: "Make this node the first control plane of a new cluster",
			Details: "On a node that is a control plane already, it reports the settings that differ.\n" +
				"It refuses if another cluster answers at the control-plane endpoint.",
			Examples: []string{
				"kubeadm-shim ensure init --control-plane-endpoint k8s.example:6443 --pod-network-cidr 10.244.0.0/16",
				"kubeadm-shim ensure init --config kubeadm.yaml --test",
			},
			Next:    "install a pod network; for other nodes, run `kubeadm-shim join-info`",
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
			Name:    "join",
			Summary: "Join this node to a cluster, as a worker or as a control plane",
			Details: "A node that has already joined needs no valid token.",
			Examples: []string{
				"ssh cp1 kubeadm-shim join-info | kubeadm-shim ensure join --stdin",
				"ssh cp1 kubeadm-shim join-info --control-plane | kubeadm-shim ensure join --stdin --control-plane",
			},
			Next:           "run `kubeadm-shim status --wait 5m`",
			Kubeadm:        "join",
			KubeadmOperand: "api_server_endpoint",
			Define: func(p *ParamSet) RunFunc {
				data := p.JoinData(stdinHelp)
				resetPartial := p.Switch(Param{Name: "reset-partial", Help: resetPartialHelp})
				ahead := p.Switch(Param{Name: "ahead", Help: "only test, on a node that is still in the cluster, as if it had been reset"})
				return func(ctx context.Context, r *Request) (Report, error) {
					r.Node.ResetPartial = *resetPartial
					if *ahead {
						return ensureJoin(ctx, r, *data, r.Node.TestJoinAhead)
					}
					return ensureJoin(ctx, r, *data, r.Node.EnsureJoin)
				}
			},
		},
		{
			Name:    "config",
			Summary: "Change the settings of a running cluster",
			Details: "It changes one component at a time, and rolls back if one does not come back healthy.\n" +
				"It refuses to remove a stored setting that is only left out: pass --merge or --prune.\n" +
				"With no settings, it brings this node to what the cluster stores.\n" +
				"An edit of a file that a flag names is brought into effect too.",
			Examples: []string{
				"kubeadm-shim ensure config --config kubeadm.yaml --test",
				"kubeadm-shim ensure config --merge --apiserver-cert-extra-sans api.example",
				"kubeadm-shim ensure config --file /etc/kubernetes/audit/policy.yaml=policy.yaml",
				"kubeadm-shim ensure config",
			},
			Kubeadm: "init",
			Define: func(p *ParamSet) RunFunc {
				discardDrift := p.Switch(Param{Name: "discard-drift", Help: discardDriftHelp})
				merge := p.Switch(Param{Name: "merge", Help: "keep the stored settings that these leave out"})
				prune := p.Switch(Param{Name: "prune", Help: "remove the stored settings that these leave out"})
				files := p.Files(Param{Name: "file", Help: "as `DEST=SOURCE`, put a file in the place of one that the settings name; repeat it for several"})
				force := p.Switch(Param{Name: "force", Help: "restart a component onto an edit of such a file that can be neither tried nor undone"})
				return func(ctx context.Context, r *Request) (Report, error) {
					r.Node.Files = *files
					r.Node.ForceRestart = *force
					r.Node.DiscardDrift = *discardDrift
					r.Node.Merge = *merge
					r.Node.Prune = *prune
					return ensured(r.Node.EnsureConfig(ctx, kubeadmwrap.InitOptions{ExtraArgs: r.KubeadmArgs}))
				}
			},
		},
		{
			Name:    "upgrade",
			Summary: "Do kubeadm's part of upgrading this node",
			Details: "Install the new kubeadm first, and upgrade the control planes before the workers.\n" +
				"It refuses if a stored setting would stop a component, or a hand edit would be erased.",
			Examples: []string{
				"kubeadm-shim ensure upgrade v1.37.2 --test",
				"kubeadm-shim ensure upgrade v1.37.2",
			},
			Next:    "drain this node, install and restart the new kubelet, uncordon it, and go to the next node",
			Kubeadm: "upgrade apply",
			Define: func(p *ParamSet) RunFunc {
				to := p.Version(Param{Name: "to", Argument: "version", OrOperand: true, Required: true, Help: "the `version` to go to, which may also stand by itself"})
				discardDrift := p.Switch(Param{Name: "discard-drift", Help: discardDriftHelp})
				ahead := p.Switch(Param{Name: "ahead", Help: "only test, as if the new kubeadm were installed and the control planes upgraded"})
				onlyPull := p.Switch(Param{Name: "only-pull", Help: "make the checks and pull the images, as before a drain, and stop there"})
				return func(ctx context.Context, r *Request) (Report, error) {
					r.Node.DiscardDrift = *discardDrift
					opts := kubeadmwrap.UpgradeOptions{ExtraArgs: r.KubeadmArgs}
					if *ahead {
						return ensured(r.Node.TestUpgradeAhead(ctx, *to, opts))
					}
					if *onlyPull {
						return ensured(r.Node.PullForUpgrade(ctx, *to, opts))
					}
					return ensured(r.Node.EnsureUpgrade(ctx, *to, opts))
				}
			},
		},
		{
			Name:    "certs",
			Summary: "Renew the certificates that expire soon, and restart what uses them",
			Details: "It also brings back a kubelet whose certificate has expired.",
			Examples: []string{
				"kubeadm-shim ensure certs --min-valid 90d",
				"ssh cp1 kubeadm-shim join-info | kubeadm-shim ensure certs --stdin",
			},
			Next:    "run it on the other nodes too; if admin.conf was renewed, replace your copies of it",
			Kubeadm: "certs renew all",
			Define: func(p *ParamSet) RunFunc {
				minValid := p.PositiveDuration(Param{Name: "min-valid", Default: "30d", Help: "renew what expires within this time"})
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
			Name:    "ca",
			Summary: "Extend the CAs that end soon, with their own keys",
			Details: "Every certificate and join hash stays valid. It works after an expiry too.\n" + onEachNode,
			Examples: []string{
				"kubeadm-shim ensure ca",
				"ssh cp1 kubeadm-shim join-info --ca | kubeadm-shim ensure ca --stdin",
			},
			Define: func(p *ParamSet) RunFunc {
				minValid := p.PositiveDuration(Param{Name: "min-valid", Default: "365d", Help: "extend a CA that ends within this time"})
				valid := p.PositiveDuration(Param{Name: "valid", Default: "3650d", Help: "let it last this long from now"})
				data := p.JoinData("read the output of join-info from stdin, on a node that cannot reach its cluster")
				return func(ctx context.Context, r *Request) (Report, error) {
					return ensured(r.Node.EnsureCA(ctx, node.CAOptions{
						MinValid:       *minValid,
						Valid:          *valid,
						CACertificates: data.CACertificates,
						Token:          data.Token,
						CACertHashes:   cmdline.SplitList(data.CACertHash),
					}))
				}
			},
		},
		{
			Name:    "endpoint",
			Summary: "Give the cluster a control-plane endpoint, or move it",
			Details: "The endpoint has to lead to the cluster already. The old name stays in the certificates.\n" + onEachNode,
			Examples: []string{
				"kubeadm-shim ensure endpoint k8s.example:6443",
			},
			Define: func(p *ParamSet) RunFunc {
				endpoint := p.Text(Param{Name: "endpoint", Operand: true, Required: true, Example: "k8s.example:6443", Help: "the `endpoint`, as HOST or HOST:PORT"})
				return func(ctx context.Context, r *Request) (Report, error) {
					return ensured(r.Node.EnsureEndpoint(ctx, *endpoint))
				}
			},
		},
		{
			Name:    "encryption",
			Summary: "Switch encryption at rest on or off, or change its keys",
			Details: "It takes the steps between, rewrites the objects, and drops the old keys after a snapshot.\n" +
				"Run it on each control plane, in any order, until it holds on all.",
			Examples: []string{
				"kubeadm-shim ensure encryption --from encryption.yaml",
			},
			Define: func(p *ParamSet) RunFunc {
				file := p.File(Param{Name: "from", Argument: "source", Required: true, Example: "encryption.yaml", Help: "the `path` of the EncryptionConfiguration that is to be there in the end"})
				return func(ctx context.Context, r *Request) (Report, error) {
					return ensured(r.Node.EnsureEncryption(ctx, *file))
				}
			},
		},
		{
			Name:    "snapshot",
			Summary: "Back up etcd, with the keys and files that a bare machine needs",
			Details: "A snapshot holds the cluster's keys and every Secret. One that may not bring the cluster\n" +
				"back is labelled and warned of, and displaces no good one.",
			Examples: []string{
				"kubeadm-shim ensure snapshot",
				"kubeadm-shim ensure snapshot --max-age 1d --keep 7",
			},
			Next: "copy it to another machine",
			Define: func(p *ParamSet) RunFunc {
				dir := p.Text(Param{Name: "dir", Help: "keep snapshots in this `directory` (default /var/backups/kubeadm-shim/snapshots)"})
				maxAge := p.Duration(Param{Name: "max-age", Help: "take no snapshot if a good one is younger than this"})
				keep := p.Count(Param{Name: "keep", Help: "keep this `number` of this node's good snapshots, and delete older ones"})
				accept := p.Switch(Param{Name: "accept-revision", Help: "confirm that etcd's revision has gone back on purpose"})
				return func(ctx context.Context, r *Request) (Report, error) {
					return ensured(r.Node.EnsureSnapshot(ctx, node.SnapshotOptions{Dir: *dir, MaxAge: *maxAge, Keep: *keep, AcceptRevision: *accept}))
				}
			},
		},
		{
			Name:    "restore",
			Summary: "Restore etcd from a snapshot, with this node as its one member",
			Details: "It verifies the snapshot before it stops anything, and keeps the old data.\n" +
				"It also works on a bare machine that has the address of the lost node.",
			Examples: []string{
				"kubeadm-shim ensure restore --from /var/backups/kubeadm-shim/snapshots/NAME --force",
			},
			Define: func(p *ParamSet) RunFunc {
				from := p.Text(Param{Name: "from", Argument: "snapshot", Required: true, Example: "/var/backups/kubeadm-shim/snapshots/NAME", Help: "the `path` of a snapshot, the shim's or etcdctl's"})
				force := p.Switch(Param{Name: "force", Help: "confirm that all that was written since the snapshot is lost"})
				again := p.Switch(Param{Name: "again", Help: "restore even if this snapshot has been restored here before"})
				accept := p.Switch(Param{Name: "accept-unreadable", Help: "restore even if this node has no key for some of the snapshot's objects"})
				withVersion := p.Switch(Param{Name: "with-version", Help: "take the control plane back to the snapshot's release, whose kubeadm and kubelet are installed"})
				return func(ctx context.Context, r *Request) (Report, error) {
					return ensured(r.Node.EnsureRestore(ctx, node.RestoreOptions{From: *from, Force: *force, Again: *again, AcceptUnreadable: *accept, WithVersion: *withVersion}))
				}
			},
		},
		{
			Name:    "etcd",
			Summary: "Defragment this node's etcd, and bring a full one to take writes again",
			Details: "It takes a snapshot first. The member answers nothing while it is defragmented.\n" +
				"The alarm NOSPACE is disarmed once every member has room.",
			Examples: []string{
				"kubeadm-shim ensure etcd",
			},
			Next: "run it on the other control planes too",
			Define: func(*ParamSet) RunFunc {
				return func(ctx context.Context, r *Request) (Report, error) { return ensured(r.Node.EnsureEtcd(ctx)) }
			},
		},
		{
			Name:    "remove",
			Summary: "Take another node out of the cluster: its Node and its etcd member",
			Details: "Run it on a healthy control plane. NODE may also be the id of an etcd member.\n" +
				"It does not drain the node, and refuses one whose etcd member is healthy: reset that first.",
			Examples: []string{
				"kubeadm-shim ensure remove cp3",
			},
			Next: "if that machine still runs, run `kubeadm-shim ensure reset --force` on it",
			Define: func(p *ParamSet) RunFunc {
				name := p.Text(Param{Name: "node", Operand: true, Required: true, Example: "cp3", Help: "the `node` to take out of the cluster, or the id of an etcd member"})
				force := p.Switch(Param{Name: "force", Help: "evict even a healthy etcd member, on a machine that nobody can log in to"})
				return func(ctx context.Context, r *Request) (Report, error) {
					r.Node.ForceRemove = *force
					return ensured(r.Node.EnsureRemove(ctx, *name))
				}
			},
		},
		{
			Name:    "reset",
			Summary: "Take this node out of its cluster",
			Details: "It needs --force. It refuses to end the quorum of etcd, and keeps a backup of what\n" +
				"may be the last control plane.",
			Examples: []string{
				"kubeadm-shim ensure reset --force --test",
				"kubeadm-shim ensure reset --force",
			},
			Kubeadm: "reset",
			Define: func(p *ParamSet) RunFunc {
				last := p.Switch(Param{Name: "last-control-plane", Help: "reset even the last control plane of other nodes, or at the cost of etcd's quorum"})
				noBackup := p.Switch(Param{Name: "no-backup", Help: "keep no copy of the last control plane's keys and etcd data"})
				rejoin := p.Switch(Param{Name: "rejoin", Help: "keep your own files and static pods, and write this node's settings down, for a join that follows"})
				return func(ctx context.Context, r *Request) (Report, error) {
					return ensured(r.Node.EnsureReset(ctx, node.ResetOptions{
						ResetOptions:     kubeadmwrap.ResetOptions{ExtraArgs: r.KubeadmArgs},
						LastControlPlane: *last,
						NoBackup:         *noBackup,
						Rejoin:           *rejoin,
					}))
				}
			},
		},
	}
}
