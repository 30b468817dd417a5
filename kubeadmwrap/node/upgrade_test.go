package node

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

// clusterGoesTo makes the cluster store another version, as after the first control plane's upgrade.
func (s *subject) clusterGoesTo(version string) {
	s.EditObjects("kubeadm-config", "v"+s.release, "v"+version)
	const kubeletConfig = "/api/v1/namespaces/kube-system/configmaps/kubelet-config"
	for _, answers := range s.Objects {
		if versioned, found := answers[kubeletConfig+"-1.23"]; found { // 1.24 dropped the suffix.
			answers[kubeletConfig] = versioned
		}
	}
}

func TestUpgradeChoosesItsCommand(t *testing.T) {
	for recording, command := range map[string]string{
		nodetest.Single: "upgrade apply", nodetest.FirstOfThree: "upgrade apply", nodetest.SecondOfThree: "upgrade node", nodetest.Worker: "upgrade node",
	} {
		onEachRelease(t, recording, func(t *testing.T, s *subject) {
			next := nextRelease[s.release]
			s.holds(upgradeTo(s.release[:4]))
			if command == "upgrade node" {
				s.clusterGoesTo(next)
			}
			outcome := s.changes(upgradeWith("--force"))
			assert.Equal(t, &UpgradeOutcome{From: "v" + s.release, To: "v" + next, Command: command, KubeletPending: true}, outcome.Upgrade)
			assert.Empty(t, s.holds(upgradeWith()).Upgrade.Command)
		})
	}
}

func TestVersionSkew(t *testing.T) {
	s := load(t, "1.23.5", nodetest.FirstOfThree)
	assert.Contains(t, s.refuses(upgradeTo("1.24.3"), ErrVersionSkew).Hint, "install kubeadm")
	assert.Contains(t, s.refuses(upgradeTo("1.22.0"), ErrVersionSkew).Message, "downgrade")
	s.Kubeadm = "1.25.3"
	assert.Equal(t, "go to 1.24 first", s.refuses(upgradeTo("1.25.3"), ErrVersionSkew).Hint)
	s.EditObjects("component%3Dkube-apiserver", "v1.23.5", "v1.22.4")
	assert.Contains(t, s.refuses(upgradeWith(), ErrVersionSkew).Message, "still at v1.22.4")
	s.refuses(upgradeTo("1.24.3", "v1.24.3"), kubeadmwrap.ErrUsage)

	s = load(t, "1.23.5", nodetest.Worker)
	assert.Contains(t, s.refuses(upgradeWith(), ErrVersionSkew).Hint, "control planes first")
	s.clusterGoesTo("1.24.4")
	assert.Equal(t, "pass --to v1.24.4", s.refuses(upgradeWith(), ErrVersionSkew).Hint)
}

func TestWorkerTwoMinorsBehindGetsOneAnswer(t *testing.T) {
	s := load(t, "1.23.5", nodetest.Worker)
	s.clusterGoesTo("1.25.3")
	for _, s.Kubeadm = range []string{"1.24.3", "1.25.3"} {
		assert.Contains(t, s.refuses(upgradeTo(s.Kubeadm), ErrVersionSkew).Hint, "then join again")
	}
}

func TestUpgradeKeepsThePatches(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.editJournal(func(j *journal.Journal) { j.Patches = "/etc/site/patches" })
	assert.Contains(t, s.refuses(upgradeWith(), ErrPatchesMissing).Hint, "/etc/site/patches")
	s.refuses(upgradeWith("--patches=/etc/site/patches"), ErrPatchesMissing)

	before := s.journal()
	s.failKubeadm("upgrade", "[upgrade/preflight] Running preflight checks", "\t[ERROR ImagePull]: no route")
	_, err := upgradeWith("--patches=")(s)
	requireCode(t, err, kubeadmwrap.ErrPreflight)
	assert.Equal(t, before, s.journal())

	s.OnKubeadm = nil
	s.changes(upgradeWith("--patches="))
	assert.Empty(t, s.journal().Patches)
}

func TestUpgradeNeedsAHealthyNodeAndItsCluster(t *testing.T) {
	for code, damage := range map[kubeadmwrap.Code]func(*subject){
		ErrUnhealthy:                      func(s *subject) { s.Stop(facts.Scheduler) },
		ErrUnknownState:                   func(s *subject) { s.FailObjects("kubeadm-config", http.StatusNotFound) },
		kubeadmwrap.ErrClusterUnreachable: func(s *subject) { s.FailObjects("kubelet-config", http.StatusInternalServerError) },
		kubeadmwrap.ErrSystem:             func(s *subject) { s.Files["/etc/default/kubelet"] = nodetest.File{Err: syscall.EIO} },
	} {
		s := load(t, release, nodetest.Single)
		damage(s)
		s.refuses(upgradeWith(), code)
	}
}

func TestStoredSettingsBlockAnUpgrade(t *testing.T) {
	s := load(t, "1.23.5", nodetest.Single)
	s.Put("/etc/default/kubelet", "# Local flags\nKUBELET_EXTRA_ARGS=\"--v 2 --network-plugin=cni --fail-swap-on\"\n")
	s.EditObjects("kubeadm-config", `authorization-mode: Node,RBAC`, `insecure-port: \"0\"`)
	refusal := s.refuses(upgradeWith(), ErrUpgradeBlocked)
	assert.Contains(t, refusal.Message, "/etc/default/kubelet:2: network-plugin")
	assert.Contains(t, refusal.Hint, "edit configmap kubeadm-config")

	v, _ := flagmap.ParseVersion("1.24")
	table, _ := flagmap.For(v)
	blockers, _, err := s.node.Review(t.Context(), table)
	require.NoError(t, err)
	assert.Len(t, blockers, 2)
	_, _, err = load(t, release, nodetest.Fresh).node.Review(t.Context(), table)
	requireCode(t, err, ErrNotInCluster)
}

func TestStoredProxySettingsBlockAnUpgrade(t *testing.T) {
	const path = "/api/v1/namespaces/kube-system/configmaps/kube-proxy"
	const config = `{"data": {"config.conf": "apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nfeatureGates: {SupportIPVSProxyMode: true}"}}`
	s := load(t, "1.23.5", nodetest.Single)
	s.Objects["kubernetes-admin"][path] = nodetest.Answer{Code: http.StatusOK, Body: config}
	assert.Contains(t, s.refuses(upgradeWith(), ErrUpgradeBlocked).Hint, "edit configmap kube-proxy")

	s.Objects["kubernetes-admin"][path] = nodetest.Answer{Code: http.StatusInternalServerError}
	s.refuses(upgradeWith(), kubeadmwrap.ErrClusterUnreachable)
}

func TestResumedUpgradeOutlastsTheLeaderElections(t *testing.T) {
	const jobFailed = "\t[ERROR CreateJob]: it did not complete in 15s"
	s := load(t, release, nodetest.Single)
	cutAt(t, s, upgradeWith(), "upgrade "+facts.APIServer)
	s.failKubeadm("upgrade", "", jobFailed)
	outcome, err := upgradeWith()(s)
	requireCode(t, err, kubeadmwrap.ErrPreflight)
	assert.Len(t, outcome.Actions, 5)

	failing := s.OnKubeadm
	s.OnKubeadm = func(cmd kubeadmwrap.Command) (int, bool) {
		s.OnKubeadm = nil
		return failing(cmd)
	}
	_, err = upgradeWith()(s)
	require.NoError(t, err)
	s.holds(upgradeWith())
}

func TestUpgradeJustAfterAChangeOutlastsTheLeaderElections(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.failKubeadm("upgrade", "", "\t[ERROR CreateJob]: it did not complete in 15s")
	failing := s.OnKubeadm
	s.OnKubeadm = func(cmd kubeadmwrap.Command) (int, bool) {
		code, failed := failing(cmd)
		if failed {
			s.OnKubeadm = nil
		}
		return code, failed
	}
	outcome, err := upgradeWith()(s)
	require.NoError(t, err)
	assert.Len(t, outcome.Actions, 2)
	s.holds(upgradeWith())
}

func TestUpgradeOutlastsAnAPIServerThatIsStarting(t *testing.T) {
	s := load(t, release, nodetest.SecondOfThree)
	started := s.Clone().Objects
	s.Deny("kubernetes-admin", http.StatusForbidden)
	s.OnSleep = func() { s.Objects = started }
	s.changes(upgradeWith())
}

func TestInterruptedUpgrade(t *testing.T) {
	s := load(t, release, nodetest.Single)
	assert.False(t, s.status().Upgrading)
	cutAt(t, s, upgradeWith(), "upgrade "+facts.APIServer)
	assert.Contains(t, s.status().Fault, "has not finished")
	s.Stop(facts.APIServer)
	assert.True(t, s.status().Upgrading, "whatever the fault is")
	assert.Contains(t, s.refuses(upgradeWith(), ErrPartial).Hint, "kubeadm-backup-manifests")

	s = load(t, release, nodetest.Single)
	s.OnKubeadm = func(kubeadmwrap.Command) (int, bool) { return 0, true }
	_, err := upgradeWith()(s)
	assert.Contains(t, requireCode(t, err, ErrPartial).Message, "left a component")
}

func TestUpgradeWaitsForTheEndpoint(t *testing.T) {
	s := load(t, release, nodetest.SecondOfThree)
	servers := s.Clone().Servers
	s.Unplug(nodetest.Endpoint)
	assert.Contains(t, s.refuses(upgradeWith(), kubeadmwrap.ErrClusterUnreachable).Message, nodetest.Endpoint)
	_, err := s.test(upgradeWith("--kubeconfig=/root/local.conf"))
	require.NoError(t, err)

	s.OnSleep = func() { s.Servers = servers }
	_, err = upgradeWith()(s)
	require.NoError(t, err)
}

func TestUpgradeTriesAgainIfTheEndpointGoesAsKubeadmStarts(t *testing.T) {
	for _, comesBack := range []bool{true, false} {
		s := load(t, release, nodetest.SecondOfThree)
		servers := s.Clone().Servers
		s.OnKubeadm = func(kubeadmwrap.Command) (int, bool) {
			s.OnKubeadm = nil
			s.Unplug(nodetest.Endpoint)
			if comesBack {
				s.OnSleep = func() { s.Servers = servers }
			}
			return 1, true
		}
		_, err := upgradeWith()(s)
		if comesBack {
			require.NoError(t, err)
		} else {
			requireCode(t, err, kubeadmwrap.ErrClusterUnreachable)
		}
		assert.Nil(t, s.journal().Operation)
	}
}
