package node

import (
	"cmp"
	"context"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// EnsureInit makes this node the first control plane of a new cluster, unless it is a control plane
// already. It refuses while another cluster answers at the control-plane endpoint.
func (n *Node) EnsureInit(ctx context.Context, opts kubeadmwrap.InitOptions) (*Outcome, error) {
	result, err := n.ensure(ctx, goal.Init{Options: opts, ResetPartial: n.ResetPartial})
	return outcomeOf(result), err
}

// EnsureJoin joins this node to a cluster, unless it is in that cluster with that role already.
// A node that has already joined needs no valid token.
func (n *Node) EnsureJoin(ctx context.Context, opts kubeadmwrap.JoinOptions) (*Outcome, error) {
	result, err := n.ensure(ctx, goal.Join{Options: opts, ResetPartial: n.ResetPartial})
	return outcomeOf(result), err
}

// TestJoinAhead is EnsureJoin under Test, for a node that is still in the cluster and would be reset first,
// as a worker that is to become a control plane. Without a token it checks what it can without one.
func (n *Node) TestJoinAhead(ctx context.Context, opts kubeadmwrap.JoinOptions) (*Outcome, error) {
	result, err := n.testing().ensure(ctx, goal.Join{Options: opts, Ahead: true})
	return outcomeOf(result), err
}

// ResetOptions are those of `kubeadm reset`, of which Force is required.
type ResetOptions struct {
	kubeadmwrap.ResetOptions

	// LastControlPlane allows a reset that may take the cluster from its other nodes: that of its
	// only control plane, or one that ends etcd's quorum.
	LastControlPlane bool

	// NoBackup leaves out the backup of what may be the last control plane.
	NoBackup bool

	// Rejoin prepares for a join that follows. It keeps the caller's static pods and own files among the certificates,
	// such as an encryption configuration, and writes the node's name, address, taints and kubelet flags
	// as a JoinConfiguration to /etc/kubernetes/rejoin.yaml.
	Rejoin bool
}

// EnsureReset takes this node out of its cluster, unless it is in none. It does not delete the Node object.
func (n *Node) EnsureReset(ctx context.Context, opts ResetOptions) (*Outcome, error) {
	result, err := n.ensure(ctx, goal.Reset{Options: opts.ResetOptions, LastControlPlane: opts.LastControlPlane, NoBackup: opts.NoBackup, Rejoin: opts.Rejoin})
	return outcomeOf(result), err
}

// UpgradeOutcome is what EnsureUpgrade adds to an Outcome.
type UpgradeOutcome struct {
	From    string `json:"from"`
	To      string `json:"to"`
	Command string `json:"command"` // "upgrade apply", "upgrade node", or empty if there was nothing to do.

	// KubeletPending says that the kubelet of that version is still to be installed and started.
	KubeletPending bool `json:"kubelet_pending"`
}

// EnsureUpgrade does kubeadm's part of taking this node to a version. Installing packages, draining
// the node and restarting the kubelet are the caller's. A version without a patch number means
// that of the installed kubeadm. It refuses to erase what was edited on the node.
func (n *Node) EnsureUpgrade(ctx context.Context, to flagmap.Version, opts kubeadmwrap.UpgradeOptions) (*Outcome, error) {
	return n.upgrade(ctx, goal.Upgrade{To: to, Options: opts, DiscardDrift: n.DiscardDrift})
}

// TestUpgradeAhead is EnsureUpgrade under Test, for a node whose turn has not come. It passes over
// the version of the installed kubeadm, and over control planes that are still to be upgraded.
func (n *Node) TestUpgradeAhead(ctx context.Context, to flagmap.Version, opts kubeadmwrap.UpgradeOptions) (*Outcome, error) {
	return n.testing().upgrade(ctx, goal.Upgrade{To: to, Options: opts, DiscardDrift: n.DiscardDrift, Ahead: true})
}

// PullForUpgrade makes the checks of EnsureUpgrade, has kubeadm pull the images that it will need, and changes nothing else.
// Call it before the node is drained.
func (n *Node) PullForUpgrade(ctx context.Context, to flagmap.Version, opts kubeadmwrap.UpgradeOptions) (*Outcome, error) {
	return n.upgrade(ctx, goal.Upgrade{To: to, Options: opts, DiscardDrift: n.DiscardDrift, OnlyPull: true})
}

func (n *Node) upgrade(ctx context.Context, g goal.Upgrade) (*Outcome, error) {
	result, err := n.ensure(ctx, g)
	outcome := outcomeOf(result)
	if detail, ok := result.Detail.(goal.UpgradeDetail); ok {
		outcome.Upgrade = (*UpgradeOutcome)(&detail)
	}
	return outcome, err
}

// CertsOptions say which certificates are due.
type CertsOptions struct {
	MinValid  time.Duration // How long each has to last; 720 hours by default.
	ExtraArgs []string      // For `kubeadm certs renew`.

	// Token and CACertHashes are those of JoinInfo. With them, a kubelet whose certificate has expired
	// gets a new one on a node that has no CA key. Otherwise they are not used.
	Token        string
	CACertHashes []string
}

// CertsOutcome is what EnsureCerts adds to an Outcome.
type CertsOutcome struct {
	Renewed   []string `json:"renewed"`
	Restarted []string `json:"restarted"`
	External  []string `json:"external"` // Due, and not touched.
	Expired   []string `json:"expired"`  // As the node was found.
	Backup    string   `json:"backup"`
}

// EnsureCerts renews the certificates that expire too soon, restarts the static pods that hold an
// older certificate than its file, and confirms that they serve the new one. It also brings back a
// kubelet whose certificate has expired.
func (n *Node) EnsureCerts(ctx context.Context, opts CertsOptions) (*Outcome, error) {
	result, err := n.ensure(ctx, goal.Certs{
		MinValid: cmp.Or(opts.MinValid, goal.DefaultMinValid), ExtraArgs: opts.ExtraArgs, Token: opts.Token, CAHashes: opts.CACertHashes,
	})
	outcome := outcomeOf(result)
	if detail, ok := result.Detail.(goal.CertsDetail); ok {
		outcome.Certs = certsOutcomeOf(detail, result.Finished)
		outcome.Certs.Backup = result.Backup
	}
	return outcome, err
}

func certsOutcomeOf(detail goal.CertsDetail, finished []step.Step) *CertsOutcome {
	certs := &CertsOutcome{Renewed: []string{}, Restarted: []string{}, External: orEmpty(detail.External), Expired: orEmpty(detail.Expired)}
	for _, s := range finished {
		switch s := s.(type) {
		case step.Renew:
			certs.Renewed = append(certs.Renewed, s.Certificate.Name)
		case step.SignKubeletCertificate, step.BootstrapKubelet:
			certs.Renewed = append(certs.Renewed, "kubelet.conf")
		case step.Restart:
			if !s.IsDown {
				certs.Restarted = append(certs.Restarted, s.Component)
			}
		}
	}
	return certs
}
