package node

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

const fromReceipt = "this warning is only in the receipt"

func commandLineOf(p nodetest.Process) string { return fmt.Sprintf("/proc/%d/cmdline", p.PID) }

// keepReceipt runs a call that has nothing to do, and marks its receipt.
func (s *subject) keepReceipt(call goalCall) {
	for _, p := range s.Running {
		s.Put(commandLineOf(p), p.Name)
	}
	s.holds(call)
	for name, file := range s.Files {
		if strings.HasPrefix(name, render.Dir+"/receipt-") {
			s.Put(name, strings.TrimSuffix(file.Text, "}")+`,"warnings":["`+fromReceipt+`"]}`)
		}
	}
	require.True(s.t, s.usesReceipt(call))
}

func (s *subject) usesReceipt(call goalCall) bool {
	outcome, _ := s.test(call)
	return strings.Contains(strings.Join(outcome.Warnings, "\n"), fromReceipt)
}

func TestASecondConfigWithNothingToDoOnlyComparesItsSources(t *testing.T) {
	for _, recording := range []string{nodetest.Single, nodetest.SecondOfThree, nodetest.Worker} {
		onEachRelease(t, recording, func(t *testing.T, s *subject) {
			s.ForgetJournal()
			s.keepReceipt(configWith())
			outcome := s.holds(configWith())
			assert.Equal(t, StateComplete, outcome.State)
			assert.Equal(t, &ConfigOutcome{Changes: []Change{}}, outcome.Config)
		})
	}
}

func TestAnyChangeVoidsTheReceipt(t *testing.T) {
	for name, change := range map[string]func(*subject){
		"a manifest":           func(s *subject) { s.Edit(facts.ManifestPath(facts.Scheduler), "100m", "101m") },
		"the kubelet's config": func(s *subject) { s.Put(facts.KubeletConfig, s.Files[facts.KubeletConfig].Text+"maxPods: 7\n") },
		"the kubelet's flags":  func(s *subject) { s.Put("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--healthz-port=1\n") },
		"a certificate":        func(s *subject) { s.Put(pki+"/apiserver.crt", s.Reissued(pki+"/apiserver.crt", "other.example")) },
		"a CA's key":           func(s *subject) { s.Delete(pki + "/ca.key") },
		"a new patch":          func(s *subject) { s.Put(patchDir+"/etcd.yaml", "metadata: {labels: {a: b}}\n") },
		"the journal": func(s *subject) {
			s.editJournal(func(j *journal.Journal) { j.Pending = &journal.Pending{Goal: journal.UpgradeNode} })
		},
		"the applied record":  func(s *subject) { s.Delete(journal.AppliedFile) },
		"kubeadm":             func(s *subject) { s.Kubeadm = nextRelease[s.release] },
		"the shim":            func(s *subject) { s.Put("/proc/self/exe", "another build") },
		"the receipt's owner": func(s *subject) { s.Exposed = render.Dir },
		"the Node":            func(s *subject) { s.FailObjects("/nodes/", http.StatusNotFound) },
		"the cluster":         func(s *subject) { s.Stop(facts.APIServer) },
		"a process": func(s *subject) {
			for _, p := range s.Running {
				if p.Name == facts.Scheduler {
					s.Delete(commandLineOf(p))
				}
			}
		},
		"the stored configuration": func(s *subject) {
			s.EditStored(document.ClusterKind, func(d document.Document) { d.DefaultFlag("scheduler.extraArgs", "v", "4") })
		},
		"the stored kubelet configuration": func(s *subject) {
			s.EditStored(document.KubeletKind, func(d document.Document) { d.Set("maxPods", 7) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachRelease(t, nodetest.Single, func(t *testing.T, s *subject) {
				s.Put(patchDir+"/README", "")
				s.keepReceipt(configWith("--patches=" + patchDir))
				change(s)
				assert.False(t, s.usesReceipt(configWith("--patches="+patchDir)))
			})
		})
	}
}

func TestAReceiptIsOfOneCall(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.keepReceipt(configOf(initDoc))
	assert.False(t, s.usesReceipt(configOf(kubeletDoc+"maxPods: 42")))
	assert.False(t, s.usesReceipt(configOf(initDoc, "--apiserver-cert-extra-sans=api.example")))
}
