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

// addKubelet adds the steps that give the kubelet a valid certificate, which it goes on rotating.
// `kubeadm certs renew` leaves that one alone.
func (g Certs) addKubelet(p Plan, f *facts.Facts) Plan {
	if f.HoldsRenewalToken() {
		p.Steps = append(p.Steps, step.DeleteToken{})
	}
	switch expired := f.KubeletHasExpired(); {
	case (expired || f.KubeletMissesRotation()) && f.HasValidRotatedCertificate():
		p.Steps = append(p.Steps, step.FollowRotation{}, step.RestartKubelet{})
	case expired && f.Exists(f.CertDir()+"/ca.key"):
		p.Steps = append(p.Steps, signKubelet(f)...)
		p.Steps = append(p.Steps, step.RestartKubelet{})
	case expired:
		return g.addBootstrap(p, f)
	case wasLeftUnrestarted(f):
		p.Steps = append(p.Steps, step.RestartKubelet{})
	}
	return p
}

// signKubelet returns the steps that give the kubelet a certificate from the CA on this node.
func signKubelet(f *facts.Facts) []step.Step {
	if f.KubeletFollowsRotation() {
		return []step.Step{step.SignKubeletCertificate{}}
	}
	return []step.Step{step.SignKubeletCertificate{}, step.FollowRotation{}}
}

// wasLeftUnrestarted reports whether the last run ended between giving the kubelet a certificate and seeing it start.
func wasLeftUnrestarted(f *facts.Facts) bool {
	return slices.ContainsFunc([]step.Step{step.SignKubeletCertificate{}, step.FollowRotation{}}, func(s step.Step) bool {
		return slices.Contains(f.Journal.Steps, s.Describe().Action)
	})
}

// addBootstrap has the cluster sign the certificate. The token is tried first, so a bad one changes nothing.
func (g Certs) addBootstrap(p Plan, f *facts.Facts) Plan {
	if g.Token == "" {
		expired := f.Certificate(facts.KubeletConf).Value.NotAfter.Format(time.DateOnly)
		p.Failure = failure.New(failure.Unhealthy, "the kubelet's certificate expired on "+expired+", and this node has no CA key to sign another", renewByToken)
		return p
	}
	if g.CAHashes != nil && !facts.SharesHash(g.CAHashes, f.CAHashes()) {
		return p.refuse(failure.New(failure.OtherCluster, "the join data is of another cluster than this node's", renewByToken))
	}
	switch target := f.Target(facts.Invitation{Address: f.Endpoint(), Token: g.Token, CAHashes: f.CAHashes()}); {
	case !target.Known():
		return p.refuseAfter(passingTrouble, failure.WithHint(failure.Unreachable(target.Err), "bring the control planes back first, with `kubeadm-shim ensure certs`"))
	case !target.Value.Pinned:
		return p.refuse(failure.New(failure.OtherCluster, "another cluster than this node's answers at "+f.Endpoint(), "check where that name leads; if this node's cluster is gone for good, reset the node, which erases its keys and its pods' local data, and join it to that one"))
	case target.Value.Config.Unreadable():
		return p.refuseAfter(passingTrouble, failure.Usage("the cluster does not take the token: "+target.Value.Config.Err.Error(), renewByToken))
	}
	p.Steps = append(p.Steps, step.BootstrapKubelet{Token: g.Token})
	if !f.KubeletFollowsRotation() {
		p.Steps = append(p.Steps, step.FollowRotation{}, step.RestartKubelet{})
	}
	return p
}
