package node

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

func remove(name string) goalCall {
	return func(s *subject) (*Outcome, error) { return s.node.EnsureRemove(s.t.Context(), name) }
}

func forcing(call goalCall) goalCall {
	return func(s *subject) (*Outcome, error) {
		s.node.ForceRemove = true
		defer func() { s.node.ForceRemove = false }()
		return call(s)
	}
}

func (s *subject) member(name string) EtcdMember {
	members := s.status().Etcd.Members
	i := slices.IndexFunc(members, func(m EtcdMember) bool { return m.Name == name })
	require.GreaterOrEqual(s.t, i, 0, name)
	return members[i]
}

func TestRemoveTakesOnlyWhatWasNamed(t *testing.T) {
	onEachRelease(t, nodetest.OneDead, func(t *testing.T, s *subject) {
		s.AddNode("cp3", "192.0.2.13")
		s.AddNode("cp33", "192.0.2.33")
		s.EditObjects("kubeadm-config", `"data":{`, `"data":{"ClusterStatus":"apiEndpoints:\n  cp1: {bindPort: 6443}\n  cp3: {bindPort: 6443}\nkind: ClusterStatus\n",`)
		assert.Equal(t, []Removal{}, s.holds(remove("cp")).Removed)

		want := []Removal{{"etcd_member", s.member("cp3").ID}, {"endpoint", "cp3"}, {"node", "cp3"}}
		assert.Equal(t, want, s.changes(remove("CP3")).Removed)
		assert.Len(t, s.status().Etcd.Members, 2)
		s.holds(remove("cp3"))
		assert.Equal(t, []Removal{{"node", "cp33"}}, s.changes(remove("cp33")).Removed)
	})
}

func TestRemoveNeverCostsTheQuorum(t *testing.T) {
	onEachRelease(t, nodetest.OneDead, func(t *testing.T, s *subject) {
		healthy := map[string]string{"cp1": "cp2", "cp2": "cp1"}[s.status().Name]
		s.AddNode(healthy, "192.0.2.99")
		refusal := s.refuses(remove(healthy), ErrQuorum)
		assert.Contains(t, refusal.Message, "cp3")
		assert.Contains(t, refusal.Hint, "ensure remove cp3")
	})
	s := load(t, release, nodetest.FirstOfThree)
	s.loseQuorum()
	assert.Contains(t, s.refuses(remove("cp3"), ErrQuorum).Hint, "ensure restore")
	s.Stop(facts.APIServer)
	s.refuses(remove("worker"), ErrQuorum)
	s.Unplug(":2379")
	s.refuses(remove("cp3"), ErrUnknownState)
}

func TestRemoveFindsAMemberThatNeverStarted(t *testing.T) {
	s := load(t, release, nodetest.OneDead)
	id := s.member("cp3").ID
	s.EditEtcd(`"name":"cp3",`, `"isLearner":true,`)
	unnamed := s.Clone()
	assertWarns(t, s.holds(remove("cp3")).Warnings, "ensure remove "+id)
	assert.Equal(t, []Removal{{"etcd_member", id}}, s.changes(remove(id)).Removed)

	s.Recording = unnamed
	s.AddNode("cp3", "192.0.2.13")
	assert.Equal(t, []Removal{{"etcd_member", id}, {"node", "cp3"}}, s.changes(remove("cp3")).Removed)
}

func TestRemoveLeavesAMemberOfAnotherNameAtThatAddress(t *testing.T) {
	s := load(t, release, nodetest.OneDead)
	s.AddNode("earlier", "192.0.2.13")
	assert.Equal(t, []Removal{{"node", "earlier"}}, s.changes(remove("earlier")).Removed)
}

func TestRemoveIsRefused(t *testing.T) {
	load(t, release, nodetest.Worker).refuses(remove("cp1"), ErrRoleMismatch)
	s := load(t, release, nodetest.FirstOfThree)
	for _, name := range []string{"cp1", s.member("cp1").ID, "", "../pods", "cp2,cp3"} {
		s.refuses(remove(name), kubeadmwrap.ErrUsage)
	}
	s.AddNode("cp3", "192.0.2.13")
	s.FailObjects("nodes/cp3", http.StatusInternalServerError)
	s.refuses(remove("cp3"), kubeadmwrap.ErrClusterUnreachable)
}

func TestRemoveLeavesAnExternalEtcdAlone(t *testing.T) {
	s := load(t, release, nodetest.FirstOfThree)
	s.AddNode("cp3", "192.0.2.13")
	s.moveEtcdOut()
	assert.Equal(t, []Removal{{"node", "cp3"}}, s.changes(remove("cp3")).Removed)
}

func TestLeaderHandsOverBeforeItLeaves(t *testing.T) {
	for _, recording := range []string{nodetest.FirstOfThree, nodetest.SecondOfThree} {
		onEachRelease(t, recording, func(t *testing.T, s *subject) {
			leads := s.member(s.status().Name).Leader
			s.changes(reset)
			handedOver, left := slices.Index(s.Effects, "hand over etcd's leadership"), slices.Index(s.Effects, "remove etcd member")
			assert.Equal(t, leads, handedOver >= 0)
			assert.Less(t, handedOver, left)
		})
	}
}

func TestRemoveEvictsAHealthyMemberOnlyByForce(t *testing.T) {
	s := load(t, release, nodetest.SecondOfThree)
	for _, name := range []string{"cp1", s.member("cp1").ID} {
		hint := s.refuses(remove(name), kubeadmwrap.ErrNeedsConfirmation).Hint
		assert.Regexp(t, "ensure reset.*pass --force", hint)
	}
	assert.Len(t, s.changes(forcing(remove("cp3"))).Removed, 1)

	s = load(t, release, nodetest.OneDead)
	s.refuses(forcing(remove("cp1")), ErrQuorum)
}

func TestRemoveNamesWhatWasPerhapsMeant(t *testing.T) {
	s := load(t, release, nodetest.OneDead)
	for _, answers := range s.Objects {
		answers["/api/v1/nodes?resourceVersion=0"] = nodetest.Answer{Code: http.StatusOK, Body: `{"items": [{"metadata": {"name": "worker7.example"}}]}`}
	}
	for name, meant := range map[string]string{"cp3.example": "have cp3, cp1 and cp2", "worker7": "worker7.example", "wrker7.example": "worker7.example"} {
		assertWarns(t, s.holds(remove(name)).Warnings, meant)
	}
	assert.Empty(t, s.holds(remove("gone")).Warnings)
}
