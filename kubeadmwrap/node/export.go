package node

import (
	"context"

	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
)

// Export returns the cluster's stored configuration as a config file for the installed kubeadm. It has only what differs
// from kubeadm's defaults, and "<stored>" in place of each secret, which EnsureConfig reads as the stored value. Its comments
// name this node's drift, its patches and the files that its settings name. It needs root on a control plane, and changes nothing.
func (n *Node) Export(ctx context.Context) (string, error) {
	f, machine, err := n.observe(ctx)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if !machine.IsRoot() {
		return "", failure.Usage("this needs root", "run it with sudo")
	}
	kubeadm, err := n.Client.Detect(ctx)
	if err != nil {
		return "", err
	}
	config, err := goal.Export(f, kubeadm.Version)
	if ctx.Err() != nil {
		return "", kubeadmwrap.Stopped(ctx, "looking at the node")
	}
	return config, failure.Masked(mask.Masker{}, err)
}
