//go:build cluster

package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReplaceControlPlanes(t *testing.T) {
	onEach(t, func(t *testing.T, l *lab) {
		cp1, cp2, cp3 := l.up("cp1"), l.up("cp2"), l.up("cp3")
		cp1.shim("ensure " + l.initArgs()).Succeeded(true)
		for _, h := range []host{cp2, cp3} {
			h.feed(cp1.shim("join-info --control-plane").Text, "ensure join --stdin --control-plane").Succeeded(true)
			h.settled()
		}
		old := cp1.shim("ensure snapshot").Succeeded(true).Str("result.snapshot.path")
		assert.Contains(t, cp1.refuses("", "restore --force --from "+old, "quorum").Error.Message, "192.0.2.12")

		assert.Contains(t, cp1.refuses("", "remove cp2", "needs_confirmation").Error.Hint, "--force")

		t.Log("one of three is dead")
		cp3.wipe()
		cp1.eventually("kubeadm-shim status --json | jq -e '.ok and .result.etcd.can_lose == 0'")
		assert.Contains(t, cp1.refuses("", "remove cp2", "quorum").Error.Message, "cp3")
		cp1.refuses("", "remove cp1", "usage")
		cp1.shim("ensure remove cp3 --test").Succeeded(true)
		dead := cp1.runbook("A control plane is dead")
		assert.Len(t, dead.changes(0, cp1).Get("result.removed"), map[bool]int{false: 2, true: 3}[l.release == withEtcd34])
		dead.run(0, cp1).Reply().Succeeded(false)
		assert.NotContains(t, cp1.kubectl("get nodes -o name").OK()+cp1.kubectl(storedState).OK(), "cp3")
		dead.changes(1, cp3)
		cp3.settled()
		assert.EqualValues(t, 1, cp1.ready().Get("result.etcd.can_lose"))

		t.Log("two of three are dead")
		cp1.kubectl("create configmap newer-than-the-snapshot").OK()
		cp2.halt()
		cp3.halt()
		cp1.eventually("kubeadm-shim status --json | jq -e '.result.etcd.members | all(.healthy | not)'")
		assert.Contains(t, cp1.refuses("", "remove cp2", "quorum").Error.Hint, "ensure restore")
		lost := cp1.runbook("The quorum is lost")
		if l.release != oldest { // Then it has started without a quorum, and answers no client.
			cp1.sh(crictl + "ps -q --name etcd | xargs -r " + crictl + "stop --timeout 0").OK()
		}
		cp1.eventually("curl -s 127.0.0.1:2381/metrics | grep -x 'etcd_server_has_leader 0'")
		taken := lost.changes(0, cp1)
		assert.Equal(t, false, taken.Get("result.snapshot.quorum"))
		lost.snapshot = taken.Str("result.snapshot.path")
		assert.NotEmpty(t, lost.changes(1, cp1).Get("result.next_steps"))
		lost.changes(2, cp1) // One of the two is given up, and returns all the same.
		for _, h := range []host{cp2, cp3} {
			lost.changes(3, h)
			lost.changes(4, h)
			h.settled()
		}
		assert.EqualValues(t, 1, cp1.ready().Get("result.etcd.can_lose"))
		cp3.kubectl("get configmap newer-than-the-snapshot").OK()
		cp1.runsNewPod("after", cp3)
		lost.run(1, cp1).Reply().Succeeded(false)
	}, withEtcd34, oldest, newest)
}
