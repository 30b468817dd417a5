//go:build cluster

package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// configFile returns a file in an API version that the shim has to convert, with more fields for each document.
func (l *lab) configFile(cluster, kubelet, proxy string) string {
	return fmt.Sprintf(`apiVersion: kubeadm.k8s.io/v1beta3
kind: InitConfiguration
nodeRegistration: {name: cp1}
localAPIEndpoint: {advertiseAddress: 192.0.2.11}
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v%s
controlPlaneEndpoint: %s
networking: {podSubnet: 10.244.0.0/16}
controllerManager: {extraArgs: {terminated-pod-gc-threshold: "100"}}
%s
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
%s
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
%s
`, l.release, endpoint, cluster, kubelet, proxy)
}

const (
	configPath    = "/etc/site/kubeadm.yaml"
	convertedPath = "/etc/site/converted.yaml" // For plain kubeadm.
	configure     = "config --config " + configPath
	merge         = configure + " --merge"
	storedState   = "-n kube-system get configmap kubeadm-config kubelet-config kubelet-config-1.23 kube-proxy --ignore-not-found -o jsonpath={.items[*].data}"
)

// fragment returns a file for --merge, with some fields of the cluster and of the kubelet.
func fragment(cluster, kubelet string) string {
	return "apiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\n" + cluster +
		"\n---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n" + kubelet + "\n"
}

// plainInit builds a control plane without the shim.
func (l *lab) plainInit(file string) host {
	cp1 := l.up("cp1")
	cp1.write(configPath, file)
	cp1.sh("kubeadm-shim --quiet convert " + configPath + " >" + convertedPath + "; kubeadm init --config " + convertedPath).OK()
	cp1.settled()
	return cp1
}

// plainJoin joins a node to the cluster of h without the shim.
func (h host) plainJoin(name string, controlPlane bool) host {
	h.t.Helper()
	command := h.sh("kubeadm token create --print-join-command").OK()
	if controlPlane {
		command += " --control-plane --certificate-key " + h.sh("kubeadm init phase upload-certs --upload-certs --config "+convertedPath+" | tail -1").OK()
	}
	node := h.up(name)
	node.sh(command).OK()
	node.ready()
	return node
}

// reconfigure takes `ensure config` through its promise, and requires that --test lists the changes that the run makes.
func (h host) reconfigure(args string) (changes []string) {
	h.t.Helper()
	stored := h.sh("kubectl --kubeconfig /etc/kubernetes/kubelet.conf -n kube-system get configmap kubeadm-config -o yaml")
	tested := h.shim("ensure --test " + args).Succeeded(true).Get("result.config.changes")
	require.Equal(h.t, stored.OK(), h.sh("kubectl --kubeconfig /etc/kubernetes/kubelet.conf -n kube-system get configmap kubeadm-config -o yaml").OK())
	require.Equal(h.t, tested, h.ensure("", args).Get("result.config.changes"))
	for _, change := range tested.([]any) {
		c := change.(map[string]any)
		changes = append(changes, fmt.Sprintf("%s %s: %s>%s", c["component"], c["setting"], c["from"], c["to"]))
	}
	return changes
}

func (h host) servedNames() string {
	return h.sh("openssl s_client -connect 127.0.0.1:6443 </dev/null 2>/dev/null | openssl x509 -noout -ext subjectAltName").OK()
}

func (h host) commandOf(component string) string {
	return h.sh("pgrep -af '^" + component + " '").OK()
}

func (h host) hasCapacity(node, pods string) {
	h.t.Helper()
	h.eventually("[[ $(kubectl --kubeconfig /etc/kubernetes/admin.conf get node " + node + " -o jsonpath={.status.capacity.pods}) == " + pods + " ]]")
}

func TestConfig(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		original := l.configFile("", "", "")
		cp1 := l.plainInit(original)
		worker := cp1.plainJoin("worker", false)
		for _, h := range []host{cp1, worker} {
			assert.Equal(t, []any{}, h.ready().Get("result.drift"))
		}
		assert.Empty(t, cp1.shim("ensure "+configure).Succeeded(false).Get("result.config.changes"))
		cp1.shim("ensure config").Succeeded(false)

		t.Log("a name, a flag, a patch, and settings of the kubelet and of kube-proxy")
		cp1.write("/etc/site/patches/kube-scheduler+json.yaml", "- {op: add, path: /spec/containers/0/command/-, value: --v=3}\n")
		changed := l.configFile("apiServer: {certSANs: [api.example], extraArgs: {event-ttl: 2h}}", "maxPods: 42", "metricsBindAddress: 0.0.0.0:10249")
		cp1.write(configPath, changed)
		assert.Subset(t, cp1.reconfigure(configure+" --patches /etc/site/patches"), []string{
			"kube-apiserver certSANs: >api.example", "kube-apiserver event-ttl: >2h", "kube-scheduler v: >3", "kubelet maxPods: >42",
			"configmap/kube-proxy metricsBindAddress: >0.0.0.0:10249",
		})
		assert.Contains(t, cp1.servedNames(), "api.example")
		assert.Contains(t, cp1.commandOf("kube-apiserver"), "--event-ttl=2h")
		assert.Contains(t, cp1.commandOf("kube-scheduler"), "--v=3")
		cp1.hasCapacity("cp1", "42")
		cp1.kubectl("-n kube-system rollout status daemonset kube-proxy --timeout 3m").OK()

		t.Log("the worker is behind, and a node that joins now is not")
		status := worker.ready()
		assert.Empty(t, status.Get("result.drift"))
		assert.Equal(t, "maxPods", status.Str("result.behind.0.setting"))
		assert.Equal(t, []string{"kubelet maxPods: >42"}, worker.reconfigure("config"))
		cp1.hasCapacity("worker", "42")
		cp2 := cp1.plainJoin("cp2", true)
		assert.Contains(t, cp2.servedNames(), "api.example")
		assert.Contains(t, cp2.commandOf("kube-apiserver"), "--event-ttl=2h")
		cp1.hasCapacity("cp2", "42")
		cp2.write(configPath, strings.Replace(changed, "v"+l.release, "v1.20.0", 1))
		cp2.shim("ensure " + configure).Succeeded(false) // It is cp1's file, with a stale version.

		t.Log("what cannot change, and what would be erased")
		cp1.refuses("", "config --service-cidr 10.0.0.0/16", "immutable")
		cp1.refuses("", "config --control-plane-endpoint other.lab", "immutable")
		worker.sh("echo 'podPidsLimit: 4096' >>/var/lib/kubelet/config.yaml").OK()
		assert.Equal(t, "podPidsLimit", worker.refuses("", "config", "drift").Str("result.drift.0.setting"))
		worker.ensure("", "config --discard-drift")

		t.Log("all is taken out again")
		cp1.write(configPath, original)
		assert.Contains(t, cp1.refuses("", configure+" --patches=", "would_remove").Error.Message, "maxPods=42")
		cp1.reconfigure(configure + " --patches= --prune")
		assert.NotContains(t, cp1.commandOf("kube-scheduler"), "--v=3")
		cp2.reconfigure("config")
		for _, h := range []host{cp1, cp2} {
			assert.NotContains(t, h.servedNames(), "api.example")
			assert.NotContains(t, h.commandOf("kube-apiserver"), "--event-ttl")
			cp1.hasCapacity(h.name, "110")
		}
	})
}

// nobodysAddress is one at which an API server cannot listen. A trial, which has its own, does not find that out.
const nobodysAddress = "192.0.2.99"

func TestConfigIsRolledBack(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		cp1 := l.inherited(1, 0)[0]
		const files = "cksum /etc/kubernetes/pki/apiserver.* /var/lib/kubelet/config.yaml $(find /etc/kubernetes/manifests -name '[!.]*' -type f | sort)"
		// The API server has a connection to etcd for each.
		const manyKinds = "pods,secrets,services,endpoints,serviceaccounts,deployments,daemonsets,replicasets,statefulsets,jobs,roles,leases"
		before, stored := cp1.sh(files).OK(), cp1.kubectl(storedState).OK()
		for _, c := range []struct{ cluster, kubelet, code, logged string }{
			{"apiServer: {certSANs: [api.example], extraArgs: {event-ttl: soon}}", "", "trial_failed", "soon"},
			{"apiServer: {extraArgs: {audit-log-path: /etc/kubernetes/pki/audit.log}}", "", "trial_failed", "read-only"},
			{"apiServer: {extraArgs: {anonymous-auth: 'false'}}", "", "trial_failed", "would be ended by the kubelet"},
			{"etcd: {local: {extraArgs: {heartbeat-interval: '5000'}}}", "", "trial_failed", "heartbeat-interval"},
			{"apiServer: {certSANs: [api.example], extraArgs: {bind-address: " + nobodysAddress + "}}", "", "rolled_back", nobodysAddress},
			{"etcd: {local: {extraArgs: {initial-cluster-state: soon}}}", "", "rolled_back", "soon"},
			{"scheduler: {extraArgs: {v: '2'}}", "tlsCertFile: /no/such.crt\ntlsPrivateKeyFile: /no/such.key", "rolled_back", "/no/such"},
		} {
			cp1.write(configPath, fragment(c.cluster, c.kubelet))
			processes := cp1.sh("pgrep -x 'etcd|kube-apiserver'").OK()
			assert.Contains(t, cp1.shim("ensure "+merge).Failed(c.code).Error.Message, c.logged)
			if c.code == "trial_failed" {
				cp1.eventually(`[ "$(pgrep -x 'etcd|kube-apiserver')" = '` + processes + `' ]`)
			}
			cp1.shim("status --json").Succeeded(false)
			cp1.kubectl("get --all-namespaces --request-timeout=10s " + manyKinds).OK()
			cp1.kubectl("create configmap --dry-run=server works").OK()
			require.Equal(t, before, cp1.sh(files).OK())
			require.Equal(t, stored, cp1.kubectl(storedState).OK())
		}
		cp1.isAsInherited()
	})
}

func TestInterruptedConfig(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		cp1 := l.plainInit(l.configFile("", "", ""))
		changes := 0
		// leavesWork makes a new change, kills it, and reports whether the next run had to finish it.
		leavesWork := func(marker string) bool {
			t.Log("killed at: " + marker)
			changes++
			n := fmt.Sprint(50 + changes)
			cluster := map[string]string{
				"reconfigure etcd":                "etcd: {local: {extraArgs: {max-wals: '" + n + "'}}}",
				"for etcd to come back":           "etcd: {local: {extraArgs: {max-wals: '" + n + "'}}}",
				"for kube-apiserver to come back": "apiServer: {certSANs: [api.example], extraArgs: {event-ttl: 2h}}",
				"it is not ready yet":             "apiServer: {extraArgs: {event-ttl: 3h}}",
				"to end kube-apiserver":           "apiServer: {extraArgs: {event-ttl: 4h}}",
			}[marker]
			cp1.write(configPath, l.configFile(cluster, "maxPods: "+n, "conntrack: {min: 1310"+n+"}"))
			const configure = configure + " --prune"
			wasKilled := cp1.tryToInterrupt("", configure, marker, true)
			next := cp1.shim("ensure " + configure)
			require.True(t, next.OK, next.Text)
			cp1.shim("ensure " + configure).Succeeded(false)
			cp1.hasCapacity("cp1", n)
			assert.Empty(t, cp1.ready().Warnings)
			cp1.sh("! grep -rl kubeadm-shim /etc/kubernetes/manifests").OK()
			return wasKilled && next.Changed
		}
		for _, marker := range []string{
			"back up", "it is not ready yet", "to end kube-apiserver", "reconfigure etcd", "for etcd to come back", "for kube-apiserver to come back", "reconfigure kubelet", "for kubelet to come back",
			"restart this node",
		} {
			require.True(t, leavesWork(marker), marker)
		}
		// These last steps are one request each, so the goal may be over before the kill comes.
		for _, marker := range []string{"rolling restart", "store the configuration in configmap/kubelet"} {
			for tries := 1; !leavesWork(marker); tries++ {
				require.Less(t, tries, 5, "no kill at %q left anything to do", marker)
			}
		}

		t.Log("killed while the API server cannot start")
		cp1.interrupt("", "config --apiserver-extra-args bind-address="+nobodysAddress, "for kube-apiserver to come back", true)
		cp1.eventually("! pgrep -x kube-apiserver")
		cp1.shim("ensure config").Succeeded(true)
		assert.Equal(t, []any{}, cp1.ready().Get("result.drift"))
	})
}

// After a reboot, the kubelet has never reached the API server, and so ends no static pod.
func TestConfigIsUndoneAfterAReboot(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		cp1 := l.inherited(1, 0)[0]
		cp1.interrupt("", "config --merge --apiserver-extra-args bind-address="+nobodysAddress, "for kube-apiserver to come back", true)
		cp1.eventually("grep -qrs " + nobodysAddress + " /var/log/pods")
		cp1.reboot()
		cp1.eventually("curl -sf http://127.0.0.1:10248/healthz")
		cp1.sh("sleep 10").OK() // The kubelet takes up the pod that cannot start.

		cp1.shim("ensure config").Succeeded(true)
		assert.Equal(t, []any{}, cp1.ready().Get("result.drift"))
		cp1.isAsInherited()

		t.Log("a kubelet that exits is noticed by its unit")
		cp1.write("/run/kubelet.yaml", "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\ncpuManagerPolicy: other\n")
		assert.Contains(t, cp1.shim("ensure config --merge --config /run/kubelet.yaml").Failed("rolled_back").Error.Message, "kubelet ended each time")
		assert.Empty(t, cp1.ready().Warnings)
		cp1.sh("systemctl disable kubelet").OK()
		assert.Contains(t, strings.Join(cp1.ready().Warnings, "\n"), "systemctl enable kubelet")
	})
}

func TestConfigOfThree(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		nodes := l.inherited(3, 0)
		cp1, cp2, cp3 := nodes[0], nodes[1], nodes[2]
		cp1.kubectl("create configmap written").OK()
		cp1.sh(`cd /run
			for part in certificate key; do awk "/client-$part-data/ { print \$2 }" /etc/kubernetes/admin.conf | base64 -d >$part.pem; done
			setsid --fork python3 ` + repo.Path("e2e/cluster/testdata/writer.py") + ` 192.0.2.1{1,2,3} >>seconds 2>writer.log </dev/null`).OK()
		cp1.eventually("test -s /run/seconds")

		for _, h := range nodes {
			h.write(configPath, fragment("apiServer: {extraArgs: {event-ttl: 2h}}\netcd: {local: {extraArgs: {max-wals: '7'}}}", ""))
			h.shim("ensure " + merge).Succeeded(true)
			assert.Contains(t, h.commandOf("kube-apiserver"), "--event-ttl=2h")
			assert.Contains(t, h.commandOf("etcd"), "--max-wals=7")
		}
		seconds := cp1.sh("echo $EPOCHSECONDS >>/run/seconds; touch /run/stop; sort -un /run/seconds").OK()
		t.Logf("it wrote for %d seconds", strings.Count(seconds, "\n"))
		assert.Empty(t, cp1.pipe(seconds, "awk 'NR > 1 && $1 > last + 1 { print \"no write from\", last + 1, \"to\", $1 - 1 } { last = $1 }'").OK())

		t.Log("one of three is dead")
		cp3.kill()
		cp2.eventually("kubeadm-shim status --json | jq -e '.ok and .result.etcd.can_lose == 0'")
		cp2.write(configPath, fragment("etcd: {local: {extraArgs: {max-wals: '8'}}}", ""))
		assert.Contains(t, cp2.refuses("", merge, "quorum").Error.Message, "cp3")
	})
}
