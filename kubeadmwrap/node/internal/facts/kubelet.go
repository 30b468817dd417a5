package facts

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// kubeletSetting returns the kubelet's last flag of that name, or else a field of its config files.
func (f *Facts) kubeletSetting(flag, field string) string {
	return cmp.Or(f.KubeletFlag(flag), f.KubeletField(field))
}

// KubeletField returns the value that the kubelet's config files give a plain field, or "".
func (f *Facts) KubeletField(name string) (value string) {
	for _, path := range append([]string{KubeletConfig, KubeletInstance}, f.KubeletDropIns().OrZero()...) {
		value = cmp.Or(f.fieldOf(path, name), value)
	}
	return value
}

func (f *Facts) fieldOf(path, name string) string {
	return once(f, "fields "+path, func() document.Document {
		d, _ := document.Parse(string(f.Content(path).OrZero())) // The kubelet's health shows a broken file.
		return d
	}).Text(name)
}

// KubeletFlag returns the last value that the kubelet is given for a flag, or "".
func (f *Facts) KubeletFlag(name string) (value string) {
	for _, path := range f.KubeletFlagFiles() {
		for _, given := range f.KubeletFlags(path).OrZero() {
			if given.Name == name {
				value = given.Value
			}
		}
	}
	return value
}

// KubeletDropInDir returns the directory whose files override the kubelet's configuration, or "". kubeadm knows nothing of it.
func (f *Facts) KubeletDropInDir() string { return f.KubeletFlag("config-dir") }

// KubeletDropIns returns those files. A later one beats an earlier one. It is absent if the kubelet is given a directory that is not there.
func (f *Facts) KubeletDropIns() Fact[[]string] {
	return once(f, "kubelet drop-ins", func() Fact[[]string] {
		dir := f.KubeletDropInDir()
		if dir == "" {
			return fact.Known[[]string](nil)
		}
		return fact.Derive(f.File(dir), func(fs.FileInfo) ([]string, error) {
			found := map[string]bool{}
			err := f.findFiles(dir, found)
			return slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(file string) bool { return !strings.HasSuffix(file, ".conf") }), err
		})
	})
}

// KubeletUnit returns what systemd says of the kubelet. Without systemd it is the zero value.
func (f *Facts) KubeletUnit() host.Unit {
	return once(f, "kubelet unit", func() host.Unit { return f.host.KubeletUnit(f.ctx) })
}

// RuntimeSocket returns the kubelet's CRI socket. A kubelet that is told none uses its own dockershim.
func (f *Facts) RuntimeSocket() string {
	return cmp.Or(f.kubeletSetting("container-runtime-endpoint", "containerRuntimeEndpoint"), "/var/run/dockershim.sock")
}

// Pods returns the directories of the pods that the kubelet has started.
func (f *Facts) Pods() Fact[[]string] { return f.Names(KubeletDir + "/pods") }

// InstalledKubelet returns the version of the kubelet on PATH.
func (f *Facts) InstalledKubelet() Fact[string] {
	return fact.Derive(fromRead(f.host.KubeletVersion(f.ctx)), func(out string) (string, error) {
		version, ok := strings.CutPrefix(strings.TrimSpace(out), "Kubernetes ")
		if !ok {
			return "", errors.New("kubelet --version printed no version")
		}
		return version, nil
	})
}

// KubeletHasYetToReport reports whether the Node still shows what the kubelet said before it was restarted just now.
func (f *Facts) KubeletHasYetToReport() bool {
	isYoung := f.StartedAfter(Kubelet, f.Now.Add(-time.Minute)) // A step of the clock makes an older one seem not to have reported.
	return isYoung && f.Node().Known() && f.Process(Kubelet).OrZero().Started.After(f.Node().OrZero().Reported().Add(time.Second))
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
		return fact.Known(running[0])
	}
	return fact.Absent[host.Process](errors.New("the kubelet is not running"))
}

// UsesCgroupV1 reports whether the machine is known to have the old cgroup hierarchy.
func (f *Facts) UsesCgroupV1() bool {
	return f.File("/sys/fs/cgroup/cgroup.controllers").Absent() && f.Exists("/sys/fs/cgroup/memory")
}
