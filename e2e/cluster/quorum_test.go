//go:build cluster

package cluster

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
)

// followHint runs the command that removes an etcd member, as a refusal gives it.
func (h host) followHint(refusal *shimtest.Reply) {
	h.t.Helper()
	command := regexp.MustCompile(`kubeadm-shim ensure remove \w+`).FindString(refusal.Error.Hint)
	require.NotEmpty(h.t, command, refusal.Error.Hint)
	h.sh(command).Reply().Succeeded(true)
}

func TestQuorum(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		cp1, cp2, cp3, spare := l.up("cp1"), l.up("cp2"), l.up("cp3"), l.up("spare")
		cp1.shim("ensure " + l.initArgs()).Succeeded(true)
		info := cp1.shim("join-info --control-plane").Text
		const join = "join --stdin --control-plane"
		for _, h := range []host{cp2, cp3} {
			h.feed(info, "ensure "+join).Succeeded(true)
			h.settled()
		}
		assert.EqualValues(t, 1, cp1.ready().Get("result.etcd.can_lose"))
		spare.refuses("", l.initArgs(), "other_cluster")

		t.Log("one of three is dead")
		cp3.kill()
		cp2.eventually("kubeadm-shim status --json | jq -e '.ok and ([.result.etcd.members[].healthy] == [true, true, false])'")
		status := cp2.ready()
		assert.EqualValues(t, 0, status.Get("result.etcd.can_lose"))
		assert.Equal(t, "cp3", status.Str("result.etcd.members.2.name"))
		assert.Contains(t, status.Warnings[0], "cp3")
		for _, goal := range []string{"reset --force", "certs --min-valid 9000h", "upgrade --to v1.38.0"} {
			assert.Contains(t, cp2.refuses("", goal, "quorum").Error.Message, "cp3")
		}
		cp1.kubectl("create configmap still-takes-writes").OK()

		t.Log("it is replaced as the refusal says")
		blocked := spare.refuses(info, join, "quorum")
		assert.Contains(t, blocked.Error.Message, "cp3")
		cp1.followHint(blocked)
		spare.ensure(info, join)
		spare.settled()

		t.Log("a control plane is reinstalled, and keeps its address")
		cp2.sh("kubeadm reset --force --skip-phases remove-etcd-member; rm -rf /var/lib/etcd/member").OK()
		cp1.eventually("kubeadm-shim status --json | jq -e '.ok and .result.etcd.can_lose == 0'")
		stale := cp2.refuses(info, join, "quorum")
		assert.Contains(t, stale.Error.Message, "cp2")
		cp1.followHint(stale)

		t.Log("the member behind the endpoint leaves")
		assert.Empty(t, cp1.ensure("", "reset --force").Str("result.backup"))
		cp1.sh("test ! -e /var/lib/etcd/member").OK()
		spare.eventually("kubeadm-shim status --json | jq -e '[.result.etcd.members[] | [.name, .healthy]] == [[\"spare\", true]]'")
	})
}
