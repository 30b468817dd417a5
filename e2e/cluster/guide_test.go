//go:build cluster

package cluster

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/kubebin"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// guideMaster starts a master as docs/salt-guide.md wants it, and installs the formula.
func (l *lab) guideMaster(minions ...host) *master {
	m := l.masterWithDefaultRoots()
	m.adopt(minions...)
	m.sh("install " + shimtest.Binary() + " /usr/bin/kubeadm-shim; mkdir /usr/share/kubeadm-shim; cp -r " + repo.Path("salt") + " /usr/share/kubeadm-shim").OK()
	m.follow("Install the formula")
	m.write("/srv/pillar/lab.sls", "kubeadm_shim: {cluster: {"+strings.Join(forCgroupV1, ", ")+"}}\n")
	m.sh("sed -i 's/cluster,/cluster, lab,/' /srv/pillar/top.sls").OK()
	return m
}

// follow writes the files of one section of the guide and runs its commands, and returns what those print.
// An orchestration runs twice, and may change nothing the second time.
func (m *master) follow(heading string, variables ...string) (printed string) {
	m.t.Helper()
	page, err := os.ReadFile(repo.Path("docs", "salt-guide.md"))
	require.NoError(m.t, err)
	_, section, found := strings.Cut(string(page), "\n## "+heading+"\n")
	require.True(m.t, found, heading)
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$").FindAllStringSubmatch(section, -1) {
		language, text := block[1], block[2]
		if language == "yaml" {
			m.write(strings.Fields(text)[1], text)
			continue
		}
		script := strings.Join(append(variables, text), "\n")
		printed += m.salt(script).OK()
		if strings.Contains(text, "kubeadm.orchestrate") && !strings.Contains(text, "roll") {
			assert.NotRegexp(m.t, "Changed:|Plan:", m.salt(script).OK())
		}
	}
	return printed
}

func TestSaltGuide(t *testing.T) {
	shimtest.SaltDir(t)
	onEach(t, func(t *testing.T, l *lab) {
		nodes := l.inherited(1, 1)
		cp1, worker := nodes[0], nodes[1]
		cp1.kubectl("label node " + worker.nodeName() + " disk=ssd").OK()
		for _, h := range nodes { // The lab has no registry, so the next images come now.
			h.install(newest)
			h.install(l.release)
		}
		m := l.guideMaster(nodes...)
		m.listen()
		m.sh("install -Dt /srv/salt/kubernetes/v" + newest + " " + kubebin.Dir(newest) + "/{kubeadm,kubelet}").OK()

		const asItIs = "get nodes,configmaps -A -o json | jq -c '.items[] | [.metadata.labels, .metadata.annotations, .spec, .data]'; pgrep -x 'kube-apiserver|etcd|kubelet'"
		before := cp1.kubectl(asItIs).OK()
		assert.Regexp(t, `(?s)Done: orch.cluster.*MINION +NODE.*\nworker1 +worker1.site.example +worker +complete +yes +no `, m.follow("Take over the cluster"))
		assert.Equal(t, before, cp1.kubectl(asItIs).OK())
		pillar := m.sh("cat /srv/pillar/cluster.sls").OK()
		t.Log(pillar)
		assert.Regexp(t, "(?s)/etc/audit-policy.yaml.*`files`.*encryption.yaml.*`encryption`.*disk: ssd.*maxPods: 77", pillar)
		assert.NotContains(t, pillar, "an-open-secret")
		worker.sh("test ! -e /usr/local/sbin/kubeadm").OK()

		assert.Contains(t, m.follow("Change the audit policy"), "cp1: configured")
		cp1.kubectl("create configmap audited").OK()
		cp1.eventually("grep -q audited " + auditLog)

		assert.Contains(t, m.follow("Change the encryption key"), "cp1: encrypted")
		assert.Contains(t, cp1.sh(etcdctl+"get /registry/secrets/default/lived-in").OK(), "k8s:enc:aescbc:v1:key2")

		assert.Contains(t, m.follow("Upgrade"), "Done: orch.upgrade has finished")
		rebooted := rebootWhenAsked(cp1, worker)
		assert.Contains(t, m.follow("Reboot each node in turn"), "cp1, worker1: drain, maintain, uncordon")
		assert.Equal(t, []string{"cp1", "worker1"}, rebooted())
		assert.Equal(t, "cp1.site.example Ready control-plane v"+newest+" worker1.site.example Ready <none> v"+newest, cp1.nodes())

		snapshot := cp1.shim("ensure snapshot").Str("result.snapshot.path")
		cp1.kubectl("create configmap written-since").OK()
		m.follow("Take a snapshot, and restore it", "SNAPSHOT="+snapshot)
		assert.Empty(t, cp1.kubectl("get configmap written-since --ignore-not-found").OK())
		cp1.isAsInherited()
		m.hasKeptToItself(m.sh(`grep -oP 'secret: \K[^}]+' /srv/pillar/secrets.sls`).OK())
	}, previous)
}

func TestSaltGuideBuildsACluster(t *testing.T) {
	shimtest.SaltDir(t)
	onEach(t, func(t *testing.T, l *lab) {
		cp1, worker := l.bare("cp1"), l.bare("worker1")
		m := l.guideMaster(cp1, worker)
		nameTheEndpoint(cp1, worker)
		assert.Contains(t, m.follow("Build a new cluster"), "worker1: install the shim, joined")
		assert.Equal(t, "cp1 Ready control-plane v"+previous+" worker1 Ready <none> v"+previous, cp1.nodes())
		assert.Contains(t, cp1.servedNames(), "api.example")
	}, previous)
}

// rebootWhenAsked gives two nodes a `shutdown` that has the lab reboot them. On the first it never returns, and on the second it only
// schedules the reboot. The result says which have asked, once both have.
func rebootWhenAsked(first, second host) func() []string {
	var names []string
	done := make(chan struct{})
	for h, then := range map[host]string{first: "sleep 600", second: "mkdir -p /run/systemd/shutdown; touch /run/systemd/shutdown/scheduled"} {
		h.pipe("#!/bin/sh\ntouch /run/asked; "+then+"\n", "rm -f /usr/sbin/shutdown; install /dev/stdin /usr/sbin/shutdown").OK()
	}
	go func() {
		defer close(done)
		for _, h := range []host{first, second} {
			if h.sh("for _ in {1..900}; do test ! -e /run/asked || { sleep 10; exit; }; sleep 1; done; exit 1").Code != 0 {
				return
			}
			h.run("", "reboot", h.name)
			names = append(names, h.name)
		}
	}()
	return func() []string { <-done; return names }
}
