package node

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

const (
	etcdData = "/var/lib/etcd/member"
	pki      = facts.DefaultCertDir
	release  = "1.34.3" // For the tests in which the release plays no part.
)

var nextRelease = map[string]string{"1.23.5": "1.24.3", "1.34.3": "1.35.0", nodetest.Newest: "1.38.0"}

// A subject is a recorded machine, with the calls that built it.
type subject struct {
	*nodetest.Machine
	t       *testing.T
	node    Node
	release string
}

func load(t *testing.T, release, recording string) *subject {
	t.Helper()
	m := nodetest.Load(t, release, recording)
	if recording == nodetest.Single { // Its kubelet may have been recorded in the second after a restart.
		m.EditObjects("/nodes/", `"status":"False","type":"Ready"`, `"status":"True","type":"Ready"`)
	}
	return &subject{Machine: m, t: t, release: release, node: Node{Client: m.Client(), host: m}}
}

// onEachRelease runs a test on the same recording of each release.
func onEachRelease(t *testing.T, recording string, test func(*testing.T, *subject)) {
	t.Helper()
	for _, release := range nodetest.Releases {
		t.Run(recording+"/"+release, func(t *testing.T) { test(t, load(t, release, recording)) })
	}
}

// onOldAndNew is onEachRelease for a slow test.
func onOldAndNew(t *testing.T, recording string, test func(*testing.T, *subject)) {
	t.Helper()
	for _, release := range []string{nodetest.Releases[0], nodetest.Newest} {
		t.Run(recording+"/"+release, func(t *testing.T) {
			t.Parallel()
			test(t, load(t, release, recording))
		})
	}
}

// A goalCall is one call of an Ensure method.
type goalCall func(*subject) (*Outcome, error)

func initWith(extra ...string) goalCall {
	return func(s *subject) (*Outcome, error) {
		args := []string{"--kubernetes-version=v" + s.release, "--control-plane-endpoint=" + nodetest.Endpoint, "--upload-certs"}
		return s.node.EnsureInit(s.t.Context(), kubeadmwrap.InitOptions{ExtraArgs: append(args, extra...)})
	}
}

func joinWith(args ...string) goalCall {
	return func(s *subject) (*Outcome, error) {
		return s.node.EnsureJoin(s.t.Context(), kubeadmwrap.JoinOptions{ExtraArgs: args})
	}
}

func joinAs(role Role, extra ...string) goalCall {
	return func(s *subject) (*Outcome, error) {
		args := []string{nodetest.Endpoint, "--token=" + nodetest.Token, "--discovery-token-ca-cert-hash=" + caHash(s.t, s.release)}
		if role == RoleControlPlane {
			args = append(args, "--control-plane", "--certificate-key="+nodetest.CertificateKey)
		}
		return joinWith(append(args, extra...)...)(s)
	}
}

var caHashes sync.Map // By release.

func caHash(t *testing.T, release string) string {
	hash, ok := caHashes.Load(release)
	if !ok {
		hash = load(t, release, nodetest.Single).status().CACertHash
		caHashes.Store(release, hash)
	}
	return hash.(string)
}

func resetWith(opts ResetOptions) goalCall {
	opts.Force = true
	return func(s *subject) (*Outcome, error) { return s.node.EnsureReset(s.t.Context(), opts) }
}

func certsWith(opts CertsOptions) goalCall {
	return func(s *subject) (*Outcome, error) { return s.node.EnsureCerts(s.t.Context(), opts) }
}

func upgradeTo(version string, args ...string) goalCall {
	return func(s *subject) (*Outcome, error) {
		to, err := flagmap.ParseVersion(version)
		require.NoError(s.t, err)
		return s.node.EnsureUpgrade(s.t.Context(), to, kubeadmwrap.UpgradeOptions{ExtraArgs: args})
	}
}

// upgradeWith installs the next release's kubeadm, and goes to it.
func upgradeWith(args ...string) goalCall {
	return func(s *subject) (*Outcome, error) {
		s.Kubeadm = nextRelease[s.release]
		return upgradeTo(s.Kubeadm, args...)(s)
	}
}

func withResetPartial(call goalCall) goalCall {
	return func(s *subject) (*Outcome, error) {
		s.node.ResetPartial = true
		defer func() { s.node.ResetPartial = false }()
		return call(s)
	}
}

// test makes a call under Test, which has to leave the machine as it is.
func (s *subject) test(call goalCall) (*Outcome, error) {
	s.t.Helper()
	s.node.Test = true
	defer func() { s.node.Test = false }()
	before := s.fingerprint()
	outcome, err := call(s)
	require.Equal(s.t, before, s.fingerprint(), "a test changed the machine")
	return outcome, err
}

// fingerprint sums up the files, the processes and the runs of kubeadm.
func (s *subject) fingerprint() []string {
	all := []string{fmt.Sprint(s.Running)}
	for name, file := range s.Files {
		if !strings.HasPrefix(name, render.Dir) && name != facts.RunDir && name != "/run" && name != "/etc" {
			all = append(all, fmt.Sprint(name, len(file.Text), file.ModTime))
		}
	}
	for _, effect := range s.Effects {
		if !strings.HasPrefix(effect, "remove "+facts.KubernetesDir) { // What a rehearsal leaves.
			all = append(all, effect)
		}
	}
	slices.Sort(all)
	return all
}

// changes takes a goal through its whole promise: a test sees the change and makes none, and the
// run makes it by the same actions.
func (s *subject) changes(call goalCall) *Outcome {
	s.t.Helper()
	tested, err := s.test(call)
	require.NoError(s.t, err)
	require.True(s.t, tested.Changed)
	outcome, err := call(s)
	require.NoError(s.t, err)
	require.True(s.t, outcome.Changed)
	require.Equal(s.t, withoutBackupTime(tested), withoutBackupTime(outcome))
	if outcome.Snapshot == nil && outcome.Removed == nil && outcome.Certs == nil { // Those may run during another's.
		require.Nil(s.t, s.status().Operation)
	}
	return outcome
}

func withoutBackupTime(o *Outcome) string {
	return strings.ReplaceAll(strings.Join(o.Actions, "; "), o.Backup, "")
}

// holds requires that a goal has nothing to do, in a test and in a run.
func (s *subject) holds(call goalCall) *Outcome {
	s.t.Helper()
	tested, err := s.test(call)
	require.NoError(s.t, err)
	require.False(s.t, tested.Changed, tested.Actions)
	outcome, err := call(s)
	require.NoError(s.t, err)
	require.False(s.t, outcome.Changed, outcome.Actions)
	return outcome
}

// refuses requires that a test and a run both fail with the code, and change nothing.
func (s *subject) refuses(call goalCall, code kubeadmwrap.Code) kubeadmwrap.Error {
	s.t.Helper()
	s.testFails(call, code)
	before := s.fingerprint()
	outcome, err := call(s)
	require.Equal(s.t, before, s.fingerprint(), "a refusal changed the machine")
	require.False(s.t, outcome.Changed)
	require.Empty(s.t, outcome.NextSteps, "a refusal says what follows on a change")
	return requireCode(s.t, err, code)
}

func (s *subject) testFails(call goalCall, code kubeadmwrap.Code) kubeadmwrap.Error {
	s.t.Helper()
	_, err := s.test(call)
	return requireCode(s.t, err, code)
}

func requireCode(t *testing.T, err error, code kubeadmwrap.Code) kubeadmwrap.Error {
	t.Helper()
	var failure *kubeadmwrap.Error
	require.ErrorAs(t, err, &failure)
	require.Equal(t, code, failure.Code, failure.Message)
	require.NotEmpty(t, failure.Hint)
	return *failure
}

func (s *subject) status() *Status {
	s.t.Helper()
	status, err := s.node.Status(s.t.Context())
	require.NoError(s.t, err)
	return status
}

func (s *subject) journal() journal.Journal {
	s.t.Helper()
	j, err := journal.Read(s.Machine)
	require.NoError(s.t, err)
	return j
}

func (s *subject) editJournal(change func(*journal.Journal)) {
	s.t.Helper()
	require.NoError(s.t, journal.Update(s.Machine, change))
}

// asIfShimWasKilled makes the journal of a finished node say that its init or join is pending.
func (s *subject) asIfShimWasKilled() {
	s.editJournal(func(j *journal.Journal) { j.Open(journal.Operation{Goal: j.Built, Version: j.Version}) })
}

// failKubeadm makes each real run of a command print the two texts and exit 1.
func (s *subject) failKubeadm(command, stdout, stderr string) {
	s.OnKubeadm = func(cmd kubeadmwrap.Command) (int, bool) {
		line := strings.Join(cmd.Args, " ")
		if !strings.HasPrefix(line, command) || strings.Contains(line, "--dry-run") {
			return 0, false
		}
		fmt.Fprintln(cmd.Stdout, stdout)
		fmt.Fprintln(cmd.Stderr, stderr)
		return 1, true
	}
}

// lastCall returns the last run of a kubeadm command, or "".
func (s *subject) lastCall(command string) (call string) {
	for _, effect := range s.Effects {
		if strings.HasPrefix(effect, "kubeadm "+command) {
			call = effect
		}
	}
	return call
}

func assertWarns(t *testing.T, warnings []string, part string) {
	t.Helper()
	assert.Contains(t, strings.Join(warnings, "\n"), part)
}
