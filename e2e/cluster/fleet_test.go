//go:build cluster

package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/kubebin"
)

// A fleet is three control planes and two workers, which one run has built from the pillar.
type fleet struct {
	*master
	cp1, cp2, cp3, w1, w2 host
}

func (f fleet) describe(controlPlanes, workers, eventTTL string, more ...string) {
	f.setPillar(append(more, "control_planes: "+controlPlanes, "workers: "+workers, "endpoint: "+endpoint, "version: v"+f.release,
		"nodes: {cp2: {node_ip: 192.0.2.12}, w1: {node_ip: 192.0.2.14, labels: {disk: ssd}, taints: ['only=db:NoSchedule']}}",
		"config: |",
		"  apiVersion: kubeadm.k8s.io/v1beta2",
		"  kind: ClusterConfiguration",
		"  apiServer: {extraArgs: {event-ttl: "+eventTTL+"}}",
		"  ---",
		"  apiVersion: kubelet.config.k8s.io/v1beta1",
		"  kind: KubeletConfiguration",
		"  maxPods: 4"+eventTTL[:1])...)
}

func (l *lab) buildFleet() fleet {
	f := fleet{cp1: l.bare("cp1"), cp2: l.bare("cp2"), cp3: l.bare("cp3"), w1: l.bare("w1"), w2: l.bare("w2")}
	f.master = l.master(f.cp1, f.cp2, f.cp3, f.w1, f.w2)
	f.describe("[cp1, cp2, cp3]", "[w1, w2]", "2h")
	f.converges("cluster", "install the shim", "initialized cp1", "joined cp2", "joined cp3", "joined w1, w2", "labels and taints")
	return f
}

func TestSaltBuildsAFleet(t *testing.T) {
	shimtest.SaltDir(t)
	onNewest(t, func(t *testing.T, l *lab) {
		f := l.buildFleet()
		assert.Empty(t, f.succeeds("cluster").changed)
		const want = "cp1 Ready control-plane V cp2 Ready control-plane V cp3 Ready control-plane V w1 Ready <none> V w2 Ready <none> V"
		assert.Equal(t, strings.ReplaceAll(want, "V", "v"+l.release), f.cp1.nodes())
		assert.Equal(t, "ssd db", f.cp1.kubectl("get node w1 -o jsonpath='{.metadata.labels.disk} {.spec.taints[*].value}'").OK())
		assert.Contains(t, f.w1.commandOf("/usr/bin/kubelet"), "--node-ip=192.0.2.14")
		assert.Contains(t, f.cp3.commandOf("kube-apiserver"), "--event-ttl=2h")
		f.cp1.hasCapacity("w2", "42")
		assert.Contains(t, f.cp2.shim("call alpha_kubeconfig_user client_name=bob").Succeeded(false).Str("result"), "server: https://"+endpoint)

		f.describe("[cp1, cp2, cp3]", "[w1, w2]", "2h", "snapshot: {max_age: 1h}")
		f.converges("snapshot", "snapshot_taken cp1")
		f.sh(f.bin + "/salt-run saltutil.sync_runners").OK()
		rows := decode(t, f.sh(f.bin+"/salt-run --out json kubeadm.fleet").OK())
		assert.Len(t, rows, 5)
		assert.NotEmpty(t, shimtest.Dig(rows, "0.snapshot"))
		assert.Equal(t, "healthy", shimtest.Dig(rows, "4.health"))
		assert.Regexp(t, `healthy +\|.* w2 +\| +worker`, f.sh(f.bin+"/salt-run --no-color kubeadm.fleet").OK())
		f.hasShownNoSecret(f.cp1)

		f.sh(f.bin + "/salt w2 state.apply kubeadm_shim.clean").OK()
		assert.Equal(t, "/usr/bin/kubeadm", f.w2.sh("which -a kubeadm kubeadm-shim | sort -u | grep -v ^/bin/; "+
			"find /etc /usr/local /run/ /var/lib /var/cache/salt/minion/extmods -path /run/lab -prune -o -name '*kubeadm?shim*' -print -o -name 'kubeadm.*py*' -print").OK())
	})
}

func TestSaltChangesAndRestoresAFleet(t *testing.T) {
	shimtest.SaltDir(t)
	onNewest(t, func(t *testing.T, l *lab) {
		f := l.buildFleet()

		t.Log("a bad flag, while a worker is removed")
		f.describe("[cp1, cp2, cp3]", "[w1]", "2h", "removed: [w2]")
		f.converges("cluster", "drain w2", "reset w2", "removed w2")
		assert.NotContains(t, f.cp1.nodes(), "w2")
		assert.Equal(t, "absent", f.w2.shim("status --json").Str("result.state"))
		f.describe("[cp1, cp2, cp3]", "[w1]", "2soon", "removed: [w2]")
		untouched := f.cp2.sh("pgrep -x kube-apiserver").OK()
		assert.Regexp(t, "(?s)configured cp1.*trial_failed", f.orchestrate("cluster").failed)
		assert.Contains(t, f.cp1.commandOf("kube-apiserver"), "--event-ttl=2h")
		assert.Equal(t, untouched, f.cp2.sh("pgrep -x kube-apiserver").OK())

		t.Log("a good one, while a dead control plane is replaced")
		f.cp3.kill()
		f.minions = []host{f.cp1, f.cp2, f.w1, f.w2}
		f.describe("[cp1, cp2, w2]", "[w1]", "3h", "removed: [cp3]")
		f.converges("cluster", "removed cp3", "joined w2", "configured cp1", "configured cp2", "configured w2", "configured w1")
		for _, h := range []host{f.cp1, f.cp2, f.w2} {
			assert.Contains(t, h.commandOf("kube-apiserver"), "--event-ttl=3h")
		}
		f.cp1.hasCapacity("w1", "43")
		assert.EqualValues(t, 1, f.cp1.ready().Get("result.etcd.can_lose"))

		t.Log("two of three control planes are lost")
		f.cp1.kubectl("create configmap precious").OK()
		f.succeeds("snapshot")
		restore := func(path string) string {
			return fmt.Sprintf(`restore pillar='{"kubeadm_shim": {"cluster": {"restore": {"node": "cp1", "from": %q, "force": true}}}}'`, path)
		}
		path := f.cp1.ready().Str("result.snapshot.path")
		f.cp1.kubectl("delete configmap precious").OK()
		f.cp1.sh("cp -a " + path + " /var/root/bad; truncate -s -1 /var/root/bad/etcd.db").OK()
		assert.Contains(t, f.refuses(restore("/var/root/bad")), "bad_snapshot")
		f.cp2.wipe()
		f.w2.halt()
		f.converges(restore(path), "reset w2", "restored cp1", "restart the kubelet w1", "joined cp2", "joined w2")
		assert.EqualValues(t, 1, f.cp1.ready().Get("result.etcd.can_lose"))
		f.cp2.kubectl("get configmap precious").OK()
		assert.Empty(t, f.succeeds("cluster").changed)
		f.hasShownNoSecret(f.cp1)
	})
}

func TestSaltAdoptsACluster(t *testing.T) {
	shimtest.SaltDir(t)
	onNewest(t, func(t *testing.T, l *lab) {
		cp1 := l.plainInit(l.configFile("", "", ""))
		empty, worker := l.bare("empty"), cp1.plainJoin("worker", false)
		t.Log("one node has the package and its link, and one has an extension that hides the module")
		cp1.sh("mv /usr/local/bin/kubeadm-shim /usr/bin; mkdir -p /usr/share/kubeadm-shim; ln -s /usr/bin/kubeadm-shim /usr/local/sbin/kubeadm").OK()
		empty.write("/etc/salt/minion.d/hiding.conf", "module_dirs: [/var/hiding]\n")
		empty.write("/var/hiding/modules/kubeadm.py", "def version():\n    return 'not ours'\n")
		m := l.master(cp1, worker)

		t.Log("the first listed control plane is silent")
		m.setPillar("control_planes: [empty]", "endpoint: "+endpoint)
		assert.Contains(t, m.refuses("cluster"), "empty gave no status")
		m.setPillar("control_planes: [empty, cp1]", "endpoint: "+endpoint)
		silent := m.orchestrate("cluster")
		assert.Contains(t, silent.failed, "empty was left out")
		assert.Equal(t, []string{"install the shim"}, silent.changed)
		assert.Contains(t, silent.text, "left alone: worker")
		cp1.sh("test ! -e /usr/local/bin/kubeadm-shim").OK()

		t.Log("it is empty")
		m.adopt(empty)
		assert.Contains(t, m.succeeds("cluster").text, "hides the shim's")
		assert.Equal(t, cp1.ready().Str("result.ca_cert_hash"), empty.ready().Str("result.ca_cert_hash"))

		t.Log("a worker is promoted")
		m.setPillar("control_planes: [empty, cp1, worker]")
		assert.Contains(t, m.refuses("cluster"), "promote")
		m.setPillar("control_planes: [empty, cp1, worker]", "promote: [worker]")
		m.converges("cluster", "drain worker", "reset worker", "joined worker")

		t.Log("the first control plane is reinstalled")
		empty.wipe()
		cp1.eventually("kubeadm-shim status --json | jq -e '.ok and .result.etcd.can_lose == 0'")
		m.converges("cluster", "removed empty", "joined empty")
		assert.EqualValues(t, 1, cp1.ready().Get("result.etcd.can_lose"))
		m.hasShownNoSecret(cp1)
	})
}

func TestSaltRevivesAnExpiredFleet(t *testing.T) {
	shimtest.SaltDir(t)
	onNewest(t, func(t *testing.T, l *lab) {
		cp1 := l.plainInit(l.configFile("", "", ""))
		nodes := []host{cp1, cp1.plainJoin("cp2", true), cp1.plainJoin("worker", false)}
		m, past := l.master(nodes...), cp1.timeMachine()
		m.setPillar("control_planes: [cp1, cp2]", "workers: [worker]")
		for _, h := range nodes {
			h.halt()
			past.expire(h)
			h.sh("systemctl start kubelet").OK()
		}
		m.converges("certs", "certs_renewed cp1, cp2", "certs_renewed worker")
		assert.NotContains(t, cp1.nodes(), "NotReady")
		assert.NotEqual(t, 0, m.sh(m.bin+"/salt worker cmd.run 'systemctl stop kubelet' && "+m.bin+"/salt worker kubeadm.status").Code)
	})
}

func TestSaltUpgradesAFleet(t *testing.T) {
	shimtest.SaltDir(t)
	onEach(t, func(t *testing.T, l *lab) {
		next := nextRelease[l.release]
		cp1, cp2, w1, w2 := l.bare("cp1"), l.bare("cp2"), l.bare("w1"), l.bare("w2")
		m := l.master(cp1, cp2, w1, w2)
		for _, h := range m.minions { // The lab has no registry, so the next images come now, and its programs later.
			h.install(next)
			h.install(l.release)
		}
		for _, program := range []string{"kubeadm", "kubelet"} {
			m.hook(program, "install "+kubebin.Dir(next)+"/"+program+" /usr/bin")
		}
		m.hook("before", "touch /run/before-drain")
		m.hook("after", "test -e /run/before-drain -a ! -e /run/broken")
		describe := func(version string) {
			m.setPillar("control_planes: [cp1, cp2]", "workers: [w1, w2]", "endpoint: "+endpoint, "version: v"+version, "batch: 2",
				"states: {kubeadm_package: kubeadm, kubelet_package: kubelet, before_drain: before, after_node: after}")
		}
		describe(l.release)
		m.succeeds("cluster")

		t.Log("a blocker on the last worker, and an edit on another")
		describe(next[:len("1.37")])
		w2.write("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--feature-gates=APIServerTracing=true\n")
		w1.sh("cp /var/lib/kubelet/config.yaml /run; echo 'maxPods: 7' >>/var/lib/kubelet/config.yaml").OK()
		assert.Regexp(t, "(?s)w1: .*maxPods.*w2: .*APIServerTracing", m.refuses("upgrade"))
		require.NotContains(t, cp1.nodes(), "SchedulingDisabled")
		assert.Equal(t, "v"+l.release, cp1.sh("/usr/bin/kubeadm version -o short").OK())

		w2.sh("rm /etc/default/kubelet").OK()
		w1.sh("cp /run/config.yaml /var/lib/kubelet").OK()
		m.converges("upgrade", "snapshot_taken cp1", "upgraded cp1", "upgraded cp2", "drain w1, w2", "upgraded w1, w2", "after node w1, w2", "uncordon w1, w2")
		const want = "cp1 Ready control-plane V cp2 Ready control-plane V w1 Ready <none> V w2 Ready <none> V"
		assert.Equal(t, strings.ReplaceAll(want, "V", "v"+next), cp1.nodes())

		t.Log("a run that fails says what it leaves cordoned, and the next one carries on")
		w2.sh("touch /run/broken; install " + kubebin.Dir(l.release) + "/kubelet /usr/bin; systemctl restart kubelet").OK()
		cp1.eventually(kubectl + "get node w2 | grep ' Ready .*" + l.release + "'")
		assert.Contains(t, m.orchestrate("upgrade").failed, "it leaves w2 cordoned")
		assert.Contains(t, cp1.nodes(), "w2 Ready,SchedulingDisabled")
		w2.sh("rm /run/broken").OK()
		assert.Equal(t, []string{"after node w2", "uncordon w2"}, m.succeeds("upgrade").changed)
		assert.Equal(t, strings.ReplaceAll(want, "V", "v"+next), cp1.nodes())
	}, previous)
}
