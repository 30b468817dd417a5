package facts

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// Where kubeadm keeps a node.
const (
	KubernetesDir  = "/etc/kubernetes"
	ManifestDir    = KubernetesDir + "/manifests"
	DefaultCertDir = KubernetesDir + "/pki"

	AdminConf      = KubernetesDir + "/admin.conf"
	SuperAdminConf = KubernetesDir + "/super-admin.conf"
	KubeletConf    = KubernetesDir + "/kubelet.conf"
	BootstrapConf  = KubernetesDir + "/bootstrap-kubelet.conf"
	ManagerConf    = KubernetesDir + "/controller-manager.conf"
	SchedulerConf  = KubernetesDir + "/scheduler.conf"

	KubeletDir      = "/var/lib/kubelet"
	KubeletConfig   = KubeletDir + "/config.yaml"
	KubeletEnv      = KubeletDir + "/kubeadm-flags.env"
	KubeletInstance = KubeletDir + "/instance-config.yaml"

	// KubeletClientCert is the certificate that the cluster has issued to the kubelet.
	KubeletClientCert  = KubeletDir + "/pki/kubelet-client-current.pem"
	KubeletServingCert = KubeletDir + "/pki/kubelet.crt"

	DefaultEtcdDir = "/var/lib/etcd"
)

// Where the shim keeps what lasts until the next boot.
const (
	RunDir             = "/run/kubeadm-shim"
	CertificateKeyFile = RunDir + "/certificate-key"
)

// File returns the size and time of a file or a directory.
func (f *Facts) File(path string) Fact[fs.FileInfo] {
	return once(f, "stat "+path, func() Fact[fs.FileInfo] { return fromRead(f.host.Stat(path)) })
}

// Written returns when a file was last written, or the zero time.
func (f *Facts) Written(path string) time.Time {
	if file, err := f.File(path).Get(); err == nil {
		return file.ModTime()
	}
	return time.Time{}
}

// Exists reports whether one of the files is known to be there.
func (f *Facts) Exists(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return f.File(path).Known() })
}

// Content returns what a file holds.
func (f *Facts) Content(path string) Fact[[]byte] {
	return once(f, "read "+path, func() Fact[[]byte] { return fromRead(f.host.ReadFile(path)) })
}

// Names returns the names in a directory. An empty directory is absent.
func (f *Facts) Names(dir string) Fact[[]string] {
	return once(f, "list "+dir, func() Fact[[]string] {
		names, err := f.host.List(dir)
		if err == nil && len(names) == 0 {
			return fact.Absent[[]string](fmt.Errorf("%s is empty", dir))
		}
		return fromRead(names, err)
	})
}

// FreeSpace returns the bytes that are left on the disk which has a directory, or would have it.
func (f *Facts) FreeSpace(dir string) Fact[int64] {
	for f.File(dir).Absent() && dir != "/" {
		dir = path.Dir(dir)
	}
	return fact.Derive(fromRead(f.host.Disk(dir)), func(disk host.Disk) (int64, error) { return disk.Free, nil })
}

// Kubeconfig returns a kubeconfig file.
func (f *Facts) Kubeconfig(path string) Fact[*kubeapi.Kubeconfig] {
	return once(f, "kubeconfig "+path, func() Fact[*kubeapi.Kubeconfig] {
		return fact.Derive(f.Content(path), func([]byte) (*kubeapi.Kubeconfig, error) {
			return kubeapi.Parse(path, func(path string) ([]byte, error) {
				return f.Content(path).Get()
			})
		})
	})
}

// certDirFlags name a file that lies directly in the directory of the certificates, unless the
// operator has moved it. Any one manifest is enough to find the directory.
var certDirFlags = []struct{ component, flag, file string }{
	{APIServer, "kubelet-client-certificate", "/apiserver-kubelet-client.crt"},
	{APIServer, "tls-cert-file", "/apiserver.crt"},
	{ControllerManager, "service-account-private-key-file", "/sa.key"},
	{Etcd, "cert-file", "/etcd/server.crt"},
}

// CertDir returns the directory of the node's certificates.
func (f *Facts) CertDir() string {
	return once(f, "cert dir", func() string {
		for _, source := range certDirFlags {
			if dir, ok := strings.CutSuffix(f.Manifest(source.component).OrZero().Flag(source.flag), source.file); ok {
				return dir
			}
		}
		for _, dir := range []string{f.Journal.CertDir, f.certDir} {
			if dir != "" {
				return path.Clean(dir)
			}
		}
		return DefaultCertDir
	})
}

// Hidden returns why some of the files that show what the node is cannot be looked at, or nil.
func (f *Facts) Hidden() error {
	paths := []string{AdminConf, KubeletConf}
	for _, component := range StaticPods {
		paths = append(paths, ManifestPath(component))
	}
	for _, path := range paths {
		if file := f.File(path); file.Unreadable() {
			return file.Err()
		}
		if f.host.IsRoot() {
			continue
		}
		if err := f.Content(path).Err(); errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("only root can tell: %w", err)
		}
	}
	return nil
}
