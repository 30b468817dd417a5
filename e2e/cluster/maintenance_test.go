//go:build cluster

package cluster

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
)

func (h host) task(heading string) *runbook { return h.runbookIn("docs/maintenance.md", heading) }

// untilItHolds runs a goal on one node after another, until it has nothing to do on any. It returns all that they printed.
func untilItHolds(nodes []host, run func(host) shimtest.Output) (printed string) {
	t := nodes[0].t
	t.Helper()
	for range 6 {
		holds := true
		for _, h := range nodes {
			reply := run(h).Reply()
			if !reply.OK {
				require.NotEmpty(t, reply.Failed("waiting").Get("result.waiting_for"))
			}
			holds = holds && reply.OK && !reply.Changed
			printed += reply.Text
		}
		if holds {
			return printed
		}
		nodes = slices.Concat(nodes[1:], nodes[:1])
	}
	require.Fail(t, "it does not come to hold", printed)
	return printed
}

func (r *runbook) untilItHolds(nodes ...host) string {
	nodes[0].t.Helper()
	return untilItHolds(nodes, func(h host) shimtest.Output { return r.run(0, h) })
}

func ensuring(args string) func(host) shimtest.Output {
	return func(h host) shimtest.Output { return h.sh("kubeadm-shim ensure " + args) }
}

func serversOf(nodes []host) string {
	var servers []string
	for _, h := range nodes {
		servers = append(servers, h.run("", "addr", h.name).OK()+":6443")
	}
	return strings.Join(servers, ",")
}

func TestFullEtcd(t *testing.T) {
	onBoth(t, func(t *testing.T, l *lab) {
		var nodes []host
		if l.release == oldest {
			nodes = []host{l.inheritedAlone()}
		} else {
			nodes = l.inherited(3, 0)
		}
		cp1, task := nodes[0], nodes[0].task("etcd is full")
		withQuota := func(bytes string) string {
			for _, h := range nodes {
				h.write(configPath, fragment("etcd: {local: {extraArgs: {quota-backend-bytes: '"+bytes+"'}}}", ""))
			}
			return merge
		}
		const create = `head -c 120000 /dev/urandom | base64 -w0 >/run/filler; export KUBECONFIG=/etc/kubernetes/admin.conf; kubectl create namespace filler || true
			for i in {1..200}; do kubectl -n filler create configmap f$RANDOM$i --from-file /run/filler || break; done 2>&1`
		const deleteAll = "-n filler delete --raw /api/v1/namespaces/filler/configmaps >/dev/null"
		takesWrites := func() {
			cp1.eventually(kubectl + "create configmap works$RANDOM")
			assert.Equal(t, []any{}, cp1.ready().Get("result.etcd.alarms"))
		}
		cp1.refuses("", withQuota("100000"), "usage")
		untilItHolds(nodes, ensuring(withQuota("25000000")))

		t.Log("full of deleted data")
		require.Contains(t, cp1.sh(create).OK(), "space exceeded")
		status := cp1.shim("status --json")
		assert.Contains(t, status.Str("result.fault"), "ensure etcd")
		assert.Equal(t, []any{"NOSPACE"}, status.Get("result.etcd.alarms"))
		assert.Contains(t, cp1.sh("kubeadm-shim status --format prometheus || true").OK(), "} 25000000")
		cp1.sh(etcdctl + "del --prefix /registry/configmaps/filler/").OK() // The API server's own deletion needs a write on some releases.
		task.untilItHolds(nodes...)
		takesWrites()

		t.Log("full of live data")
		var said string
		for turn := 0; !strings.Contains(said, "quota-backend-bytes"); turn++ { // A defragmentation packs the pages, which makes some room.
			require.Less(t, turn, 8, said)
			require.Contains(t, cp1.sh(create).OK(), "space exceeded")
			for _, h := range nodes {
				said += task.run(0, h).Stdout
			}
		}
		untilItHolds(nodes, ensuring(withQuota("2000000000")))
		takesWrites()
		assert.Contains(t, cp1.kubectl(storedState).OK(), "2000000000")

		t.Log("fragmented")
		cp1.sh(create).OK()
		cp1.kubectl(deleteAll).OK()
		cp1.sh(etcdctl + "compact --physical $(" + etcdctl + "get a -w json | jq .header.revision)").OK()
		for _, h := range nodes {
			h.installProbe()
			h.eventually("kubeadm-shim ensure etcd --test | jq -e .changed")
			m := h.measure(serversOf(nodes), "kubeadm-shim ensure etcd | jq -e .changed")
			assert.Zero(t, m.code)
			assert.True(t, m.down == 0 || len(nodes) == 1, m)
		}
		task.untilItHolds(nodes...)
	})
}

// encryptionOf returns a file with one key, or with none.
func encryptionOf(resources, provider, key string) string {
	if key != "" {
		key = fmt.Sprintf("keys: [{name: %s, secret: %s}]", key, secretOf(key))
	}
	return fmt.Sprintf("apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources: [{resources: [%s], providers: [{%s: {%s}}]}]\n", resources, provider, key)
}

func secretOf(key string) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%32s", key))
}

// keepsSecrets creates Secrets, reads each through every API server, and prints each answer that is an error of the server's own.
const keepsSecrets = `call() { curl -sk -m 3 --cert /run/outage.pem "https://$1/api/v1/namespaces/default/secrets$2" "${@:3}" | jq -c 'select(.code == 500 and (.message | test("refused|etcdserver|context") | not))'; }
	for ((i = 0; ; i++)); do
		test ! -e /run/stop || exit
		servers=(${1//,/ }); call ${servers[i % 3]} '' -H 'Content-Type: application/json' -d '{"metadata": {"name": "s'$i'"}, "stringData": {"a": "b"}}'
		for server in ${1//,/ }; do call $server /s$i; done
		sleep 1
	done`

func TestEncryption(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		cp1 := l.plainInit(l.configFile("", "", ""))
		nodes := []host{cp1, cp1.plainJoin("cp2", true), cp1.plainJoin("cp3", true)}
		cp1.installProbe()
		cp1.write("/run/client", keepsSecrets)
		cp1.sh("setsid --fork bash /run/client " + serversOf(nodes) + " >/run/errors 2>&1 </dev/null").OK()
		task, printed := cp1.task("Encrypt Secrets, or change the key"), ""
		for _, c := range []struct{ file, secrets, configMaps string }{
			{encryptionOf("secrets", "aescbc", "first"), "k8s:enc:aescbc:v1:first", ""},
			{encryptionOf("secrets", "aescbc", "second"), "k8s:enc:aescbc:v1:second", ""},
			{encryptionOf("secrets, configmaps", "aescbc", "second"), "k8s:enc:aescbc:v1:second", "k8s:enc:aescbc:v1:second"},
			{encryptionOf("secrets", "identity", ""), "", ""},
		} {
			t.Log(c.file)
			for _, h := range nodes {
				h.write("/run/encryption.yaml", c.file)
			}
			printed += untilItHolds(nodes, func(h host) shimtest.Output { return task.runIn("/run", 0, h) })
			for resource, want := range map[string]string{"secrets": c.secrets, "configmaps": c.configMaps} {
				assert.Equal(t, want, cp1.sh(etcdctl+"get --prefix /registry/"+resource+"/ -w json | jq -r '.kvs[].value[:32] | @base64d' | grep -aoE '^k8s(:enc:\\w+:v1:\\w+)?' | sort -u | sed 's/^k8s$//' | xargs").OK())
			}
			for _, h := range nodes {
				assert.Equal(t, c.file, h.sh("cat /etc/kubernetes/encryption/config.yaml").Stdout)
			}
			if c.secrets == "k8s:enc:aescbc:v1:first" {
				cp1.write("/run/clash.yaml", strings.Replace(c.file, secretOf("first"), secretOf("other"), 1))
				cp1.refuses("", "encryption --from /run/clash.yaml", "immutable")
				cp1.shim("ensure " + configure + " --prune").Succeeded(false)
			}
		}
		assert.Empty(t, cp1.sh("touch /run/stop; cat /run/errors").OK())
		cp1.kubectl("get secret s100").OK()
		printed += cp1.sh("cat /var/lib/kubeadm-shim/transcripts/*").OK() + cp1.kubectl("get nodes,configmaps -A -o yaml").OK()
		assert.NotRegexp(t, secretOf("first")+"|"+secretOf("second"), printed)
	})
}

func BenchmarkRewritingSecrets(b *testing.B) {
	l := newLab(b, newest)
	cp := l.plainInit(l.configFile("", "", ""))
	cp.installProbe()
	made := 0
	for _, count := range []int{2000, 20000} {
		cp.sh(fmt.Sprintf(`for i in $(seq %d %d); do
				printf 'next\nurl = https://127.0.0.1:6443/api/v1/namespaces/default/secrets\ninsecure\ncert = /run/outage.pem\noutput = /dev/null\njson = {"metadata":{"name":"s%%d"},"stringData":{"a":"%%01000d"}}\n' $i $i
			done | tail -n +2 | curl -s --parallel --parallel-max 8 -K -`, made+1, count)).OK()
		made = count
		cp.write("/run/encryption.yaml", encryptionOf("secrets", "aescbc", fmt.Sprint("key", count)))
		var seconds, kilobytes float64
		_, err := fmt.Sscan(cp.sh(`rm -rf /var/lib/kubeadm-shim/transcripts
			/usr/bin/time -o /run/time -f %M kubeadm-shim ensure encryption --from /run/encryption.yaml >/dev/null & shim=$!
			at() { until grep -qs "$1" /var/lib/kubeadm-shim/transcripts/*; do kill -0 $shim || exit; sleep 0.1; done; echo $EPOCHREALTIME; }
			began=$(at 'rewrite the objects'); ended=$(at 'take the snapshot'); wait $shim
			awk "BEGIN { print $ended - $began }"; cat /run/time`).OK(), &seconds, &kilobytes)
		require.NoError(b, err)
		b.ReportMetric(seconds, fmt.Sprint("s-for-", count))
		b.ReportMetric(kilobytes/1000, fmt.Sprint("MB-for-", count))
	}
}

func TestEndpoint(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		cp1, worker := l.up("cp1"), l.up("worker")
		cp1.shim("ensure init --kubernetes-version v" + l.release).Succeeded(true)
		worker.feed(cp1.shim("join-info").Text, "ensure join --stdin").Succeeded(true)
		assert.Contains(t, cp1.shim("join-info --control-plane").Failed("no_control_plane_endpoint").Error.Hint, "ensure endpoint")
		assert.Contains(t, cp1.refuses("", "config --control-plane-endpoint k8s.example", "immutable").Error.Hint, "ensure endpoint")
		cp1.refuses("", "endpoint k8s.example", "cluster_unreachable")

		nodes := []host{cp1, worker}
		nameTheEndpoint(nodes...)
		cp1.task("Add or move the endpoint").untilItHolds(nodes...)
		for _, name := range []string{"cp2", "cp3"} {
			h := l.up(name)
			nameTheEndpoint(h)
			h.feed(cp1.shim("join-info --control-plane").Text, "ensure join --stdin --control-plane").Succeeded(true)
			nodes = append(nodes, h)
		}

		t.Log("it moves, and the old name is switched off")
		untilItHolds(nodes, ensuring("endpoint cluster.lab"))
		for _, h := range nodes {
			h.sh("sed -i /k8s.example/d /etc/hosts; ! grep k8s.example /etc/kubernetes/*.conf; systemctl restart kubelet").OK()
		}
		assert.NotContains(t, cp1.kubectl("get configmaps -A -o yaml | grep server:").OK(), "k8s.example")
		cp1.write(configPath, fragment("", ""))
		cp1.shim("ensure " + configure + " --prune").Succeeded(false)
		assert.Contains(t, cp1.servedNames(), "k8s.example")
		last := l.up("last")
		last.feed(cp1.shim("join-info").Text, "ensure join --stdin").Succeeded(true)
		for _, h := range append(nodes, last) {
			status := h.ready()
			assert.Equal(t, endpoint, status.Str("result.endpoint"))
			assert.Empty(t, status.Warnings)
		}
	})
}

func TestCA(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		nodes := l.inherited(3, 1)
		cp1, worker := nodes[0], nodes[3]
		cp1.task("Extend the CA").untilItHolds(nodes...)
		cp1.sh("cp -r /etc/kubernetes /run/old").OK()
		join := cp1.sh("kubeadm token create --print-join-command").OK()
		snapshot := cp1.shim("ensure snapshot").Str("result.snapshot.path")

		untilItHolds([]host{worker, nodes[1], cp1, nodes[2]}, ensuring("ca --min-valid 4000d --valid 5000d"))
		ca := cp1.sh("cat /etc/kubernetes/pki/ca.crt").OK()
		for _, h := range nodes {
			assert.Equal(t, ca, h.sh("cat /etc/kubernetes/pki/ca.crt").OK())
			assert.Empty(t, h.ready().Warnings)
		}
		cp1.sh(`cd /etc/kubernetes/pki; kubectl --kubeconfig /run/old/admin.conf get nodes
			for pair in ca:apiserver front-proxy-ca:front-proxy-client etcd/ca:etcd/peer; do
				openssl x509 -in ${pair%:*}.crt -checkend $((4900 * 86400)) -noout; openssl verify -CAfile ${pair%:*}.crt /run/old/pki/${pair#*:}.crt
			done`).OK()
		cp1.eventually(kubectl + `get configmaps -A -o json | jq -e --rawfile ca /etc/kubernetes/pki/ca.crt '[.items[].data["ca.crt"] | values] | length > 3 and all(. == $ca)'`)
		late := l.up("worker2")
		late.prepareInherited(false)
		late.sh(join).OK()
		assert.Equal(t, ca, late.sh("cat /etc/kubernetes/pki/ca.crt").OK())
		late.ready()
		late.kill()
		cp1.kubectl("delete node worker2").OK()
		assert.Len(t, cp1.shim("ensure restore --force --test --from "+snapshot).Failed("quorum").Get("error.blockers"), 1, "nothing else speaks against it")

		t.Log("all has expired")
		m := cp1.timeMachine()
		m.agedCAs = map[string][]byte{}
		for _, h := range nodes {
			h.sh("systemctl stop kubelet").OK()
			m.expire(h)
			h.reboot()
		}
		expired := cp1.task("The CA has expired")
		expired.run(0, cp1).Reply().Failed("quorum")
		expired.changes(1, nodes[1])
		expired.changes(1, nodes[2])
		require.True(t, expired.run(0, cp1).Reply().OK)
		expired.changes(2, worker)
		untilItHolds(nodes, ensuring("ca"))
		for _, h := range nodes {
			h.ready()
		}
		cp1.isAsInherited()
	})
}

func TestWayBackFromAnUpgrade(t *testing.T) {
	onEach(t, func(t *testing.T, l *lab) {
		nodes := l.inherited(1, 1)
		cp1, worker := nodes[0], nodes[1]
		back := cp1.runbook("An upgrade went wrong")
		const upgrade = "upgrade v" + newest
		for _, run := range []func(){
			func() {
				for _, h := range nodes {
					h.shim("ensure " + upgrade).Succeeded(true)
					h.sh("systemctl restart kubelet").OK()
					cp1.keepsAnswering()
				}
				cp1.refuses("", "restore --force --with-version --from "+back.snapshot, "version_skew")
				assert.Contains(t, cp1.refuses("", "upgrade v"+previous, "version_skew").Error.Hint, "--with-version")
			},
			func() { cp1.interrupt("", upgrade, `Mov(ed|ing) new manifest to .*kube-controller-manager`, true) },
		} {
			back.snapshot = cp1.shim("ensure snapshot").Str("result.snapshot.path")
			cp1.kubectl("create configmap later").OK()
			for _, h := range nodes {
				h.install(newest)
			}
			run()
			for _, h := range nodes {
				h.install(previous)
			}
			back.changes(0, cp1)
			back.run(1, worker).OK()
			back.run(0, cp1).Reply().Succeeded(false)
			for _, h := range nodes {
				h.eventually(`kubeadm-shim status --json | jq -e '.result | .healthy and .drift == [] and all(.versions[]; . == "v` + previous + `")'`)
			}
			assert.Contains(t, cp1.sh("kubeadm-shim status --json | jq -r .result.etcd.members[0].version").OK(), "3.6.")
			assert.Empty(t, cp1.kubectl("get configmap later --ignore-not-found").OK())
			cp1.isAsInherited()
		}
	}, previous)
}
