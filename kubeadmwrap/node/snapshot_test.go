package node

import (
	"crypto/sha256"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/snapshot"
)

func snapshotWith(opts SnapshotOptions) goalCall {
	return func(s *subject) (*Outcome, error) { return s.node.EnsureSnapshot(s.t.Context(), opts) }
}

// takeSnapshot returns the path of a new one, and lets an hour pass.
func (s *subject) takeSnapshot() string {
	s.t.Helper()
	taken := s.changes(snapshotWith(SnapshotOptions{})).Snapshot.Path
	s.Time = s.Time.Add(time.Hour)
	return taken
}

func (s *subject) snapshots() (paths []string) {
	names, _ := s.List(snapshot.DefaultDir)
	for _, name := range names {
		paths = append(paths, path.Join(snapshot.DefaultDir, name))
	}
	return paths
}

func TestSnapshotHasWhatABareMachineNeeds(t *testing.T) {
	onEachRelease(t, nodetest.WithWorker, func(t *testing.T, s *subject) {
		s.Put("/etc/kubernetes/tmp/kubeadm-backup-etcd/db", "left by an upgrade")
		s.Put("/srv/keys.yaml", "resources: []")
		s.Edit(facts.ManifestPath(facts.APIServer), "    - kube-apiserver\n", "    - kube-apiserver\n    - --encryption-provider-config=/srv/keys.yaml\n")
		assert.Nil(t, s.status().Snapshot)

		outcome := s.changes(snapshotWith(SnapshotOptions{}))
		taken := outcome.Snapshot
		assert.Empty(t, outcome.Warnings)
		assert.True(t, taken.Quorum)
		assert.Positive(t, taken.Revision)
		assert.Equal(t, s.status().Etcd.Members[0].Version, taken.EtcdVersion)
		for _, file := range []string{
			pki + "/ca.key", pki + "/etcd/ca.key", pki + "/front-proxy-ca.key", pki + "/sa.key", "/srv/keys.yaml",
			facts.ManifestPath(facts.Etcd), facts.KubeletConf, facts.KubeletConfig, facts.KubeletClientCert,
		} {
			require.NotEmpty(t, s.Files[file].Text, file)
			assert.Equal(t, s.Files[file].Text, s.Files[taken.Path+"/files"+file].Text, file)
		}
		assert.NotContains(t, s.Files, taken.Path+"/files/etc/kubernetes/tmp")

		s.Time = s.Time.Add(time.Hour)
		assert.Equal(t, &NewestSnapshot{*taken, 3600}, s.status().Snapshot)
	})
}

func TestSnapshotThatIsYoungEnoughWillDo(t *testing.T) {
	s := load(t, release, nodetest.Single)
	first, daily := s.takeSnapshot(), snapshotWith(SnapshotOptions{MaxAge: 24 * time.Hour})
	assert.Equal(t, first, s.holds(daily).Snapshot.Path)

	s.Edit(first+"/files"+pki+"/ca.crt", "BEGIN", "BEGAN")
	second := s.changes(daily)
	assertWarns(t, second.Warnings, "ca.crt has changed")
	s.holds(daily)

	s.Time = s.Time.Add(24 * time.Hour)
	s.changes(daily)

	s.Time = s.Time.Add(time.Second)
	s.Edit(facts.ManifestPath(facts.APIServer), "kube-apiserver:v"+release, "kube-apiserver:v"+release+"0")
	s.changes(daily)
	s.Time = s.Time.Add(-48 * time.Hour) // A clock that was wrong makes no snapshot young for ever.
	s.changes(daily)
}

func TestSnapshotInAnotherDirectoryShowsInStatus(t *testing.T) {
	s := load(t, release, nodetest.Single)
	taken := s.changes(snapshotWith(SnapshotOptions{Dir: "/mnt/backup/"})).Snapshot.Path
	assert.Equal(t, "/mnt/backup", path.Dir(taken))
	assert.Equal(t, taken, s.status().Snapshot.Path)
}

func TestKeepDeletesOnlyItsOwnOlderSnapshots(t *testing.T) {
	s := load(t, release, nodetest.Single)
	oldest, keepsake, ofAnotherNode, ofAnotherCluster, newer := s.takeSnapshot(), s.takeSnapshot(), s.takeSnapshot(), s.takeSnapshot(), s.takeSnapshot()
	require.NoError(t, s.Rename(keepsake, keepsake+"-before-upgrade"))
	s.Edit(ofAnotherNode+"/index.json", `"cp1"`, `"cp2"`)
	require.NoError(t, s.Rename(ofAnotherNode, strings.TrimSuffix(ofAnotherNode, "1")+"2"))
	s.Edit(ofAnotherCluster+"/index.json", "sha256:", "sha256:0")
	s.Put(snapshot.DefaultDir+"/notes.txt", "mine")
	before := s.snapshots()

	s.FullDir = snapshot.DefaultDir
	outcome, err := snapshotWith(SnapshotOptions{Keep: 1})(s)
	assert.Contains(t, requireCode(t, err, kubeadmwrap.ErrSystem).Hint, "make room")
	assert.False(t, outcome.Changed)
	assert.Nil(t, outcome.Snapshot)
	assert.Equal(t, before, s.snapshots())

	s.FullDir = ""
	s.changes(snapshotWith(SnapshotOptions{Keep: 2}))
	assert.Len(t, s.snapshots(), len(before))
	assert.NotContains(t, s.snapshots(), oldest)

	s.changes(snapshotWith(SnapshotOptions{Keep: 1, MaxAge: time.Hour}))
	assert.Len(t, s.snapshots(), len(before)-1)
	assert.NotContains(t, s.snapshots(), newer)
}

// loseQuorum leaves a member that answers, and has no leader.
func (s *subject) loseQuorum() {
	for _, address := range []string{"192.0.2.12", "192.0.2.13", "192.0.2.14"} {
		s.Unplug(address)
	}
	s.EditEtcd(`"leader":`, `"was":`)
}

func TestSnapshotWithoutAQuorumIsLabelledAndDisplacesNone(t *testing.T) {
	onEachRelease(t, nodetest.FirstOfThree, func(t *testing.T, s *subject) {
		good, healthy := s.takeSnapshot(), s.Clone()
		s.loseQuorum()
		hourly := snapshotWith(SnapshotOptions{Keep: 1, MaxAge: time.Hour})
		outcome := s.changes(hourly)
		assert.False(t, outcome.Snapshot.Quorum)
		assertWarns(t, outcome.Warnings, "no quorum")
		assert.Contains(t, s.snapshots(), good)
		s.Time = s.Time.Add(time.Minute)
		s.changes(hourly)

		s.EtcdCalls = healthy.EtcdCalls
		s.Time = s.Time.Add(time.Minute)
		assert.True(t, s.changes(hourly).Snapshot.Quorum)
	})
}

func TestSnapshotOfAMemberThatHasStartedWithoutAQuorum(t *testing.T) {
	const file = facts.DefaultEtcdDir + "/member/snap/db"
	s := load(t, release, nodetest.FirstOfThree)
	good := s.changes(snapshotWith(SnapshotOptions{})).Snapshot
	whole := nodetest.SnapshotText(s.Database())
	s.Put(file, whole[:len(whole)-sha256.Size])
	s.Unplug(":2379")
	s.Time = s.Time.Add(time.Minute)
	assert.Contains(t, s.refuses(snapshotWith(SnapshotOptions{}), ErrUnhealthy).Hint, "restart kubelet")

	s.Pages["http://127.0.0.1:2381/metrics"] = nodetest.Answer{Code: http.StatusOK, Body: "# TYPE\netcd_server_has_leader 0\n"}
	taken := s.changes(snapshotWith(SnapshotOptions{Keep: 1})).Snapshot
	assert.Equal(t, whole, s.Files[taken.Path+"/etcd.db"].Text)
	assert.Equal(t, good.Revision, taken.Revision)
	assert.Equal(t, good.EtcdVersion, taken.EtcdVersion)
	assert.False(t, taken.Quorum)
	assert.NotContains(t, taken.Flaw, "gone back")
	assert.Contains(t, s.snapshots(), good.Path)
}

func TestSnapshotIsRefused(t *testing.T) {
	take := snapshotWith(SnapshotOptions{})
	load(t, release, nodetest.Fresh).refuses(take, ErrNotInCluster)
	load(t, release, nodetest.Worker).refuses(take, ErrRoleMismatch)

	s := load(t, release, nodetest.Single)
	s.refuses(snapshotWith(SnapshotOptions{Keep: -1}), kubeadmwrap.ErrUsage)
	s.refuses(snapshotWith(SnapshotOptions{Dir: facts.KubeletConf}), kubeadmwrap.ErrUsage)
	s.Exposed = "/tmp"
	assert.Contains(t, s.refuses(snapshotWith(SnapshotOptions{Dir: "/tmp/x"}), kubeadmwrap.ErrSystem).Message, "no safe place")
	s.Stop(facts.Etcd)
	s.refuses(take, ErrUnhealthy)
	s.moveEtcdOut()
	assert.Contains(t, s.refuses(take, ErrRoleMismatch).Message, "external etcd")
}

func (s *subject) moveEtcdOut() {
	s.Delete(facts.ManifestPath(facts.Etcd))
	s.Edit(facts.ManifestPath(facts.APIServer), "https://127.0.0.1:2379", "https://192.0.2.50:2379")
}

func TestCutOffSnapshotIsWholeOrNotThere(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.takeSnapshot()
	start, take := s.Recording, snapshotWith(SnapshotOptions{Keep: 1})
	for effects := 0; ; effects++ {
		s.Recording = start.Clone()
		if !s.CutOff(effects, func() { _, _ = take(s) }) {
			require.Greater(t, effects, 20)
			return
		}
		listed, err := snapshot.List(s, snapshot.DefaultDir)
		require.NoError(t, err)
		require.NotEmpty(t, listed)
		for _, entry := range listed {
			_, err := snapshot.Open(s, entry.Path)
			require.NoError(t, err, effects)
		}
		s.Time = s.Time.Add(time.Minute)
		outcome, err := take(s)
		require.NoError(t, err)
		require.Equal(t, []string{outcome.Snapshot.Path}, s.snapshots(), effects)
	}
}
