package node

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcddb"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

func TestRepeatedRestoreHoldsOnlyWhileItsEtcdServes(t *testing.T) {
	for name, damage := range map[string]func(*subject){
		"etcd is down":      func(s *subject) { s.Stop(facts.Etcd) },
		"it has no quorum":  func(s *subject) { s.loseQuorum(); s.Unplug(":2381") },
		"its data is gone":  func(s *subject) { s.Delete(etcdData) },
		"it has other data": func(s *subject) { s.Delete(etcdData + "/" + facts.MarkFile) },
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, release, nodetest.Single)
			taken := s.takeSnapshot()
			s.changes(restoreFrom(taken))
			s.Time = s.Time.Add(time.Hour)
			damage(s)
			assert.Contains(t, s.refuses(restoreFrom(taken), ErrUnhealthy).Hint, "--again")
			s.changes(restoreWith(RestoreOptions{From: taken, Force: true, Again: true}))
			s.holds(restoreFrom(taken))
		})
	}
}

func TestRepeatedRestoreNamesAFileThatIsLost(t *testing.T) {
	s := load(t, release, nodetest.Single)
	restore := restoreFrom(s.takeSnapshot())
	s.changes(restore)
	s.Delete(pki + "/sa.key")
	assert.Contains(t, s.refuses(restore, ErrUnhealthy).Message, "sa.key")
}

func TestRestoreSwapsNoDataUnderALiveProcess(t *testing.T) {
	s := load(t, release, nodetest.Single)
	restore, start := restoreFrom(s.takeSnapshot()), s.Clone()
	s.EtcdLingers = true
	s.changes(restore)
	require.Contains(t, s.Effects, "signal etcd")
	assert.Less(t, slices.Index(s.Effects, "signal etcd"), slices.Index(s.Effects, "rename "+etcdData))

	t.Log("one that cannot be seen holds the database")
	s.Recording = start.Clone()
	s.Effects = nil
	s.LockedFile = database
	_, err := restore(s)
	assert.Contains(t, requireCode(t, err, ErrUnhealthy).Hint, "fuser")
	assert.False(t, s.Did("rename "+etcdData))
	s.LockedFile = ""
	s.Time = s.Time.Add(time.Second)
	_, err = restore(s)
	require.NoError(t, err)
}

func TestRestoreLeavesTheEtcdOfAnotherPodAlone(t *testing.T) {
	s := load(t, release, nodetest.Single)
	restore := restoreFrom(s.takeSnapshot())
	f, err := facts.Observe(t.Context(), s.Machine, s.Client(), "")
	require.NoError(t, err)
	own := f.EtcdProcesses()
	require.Len(t, own, 1)

	s.Running = append(s.Running, nodetest.Process{PID: 7, Name: facts.Etcd})
	s.Put("/proc/7/cmdline", "etcd\x00--name\x00cilium\x00--data-dir=/var/lib/etcd\x00")
	f, err = facts.Observe(t.Context(), s.Machine, s.Client(), "")
	require.NoError(t, err)
	assert.Equal(t, own, f.EtcdProcesses())
	_, err = s.test(restore)
	assert.NoError(t, err)
}

func TestRestoreIsProvedOnlyByANewProcess(t *testing.T) {
	s := load(t, release, nodetest.Single)
	restore, old := restoreFrom(s.takeSnapshot()), s.Clone()
	cutAt(t, s, restore, "rename "+facts.HeldPath(facts.Scheduler))
	s.Running = old.Running // As an earlier release could leave it.
	earlier := s.Processes(facts.Etcd)
	_, err := restore(s)
	require.NoError(t, err)
	assert.NotEqual(t, earlier, s.Processes(facts.Etcd))
}

func TestRestoreSaysWhichSettingsGoBack(t *testing.T) {
	onEachRelease(t, nodetest.Single, func(t *testing.T, s *subject) {
		restore, then := restoreFrom(s.takeSnapshot()), s.Clone()
		s.changes(configOf(kubeletDoc+"maxPods: 42", "--apiserver-extra-args=audit-log-maxage=7"))
		want := []Change{{"configmap/kubeadm-config", "apiServer.extraArgs.audit-log-maxage", "7", ""}, {s.Stored(document.KubeletKind).Path(), "maxPods", "42", ""}}

		changed := s.Clone()
		s.Stop(facts.APIServer) // Then the node's own record tells.
		tested, err := s.test(restore)
		require.NoError(t, err)
		assert.Equal(t, want[0], tested.Config.Changes[0])

		s.Recording = changed
		s.OnUnpack = func() { s.Objects = then.Objects }
		outcome, err := restore(s)
		require.NoError(t, err)
		assert.Equal(t, want, outcome.Config.Changes)
		assertWarns(t, outcome.Warnings, "audit-log-maxage")

		t.Log("the node keeps what it has, and the next step brings it back")
		assert.Contains(t, s.refuses(configWith(), ErrDrift).Message, "audit-log-maxage")
		file := regexp.MustCompile("--prune --config ([^`]+)").FindStringSubmatch(outcome.NextSteps[0])[1]
		assert.Empty(t, changesToNode(s.changes(pruning(configWith("--config="+file)))))
		s.holds(configWith())
	})
}

func TestRestoreNamesOtherServersBesideWhatElseIsWrong(t *testing.T) {
	s := load(t, release, nodetest.FirstOfThree)
	s.Served["192.0.2.13:6443"] = s.Served["127.0.0.1:6443"]
	restore, whole := restoreFrom(s.takeSnapshot()), s.Clone()
	outcome, err := s.test(restore)
	requireCode(t, err, ErrQuorum)
	assert.Contains(t, outcome.OtherServers, "192.0.2.13:6443")
	assert.Empty(t, outcome.NextSteps)

	for want, damage := range map[string]func(){
		"kubelet":              func() { s.Stop(facts.Kubelet) },
		"container runtime":    func() { s.Sockets = nil },
		"runtime does not":     func() { s.Wipe(); s.Sockets = nil },
		"no space left":        func() { s.SmallDisk = "/var/lib/etcd" },
		"holds no certificate": func() { s.Put(pki+"/apiserver.crt", "-----BEGIN") },
	} {
		s.Recording = whole.Clone()
		s.SmallDisk = ""
		damage()
		_, err := s.test(restore)
		assert.NotErrorIs(t, err, ErrQuorum, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestFlagsAreReadAsTheirComponentReadsThem(t *testing.T) {
	for _, flag := range []string{
		"--tls-sni-cert-key=" + pki + "/a.crt," + pki + "/a.key",
		"--tls-sni-cert-key=" + pki + "/a.crt, " + pki + "/a.key:*.example,b.example",
		"--tls-sni-cert-key\n    - " + pki + "/a.crt," + pki + "/a.key",
	} {
		s := load(t, release, nodetest.Single)
		s.Put(pki+"/a.crt", "a certificate")
		s.Put(pki+"/a.key", "a key")
		s.addFlagByHand(facts.APIServer, flag)
		assert.Empty(t, s.status().Fault, flag)
		s.changes(restoreFrom(s.takeSnapshot()))
		s.Delete(pki + "/a.key")
		assert.Contains(t, s.status().Fault, "needs "+pki+"/a.key, which is missing", flag)
	}
}

func TestRestoreTrustsNothingThatItCannotRead(t *testing.T) {
	s := load(t, release, nodetest.Single)
	restore := restoreFrom(s.takeSnapshot())
	whole := s.Clone()
	s.Put(etcdData+"/"+facts.MarkFile, "{")
	assert.Contains(t, s.refuses(restore, kubeadmwrap.ErrSystem).Message, facts.MarkFile)

	s.Recording = whole.Clone()
	s.Wipe()
	s.Put(pki+"/ca.crt", "damaged")
	s.refuses(restore, ErrUnknownState)

	s.Recording = whole.Clone()
	s.Wipe()
	s.Kubelet = "1.33.4"
	assert.Contains(t, s.refuses(restore, ErrVersionSkew).Hint, "install the kubelet v"+release)
}

func TestRestoreSeesOtherServersByEachSign(t *testing.T) {
	for name, hide := range map[string]func(*subject){
		"their certificates": func(s *subject) { clear(s.EtcdCalls) },
		"their members":      func(s *subject) { clear(s.Served) },
		"a server whose CA cannot be compared": func(s *subject) {
			clear(s.EtcdCalls)
			s.Put(pki+"/etcd/ca.crt", "damaged")
			s.Unplug("192.0.2.12:6443")
		},
	} {
		s := load(t, nodetest.Newest, nodetest.FirstOfThree)
		restore := s.savePlain(func(*etcddb.Summary) {})
		hide(s)
		outcome, err := s.test(restore)
		require.Error(t, err, name)
		assert.Contains(t, outcome.OtherServers, "192.0.2.12:2379", name)
	}
}
