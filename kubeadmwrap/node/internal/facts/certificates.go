package facts

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

// Certificate returns the client certificate of a kubeconfig, or the first certificate of any
// other file. In a bundle of CAs, the first is the one that signs.
func (f *Facts) Certificate(path string) Fact[*x509.Certificate] {
	return once(f, "certificate "+path, func() Fact[*x509.Certificate] {
		if strings.HasSuffix(path, ".conf") {
			return fact.Derive(f.Kubeconfig(path), (*kubeapi.Kubeconfig).ClientCertificate)
		}
		return fact.Derive(f.Content(path), func(text []byte) (*x509.Certificate, error) {
			certs := kubeapi.Certificates(text)
			if certs == nil {
				return nil, fmt.Errorf("%s holds no certificate", path)
			}
			return certs[0], nil
		})
	})
}

// A CertificateFile is one of the certificates that a node may have.
type CertificateFile struct {
	Name string // As `certs renew` takes it.
	Path string
	CA   string // The path of its CA without the extension, or "" if it signs itself.
	User string // The static pod that reads it, if any.
}

// IsCA reports whether the certificate is that of a CA.
func (c CertificateFile) IsCA() bool { return c.Path == c.CA+".crt" }

// Key returns the path of the certificate's key. A kubeconfig has no such file.
func (c CertificateFile) Key() string { return strings.TrimSuffix(c.Path, ".crt") + ".key" }

// IsKubelets reports whether the kubelet, and not kubeadm, looks after the certificate.
func (c CertificateFile) IsKubelets() bool {
	return c.Path == KubeletConf || c.Path == KubeletServingCert
}

// IsEtcds reports whether etcd's CA signs the certificate.
func (c CertificateFile) IsEtcds() bool { return strings.HasSuffix(c.CA, "/etcd/ca") }

// CertificateFiles lists them all, whether they are there or not.
func (f *Facts) CertificateFiles() []CertificateFile { return certificatesIn(f.CertDir()) }

func certificatesIn(certDir string) []CertificateFile {
	dir := certDir + "/"
	ca, proxyCA, etcdCA := dir+"ca", dir+"front-proxy-ca", dir+"etcd/ca"
	return []CertificateFile{
		{"ca", ca + ".crt", ca, ""},
		{"front-proxy-ca", proxyCA + ".crt", proxyCA, ""},
		{"etcd-ca", etcdCA + ".crt", etcdCA, ""},
		{"etcd-server", dir + "etcd/server.crt", etcdCA, Etcd},
		{"etcd-peer", dir + "etcd/peer.crt", etcdCA, Etcd},
		{"etcd-healthcheck-client", dir + "etcd/healthcheck-client.crt", etcdCA, ""},
		{"apiserver", dir + "apiserver.crt", ca, APIServer},
		{"apiserver-etcd-client", dir + "apiserver-etcd-client.crt", etcdCA, APIServer},
		{"apiserver-kubelet-client", dir + "apiserver-kubelet-client.crt", ca, APIServer},
		{"front-proxy-client", dir + "front-proxy-client.crt", proxyCA, APIServer},
		{"controller-manager.conf", ManagerConf, ca, ControllerManager},
		{"scheduler.conf", SchedulerConf, ca, Scheduler},
		{"admin.conf", AdminConf, ca, ""},
		{"super-admin.conf", SuperAdminConf, ca, ""},
		{"kubelet.conf", KubeletConf, ca, ""},
		{"kubelet.crt", KubeletServingCert, "", ""},
	}
}

// A NodeCertificate is a certificate that the node has.
type NodeCertificate struct {
	CertificateFile
	Expires  time.Time
	Serial   string
	External bool // Its CA's key is not on this node.
}

// Certificates returns those that can be read, and why others that are there cannot.
// A kubeconfig that logs in without a certificate is left out.
func (f *Facts) Certificates() (all []NodeCertificate, broken error) {
	for _, file := range f.CertificateFiles() {
		cert := f.Certificate(file.Path)
		if cert.Unreadable() && !errors.Is(cert.Err(), kubeapi.ErrNoCertificate) && broken == nil {
			broken = fmt.Errorf("the certificate %s cannot be read: %w", file.Name, cert.Err())
		}
		if cert.Known() {
			all = append(all, NodeCertificate{
				CertificateFile: file,
				Expires:         cert.OrZero().NotAfter,
				Serial:          cert.OrZero().SerialNumber.Text(16),
				External:        file.CA == "" || !f.Exists(file.CA+".key"),
			})
		}
	}
	return all, broken
}

// ServedCertificate returns the certificate that the server at an address presents.
func (f *Facts) ServedCertificate(address string) Fact[*x509.Certificate] {
	return once(f, "served "+address, func() Fact[*x509.Certificate] { return fromRead(f.host.ServedCertificate(f.ctx, address, "")) })
}

// ServedHere returns the certificate that this node's API server presents to a client who asks for it by a name.
func (f *Facts) ServedHere(name string) Fact[*x509.Certificate] {
	return once(f, "served as "+name, func() Fact[*x509.Certificate] {
		return fromRead(f.host.ServedCertificate(f.ctx, f.ownAPIServer(), name))
	})
}

// startSlack covers the coarse clock by which the kernel says when a process started.
const startSlack = time.Second / 2

// StaleCertificate says how a component's process is behind its certificate files. It returns nil
// if there is no sign of that, or no process.
func (f *Facts) StaleCertificate(component string) error {
	process, err := f.Process(component).Get()
	if err != nil {
		return nil
	}
	for _, c := range f.CertificateFiles() {
		if c.User != component || !f.Exists(c.Path) {
			continue
		}
		written := f.Written(c.Path)
		switch isServed, err := f.serves(c).Get(); {
		case err == nil && !isServed:
			return errors.New("it serves another certificate than " + c.Path)
		case err != nil && written.After(process.Started.Add(startSlack)) && !written.After(f.Now):
			return errors.New("it was started before " + c.Path + " was written")
		}
	}
	return nil
}

// ServedAt returns the address at which a component presents one of its certificates. It is not valid for a client's, or if a patch names another file.
func (f *Facts) ServedAt(c CertificateFile) netip.AddrPort {
	switch pod := f.Manifest(c.User).OrZero(); c.Path {
	case pod.Flag("tls-cert-file"), pod.Flag("cert-file"):
		return pod.servingAddress(c.User)
	case pod.Flag("peer-cert-file"):
		return addressIn(pod.Flag("listen-peer-urls"))
	}
	return netip.AddrPort{}
}

// serves says whether a component presents the certificate that is in its file.
func (f *Facts) serves(c CertificateFile) Fact[bool] {
	address := f.ServedAt(c)
	if !address.IsValid() {
		return fact.Unreadable[bool](errNothingShows)
	}
	served, stored := f.ServedCertificate(address.String()), f.Certificate(c.Path)
	if err := cmp.Or(served.Err(), stored.Err()); err != nil {
		return fact.Unreadable[bool](err)
	}
	return fact.Known(served.OrZero().Equal(stored.OrZero()))
}

// ServesItsCertificates reports whether a component is seen to present each of its own certificates as it is in its file.
func (f *Facts) ServesItsCertificates(component string) bool {
	own := slices.DeleteFunc(f.CertificateFiles(), func(c CertificateFile) bool { return c.User != component || !f.ServedAt(c).IsValid() })
	return len(own) > 0 && !slices.ContainsFunc(own, func(c CertificateFile) bool { return !f.serves(c).OrZero() })
}

// LoopbackCertificate returns the one with which the API server talks to itself. It is made as the process starts, and never renewed.
func (f *Facts) LoopbackCertificate() Fact[*x509.Certificate] {
	return f.ServedHere("apiserver-loopback-client")
}

// brokenCertificate returns why a component could not load one of its certificates, or nil.
func (f *Facts) brokenCertificate(component string) error {
	for _, c := range f.CertificateFiles() {
		if c.User != component && !c.IsCA() {
			continue
		}
		cert := f.Certificate(c.Path)
		if cert.Unreadable() && !errors.Is(cert.Err(), kubeapi.ErrNoCertificate) {
			return cert.Err()
		}
		key := f.Content(c.Key())
		if c.IsCA() || !cert.Known() || !key.Known() {
			continue
		}
		if err := f.host.CheckKey(f.Content(c.Path).OrZero(), key.OrZero()); err != nil {
			return fmt.Errorf("%s does not fit its key, as after a `kubeadm certs renew` that was cut off: %w", c.Path, err)
		}
	}
	return nil
}

// BrokenKeys returns why one of the node's certificates or keys is of no use, or nil. One that is not there is no fault.
func (f *Facts) BrokenKeys() error {
	if _, err := f.Certificates(); err != nil {
		return err
	}
	certs := map[string][]byte{f.CertDir() + "/sa.key": nil}
	for _, c := range f.CertificateFiles() {
		certs[c.Key()] = f.Content(c.Path).OrZero()
	}
	for _, file := range slices.Sorted(maps.Keys(certs)) {
		if key := f.Content(file); key.Known() {
			if err := f.host.CheckKey(certs[file], key.OrZero()); err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
		}
	}
	return nil
}
