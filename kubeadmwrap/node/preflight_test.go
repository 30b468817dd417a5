package node

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

const kubeletHeader = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"

func TestStrayManifestBlocksAnUpgrade(t *testing.T) {
	s := load(t, release, nodetest.Single)
	twin := facts.ManifestPath(facts.APIServer) + ".bak"
	s.Put(twin, s.Files[facts.ManifestPath(facts.APIServer)].Text)
	assert.Contains(t, s.refuses(upgradeWith(), ErrUpgradeBlocked).Message, twin)
	s.Delete(twin)
	s.changes(upgradeWith())
}

func TestPinnedEtcdBlocksTheReleaseOnWhichItWouldExit(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.EditStored(document.ClusterKind, func(d document.Document) { d.Set("etcd.local.imageTag", "3.5.21-0") })
	plan := s.plan("1.37")
	assert.Equal(t, []string{"v1.36 kubeadm-config etcd.local.imageTag: 3.5.21-0"}, blockersOf(plan))
	assert.Empty(t, plan.Risks, "no upgrade moves it to 3.7")
}

func TestReviewReadsTheFilesThatFlagsName(t *testing.T) {
	s := load(t, "1.23.5", nodetest.Single)
	s.storeFlag("apiServer.extraArgs", "audit-policy-file", "/etc/audit.yaml")
	s.storeFlag("apiServer.extraArgs", "no-such-flag", "1")
	s.Put("/etc/audit.yaml", "apiVersion: audit.k8s.io/v1beta1\nkind: Policy\n")
	plan := s.plan("1.24")
	assert.Equal(t, []string{"v1.24 audit.yaml audit.k8s.io/v1beta1"}, blockersOf(plan))
	require.Len(t, plan.Risks, 1)
	assert.Equal(t, "no-such-flag", plan.Risks[0].Word)
}

func TestKubeletsDropInsAreReviewedAndSaved(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.Put(envFile, "KUBELET_EXTRA_ARGS=--config-dir=/etc/kubelet.d\n")
	assert.Equal(t, []string{"v1.35 kubelet.d config-dir"}, blockersOf(s.plan("1.35")))

	s.Put("/etc/kubelet.d/a/10-site.conf", kubeletHeader+"featureGates: {SidecarContainers: true}\n")
	s.Put("/etc/kubelet.d/10-site.conf.old", "featureGates: [")
	assert.Equal(t, []string{"v1.37 10-site.conf SidecarContainers"}, blockersOf(s.plan("1.37")))
	assert.Contains(t, s.Files, s.takeSnapshot()+"/files/etc/kubelet.d/a/10-site.conf")
}

func TestCgroupV1IsAllowedWhereverTheKubeletReadsThat(t *testing.T) {
	const allow, ignore = "failCgroupV1: false\n", "--ignore-preflight-errors=SystemVerification"
	for name, set := range map[string]func(*subject){
		"a drop-in": func(s *subject) {
			s.Put(envFile, "KUBELET_EXTRA_ARGS=--config-dir=/etc/kubelet.d\n")
			s.Put("/etc/kubelet.d/10.conf", kubeletHeader+allow)
			s.Time = s.Time.Add(time.Minute)
			require.NoError(t, s.Systemctl(t.Context(), "restart", "kubelet"))
		},
		"a patch": func(s *subject) {
			s.editJournal(func(j *journal.Journal) { j.Patches = "/etc/patches" })
			s.Put("/etc/patches/kubeletconfiguration.yaml", allow)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, release, nodetest.Single)
			s.Put("/sys/fs/cgroup/memory/tasks", "")
			assert.NotEmpty(t, s.plan("1.35").Blockers)
			set(s)
			assert.Empty(t, s.plan("1.35").Blockers)

			patches := "--patches=" + s.journal().Patches
			assert.Contains(t, s.refuses(upgradeWith(patches), kubeadmwrap.ErrPreflight).Hint, ignore)
			s.Kubelet = "1.33.4" // kubeadm only warns of that one.
			_, err := s.test(upgradeWith(patches))
			require.NoError(t, err)
			s.Kubelet = ""
			s.changes(upgradeWith(patches, ignore))
		})
	}
}

func (s *subject) setCoreDNS(tag, plugin string) {
	s.AddObject(facts.ConfigMapsPath+"/coredns", `{"data":{"Corefile":".:53 {\n  errors\n  `+plugin+`\n}\n"}}`)
	s.AddObject("/apis/apps/v1/namespaces/kube-system/deployments?labelSelector=k8s-app%3Dkube-dns",
		`{"items":[{"spec":{"template":{"spec":{"containers":[{"image":"registry.example:5000/coredns:`+tag+`"}]}}}}]}`)
}

func TestCoreDNSThatKubeadmCannotMigrateBlocks(t *testing.T) {
	const ignorePlugins = "--ignore-preflight-errors=CoreDNSUnsupportedPlugins"
	const ignoreBoth = ignorePlugins + ",CoreDNSMigration"
	for _, c := range []struct {
		tag, plugin string
		inVain, way []string
	}{
		{tag: "v1.12.1", plugin: "cache 30"},
		{tag: "v1.13.1@sha256:00", plugin: "own"},
		{"v1.12.1", "own", []string{"--skip-phases=addon/coredns"}, []string{ignorePlugins}},
		{"v1.14.2", "cache 30", []string{ignoreBoth}, []string{ignoreBoth, "--skip-phases=addon/coredns"}},
		{"v1.12.1-vendor.1", "cache 30", []string{"--ignore-preflight-errors=all"}, []string{"--ignore-preflight-errors=all", "--skip-phases=addon"}},
	} {
		t.Run(c.tag+" "+c.plugin, func(t *testing.T) {
			s := load(t, release, nodetest.Single)
			s.setCoreDNS(c.tag, c.plugin)
			assert.Empty(t, s.plan(release).Blockers)
			assert.Equal(t, c.way != nil, s.plan("1.35").Blockers != nil)
			if c.way != nil {
				assert.Contains(t, s.refuses(upgradeWith(c.inVain...), ErrUpgradeBlocked).Message, "CoreDNS")
			}
			s.changes(upgradeWith(c.way...))
		})
	}
}

func TestCalledAPIThatTheReleaseRemovesIsAWarning(t *testing.T) {
	s := load(t, "1.23.5", nodetest.Single)
	s.AddObject("/metrics", `# HELP apiserver_requested_deprecated_apis
apiserver_requested_deprecated_apis{group="",removed_release="",resource="componentstatuses",subresource="",version="v1"} 1
apiserver_requested_deprecated_apis{group="batch",removed_release="1.25",resource="cronjobs",subresource="",version="v1beta1"} 1
apiserver_requested_deprecated_apis{group="batch",removed_release="1.25",resource="cronjobs",subresource="status",version="v1beta1"} 1
`)
	plan := s.plan("1.26")
	require.Len(t, plan.Risks, 1)
	assert.Equal(t, plan.Risks, plan.Steps[1].Risks)
	assert.Equal(t, "batch/v1beta1 cronjobs", plan.Risks[0].Word)
	assert.Contains(t, plan.Risks[0].Hint, "audit log")

	s.FailObjects("/metrics", http.StatusInternalServerError)
	assertWarns(t, s.changes(upgradeWith()).Warnings, "nothing shows which deprecated APIs")
}

func TestControlPlaneThatIsNotReadyHoldsUpTheFirstUpgrade(t *testing.T) {
	for recording, code := range map[string]kubeadmwrap.Code{nodetest.FirstOfThree: ErrUnhealthy, nodetest.OneDead: ErrQuorum} {
		s := load(t, release, recording)
		s.AddObject(facts.NodePath("cp3"), `{"metadata":{"labels":{"node-role.kubernetes.io/control-plane":""}}}`)
		assert.Contains(t, s.refuses(upgradeWith(), code).Message, "cp3")
	}
}

func TestKubeletThatIsNotEnabledIsAWarning(t *testing.T) {
	s := load(t, release, nodetest.Worker)
	assert.Empty(t, s.status().Warnings)
	s.Unit.IsDisabled = true
	assertWarns(t, s.status().Warnings, "systemctl enable kubelet")
}

func TestKubeletThatKeepsEndingIsNotWaitedFor(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.OnSleep = func() { s.Unit.Exits++ }
	assert.Contains(t, s.isRolledBack(configOf(failingChanges[facts.Kubelet])).Message, "kubelet ended each time")
}
