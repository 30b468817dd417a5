package node

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

const restoredDir = "/var/lib/etcd-restored"

// restoreByHand does as the usual guides say: the data goes to a new directory, and only the volume's hostPath changes.
func (s *subject) restoreByHand() {
	s.Put(restoredDir+"/member/snap/db", "restored by hand")
	s.Edit(facts.ManifestPath(facts.Etcd), "path: /var/lib/etcd\n", "path: "+restoredDir+"\n")
}

func (s *subject) failAnUpgrade() {
	s.failKubeadm("upgrade", "[upgrade/staticpods] Writing new Static Pod manifests", "error: it broke")
	_, err := upgradeWith()(s)
	requireCode(s.t, err, kubeadmwrap.ErrKubeadmFailed)
	require.True(s.t, s.journal().Upgrading())
	s.OnKubeadm = nil
}

func TestNoGoalMovesEtcdToOtherData(t *testing.T) {
	for name, before := range map[string]func(*subject){"first run": func(*subject) {}, "resumed": (*subject).failAnUpgrade} {
		t.Run(name, func(t *testing.T) {
			onEachRelease(t, nodetest.Single, func(t *testing.T, s *subject) {
				before(s)
				s.restoreByHand()
				for _, call := range []goalCall{upgradeWith(), withDiscardDrift(upgradeWith())} {
					assert.Contains(t, s.refuses(call, ErrImmutable).Hint, "set etcd.local.dataDir to "+restoredDir)
				}
				_, err := s.test(upgradeWith("--etcd-upgrade=false"))
				assert.NoError(t, err)

				s.EditStored(document.ClusterKind, func(d document.Document) { d.Set("etcd.local.dataDir", restoredDir) })
				s.changes(upgradeWith())
			})
		})
	}
}

func TestConfigFollowsDataThatWasMovedByHand(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.restoreByHand()
	s.refuses(withDiscardDrift(configWith()), ErrImmutable)
	s.changes(merging(configOf(clusterDoc + "etcd: {local: {dataDir: " + restoredDir + "}}")))
	assert.Contains(t, s.manifest(facts.Etcd), "--data-dir="+restoredDir)
	s.holds(configWith())
	s.changes(upgradeWith())
}

func TestUpgradeChangesNothingThatConfigCallsImmutable(t *testing.T) {
	for name, edit := range map[string]func(*subject){
		"wal-dir":      func(s *subject) { s.addFlagByHand(facts.Etcd, "--wal-dir=/wal") },
		"etcd-prefix":  func(s *subject) { s.addFlagByHand(facts.APIServer, "--etcd-prefix=/other") },
		"etcd-servers": func(s *subject) { s.storeFlag("apiServer.extraArgs", "etcd-servers", "https://192.0.2.99:2379") },
		"overrides": func(s *subject) {
			s.addFlagByHand(facts.APIServer, "--etcd-servers-overrides=/pods#https://192.0.2.99:2379")
		},
		"cluster-cidr": func(s *subject) { s.storeFlag("controllerManager.extraArgs", "cluster-cidr", "10.9.0.0/16") },
		"/other": func(s *subject) { // The node's record explains this one, so it is no drift.
			s.EditStored(document.ClusterKind, func(d document.Document) { d.Set("etcd.local.dataDir", "/other") })
		},
	} {
		s := load(t, "1.23.5", nodetest.Single)
		edit(s)
		assert.Contains(t, s.refuses(withDiscardDrift(configWith()), ErrImmutable).Message, name)
		assert.Contains(t, s.refuses(withDiscardDrift(upgradeWith()), ErrImmutable).Message, name)
	}
}

func TestAPIServerMayGetOtherAddressesOfItsEtcd(t *testing.T) {
	s := load(t, release, nodetest.FirstOfThree)
	const others = "https://192.0.2.12:2379,https://192.0.2.13:2379"
	const list = "/v3/cluster/member/list {}"
	change := configOf(clusterDoc + "apiServer: {extraArgs: {etcd-servers: '" + others + "'}}")
	s.EtcdCalls["https://192.0.2.12:2379"+list] = nodetest.Answer{Code: http.StatusOK, Body: `{"members": [{"ID": "7"}]}`}
	s.refuses(change, ErrImmutable)
	s.EtcdCalls["https://192.0.2.12:2379"+list] = s.EtcdCalls["https://127.0.0.1:2379"+list]
	s.changes(change)
}

func TestForceNewClusterCanOnlyGo(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.refuses(configOf(clusterDoc+"etcd: {local: {extraArgs: {force-new-cluster: 'true'}}}"), ErrImmutable)
	s.addFlagByHand(facts.Etcd, "--force-new-cluster")
	s.changes(withDiscardDrift(configWith()))
}

func TestUpgradeNeedsTheDirectoryThatKubeadmCopies(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.restoreByHand()
	s.Delete("/var/lib/etcd")
	s.Put(patchDir+"/etcd+json.json", `[{"op": "replace", "path": "/spec/volumes/1/hostPath/path", "value": "`+restoredDir+`"}]`)
	assert.Contains(t, s.refuses(upgradeWith("--patches="+patchDir), ErrUpgradeBlocked).Hint, "etcd.local.dataDir")
}

func TestResumedUpgradeErasesNoEdit(t *testing.T) {
	onEachRelease(t, nodetest.Single, func(t *testing.T, s *subject) {
		s.failAnUpgrade()
		s.addFlagByHand(facts.APIServer, "--oidc-client-id=since")
		assert.Contains(t, s.refuses(upgradeWith(), ErrDrift).Message, "oidc-client-id=since")
		s.changes(withDiscardDrift(upgradeWith()))
	})
}
