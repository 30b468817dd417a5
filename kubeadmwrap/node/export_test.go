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

func (s *subject) export() string {
	s.t.Helper()
	before := s.fingerprint()
	config, err := s.node.Export(s.t.Context())
	require.NoError(s.t, err)
	require.Equal(s.t, before, s.fingerprint())
	return config
}

func TestExportIsTheWholeConfiguration(t *testing.T) {
	onEachRelease(t, nodetest.Single, func(t *testing.T, s *subject) {
		s.changes(configOf(everything))
		config := s.export()
		for _, setting := range []string{"max-wals", "api.example", "maxPods: 42", "min: 7", "kubernetesVersion: v" + s.release} {
			assert.Contains(t, config, setting)
		}
		assert.NotContains(t, config, "staticPodPath")
		assert.Regexp(t, `(?m)^apiVersion: kubeadm.*\nkind: ClusterConfiguration\napiServer:`, config)
		s.holds(pruning(configOf(config)))
	})
}

func TestExportStandsInForSecrets(t *testing.T) {
	const cluster = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
	s := load(t, release, nodetest.Single)
	s.changes(configOf(cluster + "scheduler: {extraEnvs: [{name: A, value: s3cr3t}], extraArgs: [{name: master, value: 'https://me:s3cr3t@a'}]}"))
	config := s.export()
	assert.NotContains(t, config, "s3cr3t")
	s.holds(pruning(configOf(config)))
	s.changes(pruning(configOf(config + "---" + kubeletDoc[4:] + "maxPods: 42")))
	assert.Contains(t, s.manifest(facts.Scheduler), "value: s3cr3t")

	other := configOf(cluster + "scheduler: {extraEnvs: [{name: B, value: <stored>}]}")
	assert.Contains(t, s.refuses(pruning(other), kubeadmwrap.ErrUsage).Message, "extraEnvs[B]")

	bare := load(t, release, nodetest.Fresh)
	bare.Put("/root/kubeadm.yaml", config)
	assert.Contains(t, bare.refuses(initWith("--config=/root/kubeadm.yaml"), kubeadmwrap.ErrUsage).Message, document.Stored)
}

func TestExportNamesWhatIsNotInIt(t *testing.T) {
	s := loadAudited(t)
	s.Put(patchDir+"/kube-scheduler.yaml", "metadata: {annotations: {a: b}}")
	s.changes(configWith("--patches=" + patchDir))
	s.addFlagByHand(facts.ControllerManager, `"--cluster-name=a\nkind: Other"`)
	s.FailObjects("/daemonsets/kube-proxy", http.StatusNotFound)
	config := s.export()
	for _, note := range []string{policyFile + " (kube-apiserver)", patchDir + "/kube-scheduler.yaml", "kube-controller-manager has cluster-name=a kind: Other", "kube-proxy\n"} {
		assert.Contains(t, config, "\n#   "+note)
	}
}

func TestExportIsWholeOrRefused(t *testing.T) {
	for recording, code := range map[string]kubeadmwrap.Code{nodetest.Worker: ErrRoleMismatch, nodetest.Fresh: ErrNotInCluster, nodetest.Single: kubeadmwrap.ErrClusterUnreachable} {
		s := load(t, release, recording)
		s.FailObjects("configmaps/kube-proxy", http.StatusInternalServerError)
		_, err := s.node.Export(t.Context())
		requireCode(t, err, code)
	}
}
