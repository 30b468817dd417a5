package node

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

// callsThatTakeTurns stop or remove an etcd member or an API server.
var callsThatTakeTurns = map[string]goalCall{
	"certs":                renewAll,
	"config of etcd":       configOf(clusterDoc + "etcd: {local: {extraArgs: {max-wals: '7'}}}"),
	"config of API server": configWith("--apiserver-extra-args=event-ttl=2h"),
	"upgrade":              upgradeWith(),
	"reset":                reset,
	"remove":               forcing(remove("cp3")),
}

func TestControlPlanesTakeTurns(t *testing.T) {
	for name, call := range callsThatTakeTurns {
		t.Run(name, func(t *testing.T) {
			s := load(t, release, nodetest.SecondOfThree)
			s.Turn = "cp1"
			assert.Contains(t, requireBusy(s, call).Message, "turn of cp1")
			_, err := s.test(call)
			assert.NoError(t, err, "a test does not wait")

			free := s.Time.Add(10 * time.Minute)
			s.OnSleep = func() {
				if s.Turn == "cp1" && s.Time.After(free) {
					assert.Empty(t, s.Effects)
					s.Turn = ""
				}
			}
			s.OnEffect = func() { assert.Equal(t, "cp2", s.Turn) }
			_, err = call(s)
			require.NoError(t, err)
			assert.Empty(t, s.Turn)
		})
	}
}

func requireBusy(s *subject, call goalCall) kubeadmwrap.Error {
	s.t.Helper()
	_, err := call(s)
	require.Empty(s.t, s.Effects)
	return requireCode(s.t, err, ErrBusy)
}

func TestQuorumIsCheckedOnceTheTurnHasCome(t *testing.T) {
	for _, name := range []string{"certs", "config of etcd", "upgrade", "reset"} {
		s := load(t, release, nodetest.SecondOfThree)
		s.Turn = "cp3"
		s.OnSleep = func() { // It dies in its turn.
			s.Unplug("192.0.2.13")
			s.Turn = strings.TrimPrefix(s.Turn, "cp3")
		}
		_, err := callsThatTakeTurns[name](s)
		requireCode(t, err, ErrQuorum)
		assert.Empty(t, s.Effects, name)
		assert.Empty(t, s.Turn, name)
	}
}

func TestMemberThatIsDownInItsTurnIsNotTakenForDead(t *testing.T) {
	s := load(t, release, nodetest.SecondOfThree)
	up := s.Clone()
	s.Turn = "cp3"
	s.Unplug("192.0.2.13")
	s.OnSleep = func() {
		s.EtcdCalls = up.EtcdCalls
		s.Turn = strings.TrimPrefix(s.Turn, "cp3")
	}
	_, err := remove("cp3")(s)
	requireCode(t, err, kubeadmwrap.ErrNeedsConfirmation)
}

func TestWhatStopsNoServerNeedsNoTurn(t *testing.T) {
	s := load(t, release, nodetest.SecondOfThree)
	s.Turn = "cp1"
	s.changes(configWith("--scheduler-extra-args=v=2"))
	s.takeSnapshot()
	s.holds(renewDue)
	assert.Equal(t, "cp1", s.Turn)
}

func TestRunTakesOverTheTurnOfOneThatWasKilledHere(t *testing.T) {
	s := load(t, release, nodetest.SecondOfThree)
	s.Turn = "cp2"
	s.changes(renewAll)
	assert.Empty(t, s.Turn)
}

func TestTurnIsNoObstacleWhereNothingServes(t *testing.T) {
	for _, name := range []string{"restore", "reset"} {
		s := load(t, release, nodetest.FirstOfThree)
		call := map[string]goalCall{"restore": restoreFrom(s.takeSnapshot()), "reset": resetWith(ResetOptions{LastControlPlane: true})}[name]
		s.loseQuorum()
		s.Turn = "cp2" // Without a quorum it never runs out.
		var progress strings.Builder
		s.node.Client.Progress = &progress
		s.changes(call)
		assert.NotContains(t, progress.String(), "turn")
	}
}

func TestMembersOfAFullEtcdGoByTheirIDs(t *testing.T) {
	waitsOf := map[uint64]time.Duration{}
	for _, recording := range []string{nodetest.FirstOfThree, nodetest.SecondOfThree} {
		s := load(t, release, recording)
		s.EtcdIsFull = true
		s.Tick = time.Second
		began := s.Time
		id, err := strconv.ParseUint(s.member(s.status().Name).ID, 16, 64)
		require.NoError(t, err)
		s.OnEffect = func() {
			if !s.Did("write " + facts.ManifestPath(facts.Etcd)) {
				waitsOf[id] = s.Time.Sub(began)
			}
		}
		_, err = callsThatTakeTurns["config of etcd"](s)
		require.NoError(t, err)
	}
	ids := slices.Sorted(maps.Keys(waitsOf))
	assert.GreaterOrEqual(t, waitsOf[ids[1]]-waitsOf[ids[0]], 30*time.Second)
}
