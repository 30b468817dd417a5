//go:build cluster

package cluster

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// atOnce starts a goal on several nodes together, and requires that each changes something.
func atOnce(nodes []host, args string) {
	outputs := make([]strings.Builder, len(nodes))
	var runs []*exec.Cmd
	for i, h := range nodes {
		cmd := h.command("exec", h.name, "bash", "-c", "kubeadm-shim ensure "+args+" | jq -ec 'select(.ok and .changed) // halt_error | .comment'")
		cmd.Stdout = &outputs[i]
		cmd.Stderr = &outputs[i]
		require.NoError(h.t, cmd.Start())
		runs = append(runs, cmd)
	}
	for i, h := range nodes {
		assert.NoError(h.t, runs[i].Wait(), "%s: %s", h.name, &outputs[i])
	}
}

func TestControlPlanesTakeTurns(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		nodes := l.inherited(3, 0)
		cp1 := nodes[0]
		cp1.write("/run/count", `until [ -e /run/stop ]; do
			serving=0
			for n in cp1 cp2 cp3; do (: </dev/tcp/$n/2379) 2>/dev/null && serving=$((serving + 1)); done
			echo $serving; sleep 0.1
		done`)
		cp1.sh("setsid --fork bash /run/count >/run/serving 2>&1 </dev/null").OK()

		const rounds = 5
		for round := range rounds {
			began := time.Now()
			atOnce(nodes, "certs --min-valid 9000h")
			wals := fmt.Sprint(10 + round)
			for _, h := range nodes {
				h.write(configPath, fragment("etcd: {local: {extraArgs: {max-wals: '"+wals+"'}}}", ""))
			}
			atOnce(nodes, merge)
			for _, h := range nodes {
				require.Contains(t, h.commandOf("etcd"), "--max-wals="+wals)
			}
			t.Log("round", round+1, "took", time.Since(began).Round(time.Second))
		}

		t.Log("the holder is killed")
		cp1.interrupt("", "certs --min-valid 9000h", "restart kube-apiserver", true)
		require.Contains(t, nodes[1].sh(etcdctl+"get /registry/kubeadm-shim/turn").OK(), "cp1")
		killed := time.Now()
		nodes[1].sh("rm -rf /var/lib/kubeadm-shim/transcripts").OK()
		nodes[1].shim("ensure certs --min-valid 9000h").Succeeded(true)
		firstStep, err := time.Parse("20060102T150405.000Z-certs.log", nodes[1].sh("ls /var/lib/kubeadm-shim/transcripts").OK())
		require.NoError(t, err)
		t.Log("it delayed the next by", firstStep.Sub(killed).Round(time.Second))
		assert.Less(t, firstStep.Sub(killed), 2*time.Minute)
		cp1.shim("ensure certs").Succeeded(true)

		assert.Equal(t, "2 3", cp1.sh("touch /run/stop; sort -u /run/serving | xargs").OK())
	})
}
