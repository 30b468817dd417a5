package node

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

const trialAction = "try the new settings beside the running kube-apiserver"

func (s *subject) assertNoTrialIsLeft(message ...any) {
	s.t.Helper()
	assert.False(s.t, step.HasTrialLeft(s.Machine), message...)
	assert.Len(s.t, s.Processes(facts.APIServer), 1, message...)
	assert.Len(s.t, s.Processes(facts.Etcd), 1, message...)
}

func TestBadSettingStopsNothing(t *testing.T) {
	for setting, cause := range map[string]string{
		"apiServer: {extraArgs: {event-ttl: " + nodetest.FatalInTrial + "}}":    "kube-apiserver ended as soon as it was started; its last log lines:\nError: cannot use",
		"etcd: {local: {extraArgs: {max-wals: " + nodetest.FatalInTrial + "}}}": "etcd ended as soon as it was started",
		"apiServer: {extraArgs: {event-ttl: " + nodetest.UnreadyInTrial + "}}":  "kube-apiserver did not get ready",
	} {
		onOldAndNew(t, nodetest.Single, func(t *testing.T, s *subject) {
			s.Tick = time.Second
			began, running := s.Time, fmt.Sprint(s.Running)
			_, err := configOf(clusterDoc + setting)(s)
			assert.Contains(t, requireCode(t, err, ErrTrialFailed).Message, cause)
			assert.Less(t, s.Time.Sub(began), time.Minute)
			assert.Equal(t, running, fmt.Sprint(s.Running))
			assert.Nil(t, s.status().Operation)
			s.assertNoTrialIsLeft()
			s.holds(configWith())
		})
	}
}

func TestSlowMachineFailsNoTrial(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Single)
	s.Tick = time.Second
	assertWarns(t, s.changes(configOf(clusterDoc+"apiServer: {extraArgs: {event-ttl: "+nodetest.SlowInTrial+"}}")).Warnings, "not tried beforehand")
	s.assertNoTrialIsLeft()
}

func TestTrialWritesToNothingOfTheNode(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Single)
	s.Put("/var/log/audit/api.log", "")
	s.Put(patchDir+"/kube-apiserver+json.json", `[{"op": "add", "path": "/spec/volumes/-", "value": {"name": "audit", "hostPath": {"path": "/var/log/audit"}}},
		{"op": "add", "path": "/spec/containers/0/volumeMounts/-", "value": {"name": "audit", "mountPath": "/var/log/audit"}}]`)
	s.changes(withFile(policyFile, oldPolicy, configWith(policyFlag+",audit-log-path=/var/log/audit/api.log", "--patches="+patchDir)))
	s.assertNoTrialIsLeft()

	for _, real := range []string{":2379", ":2380", ":2381", "6443\"", "/var/lib/etcd", "api.log", "192.0.2.11:"} {
		assert.NotContains(t, strings.ReplaceAll(s.Tried, "26443", ""), real)
	}
	pod, err := document.Parse(s.Tried)
	require.NoError(t, err)
	containers, _ := pod.Get("spec.containers").([]any)
	require.Len(t, containers, 2)
	for _, container := range containers {
		for _, mount := range container.(map[string]any)["volumeMounts"].([]any) {
			fields := mount.(map[string]any)
			assert.Equal(t, fields["name"] != "scratch", fields["readOnly"] == true, fields)
		}
	}
}

func TestNoTwoTrialsAreTheSamePod(t *testing.T) {
	s := loadAudited(t)
	s.changes(withFile(policyFile, newPolicy, configWith()))
	first := s.Tried
	s.changes(withFile(policyFile, oldPolicy, configWith()))
	assert.NotEqual(t, first, s.Tried)
}

func TestTrialKeepsALogThatCannotBeWritten(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Single)
	s.changes(configWith("--apiserver-extra-args=audit-log-path=" + pki + "/api.log"))
	assert.Contains(t, s.Tried, pki+"/api.log")
}

func TestTrialThatCannotRunIsSkipped(t *testing.T) {
	for name, prevent := range map[string]func(*subject){
		"the pod does not start": func(s *subject) { s.LacksImage = true },
		"the kubelet is full":    func(s *subject) { s.changes(configOf(kubeletDoc + "maxPods: 3")) },
	} {
		t.Run(name, func(t *testing.T) {
			s := loadAudited(t)
			prevent(s)
			s.Put(policyFile, newPolicy)
			assertWarns(t, s.changes(configWith()).Warnings, "not tried beforehand")

			s.Delete(facts.KeptDir)
			s.Time = s.Time.Add(time.Hour)
			s.Put(policyFile, oldPolicy)
			running := fmt.Sprint(s.Running)
			_, err := configWith()(s)
			assert.Contains(t, requireCode(t, err, kubeadmwrap.ErrNeedsConfirmation).Hint, "--force")
			assert.Equal(t, running, fmt.Sprint(s.Running))
			s.changes(forcingRestart(configWith()))
			assert.Equal(t, "true", s.loaded(policyFile))
		})
	}
}

func TestEditThatPassesItsTrialNeedsNoForce(t *testing.T) {
	s := loadAudited(t)
	s.Delete(facts.KeptDir)
	s.Put(policyFile, nodetest.FatalInTrial)
	_, err := configWith()(s)
	requireCode(t, err, ErrTrialFailed)
	s.Put(policyFile, newPolicy)
	assert.Equal(t, "false", s.loaded(policyFile))
	assertWarns(t, s.status().Warnings, policyFile+" has been changed")
	assert.Contains(t, s.changes(configWith()).Actions, trialAction)
	assert.Equal(t, "true", s.loaded(policyFile))
}

func TestFileThatFailsItsTrialDoesNotMeetTheNextStart(t *testing.T) {
	for name, edit := range waysToEdit {
		t.Run(name, func(t *testing.T) {
			s := loadAudited(t)
			running := fmt.Sprint(s.Running)
			outcome, err := edit(s, nodetest.FatalInTrial)(s)
			requireCode(t, err, ErrTrialFailed)
			assert.Equal(t, running, fmt.Sprint(s.Running))
			assert.Equal(t, oldPolicy, s.Files[policyFile].Text)
			assert.Equal(t, name == "in place", s.Files[outcome.Backup+"/pki/audit.yaml"].Text == nodetest.FatalInTrial)
			s.holds(configWith())
		})
	}
}

func TestAnyGoalClearsAKilledTrialAway(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Single)
	s.OnEffect = func() {
		if s.Tried != "" {
			s.OnEffect = nil
			panic("killed")
		}
	}
	assert.Panics(t, func() { _, _ = configWith("--apiserver-extra-args=event-ttl=2h")(s) })
	require.Len(t, s.Processes(facts.APIServer), 2)
	_, err := renewDue(s)
	require.NoError(t, err)
	s.assertNoTrialIsLeft()
}
