package node

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

const (
	ownPod      = facts.ManifestDir + "/kube-vip.yaml"
	ownManifest = "apiVersion: v1\nkind: Pod\nmetadata: {name: kube-vip}\nspec: {containers: [{name: a, image: a}]}\n"
	rejoinFile  = "/etc/kubernetes/rejoin.yaml"
)

func TestResetForAJoinWritesDownWhatOnlyTheNodeKnew(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Inherited)
	outcome := s.changes(resetWith(ResetOptions{Rejoin: true, LastControlPlane: true}))
	assertWarns(t, outcome.NextSteps, "--config "+rejoinFile)
	assert.YAMLEq(t, `
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
controlPlane: {localAPIEndpoint: {advertiseAddress: 192.0.2.11, bindPort: 6443}}
nodeRegistration:
  name: cp1.site.example
  criSocket: unix:///var/run/containerd/containerd.sock
  ignorePreflightErrors: [SystemVerification, Swap, NumCPU, Mem]
  kubeletExtraArgs: [{name: node-ip, value: 192.0.2.11}]
  taints: [{key: node-role.kubernetes.io/control-plane, value: "", effect: NoSchedule}]
`, s.Files[rejoinFile].Text)
	assert.Contains(t, s.Files, outcome.Backup+"/manifests/kube-apiserver.yaml")
}

func TestJoinGoesAheadBesideTheOperatorsPods(t *testing.T) {
	s := load(t, "1.23.5", nodetest.Fresh)
	s.Put(ownPod, ownManifest)
	s.changes(joinAs(RoleWorker))
	assert.Contains(t, s.lastCall("join"), "DirAvailable--etc-kubernetes-manifests")
}

func TestJoinWaitsUntilItsEarlierSelfIsNotReady(t *testing.T) {
	withNamesake := func() *subject {
		s := load(t, release, nodetest.Fresh)
		s.Objects[nodetest.TokenUser][facts.NodePath("again")] = nodetest.Answer{Code: http.StatusOK, Body: `{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`}
		return s
	}
	join := joinAs(RoleWorker, "--node-name=again")
	assert.Contains(t, withNamesake().refuses(join, ErrBusy).Hint, "ensure remove again")

	s := withNamesake()
	noticed := s.Time.Add(time.Minute)
	s.OnSleep = func() {
		if s.Time.After(noticed) {
			s.EditObjects(facts.NodePath("again"), "True", "Unknown")
			s.OnSleep = nil
		}
	}
	s.changes(join)
}
