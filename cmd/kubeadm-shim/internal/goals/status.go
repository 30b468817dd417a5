package goals

import (
	"context"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

// readStatus serves both `status` and `call status`. The result is a *node.Status, and is the last
// one seen if the wait fails. A node that is not healthy is no error here: Salt's orchestrations
// ask for the status of such nodes.
func readStatus(ctx context.Context, n *node.Node, wait time.Duration) (Report, error) {
	var status *node.Status
	var err error
	if wait > 0 {
		status, err = n.WaitReady(ctx, wait)
	} else {
		status, err = n.Status(ctx)
	}
	if status == nil || ctx.Err() != nil {
		return Report{}, err
	}
	outcome := node.Outcome{
		Kubeadm:  status.Kubeadm,
		Comment:  statusComment(status),
		Warnings: status.Warnings,
	}
	return Report{Result: status, Outcome: outcome}, err
}

func statusComment(s *node.Status) string {
	switch {
	case s.State == node.StateAbsent:
		return "This node is in no cluster"
	case !s.Healthy:
		return "Not healthy: " + s.Fault
	}
	return "This node is a healthy " + string(s.Role) + " node"
}
