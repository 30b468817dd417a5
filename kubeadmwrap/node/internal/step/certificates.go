package step

import (
	"errors"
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

// Extend gives a CA a later end, with its own key.
type Extend struct {
	alwaysDue
	CA   facts.CertificateFile
	Life time.Duration
	Risk Risk
}

func (s Extend) Describe() Description {
	return Description{Action: "extend " + s.CA.Name, Change: ChangesIfItSucceeds, Risk: s.Risk}
}

func (s Extend) Do(env Env) error {
	ca, err := env.Facts().Extend(s.CA, s.Life)
	if err != nil {
		return err
	}
	return rewrite(env.Host(), s.CA.Path, facts.WithCA(string(env.Facts().Content(s.CA.Path).OrZero()), ca))
}

// reloadLimit is many times what a component takes that watches its certificate's file.
const reloadLimit = 10 * time.Second

// AwaitReload gives a running component a moment to serve its new certificates. It is no failure if it does not.
type AwaitReload struct{ Component string }

// Describe has the risk of the restart that may have to follow, so that its guards refuse before anything is renewed.
func (s AwaitReload) Describe() Description { return Description{Risk: RiskOfRestart(s.Component)} }

func (s AwaitReload) Done(f *facts.Facts) bool {
	return !f.Process(s.Component).Known() || f.ServesItsCertificates(s.Component)
}

func (s AwaitReload) Do(env Env) error {
	err := env.Await(s.Component+" to serve its new certificate", reloadLimit, func(f *facts.Facts) error { return errIf(!s.Done(f), "it has the earlier one") })
	if errors.Is(err, failure.Unhealthy) {
		return nil
	}
	return err
}
