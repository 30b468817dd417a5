package node

import (
	"cmp"
	"context"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
)

// The goals of this file concern several nodes. Each does all that this node can do now, and fails with ErrWaiting
// if it then needs others. Call it on each node, in any order, until it holds on all.

// EnsureEncryption has every API server run an EncryptionConfiguration, and etcd store each object as that would write it.
// It takes the steps between, so that no API server writes what another cannot read. Call it on the control planes.
func (n *Node) EnsureEncryption(ctx context.Context, configuration []byte) (*Outcome, error) {
	result, err := n.ensure(ctx, goal.Encryption{Text: string(configuration)})
	return outcomeOf(result), err
}

// EnsureEndpoint gives the cluster a control-plane endpoint, as HOST or HOST:PORT, and has this node use it.
// The endpoint has to lead to the cluster already. An earlier one stays in the certificates.
func (n *Node) EnsureEndpoint(ctx context.Context, endpoint string) (*Outcome, error) {
	result, err := n.ensure(ctx, goal.Endpoint{Address: endpoint})
	return outcomeOf(result), err
}

// CAOptions say when a CA is due.
type CAOptions struct {
	MinValid time.Duration // How long each has to last; 365 days by default.
	Valid    time.Duration // How long one lasts that is extended; 3,650 days by default.

	// These are those of JoinInfo, for a node that cannot reach its cluster with what it has.
	CACertificates string
	Token          string
	CACertHashes   []string
}

// EnsureCA extends each CA that is due with its own key, so that every certificate and join hash stays valid, or takes the
// certificate that another control plane has made. It restarts what reads that, and renews what has expired.
func (n *Node) EnsureCA(ctx context.Context, opts CAOptions) (*Outcome, error) {
	const day = 24 * time.Hour
	result, err := n.ensure(ctx, goal.CA{
		MinValid: cmp.Or(opts.MinValid, 365*day), Valid: cmp.Or(opts.Valid, 3650*day),
		Certificates: opts.CACertificates, Token: opts.Token, CAHashes: opts.CACertHashes,
	})
	return outcomeOf(result), err
}
