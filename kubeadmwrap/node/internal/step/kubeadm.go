package step

import (
	"cmp"
	"net/http"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
)

// Kubeadm is a run of kubeadm whose exit code says all that there is to know.
type Kubeadm struct {
	alwaysDue
	Action string
	Call   Call
	Risk   Risk
}

func (s Kubeadm) Describe() Description {
	return Description{Action: s.Action, Call: &s.Call, Risk: s.Risk}
}

func (s Kubeadm) Do(env Env) error {
	result, err := env.Kubeadm(s.Call)
	if info, ok := result.(*kubeadmwrap.JoinInfo); ok && info.CertificateKey != "" {
		return KeepCertificateKey{info.CertificateKey}.Do(env)
	}
	return err
}

// FinishKubeletStart does the end of that phase of a join, which kubeadm will not run again once
// the Node is Ready: it annotates the Node, and deletes the file with the bootstrap token.
type FinishKubeletStart struct {
	alwaysDue
	Action string
}

const registrationLimit = 2 * time.Minute

func (s FinishKubeletStart) Describe() Description { return Description{Action: s.Action} }

func (FinishKubeletStart) Do(env Env) error {
	annotate := func(f *facts.Facts) error {
		credentials := f.Kubeconfig(facts.KubeletConf)
		node := f.Node()
		if err := cmp.Or(credentials.Err(), node.Err()); err != nil || f.HasSocketOnRecord() {
			return err
		}
		api, err := env.Host().API(credentials.OrZero(), "")
		if err != nil {
			return err
		}
		defer api.Close()
		patch := object{"metadata": object{"annotations": object{facts.SocketAnnotation: f.RuntimeSocket()}}}
		return api.Send(env.Context(), http.MethodPatch, facts.NodePath(f.Name().OrZero()), patch, nil)
	}
	if err := env.Await("the Node to be registered", registrationLimit, annotate); err != nil {
		return err
	}
	return env.Host().Remove(facts.BootstrapConf)
}
