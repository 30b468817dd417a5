//go:build cluster

package cluster

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var nextRelease = map[string]string{oldest: "1.24.3", previous: newest}

func TestUpgrade(t *testing.T) {
	onEach(t, func(t *testing.T, l *lab) {
		next := nextRelease[l.release]
		cp1, cp2, worker := l.up("cp1"), l.up("cp2"), l.up("worker")
		cp1.write("/etc/patches/kube-scheduler.yaml", "metadata: {annotations: {patched: here}}\n")
		cp1.shim("ensure " + l.initArgs() + " --patches /etc/patches").Succeeded(true)
		info := cp1.shim("join-info --control-plane").Text
		cp2.feed(info, "ensure join --stdin --control-plane").Succeeded(true)
		worker.feed(info, "ensure join --stdin").Succeeded(true)

		upgrade := "upgrade --to v" + next
		for _, h := range []host{cp1, cp2, worker} {
			h.ready()
			h.shim("ensure upgrade --to v" + l.release).Succeeded(false)
			assert.Contains(t, h.shim("ensure "+upgrade).Failed("version_skew").Error.Hint, "install kubeadm")
			h.install(next)
		}
		assert.Contains(t, cp1.shim("ensure upgrade --to v1.22.0").Failed("version_skew").Error.Message, "downgrade")
		assert.Contains(t, cp1.shim("ensure upgrade --to v1.99.0").Failed("version_skew").Error.Message, "skips")
		assert.Contains(t, worker.shim("ensure "+upgrade).Failed("version_skew").Error.Hint, "control planes first")
		assert.Contains(t, cp1.shim("ensure "+upgrade).Failed("patches_missing").Error.Hint, "/etc/patches")

		fatal := map[string]string{"1.24.3": "network-plugin=cni", newest: "container-hints=/etc/hints.json"}[next]
		name, _, _ := strings.Cut(fatal, "=")
		cp2.write("/etc/default/kubelet", "# Local flags\nKUBELET_EXTRA_ARGS=--"+fatal+"\n")
		assert.Contains(t, cp2.shim("ensure "+upgrade).Failed("upgrade_blocked").Error.Message, "/etc/default/kubelet:2: "+name)
		assert.Regexp(t, "^"+name, cp2.shim("check --node --format json").Failed("findings").Str("result.findings.0.found"))
		cp2.sh("rm /etc/default/kubelet").OK()
		cp2.shim("check --node --format json").Succeeded(false)

		plan := cp1.shim("upgrade plan v" + next).Succeeded(false)
		assert.Equal(t, "v"+next, plan.Str("result.upgrades.0.version"))
		cp1.record("upgrade-plan", "upgrade plan v"+next)
		if next == newest {
			cp1.record("upgrade-plan-json", "upgrade plan -o json v"+next)
		}

		const etcdVersions = "kubeadm-shim status --json | jq -r '[.result.etcd.members[].version[:3]] | join(\" \")'"
		etcdOf := map[string]string{oldest: "3.5 3.5", "1.24.3": "3.5 3.5", previous: "3.6 3.6", newest: "3.7 3.7"}
		assert.Equal(t, etcdOf[l.release], cp1.sh(etcdVersions).OK())

		t.Log("killed half-way")
		cp1.interrupt("", upgrade+" --patches /etc/patches", `Mov(ed|ing) new manifest to .*kube-apiserver`, true)
		assert.Equal(t, false, cp1.shim("status --json").Get("result.healthy"))
		for _, step := range []struct {
			host
			args, command string
		}{{cp1, " --patches /etc/patches", "upgrade apply"}, {cp2, "", "upgrade node"}, {worker, "", "upgrade node"}} {
			done := step.ensure("", upgrade+step.args)
			assert.Equal(t, step.command, done.Str("result.upgrade.command"))
			assert.Equal(t, true, done.Get("result.upgrade.kubelet_pending"))
			step.sh("systemctl restart kubelet").OK()
			cp1.keepsAnswering() // A new kubelet restarts the static pods, a while after it has started.
			step.eventually("kubeadm-shim ensure " + upgrade + " | jq -e '.ok and (.changed or .result.upgrade.kubelet_pending | not)'")
			assert.Equal(t, map[string]any{"kubeadm": "v" + next, "kubelet": "v" + next, "control_plane": "v" + next, "cluster": "v" + next}, step.ready().Get("result.versions"))
		}
		cp1.sh("grep 'patched: here' /etc/kubernetes/manifests/kube-scheduler.yaml").OK()
		assert.Equal(t, etcdOf[next], cp1.sh(etcdVersions).OK())

		if next == "1.24.3" { // From 1.25 to 1.29 the plan's JSON has another shape.
			cp1.install("1.25.3")
			assert.Equal(t, "v1.25.3", cp1.shim("upgrade plan v1.25.3").Succeeded(false).Str("result.upgrades.0.version"))
			cp1.record("upgrade-plan-json", "upgrade plan -o json v1.25.3")
		}
	}, oldest, previous)
}
