package node

import (
	"context"
	"net/http"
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

// failingChanges are everything, each with one value that its component cannot start with.
var failingChanges = map[string]string{
	facts.Etcd:      strings.Replace(everything, "max-wals: '7'", "max-wals: "+nodetest.Fatal, 1),
	facts.APIServer: strings.Replace(everything, "2h", nodetest.Fatal, 1),
	facts.Kubelet:   strings.Replace(everything, "maxPods: 42", "providerID: "+nodetest.Fatal, 1),
	facts.Proxy:     strings.Replace(everything, "conntrack: {min: 7}", "hostnameOverride: "+nodetest.Fatal, 1),
}

func (s *subject) isRolledBack(call goalCall) kubeadmwrap.Error {
	s.t.Helper()
	before := s.configuration()
	_, err := call(s)
	failure := requireCode(s.t, err, ErrRolledBack)
	require.Equal(s.t, before, s.configuration())
	require.Empty(s.t, s.status().Fault)
	return failure
}

func TestFailedChangeIsUndone(t *testing.T) {
	for component, file := range failingChanges {
		onEachRelease(t, nodetest.Single, func(t *testing.T, s *subject) {
			message := s.isRolledBack(configOf(file)).Message
			assert.Contains(t, message, component)
			if component != facts.Proxy {
				assert.Contains(t, message, "cannot use "+nodetest.Fatal)
			}
			s.holds(configWith())
		})
	}
}

// failingEtcd changes nothing else.
const failingEtcd = clusterDoc + "etcd: {local: {extraArgs: {max-wals: " + nodetest.Fatal + "}}}"

func TestUndoRestartsAnAPIServerOnlyIfEtcdWasDown(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.isRolledBack(configOf(kubeletDoc + "clusterDomain: cluster.local\nproviderID: " + nodetest.Fatal))
	assert.Empty(t, s.manifestWrites())
	s.isRolledBack(configOf(failingEtcd))
	assert.True(t, s.Processes(facts.APIServer)[0].Started.After(s.Processes(facts.Etcd)[0].Started))
}

func TestChangeWaitsForEachKindOfObject(t *testing.T) {
	s := load(t, release, nodetest.Single)
	const path = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"
	whole := s.Clone()
	back := s.Time.Add(2 * time.Minute)
	s.OnSleep = func() {
		for user, answers := range s.Objects {
			answers[path] = whole.Objects[user][path]
			if s.Time.Before(back) {
				answers[path] = nodetest.Answer{Code: http.StatusGatewayTimeout}
			}
		}
	}
	_, err := configWith("--scheduler-extra-args=v=2")(s)
	require.NoError(t, err)
	assert.False(t, s.Time.Before(back))
}

func TestChangeThatOnlyLooksHealthyIsUndone(t *testing.T) {
	const flag = "--anonymous-auth=false"
	for name, symptom := range map[string]func(*subject){
		"the kubelet's probe fails": func(s *subject) {
			for url := range s.Pages {
				if strings.HasSuffix(url, ":6443/livez") {
					s.Pages[url] = nodetest.Answer{Code: http.StatusUnauthorized}
				}
			}
		},
		"another component dies": func(s *subject) { s.Unplug(":10259") },
		"it starts again and again": func(s *subject) {
			for i := range s.Running {
				s.Running[i].PID++
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, release, nodetest.Single)
			whole := s.Clone()
			s.OnSleep = func() {
				s.Pages = whole.Clone().Pages
				if strings.Contains(s.manifest(facts.APIServer), flag) {
					symptom(s)
				}
			}
			s.isRolledBack(configWith("--apiserver-extra-args=" + flag[2:]))
		})
	}
}

func TestCutOffFailingChangeIsUndone(t *testing.T) {
	for component, file := range failingChanges {
		s := load(t, release, nodetest.Single)
		start, before := s.Recording, s.configuration()
		for effects := 0; ; effects++ {
			s.Recording = start.Clone()
			s.Effects = nil
			if !s.CutOff(effects, func() { _, _ = configOf(file)(s) }) {
				break
			}
			cutAfter := s.Effects
			_, err := configWith()(s)
			require.NoError(t, err, "%s, cut off after %q", component, cutAfter)
			require.Equal(t, before, s.configuration(), "%s, cut off after %q", component, cutAfter)
			require.Empty(t, s.status().Fault)
		}
	}
}

func TestChangeIsUndoneThoughTheKubeletKeepsTheBrokenPod(t *testing.T) {
	s := load(t, release, nodetest.Single)
	before := s.configuration()
	s.OnSleep = func() { s.KeepsPods = true }
	_, err := configOf(failingChanges[facts.APIServer])(s)
	requireCode(t, err, ErrRolledBack)
	assert.Contains(t, s.Effects, "systemctl restart kubelet")
	assert.Equal(t, before, s.configuration())
	assert.Empty(t, s.status().Fault)
}

func TestInterruptedChangeComesFirst(t *testing.T) {
	s := load(t, release, nodetest.Single)
	ctx, cancel := context.WithCancel(t.Context())
	s.OnSleep = cancel
	_, err := s.node.EnsureConfig(ctx, kubeadmwrap.InitOptions{ExtraArgs: []string{"--scheduler-extra-args=v=2"}})
	requireCode(t, err, kubeadmwrap.ErrInterrupted)
	assert.Contains(t, s.status().Fault, "has not finished")
	assert.Contains(t, s.refuses(upgradeTo(release), ErrOperationOpen).Hint, "ensure config")
	tested, err := s.test(configWith())
	require.NoError(t, err)
	assert.Equal(t, []string{"put back the files of kube-scheduler"}, tested.Actions)

	t.Log("a file that someone has changed since is not put back")
	s.Edit(facts.ManifestPath(facts.Scheduler), "--v=2", "--v=5")
	outcome, err := configWith()(s)
	requireCode(t, err, ErrDrift)
	assertWarns(t, outcome.Warnings, "someone else has changed")
	assert.Contains(t, s.manifest(facts.Scheduler), "--v=5")
}

func TestUndoThatFailsSaysSo(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.OnSleep = func() { s.Stop(facts.Scheduler) }
	_, err := configWith("--scheduler-extra-args=v=2")(s)
	assert.Contains(t, requireCode(t, err, ErrUnhealthy).Hint, "/var/backups/kubeadm-shim")
	assert.NotContains(t, s.manifest(facts.Scheduler), "--v=2")
	s.OnSleep = nil
	require.NoError(t, s.Systemctl(t.Context(), "restart", "kubelet"))
	_, err = configWith()(s)
	require.NoError(t, err)
}

func TestUndoOutlastsAnEtcdThatIsStopping(t *testing.T) {
	s := load(t, release, nodetest.Single)
	change, start := configOf(clusterDoc+"etcd: {local: {extraArgs: {max-wals: '7'}}}"), s.Clone()
	s.changes(change)
	effects := slices.Index(s.Effects, "write "+facts.ManifestPath(facts.Etcd)) + 1
	s.Recording = start
	require.True(t, s.CutOff(effects, func() { _, _ = change(s) }))
	s.Unplug(":2379")
	ends := s.Time.Add(30 * time.Second)
	s.OnSleep = func() {
		if s.Time.After(ends) {
			s.Stop(facts.Etcd)
			s.OnSleep = nil
		}
	}
	outcome, err := change(s)
	require.NoError(t, err)
	assert.Contains(t, outcome.Actions, "put back the files of etcd")
}
