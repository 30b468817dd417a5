// Package kubeapi makes the few reads from an API server that the shim needs, by a kubeconfig file.
package kubeapi

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/internal/private"
)

// A Kubeconfig is the current context of a kubeconfig file.
type Kubeconfig struct {
	Server string
	CAs    []*x509.Certificate

	// The client's credentials, which are read only when they are needed.
	cert, key func() ([]byte, error)
	token     string
}

type kubeconfigFile struct {
	CurrentContext string `yaml:"current-context"`
	Contexts       []struct {
		Name    string
		Context struct{ Cluster, User string }
	}
	Clusters []struct {
		Name    string
		Cluster struct {
			Server string
			CA     string `yaml:"certificate-authority"`
			CAData string `yaml:"certificate-authority-data"`
		}
	}
	Users []struct {
		Name string
		User struct {
			Token    string
			Cert     string `yaml:"client-certificate"`
			CertData string `yaml:"client-certificate-data"`
			Key      string `yaml:"client-key"`
			KeyData  string `yaml:"client-key-data"`
		}
	}
}

// ReadFile reads the file that a process sees at path after a chroot to root, which may be empty.
func ReadFile(root, path string) ([]byte, error) {
	if root != "" {
		var err error
		if path, err = private.InRoot(root, path); err != nil {
			return nil, err
		}
	}
	return os.ReadFile(path)
}

// Load reads a kubeconfig file, below root if that is not empty.
func Load(root, path string) (*Kubeconfig, error) {
	data, err := ReadFile(root, path)
	if err != nil {
		return nil, err
	}
	var file kubeconfigFile
	if yaml.Unmarshal(data, &file) != nil { // The parser's message could quote a key.
		return nil, fmt.Errorf("%s is not a kubeconfig file", path)
	}
	source := func(inline, name string) func() ([]byte, error) {
		return func() ([]byte, error) {
			if inline != "" || name == "" {
				return base64.StdEncoding.DecodeString(inline)
			}
			if !filepath.IsAbs(name) {
				return ReadFile(root, filepath.Join(filepath.Dir(path), name))
			}
			return ReadFile(root, name)
		}
	}

	var cluster, user string // A discovery file has one nameless cluster and no context.
	for _, c := range file.Contexts {
		if c.Name == file.CurrentContext {
			cluster, user = c.Context.Cluster, c.Context.User
		}
	}
	k := &Kubeconfig{cert: source("", ""), key: source("", "")}
	for _, u := range file.Users {
		if u.Name == user {
			k.token, k.cert, k.key = u.User.Token, source(u.User.CertData, u.User.Cert), source(u.User.KeyData, u.User.Key)
		}
	}
	for _, c := range file.Clusters {
		if c.Name == cluster || len(file.Clusters) == 1 {
			ca, err := source(c.Cluster.CAData, c.Cluster.CA)()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			k.Server, k.CAs = c.Cluster.Server, Certificates(ca)
		}
	}
	if k.Server == "" {
		return nil, fmt.Errorf("%s names no server", path)
	}
	return k, nil
}

// Endpoint returns the server's host and port.
func (k *Kubeconfig) Endpoint() string {
	u, err := url.Parse(k.Server)
	if err != nil {
		return ""
	}
	return u.Host
}

// Anonymous returns the kubeconfig without its credentials.
func (k *Kubeconfig) Anonymous() *Kubeconfig {
	none := func() ([]byte, error) { return nil, nil }
	return &Kubeconfig{Server: k.Server, CAs: k.CAs, cert: none, key: none}
}

// ClientCertificate returns the certificate that the kubeconfig presents.
func (k *Kubeconfig) ClientCertificate() (*x509.Certificate, error) {
	data, err := k.cert()
	if certs := Certificates(data); certs != nil {
		return certs[0], nil
	}
	return nil, errors.Join(err, errors.New("no client certificate"))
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
