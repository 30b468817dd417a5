package facts

import (
	"cmp"
	"errors"
	"net/netip"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// kubeletSetting returns the kubelet's last flag of that name, or else a field of its config files.
func (f *Facts) kubeletSetting(flag, field string) (value string) {
	for _, path := range []string{KubeletConfig, KubeletInstance} {
		fields := once(f, "fields "+path, func() (fields map[string]yaml.Node) {
			_ = yaml.Unmarshal(f.Content(path).Value, &fields) // The kubelet's health shows a broken file.
			return fields
		})
		value = cmp.Or(fields[field].Value, value)
	}
	for _, path := range f.KubeletFlagFiles() {
		for _, given := range f.KubeletFlags(path).Value {
			if given.Name == flag {
				value = given.Value
			}
		}
	}
	return value
}

// KubeletFlag returns the last value that the kubelet is given for a flag, or "".
func (f *Facts) KubeletFlag(name string) string { return f.kubeletSetting(name, "") }

// RuntimeSocket returns the kubelet's CRI socket. A kubelet that is told none uses its own dockershim.
func (f *Facts) RuntimeSocket() string {
	return cmp.Or(f.kubeletSetting("container-runtime-endpoint", "containerRuntimeEndpoint"), "/var/run/dockershim.sock")
}

// Pods returns the directories of the pods that the kubelet has started.
func (f *Facts) Pods() Fact[[]string] { return f.Names(KubeletDir + "/pods") }

// InstalledKubelet returns the version of the kubelet on PATH.
func (f *Facts) InstalledKubelet() Fact[string] {
	return derive(fromRead(f.host.KubeletVersion(f.ctx)), func(out string) (string, error) {
		version, ok := strings.CutPrefix(strings.TrimSpace(out), "Kubernetes ")
		if !ok {
			return "", errors.New("kubelet --version printed no version")
		}
		return version, nil
	})
}

func (f *Facts) kubeletHealthAddress() netip.AddrPort {
	port := cmp.Or(f.kubeletSetting("healthz-port", "healthzPort"), "10248")
	return localAddress(f.kubeletSetting("healthz-bind-address", "healthzBindAddress"), port)
}

func (f *Facts) kubeletProcess() Fact[host.Process] {
	if address := f.kubeletHealthAddress(); address.Port() != 0 {
		return f.listener(Kubelet, address)
	}
	if running := f.Running(Kubelet); running != nil {
		return known(running[0])
	}
	return absent[host.Process](errors.New("the kubelet is not running"))
}

// UsesCgroupV1 reports whether the machine is known to have the old cgroup hierarchy.
func (f *Facts) UsesCgroupV1() bool {
	return f.File("/sys/fs/cgroup/cgroup.controllers").Absent() && f.Exists("/sys/fs/cgroup/memory")
}
