package node

import (
	"fmt"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

const (
	envFile = "/etc/default/kubelet"
	dropIn  = "/etc/systemd/system/kubelet.service.d/20-site.conf"
)

func tableOf(t *testing.T, release string) flagmap.Table {
	v, _ := flagmap.ParseVersion(release)
	table, err := flagmap.For(v)
	require.NoError(t, err)
	return table
}

func (s *subject) plan(release string) *UpgradePlan {
	s.t.Helper()
	plan, err := s.node.PlanUpgrade(s.t.Context(), tableOf(s.t, release))
	require.NoError(s.t, err)
	return plan
}

// blockersOf lists each blocker with the step that has it.
func blockersOf(plan *UpgradePlan) (all []string) {
	for _, step := range plan.Steps {
		for _, p := range step.Blockers {
			all = append(all, fmt.Sprintf("%v %s %s", step.To, path.Base(p.File), p.Word))
		}
	}
	return all
}

func TestPlanHasAStepForEachMinor(t *testing.T) {
	s := load(t, "1.23.5", nodetest.Single)
	assert.Empty(t, s.plan("1.23").Steps)
	s.Put(facts.KubeletEnv, `KUBELET_KUBEADM_ARGS="--container-runtime-endpoint=/run/containerd/containerd.sock --pod-infra-container-image=pause"`)
	assert.Len(t, s.plan("1.37").Steps, 14)
	assert.Empty(t, s.plan("1.37").Blockers, "each upgrade moves the API version on, and one takes the flag out")

	s.storeFlag("apiServer.extraArgs", "insecure-port", "0")
	s.Put(envFile, "KUBELET_EXTRA_ARGS=\"--v=2 \\\n  --container-runtime=remote\"\n")
	s.Put(dropIn, "[Service]\nEnvironment=\"KUBELET_SITE_ARGS=--pod-infra-container-image=pause\"\n")
	s.Put("/sys/fs/cgroup/memory/tasks", "")
	plan := s.plan("1.36")
	assert.Equal(t, []string{
		"v1.24 kubeadm-config insecure-port", "v1.27 kubelet container-runtime", "v1.35 20-site.conf pod-infra-container-image", "v1.35 cgroup cgroup v1",
	}, blockersOf(plan))
	assert.Equal(t, 2, plan.Blockers[1].Line)
	assert.Len(t, plan.Risks, 1)
	assert.Equal(t, plan.Risks, plan.Steps[34-24].Risks)

	s.EditStored(document.KubeletKind, func(d document.Document) { d.Set("failCgroupV1", false) })
	assert.NotContains(t, blockersOf(s.plan("1.36")), "v1.35 cgroup cgroup v1")
}

func TestOnlyTheStepTo135TakesThePauseImageOut(t *testing.T) {
	s := load(t, release, nodetest.Single)
	assert.Empty(t, s.plan("1.36").Blockers)
	s.changes(upgradeWith()) // The played kubeadm leaves the flag.
	assert.Equal(t, []string{"v1.36 kubeadm-flags.env pod-infra-container-image"}, blockersOf(s.plan("1.36")))
}

func TestGoneGateOfKubeadmsOwnBlocksNothing(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.EditStored(document.ClusterKind, func(d document.Document) { d.Set("featureGates.EtcdLearnerMode", true) })
	plan := s.plan(release)
	assert.Empty(t, plan.Blockers)
	assert.Len(t, plan.Risks, 1)
	assertWarns(t, s.changes(upgradeWith()).Warnings, "EtcdLearnerMode")
}

func TestGateThatHasBecomeAFieldBlocks(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.EditStored(document.ClusterKind, func(d document.Document) { d.Set("featureGates.PublicKeysECDSA", true) })
	assert.Equal(t, []string{"v1.37 kubeadm-config featureGates.PublicKeysECDSA"}, blockersOf(s.plan("1.37")))
}

func TestOldEtcdIsAWarning(t *testing.T) {
	s := load(t, release, nodetest.Single)
	assert.Empty(t, s.plan("1.35").Risks)
	require.Len(t, s.plan("1.37").Risks, 1)
	assert.Contains(t, s.plan("1.37").Steps[2].Risks[0].Reason, "3.6.11")
	s.EditEtcd(`"version":"3.6.5"`, `"version":"3.5.21"`)
	assertWarns(t, s.changes(upgradeWith()).Warnings, "etcd 3.5.21")
}

func TestEtcdKeepsItsPatchReleaseOnceThatIsNoLongerStored(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.changes(configOf(clusterDoc + "etcd: {local: {imageTag: 3.6.11-0}}"))
	s.changes(pruning(configOf(clusterDoc)))
	assert.Contains(t, s.Files[facts.ManifestPath(facts.Etcd)].Text, "etcd:3.6.11-0")
	_, err := s.test(upgradeWith())
	assert.NoError(t, err)
}

func TestWebhookMayRewriteTheMirrorPods(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.EditObjects("/pods/", `"image":"`, `"image":"mirror.example/`)
	s.OnSleep = func() {
		for i := range s.Running {
			s.Running[i].Started = s.Time
		}
	}
	s.changes(upgradeWith())
}

func fixFor(release string, diffs *map[string]string) goalCall {
	return func(s *subject) (outcome *Outcome, err error) {
		*diffs, outcome, err = s.node.FixBlockers(s.t.Context(), tableOf(s.t, release))
		return outcome, err
	}
}

func TestFixRewritesWhatIsCertain(t *testing.T) {
	s := load(t, "1.23.5", nodetest.Single)
	var diffs map[string]string
	fix := fixFor("1.30", &diffs)
	s.holds(fix)

	s.ForgetJournal()
	s.addFlagByHand(facts.Scheduler, "--port=0")
	s.storeFlag("scheduler.extraArgs", "port", "0")
	s.storeFlag("apiServer.extraArgs", "insecure-port", "8080") // Nothing does the same.
	s.EditStored(document.KubeletKind, func(d document.Document) {
		d.Set("featureGates", map[string]any{"RuntimeClass": true, "SupportPodPidsLimit": true, "RotateKubeletServerCertificate": true})
	})
	s.Put(envFile, "# Ours\r\nKUBELET_EXTRA_ARGS='--v 2 --network-plugin cni --container-runtime=remote'\r\n")
	s.Put(dropIn, "[Service]\nEnvironment=\"KUBELET_SITE_ARGS=--v=2 \\\n  --network-plugin=cni\"\n")
	before := s.Stored(document.ClusterKind).Text

	outcome := s.changes(fix)
	assert.Equal(t, before, s.Files[outcome.Backup+"/configmap/kubeadm-config"].Text)
	assert.Contains(t, s.Files[outcome.Backup+envFile].Text, "network-plugin")
	assert.Contains(t, diffs["configmap/kubeadm-config"], "\n-    port: \"0\"")
	assert.Equal(t, "# Ours\r\nKUBELET_EXTRA_ARGS='--v 2 --container-runtime=remote'\r\n", s.Files[envFile].Text)
	assert.Equal(t, "[Service]\nEnvironment=\"KUBELET_SITE_ARGS=--v=2 \\\n \"\n", s.Files[dropIn].Text)
	assert.True(t, s.Did("systemctl daemon-reload"))
	assert.Contains(t, s.Stored(document.KubeletKind).Text, "featureGates:\n  RotateKubeletServerCertificate: true\nfileCheck")
	assert.Equal(t, []string{"v1.24 kubeadm-config insecure-port: 8080"}, blockersOf(s.plan("1.24")))
	s.holds(fix)
}

func TestFixedFlagIsNoDrift(t *testing.T) {
	s := load(t, "1.23.5", nodetest.Single)
	s.ForgetJournal()
	s.addFlagByHand(facts.Scheduler, "--port=0")
	s.storeFlag("scheduler.extraArgs", "port", "0")
	assert.Contains(t, s.refuses(upgradeWith(), ErrUpgradeBlocked).Hint, "--fix")
	s.changes(fixFor("1.24", new(map[string]string)))
	s.changes(upgradeWith())
}

func TestFixLeavesWhatDockershimNeeds(t *testing.T) {
	s := load(t, "1.23.5", nodetest.Worker)
	s.Put(facts.KubeletEnv, `KUBELET_KUBEADM_ARGS="--network-plugin=cni"`)
	s.holds(fixFor("1.24", new(map[string]string)))
}
