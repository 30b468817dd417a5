package facts

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
)

// A Role is what a node does in its cluster.
type Role string

// The roles.
const (
	NoRole       Role = "none"
	Worker       Role = "worker"
	ControlPlane Role = "control-plane"
)

// controlPlaneFiles are those that kubeadm writes on a control plane alone. People copy admin.conf
// to workers, and CAs to new machines, so those show nothing.
func (f *Facts) controlPlaneFiles() []string {
	return []string{
		ManifestPath(APIServer), ManifestPath(ControllerManager), ManifestPath(Scheduler),
		ManagerConf, SchedulerConf, f.CertDir() + "/apiserver.crt", f.CertDir() + "/apiserver.key",
	}
}

// Role returns what the node's files say that it is.
func (f *Facts) Role() Role {
	hasCA := f.Exists(f.CertDir() + "/ca.crt")
	hasKubelet := f.Exists(KubeletConf, BootstrapConf) || (hasCA && f.Exists(KubeletClientCert))
	switch {
	case f.Exists(f.controlPlaneFiles()...), hasKubelet && f.Exists(ManifestPath(Etcd)):
		return ControlPlane
	case f.Journal.Built != "" && hasKubelet, f.Journal.Built == journal.Join && hasCA:
		return Role(f.Journal.Role)
	case hasKubelet:
		return Worker
	case f.hasEmptyCAFile():
		return ControlPlane
	}
	return NoRole
}

// hasEmptyCAFile finds what a full disk leaves of the first files that kubeadm writes.
func (f *Facts) hasEmptyCAFile() bool {
	return slices.ContainsFunc([]string{"/ca.key", "/ca.crt"}, func(name string) bool {
		file := f.File(f.CertDir() + name)
		return file.Known() && file.OrZero().Size() == 0
	})
}

// MayBeControlPlane is false only if every trace of a control plane is known to be absent.
func (f *Facts) MayBeControlPlane() bool {
	mayExist := func(path string) bool { return !f.File(path).Absent() }
	return f.Role() == ControlPlane || slices.ContainsFunc(f.controlPlaneFiles(), mayExist) || !f.EtcdData().Absent()
}

// Started reports whether kubeadm came, or may have come, so far that it started something.
func (f *Facts) Started() bool {
	var traces []string
	for _, component := range StaticPods {
		traces = append(traces, ManifestPath(component))
	}
	if f.Role() != NoRole {
		traces = append(traces, KubeletConfig, BootstrapConf, KubeletClientCert)
	}
	if f.Role() == ControlPlane && !f.EtcdData().Absent() {
		return true
	}
	// Only a kubelet that has run gets a kubeconfig which names the rotated certificate.
	k := f.Kubeconfig(KubeletConf)
	if (k.Known() && k.OrZero().ClientCertificateFile() == KubeletClientCert) || (k.Unreadable() && !f.Journal.Building()) {
		return true
	}
	return slices.ContainsFunc(traces, func(path string) bool { return !f.File(path).Absent() })
}

// credentialFiles returns the kubeconfigs that belong to this node, the usual one first.
func (f *Facts) credentialFiles() []string {
	if f.Role() == ControlPlane {
		return []string{AdminConf, SuperAdminConf, KubeletConf}
	}
	return []string{KubeletConf}
}

// Credentials returns the first of this node's kubeconfigs that can be read.
func (f *Facts) Credentials() Fact[*kubeapi.Kubeconfig] {
	files := f.credentialFiles()
	for _, path := range files {
		if k := f.Kubeconfig(path); k.Known() {
			return k
		}
	}
	return f.Kubeconfig(files[0])
}

// Endpoint returns the address at which the node reaches its cluster, or "".
func (f *Facts) Endpoint() string {
	if k, err := f.Credentials().Get(); err == nil {
		return k.Endpoint()
	}
	return ""
}

// CAHashes returns the hashes of the cluster's CA, as join takes them, or nil.
func (f *Facts) CAHashes() []string {
	if k, err := f.Credentials().Get(); err == nil && k.CAs != nil {
		return kubeapi.Hashes(k.CAs)
	}
	return kubeapi.Hashes(kubeapi.Certificates(f.Content(f.CertDir() + "/ca.crt").OrZero()))
}

// Name returns the name of the node's Node object. kubeadm gives etcd's member the same name.
func (f *Facts) Name() Fact[string] {
	for _, path := range []string{KubeletConf, KubeletClientCert, f.CertDir() + "/etcd/peer.crt"} {
		cert, err := f.Certificate(path).Get()
		if err != nil {
			continue
		}
		name, isKubelets := strings.CutPrefix(cert.Subject.CommonName, nodeUserPrefix)
		if isKubelets || (path != KubeletConf && f.Role() == ControlPlane) {
			return fact.Known(name)
		}
	}
	return fact.Unreadable[string](errors.New("the kubelet has no certificate, so this node's name is not known"))
}

// IsOwnAddress reports whether a URL, or a host with or without a port, is an IP address of this machine.
func (f *Facts) IsOwnAddress(address string) bool {
	return slices.Contains(f.addresses().OrZero(), ipOf(address))
}

// LacksAddress reports whether such a text is an IP address that the machine is known not to have.
func (f *Facts) LacksAddress(address string) bool {
	ip := ipOf(address)
	return ip.IsValid() && !ip.IsUnspecified() && !ip.IsLoopback() && f.addresses().Known() && !f.IsOwnAddress(address)
}

func (f *Facts) addresses() Fact[[]netip.Addr] {
	return once(f, "addresses", func() Fact[[]netip.Addr] { return fromRead(f.host.Addresses()) })
}

func ipOf(address string) netip.Addr {
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		address = u.Host
	}
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	ip, _ := netip.ParseAddr(address) // A name is no machine's.
	return ip
}
