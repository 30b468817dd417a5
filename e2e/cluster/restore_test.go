//go:build cluster

package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withEtcd34 is a release that has etcd 3.4, and stores the endpoint of each control plane.
const withEtcd34 = "1.21.2"

// crictl gives the runtime a minute to answer. Its own two seconds are too few on a busy machine.
const crictl = "crictl --timeout 1m "

// halt ends the kubelet and every pod, and leaves the disk as it is.
func (h host) halt() {
	h.t.Helper()
	h.sh("systemctl stop kubelet").OK()
	h.sh(crictl + "ps -q | xargs -r " + crictl + "stop --timeout 0").OK()
	h.sh(crictl + "rmp --all --force").OK()
}

// wipe makes a bare machine of a node, of which its cluster learns nothing.
func (h host) wipe() {
	h.t.Helper()
	h.halt()
	h.sh(`findmnt -rno TARGET | grep ^/var/lib/kubelet/ | xargs -r umount
		rm -rf /etc/kubernetes /var/lib/{etcd,kubelet}/* /var/lib/kubelet/.kubeadm* /var/lib/kubeadm-shim /var/backups/kubeadm-shim /run/kubeadm-shim /var/log/pods/*`).OK()
}

const kubectl = "kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 20s "

// runsNewPod requires that the controller manager and the scheduler act, and that a node's kubelet runs the pod.
func (h host) runsNewPod(name string, node host) {
	h.t.Helper()
	image := h.sh(`grep -o '[^"]*/pause:[^"]*' /etc/containerd/config.toml`).OK()
	h.pipe(fmt.Sprintf(`{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": %[1]q}, "spec": {
		"selector": {"matchLabels": {"app": %[1]q}},
		"template": {"metadata": {"labels": {"app": %[1]q}}, "spec": {"tolerations": [{"operator": "Exists"}],
			"nodeSelector": {"kubernetes.io/hostname": %q}, "containers": [{"name": "idle", "image": %q}]}}}}`, name, node.nodeName(), image),
		kubectl+"create -f -").OK()
	h.eventually(kubectl + "wait --for condition=Available --timeout 15s deployment/" + name)
}

// hasShownNoKey searches what the shim has written for others to read, and some results, for the node's keys.
func (h host) hasShownNoKey(results ...string) {
	h.t.Helper()
	h.write("/run/results", fmt.Sprint(results))
	h.sh(`{ echo PRIVATE KEY; for key in $(find /etc/kubernetes/pki /var/lib/kubelet/pki -name '*.key' -o -name '*.pem'); do sed -n '/BEGIN.*PRIVATE/{n;n;p}' $key; done
		sed -n 's/.*client-key-data: //p' /etc/kubernetes/*.conf | cut -c100-160; } >/run/keys
		test $(wc -l </run/keys) -gt 1
		! grep -rFf /run/keys /run/results /var/lib/kubeadm-shim/transcripts`).OK()
}

// withWorker builds a control plane and a worker.
func (l *lab) withWorker() (cp1, worker host) {
	cp1 = l.up("cp1")
	worker = l.up("worker")
	cp1.shim("ensure " + l.initArgs()).Succeeded(true)
	worker.feed(cp1.shim("join-info").Text, "ensure join --stdin").Succeeded(true)
	worker.ready()
	cp1.settled()
	return cp1, worker
}

func TestRestore(t *testing.T) {
	onEach(t, func(t *testing.T, l *lab) {
		cp1, worker := l.withWorker()
		cp1.kubectl("create secret generic precious --from-literal a=b").OK()
		cp1.runsNewPod("before", worker)
		cp1.shim("ensure snapshot --test").Succeeded(true)
		cp1.sh("test ! -e /var/backups/kubeadm-shim/snapshots").OK()
		taking := cp1.runbook("Take snapshots")
		taken := taking.changes(0, cp1)
		taking.run(0, cp1).Reply().Succeeded(false)
		path := taken.Str("result.snapshot.path")
		assert.Equal(t, path, cp1.ready().Str("result.snapshot.path"))
		cp1.sh("cd " + path + "; sha256sum --check --quiet SHA256SUMS; test $(stat -c %a .) = 700").OK()
		worker.refuses("", "snapshot", "role_mismatch")

		t.Log("objects are deleted")
		cp1.kubectl("delete secret/precious deployment/before").OK()
		cp1.kubectl("create configmap afterwards").OK()
		restore := "restore --force --from " + path
		cp1.refuses("", "restore --from "+path, "needs_confirmation")
		cp1.shim("ensure --test " + restore).Succeeded(true)
		deleted := cp1.runbook("Objects were deleted")
		deleted.snapshot = path
		restored := deleted.changes(0, cp1)
		deleted.run(1, worker).OK()
		cp1.kubectl("get secret/precious deployment/before").OK()
		assert.Empty(t, cp1.kubectl("get configmap afterwards --ignore-not-found").OK())
		cp1.sh("grep -qr afterwards " + restored.Str("result.backup") + "/etcd/member").OK()
		revision := cp1.kubectl("create configmap since -o jsonpath={.metadata.resourceVersion}").OK()
		assert.Equal(t, l.release != withEtcd34, len(revision) >= 10, revision)
		cp1.runsNewPod("after", worker)
		worker.ready()
		deleted.run(0, cp1).Reply().Succeeded(false)
		cp1.kubectl("get configmap since").OK()
		cp1.hasShownNoKey(taken.Text, restored.Text)

		t.Log("the only control plane is lost")
		lost := cp1.runbook("The only control plane is lost")
		lost.snapshot = "/var/root/copied"
		cp1.sh("cp -a " + cp1.shim("ensure snapshot").Succeeded(true).Str("result.snapshot.path") + " " + lost.snapshot).OK()
		kubeletConf := worker.sh("cksum /etc/kubernetes/kubelet.conf /var/lib/kubelet/pki/kubelet-client-current.pem").OK()
		cp1.wipe()
		require.Equal(t, "absent", cp1.shim("status --json").Str("result.state"))
		cp1.hasShownNoKey(lost.changes(0, cp1).Text)
		lost.run(0, cp1).Reply().Succeeded(false)
		cp1.settled()
		cp1.kubectl("get secret/precious configmap/since").OK()
		cp1.runsNewPod("reborn", worker)
		worker.ready()
		assert.Equal(t, kubeletConf, worker.sh("cksum /etc/kubernetes/kubelet.conf /var/lib/kubelet/pki/kubelet-client-current.pem").OK())
		cp1.shim("ensure " + l.initArgs()).Succeeded(false)
		cp1.shim("ensure config").Succeeded(false)
	}, withEtcd34, oldest, previous, newest)
}

// etcdctl runs that of the node's etcd pod.
const etcdctl = crictl + `exec $(` + crictl + `ps -q --name '^etcd$') etcdctl --cacert /etc/kubernetes/pki/etcd/ca.crt ` +
	`--cert /etc/kubernetes/pki/etcd/server.crt --key /etc/kubernetes/pki/etcd/server.key `

func TestRestoreUnderFaults(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		cp1 := l.up("cp1")
		cp1.sh("mkdir /var/lib/etcd /var/small; mount -t tmpfs -o size=700m,mode=700 tmpfs /var/lib/etcd; mount -t tmpfs -o size=300k,mode=700 tmpfs /var/small").OK()
		cp1.shim("ensure " + l.initArgs()).Succeeded(true)
		cp1.settled()
		cp1.kubectl("create configmap precious").OK()

		t.Log("a snapshot is killed, and meets a full disk")
		for _, marker := range []string{"take the snapshot", "delete"} {
			cp1.shim("ensure snapshot").Succeeded(true)
			cp1.interruptIfThere("snapshot --keep 1", marker)
			cp1.sh("cd /var/backups/kubeadm-shim/snapshots; for s in snapshot-*; do (cd $s; sha256sum --check --quiet SHA256SUMS); done").OK()
		}
		path := cp1.shim("ensure snapshot --keep 1").Succeeded(true).Str("result.snapshot.path")
		assert.Equal(t, path, cp1.sh("find /var/backups/kubeadm-shim/snapshots -mindepth 1 -maxdepth 1").OK())
		full := cp1.shim("ensure snapshot --dir /var/small").Failed("system")
		assert.Contains(t, full.Error.Message, "no space left")
		assert.Empty(t, cp1.sh("ls -A /var/small").OK())

		t.Log("a snapshot is damaged, and a restore meets a full disk")
		processes := "pgrep -x 'etcd|kube-apiserver|kubelet'; ls -A /var/lib/etcd /etc/kubernetes/manifests"
		cp1.sh(etcdctl + "snapshot save /var/lib/etcd/plain.db; mv /var/lib/etcd/plain.db /var/root").OK()
		before := cp1.sh(processes).OK()
		for _, damage := range []string{"truncate -s -4096 $db", "truncate -s 70000 $db", `printf '\x5a\xa5' | dd of=$db bs=1 seek=200001 conv=notrunc`} {
			cp1.sh("rm -rf /var/root/bad; cp -a " + path + " /var/root/bad; cp /var/root/{plain,bad}.db; for db in /var/root/bad{/etcd,}.db; do " + damage + "; done").OK()
			cp1.refuses("", "restore --force --from /var/root/bad", "bad_snapshot")
			cp1.refuses("", "restore --force --from /var/root/bad.db", "bad_snapshot")
		}
		cp1.sh("fallocate -l $(($(df --output=avail /var/lib/etcd | tail -1) - 20000))k /var/lib/etcd/member/filler").OK()
		for _, goal := range []string{"restore --force --from " + path, "snapshot --dir /var/lib/etcd/member/snapshots"} {
			full = cp1.shim("ensure " + goal).Failed("system")
			assert.Contains(t, full.Error.Message, "the running etcd needs")
			assert.False(t, full.Changed)
		}
		cp1.sh("rm -r /var/lib/etcd/member/{filler,snapshots}").OK()

		t.Log("etcd's own program cannot unpack the snapshot")
		cp1.sh("mount -o remount,nr_inodes=$(($(df --output=iused /var/lib/etcd | tail -1))) /var/lib/etcd").OK()
		full = cp1.shim("ensure restore --force --from " + path).Failed("system")
		assert.Contains(t, full.Error.Message, "no space left on device")
		assert.False(t, full.Changed)
		assert.Equal(t, before, cp1.sh("mount -o remount,nr_inodes=10000 /var/lib/etcd; "+processes).OK())

		t.Log("a restore of etcdctl's snapshot is killed at each step")
		const restore = "restore --force --again --from /var/root/plain.db"
		const etcdStops = "for etcd to stop|replace etcd" // There is no wait if etcd has ended by the first look.
		for i, marker := range []string{"unpack the snapshot", "back up", "stop the control plane", etcdStops, "replace etcd", "restart kubelet", "start the control plane"} {
			written := fmt.Sprint("written-before-kill-", i)
			cp1.kubectl("delete configmap precious").OK()
			cp1.kubectl("create configmap " + written).OK()
			cp1.interrupt("", restore, marker, false)
			backup := cp1.shim("ensure " + restore).Succeeded(true).Str("result.backup")
			cp1.sh("grep -qr " + written + " " + backup + "/etcd").OK()
			assert.Equal(t, "configmap/precious", cp1.kubectl("get configmap precious "+written+" --ignore-not-found -o name").OK(), marker)
			assert.Equal(t, "member", cp1.sh("ls -A /var/lib/etcd").OK(), marker)
			assert.Equal(t, "4", cp1.sh("ls -A /etc/kubernetes/manifests | grep -vcx .kubelet-keep").OK(), marker)
		}
		cp1.runsNewPod("after", cp1)
	})
}

// A kubelet that has not reached the API server since it started ignores the removal of a manifest.
func TestRestoreAfterAReboot(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		cp1 := l.inherited(1, 0)[0]
		cp1.kubectl("create configmap precious").OK()
		path := cp1.shim("ensure snapshot").Succeeded(true).Str("result.snapshot.path")
		cp1.kubectl("delete configmap precious").OK()

		cp1.sh(etcdctl + "member add dead --peer-urls https://192.0.2.12:2380").OK() // That ends the quorum.
		cp1.eventually("kubeadm-shim status --json | jq -e '.result.etcd.members | all(.healthy | not)'")
		cp1.reboot()
		cp1.eventually("curl -sf http://127.0.0.1:10248/healthz")

		t.Log("and once more, in the middle of the restore")
		cp1.interrupt("", "restore --force --from "+path, "stop the control plane", true)
		cp1.reboot()
		cp1.eventually("curl -sf http://127.0.0.1:10248/healthz")
		cp1.shim("ensure restore --force --from " + path).Succeeded(true)
		cp1.kubectl("get configmap precious").OK()
		cp1.runsNewPod("after", cp1)
		cp1.isAsInherited()
	})
}

// interruptIfThere is interrupt for a step so quick that the run may have ended by then.
func (h host) interruptIfThere(args, marker string) {
	h.t.Helper()
	h.sh(`rm -rf /var/lib/kubeadm-shim/transcripts
		kubeadm-shim ensure ` + args + ` >/dev/null & shim=$!
		timeout 60 bash -c "until grep -qsE '` + marker + `' /var/lib/kubeadm-shim/transcripts/*; do :; done"
		kill -KILL $shim || true`).OK()
}
