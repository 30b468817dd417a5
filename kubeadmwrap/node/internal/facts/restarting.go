package facts

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// stampPrefix begins a line that changes nothing of a pod that has a name, and that makes it another one for the kubelet.
const stampPrefix = "  generateName: restarted-by-kubeadm-shim-"

// Stamped returns a manifest with a stamp for that time. One that is not laid out as kubeadm's stays as it is.
func Stamped(manifest string, t time.Time) string {
	const metadata = "\nmetadata:\n"
	stamped := strings.Replace(Unstamped(manifest), metadata, fmt.Sprint(metadata, stampPrefix, t.UnixNano(), "\n"), 1)
	if pod, _ := document.Parse(stamped); pod.Text("metadata.name") == "" {
		return manifest
	}
	return stamped
}

// Unstamped returns a manifest, or any other text, without a stamp.
func Unstamped(text string) string {
	return regexp.MustCompile(`(?m)^`+stampPrefix+`\d+\n`).ReplaceAllString(text, "")
}

// IsRunning reports whether that very process of a program is still there.
func (f *Facts) IsRunning(program string, process host.Process) bool {
	return slices.ContainsFunc(f.Running(program), func(p host.Process) bool { return p.PID == process.PID })
}

// PodCgroup returns the directory of the cgroup of a process's pod, or "". The kubelet removes it as the last thing of a pod.
func (f *Facts) PodCgroup(process host.Process) string {
	for line := range strings.Lines(string(f.Content(fmt.Sprintf("/proc/%d/cgroup", process.PID)).OrZero())) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3) // The hierarchy, its controllers, and the container's cgroup.
		// A node that is itself a container may see only the part from kubepods on.
		_, pod, isOfAPod := strings.Cut(path.Dir(fields[len(fields)-1]), "/kubepods")
		if isOfAPod && len(fields) == 3 && strings.Contains(pod, "pod") {
			if dir := path.Join("/sys/fs/cgroup", fields[1], "kubepods"+pod); f.Exists(dir) {
				return dir
			}
		}
	}
	return ""
}

// StagedManifests returns the files in which upgrades have put a component's next manifest, and have not moved it from.
func (f *Facts) StagedManifests(component string) (files []string) {
	for _, name := range f.Names(KubernetesDir + "/tmp").OrZero() {
		if file := path.Join(KubernetesDir, "tmp", name, component+".yaml"); strings.HasPrefix(name, "kubeadm-upgraded-manifests") && f.Exists(file) {
			files = append(files, file)
		}
	}
	return files
}

// WatchDrain returns a function which reports whether this node's API server has come to the end of its requests, until ctx ends.
func (f *Facts) WatchDrain(ctx context.Context) (hasDrained func() bool) {
	if login, err := f.loginHere().Get(); err == nil {
		return login.api.WatchDrain(ctx)
	}
	return func() bool { return false }
}

// EnvironmentOf returns a process's variables, as NAME=VALUE.
func (f *Facts) EnvironmentOf(process host.Process) []string {
	return strings.Split(string(f.Content(fmt.Sprintf("/proc/%d/environ", process.PID)).OrZero()), "\x00")
}

// FreePorts returns some on which nothing listens at the loopback address. They lie below those of Services, and those that the kernel hands out.
func (f *Facts) FreePorts(count int) (ports []int) {
	for port := 26443; len(ports) < count; port++ {
		if f.host.Listener(localAddress("", fmt.Sprint(port)), "") == nil {
			ports = append(ports, port)
		}
	}
	return ports
}

// IsFullOfPods reports whether the kubelet may have as many as it takes.
func (f *Facts) IsFullOfPods() bool {
	most, _ := strconv.Atoi(f.kubeletSetting("max-pods", "maxPods")) // Zero stands for the default.
	return len(f.Pods().OrZero()) >= cmp.Or(most, 110)
}
