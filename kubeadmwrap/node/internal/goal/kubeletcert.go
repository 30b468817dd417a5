package goal

import (
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// renewByToken is the way back for a kubelet whose certificate cannot be signed on its own node.
const renewByToken = "run `kubeadm-shim join-info` on a control plane, and pipe its output to `kubeadm-shim ensure certs --stdin` here"

var restartKubelet = step.Restart{Component: facts.Kubelet}

// kubeletSteps give the kubelet a valid certificate, which it goes on rotating. `kubeadm certs renew` leaves that one alone.
func (g Certs) kubeletSteps(f *facts.Facts, out *Report) []step.Step {
	steps := when(f.HoldsRenewalToken(), step.DeleteToken{})
	switch expired := f.KubeletHasExpired(); {
	case (expired || f.KubeletMissesRotation()) && f.HasValidRotatedCertificate():
		return append(steps, step.FollowRotation{}, restartKubelet)
	case expired && f.Exists(f.CertDir()+"/ca.key"):
		return slices.Concat(steps, signKubelet(f), []step.Step{restartKubelet})
	case expired && g.Token == "":
		day := f.Certificate(facts.KubeletConf).OrZero().NotAfter.Format(time.DateOnly)
		out.Failure = failure.New(failure.Unhealthy, "the kubelet's certificate expired on "+day+", and this node has no CA key to sign another", renewByToken)
		return steps
	case expired:
		out.refuse(g.checkToken(f))
		steps = append(steps, step.BootstrapKubelet{Token: g.Token})
		return append(steps, when(!f.KubeletFollowsRotation(), step.FollowRotation{}, restartKubelet)...)
	}
	return append(steps, when(wasRestarting(f, facts.Kubelet), restartKubelet)...)
}

// signKubelet returns the steps that give the kubelet a certificate from the CA on this node.
func signKubelet(f *facts.Facts) []step.Step {
	return append([]step.Step{step.SignKubeletCertificate{}}, when(!f.KubeletFollowsRotation(), step.FollowRotation{})...)
}

// checkToken tries the token with which the kubelet would ask the cluster for a certificate, so that a bad one changes nothing.
func (g Certs) checkToken(f *facts.Facts) error {
	if g.CAHashes != nil && !facts.SharesHash(g.CAHashes, f.CAHashes()) {
		return failure.New(failure.OtherCluster, "the join data is of another cluster than this node's", renewByToken)
	}
	switch target, err := f.Target(facts.Invitation{Address: f.Endpoint(), Token: g.Token, CAHashes: f.CAHashes()}).Get(); {
	case err != nil:
		return failure.Passing(passingTrouble, failure.WithHint(failure.Unreachable(err), "bring the control planes back first, with `kubeadm-shim ensure certs`"))
	case !target.Pinned:
		return failure.New(failure.OtherCluster, "another cluster than this node's answers at "+f.Endpoint(),
			"check where that name leads; if this node's cluster is gone for good, reset the node, which erases its keys and its pods' local data, and join it to that one")
	case target.Config.Unreadable():
		return failure.Passing(passingTrouble, failure.Usage("the cluster does not take the token: "+target.Config.Err().Error(), renewByToken))
	}
	return nil
}
