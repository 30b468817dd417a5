package node_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

// A renewer is the part of a Node that the code under test needs.
type renewer interface {
	EnsureCerts(context.Context, node.CertsOptions) (*node.Outcome, error)
}

var _ renewer = (*node.Node)(nil)

// renew is the code under test.
func renew(ctx context.Context, n renewer) string {
	switch outcome, err := n.EnsureCerts(ctx, node.CertsOptions{}); {
	case errors.Is(err, node.ErrQuorum):
		return "try again later"
	case err != nil:
		return "page somebody"
	default:
		return outcome.Comment
	}
}

type failing kubeadmwrap.Code

func (code failing) EnsureCerts(context.Context, node.CertsOptions) (*node.Outcome, error) {
	return &node.Outcome{}, &kubeadmwrap.Error{Code: kubeadmwrap.Code(code)}
}

// To test code that calls the goals, give it a stand-in for the whole Node.
func ExampleNode_inATest() {
	fmt.Println(renew(context.Background(), failing(node.ErrQuorum)))
	// Output: try again later
}
