package node

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

const etcdFlag = clusterDoc + "etcd: {local: {extraArgs: {max-wals: '7'}}}"

// restartOf returns the effect with which the restart of a static pod begins.
func restartOf(component string) string { return "write " + facts.ManifestPath(component) }

// manifestWrites lists the components whose manifests the shim has written, in order.
func (s *subject) manifestWrites() (components []string) {
	for _, effect := range s.Effects {
		if name := strings.TrimSuffix(path.Base(effect), ".yaml"); effect == restartOf(name) && slices.Contains(facts.StaticPods, name) {
			components = append(components, name)
		}
	}
	return components
}

func TestWhatTakesACertificateAsItRunsIsLeftRunning(t *testing.T) {
	onOldAndNew(t, nodetest.Single, func(t *testing.T, s *subject) {
		running := fmt.Sprint(s.Running)
		name := configOf(clusterDoc + "apiServer: {certSANs: [api.example]}\netcd: {local: {serverCertSANs: [etcd.example]}}")
		s.changes(name)
		assert.Equal(t, running, fmt.Sprint(s.Running))
		s.holds(name)

		s.Expire(pki+"/apiserver.crt", time.Hour)
		s.Sleep(t.Context(), 0)
		assert.Empty(t, s.changes(renewDue).Certs.Restarted)
		assert.Equal(t, facts.StaticPods[1:], s.changes(renewAll).Certs.Restarted, "nothing shows that a client's certificate is taken")
		s.holds(renewDue)
	})
}

func TestWhatKeepsItsCertificateIsRestarted(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.KeepsCertificates = true
	outcome, err := renewAll(s)
	require.NoError(t, err)
	assert.Equal(t, facts.StaticPods, outcome.Certs.Restarted)

	s.Effects = nil
	s.changes(configWith("--apiserver-cert-extra-sans=api.example"))
	assert.Contains(t, s.manifestWrites(), facts.APIServer)
}

func TestServerIsRestartedBeforeItsLoopbackCertificateExpires(t *testing.T) {
	s := load(t, release, nodetest.Single)
	loopback := func(life time.Duration) {
		s.Served["127.0.0.1:6443 apiserver-loopback-client"] = s.CertificateOf("apiserver-loopback-client@1700000000", life)
	}
	loopback(1000 * time.Hour)
	s.holds(renewDue)
	loopback(time.Hour)
	assert.Equal(t, []string{facts.APIServer}, s.changes(renewDue).Certs.Restarted)
}

func TestServerIsKilledOnlyOnceItHasDrained(t *testing.T) {
	for _, drains := range []bool{true, false} {
		s := load(t, release, nodetest.Single)
		s.ServerLingers, s.Drains, s.Tick = true, drains, time.Second
		s.changes(configWith("--apiserver-extra-args=event-ttl=2h"))
		assert.Equal(t, drains, s.Did("signal kube-apiserver"))
	}
}

func TestLongShutdownDelayIsNotLeftToTheKubelet(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.changes(configWith("--apiserver-extra-args=shutdown-delay-duration=70s"))
	require.False(t, s.Did("signal"))
	s.IgnoresSIGTERM, s.Tick, s.Effects = true, time.Second, nil
	began := s.Time
	s.changes(renewAll)
	assert.Less(t, slices.Index(s.Effects, "signal kube-apiserver"), slices.Index(s.Effects, restartOf(facts.APIServer)))
	assert.Greater(t, s.Time.Sub(began), 70*time.Second+30*time.Second)
}

func TestWhatEndsWithTheAPIServerIsNotLeftInBackOff(t *testing.T) {
	for _, call := range []goalCall{configWith("--apiserver-extra-args=event-ttl=2h"), renewAll} {
		s := load(t, release, nodetest.Single)
		s.OnStart = func(component string) {
			if component == facts.APIServer {
				s.Stop(facts.Scheduler)
			}
		}
		s.changes(call)
	}
}

func TestRestartLeavesTheManifestAsItWas(t *testing.T) {
	s := load(t, release, nodetest.Single)
	file := facts.ManifestPath(facts.Scheduler)
	before := s.Files[file].Text
	s.Put(file, facts.Stamped(before, s.Time))
	require.NotEqual(t, before, s.Files[file].Text)
	assert.Empty(t, s.status().Drift, "the stamp of a run that was killed is no edit")
	s.Expire(facts.SchedulerConf, time.Hour)
	s.changes(renewDue)
	assert.Equal(t, before, s.Files[file].Text)
	assert.False(t, s.Did("signal"), "the kubelet would hold the next process back")
}

func TestManifestThatTakesNoStampGetsASignal(t *testing.T) {
	for name, prevent := range map[string]func(s *subject, file string){
		"it is JSON": func(s *subject, file string) {
			pod, err := document.Parse(s.Files[file].Text)
			require.NoError(t, err)
			s.Put(file, document.JSON(pod))
		},
		"it cannot be written": func(s *subject, _ string) { s.FullDir = facts.ManifestDir },
	} {
		s := load(t, release, nodetest.Single)
		prevent(s, facts.ManifestPath(facts.Scheduler))
		s.IgnoresSIGTERM = true
		s.Expire(facts.SchedulerConf, time.Hour)
		assert.Equal(t, []string{facts.Scheduler}, s.changes(renewDue).Certs.Restarted, name)
		assert.Empty(t, s.manifestWrites(), name)
	}
}

func TestEtcdAndItsServerShareOneGap(t *testing.T) {
	for _, recording := range []string{nodetest.Single, nodetest.FirstOfThree, nodetest.SecondOfThree} {
		s := load(t, release, recording)
		leads := recording != nodetest.Single && s.member(s.status().Name).Leader
		s.changes(configOf(etcdFlag))
		assert.Equal(t, []string{facts.APIServer, facts.Etcd, facts.Etcd, facts.APIServer}, s.manifestWrites(), recording)
		handedOver := slices.Index(s.Effects, "hand over etcd's leadership")
		assert.Equal(t, leads, handedOver >= 0, recording)
		assert.Less(t, handedOver, slices.Index(s.Effects, restartOf(facts.Etcd)), recording)
	}
}

func TestUpgradeHastensEachPodAndKeepsKubeadmsManifests(t *testing.T) {
	s := load(t, release, nodetest.Single)
	for _, p := range s.Running {
		for _, pid := range []int{p.PID, p.PID + 10000, p.PID + 20000} {
			s.Put(fmt.Sprintf("/proc/%d/cgroup", pid), "0::/kubepods.slice/kubepods-pod1.slice/container.scope\n")
		}
	}
	s.Put("/sys/fs/cgroup/kubepods.slice/kubepods-pod1.slice/cgroup.procs", "")
	written := map[string]string{}
	s.OnKubeadm = func(cmd kubeadmwrap.Command) (int, bool) {
		if slices.Contains(cmd.Args, "--dry-run") {
			return 0, false
		}
		for _, component := range facts.StaticPods {
			file := facts.ManifestPath(component)
			written[file] = s.Files[file].Text + "# upgraded\n"
			s.OnSleep = func() { s.Put(file, written[file]); s.OnSleep = nil }
			s.Put(facts.KubernetesDir+"/tmp/kubeadm-upgraded-manifests1/"+component+".yaml", written[file])
			fmt.Fprintln(cmd.Stdout, "Preparing")
			s.Sleep(t.Context(), 0)
			fmt.Fprintln(cmd.Stdout, "Waiting for the kubelet")
			assert.Equal(t, written[file], s.Files[file].Text)
		}
		return 0, false
	}
	s.changes(upgradeWith())
	assert.Equal(t, []string{
		facts.APIServer, facts.Etcd, facts.Etcd, facts.APIServer,
		facts.APIServer, facts.APIServer, facts.ControllerManager, facts.ControllerManager, facts.Scheduler, facts.Scheduler,
	}, s.manifestWrites())
}

func TestPullForUpgradeChangesNothingElse(t *testing.T) {
	pull := func(s *subject) (*Outcome, error) {
		s.Kubeadm = nextRelease[s.release]
		to, err := flagmap.ParseVersion(s.Kubeadm)
		require.NoError(t, err)
		return s.node.PullForUpgrade(t.Context(), to, kubeadmwrap.UpgradeOptions{})
	}
	s := load(t, nodetest.Newest, nodetest.Single)
	running := fmt.Sprint(s.Running)
	assert.Equal(t, []string{"run kubeadm upgrade apply phase preflight"}, s.changes(pull).Actions)
	assert.Equal(t, running, fmt.Sprint(s.Running))
	assert.False(t, s.Did("upgrade "))

	s.Edit(facts.ManifestPath(facts.Scheduler), "--leader-elect=true", "--leader-elect=false")
	s.refuses(pull, ErrDrift)

	assert.Contains(t, load(t, "1.23.5", nodetest.Single).holds(pull).Comment, "only as a part of the upgrade")
}
