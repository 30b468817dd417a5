//go:build cluster

package cluster

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// An ensure with nothing to do runs on every node at every highstate.
func BenchmarkEnsureWithNothingToDo(b *testing.B) {
	b.Run("built-by-the-shim/"+newest, func(b *testing.B) {
		l := newLab(b, newest)
		cp := l.up("cp1")
		cp.shim("ensure " + l.initArgs()).Succeeded(true)
		cp.ready()
		reportCPU(b, cp, map[string]string{"init": l.initArgs(), "certs": "certs", "upgrade": "upgrade --to v" + l.release})
	})
	for _, release := range []string{oldest, newest} {
		b.Run("built-by-kubeadm/"+release, func(b *testing.B) {
			l := newLab(b, release)
			cp := l.plainInit(l.configFile("", "", ""))
			reportCPU(b, cp, map[string]string{"config": "config", "config-file": configure})
		})
	}
}

// reportCPU compares each goal with `kubeadm version`. They take turns, in rounds of twenty calls.
func reportCPU(b *testing.B, cp host, goals map[string]string) {
	cpu := func(command string) (seconds float64) {
		for field := range strings.FieldsSeq(cp.sh("TIMEFORMAT='%3U %3S'; { time for i in {1..20}; do " + command + " >/dev/null; done; } 2>&1").OK()) {
			part, err := strconv.ParseFloat(field, 64)
			require.NoError(b, err)
			seconds += part
		}
		return seconds
	}
	total := map[string]float64{}
	for b.Loop() {
		total[""] += cpu("kubeadm version")
		for goal, args := range goals {
			cp.shim("ensure " + args).Succeeded(false)
			total[goal] += cpu("kubeadm-shim ensure " + args)
		}
	}
	cp.sh("sed -i s/cpu:.100m/cpu:\\ 101m/ /etc/kubernetes/manifests/kube-scheduler.yaml").OK()
	cp.shim("ensure config").Failed("drift") // The speed does not come from not looking.
	b.ReportMetric(0, "ns/op")
	for goal := range goals {
		b.ReportMetric(total[goal]/total[""], goal+"-x-kubeadm-version-CPU")
	}
}

// The two take turns on a database of 256 MB. etcdctl is that of the node's image, and runs beside the shim.
func BenchmarkSnapshot(b *testing.B) {
	l := newLab(b, newest)
	cp := l.up("cp1")
	cp.shim("ensure " + l.initArgs()).Succeeded(true)
	cp.ready()
	const client = "etcdctl --cacert /etc/kubernetes/pki/etcd/ca.crt --cert /etc/kubernetes/pki/etcd/server.crt --key /etc/kubernetes/pki/etcd/server.key "
	cp.sh(`cp $(find /var/lib/containerd -type f -name etcdctl | head -1) /usr/local/bin
		for i in {1..2560}; do head -c 75000 /dev/urandom | base64 -w0 | ` + client + `put /filler/$i >/dev/null; done`).OK()
	var ours, theirs []float64
	var peak float64
	measure := func(command string) (seconds, kilobytes float64) {
		_, err := fmt.Sscan(cp.sh("/usr/bin/time -o /run/time -f '%e %M' "+command+" >/dev/null; cat /run/time").OK(), &seconds, &kilobytes)
		require.NoError(b, err)
		return seconds, kilobytes
	}
	for b.Loop() {
		cp.sh("rm -rf /var/root/etcdctl.db /var/backups/kubeadm-shim; sync").OK()
		seconds, _ := measure(client + "snapshot save /var/root/etcdctl.db")
		theirs = append(theirs, seconds)
		seconds, kilobytes := measure("kubeadm-shim ensure snapshot")
		ours = append(ours, seconds)
		peak = max(peak, kilobytes)
	}
	size, err := strconv.ParseFloat(cp.sh("stat -c %s /var/root/etcdctl.db").OK(), 64)
	require.NoError(b, err)
	slices.Sort(ours)
	slices.Sort(theirs)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours[len(ours)/2]/theirs[len(theirs)/2], "x-etcdctl-time")
	b.ReportMetric(peak/1000, "peak-MB")
	b.ReportMetric(size/1e6, "database-MB")
}
