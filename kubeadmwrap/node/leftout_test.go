package node

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

func merging(call goalCall) goalCall {
	return func(s *subject) (*Outcome, error) {
		s.node.Merge = true
		defer func() { s.node.Merge = false }()
		return call(s)
	}
}

func pruning(call goalCall) goalCall {
	return func(s *subject) (*Outcome, error) {
		s.node.Prune = true
		defer func() { s.node.Prune = false }()
		return call(s)
	}
}

const (
	newClusterDoc = "\n---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
	newInitDoc    = "\n---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n"
)

func TestLeavingASettingOutDoesNotRemoveIt(t *testing.T) {
	onEachRelease(t, nodetest.Single, func(t *testing.T, s *subject) {
		s.changes(configOf(everything))
		whole := s.Clone()
		for _, c := range []struct {
			call           goalCall
			named          []string
			merged, pruned []string
		}{
			{
				configOf(clusterDoc + "apiServer: {certSANs: [new.example]}"),
				[]string{"apiServer.certSANs=api.example\n", "apiServer.extraArgs.event-ttl=2h", "etcd.local.extraArgs.max-wals=7"},
				[]string{"kube-apiserver certSANs: >new.example"},
				[]string{"etcd max-wals: 7>", "kube-apiserver event-ttl: 2h>", "kube-apiserver certSANs: >new.example", "kube-apiserver certSANs: api.example>"},
			},
			{
				configWith("--apiserver-extra-args=v=2"), []string{"event-ttl=2h"},
				[]string{"kube-apiserver v: >2"}, []string{"kube-apiserver event-ttl: 2h>", "kube-apiserver v: >2"},
			},
			{
				configOf(kubeletDoc + "podPidsLimit: 9"), []string{"KubeletConfiguration maxPods=42"},
				[]string{"kubelet podPidsLimit: >9"}, []string{"kubelet maxPods: 42>", "kubelet podPidsLimit: >9"},
			},
			{configOf(proxyDoc + "oomScoreAdj: -998"), []string{"KubeProxyConfiguration conntrack.min=7"}, nil, nil},
		} {
			s.Recording = whole.Clone()
			refusal := s.refuses(c.call, ErrWouldRemove)
			for _, setting := range c.named {
				assert.Contains(t, refusal.Message, setting)
			}
			assert.Equal(t, len(c.named), strings.Count(refusal.Message, "\n"), refusal.Message)
			s.refuses(merging(pruning(c.call)), kubeadmwrap.ErrUsage)

			assert.Equal(t, c.merged, changesToNode(s.changes(merging(c.call))))
			s.holds(merging(c.call))
			s.refuses(c.call, ErrWouldRemove) // What held under --merge does not hold without.

			s.Recording = whole.Clone()
			assert.Equal(t, c.pruned, changesToNode(s.changes(pruning(c.call))))
			s.holds(c.call)
		}
	})
}

func TestNewValueAndEmptyFlagNeedNoPrune(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.changes(configOf(everything))
	assert.Equal(t, []string{"kube-apiserver event-ttl: 2h>3h"}, changesToNode(s.changes(configWith("--apiserver-extra-args=event-ttl=3h"))))
	assert.Equal(t, []string{"kube-apiserver event-ttl: 3h>"}, changesToNode(s.changes(merging(configWith("--apiserver-extra-args=")))))
}

func TestSkippedAddonsStayDisabled(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.EditStored(document.ClusterKind, func(d document.Document) { d.Set("proxy.disabled", true) })
	s.holds(configOf(newInitDoc + "skipPhases: [addon/kube-proxy]" + newClusterDoc))
	s.holds(configOf(clusterDoc, "--skip-phases=addon/kube-proxy"))
	assert.Contains(t, s.refuses(configOf(newClusterDoc), ErrWouldRemove).Message, "proxy.disabled=true")
	assert.Equal(t, []Change{{"configmap/kubeadm-config", "dns.disabled", "", "true"}}, s.changes(configWith("--skip-phases=addon")).Config.Changes)
}

func TestUpgradeWithAFileRemovesNoSetting(t *testing.T) {
	s := load(t, "1.23.5", nodetest.Single)
	s.changes(configWith("--apiserver-extra-args=event-ttl=2h"))
	upgradeOf := func(file string) goalCall {
		s.node.Client.ReadConfig = func(string) ([]byte, error) { return []byte(file), nil }
		return withDiscardDrift(upgradeWith("--config=kubeadm.yaml"))
	}
	assert.Contains(t, s.refuses(upgradeOf(clusterDoc), ErrWouldRemove).Message, "event-ttl=2h")
	s.changes(upgradeOf(clusterDoc + "apiServer: {extraArgs: {event-ttl: 3h}}"))
}

func TestValueOfAVariableIsShownNowhere(t *testing.T) {
	const password, history = "hunter2-hunter2", facts.ConfigMapsPath + "/" + facts.HistoryName
	s := load(t, release, nodetest.Single)
	var shown []any
	show := func(all ...any) { shown = append(shown, all...) }
	withVariable := configOf(newClusterDoc + "apiServer: {extraEnvs: [{name: PW, value: " + password + "}], extraArgs: [{name: oidc-issuer-url, value: 'https://a:" + password + "@b'}]}")
	show(*s.changes(withVariable).Config)
	behind := s.Clone()
	show(s.refuses(configOf(newClusterDoc), ErrWouldRemove))
	show(*s.changes(pruning(configOf(newClusterDoc))).Config)
	show(s.Objects["kubernetes-admin"][history].Body)
	require.Contains(t, s.Objects["kubernetes-admin"][history].Body, "PW")

	t.Log("a node that still has it is only behind")
	s.Files = behind.Files
	s.ForgetJournal()
	status := s.status()
	assert.Empty(t, status.Drift)
	assert.Len(t, status.Behind, 2)
	show(status.Behind)

	t.Log("one that was set by hand")
	s.FailObjects(facts.HistoryName, http.StatusNotFound)
	show(s.status().Drift, s.status().Warnings, s.refuses(configWith(), ErrDrift))
	assert.NotContains(t, fmt.Sprintf("%+v", shown), password)
}
