package node

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

func maintainEtcd(s *subject) (*Outcome, error) { return s.node.EnsureEtcd(s.t.Context()) }

func withQuota(bytes string) goalCall {
	return configOf(clusterDoc + "etcd: {local: {extraArgs: {quota-backend-bytes: '" + bytes + "'}}}")
}

// etcdEffects lists what was done to etcd, and "snapshot" for each of those.
func (s *subject) etcdEffects() string {
	var effects []string
	for _, effect := range s.Effects {
		if strings.HasPrefix(effect, "rename /var/backups/kubeadm-shim/snapshots") {
			effect = "snapshot etcd"
		}
		if verb, _, isEtcds := strings.Cut(effect, " etcd"); isEtcds {
			effects = append(effects, verb)
		}
	}
	return strings.Join(effects, ", ")
}

func TestEtcdIsDefragmentedOnlyForAGain(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Single)
	for _, sizes := range [][2]int{{10, 1}, {1000, 800}, {2000, 2000}} {
		s.SetEtcdSize("", sizes[0], sizes[1])
		assert.Equal(t, sizes[1] == 2000, slices.ContainsFunc(s.holds(maintainEtcd).Warnings, func(w string) bool { return strings.Contains(w, "quota") }))
	}
	s.SetEtcdSize("", 1000, 700)
	s.changes(maintainEtcd)
	assert.Equal(t, "snapshot, defragment", s.etcdEffects())
	s.holds(maintainEtcd)

	s.SetEtcdSize("", 1000, 700)
	s.SmallDisk, s.FreeBytes = "/var/lib/etcd", 700e6
	s.refuses(maintainEtcd, kubeadmwrap.ErrSystem)
}

func TestEtcdIsDefragmentedOnlyWhileAllServe(t *testing.T) {
	for _, recording := range []string{nodetest.FirstOfThree, nodetest.SecondOfThree} {
		s := load(t, nodetest.Newest, recording)
		s.SetEtcdSize("", 1000, 100)
		leads := s.member(s.status().Name).Leader
		start := s.Clone()
		s.changes(maintainEtcd)
		assert.Equal(t, leads, strings.Contains(s.etcdEffects(), "hand over, defragment"))
		s.Recording = start
		s.Unplug("192.0.2.13")
		s.refuses(maintainEtcd, ErrQuorum)
	}
	load(t, nodetest.Newest, nodetest.Worker).refuses(maintainEtcd, ErrRoleMismatch)
}

func TestFullEtcdTakesWritesAgain(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.FirstOfThree)
	s.SetEtcdSize("", 2147, 100)
	s.RaiseAlarm("NOSPACE")
	status := s.status()
	assert.Contains(t, status.Fault, "ensure etcd")
	assert.Equal(t, []string{"NOSPACE"}, status.Etcd.Alarms)
	member := status.Etcd.Members[0]
	assert.Equal(t, []int64{2147e6, 100e6, 2 << 30}, []int64{member.DBSize, member.DBSizeInUse, member.Quota})
	s.refuses(configWith("--scheduler-extra-args=v=2"), ErrUnhealthy)

	outcome, err := maintainEtcd(s)
	assert.True(t, requireCode(t, err, ErrWaiting).Retryable)
	assert.Equal(t, []string{"cp2", "cp3"}, outcome.WaitingFor)
	assert.Regexp(t, "^snapshot, compact, .*defragment$", s.etcdEffects())
	s.refuses(maintainEtcd, ErrWaiting)

	s.SetEtcdSize("", 100, 100)
	assert.Equal(t, []string{"disarm etcd's alarm NOSPACE"}, s.changes(maintainEtcd).Actions)
	assert.Empty(t, s.status().Fault)
}

func TestEtcdFullOfLiveDataTakesALargerQuota(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Single)
	s.SetEtcdSize("", 2147, 2100)
	s.RaiseAlarm("NOSPACE")
	_, err := maintainEtcd(s)
	assert.Contains(t, requireCode(t, err, ErrUnhealthy).Hint, "quota-backend-bytes")
	require.False(t, s.Did("disarm"))

	s.refuses(withQuota("2200000000"), kubeadmwrap.ErrUsage)
	s.changes(withQuota("4000000000"))
	assert.Less(t, slices.Index(s.Effects, "disarm etcd"), slices.IndexFunc(s.Effects, func(e string) bool { return strings.HasPrefix(e, "POST") }))
	assert.Empty(t, s.status().Fault)
}

func TestCorruptIsNeverDisarmed(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Single)
	s.SetEtcdSize("", 1000, 100)
	s.RaiseAlarm("CORRUPT")
	assert.Contains(t, s.refuses(maintainEtcd, ErrUnhealthy).Message, "CORRUPT")
	assert.Contains(t, s.status().Fault, "CORRUPT")
}

func TestRestoreAndUndoLeaveNoAlarm(t *testing.T) {
	for name, call := range map[string]func(*subject) goalCall{
		"restore":               func(s *subject) goalCall { return restoreFrom(s.takeSnapshot()) },
		"restore of a full one": func(s *subject) goalCall { return restoreFrom(s.takeSnapshot()) },
		"undo":                  func(*subject) goalCall { return configOf(failingEtcd) },
	} {
		s := load(t, nodetest.Newest, nodetest.Single)
		run := call(s)
		s.OnStart = func(component string) {
			if component == "etcd" {
				if strings.HasSuffix(name, "full one") {
					s.SetEtcdSize("", 2147, 100)
				}
				s.RaiseAlarm("NOSPACE")
			}
		}
		_, _ = run(s)
		assert.True(t, s.Did("disarm"), name)
		assert.Empty(t, s.status().Fault, name)
	}
}
