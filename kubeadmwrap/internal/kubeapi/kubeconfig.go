// Package kubeapi makes the few calls to an API server that the shim needs. Start at [Parse], which
// reads a kubeconfig file, and [Kubeconfig.Client].
package kubeapi

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"os"

	"github.com/kubeadmshim/kubeadm-shim/internal/private"
)

// A Kubeconfig is the current context of a kubeconfig file.
type Kubeconfig struct {
	Server string
	CAs    []*x509.Certificate

	file    source
	cluster clusterEntry
	user    userEntry // The files that it names are read only when they are needed.
	userErr error     // Why the file does not say which user to be.
}

// ReadFile reads the file that a process sees at path after a chroot to root, which may be empty.
func ReadFile(root, path string) ([]byte, error) {
	if root != "" {
		var err error
		path, err = private.InRoot(root, path)
		if err != nil {
			return nil, err
		}
	}
	return os.ReadFile(path)
}

// Load reads a kubeconfig file, below root if that is not empty.
func Load(root, path string) (*Kubeconfig, error) {
	return Parse(path, func(path string) ([]byte, error) { return ReadFile(root, path) })
}

// Endpoint returns the server's host and port.
func (k *Kubeconfig) Endpoint() string {
	u, err := url.Parse(k.Server)
	if err != nil {
		return ""
	}
	return u.Host
}

// Anonymous returns a copy of the kubeconfig without its credentials.
func (k *Kubeconfig) Anonymous() *Kubeconfig { return k.WithToken("") }

// WithToken returns a copy of the kubeconfig that has a bearer token for its credentials.
func (k *Kubeconfig) WithToken(token string) *Kubeconfig {
	other := *k
	other.user = userEntry{Token: token}
	other.userErr = nil
	return &other
}

// ErrNoCertificate says that a kubeconfig logs in by other means than a certificate.
var ErrNoCertificate = errors.New("no client certificate")

// ClientCertificate returns the certificate that the kubeconfig presents.
func (k *Kubeconfig) ClientCertificate() (*x509.Certificate, error) {
	if k.userErr != nil {
		return nil, k.userErr
	}
	text, err := k.file.content("client-certificate", k.user.CertData, k.user.Cert)
	if err != nil {
		return nil, err
	}
	if k.user.CertData == "" && k.user.Cert == "" {
		return nil, fmt.Errorf("%s has %w", k.file.path, ErrNoCertificate)
	}
	certs := Certificates(text)
	if certs == nil {
		return nil, fmt.Errorf("the client certificate of %s is malformed", k.file.path)
	}
	return certs[0], nil
}

// ClientCertificateFile returns the path of the client certificate.
// It is empty if the certificate is in the kubeconfig itself, or if there is none.
func (k *Kubeconfig) ClientCertificateFile() string {
	if k.user.CertData != "" || k.user.Cert == "" {
		return ""
	}
	return k.file.resolve(k.user.Cert)
}

// Certificates returns the certificates in PEM text.
func Certificates(text []byte) (certs []*x509.Certificate) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if cert, err := x509.ParseCertificate(block.Bytes); err == nil {
			certs = append(certs, cert)
		}
	}
	return certs
}

// Hashes returns, for each certificate, the value that --discovery-token-ca-cert-hash takes.
func Hashes(certs []*x509.Certificate) (hashes []string) {
	for _, cert := range certs {
		sum := sha256.Sum256(cert.RawSubjectPublicKeyInfo)
		hashes = append(hashes, "sha256:"+hex.EncodeToString(sum[:]))
	}
	return hashes
}
