package step

import (
	"errors"
	"path"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

func errIf(condition bool, text string) error {
	if condition {
		return errors.New(text)
	}
	return nil
}

// SignKubeletCertificate gives the kubelet a new certificate from the CA on this node. The kubelet rotates it from then on.
type SignKubeletCertificate struct{ alwaysDue }

func (SignKubeletCertificate) Describe() Description {
	return Description{Action: "renew " + path.Base(facts.KubeletConf)}
}

func (SignKubeletCertificate) Do(env Env) error {
	pair, err := env.Facts().NewKubeletCertificate()
	if err != nil {
		return err
	}
	return giveKubeletCertificate(env, env.Facts().RotatedCertificate(), pair)
}

// giveKubeletCertificate stores a certificate and its key as the kubelet does: in a file of its
// own, behind a link. The kubelet cannot rotate one that is no link.
func giveKubeletCertificate(env Env, link string, pair []byte) error {
	file := path.Join(path.Dir(link), "kubelet-client-"+env.Host().Now().Format("2006-01-02-15-04-05")+".pem")
	if err := host.WriteFile(env.Host(), file, pair); err != nil {
		return err
	}
	return env.Host().Link(file, link)
}

// FollowRotation points kubelet.conf at the certificate that the kubelet rotates.
type FollowRotation struct{}

func (FollowRotation) Describe() Description {
	return Description{Action: "point kubelet.conf at the certificate that the kubelet rotates"}
}

func (FollowRotation) Done(f *facts.Facts) bool { return f.KubeletFollowsRotation() }

func (FollowRotation) Do(env Env) error {
	rotated := env.Facts().RotatedCertificate()
	return writeKubeletKubeconfig(env, facts.KubeletConf, "default-auth", object{"client-certificate": rotated, "client-key": rotated})
}

// writeKubeletKubeconfig writes a kubeconfig that has the server of kubelet.conf, and another user.
func writeKubeletKubeconfig(env Env, file, userName string, user object) error {
	k, err := env.Facts().Kubeconfig(facts.KubeletConf).Get()
	if err != nil {
		return err
	}
	return rewrite(env.Host(), file, k.TextFor(userName, user))
}

// bootstrapLimit covers a controller manager that has just started, and has to approve and sign the request.
const bootstrapLimit = 5 * time.Minute

// BootstrapKubelet has the kubelet ask the cluster for a new certificate, with a token.
// The token is on the disk only meanwhile.
type BootstrapKubelet struct {
	alwaysDue
	Token string
}

func (BootstrapKubelet) Describe() Description {
	return Description{Action: "have the kubelet request a new certificate", Risk: RiskOfRestart(facts.Kubelet)}
}

func (s BootstrapKubelet) Do(env Env) error {
	if err := writeKubeletKubeconfig(env, facts.BootstrapConf, facts.RenewalUser, object{"token": s.Token}); err != nil {
		return err
	}
	err := Restart{Component: facts.Kubelet}.Do(env)
	if err == nil {
		err = s.awaitCertificate(env)
	}
	return errors.Join(err, env.Host().Remove(facts.BootstrapConf))
}

func (BootstrapKubelet) awaitCertificate(env Env) error {
	err := env.Await("the kubelet's new certificate", bootstrapLimit, func(f *facts.Facts) error {
		return errIf(!f.HasValidRotatedCertificate(), "the cluster has not signed it")
	})
	return failure.WithHint(err, "a controller manager has to sign it, so bring the control planes back first; `kubectl get csr` shows the request")
}

// DeleteToken removes the token that a BootstrapKubelet has left, since it was killed.
type DeleteToken struct{ alwaysDue }

func (DeleteToken) Describe() Description {
	return Description{Action: "delete the token in " + facts.BootstrapConf}
}

func (DeleteToken) Do(env Env) error { return env.Host().Remove(facts.BootstrapConf) }
