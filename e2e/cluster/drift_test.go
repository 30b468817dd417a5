//go:build cluster

package cluster

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// upgradeQuietly upgrades a node and its kubelet, and requires that the shim finds no edit to speak of.
func (h host) upgradeQuietly(args string) {
	h.t.Helper()
	for _, warning := range h.shim("ensure " + args).Succeeded(true).Warnings {
		assert.Regexp(h.t, "^(kubeadm: |etcd 3.6|EtcdLearnerMode: )", warning)
	}
	h.sh("systemctl restart kubelet").OK()
	h.eventually("kubeadm-shim ensure " + args + " | jq -e '.ok and (.result.upgrade.kubelet_pending | not)'")
	// A new kubelet may restart the static pods, at a time of its own.
	h.eventually("kubeadm-shim status --json | jq -e '.ok and .result.drift == []' && kubeadm-shim ensure config --test | jq -e '.ok and (.changed | not)'")
}

// Plain kubeadm builds the cluster. The first control plane has a hand edit, and the other nodes have none.
func TestUpgradeKeepsWhatIsThere(t *testing.T) {
	onEach(t, func(t *testing.T, l *lab) {
		next := nextRelease[l.release]
		upgrade := "upgrade --to v" + next
		cp1 := l.plainInit(l.configFile("apiServer: {extraArgs: {feature-gates: APIServerTracing=true}}", "", ""))
		cp2, worker := cp1.plainJoin("cp2", true), cp1.plainJoin("worker", false)
		// A gate of kubeadm's own that an earlier release has left behind stops no upgrade.
		cp1.sh(`export KUBECONFIG=/etc/kubernetes/admin.conf; kubectl -n kube-system get configmap kubeadm-config -o yaml |
			sed 's/^    imageRepository:/    featureGates: {EtcdLearnerMode: true}\n&/' | kubectl replace -f -`).OK()
		cp1.sh(`sed -i 's/^    - kube-scheduler$/&\n    - --v=3/; s/cpu: 100m/cpu: 150m/' /etc/kubernetes/manifests/kube-scheduler.yaml`).OK()
		cp1.eventually("pgrep -f '^kube-scheduler --v=3'")
		assert.Len(t, cp1.ready().Get("result.drift"), 2)

		t.Log("a stored flag that the next release lacks")
		plan := cp1.shim("check --node --to 1.37 --format json").Failed("findings")
		assert.Equal(t, "v"+next[:4], plan.Str("result.steps.0.to"))
		assert.Equal(t, "configmap/kubeadm-config", plan.Str("result.steps.0.findings.0.file"))
		for _, h := range []host{cp1, cp2, worker} {
			h.install(next)
		}
		cp1.refuses("", upgrade, "upgrade_blocked")
		stored := cp1.kubectl(storedState).OK()
		assert.Contains(t, cp1.sh("kubeadm-shim check --node --diff").Stdout, "--- configmap/kubeadm-config")
		require.Equal(t, stored, cp1.kubectl(storedState).OK())
		cp1.sh("test -s " + cp1.shim("check --node --fix --format json").Succeeded(true).Str("result.backup") + "/configmap/kubeadm-config").OK()

		t.Log("the hand edit")
		refusal := cp1.refuses("", upgrade, "drift")
		assert.Contains(t, refusal.Error.Hint, "scheduler.extraArgs.v: 3")
		remedy := regexp.MustCompile("run `(mkdir [^`]*)`, and then this again with (--patches .*)").FindStringSubmatch(refusal.Error.Hint)
		require.NotNil(t, remedy, refusal.Error.Hint)
		cp1.sh(remedy[1]).OK()
		cp1.upgradeQuietly(upgrade + " " + remedy[2])
		assert.Contains(t, cp1.commandOf("kube-scheduler"), "--v=3")
		cp1.sh("grep 'cpu: 150m' /etc/kubernetes/manifests/kube-scheduler.yaml").OK()
		assert.False(t, strings.Contains(cp1.commandOf("kube-apiserver"), "APIServerTracing"))

		cp2.upgradeQuietly(upgrade)
		worker.upgradeQuietly(upgrade)
		cp2.write("/etc/site/patches/kube-scheduler.yaml", "metadata: {annotations: {patched: here}}\n")
		assert.Contains(t, cp2.refuses("", upgrade+" --patches /etc/site/patches", "drift").Error.Hint, "ensure config")
	}, previous)
}
