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
		assert.Regexp(t, `\nw2 +w2 +worker +complete +yes +no .* healthy`, f.sh(f.bin+"/salt-run --no-color kubeadm.fleet").OK())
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

		t.Log("a pod that cannot be drained")
		w2.sh("rm /etc/default/kubelet").OK()
		w1.sh("cp /run/config.yaml /var/lib/kubelet").OK()
		cp1.pipe(fmt.Sprintf(hardToDrain, cp1.idleImage(), "w2"), kubectl+"apply -f -").OK()
		cp1.eventually(kubectl + "wait --for jsonpath={.status.currentHealthy}=1 --timeout 10s pdb/cache")
		pod := cp1.kubectl("get pods -l app=cache -o name").OK()
		m.salt("salt-run saltutil.sync_runners").OK()
		refused := m.salt("salt-run kubeadm.orchestrate upgrade test=True")
		assert.Equal(t, 1, refused.Code)
		assert.Regexp(t, "(?s)w2 cannot be drained.*default/cache-.*--delete-emptydir-data.*Plan:.*unless states:before_drain.*the budget cache, which needs 1", refused.Stdout)
		assert.Equal(t, "refused", shimtest.Dig(decode(t, m.salt("salt-run --out json kubeadm.orchestrate upgrade").Stdout), "verdict"))
		assert.Equal(t, pod, cp1.kubectl("get pods -l app=cache -o name").OK())
		require.NotContains(t, cp1.nodes(), "SchedulingDisabled")
		cp1.kubectl("delete deployment,pdb cache --cascade=foreground").OK()

		_, report, _ := strings.Cut(m.salt("salt-run kubeadm.orchestrate upgrade").OK(), "\nDone: orch.upgrade has finished")
		assert.Contains(t, report, "w1, w2: kubeadm package, before drain, drain, upgraded, kubelet package, restart the kubelet, after node, uncordon")
		assert.Less(t, strings.Count(report, "\n"), 30)
		assert.Empty(t, m.succeeds("upgrade test=True").changed)
		const want = "cp1 Ready control-plane V cp2 Ready control-plane V w1 Ready <none> V w2 Ready <none> V"
		assert.Equal(t, strings.ReplaceAll(want, "V", "v"+next), cp1.nodes())

		t.Log("a run that fails says what it leaves cordoned, and the next one carries on")
		w2.sh("touch /run/broken; install " + kubebin.Dir(l.release) + "/kubelet /usr/bin; systemctl restart kubelet").OK()
		cp1.eventually(kubectl + "get node w2 | grep ' Ready .*" + l.release + "'")
		assert.Contains(t, m.orchestrate("upgrade").failed, "leaves w2 cordoned")
		assert.Regexp(t, `\nw2 +w2 +worker +complete +yes +yes `, m.salt("salt-run kubeadm.fleet").OK())
		assert.Contains(t, cp1.nodes(), "w2 Ready,SchedulingDisabled")
		w2.sh("rm /run/broken").OK()
		assert.Equal(t, []string{"after node w2", "uncordon w2"}, m.succeeds("upgrade").changed)
		assert.Equal(t, strings.ReplaceAll(want, "V", "v"+next), cp1.nodes())
	}, previous)
}

func TestSaltMaintainsAFleet(t *testing.T) {
	shimtest.SaltDir(t)
	onNewest(t, func(t *testing.T, l *lab) {
		cp1, cp2, cp3 := l.up("cp1"), l.bare("cp2"), l.bare("cp3")
		cp1.initLivedIn(`""`)
		m := l.master(cp1, cp2, cp3)
		m.listen()
		m.salt("salt-run saltutil.sync_runners").OK()
		m.write("/var/site/audit.yaml", cp1.sh("cat "+siteDir+"/audit.yaml").Stdout)
		m.write("/var/pillar/top.sls", "base: {'*': [shim], 'cp*': [secrets]}\n")
		setKey := func(name string) {
			m.write("/var/pillar/secrets.sls", fmt.Sprintf("secrets: {keys: %q}\n", encryptionWith(name)))
		}
		m.setPillar("control_planes: [cp1, cp2, cp3]", "endpoint: "+endpoint, "ca_min_valid: 3649d",
			`files: {`+siteDir+`/audit.yaml: {source: "salt://audit.yaml"}}`, `encryption: {contents_pillar: "secrets:keys"}`)
		run := func(name string) shimtest.Output { return m.salt("salt-run kubeadm.orchestrate " + name) }

		setKey("key2")
		assert.Regexp(t, "(?s)the cluster has none.*orch.endpoint.*Run orch.encryption first", m.refuses("cluster"))
		setKey("key1")
		m.converges("endpoint", "endpoint_set cp1")
		assert.Contains(t, run("cluster").OK(), "cp2, cp3: install the shim, files, joined")
		assert.EqualValues(t, 1, cp3.ready().Get("result.etcd.can_lose"))

		t.Log("the master is killed half-way")
		setKey("key2")
		m.salt(`salt-run kubeadm.orchestrate encryption >/run/first &
			until grep -q '^  cp1: ' /run/first; do kill -0 $!; sleep 1; done; sleep 10
			kill -9 $!; systemctl kill -s KILL salt-master; sleep 1; systemctl start salt-master; systemctl restart salt-events`).OK()
		m.eventually(m.bin + "/salt '*' test.ping | grep -c True | grep 3")
		assert.Contains(t, run("encryption").OK(), "Done: orch.encryption has finished")
		for _, h := range m.minions {
			assert.Equal(t, encryptionWith("key2"), h.sh("cat "+encryptionPath).Stdout)
		}

		t.Log("the CA has a year left")
		for _, h := range m.minions {
			h.write("/etc/kubernetes/pki/front-proxy-ca.crt", cp1.sh(`cd /run; test -e short.crt ||
				openssl x509 -in /etc/kubernetes/pki/front-proxy-ca.crt -signkey /etc/kubernetes/pki/front-proxy-ca.key -days 365 -out short.crt; cat short.crt`).Stdout)
		}
		assert.Contains(t, run("cluster test=True").OK(), "calls for orch.ca")
		assert.Contains(t, run("ca").OK(), "cp1, cp2, cp3: ca_extended")
		cp3.sh("openssl x509 -in /etc/kubernetes/pki/front-proxy-ca.crt -checkend $((3000 * 86400)) -noout").OK()

		cp1.sh(`head -c 700000 /dev/urandom >/run/filler; for i in {1..30}; do ` + kubectl + `create configmap filler$i --from-file /run/filler; done
			` + etcdctl + `compact --physical $(` + etcdctl + `del --prefix /registry/configmaps/default/filler -w json | jq .header.revision)`).OK()
		cp3.eventually("kubeadm-shim ensure etcd --test | jq -e .changed")
		assert.Contains(t, run("etcd").OK(), "cp1, cp2, cp3: etcd_maintained")
		for _, name := range []string{"cluster", "encryption", "ca", "etcd"} {
			assert.Contains(t, run(name).OK(), "has nothing to change")
		}
		cp1.hasLostNothing()
		m.hasKeptToItself(strings.Repeat("key1", 10))
		m.hasKeptToItself(strings.Repeat("key2", 10))
	})
}
