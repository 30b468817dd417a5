package node

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

var (
	reset       = resetWith(ResetOptions{})
	forcedReset = resetWith(ResetOptions{LastControlPlane: true})
)

func resetWithArgs(args ...string) goalCall {
	return resetWith(ResetOptions{ResetOptions: kubeadmwrap.ResetOptions{ExtraArgs: args}})
}

func TestResetOfAWorker(t *testing.T) {
	onEachRelease(t, nodetest.Worker, func(t *testing.T, s *subject) {
		s.refuses(resetWithArgs("--force=false"), kubeadmwrap.ErrNeedsConfirmation)
		s.refuses(resetWithArgs("false"), kubeadmwrap.ErrUsage)
		s.refuses(resetWithArgs("--skip-phases=cleanup-node"), ErrPartial)

		outcome := s.changes(reset)
		assert.Equal(t, []string{"run kubeadm reset"}, outcome.Actions)
		assert.Equal(t, StateAbsent, outcome.State)
		assert.NotContains(t, s.Files, journal.File)
		s.holds(reset)
	})
}

func TestResetOfTheOnlyNodeKeepsABackup(t *testing.T) {
	onEachRelease(t, nodetest.Single, func(t *testing.T, s *subject) {
		ca := s.Files[pki+"/ca.crt"].Text
		backup := s.changes(reset).Backup
		assert.Equal(t, ca, s.Files[backup+"/pki/ca.crt"].Text)
		assert.True(t, strings.HasPrefix(s.Files[backup+"/etcd/snapshot.db"].Text, nodetest.Snapshot))
		for _, name := range []string{"pki/sa.key", "pki/etcd/ca.key", "admin.conf", "manifests/etcd.yaml"} {
			assert.Contains(t, s.Files, backup+"/"+name)
		}
		assert.NotContains(t, s.Files, etcdData)
	})

	s := load(t, release, nodetest.Single)
	s.Unplug(":2379")
	outcome := s.changes(forcedReset)
	assert.Contains(t, s.Files, outcome.Backup+"/etcd/member/snap/db")
	assertWarns(t, outcome.Warnings, "copy of its files")
}

func TestResetNeedsItsBackup(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.FullDir = "/var/backups"
	outcome, err := reset(s)
	assert.Contains(t, requireCode(t, err, kubeadmwrap.ErrSystem).Hint, "--no-backup")
	assert.False(t, outcome.Changed)
	assert.Empty(t, outcome.Backup)
	assert.True(t, s.status().Healthy)

	assert.Empty(t, s.changes(resetWith(ResetOptions{NoBackup: true})).Backup)
}

func TestLastControlPlaneGuard(t *testing.T) {
	for name, c := range map[string]struct {
		damage func(*subject)
		code   kubeadmwrap.Code
	}{
		"whole":                  {func(*subject) {}, ErrLastControlPlane},
		"no kubelet certificate": {func(s *subject) { s.Delete(facts.KubeletClientCert) }, ErrLastControlPlane},
		"no admin.conf":          {func(s *subject) { s.Delete(facts.AdminConf) }, ErrLastControlPlane},
		"nodes cannot be listed": {func(s *subject) { s.FailObjects("nodes?", http.StatusForbidden) }, ErrUnknownState},
		"API server down, shim killed": {func(s *subject) {
			s.asIfShimWasKilled()
			s.Stop(facts.APIServer)
		}, ErrUnknownState},
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, release, nodetest.WithWorker)
			c.damage(s)
			assert.Contains(t, s.refuses(reset, c.code).Hint, "--last-control-plane")
			assert.NotEmpty(t, s.changes(forcedReset).Backup)
		})
	}
}

func TestOnlyEtcdMemberIsTheLastControlPlane(t *testing.T) {
	s, alone := load(t, release, nodetest.FirstOfThree), load(t, release, nodetest.WithWorker)
	s.EtcdCalls = alone.EtcdCalls // The other API servers use this node's etcd.
	s.refuses(reset, ErrLastControlPlane)
}

func TestResetOfAHalfBuiltNodeNeedsNoOverride(t *testing.T) {
	for _, recording := range []string{nodetest.InitCerts, nodetest.InitStarted, nodetest.JoinStarted, nodetest.WorkerStarted} {
		onEachRelease(t, recording, func(_ *testing.T, s *subject) { s.changes(reset) })
	}
}

func TestResetLeavesEtcdBeforeItErases(t *testing.T) {
	for _, recording := range []string{nodetest.FirstOfThree, nodetest.SecondOfThree} {
		onEachRelease(t, recording, func(t *testing.T, s *subject) {
			outcome := s.changes(reset)
			require.Len(t, outcome.Actions, 2)
			assert.Contains(t, outcome.Actions[0], "remove the etcd member cp")
			assert.True(t, s.Did("remove etcd member"))
			assert.Contains(t, s.lastCall("reset"), "--skip-phases=remove-etcd-member")
			assert.NotContains(t, s.Files, etcdData)
			assert.Empty(t, outcome.Backup)
		})
	}

	s := load(t, release, nodetest.SecondOfThree)
	s.changes(resetWithArgs("--skip-phases=remove-etcd-member"))
	assert.False(t, s.Did("remove etcd member"))
	assert.Contains(t, s.Files, etcdData)
}

func TestQuorumGuard(t *testing.T) {
	onEachRelease(t, nodetest.OneDead, func(t *testing.T, s *subject) {
		for _, call := range []goalCall{reset, renewAll, upgradeTo(nextRelease[s.release]), upgradeWith()} {
			refusal := s.refuses(call, ErrQuorum)
			assert.Contains(t, refusal.Message, "cp3")
			assert.Contains(t, refusal.Hint, "kubeadm-shim ensure remove cp")
		}
		s.holds(certsWith(CertsOptions{}))
		_, err := s.test(upgradeWith("--etcd-upgrade=false"))
		require.NoError(t, err)

		outcome := s.changes(forcedReset)
		assertWarns(t, outcome.Warnings, "stays on the member list")
		assert.Contains(t, s.Files, outcome.Backup+"/etcd/snapshot.db")
	})

	s := load(t, release, nodetest.SecondOfThree)
	s.Unplug(":2379")
	s.refuses(reset, ErrUnknownState)
	s.refuses(renewAll, ErrUnknownState)
}

func TestEtcdWithoutAQuorumIsLeftAlone(t *testing.T) {
	s := load(t, release, nodetest.OneDead)
	s.Unplug("192.0.2.11")
	s.EditEtcd(`"leader":`, `"gone":`)
	for _, call := range []goalCall{reset, renewAll} {
		assert.Contains(t, s.refuses(call, ErrQuorum).Hint, "cannot remove a member")
	}
}

func TestResetSparesAnExternalEtcdOnThisMachine(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.Delete(facts.ManifestPath(facts.Etcd))
	s.EditObjects("kubeadm-config", "  local:", "  external:")
	cutAt(t, s, reset, "empty "+facts.KubeletDir)
	s.changes(reset)
	assert.Contains(t, s.Files, etcdData)
}

func TestQuorumIsCheckedAgainBeforeTheStep(t *testing.T) {
	s := load(t, release, nodetest.SecondOfThree)
	s.KeepsCertificates = true
	s.OnKubeadm = func(kubeadmwrap.Command) (int, bool) {
		s.Unplug("192.0.2.13")
		return 0, false
	}
	outcome, err := renewAll(s)
	requireCode(t, err, ErrQuorum)
	assert.NotEmpty(t, outcome.Certs.Renewed)
	assert.Empty(t, s.manifestWrites())
}

func cutAt(t *testing.T, s *subject, call goalCall, lastEffect string) {
	t.Helper()
	recording := s.Recording
	for effects := 0; !s.Did(lastEffect); effects++ {
		s.Recording = recording.Clone()
		s.Effects = nil
		require.True(t, s.CutOff(effects, func() { _, _ = call(s) }), "there was no %q", lastEffect)
	}
}

func TestKilledResetIsRecognised(t *testing.T) {
	s := load(t, release, nodetest.WithWorker)
	cutAt(t, s, forcedReset, "kubeadm reset")
	backup := s.journal().Operation.Backup

	assert.Equal(t, StatePartial, s.status().State)
	assert.Contains(t, s.refuses(initWith(), ErrPartial).Hint, "finish the reset")
	assert.Equal(t, backup, s.changes(reset).Backup)
	assert.Equal(t, StateAbsent, s.status().State)
}

func TestResetThatDidNoHarmOpensNoGuard(t *testing.T) {
	s := load(t, release, nodetest.WithWorker)
	s.editJournal(func(j *journal.Journal) { j.Open(journal.Operation{Goal: journal.Reset, Started: s.Time}) })
	s.refuses(reset, ErrLastControlPlane)

	t.Log("the cluster has served since, and now has a fault")
	s.Time = s.Time.Add(time.Hour)
	s.Put(etcdData+"/snap/db", "written")
	s.Stop(facts.Kubelet)
	s.refuses(reset, ErrLastControlPlane)
	s.holds(withResetPartial(initWith()))
	assert.Nil(t, s.journal().Operation)
}

func TestResetThatLeavesFilesFails(t *testing.T) {
	s := load(t, release, nodetest.Worker)
	s.OnKubeadm = func(kubeadmwrap.Command) (int, bool) { return 0, true }
	_, err := reset(s)
	assert.Contains(t, requireCode(t, err, ErrPartial).Message, facts.KubeletConf)
}

func TestResetDeletesNoSnapshot(t *testing.T) {
	for _, recording := range []string{nodetest.Single, nodetest.SecondOfThree} {
		onEachRelease(t, recording, func(t *testing.T, s *subject) {
			s.Put("/var/lib/etcd/snapshot.db", "of etcdctl")
			taken := s.changes(snapshotWith(SnapshotOptions{Dir: "/var/lib/etcd/backups"})).Snapshot.Path
			s.changes(reset)
			assert.NotContains(t, s.Files, etcdData)
			assert.Contains(t, s.Files, "/var/lib/etcd/snapshot.db")
			assert.Contains(t, s.Files, taken+"/etcd.db")

			s.Unplug(nodetest.Endpoint)
			s.changes(initWith("--ignore-preflight-errors=Swap"))
			assert.Contains(t, s.lastCall("init"), "Swap,DirAvailable--var-lib-etcd")
		})
	}
	for _, dir := range []string{etcdData, facts.KubeletDir, pki} {
		s := load(t, release, nodetest.Single)
		taken := s.changes(snapshotWith(SnapshotOptions{Dir: dir + "/backups"})).Snapshot.Path
		assert.Contains(t, s.refuses(reset, kubeadmwrap.ErrUsage).Message, taken)
		require.NoError(t, s.Rename(dir+"/backups", "/srv/backups"))
		s.changes(reset)
	}
}

func TestResetKeepsTheOperatorsFilesOnlyForAJoin(t *testing.T) {
	for _, recording := range []string{nodetest.SecondOfThree, nodetest.Worker} {
		s := load(t, release, recording)
		s.Put(pki+"/site/keys.yaml", "mine")
		s.Put(ownPod, ownManifest)
		whole := s.Clone()
		s.refuses(resetWith(ResetOptions{Rejoin: true, NoBackup: true}), kubeadmwrap.ErrUsage)
		s.changes(resetWith(ResetOptions{Rejoin: true}))
		assert.Equal(t, "mine", s.Files[pki+"/site/keys.yaml"].Text)
		assert.Equal(t, ownManifest, s.Files[ownPod].Text)
		assert.NotContains(t, s.Files, pki+"/ca.crt")
		assert.NotContains(t, s.Files, facts.ManifestPath(facts.APIServer))

		s.Recording = whole
		s.changes(reset)
		assert.NotContains(t, s.Files, pki+"/site/keys.yaml")
	}

	s := load(t, release, nodetest.InitStarted)
	s.Put(pki+"/keys.yaml", "mine")
	s.OnKubeadm = succeedWithoutEffect(s)
	_, err := withResetPartial(initWith("--service-cidr=10.96.0.0/12"))(s)
	require.NoError(t, err)
	assert.Equal(t, "mine", s.Files[pki+"/keys.yaml"].Text)
}
