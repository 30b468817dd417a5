package goals

import (
	"context"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

// export gives its file as any command does whose output is its product.
func export(ctx context.Context, r *Request) (Report, error) {
	config, err := r.Node.Export(ctx)
	if err != nil {
		return Report{}, err
	}
	kubeadm, _ := r.Node.Client.Detect(ctx) // The export has just done that.
	return Report{Result: &kubeadmwrap.Output{Output: config}, Outcome: node.Outcome{Kubeadm: kubeadm, Comment: "Exported the cluster's configuration"}}, nil
}
