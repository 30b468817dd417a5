package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sample"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
	"github.com/kubeadmshim/kubeadm-shim/internal/locate"
)

// peakMB runs a command under GNU time. The kernel's own count starts at the size of the parent,
// which here is a test binary.
func peakMB(b *testing.B, cmd *exec.Cmd) float64 {
	if _, err := os.Stat("/usr/bin/time"); err != nil {
		b.Skip("needs GNU time")
	}
	timed := exec.Command("/usr/bin/time", append([]string{"-f", "\n%M", cmd.Path}, cmd.Args[1:]...)...)
	timed.Env = cmd.Env
	lines := strings.Fields(shimtest.Run(b, timed).Stderr)
	kilobytes, err := strconv.ParseFloat(lines[len(lines)-1], 64)
	require.NoError(b, err)
	return kilobytes / 1024
}

const ordinaryConfig = `apiVersion: kubeadm.k8s.io/v1beta2
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: 192.0.2.10
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
    node-ip: 192.0.2.10
---
apiVersion: kubeadm.k8s.io/v1beta2
kind: ClusterConfiguration
kubernetesVersion: v` + newRelease + `
controlPlaneEndpoint: k8s.example:6443
networking:
  podSubnet: 10.244.0.0/16
  serviceSubnet: 10.96.0.0/12
apiServer:
  certSANs:
    - lb.example
  extraArgs:
    # Hardening.
    profiling: "false"
    audit-log-path: /var/log/audit.log
controllerManager:
  extraArgs:
    bind-address: 0.0.0.0
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
`

// Each command ends as /bin/true, which stands in for kubeadm.
func BenchmarkDropIn(b *testing.B) {
	if !sandbox.Inside() {
		b.Skip("it writes root's cache, so `make bench` runs it on a throwaway host")
	}
	dir := b.TempDir()
	baseline := repo.Path("bin", "execonly")
	setUp := exec.Command("sh", "-ec", `mkdir shim true go; ln -s "$0" shim/kubeadm; cp /bin/true true/kubeadm; cp "$1" go/kubeadm`, shimtest.Binary(), baseline)
	setUp.Dir = dir
	shimtest.Run(b, setUp).OK()
	for _, standIn := range []string{"true", "go"} {
		real, err := locate.Find(dir+"/"+standIn+"/kubeadm", locate.DefaultCache())
		require.NoError(b, err)
		real.Remember("v" + newRelease)
	}
	require.NoError(b, os.WriteFile(dir+"/ordinary.yaml", []byte(ordinaryConfig), 0o600))
	require.NoError(b, os.WriteFile(dir+"/full.yaml", []byte(sample.Config{Fields: 2, Target: 4, Version: "v" + newRelease}.In(2)), 0o600))

	command := func(program, standIn, args string) func() *exec.Cmd {
		return func() *exec.Cmd {
			cmd := exec.Command(program, strings.Fields(args)...)
			cmd.Env = []string{"PATH=" + dir + "/shim:" + dir + "/" + standIn, "TARGET=" + dir + "/true/kubeadm"}
			return cmd
		}
	}
	const call = "init --experimental-upload-certs --control-plane-endpoint k8s.example:6443" + secrets
	dropIn := dir + "/shim/kubeadm"
	shim := command(dropIn, "true", call)
	require.Contains(b, shimtest.Run(b, shim()).Stderr, "-> --upload-certs")
	// Only a Go program gets its config in memory, as kubeadm does.
	costs := shimtest.Compare(b, command(baseline, "true", call), shim, command(dropIn, "go", call),
		command(dropIn, "go", "init --config "+dir+"/ordinary.yaml"), command(dropIn, "go", "init --config "+dir+"/full.yaml"))
	b.ReportMetric(float64(costs[1].CPU)/float64(costs[0].CPU), "x-execve-CPU")
	b.ReportMetric(float64(costs[0].CPU.Microseconds()), "execve-µs")
	b.ReportMetric(float64((costs[3].CPU - costs[2].CPU).Microseconds()), "config-adds-µs")
	b.ReportMetric(float64((costs[4].CPU - costs[2].CPU).Microseconds()), "every-field-adds-µs")
	b.ReportMetric(peakMB(b, shim()), "peak-MB")
}

// One file in fifty mentions kubeadm, and every file has about 2 kB.
func writeTree(b *testing.B, dir string, from, to int) {
	filler := strings.Repeat("- name: install a package\n  apt: {name: something, state: present}\n", 30)
	for i := from; i < to; i++ {
		name, text := fmt.Sprintf("%s/role%d/task%d.yml", dir, i/50, i), filler
		if i%50 == 0 {
			require.NoError(b, os.MkdirAll(filepath.Dir(name), 0o755))
			text += "- name: join\n  shell: kubeadm join {{ endpoint }} --token {{ token }} --discovery-token-ca-cert-hash {{ hash }}\n"
		}
		require.NoError(b, os.WriteFile(name, []byte(text), 0o644))
	}
}

func BenchmarkCheck(b *testing.B) {
	dir := b.TempDir()
	writeTree(b, dir+"/small", 0, 10_000)
	writeTree(b, dir+"/rest", 10_000, 100_000)
	check := func(path string) func() *exec.Cmd {
		return func() *exec.Cmd { return exec.Command(shimtest.Binary(), "check", "--to", "1.34", path) }
	}
	grep := func() *exec.Cmd {
		cmd := exec.Command("grep", "-r", "kubeadm", dir+"/small")
		cmd.Stdout = new(strings.Builder) // With /dev/null it would stop at the first match.
		return cmd
	}
	costs := shimtest.Compare(b, grep, check(dir+"/small"), check(dir))
	b.ReportMetric(float64(costs[1].Wall)/float64(costs[0].Wall), "x-grep-time")
	b.ReportMetric(float64(costs[1].CPU)/float64(costs[0].CPU), "x-grep-CPU")
	b.ReportMetric(float64(costs[2].Wall)/float64(costs[1].Wall), "x-time-for-10x-files")
	b.ReportMetric(peakMB(b, check(dir)())/peakMB(b, check(dir+"/small")()), "x-memory-for-10x-files")
}

func BenchmarkCheckOfKubespray(b *testing.B) {
	dir := os.Getenv("KUBESPRAY")
	if dir == "" {
		b.Skip("KUBESPRAY names no checkout")
	}
	both := func(args ...string) func() *exec.Cmd { // check exits 1 for a finding.
		return func() *exec.Cmd {
			cmd := exec.Command("sh", append([]string{"-c", `"$@"; test $? -le 1`, "sh"}, args...)...)
			cmd.Stdout = new(strings.Builder)
			return cmd
		}
	}
	costs := shimtest.Compare(b, both("grep", "-r", "kubeadm", dir), both(shimtest.Binary(), "check", "--to", "1.34", dir))
	b.ReportMetric(float64(costs[1].Wall)/float64(costs[0].Wall), "x-grep-time")
}
