package step

import (
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/words"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// Renew renews one certificate.
type Renew struct {
	Certificate facts.NodeCertificate
	Call        Call
	MinValid    time.Duration // A warning says if the new one does not last so long.
	IsExpired   bool
}

func (s Renew) Describe() Description {
	return Description{Action: "renew " + s.Certificate.Name, Call: &s.Call, Risk: Risk{Repairs: s.IsExpired && s.Certificate.IsEtcds()}}
}

func (s Renew) Done(f *facts.Facts) bool {
	now := f.Certificate(s.Certificate.Path)
	return now.Known() && now.OrZero().SerialNumber.Text(16) != s.Certificate.Serial
}

func (s Renew) Do(env Env) error {
	if _, err := env.Kubeadm(s.Call); err != nil {
		return err
	}
	f, err := env.ReadFacts()
	switch {
	case err != nil:
		return err
	case !s.Done(f):
		return failure.New(kubeadmwrap.ErrKubeadmFailed, "kubeadm exited 0 and did not renew "+s.Certificate.Path,
			"see stdout; a --config or --cert-dir may name another directory")
	case f.Certificate(s.Certificate.Path).OrZero().NotAfter.Before(f.Now.Add(s.MinValid)):
		env.Warn("a new certificate lasts less than " + words.Duration(s.MinValid) + ", so every run will renew again")
	}
	return nil
}
