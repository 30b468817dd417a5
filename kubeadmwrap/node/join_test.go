package node

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

var wrongHash = "--discovery-token-ca-cert-hash=sha256:" + strings.Repeat("0", 64)

func TestJoin(t *testing.T) {
	for _, role := range []Role{RoleWorker, RoleControlPlane} {
		onEachRelease(t, nodetest.Fresh, func(t *testing.T, s *subject) {
			outcome := s.changes(joinAs(role))
			assert.Equal(t, role, outcome.Role)
			assert.Equal(t, "Joined as a "+string(role)+" node at "+nodetest.Endpoint, outcome.Comment)
			assert.Empty(t, s.holds(joinAs(role)).Warnings)
			s.ForgetJournal()
			s.holds(joinAs(role))
		})
	}
}

func TestInterruptedJoinIsFinished(t *testing.T) {
	onEachRelease(t, nodetest.WorkerStarted, func(t *testing.T, s *subject) {
		assert.Equal(t, StatePartial, s.status().State)
		s.changes(joinAs(RoleWorker))
		assert.NotContains(t, s.Files, facts.BootstrapConf)
		assert.Equal(t, s.release == "1.23.5", s.Did("PATCH "+facts.NodePath("worker")))
		assert.False(t, s.Did("kubeadm"))
		s.holds(joinAs(RoleWorker))
	})
	onEachRelease(t, nodetest.JoinStarted, func(t *testing.T, s *subject) {
		assert.Equal(t, StatePartial, s.status().State)
		s.changes(joinAs(RoleControlPlane))
		assert.Contains(t, s.lastCall("join"), "--skip-phases=preflight,control-plane-prepare")
		assert.Equal(t, s.release == "1.23.5", strings.Contains(s.lastCall("join"), "kubelet-start"), "only there could the kubelet log in before etcd ran")
		s.holds(joinAs(RoleControlPlane))
	})
}

func TestInterruptedJoinWaitsForItsEtcdToStart(t *testing.T) {
	joined := load(t, "1.23.5", nodetest.SecondOfThree)
	killedBeforeEtcdRan := func() *subject {
		s := load(t, "1.23.5", nodetest.JoinStarted)
		for _, file := range []string{facts.ManifestPath(facts.Etcd), facts.KubeletClientCert} {
			s.Put(file, joined.Files[file].Text)
		}
		s.Delete(facts.BootstrapConf)
		s.Stop(facts.APIServer)
		s.Unplug(nodetest.Endpoint)
		return s
	}
	assert.Contains(t, killedBeforeEtcdRan().refuses(joinAs(RoleControlPlane), "partial").Message, "etcd has no data")

	s := killedBeforeEtcdRan()
	s.OnSleep = func() {
		s.Put(database, "the new member's data")
		s.Servers = load(t, "1.23.5", nodetest.JoinStarted).Servers
	}
	outcome, err := joinAs(RoleControlPlane)(s)
	require.NoError(t, err)
	assert.Equal(t, "Finished an interrupted join at "+nodetest.Endpoint, outcome.Comment)
}

func TestJoinWithOtherSettingsStartsAfresh(t *testing.T) {
	for recording, role := range map[string]Role{nodetest.WorkerStarted: RoleWorker, nodetest.JoinStarted: RoleControlPlane} {
		onEachRelease(t, recording, func(t *testing.T, s *subject) {
			call := joinAs(role, "--node-name=other")
			s.refuses(call, ErrPartial)
			s.refuses(withResetPartial(joinWith(nodetest.Endpoint, "--token="+nodetest.Token, wrongHash)), ErrOtherCluster)
			assert.Contains(t, s.changes(withResetPartial(call)).Actions, "run kubeadm reset")
		})
	}
}

func TestJoinRefusesAnotherRoleOrCluster(t *testing.T) {
	onEachRelease(t, nodetest.Worker, func(t *testing.T, s *subject) {
		s.refuses(withResetPartial(joinAs(RoleControlPlane)), ErrRoleMismatch)
		s.refuses(withResetPartial(initWith()), ErrRoleMismatch)
		s.refuses(withResetPartial(joinWith(nodetest.Endpoint, wrongHash)), ErrOtherCluster)

		otherRelease := map[string]string{"1.23.5": "1.34.3", "1.34.3": "1.23.5", nodetest.Newest: "1.23.5"}[s.release]
		s.Put("/etc/site/discovery.conf", load(t, otherRelease, nodetest.Single).Files[facts.AdminConf].Text)
		s.refuses(joinWith("--discovery-file=/etc/site/discovery.conf"), ErrOtherCluster)

		s.holds(joinWith(nodetest.Endpoint))
		s.refuses(joinWith("other:6443"), ErrUnknownState)
		s.Servers["other:6443"] = nodetest.Answer{Err: x509.UnknownAuthorityError{}}
		s.refuses(joinWith("other:6443"), ErrOtherCluster)
	})
}

func TestJoinedNeedsTheClustersWord(t *testing.T) {
	for name, c := range map[string]struct {
		damage func(*subject)
		code   kubeadmwrap.Code
	}{
		"the Node is deleted":          {func(s *subject) { s.FailObjects("nodes/worker", http.StatusNotFound) }, ErrNotInCluster},
		"the kubelet is revoked":       {func(s *subject) { s.Deny("system:node:worker", http.StatusUnauthorized) }, ErrUnhealthy},
		"its certificate is gone":      {func(s *subject) { s.Delete(facts.KubeletClientCert) }, ErrUnhealthy},
		"its certificate has expired":  {func(s *subject) { s.Time = s.Time.Add(400 * 24 * time.Hour) }, ErrUnhealthy},
		"kubelet.conf is set aside":    {func(s *subject) { s.Delete(facts.KubeletConf) }, ErrUnhealthy},
		"the cluster does not answer":  {func(s *subject) { s.Unplug(nodetest.Endpoint) }, kubeadmwrap.ErrClusterUnreachable},
		"the kubelet may read nothing": {func(s *subject) { s.Deny("system:node:worker", http.StatusForbidden) }, kubeadmwrap.ErrClusterUnreachable},
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, release, nodetest.Worker)
			c.damage(s)
			s.refuses(withResetPartial(joinAs(RoleWorker)), c.code)
		})
	}

	s := load(t, release, nodetest.SecondOfThree)
	s.Stop(facts.Etcd)
	s.EditEtcd("https://192.0.2.12:2380", "https://192.0.2.99:2380")
	assert.Contains(t, s.refuses(joinAs(RoleControlPlane), ErrNotInCluster).Message, "etcd")
}

func TestJoinedWaitsForTheNodeToBeRegistered(t *testing.T) {
	s := load(t, release, nodetest.Worker)
	registered := s.Clone().Objects
	s.FailObjects("nodes/worker", http.StatusNotFound)
	s.OnSleep = func() { s.Objects = registered }
	s.holds(joinAs(RoleWorker))
}

func TestWorkerThatWasOnlyGivenItsFilesHasNotJoined(t *testing.T) {
	s := load(t, release, nodetest.Fresh)
	given := load(t, release, nodetest.InitStarted)
	for _, name := range []string{pki + "/ca.crt", facts.KubeletConf} {
		s.Put(name, given.Files[name].Text)
	}
	assert.Equal(t, []string{"run kubeadm join"}, s.changes(joinAs(RoleWorker)).Actions)
}

func TestTestFailsWhereJoinIsSureTo(t *testing.T) {
	token, hash := "--token="+nodetest.Token, "--discovery-token-ca-cert-hash="+caHash(t, release)
	s := load(t, release, nodetest.Fresh)
	for message, call := range map[string]goalCall{
		"address and a token": joinWith(),
		"HOST:PORT":           joinWith("cluster.lab", token, hash),
		"six and sixteen":     joinWith(nodetest.Endpoint, "--token=short", hash),
		"needs --discovery":   joinWith(nodetest.Endpoint, token),
		"64 hexadecimal":      joinWith(nodetest.Endpoint, token, "--discovery-token-ca-cert-hash=sha256:12"),
		"does not exist":      joinWith("--discovery-file=/nowhere"),
		"does not open":       joinAs(RoleControlPlane, "--certificate-key="+strings.Repeat("1", 64)),
		"needs the cluster's": joinWith(nodetest.Endpoint, token, hash, "--control-plane"),
	} {
		assert.Contains(t, s.testFails(call, kubeadmwrap.ErrUsage).Message, message)
	}
	s.testFails(joinWith(nodetest.Endpoint, token, wrongHash), ErrOtherCluster)

	s.failKubeadm("join phase preflight", "", "\t[ERROR Swap]: it is on")
	s.testFails(joinAs(RoleWorker), kubeadmwrap.ErrPreflight)
	s.OnKubeadm = nil
	s.EditObjects("kubeadm-config", "controlPlaneEndpoint", "gone")
	s.testFails(joinAs(RoleControlPlane), kubeadmwrap.ErrNoControlPlaneEndpoint)
	s.Deny(nodetest.TokenUser, http.StatusUnauthorized)
	assert.Contains(t, s.testFails(joinAs(RoleWorker), kubeadmwrap.ErrUsage).Message, "does not accept the token")
	s.Pages["https://"+nodetest.Endpoint+facts.ClusterInfoPath] = nodetest.Answer{Code: http.StatusForbidden}
	s.testFails(joinAs(RoleWorker), kubeadmwrap.ErrClusterUnreachable)

	s.Unplug(nodetest.Endpoint) // It may be up by the time of the real run.
	s.failKubeadm("join phase preflight", "", "error: it would wait for five minutes")
	outcome, err := s.test(joinAs(RoleWorker))
	require.NoError(t, err)
	assertWarns(t, outcome.Warnings, "does not answer")
}

func TestJoinNamesTheMemberThatBlocksIt(t *testing.T) {
	onEachRelease(t, nodetest.FreshOneDead, func(t *testing.T, s *subject) {
		refusal := s.refuses(joinAs(RoleControlPlane), ErrQuorum)
		assert.Contains(t, refusal.Message, "cp3")
		assert.Contains(t, refusal.Hint, "kubeadm-shim ensure remove cp")

		s.EditEtcd("192.0.2.13", "192.0.2.15") // The dead node is this one, reinstalled.
		began := s.Time
		assert.Contains(t, s.refuses(joinAs(RoleControlPlane), ErrQuorum).Message, "this node's address")
		assert.Equal(t, began, s.Time, "it waited")

		s.changes(joinAs(RoleWorker))
	})
}

const storedPolicy = pki + "/audit.yaml"

func TestControlPlaneDoesNotJoinWithoutItsFiles(t *testing.T) {
	s := load(t, release, nodetest.Fresh)
	s.EditObjects("kubeadm-config", `apiServer: {}`, `apiServer: {extraArgs: [{name: audit-policy-file, value: `+storedPolicy+`}]}`)
	assert.Contains(t, s.refuses(joinAs(RoleControlPlane), ErrUnhealthy).Message, storedPolicy)
	s.Put(storedPolicy, "rules: []")
	s.changes(joinAs(RoleControlPlane))
}

func promoteAhead(s *subject) (*Outcome, error) {
	return s.node.TestJoinAhead(s.t.Context(), kubeadmwrap.JoinOptions{ExtraArgs: []string{nodetest.Endpoint, "--control-plane"}})
}

func TestPromotionIsTestedAheadOfTheReset(t *testing.T) {
	onEachRelease(t, nodetest.Worker, func(t *testing.T, s *subject) {
		whole := s.Clone()
		outcome, err := s.test(promoteAhead)
		require.NoError(t, err)
		assert.True(t, outcome.Tested)

		for code, damage := range map[kubeadmwrap.Code]func(){
			kubeadmwrap.ErrNoControlPlaneEndpoint: func() {
				s.EditStored(document.ClusterKind, func(d document.Document) { d.Set("controlPlaneEndpoint", nil) })
			},
			ErrUnhealthy:   func() { s.storeFlag("apiServer.extraArgs", "audit-policy-file", storedPolicy) },
			ErrVersionSkew: func() { s.Kubeadm = "1.22.4" },
			kubeadmwrap.ErrPreflight: func() {
				s.OnKubeadm = func(cmd kubeadmwrap.Command) (int, bool) {
					fmt.Fprintln(cmd.Stderr, "\t[ERROR NumCPU]: the number of available CPUs 1 is less than the required 2")
					return 1, true
				}
			},
		} {
			s.Recording = whole.Clone()
			s.Kubeadm = s.release
			s.OnKubeadm = nil
			damage()
			s.testFails(promoteAhead, code)
		}
	})
}
