package node

import (
	"fmt"
	"net"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

const newEndpoint = "new.example:6443"

func moveTo(endpoint string) goalCall {
	return func(s *subject) (*Outcome, error) { return s.node.EnsureEndpoint(s.t.Context(), endpoint) }
}

func (s *subject) object(path string) string { return s.Objects["kubernetes-admin"][path].Body }

func TestEveryNodeReachesItsClusterWhileTheEndpointMoves(t *testing.T) {
	forSeeds(t, func(t *testing.T, seed uint64) {
		nodes := loadCluster(t, true)
		for _, s := range nodes {
			s.Servers[newEndpoint] = nodetest.Answer{Code: http.StatusOK}
		}
		// Any API server may be the one behind a name that is in use.
		hasEachName := func() error {
			inUse := []string{nodetest.Endpoint, endpointIn(nodes[0].object(facts.ClusterInfoPath))}
			for _, s := range nodes {
				inUse = append(inUse, endpointIn(s.Files[facts.AdminConf].Text+nodes[3].Files[facts.KubeletConf].Text))
			}
			for _, address := range inUse {
				host, _, _ := net.SplitHostPort(address)
				for _, s := range nodes[:3] {
					if err := kubeapi.Certificates([]byte(s.Served["127.0.0.1:6443"]))[0].VerifyHostname(host); err != nil {
						return err
					}
				}
			}
			return nil
		}
		inAnyOrder(t, seed, nodes, moveTo("New.example"), hasEachName)
		for _, s := range nodes {
			assert.Equal(t, newEndpoint, s.status().Endpoint)
			assert.Contains(t, s.Stored(document.ClusterKind).Text, "controlPlaneEndpoint: "+newEndpoint)
		}
		cp1 := nodes[0]
		for _, path := range []string{facts.ClusterInfoPath, facts.ConfigMapsPath + "/kube-proxy", facts.ProxyPath} {
			assert.Contains(t, cp1.object(path), newEndpoint, path)
			assert.NotContains(t, cp1.object(path), nodetest.Endpoint, path)
		}
		assert.Equal(t, "192.0.2.11:6443", endpointIn(cp1.Files[facts.SchedulerConf].Text))
		cp1.holds(pruning(configOf(clusterDoc)))
	})
}

func endpointIn(text string) string {
	return regexp.MustCompile(`server: https://([\w.:]+)`).FindStringSubmatch(text)[1]
}

func TestEndpointThatLeadsElsewhereChangesNothing(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Single)
	s.holds(moveTo(nodetest.Endpoint))
	s.refuses(moveTo(newEndpoint), kubeadmwrap.ErrClusterUnreachable)
	for _, bad := range []string{"", "https://a", "a:0", "a:b", "a b", "0.0.0.0", "$(a)"} {
		s.refuses(moveTo(bad), kubeadmwrap.ErrUsage)
	}
	assert.Contains(t, s.refuses(configWith("--control-plane-endpoint="+newEndpoint), ErrImmutable).Hint, "ensure endpoint "+newEndpoint)
}

func TestEarlierEndpointsOutlastAPrune(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Single)
	for _, endpoint := range []string{newEndpoint, "another.example:6443"} {
		s.Servers[endpoint] = nodetest.Answer{Code: http.StatusOK}
		_, err := moveTo(endpoint)(s)
		require.NoError(t, err)
		assert.Equal(t, endpoint, s.status().ControlPlaneEndpoint)
	}
	s.holds(pruning(configOf(clusterDoc)))
	assert.Contains(t, changesToNode(s.changes(configWith("--apiserver-cert-extra-sans="))), "kube-apiserver certSANs: new.example>")
}

func TestNodeThatCannotReachTheEndpointHoldsTheMoveUp(t *testing.T) {
	nodes := loadCluster(t, true)
	var outcome *Outcome
	var err error
	for _, s := range nodes[:3] {
		s.Servers[newEndpoint] = nodetest.Answer{Code: http.StatusOK}
		outcome, err = moveTo(newEndpoint)(s)
		requireCode(t, err, ErrWaiting)
	}
	nodes[3].refuses(moveTo(newEndpoint), kubeadmwrap.ErrClusterUnreachable)
	require.Equal(t, []string{"worker"}, outcome.WaitingFor)
	assert.NotContains(t, fmt.Sprint(nodes[0].object(facts.ClusterInfoPath)), newEndpoint)
}
