package node

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcddb"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/snapshot"
)

// timer takes a snapshot an hour later.
func (s *subject) timer(opts SnapshotOptions) *Outcome {
	s.t.Helper()
	s.Time = s.Time.Add(time.Hour)
	return s.changes(snapshotWith(opts))
}

func (s *subject) setRevision(revision int64) {
	s.EditEtcd(fmt.Sprintf(`"revision":"%d"`, s.Database().Revision), fmt.Sprintf(`"revision":"%d"`, revision))
}

func (s *subject) setClusterUID(uid string) {
	for _, answers := range s.Objects {
		answers["/api/v1/namespaces/kube-system"] = nodetest.Answer{Code: http.StatusOK, Body: `{"metadata": {"uid": "` + uid + `"}}`}
	}
}

func TestOnlyAGoodSnapshotDisplacesAGoodOne(t *testing.T) {
	fatalChange := merging(configWith("--scheduler-extra-args=v=" + nodetest.Fatal))
	for flaw, damage := range map[string]func(*subject){
		"no quorum":       (*subject).loseQuorum,
		"gone back":       func(s *subject) { s.setRevision(3) },
		"data":            func(s *subject) { s.setClusterUID("anew") },
		"nothing shows":   func(s *subject) { s.FailObjects("namespaces/kube-system", http.StatusForbidden) },
		"sa.key":          func(s *subject) { s.Delete(pki + "/sa.key") },
		"is cut off":      func(s *subject) { s.Put(pki+"/sa.key", "-----BEGIN RSA") },
		"etcd/ca.key":     func(s *subject) { s.Delete(pki + "/etcd/ca.key") },
		"ca.crt":          func(s *subject) { s.Delete(pki + "/ca.crt") },
		"kubelet.conf":    func(s *subject) { s.Delete(facts.KubeletConf) },
		"config.yaml":     func(s *subject) { s.Put(facts.KubeletConfig, "not: [yaml") },
		"input/output":    func(s *subject) { s.Files[facts.AdminConf] = nodetest.File{Err: syscall.EIO} },
		"kube-scheduler":  func(s *subject) { s.Stop(facts.Scheduler) },
		"aescbc key key1": func(s *subject) { s.Put(keyFile, keysFor("secrets", "key2")) },
		secretKey:         func(s *subject) { s.Edit(facts.ManifestPath(facts.APIServer), keysFlag+keyFile, "--v=1") },
		"a change":        func(s *subject) { cutAt(s.t, s, fatalChange, "write "+facts.ManifestPath(facts.Scheduler)) },
		"an upgrade":      (*subject).failAnUpgrade,
		"a restore": func(s *subject) {
			s.editJournal(func(j *journal.Journal) { j.Open(journal.Operation{Goal: journal.Restore}) })
		},
	} {
		t.Run(flaw, func(t *testing.T) {
			s := loadEncrypted(t, nodetest.FirstOfThree)
			s.setClusterUID("first")
			options := SnapshotOptions{Keep: 2, MaxAge: 90 * time.Minute}
			good := []string{s.timer(SnapshotOptions{}).Snapshot.Path, s.timer(SnapshotOptions{}).Snapshot.Path}
			damage(s)
			s.Time = s.Time.Add(time.Hour)
			for range 5 {
				s.Time = s.Time.Add(time.Hour)
				tested, err := s.test(snapshotWith(options))
				require.NoError(t, err)
				assertWarns(t, tested.Warnings, "displaces no good one")
				outcome, err := snapshotWith(options)(s)
				require.NoError(t, err)
				require.True(t, outcome.Changed)
				require.False(t, outcome.Snapshot.Good)
				require.Regexp(t, flaw+"|data has gone back", outcome.Snapshot.Flaw)
				assertWarns(t, outcome.Warnings, "displaces no good one")
			}
			assert.Subset(t, s.snapshots(), good)
			assert.Len(t, s.snapshots(), 4)
			assert.Equal(t, good[1], s.status().Snapshot.Path)
		})
	}
}

func TestRevisionThatHasGoneBackStaysUnexplained(t *testing.T) {
	s := load(t, release, nodetest.Single)
	keepOne := SnapshotOptions{Keep: 1}
	good := s.timer(keepOne).Snapshot
	s.setRevision(3)
	assertWarns(t, s.timer(keepOne).Warnings, "--accept-revision")
	assertWarns(t, s.status().Warnings, "the newest snapshot is not a good one")
	s.setRevision(good.Revision * 2)
	assert.False(t, s.timer(keepOne).Snapshot.Good)
	assert.False(t, s.timer(SnapshotOptions{Dir: "/mnt/other"}).Snapshot.Good)
	unexplained := s.Clone()

	assert.True(t, s.timer(SnapshotOptions{AcceptRevision: true, MaxAge: 24 * time.Hour}).Snapshot.Good)
	assert.Equal(t, []string{s.timer(keepOne).Snapshot.Path}, s.snapshots())

	t.Log("a restore explains it too, where etcd cannot bump its revision")
	s.Recording = unexplained
	s.EditEtcd(s.Database().Version, "3.4.13")
	s.Time = s.Time.Add(time.Hour)
	s.changes(s.savePlain(func(d *etcddb.Summary) { d.Revision = 5 }))
	s.setRevision(5)
	assert.True(t, s.timer(keepOne).Snapshot.Good)
	s.setRevision(4)
	assert.False(t, s.timer(keepOne).Snapshot.Good)
}

func TestFirstSnapshotOfAnEmptyEtcdIsNotGood(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.ForgetJournal()
	s.FailObjects("/configmaps/", http.StatusNotFound)
	assert.Contains(t, s.timer(SnapshotOptions{}).Snapshot.Flaw, "started without its data")
}

func TestOfTheOthersTheOneWithTheMostWritesStays(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.Stop(facts.Scheduler)
	richest := s.timer(SnapshotOptions{Keep: 1}).Snapshot.Path
	s.setRevision(3)
	s.timer(SnapshotOptions{Keep: 1})
	newest := s.timer(SnapshotOptions{Keep: 1}).Snapshot.Path
	assert.Equal(t, []string{richest, newest}, s.snapshots())
	assert.Nil(t, s.status().Snapshot)
}

func TestKeepDeletesNoSnapshotFromAfterAClockWasSetBack(t *testing.T) {
	s := load(t, release, nodetest.Single)
	newer := s.takeSnapshot()
	s.Time = s.Time.Add(-3 * time.Hour)
	s.timer(SnapshotOptions{Keep: 1})
	assert.Contains(t, s.snapshots(), newer)
}

func TestOpenRestoreKeepsItsSnapshot(t *testing.T) {
	s := load(t, release, nodetest.FirstOfThree)
	s.loseQuorum()
	keepOne := SnapshotOptions{Keep: 1}
	taken := s.timer(keepOne).Snapshot.Path
	cutAt(t, s, restoreFrom(taken), "rename "+facts.ManifestPath(facts.Scheduler))
	for range 3 {
		s.timer(keepOne)
	}
	assert.Len(t, s.snapshots(), 2)
	_, err := restoreFrom(taken)(s)
	assert.NoError(t, err)
}

func TestSnapshotLeavesAResetOpen(t *testing.T) {
	s := load(t, release, nodetest.Single)
	cutAt(t, s, resetWithArgs("--skip-phases=remove-etcd-member"), "stop the kubelet")
	assert.Contains(t, s.timer(SnapshotOptions{}).Snapshot.Flaw, "a reset began")
	assert.NotNil(t, s.journal().Operation)
}

func TestLastSnapshotWithAFileStays(t *testing.T) {
	const note = facts.KubernetesDir + "/notes"
	s := load(t, release, nodetest.Single)
	keepOne := SnapshotOptions{Keep: 1}
	withKey := s.timer(keepOne).Snapshot.Path
	s.Delete(facts.SuperAdminConf)
	for i := range 4 { // Files that come and go do not fill the disk, and do not displace a key.
		s.Delete(fmt.Sprint(note, i-1))
		s.Put(fmt.Sprint(note, i), "mine")
		outcome := s.timer(keepOne)
		assert.True(t, outcome.Snapshot.Good)
		assertWarns(t, outcome.Warnings, withKey+" is kept, since it is the last one with "+facts.SuperAdminConf)
	}
	assert.Len(t, s.snapshots(), 3)
	assert.NotEmpty(t, s.filesWith("mine"))

	s.Put(facts.SuperAdminConf, s.Files[withKey+"/files"+facts.SuperAdminConf].Text)
	s.Put(fmt.Sprint(note, 2), "mine")
	assert.Equal(t, []string{s.timer(keepOne).Snapshot.Path}, s.snapshots())
}

func TestKMSAndAnExternalCAGetGoodSnapshots(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.encryptWith("resources: [{resources: [secrets], providers: [{kms: {apiVersion: v2, name: vault, endpoint: 'unix:///kms.sock'}}]}]")
	s.EtcdValues = map[string]string{secretKey: "k8s:enc:kms:v2:vault:bytes"}
	assert.True(t, s.timer(SnapshotOptions{Keep: 1}).Snapshot.Good)

	s.Delete(pki+"/ca.key", pki+"/etcd/ca.key", pki+"/front-proxy-ca.key")
	s.Edit(facts.ManifestPath(facts.ControllerManager), "-key-file="+pki+"/ca.key", "-key-file=")
	assert.True(t, s.timer(SnapshotOptions{Keep: 1}).Snapshot.Good)

	s.Edit(keyFile, "vault", "other")
	outcome, err := snapshotWith(SnapshotOptions{})(s)
	require.NoError(t, err)
	assert.Contains(t, outcome.Snapshot.Flaw, "kms key vault")
}

// Whatever happens to the node between a timer's runs, the newest good snapshot restores a working cluster with its data.
func TestTimerAlwaysLeavesASnapshotThatRestores(t *testing.T) {
	const precious = "/registry/secrets/a/precious"
	start := loadEncrypted(t, nodetest.WithWorker)
	start.EtcdValues[precious] = sealedWith("key1")
	start.setClusterUID("first")
	seeds := uint64(40)
	if testing.Short() {
		seeds = 6
	}
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 3))
		s := load(t, release, nodetest.WithWorker)
		s.Recording = start.Clone()
		s.EtcdValues = maps.Clone(start.EtcdValues)
		options := SnapshotOptions{Keep: 1 + random.IntN(2), MaxAge: time.Duration(random.IntN(2)) * 90 * time.Minute}
		s.timer(options)

		var story []string
		for range 6 {
			story = append(story, s.harm(random))
			s.Time = s.Time.Add(time.Hour)
			_, _ = snapshotWith(options)(s) // It fails if etcd gives none.
			message := fmt.Sprintf("seed %d, after:\n%s", seed, strings.Join(story, "\n"))

			entries, err := snapshot.List(s, snapshot.DefaultDir)
			require.NoError(t, err)
			require.LessOrEqual(t, len(entries), 3*options.Keep+3, message)
			entries = slices.DeleteFunc(entries, func(e snapshot.Entry) bool { return !e.IsGood() })
			require.NotEmpty(t, entries, message)
			restored := restoreOnBareMachine(t, start, s, entries[len(entries)-1].Path, message)
			require.Equal(t, sealedWith("key1"), string(nodetest.DatabaseIn(restored.Files[database].Text).Values[precious]), message)
			require.Contains(t, restored.manifest(facts.APIServer), keysFlag+keyFile, message)
			require.Contains(t, restored.Files[keyFile].Text, base64.StdEncoding.EncodeToString(secretOf("key1")), message)
			for _, key := range []string{"/ca.key", "/etcd/ca.key", "/front-proxy-ca.key", "/sa.key"} {
				require.NotEmpty(t, restored.Files[pki+key].Text, "%s: %s", key, message)
			}
		}
	}
}

// harm does one thing to a node, and leaves its snapshots alone.
func (s *subject) harm(random *rand.Rand) string {
	switch random.IntN(10) {
	case 0:
		s.EtcdValues = nil
		s.setRevision(3)
		s.setClusterUID("anew")
		return "etcd starts without its data"
	case 1:
		s.setRevision(s.Database().Revision + 5000)
		return "many writes"
	case 2:
		s.Put(keyFile, []string{keysFor("secrets", "key2"), keysFor("secrets", "key2", "key1"), keysFor("events", "key1")}[random.IntN(3)])
		return "the encryption file becomes " + s.Files[keyFile].Text
	case 3:
		effects := random.IntN(40)
		s.CutOff(effects, func() { _, _ = merging(configWith("--scheduler-extra-args=v=" + nodetest.Fatal))(s) })
		return fmt.Sprint("a fatal change is killed after ", effects)
	case 4:
		file := []string{"/ca.key", "/etcd/ca.key", "/front-proxy-ca.key", "/sa.key", "/keys.yaml"}[random.IntN(5)]
		s.Delete(pki + file)
		return "delete " + file
	}
	backups := maps.Clone(s.Files)
	maps.DeleteFunc(backups, func(name string, _ nodetest.File) bool { return !strings.HasPrefix(name, "/var/backups") })
	maps.DeleteFunc(s.Files, func(name string, _ nodetest.File) bool { return strings.HasPrefix(name, "/var/backups") })
	defer maps.Copy(s.Files, backups)
	return s.Damage(random)
}

// restoreOnBareMachine copies one of a node's snapshots to an empty machine at the same address, and requires a healthy cluster of it.
func restoreOnBareMachine(t *testing.T, model, from *subject, path, message string) *subject {
	bare := load(t, release, nodetest.WithWorker)
	bare.Recording = model.Clone()
	bare.Time = from.Time
	bare.Wipe()
	for name, file := range from.Files {
		if strings.HasPrefix(name, path) {
			bare.Files[name] = file
		}
	}
	_, err := restoreFrom(path)(bare)
	require.NoError(t, err, message)
	require.Empty(t, bare.status().Fault, message)
	return bare
}
