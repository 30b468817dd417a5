package node

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/engine"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

func TestGoalsNeedRootAndTheLock(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.NotRoot = true
	s.refuses(renewAll, kubeadmwrap.ErrUsage)

	s.NotRoot = false
	s.Locked = true
	s.Put(facts.RunDir+"/lock", "")
	s.refuses(renewAll, ErrBusy)
}

func TestEndedContextStartsNothing(t *testing.T) {
	s := load(t, release, nodetest.Single)
	ended, cancel := context.WithCancel(t.Context())
	s.OnKubeadm = func(kubeadmwrap.Command) (int, bool) {
		cancel()
		return 0, false
	}
	outcome, err := s.node.EnsureCerts(ended, CertsOptions{MinValid: 9000 * time.Hour})
	requireCode(t, err, kubeadmwrap.ErrInterrupted)
	assert.Len(t, outcome.Certs.Renewed, 1)
	assert.Equal(t, &Operation{Goal: "certs", Stage: "renew"}, s.status().Operation)

	_, err = s.node.EnsureReset(ended, ResetOptions{ResetOptions: kubeadmwrap.ResetOptions{Force: true}})
	requireCode(t, err, kubeadmwrap.ErrInterrupted)
	assert.False(t, s.Did("kubeadm reset"))
}

func TestTranscriptAndProgress(t *testing.T) {
	s := bare(t)
	var progress strings.Builder
	s.node.Client.Progress = &progress
	s.changes(initWith("--token=" + nodetest.Token))
	assert.Contains(t, progress.String(), "[kubeadm-shim] run kubeadm init\n[kubelet-start]")

	names, err := s.List(journal.Dir + "/transcripts")
	require.NoError(t, err)
	require.Len(t, names, 1)
	transcript := s.Files[journal.Dir+"/transcripts/"+names[0]].Text
	assert.Contains(t, transcript, "$ kubeadm init")
	assert.Contains(t, transcript, "outcome: Initialised")
	assert.NotContains(t, transcript, nodetest.Token)
}

func TestFullDiskStopsWhatCouldNotBeResumed(t *testing.T) {
	s := bare(t)
	s.FullDir = journal.Dir
	_, err := initWith()(s)
	requireCode(t, err, kubeadmwrap.ErrSystem)
	assert.False(t, s.Did("kubeadm"))

	s = load(t, release, nodetest.Single)
	s.FullDir = journal.Dir
	assertWarns(t, s.changes(renewAll).Warnings, "no transcript")
}

func TestStrictModeAndConfigFromStdin(t *testing.T) {
	s := bare(t)
	s.node.Client.Mode = kubeadmwrap.ModeStrict
	s.refuses(initWith("--experimental-upload-certs"), kubeadmwrap.ErrUntranslatable)
	s.node.Client.Mode = kubeadmwrap.ModeOff
	s.refuses(initWith("--feature-gates=SelfHosting=true"), kubeadmwrap.ErrUntranslatable)

	s.node.Client.Stdin = strings.NewReader("apiVersion: kubeadm.k8s.io/v1beta3\nkind: InitConfiguration\nskipPhases: [addon]\n")
	_, err := initWith("--config=/dev/stdin")(s)
	require.NoError(t, err)
	assert.Equal(t, []string{"addon"}, s.journal().Skipped)
}

func TestFailuresShowNoSecret(t *testing.T) {
	s := load(t, release, nodetest.Worker)
	s.Servers[nodetest.Endpoint] = nodetest.Answer{Err: errors.New("https://me:hunter2pass@proxy.example: refused")}
	failed := s.refuses(joinAs(RoleWorker), kubeadmwrap.ErrClusterUnreachable)
	assert.NotContains(t, fmt.Sprintf("%+v", failed), "hunter2pass")

	misplaced := load(t, release, nodetest.Fresh).testFails(joinWith(nodetest.Token, "--token="+nodetest.Token), kubeadmwrap.ErrUsage)
	assert.NotContains(t, misplaced.Message, nodetest.Token)
}

func TestPublicNamesAreTheInternalOnes(t *testing.T) {
	assert.Equal(t,
		[]kubeadmwrap.Code{
			ErrRoleMismatch, ErrOtherCluster, ErrPartial, ErrUnknownState, ErrNotInCluster, ErrUnhealthy, ErrVersionSkew,
			ErrPatchesMissing, ErrUpgradeBlocked, ErrCAExpiring, ErrLastControlPlane, ErrQuorum, ErrBusy, ErrOperationOpen,
		},
		[]kubeadmwrap.Code{
			failure.RoleMismatch, failure.OtherCluster, failure.Partial, failure.UnknownState, failure.NotInCluster, failure.Unhealthy, failure.VersionSkew,
			failure.PatchesMissing, failure.UpgradeBlocked, failure.CAExpiring, failure.LastControlPlane, failure.Quorum, failure.Busy, failure.OperationOpen,
		})
	assert.Equal(t, []Health{Healthy, Unhealthy, Skipped, HealthUnknown},
		[]Health{Health(facts.Healthy), Health(facts.Unhealthy), Health(facts.Skipped), Health(facts.HealthUnknown)})
	assert.Equal(t, StateUnknown, State(goal.Unknown))
}

func TestOneSlowTryDoesNotUseUpAWait(t *testing.T) {
	s := load(t, release, nodetest.Single)
	tries := 0
	require.NoError(t, engine.Engine{Host: s.Machine}.Wait(t.Context(), "it", time.Second, func() error {
		s.Time = s.Time.Add(time.Minute)
		tries++
		if tries == 1 {
			return assert.AnError
		}
		return nil
	}))
}

// Test is set so that a method which fails this test still changes nothing.
func TestNoMethodTouchesTheMachineBehindARunner(t *testing.T) {
	n := &Node{Test: true, Client: kubeadmwrap.Client{Runner: func(context.Context, kubeadmwrap.Command) (int, error) { return 1, nil }}}
	methods := reflect.ValueOf(n)
	require.Greater(t, methods.NumMethod(), 20)
	for i := range methods.NumMethod() {
		method := methods.Method(i)
		arguments := []reflect.Value{reflect.ValueOf(t.Context())}
		for place := 1; place < method.Type().NumIn(); place++ {
			arguments = append(arguments, reflect.Zero(method.Type().In(place)))
		}
		results := method.Call(arguments)
		err, _ := results[len(results)-1].Interface().(error)
		assert.Contains(t, requireCode(t, err, kubeadmwrap.ErrUsage).Hint, "OnThisMachine", methods.Type().Method(i).Name)
	}

	n.OnThisMachine = true
	e, err := n.engine()
	require.NoError(t, err)
	assert.Equal(t, host.Local{}, e.Host)
}
