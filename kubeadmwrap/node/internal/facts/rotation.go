package facts

import (
	"cmp"
	"crypto/x509/pkix"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"
)

// RotatedCertificate returns the link behind which the kubelet keeps the certificate that the cluster has issued to it.
func (f *Facts) RotatedCertificate() string {
	return path.Join(cmp.Or(f.KubeletFlag("cert-dir"), path.Dir(KubeletClientCert)), path.Base(KubeletClientCert))
}

// KubeletFollowsRotation reports whether kubelet.conf is known to name that link.
func (f *Facts) KubeletFollowsRotation() bool {
	k := f.Kubeconfig(KubeletConf)
	return k.Known() && k.OrZero().ClientCertificateFile() == f.RotatedCertificate()
}

// KubeletMissesRotation reports whether kubelet.conf is known to be tied to one certificate of the
// kubelet's, as is the first control plane's if kubeadm before 1.17 built it. A file elsewhere is the operator's own.
func (f *Facts) KubeletMissesRotation() bool {
	if !f.Certificate(KubeletConf).Known() || f.KubeletFollowsRotation() {
		return false
	}
	file := f.Kubeconfig(KubeletConf).OrZero().ClientCertificateFile()
	return file == "" || path.Dir(file) == path.Dir(f.RotatedCertificate())
}

// HasValidRotatedCertificate reports whether the link leads to a certificate of this node that has not expired.
func (f *Facts) HasValidRotatedCertificate() bool {
	cert := f.Certificate(f.RotatedCertificate())
	return cert.Known() && cert.OrZero().NotAfter.After(f.Now) && cert.OrZero().Subject.CommonName == nodeUserPrefix+f.Name().OrZero()
}

// KubeletHasExpired reports whether the certificate of kubelet.conf is known to have expired.
func (f *Facts) KubeletHasExpired() bool {
	cert := f.Certificate(KubeletConf)
	return cert.Known() && cert.OrZero().NotAfter.Before(f.Now)
}

const (
	nodeUserPrefix = "system:node:"
	kubeletLife    = 365 * 24 * time.Hour // As long as a controller manager gives by default.
)

// NewKubeletCertificate returns a certificate for the kubelet and its key, in PEM, signed by the CA on this node.
func (f *Facts) NewKubeletCertificate() ([]byte, error) {
	name := f.Name()
	cert := f.Content(f.CertDir() + "/ca.crt")
	key := f.Content(f.CertDir() + "/ca.key")
	if err := cmp.Or(name.Err(), cert.Err(), key.Err()); err != nil {
		return nil, err
	}
	subject := pkix.Name{CommonName: nodeUserPrefix + name.OrZero(), Organization: []string{"system:nodes"}}
	pair, err := Signer{cert.OrZero(), key.OrZero()}.sign(subject, f.Now, kubeletLife)
	return slices.Concat(pair.Cert, pair.Key), err
}

// RenewalUser is the user's name in a BootstrapConf that the shim has written, and not kubeadm.
const RenewalUser = "kubeadm-shim-renewal"

// HoldsRenewalToken reports whether such a file is known to be there.
func (f *Facts) HoldsRenewalToken() bool {
	return strings.Contains(string(f.Content(BootstrapConf).OrZero()), RenewalUser)
}

// KubeletAsksForServingCertificate reports whether the kubelet wants the cluster to sign the certificate of its own port.
func (f *Facts) KubeletAsksForServingCertificate() bool {
	return f.kubeletSetting("rotate-server-certificates", "serverTLSBootstrap") == "true"
}

// HasIssuedServingCertificate reports whether it has such a certificate, which has not expired.
func (f *Facts) HasIssuedServingCertificate() bool {
	cert := f.Certificate(path.Join(path.Dir(f.RotatedCertificate()), "kubelet-server-current.pem"))
	return cert.Known() && cert.OrZero().NotAfter.After(f.Now)
}

// ServingRequestsPath lists the requests for those certificates.
const ServingRequestsPath = "/apis/certificates.k8s.io/v1/certificatesigningrequests?fieldSelector=spec.signerName%3Dkubernetes.io%2Fkubelet-serving"

// ServingRequest returns the name of the kubelet's newest request for one. It is absent unless that waits for an answer.
func (f *Facts) ServingRequest() Fact[string] {
	type request struct {
		Metadata struct {
			Name              string
			CreationTimestamp time.Time
		}
		Spec   struct{ Username string }
		Status struct{ Conditions []struct{} }
	}
	all, err := items(getOwn[list[request]](f, ServingRequestsPath)).Get()
	if err != nil {
		return fact.Unreadable[string](err)
	}
	var newest request
	for _, r := range all {
		if r.Spec.Username == nodeUserPrefix+f.Name().OrZero() && r.Metadata.CreationTimestamp.After(newest.Metadata.CreationTimestamp) {
			newest = r
		}
	}
	if newest.Metadata.Name == "" || len(newest.Status.Conditions) > 0 {
		return fact.Absent[string](errors.New("no request waits"))
	}
	return fact.Known(newest.Metadata.Name)
}
