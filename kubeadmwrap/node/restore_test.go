package node

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcddb"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

const (
	database  = etcdData + "/snap/db"
	plainFile = "/root/etcdctl.db"
)

func restoreWith(opts RestoreOptions) goalCall {
	return func(s *subject) (*Outcome, error) { return s.node.EnsureRestore(s.t.Context(), opts) }
}

func restoreFrom(path string) goalCall { return restoreWith(RestoreOptions{From: path, Force: true}) }

// savePlain stores a snapshot as etcdctl does, after a change to what it says of itself.
func (s *subject) savePlain(change func(*etcddb.Summary)) goalCall {
	summary := s.Database()
	change(&summary)
	s.Put(plainFile, nodetest.SnapshotText(summary))
	return restoreFrom(plainFile)
}

// filesWith returns the files that have that text.
func (s *subject) filesWith(text string) (names []string) {
	for name, file := range s.Files {
		if strings.Contains(file.Text, text) {
			names = append(names, name)
		}
	}
	return names
}

func TestRestoreKeepsTheOldDataAndIsSafeToRepeat(t *testing.T) {
	onEachRelease(t, nodetest.WithWorker, func(t *testing.T, s *subject) {
		taken := s.takeSnapshot()
		s.Put(database, "later writes")
		outcome := s.changes(restoreFrom(taken))
		assert.Equal(t, s.Files[taken+"/etcd.db"].Text, s.Files[database].Text)
		assert.Equal(t, []string{outcome.Backup + "/etcd/member/snap/db"}, s.filesWith("later writes"))
		assert.Equal(t, taken, outcome.Snapshot.Path)
		assert.Equal(t, StateComplete, outcome.State)
		assert.Contains(t, strings.Join(outcome.NextSteps, "\n"), "ensure reset")
		assert.True(t, s.status().Healthy)
		assert.Less(t, slices.Index(s.Effects, "write "+step.UnpackManifest), slices.Index(s.Effects, "rename "+facts.ManifestPath(facts.Scheduler)))

		s.Put(database, "writes after the restore")
		assert.Empty(t, s.holds(restoreFrom(taken)).NextSteps)
		require.NoError(t, s.Rename(taken, "/root/moved"))
		s.holds(restoreFrom("/root/moved"))
		s.holds(restoreFrom("/root/moved/etcd.db"))

		s.changes(restoreWith(RestoreOptions{From: "/root/moved", Force: true, Again: true}))
		assert.Equal(t, s.Files["/root/moved/etcd.db"].Text, s.Files[database].Text)
	})
}

func TestRestoreEndsThePodsThatTheKubeletKeeps(t *testing.T) {
	s := load(t, release, nodetest.Single)
	taken := s.takeSnapshot()
	s.KeepsPods = true
	s.changes(restoreFrom(taken))
	assert.Equal(t, s.Files[taken+"/etcd.db"].Text, s.Files[database].Text)
	require.Contains(t, s.Effects, "signal etcd")
	assert.Less(t, slices.Index(s.Effects, "signal etcd"), slices.Index(s.Effects, "rename "+etcdData))
	assert.True(t, s.status().Healthy)
}

func TestRestoreUsesWhatItsEtcdHas(t *testing.T) {
	for version, want := range map[string]struct {
		program string
		bumps   bool
	}{
		"3.3.15": {"etcdctl", false}, "3.4.26": {"etcdctl", false}, "3.4.27": {"etcdctl", true},
		"3.5.9": {"etcdctl", false}, "3.5.10": {"etcdctl", true}, "3.6.0": {"etcdutl", true},
	} {
		s := load(t, release, nodetest.Single)
		s.EditEtcd(s.Database().Version, version)
		outcome := s.changes(restoreFrom(s.takeSnapshot()))
		assert.Contains(t, s.Unpacked, `"`+want.program+`"`, version)
		assert.Contains(t, s.Unpacked, `"--initial-cluster=cp1=https://192.0.2.11:2380"`, version)
		assert.Equal(t, want.bumps, strings.Contains(s.Unpacked, `"--bump-revision=1000000000"`), version)
		assert.Equal(t, want.bumps, strings.Contains(s.Unpacked, "--mark-compacted"), version)
		assert.Equal(t, !want.bumps, strings.Contains(strings.Join(outcome.NextSteps, ""), "cannot bump"), version)
	}
}

func TestRestoreLeapsPastEveryRevisionThatWasServed(t *testing.T) {
	s := load(t, release, nodetest.Single)
	bump := func() string { return regexp.MustCompile(`--bump-revision=(\d+)`).FindStringSubmatch(s.Unpacked)[1] }
	s.changes(s.savePlain(func(d *etcddb.Summary) { d.Revision -= 7 }))
	assert.Equal(t, "1000000007", bump())

	older := s.savePlain(func(d *etcddb.Summary) { d.Revision -= 9 })
	s.Stop(facts.Etcd) // So only the mark of the first restore tells.
	s.changes(older)
	assert.Equal(t, "2000000009", bump())
}

func TestRestoreOnABareMachine(t *testing.T) {
	onEachRelease(t, nodetest.WithWorker, func(t *testing.T, s *subject) {
		plain, restore, before := s.savePlain(func(*etcddb.Summary) {}), restoreFrom(s.takeSnapshot()), s.Clone()
		s.Wipe()
		s.refuses(plain, ErrBadSnapshot)

		s.Name = "localhost"
		assert.Contains(t, s.refuses(restore, kubeadmwrap.ErrUsage).Hint, "set-hostname cp1")
		s.Name = "CP1"
		s.IPs = nil
		assert.Contains(t, s.refuses(restore, kubeadmwrap.ErrUsage).Message, "192.0.2.11")
		s.IPs = before.IPs

		s.changes(restore)
		assert.True(t, s.Did("systemctl enable kubelet"))
		for _, file := range []string{pki + "/ca.key", facts.ManifestPath(facts.APIServer), facts.KubeletClientCert} {
			assert.Equal(t, before.Files[file].Text, s.Files[file].Text, file)
		}
		assert.True(t, s.status().Healthy)
		s.holds(restore)
	})
}

func TestRestoreRenewsWhatHasExpiredSinceTheSnapshot(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.GiveCAKey()
	s.Expire(pki+"/apiserver.crt", time.Minute)
	s.Expire(facts.KubeletClientCert, time.Minute)
	restore := restoreFrom(s.takeSnapshot())
	s.Wipe()
	assert.Subset(t, s.changes(restore).Actions, []string{"renew apiserver", "renew kubelet.conf"})
	assert.True(t, s.status().Healthy)
}

func TestDamagedSnapshotIsRefused(t *testing.T) {
	s := load(t, release, nodetest.Single)
	taken := s.takeSnapshot()
	whole := s.Recording
	for name, file := range whole.Files {
		if !strings.HasPrefix(name, taken+"/") || file.Dir {
			continue
		}
		flipped := []byte(file.Text)
		flipped[len(flipped)/2] ^= 1
		for _, damage := range []func(){
			func() { s.Delete(name) },
			func() { s.Put(name, file.Text[:len(file.Text)/2]) },
			func() { s.Put(name, string(flipped)) },
		} {
			s.Recording = whole.Clone()
			damage()
			s.testFails(restoreFrom(taken), ErrBadSnapshot)
		}
	}
	s.Recording = whole.Clone()
	s.Edit(taken+"/index.json", `"format": 1`, `"format": 2`)
	assert.Contains(t, s.refuses(restoreFrom(taken), ErrBadSnapshot).Message, "newer kubeadm-shim")
}

func TestRestoreIsRefused(t *testing.T) {
	otherCA := load(t, "1.23.5", nodetest.Single).Database().Values
	etcd, apiServer := facts.ManifestPath(facts.Etcd), facts.ManifestPath(facts.APIServer)
	for _, c := range []struct {
		code    kubeadmwrap.Code
		says    string
		prepare func(s *subject, taken string) goalCall // If it returns nil, the call is the usual one.
	}{
		{kubeadmwrap.ErrNeedsConfirmation, "--force", func(_ *subject, taken string) goalCall { return restoreWith(RestoreOptions{From: taken}) }},
		{kubeadmwrap.ErrUsage, "--from", func(*subject, string) goalCall { return restoreFrom("") }},
		{kubeadmwrap.ErrUsage, "check the path", func(*subject, string) goalCall { return restoreFrom("/nowhere") }},
		{kubeadmwrap.ErrUsage, "the newest is", func(_ *subject, taken string) goalCall { return restoreFrom(taken + "/..") }},
		{kubeadmwrap.ErrSystem, "others can write", func(s *subject, taken string) goalCall { s.Exposed = taken; return nil }},
		{ErrOtherCluster, "another cluster", func(s *subject, _ string) goalCall {
			return s.savePlain(func(d *etcddb.Summary) { d.Values = otherCA })
		}},
		{ErrOtherCluster, "another cluster", func(s *subject, _ string) goalCall {
			maps.Copy(s.Files, load(s.t, "1.23.5", nodetest.Single).Files)
			return nil
		}},
		{ErrOtherCluster, "nothing shows", func(s *subject, _ string) goalCall { return s.savePlain(func(d *etcddb.Summary) { d.Values = nil }) }},
		{ErrBadSnapshot, "too new", func(s *subject, _ string) goalCall {
			return s.savePlain(func(d *etcddb.Summary) { d.Version = "3.7.0" })
		}},
		{ErrBadSnapshot, "too old", func(s *subject, _ string) goalCall {
			return s.savePlain(func(d *etcddb.Summary) { d.Version = "3.4.0" })
		}},
		{ErrBadSnapshot, "Kubernetes", func(s *subject, _ string) goalCall { s.Edit(apiServer, ":v1.34.3", ":v1.33.4"); return nil }},
		{kubeadmwrap.ErrUsage, "--wal-dir", func(s *subject, _ string) goalCall {
			s.Edit(etcd, "    - etcd\n", "    - etcd\n    - --wal-dir=/wal\n")
			return nil
		}},
		{kubeadmwrap.ErrUsage, "as root", func(s *subject, _ string) goalCall {
			s.Edit(etcd, "  securityContext:\n", "  securityContext:\n    runAsUser: 1004\n")
			return nil
		}},
		{ErrUnhealthy, "systemctl start kubelet", func(s *subject, _ string) goalCall { s.Stop(facts.Kubelet); return nil }},
		{ErrRoleMismatch, "external etcd", func(s *subject, _ string) goalCall { s.moveEtcdOut(); return nil }},
		{ErrRoleMismatch, "worker", func(s *subject, _ string) goalCall {
			s.Recording = load(s.t, release, nodetest.Worker).Recording
			return nil
		}},
	} {
		t.Run(c.says, func(t *testing.T) {
			s := load(t, release, nodetest.Single)
			taken := s.takeSnapshot()
			call := c.prepare(s, taken)
			if call == nil {
				call = restoreFrom(taken)
			}
			refusal := s.refuses(call, c.code)
			assert.Contains(t, refusal.Message+refusal.Hint, c.says)
		})
	}
}

func TestPlainSnapshotWithEncryptedClusterInfoGoesByTheNode(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.encryptWith(keysFor("configmaps", "key1"))
	encrypt := func(d *etcddb.Summary) {
		d.Values["/registry/configmaps/kube-public/cluster-info"] = []byte(sealedWith("key1"))
	}
	s.refuses(s.savePlain(func(d *etcddb.Summary) { encrypt(d); d.PeerURLs = []string{"https://192.0.2.99:2380"} }), ErrOtherCluster)
	assertWarns(t, s.changes(s.savePlain(encrypt)).Warnings, "CA was not compared")
}

func TestRestoreWaitsUntilNoOtherControlPlaneServes(t *testing.T) {
	onEachRelease(t, nodetest.FirstOfThree, func(t *testing.T, s *subject) {
		restore := restoreFrom(s.takeSnapshot())
		s.Served["192.0.2.13:6443"] = s.Served["127.0.0.1:6443"]
		s.loseQuorumBut("192.0.2.13:6443")
		assert.Contains(t, s.refuses(restore, ErrQuorum).Message, "192.0.2.13:6443")
		s.Wipe()
		s.refuses(restore, ErrQuorum)

		s.Served["192.0.2.13:6443"] = load(t, s.release, nodetest.Single).Reissued(pki + "/apiserver.crt") // Of another cluster.
		s.changes(restore)
	})
}

func (s *subject) loseQuorumBut(address string) {
	served := s.Served[address]
	s.loseQuorum()
	s.Served[address] = served
}

func TestRestoreOnAFullDiskStopsNothing(t *testing.T) {
	s := load(t, release, nodetest.Single)
	restore := restoreFrom(s.takeSnapshot())
	running := fmt.Sprint(s.Running)
	for _, s.FullDir = range []string{"/var/lib/etcd", "/var/backups"} {
		outcome, err := restore(s)
		assert.Contains(t, requireCode(t, err, kubeadmwrap.ErrSystem).Message, "no space left")
		assert.False(t, outcome.Changed)
		assert.Equal(t, StateComplete, outcome.State)
		assert.Equal(t, running, fmt.Sprint(s.Running))
		assert.NotContains(t, s.Files, step.UnpackManifest)
		entries, _ := s.List("/var/lib/etcd")
		assert.Equal(t, []string{"member"}, entries)
		s.Time = s.Time.Add(time.Second)
	}
}

func TestRestoreSaysWhyTheKubeletDoesNotUnpack(t *testing.T) {
	s := load(t, release, nodetest.Single)
	restore := restoreFrom(s.takeSnapshot())
	s.LacksImage = true
	outcome, err := restore(s)
	assert.Regexp(t, `logged:\nErrImagePull pod=\S+$`, requireCode(t, err, ErrUnhealthy).Message)
	assert.False(t, outcome.Changed)
}

func TestNoGoalFillsTheDiskOfARunningEtcd(t *testing.T) {
	s := load(t, release, nodetest.Single)
	restore := restoreFrom(s.takeSnapshot())
	s.SmallDisk = "/var"
	s.FreeBytes = 60 << 20
	for _, goal := range []goalCall{restore, snapshotWith(SnapshotOptions{}), reset} {
		outcome, err := goal(s)
		assert.Contains(t, requireCode(t, err, kubeadmwrap.ErrSystem).Message, "no space left but 60 MiB")
		assert.NotContains(t, fmt.Sprint(outcome.Warnings), "a copy of its files")
		assert.False(t, outcome.Changed)
	}

	s.FreeBytes = 150 << 20 // It would hold the unpacked snapshot, and leave etcd too little.
	assert.Contains(t, s.refuses(restore, kubeadmwrap.ErrSystem).Message, "takes 128 MiB")
	assert.Empty(t, s.Unpacked)

	s.SmallDisk = "/var/lib/etcd" // A snapshot to another disk takes nothing from etcd.
	s.FreeBytes = 0
	s.takeSnapshot()

	s.FreeBytes = 150 << 20
	s.Stop(facts.Etcd)
	s.changes(restore)
}

func TestCutOffRestoreLosesNothing(t *testing.T) {
	for _, c := range []struct{ bare, keepsPods bool }{{}, {bare: true}, {keepsPods: true}} {
		s := load(t, release, nodetest.WithWorker)
		s.KeepsPods = c.keepsPods
		taken := s.takeSnapshot()
		s.Put(database, "later writes")
		if c.bare {
			s.Wipe()
		}
		start, restore := s.Recording, restoreFrom(taken)
		for effects := 0; ; effects++ {
			s.Recording = start.Clone()
			s.Effects = nil
			if !s.CutOff(effects, func() { _, _ = restore(s) }) {
				require.Greater(t, effects, 20)
				break
			}
			cutAfter := fmt.Sprintf("cut off after %q", s.Effects)
			served := s.Files[database].Text == s.Files[taken+"/etcd.db"].Text
			if served {
				s.Put(database, "writes after the restore")
			}
			if s.journal().Operation != nil {
				for _, other := range []goalCall{withResetPartial(initWith()), renewAll} {
					require.Contains(t, s.testFails(other, ErrOperationOpen).Hint, "ensure restore", cutAfter)
				}
			}

			if s.journal().Operation != nil && effects%2 == 0 { // As when the cut came within a restart.
				s.Stop(facts.Kubelet)
			}
			s.Time = s.Time.Add(time.Second)
			outcome, err := restore(s)
			require.NoError(t, err, cutAfter)
			if outcome.Changed && !c.bare {
				require.Equal(t, []string{outcome.Backup + "/etcd/member/snap/db"}, s.filesWith("later writes"), cutAfter)
			}
			requireGoalHolds(t, s, StateComplete, cutAfter)
			require.Equal(t, served, s.Files[database].Text == "writes after the restore", cutAfter)
			require.Equal(t, c.bare, s.filesWith("later writes") == nil, cutAfter)
			entries, _ := s.List("/var/lib/etcd")
			require.Equal(t, []string{"member"}, entries, cutAfter)
			s.holds(restore)
		}
	}
}
