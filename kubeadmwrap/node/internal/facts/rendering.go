package facts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// Render returns what the installed kubeadm would write for a node.
func (f *Facts) Render(c render.Configuration, id render.Identity) Fact[render.Rendering] {
	return once(f, fmt.Sprintf("render %q %v", c, id), func() Fact[render.Rendering] {
		rendering, err := f.renderer.Render(f.ctx, c, id)
		if err != nil {
			return fact.Unreadable[render.Rendering](err)
		}
		return fact.Known(rendering)
	})
}

// Issue signs a new certificate, and returns it and its key by the paths at which they belong. It is for steps alone.
func (f *Facts) Issue(c render.Configuration, id render.Identity, file CertificateFile) (map[string]string, error) {
	pair := strings.TrimSuffix(file.Path, ".crt")
	cert, key, err := f.renderer.Issue(f.ctx, c, id, file.Name, file.CA, pair)
	return map[string]string{file.Path: cert, pair + ".key": key}, err
}

// SystemdResolvConf is what kubeadm gives the kubelet on a machine that runs systemd-resolved.
const SystemdResolvConf = "/run/systemd/resolve/resolv.conf"

// Identity returns what is this node's own, by its files. A worker's has no Version.
func (f *Facts) Identity() Fact[render.Identity] {
	name, err := f.Name().Get()
	if err != nil {
		return fact.Unreadable[render.Identity](err)
	}
	id := render.Identity{Name: name, Socket: f.RuntimeSocket(), Address: f.StoredConfig().OrZero().UnusedAddress()}
	if f.fieldOf(KubeletConfig, "resolvConf") == SystemdResolvConf {
		id.ResolvConf = SystemdResolvConf
	}
	if f.Role() != ControlPlane {
		return fact.Known(id)
	}

	pod, etcd := f.Manifest(APIServer), f.Manifest(Etcd).OrZero()
	if !pod.Known() {
		return fact.Unreadable[render.Identity](pod.Err())
	}
	id.ControlPlane = true
	id.Address, id.Port = pod.OrZero().advertised()
	id.Version = ImageVersion(pod.OrZero().Image).String()
	if id.Address == "" || id.Version == "" {
		return fact.Unreadable[render.Identity](errors.New(ManifestPath(APIServer) + " shows no advertised address, or no version"))
	}
	_, id.EtcdTag = drift.SplitImage(etcd.Image)
	for _, flag := range []string{"initial-cluster", "initial-cluster-state"} {
		if value := etcd.Flag(flag); value != "" {
			id.EtcdFlags = append(id.EtcdFlags, document.Flag{Name: flag, Value: value})
		}
	}
	id.ExternalCA = f.File(f.CertDir() + "/ca.key").Absent()
	id.Dirs = f.optionalMounts()
	id.ProxyEnv = f.sharedProxyEnv()
	return fact.Known(id)
}

// UnusedAddress is for a rendering in which the node's address plays no part. kubeadm wants one of the cluster's family.
func (c StoredConfig) UnusedAddress() string {
	if first, _, _ := strings.Cut(c.Networking.ServiceSubnet, ","); strings.Contains(first, ":") {
		return "2001:db8::1"
	}
	return "192.0.2.1"
}

// advertised returns the address and port that kubeadm was given. A flag may have been put over them.
func (m Manifest) advertised() (address, port string) {
	if i := strings.LastIndexByte(m.endpoint, ':'); i > 0 {
		return strings.Trim(m.endpoint[:i], "[]"), m.endpoint[i+1:]
	}
	return m.Flag("advertise-address"), cmp.Or(m.Flag("secure-port"), "6443")
}

// optionalMounts returns the directories that kubeadm has mounted because the machine had them.
func (f *Facts) optionalMounts() []string {
	dirs := map[string]bool{}
	for _, component := range []string{APIServer, ControllerManager} {
		for _, dir := range f.Manifest(component).OrZero().mounts {
			if strings.HasPrefix(dir, "/etc/pki") || strings.HasSuffix(dir, "/ca-certificates") || strings.HasSuffix(dir, "/volume/exec") {
				dirs[dir] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(dirs))
}

// sharedProxyEnv returns the proxy variables that kubeadm's environment had. It gives them to all three components.
func (f *Facts) sharedProxyEnv() []string {
	shared := render.ProxyEnv(f.Manifest(APIServer).OrZero().Env)
	for _, component := range []string{ControllerManager, Scheduler} {
		if pod, err := f.Manifest(component).Get(); err == nil {
			shared = slices.DeleteFunc(shared, func(variable string) bool { return !slices.Contains(pod.Env, variable) })
		}
	}
	return shared
}
