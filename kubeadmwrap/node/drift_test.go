package node

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

func (s *subject) addFlagByHand(component, flag string) {
	s.Edit(facts.ManifestPath(component), "    - "+component+"\n", "    - "+component+"\n    - "+flag+"\n")
}

func (s *subject) storeFlag(field, name, value string) {
	s.EditStored(document.ClusterKind, func(d document.Document) { d.DefaultFlag(field, name, value) })
}

// writePrintedPatches does what the hint of a refusal says, and returns the flag that it names.
func (s *subject) writePrintedPatches(hint string) string {
	s.t.Helper()
	commands := regexp.MustCompile(`printf %s '([^']*)' >'([^']*)'`).FindAllStringSubmatch(hint, -1)
	require.NotEmpty(s.t, commands, hint)
	for _, command := range commands {
		s.Put(command[2], command[1])
	}
	return "--patches=" + regexp.MustCompile(`again with --patches (.*)`).FindStringSubmatch(hint)[1]
}

func TestStatusReportsDrift(t *testing.T) {
	onEachRelease(t, nodetest.SecondOfThree, func(t *testing.T, s *subject) {
		assert.Equal(t, []Drift{}, s.status().Drift)
		s.addFlagByHand(facts.APIServer, "--oidc-issuer-url=https://user:s3cr3t@id.example")
		s.Edit(facts.ManifestPath(facts.Scheduler), "    - --leader-elect=true\n", "")
		s.Edit(facts.KubeletConfig, "healthzPort: 10248", "healthzPort: 10248\nmaxPods: 7")
		s.Put(pki+"/apiserver.crt", s.Reissued(pki+"/apiserver.crt", "api.example"))
		s.storeFlag("controllerManager.extraArgs", "v", "2")

		status := s.status()
		assert.Equal(t, []Drift{
			{facts.APIServer, "oidc-issuer-url", "", status.Drift[0].Actual}, {facts.Scheduler, "leader-elect", "true", ""},
			{facts.Kubelet, "maxPods", "", "7"}, {facts.APIServer, "certSANs", "", "api.example"},
		}, status.Drift)
		assert.NotContains(t, status.Drift[0].Actual+status.Warnings[0], "s3cr3t")
		assert.Equal(t, []Drift{{facts.ControllerManager, "v", "2", ""}}, status.Behind)
		assert.True(t, status.Healthy)

		s.Stop(facts.APIServer)
		s.Unplug(nodetest.Endpoint)
		assert.Nil(t, s.status().Drift, "it is not known")
	})
}

func TestConfigErasesNoEdit(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.addFlagByHand(facts.Scheduler, "--v=3")
	s.Put(pki+"/apiserver.crt", s.Reissued(pki+"/apiserver.crt", "api.example"))
	hint := s.refuses(configWith(), ErrDrift).Hint
	assert.Contains(t, hint, "scheduler.extraArgs.v: 3 and apiServer.certSANs: api.example")
	s.refuses(configWith("--scheduler-extra-args=v=4", "--apiserver-cert-extra-sans=api.example"), ErrDrift)

	edited := s.Clone()
	assert.Empty(t, changesToNode(s.changes(configWith("--scheduler-extra-args=v=3", "--apiserver-cert-extra-sans=api.example"))))

	s.Recording = edited.Clone()
	s.changes(configWith(s.writePrintedPatches(hint), "--apiserver-cert-extra-sans=api.example"))
	assert.Empty(t, s.status().Drift)

	s.Recording = edited
	assert.Len(t, s.changes(withDiscardDrift(configWith())).Drift, 2)
	assert.NotContains(t, s.manifest(facts.Scheduler), "--v=3")
}

func TestNodeThatIsBehindIsBroughtForward(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.ForgetJournal()
	s.changes(configWith("--scheduler-extra-args=v=1", "--apiserver-cert-extra-sans=api.example"))
	first := s.Clone().Files
	s.changes(configWith("--scheduler-extra-args=v=2", "--apiserver-cert-extra-sans="))
	s.changes(configWith("--scheduler-extra-args=v=3"))

	t.Log("a node that has left a configuration behind is not taken back to it by an edit")
	s.Edit(facts.ManifestPath(facts.Scheduler), "--v=3", "--v=2")
	s.refuses(configWith(), ErrDrift)

	t.Log("the cluster's history explains a node that the shim knows nothing of")
	s.Files = first
	s.ForgetJournal()
	assert.Empty(t, s.status().Drift)
	assert.Equal(t, []string{"kube-apiserver certSANs: api.example>", "kube-scheduler v: 1>3"}, changesToNode(s.changes(configWith())))
}

// loadBehind returns a node that runs an earlier configuration, which only the cluster's history explains.
func loadBehind(t *testing.T) *subject {
	s := load(t, release, nodetest.Single)
	s.changes(configWith("--scheduler-extra-args=v=1"))
	first := s.Clone().Files
	s.changes(configWith("--scheduler-extra-args="))
	s.Files = first
	s.ForgetJournal()
	return s
}

// An API server that restarts fails for a moment, and then forbids what it will soon allow.
func TestRestartOfTheAPIServerIsNotTakenForDrift(t *testing.T) {
	behind := loadBehind(t).Clone()
	for name, call := range map[string]goalCall{"config": configWith(), "upgrade": upgradeWith()} {
		for _, object := range []string{facts.HistoryName, "configmaps/kubelet-config", "nodes/cp1"} {
			for _, code := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusServiceUnavailable} {
				t.Run(fmt.Sprint(name, " ", object, " ", code), func(t *testing.T) {
					s := load(t, release, nodetest.Single)
					s.Recording = behind.Clone()
					s.FailObjects(object, code)
					s.refuses(call, kubeadmwrap.ErrClusterUnreachable)
					assert.Empty(t, s.status().Drift)

					s.OnSleep = func() {
						s.Objects = behind.Clone().Objects
						s.OnSleep = nil
					}
					outcome, err := call(s)
					require.NoError(t, err)
					assert.True(t, outcome.Changed)
				})
			}
		}
	}
}

func TestDamagedHistoryIsNotTakenForDrift(t *testing.T) {
	s := loadBehind(t)
	s.EditObjects(facts.HistoryName, `"format":"1"`, `"format":"2"`)
	assert.Nil(t, s.status().Drift, "it is not known")
	assert.Contains(t, s.refuses(upgradeWith(), ErrUnknownState).Message, "safe to delete")
	s.changes(withDiscardDrift(upgradeWith()))
}

func TestWorkerThatMayNotReadAHistoryHasNone(t *testing.T) {
	s := load(t, release, nodetest.Worker)
	s.FailObjects(facts.HistoryName, http.StatusForbidden)
	s.Edit(facts.KubeletConfig, "healthzPort: 10248", "healthzPort: 10248\nmaxPods: 7")
	s.refuses(configWith(), ErrDrift)
}

func TestOnlyTheNodesRecordExplainsAnEditOfTheConfigMap(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.holds(configWith())
	s.storeFlag("apiServer.extraArgs", "v", "2")
	recorded := s.Clone()
	s.ForgetJournal()
	s.refuses(configWith(), ErrDrift)
	s.Recording = recorded
	s.changes(configWith())
}

func TestUpgradeErasesNoEdit(t *testing.T) {
	onEachRelease(t, nodetest.Single, func(t *testing.T, s *subject) {
		s.ForgetJournal()
		s.addFlagByHand(facts.Etcd, "--max-wals=7")
		edited := s.Clone()
		hint := s.refuses(upgradeWith(), ErrDrift).Hint
		assert.Contains(t, hint, "etcd.local.extraArgs.max-wals: 7")

		for name, wayOut := range map[string]func() goalCall{
			"a setting":  func() goalCall { s.storeFlag("etcd.local.extraArgs", "max-wals", "7"); return upgradeWith() },
			"a patch":    func() goalCall { return upgradeWith(s.writePrintedPatches(hint)) },
			"discarding": func() goalCall { return withDiscardDrift(upgradeWith()) },
			"not etcd":   func() goalCall { return upgradeWith("--etcd-upgrade=false") },
		} {
			s.Recording = edited.Clone()
			s.changes(wayOut())
			assert.Equal(t, name == "a patch", s.journal().Patches != "", name)
		}
	})
}

func TestUpgradeWithoutARecordingWarnsOfWhatKubeadmWrites(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.addFlagByHand(facts.Scheduler, "--port=0") // A patch release that has no recording may have written it.
	assertWarns(t, s.changes(upgradeWith()).Warnings, "port=0")

	s = load(t, release, nodetest.Single)
	s.Edit(facts.ManifestPath(facts.Scheduler), "--leader-elect=true", "--leader-elect=false")
	s.refuses(upgradeWith(), ErrDrift)
}
func TestUpgradeOfAWorkerErasesNoEdit(t *testing.T) {
	s := load(t, release, nodetest.Worker)
	s.clusterGoesTo(nextRelease[release])
	s.Edit(facts.KubeletConfig, "healthzPort: 10248", "healthzPort: 10248\nmaxPods: 7")
	s.changes(upgradeWith(s.writePrintedPatches(s.refuses(upgradeWith(), ErrDrift).Hint)))
}

func TestUpgradeThatCannotLookForEdits(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.ForgetJournal()
	whole := s.Clone()
	s.Put(facts.KubeletConfig, "not: [yaml")
	assert.Contains(t, s.refuses(upgradeWith(), ErrUnknownState).Hint, "--discard-drift")
	s.changes(withDiscardDrift(upgradeWith()))

	t.Log("without a rendering, nothing shows that a control plane keeps its data")
	s.Recording = whole
	s.EditStored(document.ClusterKind, func(d document.Document) { d.Set("imageRepository", nodetest.Fatal) })
	assert.NotContains(t, s.refuses(withDiscardDrift(upgradeWith()), ErrUnknownState).Hint, "--discard-drift")
}

func TestPatchesCanBeGivenUp(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.Put(patchDir+"/kube-scheduler.yaml", "metadata: {annotations: {a: b}}")
	s.changes(configWith("--patches=" + patchDir))
	s.Delete(patchDir)
	patched := s.Clone()
	s.refuses(upgradeWith(), ErrPatchesMissing)
	assert.Empty(t, s.changes(upgradeWith("--patches=")).Drift)

	s.Recording = patched
	s.Delete(journal.AppliedFile) // As on a node that an earlier release built.
	assertWarns(t, s.changes(upgradeWith("--patches=")).Warnings, "metadata.annotations.a")
}

func TestPatchesThatAreNotInEffectAreNotAlready(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.Put(patchDir+"/kube-scheduler.yaml", "metadata: {annotations: {a: b}}")
	s.addFlagByHand(facts.Etcd, "--max-wals=7")
	call := upgradeTo(release, "--patches="+patchDir)
	assert.Contains(t, s.refuses(call, ErrDrift).Hint, "ensure config --patches "+patchDir)
	s.Edit(facts.ManifestPath(facts.Scheduler), "metadata:\n", "metadata:\n  annotations: {a: b}\n")
	s.holds(call)
	assert.Equal(t, patchDir, s.journal().Patches)
}

func TestUpgradeIsCheckedAheadOfItsTurn(t *testing.T) {
	ahead := func(s *subject) (*Outcome, error) {
		return s.node.TestUpgradeAhead(s.t.Context(), tableOf(s.t, nextRelease[s.release]).Version(), kubeadmwrap.UpgradeOptions{})
	}
	for _, recording := range []string{nodetest.FirstOfThree, nodetest.Worker} {
		onEachRelease(t, recording, func(t *testing.T, s *subject) {
			s.testFails(upgradeTo(nextRelease[s.release]), ErrVersionSkew)
			before := s.fingerprint()
			outcome, err := ahead(s)
			require.NoError(t, err)
			assert.True(t, outcome.Changed)
			assert.Equal(t, before, s.fingerprint())

			s.Put(envFile, "KUBELET_EXTRA_ARGS=--dynamic-config-dir=/d\n")
			s.Put(facts.KubeletConfig, s.Files[facts.KubeletConfig].Text+"maxPods: 7\n")
			refusal := s.refuses(ahead, ErrUpgradeBlocked)
			assert.Contains(t, refusal.Message, "dynamic-config-dir")
			assert.Equal(t, []kubeadmwrap.Code{ErrUpgradeBlocked, ErrDrift}, codesOf(refusal))
			assert.Contains(t, refusal.Blockers[1].Message, "maxPods")
		})
	}
	load(t, release, nodetest.OneDead).refuses(ahead, ErrQuorum)
}
