package node

import (
	"context"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
)

// Review judges for a release what an upgrade of this node reads: the cluster's stored
// configuration, the kubelet's flags and the runtime socket. Blockers would stop kubeadm or a
// component there; deprecated settings still work. EnsureUpgrade refuses any blocker.
func (n *Node) Review(ctx context.Context, table flagmap.Table) (blockers, deprecated []flagmap.Problem, err error) {
	f, err := facts.Observe(ctx, n.engine().Host, "")
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	review, err := goal.ReviewFor(f, table)
	if err != nil {
		return nil, nil, err
	}
	return review.Blockers, review.Deprecated, nil
}
