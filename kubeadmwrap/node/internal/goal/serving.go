package goal

import (
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// awaitedApproval says what the operator has to do for the kubelet's serving certificate, or is empty. Nothing in Kubernetes approves one.
func awaitedApproval(f *facts.Facts) string {
	if !f.KubeletAsksForServingCertificate() {
		return ""
	}
	const check = "check the names in it, and run `kubectl certificate approve "
	request := f.ServingRequest()
	switch {
	case request.Known() && f.HasIssuedServingCertificate():
		return "the kubelet has asked for its next serving certificate; " + check + request.OrZero() + "`"
	case request.Known():
		return "this node serves no logs, exec or metrics until the request for its serving certificate is approved; " + check + request.OrZero() + "`"
	case f.HasIssuedServingCertificate():
		return ""
	}
	return "this node serves no logs, exec or metrics until it has a serving certificate; find its request with `kubectl get csr`, " + check + "NAME`"
}

// noteApproval is a late stage with no step, since the kubelet asks only once it has restarted.
func (c change) noteApproval(f *facts.Facts, out *Report) []step.Step {
	if f == c.node { // Nothing has been changed yet.
		f = c.after
	}
	if approval := awaitedApproval(f); approval != "" {
		out.NextSteps = append(out.NextSteps, approval)
		out.warn(approval)
	}
	return nil
}
