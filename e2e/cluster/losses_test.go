//go:build cluster

package cluster

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
)

// restartAPIServer ends the process by hand, and waits for the next one.
func (h host) restartAPIServer() {
	h.t.Helper()
	h.sh(crictl + "stop --timeout 0 $(" + crictl + "ps -q --name ^kube-apiserver$)").OK()
	h.eventually("curl -skf https://127.0.0.1:6443/livez")
}

func TestKeysAreKept(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		cp1 := l.inherited(1, 0)[0]
		const change = "config --merge --apiserver-extra-args event-ttl=2h"
		isGood := func() any { return cp1.shim("ensure snapshot --keep 1").Succeeded(true).Get("result.snapshot.good") }
		require.Equal(t, true, isGood())

		t.Log("the file is edited in place")
		for _, edited := range []string{
			encryptionWith("key2"),
			strings.Replace(encryptionWith("key2"), "name: key2", "name: key1", 1),
			strings.Replace(encryptionWith("key1"), "[secrets]", "[events]", 1),
		} {
			cp1.write(encryptionPath, edited)
			cp1.sh("touch -d yesterday " + encryptionPath).OK()
			cp1.refuses("", change, "immutable")
			cp1.refuses("", "certs --min-valid 9000h", "immutable")
			assert.Equal(t, false, isGood())
		}
		cp1.sh("grep -rq key1key1 /var/backups/kubeadm-shim/snapshots").OK()

		t.Log("each provider, on every kind of object")
		entry := func(resource, provider, key string) string {
			return fmt.Sprintf("- {resources: ['%s'], providers: [{%s: {keys: [{name: %s, secret: %sAAA=}]}}, {identity: {}}]}\n", resource, provider, key, strings.Repeat(key, 10))
		}
		everything := "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources:\n" +
			entry("secrets", "aescbc", "key1") + entry("*.apps", "aesgcm", "key3") + entry("things.site.example", "aescbc", "key4") + entry("*.*", "secretbox", "key5")
		cp1.write(encryptionPath, everything)
		cp1.ensure("", change)
		cp1.pipe(thingDefinition, kubectl+"create -f -").OK()
		cp1.eventually(`echo '{"apiVersion": "site.example/v1", "kind": "Thing", "metadata": {"name": "one"}}' | ` + kubectl + "create -f -")
		cp1.sh(kubectl + "label --all --all-namespaces --overwrite $(" + kubectl + "api-resources --verbs patch,list -o name | grep -v ^events | paste -sd,) rewritten=yes || true").OK()
		require.Equal(t, true, isGood())
		for key, object := range map[string]string{"key3": "aesgcm key key3", "key4": "/registry/site.example/things/one", "key5": "secretbox key key5"} {
			cp1.write(encryptionPath, strings.Replace(everything, key+key, "key0key0", 1))
			assert.Contains(t, cp1.refuses("", "certs --min-valid 9000h", "immutable").Error.Message, object)
		}

		t.Log("the key of one object is lost for good")
		cp1.write(encryptionPath, strings.Replace(everything, "key4key4", "key0key0", 1))
		cp1.restartAPIServer()
		cp1.eventually("kubeadm-shim ensure certs --min-valid 9000h --test | jq -e .ok")
		assert.Equal(t, false, isGood())
	})
}

const thingDefinition = `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "things.site.example"},
	"spec": {"group": "site.example", "scope": "Cluster", "names": {"plural": "things", "kind": "Thing"},
		"versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}`

func TestSettingsAndSnapshotsAreKept(t *testing.T) {
	onEach(t, func(t *testing.T, l *lab) {
		cp1 := l.up("cp1")
		cp1.initLivedIn(endpoint)
		cp1.settled()
		taken := cp1.shim("ensure snapshot --dir /var/lib/etcd/backups").Succeeded(true).Str("result.snapshot.path")
		cp1.sh(etcdctl + "snapshot save /var/lib/etcd/plain.db").OK()

		t.Log("the manual's fragments")
		for _, fragment := range shimtest.CodeBlocks(t, "docs/changing-a-cluster.md", "yaml") {
			if !strings.HasPrefix(fragment, "apiVersion") {
				fragment = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n" + fragment
			}
			cp1.write(configPath, strings.Replace(fragment, "maxPods", "podPidsLimit", 1))
			cp1.refuses("", configure, "would_remove")
			require.True(t, cp1.shim("ensure --merge "+configure).OK)
			cp1.shim("ensure --merge " + configure).Succeeded(false)
		}
		cp1.hasLostNothing()
		assert.NotContains(t, cp1.kubectl("-n kube-system get configmap kubeadm-shim-history -o yaml").OK(), "an-open-secret")

		t.Log("they go back with the data, and the node keeps them")
		assert.NotEmpty(t, cp1.shim("ensure restore --force --test --from /var/lib/etcd/plain.db").Succeeded(true).Get("result.config.changes"))
		restored := cp1.shim("ensure restore --force --from " + taken).Succeeded(true)
		assert.Contains(t, warnings(restored), "api.example")
		cp1.settled()
		cp1.refuses("", "config", "drift")
		cp1.sh(regexp.MustCompile("kubeadm-shim ensure config [^`]+").FindString(restored.Str("result.next_steps.0"))).Reply().Succeeded(true)
		cp1.shim("ensure config").Succeeded(false)
		assert.Contains(t, cp1.servedNames(), "api.example")
		assert.Equal(t, true, cp1.shim("ensure snapshot").Succeeded(true).Get("result.snapshot.good"))

		t.Log("the data is moved by hand, and the hint is followed")
		cp1.halt()
		cp1.sh("mkdir /var/lib/moved; cp -a /var/lib/etcd/member /var/lib/moved; sed -i 's,path: /var/lib/etcd$,path: /var/lib/moved,' /etc/kubernetes/manifests/etcd.yaml; systemctl start kubelet").OK()
		cp1.settled()
		cp1.kubectl("create configmap moved").OK()
		cp1.install(nextRelease[l.release])
		upgrade := "upgrade v" + nextRelease[l.release]
		assert.Contains(t, cp1.refuses("", upgrade+" --discard-drift", "immutable").Error.Hint, "etcd.local.dataDir to /var/lib/moved")
		cp1.sh(kubectl + "-n kube-system get configmap kubeadm-config -o yaml | sed 's,dataDir: .*,dataDir: /var/lib/moved,' | " + kubectl + "replace -f -").OK()
		cp1.shim("ensure " + upgrade).Succeeded(true)
		cp1.kubectl("get configmap moved").OK()
		cp1.hasLostNothing()

		t.Log("a reset leaves the snapshots in etcd's directory, and an init can follow")
		cp1.sh("mv /var/lib/etcd/{backups,plain.db} /var/lib/moved").OK()
		cp1.ensure("", "reset --force")
		assert.Equal(t, "backups plain.db", cp1.sh("ls /var/lib/moved | xargs").OK())
		cp1.sh("rm -r /var/lib/etcd/member; mv /var/lib/moved/* /var/lib/etcd").OK()
		cp1.shim("ensure init --kubernetes-version v" + nextRelease[l.release]).Succeeded(true)
		cp1.sh("cd " + taken + "; sha256sum --check --quiet SHA256SUMS").OK()
	}, previous)
}

func TestObjectsWereDeletedOnThreeControlPlanes(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		const keys = "/etc/kubernetes/pki/encryption.yaml" // Where a reset deletes it.
		cp1, cp2, cp3 := l.up("cp1"), l.up("cp2"), l.up("cp3")
		cp1.write(keys, encryptionWith("key1"))
		cp1.write(configPath, l.configFile("apiServer: {extraArgs: {encryption-provider-config: "+keys+"}}", "", ""))
		cp1.shim("ensure init --config " + configPath).Succeeded(true)
		cp1.kubectl("create secret generic precious").OK()

		info := cp1.shim("join-info --control-plane").Text
		const join = "join --stdin --control-plane"
		assert.Contains(t, cp2.refuses(info, join, "unhealthy").Error.Message, keys)
		cp2.write(keys, encryptionWith("key2"))
		cp2.refuses(info, join, "immutable")
		cp2.write(configPath, "apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\n"+
			"nodeRegistration: {name: second, taints: [], kubeletExtraArgs: [{name: max-pods, value: '55'}]}\n")
		for _, h := range []host{cp2, cp3} {
			h.write(keys, encryptionWith("key1"))
			h.feed(info, "ensure "+join+map[host]string{cp2: " --config " + configPath}[h]).Succeeded(true)
			h.settled()
		}
		cp2.write("/etc/kubernetes/manifests/kube-vip.yaml", fmt.Sprintf(virtualIP, cp2.idleImage()))
		cp1.kubectl("label node second rack=7").OK()

		deleted := cp1.runbook("Objects were deleted, with several control planes")
		deleted.snapshot = cp1.shim("ensure snapshot").Succeeded(true).Str("result.snapshot.path")
		cp1.kubectl("delete secret precious").OK()
		assert.Len(t, deleted.run(0, cp1).Reply().Failed("quorum").Get("result.other_servers"), 4)
		deleted.changes(1, cp2)
		deleted.changes(1, cp3)
		deleted.changes(2, cp1)
		l.needsCgroupV2 = false // The runbook's join has to do without the flag.
		for _, h := range []host{cp2, cp3} {
			deleted.changes(3, h)
			h.settled()
			h.kubectl("--server https://" + h.run("", "addr", h.name).OK() + ":6443 get secret precious").OK()
		}
		assert.Equal(t, "7 55", cp1.kubectl("get node second -o jsonpath='{.metadata.labels.rack} {.status.capacity.pods}'").OK())
		assert.NotContains(t, cp1.kubectl("get node second -o jsonpath={.spec.taints}").OK(), "control-plane")
		cp2.sh("crictl ps --name kube-vip -q | grep .").OK()

		t.Log("nobody can log in to one of them")
		cp1.shim("ensure remove cp3 --force").Succeeded(true)
		assert.Len(t, cp1.ready().Get("result.etcd.members"), 2)
	})
}

func TestSnapshotOfTheReleasedShimIsRestored(t *testing.T) {
	onEach(t, func(t *testing.T, l *lab) {
		cp1 := l.up("cp1")
		cp1.sh("mkdir /var/root/old; tar -xf " + shimtest.StoredBy("c28a5b3").Path("snapshot.tar.gz") + " -C /var/root/old").OK()
		cp1.shim("ensure restore --force --from /var/root/old/snapshot-*").Succeeded(true)
		cp1.settled()
		cp1.hasLostNothing()

		t.Log("its history has a secret")
		const history = "-n kube-system get configmap kubeadm-shim-history -o yaml"
		require.Contains(t, cp1.kubectl(history).OK(), "an-open-secret")
		cp1.shim("ensure config").Succeeded(false)
		assert.NotContains(t, cp1.kubectl(history).OK(), "an-open-secret")
		assert.Equal(t, true, cp1.shim("ensure snapshot --dir /var/root/old --keep 1").Succeeded(true).Get("result.snapshot.good"))
	}, ofTheReleasedShims)
}
