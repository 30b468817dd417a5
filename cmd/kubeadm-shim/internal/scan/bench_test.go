package scan

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sys/unix"
)

// A shape is a file that grows with a count. Each {n} in a part that is repeated becomes its number.
type shape struct{ name, head, repeated, closer, tail string }

var shapes = []shape{
	{name: "words.sh", head: "other kubeadm", repeated: " w{n}"},
	{name: "flags.sh", head: "kubeadm init", repeated: " --experimental-upload-certs"},
	{name: "calls.sh", repeated: "kubeadm alpha certs renew all\n"},
	{name: "one-line.sh", repeated: "kubeadm alpha certs renew all; "},
	{name: "chain.sh", repeated: "kubeadm version && ", tail: "true"},
	{name: "variables.sh", head: "kubeadm version\n", repeated: "v{n}=\"$v --a\"; echo $v{n} $b\n"},
	{name: "appends.sh", repeated: "F=\"$F --v=1\"; kubeadm init $F\n"},
	{name: "nested.sh", repeated: "a $(", closer: ") kubeadm init"},
	{name: "ifs.sh", repeated: "if [ $VERSION = 13 ]; then\n", closer: "kubeadm init\nfi\n"},
	{name: "open-heredocs.sh", head: "(\n", repeated: "cat <<E{n}\nkubeadm init\n"},
	{name: "open-quotes.sh", head: "'\n", repeated: "kubeadm init \"\n"},
	{name: "pieces.sh", repeated: "cat >>k <<E\n---\napiVersion: kubeadm.k8s.io/v1beta2\nkind: JoinConfiguration\nE\n"},
	{name: "kubelet.sh", repeated: "KUBELET_EXTRA_ARGS=--network-plugin=cni "},
	{name: "keys.yml", repeated: "k{n}: kubeadm init\n"},
	{name: "tasks.yml", repeated: "- command: kubeadm alpha certs renew all\n  when: a\n"},
	{name: "list.yml", head: "#kubeadm\na: [", repeated: "b, ", tail: "]"},
	{name: "braces.yml", head: "a: ", repeated: "{a: ", closer: ", b: kubeadm init}"},
	{name: "dashes.yml", repeated: "- ", tail: "kubeadm init"},
	{name: "states.sls", repeated: "s{n}:\n  module.run:\n    - kubeadm.config_view: []\n"},
	{name: "config.yml", head: "apiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterConfiguration\napiServer:\n  extraArgs:\n", repeated: "    k{n}: '{{ v }}'\n"},
	{name: "documents.yml", repeated: "---\napiVersion: kubeadm.k8s.io/v1beta2\nkind: {\n"},
	{name: "fields.yml", repeated: "clusterConfiguration:\n  apiServer: {}\n"},
	{name: "tags.yml.j2", head: "a: kubeadm init", repeated: " {{ v{n} }}"},
	{name: "branches.yml.j2", repeated: "{% if version > 13 %}\n- shell: kubeadm alpha certs renew all\n", closer: "{% endif %}\n"},
	{name: "open-tags.yml.j2", head: "a: kubeadm init\n", repeated: "{{ {% {# ${\n", tail: "}} %} }"},
	{name: "strings.py", repeated: "a = 'kubeadm init' + b + \"\n"},
	{name: "sum.go", head: "package a\nvar a = \"kubeadm init\"", repeated: " + b()"},
}

func (s shape) of(count int) []byte {
	text := []byte(s.head)
	for n := range count {
		text = append(text, strings.ReplaceAll(s.repeated, "{n}", fmt.Sprint(n))...)
	}
	return append(text, s.tail+strings.Repeat(s.closer, count)+"\n"...)
}

// cost returns the CPU time of one check, and the bytes that it allocates.
func cost(name string, data []byte) (cpu time.Duration, allocated uint64) {
	used := func() (time.Duration, uint64) {
		var usage unix.Rusage
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // It fails only for other arguments.
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), memory.TotalAlloc
	}
	cpuBefore, allocatedBefore := used()
	alone(table("1.34"), name, data)
	cpu, allocated = used()
	return cpu - cpuBefore, allocated - allocatedBefore
}

// Unlike time, the count of bytes is the same on every machine.
func TestMemoryGrowsWithTheInput(t *testing.T) {
	for _, s := range shapes {
		_, small := cost(s.name, s.of(300))
		_, large := cost(s.name, s.of(3000))
		assert.Less(t, large, 20*small, s.name)
	}
}

func BenchmarkTenTimesTheInput(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // The small input would end before the first collection.
	for _, s := range shapes {
		b.Run(s.name, func(b *testing.B) {
			small, large := s.of(1500), s.of(15000)
			var cpu [2]time.Duration
			var allocated [2]uint64
			for b.Loop() {
				for i, data := range [][]byte{small, large} {
					runtime.GC()
					spent, bytes := cost(s.name, data)
					cpu[i] += spent
					allocated[i] += bytes
				}
			}
			b.ReportMetric(float64(cpu[1])/float64(cpu[0]), "x-CPU")
			b.ReportMetric(float64(allocated[1])/float64(allocated[0]), "x-memory")
		})
	}
}
