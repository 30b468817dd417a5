package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// ResetOptions are those of `kubeadm reset`, of which Force is required.
type ResetOptions struct {
	kubeadmwrap.ResetOptions

	// LastControlPlane allows the reset of the only control plane of a cluster that has other nodes.
	LastControlPlane bool
}

// EnsureReset takes this node out of its cluster, unless it is in none. It does not delete the Node object.
func (n *Node) EnsureReset(ctx context.Context, opts ResetOptions) (*Outcome, error) {
	return n.attempt(ctx, "reset", opts.Args(), func(a *attempt, r *request) error {
		switch {
		case r.call.Operands() != nil: // kubeadm would ignore them, as in `--force false`, and reset.
			return fail(kubeadmwrap.ErrUsage, fmt.Sprintf("reset takes no operand, and got %q", r.call.Operands()[0]), "write a switch as --force or --force=false")
		case !r.on("force", "ResetConfiguration.force"):
			return fail(kubeadmwrap.ErrNeedsConfirmation, "a reset destroys this node's part in its cluster, and needs --force", "pass --force")
		case a.Role == RoleNone && !a.started():
			a.State, a.Comment = StateAbsent, "This node is in no cluster"
			return nil
		}
		a.State = a.judge(ctx, nil).state
		a.say("Reset this "+string(a.Role)+" node", "Would reset this "+string(a.Role)+" node")
		return a.reset(r.args, opts.LastControlPlane)
	})
}

func (a *attempt) reset(args []string, evenIfLast bool) error {
	if a.Role == RoleControlPlane && !evenIfLast {
		if err := a.checkNotLast(); err != nil {
			return err
		}
		if err := a.checkQuorum(a.ctx); err != nil {
			return err
		}
	}
	if err := a.plan(args); err != nil || !a.do("run kubeadm reset") {
		return err
	}
	if _, err := a.run(args...); err != nil {
		return err
	}
	for _, path := range []string{journalFile, lifeFile, keyFile} {
		_ = os.Remove(path)
	}
	if err := a.look(); err != nil {
		return err
	}
	if a.State = a.judge(a.ctx, nil).state; a.State != StateAbsent {
		return fail(ErrPartial, "kubeadm reset succeeded and left the node's files in "+kubernetesDir, "do not skip the phase cleanup-node")
	}
	return nil
}

const lastHint = "reset and delete the other nodes first, or pass --last-control-plane"

func (a *attempt) checkNotLast() error {
	c, err := a.connect(a.ctx)
	if err != nil && a.State == StatePartial && !a.mayHoldEtcdData() {
		return nil // It holds nothing of a cluster.
	}
	unknown := func(err error) error {
		return fail(ErrUnknownState, "cannot tell whether this is the last control plane of a cluster with other nodes: "+err.Error(), "pass --last-control-plane to reset it all the same")
	}
	if err != nil {
		return unknown(err)
	}
	defer c.Close()
	if a.name() == "" { // It would take its own API server for another one.
		return unknown(errors.New("the kubelet has no certificate, so this node's name is not known"))
	}
	nodes, err := c.Nodes(a.ctx, "2")
	servers, listErr := c.APIServers(a.ctx)
	if err = cmp.Or(err, listErr); err != nil {
		return unknown(err)
	}
	// A control plane that was reset leaves its objects behind, so only one that answers counts.
	for _, pod := range servers {
		address := cmp.Or(pod.Metadata.Annotations["kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"], net.JoinHostPort(pod.Status.PodIP, "6443"))
		if pod.Spec.NodeName != a.name() && isReady(a.ctx, a.credentials(), address) == nil {
			return nil
		}
	}
	for _, node := range nodes {
		if node.Metadata.Name != a.name() {
			return fail(ErrLastControlPlane, "this is the last working control plane of a cluster that still has other nodes, such as "+node.Metadata.Name, lastHint)
		}
	}
	return nil
}
