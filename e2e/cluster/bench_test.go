//go:build cluster

package cluster

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// An ensure with nothing to do runs on every node at every highstate.
func BenchmarkEnsureWithNothingToDo(b *testing.B) {
	l := newLab(b, "1.34.3")
	cp := l.up("cp1")
	cp.shim("ensure " + l.initArgs()).Succeeded(true)
	cp.ready()
	cp.write(configPath, l.configFile("", "", ""))
	cp.sh("sed -i /podSubnet/d " + configPath).OK()
	cp.shim("ensure " + configure).Succeeded(true)
	goals := map[string]string{"init": l.initArgs(), "certs": "certs", "upgrade": "upgrade --to v" + l.release, "config": "config", "config-file": configure}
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
