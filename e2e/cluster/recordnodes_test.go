//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/golden"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// TestRecordNodes takes one cluster through its life, and records what its nodes show on the way.
// The goals' tests that need no cluster run on these recordings; package nodetest says what each is.
func TestRecordNodes(t *testing.T) {
	record := recorder(t)
	onEach(t, func(_ *testing.T, l *lab) {
		cp1, cp2, cp3, worker := l.up("cp1"), l.up("cp2"), l.up("cp3"), l.up("worker")
		secrets := " --token " + shimtest.Token + " --certificate-key " + shimtest.Key

		init := l.initArgs() + " --upload-certs" + secrets
		cp1.interrupt("", init, `Writing "kubelet.conf"`, true)
		cp1.sh("test ! -e /etc/kubernetes/manifests/etcd.yaml || { echo the kill came too late, as on a busy machine; exit 1; }").OK()
		record(cp1, "init-certs")
		cp1.interrupt("", init, `^\[wait-control-plane\]`, true)
		cp1.eventually("curl -sfk https://127.0.0.1:6443/readyz && kubeadm-shim status --json | jq -e 'all(.result.components[]; .health == \"healthy\")'")
		record(cp1, "init-started")
		hash := cp1.shim("ensure " + init).Succeeded(true).Str("result.ca_cert_hash")
		cp1.settled()
		cp1.shim("join-info").Succeeded(false)
		record(cp1, "single")
		record(cp2, "fresh")

		join := "join " + endpoint + " --token " + shimtest.Token + " --discovery-token-ca-cert-hash " + hash
		worker.interruptJoin(join)
		record(worker, "worker-started")
		worker.shim("ensure " + join).Succeeded(true)
		worker.ready()
		worker.eventually("ls /var/lib/kubelet/pods | grep -q .")
		record(worker, "worker")
		cp1.kubectl("create configmap precious").OK()
		record(cp1, "with-worker")

		join += " --control-plane --certificate-key " + shimtest.Key
		cp2.interruptJoin(join)
		record(cp2, "join-started")
		for _, h := range []host{cp2, cp3} {
			h.shim("ensure " + join).Succeeded(true)
			h.settled()
		}
		cp1.settled()
		record(cp1, "first-of-three")
		record(cp2, "second-of-three")

		cp3.kill()
		cp2.eventually("kubeadm-shim status --json | jq -e '.ok and ([.result.etcd.members[].healthy] == [true, true, false])'")
		record(cp2, "one-dead")
		record(l.up("spare"), "fresh-one-dead")
	}, oldest, ofTheReleasedShims, newest)
}

func TestRecordInheritedNodes(t *testing.T) {
	record := recorder(t)
	onNewest(t, func(_ *testing.T, l *lab) {
		nodes := l.inherited(3, 1)
		nodes[0].isAsInherited()
		nodes[3].ready()
		record(nodes[0], "inherited")
		record(nodes[3], "inherited-worker")
	})
}

// recorder returns a function that records a node under a name. It skips the test, except under `make record`.
func recorder(t *testing.T) func(h host, name string) {
	if !golden.Updating() {
		t.Skip("only `make record` runs it")
	}
	program := filepath.Join(t.TempDir(), "recorder")
	shimtest.Run(t, exec.Command("go", "test", "-c", "-o", program, repo.Path("kubeadmwrap", "node", "internal", "nodetest"))).OK()
	return func(h host, name string) {
		dir := repo.Path("fixtures", h.release, "nodes")
		require.NoError(h.t, os.MkdirAll(dir, 0o755))
		h.sh("RECORD_TO=" + filepath.Join(dir, name+".json.gz") + " " + program + " -test.run RecordThisNode").OK()
	}
}

// interruptJoin kills a join once it has started the kubelet, and lets the kubelet register if it
// can. That of a new control plane may need the node's own API server for it.
func (h host) interruptJoin(args string) {
	h.t.Helper()
	h.pipe("", `kubeadm-shim ensure `+args+` >/run/interrupted.json & shim=$!
		until pgrep -f '^[^ ]*kubelet .*--kubeconfig'; do kill -0 $shim || { cat /run/interrupted.json; exit 1; }; sleep 0.02; done
		kill -KILL $shim $(cat /proc/$shim/task/*/children)`).OK()
	h.sh("for _ in {1..15}; do kubectl --kubeconfig /etc/kubernetes/kubelet.conf get node " + h.name + " && break; sleep 1; done").OK()
}

// TestRecordSurveys records what minions answer to an orchestration, for the tests of salt/kubeadm_shim/plan.
func TestRecordSurveys(t *testing.T) {
	if !golden.Updating() {
		t.Skip("only `make record` runs it")
	}
	l := newLab(t, previous)
	cp1, worker := l.minion("cp1"), l.minion("worker")
	record := func(h host, name, function, arguments string, more ...string) {
		questions := fmt.Sprintf(`{"trials": [{"function": %q, "arguments": {%s}, "states": ["complete"]}], "trial_of": {%q: 0}%s}`, function, arguments, h.name, strings.Join(more, ""))
		out := h.salt(ourSalt, "slsutil.renderer salt://kubeadm_shim/node/survey.jinja questions='"+questions+"'")
		require.NoError(t, os.MkdirAll(repo.Path("fixtures", "surveys"), 0o755))
		require.NoError(t, os.WriteFile(repo.Path("fixtures", "surveys", name+".json"), []byte(h.pipe(out.OK(), "jq -e .local").Stdout), 0o644))
	}
	record(worker, "empty", "ensure_config", "")
	cp1.shim("ensure " + l.initArgs()).Succeeded(true)
	worker.feed(cp1.shim("join-info").Text, "ensure join --stdin").Succeeded(true)
	worker.ready()
	cp1.settled()
	cp1.shim("ensure snapshot").Succeeded(true)
	record(cp1, "control-plane", "ensure_config", "")
	record(cp1, "control-plane-with-changes", "ensure_config", `"config": "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 42"`)
	record(worker, "worker", "ensure_config", "")
	worker.sh("echo 'maxPods: 7' >>/var/lib/kubelet/config.yaml").OK()
	record(worker, "worker-with-drift", "ensure_upgrade", `"version": "v`+newest+`", "ahead": true, "ignore_preflight_errors": "`+cgroupCheck+`"`)

	cp1.pipe(fmt.Sprintf(hardToDrain, cp1.idleImage(), "worker"), kubectl+"apply -f -").OK()
	cp1.eventually(kubectl + "wait --for jsonpath={.status.currentHealthy}=1 --timeout 10s pdb/cache")
	cp1.kubectl("label node worker disk=ssd node-role.kubernetes.io/worker=; " + kubectl + "taint node worker only=db:NoSchedule").OK()
	record(cp1, "export-and-drains", "export", "", `, "drains": {"nodes": ["cp1", "worker"], "flags": "--ignore-daemonsets"}`)
}

// hardToDrain is a pod on one node that has an emptyDir, and a budget that never lets it go.
const hardToDrain = `apiVersion: apps/v1
kind: Deployment
metadata: {name: cache}
spec:
  selector: {matchLabels: {app: cache}}
  template:
    metadata: {labels: {app: cache}}
    spec:
      containers: [{name: cache, image: %s}]
      nodeSelector: {kubernetes.io/hostname: %s}
      volumes: [{name: scratch, emptyDir: {}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: cache}
spec: {minAvailable: 1, selector: {matchExpressions: [{key: app, operator: In, values: [cache]}]}}
`
