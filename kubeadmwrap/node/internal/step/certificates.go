package step

import (
	"cmp"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// restartLimit is more than the kubelet's longest back-off, which is five minutes.
const restartLimit = 6 * time.Minute

// Renew renews one certificate.
type Renew struct {
	Certificate facts.NodeCertificate
	Call        Call
}

func (s Renew) Describe() Description {
	return Description{Action: "renew " + s.Certificate.Name, Call: &s.Call}
}

func (s Renew) Done(f *facts.Facts) bool {
	now := f.Certificate(s.Certificate.Path)
	return now.Known() && now.Value.SerialNumber.Text(16) != s.Certificate.Serial
}

func (s Renew) Do(env Env) error {
	if _, err := env.Kubeadm(s.Call); err != nil {
		return err
	}
	f, err := env.ReadFacts()
	if err != nil || s.Done(f) {
		return err
	}
	return failure.New(kubeadmwrap.ErrKubeadmFailed, "kubeadm exited 0 and did not renew "+s.Certificate.Path,
		"see stdout; a --config or --cert-dir may name another directory")
}

// Restart makes a static pod read its certificates again. It ends the process, and the kubelet
// starts a new one. Unlike moving the manifest away, this leaves nothing to undo if the shim is killed.
type Restart struct{ Component string }

// RestartAction returns the action of a component's Restart, as the journal has it.
func RestartAction(component string) string { return "restart " + component }

func (s Restart) Describe() Description {
	risk := Risk{Restarts: []string{s.Component}}
	if s.Component == facts.Etcd {
		risk.Etcd = EtcdRestarts
	}
	return Description{Action: RestartAction(s.Component), Risk: risk}
}

func (s Restart) Done(f *facts.Facts) bool { return AwaitRestart(s.Component).Done(f) }

func (s Restart) Do(env Env) error {
	f := env.Facts()
	if f.StaleCertificate(s.Component) != nil {
		if err := stop(env, s.Component, f.Process(s.Component).Value); err != nil {
			return err
		}
	}
	return AwaitRestart(s.Component).Do(env)
}

// AwaitRestart waits until a static pod runs with its present certificates, and is healthy.
func AwaitRestart(component string) Step {
	return Await{
		What:  component + " to come back",
		Limit: restartLimit,
		Pending: func(f *facts.Facts) error {
			return cmp.Or(f.Process(component).Err, f.StaleCertificate(component), f.Component(component).Fault())
		},
	}
}
