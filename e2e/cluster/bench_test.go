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
	goals := map[string]string{"init": l.initArgs(), "certs": "certs", "upgrade": "upgrade --to v" + l.release}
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
	b.ReportMetric(0, "ns/op")
	for goal := range goals {
		b.ReportMetric(total[goal]/total[""], goal+"-x-kubeadm-version-CPU")
	}
}
