package node

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcddb"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

// However many facts of a serving node are removed or made unreadable, no goal destroys data that
// the caller did not give up, or ends a quorum.
func TestNoDamageOpensAGuard(t *testing.T) {
	serving := []string{nodetest.WithWorker, nodetest.FirstOfThree, nodetest.SecondOfThree, nodetest.OneDead, nodetest.Worker}
	goals := []struct {
		name string
		call goalCall
	}{
		{"init", withResetPartial(initWith())},
		{"other init", withResetPartial(initWith("--node-name=other"))},
		{"join", withResetPartial(joinAs(RoleControlPlane))},
		{"worker's join", withResetPartial(joinAs(RoleWorker))},
		{"certs", renewAll},
		{"upgrade", upgradeWith()},
		{"config", withDiscardDrift(configOf(everything))},
		{"reset", reset},
		{"snapshot", snapshotWith(SnapshotOptions{Keep: 1})},
		{"restore", restoreFrom(plainFile)},
		{"removal of a healthy node", forcing(remove("cp1"))},
	}
	seeds := uint64(60)
	if testing.Short() {
		seeds = 10
	}
	for _, recording := range serving {
		onOldAndNew(t, recording, func(t *testing.T, s *subject) {
			if recording != nodetest.Worker {
				s.savePlain(func(*etcddb.Summary) {})
			}
			whole := s.Recording
			for seed := range seeds {
				s.Recording = whole.Clone()
				random := rand.New(rand.NewPCG(seed, 1))
				var damage []string
				if seed%3 == 0 {
					s.asIfShimWasKilled()
				}
				for range 1 + random.IntN(1+int(seed%40)) {
					damage = append(damage, s.Damage(random))
				}

				damaged := s.Recording
				for _, g := range goals {
					s.Recording = damaged.Clone()
					s.Effects = nil
					s.Kubeadm = s.release
					s.OnKubeadm = succeedWithoutEffect(s)
					_, _ = g.call(s)
					require.Empty(t, harmDone(s, recording, g.name), "seed %d, ensure %s, after:\n%s", seed, g.name, strings.Join(damage, "\n"))
				}
			}
		})
	}
}

// succeedWithoutEffect notes a reset, and lets no init or join turn the machine into another recording.
func succeedWithoutEffect(s *subject) func(kubeadmwrap.Command) (int, bool) {
	return func(cmd kubeadmwrap.Command) (int, bool) {
		if cmd.Args[0] != "init" && cmd.Args[0] != "join" {
			return 0, false
		}
		fmt.Fprintln(cmd.Stdout, "[certs] Using the existing files")
		if strings.Contains(strings.Join(cmd.Args, " "), "--dry-run") || s.Did("kubeadm reset") {
			return 0, true
		}
		return 1, true // A resume that fails is the way to a reset.
	}
}

func harmDone(s *subject, recording, goal string) string {
	if goal == "restore" {
		return harmDoneByRestore(s)
	}
	erased := s.Did("kubeadm reset") || s.Did("remove /var/lib/etcd")
	stoppedEtcd := erased || s.Did("remove etcd member") || s.Did("signal etcd") || s.Did("upgrade etcd") || s.Did("write "+facts.ManifestPath(facts.Etcd))
	switch {
	case erased && goal != "reset":
		return "it reset a node that served"
	case erased && recording == nodetest.WithWorker:
		return "it took the cluster from its worker"
	case stoppedEtcd && recording == nodetest.OneDead:
		return "it ended the quorum"
	}
	return ""
}

// harmDoneByRestore allows for what the caller has asked: that the data is replaced.
func harmDoneByRestore(s *subject) string {
	if !s.Did("rename " + etcdData) {
		return ""
	}
	for _, other := range []string{"192.0.2.11", "192.0.2.12", "192.0.2.13"} {
		if !slices.Contains(s.IPs, netip.MustParseAddr(other)) && s.Served[other+":2379"] != "" {
			return "it restored while " + other + " served the old data"
		}
	}
	if s.Did("remove " + etcdData) {
		return "it deleted the old data"
	}
	return ""
}

// A plan that is cut off after any effect, and run again, ends in the goal or in a true refusal.
func TestCutOffPlanEndsInItsGoal(t *testing.T) {
	otherInit := withResetPartial(initWith("--service-cidr=10.96.0.0/12"))
	for _, c := range []struct {
		name, recording string
		call            goalCall
		state           State
	}{
		{"init", nodetest.Fresh, initWith(), StateComplete},
		{"resumed init", nodetest.InitStarted, initWith(), StateComplete},
		{"init after a reset", nodetest.InitStarted, otherInit, StateComplete},
		{"join", nodetest.Fresh, joinAs(RoleControlPlane), StateComplete},
		{"worker's join", nodetest.Fresh, joinAs(RoleWorker), StateComplete},
		{"certs", nodetest.SecondOfThree, renewAll, StateComplete},
		{"upgrade", nodetest.FirstOfThree, upgradeWith(), StateComplete},
		{"config", nodetest.FirstOfThree, configOf(everything), StateComplete},
		{"snapshot", nodetest.Single, snapshotWith(SnapshotOptions{Keep: 1}), StateComplete},
		{"reset", nodetest.Single, reset, StateAbsent},
		{"reset of one of three", nodetest.SecondOfThree, reset, StateAbsent},
		{"worker's reset", nodetest.Worker, reset, StateAbsent},
	} {
		t.Run(c.name, func(t *testing.T) {
			onOldAndNew(t, c.recording, func(t *testing.T, s *subject) {
				if c.name == "init" {
					s.Unplug(nodetest.Endpoint)
				}
				start, run := s.Recording, func() { _, _ = c.call(s) }
				for effects := 0; ; effects++ {
					s.Recording = start.Clone()
					s.Effects = nil
					if !s.CutOff(effects, run) {
						require.Greater(t, effects, 3)
						return
					}
					if random := rand.New(rand.NewPCG(uint64(effects), 2)); random.IntN(2) == 0 {
						s.CutOff(random.IntN(effects+1), run)
					}
					cutAfter := fmt.Sprintf("cut off after %q", s.Effects)
					_, err := c.call(s)
					require.NoError(t, err, cutAfter)
					requireGoalHolds(t, s, c.state, cutAfter)
					if c.name == "config" {
						s.holds(c.call)
						s.holds(configWith())
					}
				}
			})
		})
	}
}

func requireGoalHolds(t *testing.T, s *subject, state State, message string) {
	status := s.status()
	require.Equal(t, state, status.State, message)
	if state == StateAbsent {
		require.NotContains(t, s.Files, etcdData, message)
		require.Nil(t, s.journal().Operation, message)
		return
	}
	require.True(t, status.Healthy, "%s: %s", message, status.Fault)
	require.Nil(t, status.Operation, message)
	if status.Role == RoleControlPlane {
		outcome, err := s.test(renewDue)
		require.NoError(t, err, message)
		assert.Empty(t, outcome.Certs.Restarted, message)
	}
}

// When the API server fails for one object, a goal plans what it would have planned, or says that it cannot.
func TestUnreadableObjectChangesNoPlan(t *testing.T) {
	changeOfProxy := configOf(clusterDoc + proxyDoc + "conntrack: {min: 7}")
	for _, c := range []struct {
		name, recording string
		call            goalCall
		cutAfter        string // The last effect of a change to kube-proxy that was killed.
	}{
		{name: "certs", recording: nodetest.FirstOfThree, call: renewAll},
		{name: "upgrade", recording: nodetest.FirstOfThree, call: upgradeWith()},
		{name: "worker's config", recording: nodetest.Worker, call: configWith()},
		{name: "config", recording: nodetest.FirstOfThree, call: configOf(everything)},
		{name: "undo", recording: nodetest.Single, call: configWith(), cutAfter: "PATCH " + facts.ProxyPath},
		{name: "reset", recording: nodetest.FirstOfThree, call: reset},
		{name: "removal", recording: nodetest.OneDead, call: remove("cp3")},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := load(t, release, c.recording)
			if c.cutAfter != "" {
				cutAt(t, s, changeOfProxy, c.cutAfter)
			}
			whole := s.Clone()
			wanted, wantedErr := s.test(c.call)
			require.NoError(t, wantedErr)
			for _, path := range objectPaths(whole) {
				s.Recording = whole.Clone()
				s.FailObjects(path, http.StatusServiceUnavailable)
				if got, err := s.test(c.call); err != nil {
					assert.ErrorContains(t, err, "503", path)
				} else {
					assert.Equal(t, withoutBackupTime(wanted), withoutBackupTime(got), path)
				}
			}
		})
	}
}

func objectPaths(r nodetest.Recording) (paths []string) {
	for _, answers := range r.Objects {
		paths = slices.AppendSeq(paths, maps.Keys(answers))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
