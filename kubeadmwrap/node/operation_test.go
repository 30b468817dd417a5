package node

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

func codesOf(e kubeadmwrap.Error) (codes []kubeadmwrap.Code) {
	for _, blocker := range e.Blockers {
		codes = append(codes, blocker.Code)
	}
	return codes
}

// killInFatalChange leaves a change open whose API server cannot start.
func (s *subject) killInFatalChange() {
	cutAt(s.t, s, configOf(failingChanges[facts.APIServer]), "write "+facts.ManifestPath(facts.APIServer))
	require.Equal(s.t, &Operation{Goal: "config", Stage: "try"}, s.status().Operation)
}

func TestOpenChangeKeepsOtherGoalsAway(t *testing.T) {
	s := load(t, release, nodetest.Single)
	before := s.configuration()
	s.killInFatalChange()
	for _, other := range []goalCall{renewAll, renewDue, upgradeTo(release), initWith(), joinAs(RoleControlPlane)} {
		refusal := s.refuses(other, ErrOperationOpen)
		assert.Equal(t, "run `kubeadm-shim ensure config` first", refusal.Hint)
		assert.False(t, refusal.Retryable)
	}
	assert.False(t, s.changes(snapshotWith(SnapshotOptions{})).Snapshot.Good)

	_, err := configWith()(s)
	require.NoError(t, err)
	assert.Equal(t, before, s.configuration())
	s.changes(renewAll)
}

func TestInitHoldsDuringAChange(t *testing.T) {
	s := load(t, release, nodetest.Single)
	cutAt(t, s, configWith("--scheduler-extra-args=v=2"), "write "+facts.ManifestPath(facts.Scheduler))
	assertWarns(t, s.holds(initWith()).Warnings, "ensure config")
	assert.Equal(t, "config", s.status().Operation.Goal)
}

func TestWhatHasExpiredIsRenewedDuringAChange(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.killInFatalChange()
	s.Expire(facts.AdminConf, -time.Hour)
	s.Expire(pki+"/front-proxy-client.crt", -time.Hour)
	assert.Equal(t, []string{"front-proxy-client", "admin.conf"}, s.changes(renewAll).Certs.Renewed)
	assert.Equal(t, "config", s.status().Operation.Goal)

	_, err := configWith()(s)
	require.NoError(t, err)
	assert.Empty(t, s.status().Fault)
}

func TestUndoPutsBackAManifestBesideACertificateThatWasRenewed(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.killInFatalChange()
	s.Expire(pki+"/apiserver.crt", 9000*time.Hour)
	key := s.Files[pki+"/apiserver.key"].Text

	outcome, _ := withDiscardDrift(configWith("--apiserver-cert-extra-sans=api.example"))(s)
	assertWarns(t, outcome.Warnings, "apiserver.crt is left as it is")
	assert.Equal(t, key, s.Files[pki+"/apiserver.key"].Text)
	assert.Empty(t, s.status().Fault)
}

func TestRestoreIsAWayOutOfAChange(t *testing.T) {
	s := load(t, release, nodetest.Single)
	taken := s.takeSnapshot()
	before := s.configuration()
	s.killInFatalChange()
	s.changes(restoreFrom(taken))
	assert.Equal(t, before, s.configuration())
	assert.Empty(t, s.status().Fault)
}

func TestSnapshotLeavesARenewalOpen(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.GiveCAKey()
	s.expireKubelet()
	cutAt(t, s, renewDue, "link ")
	s.changes(snapshotWith(SnapshotOptions{}))
	assert.Equal(t, []string{"restart kubelet"}, s.changes(renewDue).Actions)
	assert.Empty(t, s.status().Fault)
}

func TestConfigIsAWayOutOfARenewalThatAComponentDoesNotSurvive(t *testing.T) {
	s := load(t, release, nodetest.Single)
	cutAt(t, s, renewAll, restartOf(facts.Scheduler))
	s.Stop(facts.Scheduler)
	change := configWith("--scheduler-extra-args=v=2")
	s.Time = s.journal().Operation.Started.Add(time.Minute)
	s.refuses(change, ErrOperationOpen)
	s.Time = s.Time.Add(time.Hour)
	s.changes(change)
}

func TestUndoThatWasCutOffStillRestartsTheAPIServer(t *testing.T) {
	s := load(t, release, nodetest.Single)
	change := configOf(failingEtcd)
	start := s.Clone()
	s.isRolledBack(change)
	effects := len(s.Effects) - 1
	for s.Effects[effects] != restartOf(facts.Etcd) {
		effects--
	}
	effects++
	s.Recording = start
	require.True(t, s.CutOff(effects, func() { _, _ = change(s) }))
	assert.Equal(t, []string{"restart kube-apiserver"}, s.changes(configWith()).Actions)
}

func TestRestoreAgainThatWasCutOffIsNotTakenForTheEarlierOne(t *testing.T) {
	s := load(t, release, nodetest.Single)
	taken := s.takeSnapshot()
	s.changes(restoreFrom(taken))
	s.Put(database, "later writes")
	s.Time = s.Time.Add(time.Hour)
	s.Effects = nil
	cutAt(t, s, restoreWith(RestoreOptions{From: taken, Force: true, Again: true}), "rename "+facts.ManifestPath(facts.Scheduler))
	assert.Contains(t, s.refuses(renewAll, ErrOperationOpen).Hint, "ensure restore --force --from "+taken)
	s.changes(restoreFrom(taken))
	assert.NotEqual(t, "later writes", s.Files[database].Text)
}

func TestEveryBlockerComesAtOnce(t *testing.T) {
	s := load(t, release, nodetest.OneDead)
	unconfirmed := func(s *subject) (*Outcome, error) { return s.node.EnsureReset(t.Context(), ResetOptions{}) }
	refusal := s.refuses(unconfirmed, kubeadmwrap.ErrNeedsConfirmation)
	assert.Equal(t, []kubeadmwrap.Code{kubeadmwrap.ErrNeedsConfirmation, ErrQuorum}, codesOf(refusal))
	assert.False(t, refusal.Retryable)

	refusal = s.refuses(reset, ErrQuorum)
	assert.Empty(t, refusal.Blockers)
	assert.True(t, refusal.Retryable)

	s.addFlagByHand(facts.Scheduler, "--v=7")
	s.Put("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--dynamic-config-dir=/d\n")
	refusal = s.refuses(upgradeWith(), ErrQuorum)
	assert.Equal(t, []kubeadmwrap.Code{ErrQuorum, ErrUpgradeBlocked, ErrDrift}, codesOf(refusal))
	assert.False(t, refusal.Retryable)
}

func TestDecidingSignsNothing(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.Files[pki+"/ca.key"] = nodetest.File{Text: "left out: the key of the CA"}
	s.OnScratch = func(name, text string) { assert.NotContains(t, text, "the key of the CA", name) }
	outcome, err := s.test(configOf(everything))
	require.NoError(t, err)
	assert.Contains(t, outcome.Actions, "reconfigure etcd, and kube-apiserver with it")
}

func TestConfigWarnsOfWhatTheClusterLacksEachTime(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.holds(configWith())
	s.FailObjects("cluster-info", 404)
	assertWarns(t, s.holds(configWith()).Warnings, "cluster-info")
}

type namedCall struct {
	name string
	call goalCall
}

// dayTwo returns each goal that a control plane can be given. The restore is of a snapshot that it takes now.
func (s *subject) dayTwo() []namedCall {
	return []namedCall{
		{"certs", renewAll},
		{"config", merging(configOf(everything))},
		{"fatal config", merging(configOf(failingChanges[facts.APIServer]))},
		{"upgrade", func(s *subject) (*Outcome, error) {
			defer func() { s.Kubeadm = s.release }()
			return upgradeWith()(s)
		}},
		{"snapshot", snapshotWith(SnapshotOptions{Keep: 1, Dir: "/var/timer"})},
		{"restore", restoreFrom(s.takeSnapshot())},
		{"init", withResetPartial(initWith())},
		{"join", withResetPartial(joinAs(RoleControlPlane))},
		{"remove", remove("gone")},
		{"reset", reset},
	}
}

// Each goal is cut off after each effect. Any other goal runs, and then the first again.
func TestAnyGoalMayComeBetweenTwoRuns(t *testing.T) {
	t.Parallel()
	for i, g := range load(t, nodetest.Newest, nodetest.Single).dayTwo() {
		t.Run(g.name, func(t *testing.T) {
			t.Parallel()
			s := load(t, nodetest.Newest, nodetest.Single)
			goals := s.dayTwo()
			s.Put(etcdData+"/wal/precious", "the cluster's data")
			start, random := s.Recording, rand.New(rand.NewPCG(uint64(i), 3))
			for effects := 0; ; effects++ {
				s.Recording = start.Clone()
				s.Effects = nil
				if !s.CutOff(effects, func() { _, _ = goals[i].call(s) }) {
					return
				}
				cut, cutAfter, others := s.Recording, s.Effects, random.Perm(len(goals))[:3]
				isInDraft := effects > 0 && strings.Contains(cutAfter[effects-1], "unfinished") // Such cuts are all alike.
				if isInDraft || testing.Short() {
					others = others[:1]
				}
				for _, j := range others {
					s.Recording = cut.Clone()
					s.Time = s.Time.Add(time.Second)
					requireGoalSurvives(s, goals[i], goals[j], fmt.Sprintf("cut off after %q, then %s", cutAfter, goals[j].name))
				}
			}
		})
	}
}

func requireGoalSurvives(s *subject, first, other namedCall, message string) {
	t := s.t
	open := s.status().Operation
	_, otherErr := other.call(s)
	if errors.Is(otherErr, ErrOperationOpen) {
		require.Equal(t, open, s.status().Operation, message)
		require.ErrorContains(t, errors.New(requireCode(t, otherErr, ErrOperationOpen).Hint), "ensure "+open.Goal, message)
	}
	s.Time = s.Time.Add(time.Second)
	_, err := first.call(s)

	status := s.status()
	switch {
	case first.name == "reset" || (other.name == "reset" && otherErr == nil && first.name != "restore"):
		require.Equal(t, StateAbsent, status.State, message)
		require.NotEmpty(t, s.filesWith(nodetest.Snapshot), "%s: no backup", message)
		return
	case first.name == "fatal config" && errors.Is(err, ErrRolledBack):
	case other.name == "upgrade" && otherErr == nil && errors.Is(err, ErrVersionSkew): // It has the kubeadm of the release before.
	default:
		require.NoError(t, err, message)
	}
	require.Empty(t, status.Fault, message)
	require.Nil(t, status.Operation, message)
	if other.name != "reset" {
		require.NotEmpty(t, s.filesWith("the cluster's data"), message)
	}
}

// On a node with random damage, or with a goal cut off, a test lists the actions that the run then takes.
func TestTestListsWhatTheRunDoes(t *testing.T) {
	for _, recording := range []string{nodetest.Single, nodetest.FirstOfThree} {
		onOldAndNew(t, recording, func(t *testing.T, s *subject) {
			goals := slices.DeleteFunc(s.dayTwo(), func(g namedCall) bool { return g.name == "fatal config" })
			start, compared := s.Recording, 0
			for seed := range uint64(24) {
				s.Recording = start.Clone()
				random := rand.New(rand.NewPCG(seed, 4))
				switch seed % 3 {
				case 0:
					s.Damage(random)
				case 1:
					s.CutOff(random.IntN(30), func() { _, _ = goals[random.IntN(len(goals))].call(s) })
				case 2:
					s.Expire([]string{facts.AdminConf, facts.SchedulerConf, pki + "/apiserver.crt", pki + "/etcd/server.crt"}[random.IntN(4)], -time.Hour)
					s.Stop([]string{facts.Kubelet, facts.Scheduler, "none"}[random.IntN(3)])
				}
				found := s.Recording
				for _, g := range goals {
					s.Recording = found.Clone()
					compared += compareTestAndRun(s, g, seed)
				}
			}
			assert.Greater(t, compared, 40)
		})
	}
}

// compareTestAndRun returns 1 if both have had actions to compare.
func compareTestAndRun(s *subject, g namedCall, seed uint64) int {
	tested, testErr := s.test(g.call)
	outcome, err := g.call(s)
	message := fmt.Sprintf("seed %d, %s: %v, %v", seed, g.name, testErr, err)
	switch {
	case testErr != nil && !tested.Changed:
		require.Error(s.t, err, message)
		require.Empty(s.t, outcome.Actions, message)
		return 0
	case err != nil: // It may meet damage that no test can see.
		return 0
	case strings.HasPrefix(tested.Comment, "Would undo"): // What follows the undo can be decided only after it.
		outcome.Actions = outcome.Actions[:len(tested.Actions)]
	}
	require.Equal(s.t, tested.Actions, outcome.Actions, message)
	return min(1, len(tested.Actions))
}
