//go:build cluster

package cluster

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/kubebin"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

func TestSaltFleet(t *testing.T) {
	saltDir := shimtest.SaltDir(t)
	onEach(t, func(t *testing.T, l *lab) {
		next := nextRelease[l.release]
		minions := []host{l.bare("cp1"), l.bare("cp2"), l.bare("worker")}
		master := l.bare("master")
		for _, h := range minions { // The lab has no registry, so the next images come now, and its programs later.
			l.run("", "install", h.name, next).OK()
			l.run("", "install", h.name, l.release).OK()
		}

		master.write("/etc/salt/master", "auto_accept: true\nworker_threads: 3\ntimeout: 30\ngather_job_timeout: 60\nenable_fqdns_grains: false\n"+
			"file_roots: {base: [/var/site, "+repo.Path("salt")+"]}\npillar_roots: {base: [/var/pillar]}\n")
		master.sh("install -D " + shimtest.Binary() + " /var/site/kubeadm_shim/files/kubeadm-shim_linux_" + runtime.GOARCH).OK()
		for _, program := range []string{"kubeadm", "kubelet"} {
			master.write("/var/site/"+program+".sls", fmt.Sprintf("install %s:\n  cmd.run:\n    - name: install %s/%[1]s /usr/bin\n", program, kubebin.Dir(next)))
		}
		master.write("/var/site/snapshot.sls", "snapshot:\n  cmd.run:\n    - name: cp /var/lib/etcd/member/snap/db /var/snapshot.db\n")
		master.write("/var/pillar/top.sls", "base: {'*': [shim]}\n")
		setVersion := func(release, more string) {
			master.write("/var/pillar/shim.sls", "kubeadm_shim:\n  settings: {log_file: /var/log/shim.log}\n  cluster:\n    control_planes: [cp1, cp2]\n    workers: [worker]\n    endpoint: "+endpoint+
				"\n    version: v"+release+"\n    states: {etcd_snapshot: snapshot, kubeadm_package: kubeadm, kubelet_package: kubelet}\n    "+more+"\n")
		}
		const daemon = " >/dev/null 2>&1 </dev/null &"
		setVersion(l.release, "")
		master.sh("cd /; setsid " + saltDir + "/salt-master" + daemon).OK()
		for _, h := range minions {
			h.write("/etc/salt/minion", "id: "+h.name+"\nmaster: master\nacceptance_wait_time: 2\nenable_fqdns_grains: false\n")
			h.sh("cd /; setsid " + saltDir + "/salt-minion" + daemon).OK()
		}
		master.eventually("test $(" + saltDir + "/salt -t 5 '*' test.ping | grep -c True) = 3")

		var shown []string
		orchestrate := func(name string) (changed, failed []string) {
			t.Helper()
			out := master.sh(saltDir + "/salt-run --out json state.orchestrate kubeadm_shim.orch." + name)
			shown = append(shown, out.Stdout, out.Stderr)
			steps, _ := shimtest.Dig(decode(t, out.Stdout), "data.master_master").(map[string]any)
			require.NotEmpty(t, steps, out.Stdout)
			for _, step := range steps {
				id := shimtest.Dig(step, "__id__").(string)
				if shimtest.Dig(step, "result") == false {
					failed = append(failed, fmt.Sprint(id, ": ", step))
				} else if len(shimtest.Dig(step, "changes").(map[string]any)) > 0 {
					changed = append(changed, id)
				}
			}
			return changed, failed
		}
		twice := func(name string, want ...string) {
			t.Helper()
			changed, failed := orchestrate(name)
			require.Empty(t, failed)
			assert.Subset(t, changed, want)
			t.Log(name, "is done")
			changed, failed = orchestrate(name)
			require.Empty(t, append(changed, failed...), "the second run of "+name)
		}
		nodes := func() string {
			return minions[0].kubectl(`get nodes --no-headers | awk '{print $1, $2, $3, $5}' | xargs`).OK()
		}

		twice("cluster", "install the shim", "initialized cp1", "joined cp2", "joined worker")
		const want = "cp1 Ready control-plane V cp2 Ready control-plane V worker Ready <none> V"
		assert.Equal(t, strings.ReplaceAll(want, "V", "v"+l.release), nodes())
		secrets := strings.Fields(minions[0].sh("cat /run/kubeadm-shim/certificate-key; echo; kubeadm token list -o json | jq -r .token | cut -d. -f2").OK())

		setVersion(next, "upgrade: {patches: /missing}")
		changed, failed := orchestrate("upgrade")
		require.Len(t, failed, 1)
		assert.Contains(t, failed[0], "patches_missing")
		assert.ElementsMatch(t, []string{"etcd snapshot", "kubeadm package cp1", "drain cp1"}, changed, "it stops at the first failure")
		setVersion(next, "")
		twice("upgrade", "upgraded cp1", "uncordon cp1", "upgraded cp2", "drain worker", "upgraded worker", "restart the kubelet worker", "uncordon worker")
		assert.Equal(t, strings.ReplaceAll(want, "V", "v"+next), nodes())

		minions[1].sh("kubeadm certs renew scheduler.conf").OK()
		twice("certs", "certs_renewed cp2")

		for _, h := range minions {
			shown = append(shown, h.sh("cat /var/log/salt/minion /var/log/shim.log 2>/dev/null || true").Stdout)
		}
		require.GreaterOrEqual(t, len(secrets), 3)
		for _, secret := range secrets {
			assert.NotContains(t, strings.Join(shown, "\n"), secret)
		}

		t.Log("a test makes no token for a new node, and does not fail for want of one")
		minions[2].shim("ensure reset --force").Succeeded(true)
		changed, failed = orchestrate("cluster test=True")
		assert.Empty(t, failed)
		assert.Contains(t, changed, "would join worker")

		master.sh(saltDir + "/salt worker state.apply kubeadm_shim.clean").OK()
		assert.Equal(t, "/usr/bin/kubeadm", minions[2].sh("which -a kubeadm kubeadm-shim | sort -u | grep -v ^/bin/; find /etc /usr/local /run/ /var/lib /var/cache/salt/minion/extmods -path /run/lab -prune -o -name '*kubeadm-shim*' -print -o -name 'kubeadm.*py*' -print").OK())
	}, "1.33.4")
}
