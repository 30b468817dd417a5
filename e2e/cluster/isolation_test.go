//go:build cluster

package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
)

// ofTheMachine prints what a node's systemd or kubelet would change if it could reach it.
const ofTheMachine = `cut -f1,2 /proc/cgroups; hostname
	cat /proc/sys/{kernel/{core_pattern,panic},vm/overcommit_memory,net/ipv4/ip_forward,fs/file-max}
	ls -d /sys/fs/cgroup/*/{kubepods*,*.slice,init.scope} /etc/kubernetes /var/lib/{kubelet,etcd} /usr/lib/systemd/system/{kubelet*,*.target} 2>/dev/null; true`

func TestLabLeavesNothingBehind(t *testing.T) {
	onEach(t, func(t *testing.T, l *lab) {
		onMachine := func(script string) string { return shimtest.Run(t, exec.Command("bash", "-c", script)).OK() }
		before := onMachine(ofTheMachine)
		inTmp := filepath.Join(t.TempDir(), "kept")
		require.NoError(t, os.WriteFile(inTmp, nil, 0o600))

		cp1 := l.up("cp1")
		cp1.shim("ensure " + l.initArgs()).Succeeded(true)
		assert.Equal(t, "systemd", cp1.sh("cat /proc/1/comm").OK())
		cp1.sh("journalctl -u kubelet | grep -q 'Started kubelet'; systemctl is-active kubepods.slice").OK()

		cp1.sh("touch /run/gone /var/kept").OK()
		cp1.reboot()
		cp1.sh("test ! -e /run/gone; test -e /var/kept").OK()
		cp1.ready()

		cgroups := onMachine("cat " + l.dir + "/nodes/cp1/cgroups")
		require.Contains(t, cgroups, "/unified/")
		l.run("", "down").OK()
		for cgroup := range strings.FieldsSeq(cgroups) {
			assert.NoDirExists(t, cgroup)
		}
		assert.NoDirExists(t, l.dir)
		assert.NotContains(t, onMachine("cat /proc/self/mountinfo"), l.dir)
		assert.FileExists(t, inTmp)
		assert.Equal(t, before, onMachine(ofTheMachine))
	}, newest)
}
