package node

import (
	"cmp"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// The components that run as static pods.
const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
)

// staticPods are in the order in which they depend on each other.
var staticPods = []string{etcd, apiServer, controllerManager, scheduler}

// phaseOf names the phase of init that writes a component's manifest.
func phaseOf(component string) string {
	if component == etcd {
		return "etcd/local"
	}
	return "control-plane/" + strings.TrimPrefix(component, "kube-")
}

// A manifest is the container of a static pod. Its methods work on nil, which is a missing one.
type manifest struct {
	Image   string
	Command []string
	Ports   []struct {
		Name string
		Port string `yaml:"containerPort"`
	}
	Probe struct {
		HTTP struct{ Host, Port, Path, Scheme string } `yaml:"httpGet"`
	} `yaml:"livenessProbe"`
}

func manifestPath(component string) string {
	return kubernetesDir + "/manifests/" + component + ".yaml"
}

// readManifest returns an empty manifest for a file that is there and cannot be understood.
func readManifest(component string) (*manifest, error) {
	text, err := os.ReadFile(manifestPath(component))
	if os.IsNotExist(err) {
		return nil, err
	}
	var pod struct {
		Spec struct{ Containers []manifest }
	}
	if yaml.Unmarshal(text, &pod) != nil || len(pod.Spec.Containers) == 0 {
		return &manifest{}, err
	}
	return &pod.Spec.Containers[0], nil
}

func (m *manifest) flag(name string) (value string) {
	if m != nil {
		for _, word := range m.Command {
			if v, ok := strings.CutPrefix(word, "--"+name+"="); ok {
				value = v
			}
		}
	}
	return value
}

func (m *manifest) image() string {
	if m == nil {
		return ""
	}
	return m.Image
}

// imageVersion returns the version in an image's tag, or the zero Version.
func imageVersion(image string) flagmap.Version {
	image, _, _ = strings.Cut(image, "@")
	v, _ := flagmap.ParseVersion(strings.Replace(image[strings.LastIndexByte(image, ':')+1:], "_", "+", 1))
	return v
}

// address returns where the component answers on this machine, or the zero value if that is not known.
func (m *manifest) address(component string) netip.AddrPort {
	var host, port string
	switch {
	case component == apiServer: // The advertised address may be one that several machines share.
		host, port = m.flag("bind-address"), cmp.Or(m.flag("secure-port"), "6443")
	case m != nil:
		host, port = m.Probe.HTTP.Host, m.Probe.HTTP.Port
		for _, p := range m.Ports {
			if p.Name == port {
				port = p.Port
			}
		}
	}
	return localAddress(host, port)
}

// servingAddress is address, except that for etcd it is where its clients connect.
func (m *manifest) servingAddress(component string) netip.AddrPort {
	if component != etcd {
		return m.address(component)
	}
	first, _, _ := strings.Cut(m.flag("listen-client-urls"), ",")
	host, port, _ := net.SplitHostPort(strings.TrimPrefix(first, "https://"))
	return localAddress(host, port)
}

func localAddress(host, port string) netip.AddrPort {
	addr, err := netip.ParseAddr(host)
	if err != nil || addr.IsUnspecified() {
		addr = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(addr, uint16(number))
}

// withPort adds a port to an endpoint that has none.
func withPort(endpoint, port string) string {
	if _, _, err := net.SplitHostPort(endpoint); err == nil || endpoint == "" {
		return endpoint
	}
	return net.JoinHostPort(strings.Trim(endpoint, "[]"), port)
}
