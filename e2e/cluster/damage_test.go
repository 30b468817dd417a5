//go:build cluster

package cluster

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
)

func warnings(r *shimtest.Reply) string { return strings.Join(r.Warnings, "\n") }

// without sets files aside while work runs.
func (h host) without(files string, work func()) {
	h.t.Helper()
	h.sh("tar -cPf /run/aside.tar " + files + "; rm -r " + files).OK()
	work()
	h.sh("tar -xPf /run/aside.tar").OK()
}

// A cluster that plain kubeadm built loses one thing after another, and no goal takes the rest.
func TestDamagedCluster(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		nodes := l.inherited(1, 1)
		cp, worker := nodes[0], nodes[1]
		info := cp.shim("join-info").Text
		cp.kubectl("create configmap precious").OK()
		cp.settled()
		init := l.initArgs() + " --reset-partial"

		cp.without("/etc/kubernetes/kubelet.conf /var/lib/kubelet/pki/kubelet-client-*", func() {
			assert.Contains(t, warnings(cp.shim("ensure "+init).Succeeded(false)), "kubelet.conf")
			cp.refuses("", "reset --force", "last_control_plane")
		})
		cp.without("/etc/kubernetes/pki/apiserver.crt", func() {
			assert.Contains(t, cp.shim("status --json").Failed("unhealthy").Error.Message, "apiserver.crt")
			cp.refuses("", "certs --min-valid 9000h", "unhealthy")
		})
		cp.write("/etc/kubernetes/manifests/notes.txt", "not a pod\n")
		assert.Contains(t, warnings(cp.ready()), "notes.txt")
		cp.sh("rm /etc/kubernetes/manifests/notes.txt").OK()

		t.Log("the cluster forgets the worker")
		cp.kubectl("delete node " + worker.nodeName()).OK()
		worker.refuses(info, "join --stdin --reset-partial", "not_in_cluster")
		worker.sh("systemctl restart kubelet").OK()
		worker.ready()
		worker.feed(info, "ensure join --stdin").Succeeded(false)

		t.Log("cluster-info is hidden, and then deleted")
		cp.kubectl("-n kube-public delete rolebinding kubeadm:bootstrap-signer-clusterinfo").OK()
		cp.eventually("kubeadm-shim join-info | jq -e '.error.code == \"cluster_unreachable\"'")
		cp.kubectl("-n kube-public delete configmap cluster-info").OK()
		assert.Contains(t, warnings(cp.shim("ensure "+init).Succeeded(false)), "cluster-info")
		cp.shim("ensure certs").Succeeded(false)
		cp.sh("kubeadm init phase bootstrap-token").OK()
		cp.shim("join-info").Succeeded(false)

		t.Log("the kubelet is stopped")
		cp.sh("systemctl stop kubelet").OK()
		cp.refuses("", "certs --min-valid 9000h", "unhealthy")
		cp.sh("systemctl start kubelet").OK()

		t.Log("the API server is down")
		cp.without("/etc/kubernetes/manifests/kube-apiserver.yaml", func() {
			cp.eventually("! pgrep -x kube-apiserver")
			cp.refuses("", init, "unknown_state")
			cp.refuses("", "reset --force", "unknown_state")
		})
		cp.ready()
		cp.kubectl("get configmap precious").OK()

		t.Log("a reset is killed once the data is gone")
		cp.sh(`kubeadm-shim ensure reset --force --last-control-plane >/dev/null & shim=$!
			until [ ! -d /var/lib/etcd/member ] || ! pgrep -x kubelet; do sleep 0.01; done
			kill -KILL $shim $(cat /proc/$shim/task/*/children)`).OK()
		cp.refuses("", l.initArgs(), "partial")
		backup := cp.ensure("", "reset --force").Str("result.backup")
		cp.sh("test ! -e /var/lib/etcd/member; test -s " + backup + "/pki/ca.key; grep -q /registry/configmaps/default/precious " + backup + "/etcd/snapshot.db").OK()
	})
}

// etcd runs on the control plane's machine, from a manifest that is not kubeadm's, and its CA's key is there.
func TestExternalEtcd(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		cp := l.up("cp1")
		cp.sh(`for cert in etcd-ca etcd-server etcd-peer etcd-healthcheck-client apiserver-etcd-client; do
				kubeadm init phase certs $cert --kubernetes-version v` + l.release + `
			done
			kubeadm init phase etcd local
			cd /etc/kubernetes/manifests; sed 's/^  name: etcd$/  name: own-etcd/' etcd.yaml >own-etcd.yaml; rm etcd.yaml`).OK()
		cp.write("/etc/kubeadm.yaml", `apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v`+l.release+`
etcd:
  external:
    endpoints: [https://127.0.0.1:2379]
    caFile: /etc/kubernetes/pki/etcd/ca.crt
    certFile: /etc/kubernetes/pki/apiserver-etcd-client.crt
    keyFile: /etc/kubernetes/pki/apiserver-etcd-client.key
`)
		cp.shim("ensure init --config /etc/kubeadm.yaml --ignore-preflight-errors all").Succeeded(true)

		// The mirror pods may not be there yet, which would make each renewal wait for them.
		certs := cp.shim("--timeout 3m ensure certs --min-valid 9000h").Succeeded(true)
		assert.Contains(t, certs.Get("result.certs.external"), "etcd-server")
		assert.Contains(t, certs.Get("result.certs.renewed"), "apiserver")
		assert.Nil(t, cp.ready().Get("result.etcd"))

		cp.ensure("", "reset --force")
		cp.sh("test -d /var/lib/etcd/member").OK()
	})
}

func TestInitOfTheReleasedShimIsFinished(t *testing.T) {
	released := shimtest.Released(t, shimtest.ReleasedCommits(t)[0])
	onEach(t, func(t *testing.T, l *lab) {
		cp := l.bare("cp1")
		cp.sh("install " + released + " /usr/local/bin/kubeadm-shim").OK()
		cp.write("/etc/patches/kube-scheduler.yaml", "metadata: {annotations: {patched: here}}\n")
		cp.write("/etc/kubeadm.yaml", "apiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterConfiguration\nkubernetesVersion: v"+l.release+"\n")
		const init = "init --config /etc/kubeadm.yaml --experimental-patches /etc/patches"
		cp.interrupt("", init, `^\[wait-control-plane\]`, true)

		cp.sh("install " + shimtest.Binary() + " /usr/local/bin/kubeadm-shim").OK()
		assert.Equal(t, []any{"finish kubeadm init"}, cp.ensure("", init+" --reset-partial").Get("result.actions"))
		cp.ready()
		cp.sh("grep 'patched: here' /etc/kubernetes/manifests/kube-scheduler.yaml").OK()
		assert.Equal(t, "/etc/patches", cp.sh("jq -r .patches "+shimtest.JournalFile).OK())
	}, ofTheReleasedShims)
}
