package node

import (
	"crypto/x509"
	"path/filepath"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

// A Certificate is one of this node's, read from its file.
type Certificate struct {
	Name     string    `json:"name"` // As `certs renew` takes it.
	Expires  time.Time `json:"expires"`
	Serial   string    `json:"serial"`
	IsCA     bool      `json:"is_ca"`
	External bool      `json:"external"` // Its CA's key is not on this node.

	path, user string
}

const kubeletCertificate = "kubelet.conf"

// certificateFiles list kubeadm's certificates, with their CA and the static pod that reads them.
var certificateFiles = []struct{ name, file, ca, user string }{
	{"ca", "ca", "ca", ""},
	{"front-proxy-ca", "front-proxy-ca", "front-proxy-ca", ""},
	{"etcd-ca", "etcd/ca", "etcd/ca", ""},
	{"etcd-server", "etcd/server", "etcd/ca", etcd},
	{"etcd-peer", "etcd/peer", "etcd/ca", etcd},
	{"etcd-healthcheck-client", "etcd/healthcheck-client", "etcd/ca", ""},
	{"apiserver", "apiserver", "ca", apiServer},
	{"apiserver-etcd-client", "apiserver-etcd-client", "etcd/ca", apiServer},
	{"apiserver-kubelet-client", "apiserver-kubelet-client", "ca", apiServer},
	{"front-proxy-client", "front-proxy-client", "front-proxy-ca", apiServer},
	{"controller-manager.conf", "", "ca", controllerManager},
	{"scheduler.conf", "", "ca", scheduler},
	{"admin.conf", "", "ca", ""},
	{"super-admin.conf", "", "ca", ""},
	{kubeletCertificate, "", "ca", ""},
}

func (m *machine) certificates() (all []Certificate) {
	for _, f := range certificateFiles {
		path := filepath.Join(m.pki, f.file+".crt")
		var certs []*x509.Certificate
		if strings.HasSuffix(f.name, ".conf") {
			path = filepath.Join(kubernetesDir, f.name)
			if k, err := kubeapi.Load("", path); err == nil {
				if cert, err := k.ClientCertificate(); err == nil {
					certs = append(certs, cert)
				}
			}
		} else {
			certs = readCertificates(path)
		}
		if certs != nil { // Of a bundle, the first is the one that signs.
			all = append(all, Certificate{
				Name: f.name, Expires: certs[0].NotAfter, Serial: certs[0].SerialNumber.Text(16), IsCA: f.file == f.ca,
				External: !exists(filepath.Join(m.pki, f.ca+".key")), path: path, user: f.user,
			})
		}
	}
	return all
}
