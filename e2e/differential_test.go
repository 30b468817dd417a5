package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/surface"
)

const (
	exitRefused = 125

	// A call that outlasts the first limit does not work plainly. The second is for those that
	// have to work, and leaves room for a busy machine.
	plainSeconds   = 10
	patientSeconds = 120

	leastWorkingShare = 0.85
)

// An outcome is how a call ended. Only a call that works plainly goes through the drop-in.
type outcome struct {
	generatedCall
	Release               string
	PlainCode, DropInCode int
	Stderr                string // The end of it, from the last run.
}

func (o outcome) String() string { return o.Release + ": " + o.Line + "\n" + o.Stderr }

// TestDifferential runs generated calls on plain kubeadm and through the drop-in. What works on the
// one has to work through the other, apart from justRefusals.
func TestDifferential(t *testing.T) {
	if !sandbox.Inside() {
		t.Parallel()
	}
	needTools(t, "openssl")
	var mutex sync.Mutex
	byRelease := map[string][]outcome{}
	t.Run("on", func(t *testing.T) { // It returns when its parallel subtests have ended.
		for _, release := range surface.Releases() {
			t.Run(release, func(t *testing.T) {
				printed := onHost(t, release, printOutcomes)
				mutex.Lock()
				defer mutex.Unlock()
				byRelease[release] = readOutcomes(t, printed)
			})
		}
	})
	if sandbox.Inside() {
		return
	}
	var outcomes []outcome
	for _, release := range surface.Releases() {
		outcomes = append(outcomes, byRelease[release]...)
	}
	if outcomes == nil {
		t.Skip("no release ran")
	}
	checkDropIn(t, outcomes)
	checkJustRefusalsOccur(t, outcomes)
	checkReach(t, outcomes)
}

func checkDropIn(t *testing.T, outcomes []outcome) {
	excused := 0
	for _, o := range outcomes {
		switch {
		case o.PlainCode != 0 || o.DropInCode == 0:
		case slices.ContainsFunc(justRefusals, o.isExcusedBy):
			excused++
		default:
			t.Errorf("works plainly, and exits %d through the drop-in, on %s", o.DropInCode, o)
		}
	}
	t.Logf("%d calls are refused for one of %d listed reasons", excused, len(justRefusals))
}

// checkJustRefusalsOccur fails for an entry that excuses nothing, if all of its releases ran.
func checkJustRefusalsOccur(t *testing.T, outcomes []outcome) {
	absent := surface.Releases()
	for _, o := range outcomes {
		absent = slices.DeleteFunc(absent, func(release string) bool { return release == o.Release })
	}
	for _, r := range justRefusals {
		mayOccurElsewhere := slices.ContainsFunc(absent, func(release string) bool { return among(release, r.in) })
		occurs := slices.ContainsFunc(outcomes, func(o outcome) bool { return o.isExcusedBy(r) })
		assert.True(t, occurs || mayOccurElsewhere, "no call is refused because %s: remove that entry", r.because)
	}
}

// checkReach fails if the calls show too little: too few work plainly, or none for some command.
func checkReach(t *testing.T, outcomes []outcome) {
	working := 0
	for _, o := range outcomes {
		if o.PlainCode == 0 {
			working++
		} else if o.Vouches {
			t.Errorf("%q is not reached: add what it lacks to needs. Plain kubeadm exits %d on %s", o.Command, o.PlainCode, o)
		}
	}
	t.Logf("%d of %d calls work plainly", working, len(outcomes))
	assert.GreaterOrEqual(t, float64(working), leastWorkingShare*float64(len(outcomes)), "too few calls work plainly")
}

// A host hands each outcome to the test outside as a line of JSON after this.
const outcomePrefix = "outcome: "

func readOutcomes(t *testing.T, printed string) (outcomes []outcome) {
	for line := range strings.Lines(printed) {
		if text, found := strings.CutPrefix(line, outcomePrefix); found {
			var o outcome
			require.NoError(t, json.Unmarshal([]byte(text), &o))
			outcomes = append(outcomes, o)
		}
	}
	return outcomes
}

func printOutcomes(h *host) {
	h.writeInputs()
	h.becomeControlPlane()
	h.serveStubCluster()
	for _, call := range generateCalls(h.T, h.release) {
		o := outcome{generatedCall: call, Release: h.release}
		seconds := plainSeconds
		if call.Vouches {
			seconds = patientSeconds
		}
		run := h.runFromStart(call.Line, "${PATH#*:}", seconds)
		o.PlainCode = run.Code
		if o.PlainCode == 0 {
			run = h.runFromStart(call.Line, "$PATH", patientSeconds)
			o.DropInCode = run.Code
		}
		o.Stderr = run.Stderr[max(0, len(run.Stderr)-2000):]
		text, err := json.Marshal(o)
		require.NoError(h, err)
		fmt.Println(outcomePrefix + string(text))
	}
}

// becomeControlPlane writes the files of a control plane, and keeps a copy to start each call from.
// It also writes the variables that calls use.
func (h *host) becomeControlPlane() {
	for _, program := range []string{"crictl", "docker", "systemctl"} {
		h.write("fake/"+program, "#!/bin/sh\n")
	}
	config := "work/" + configName(harmless.name, readableAPIs(h.release)[0])
	h.sh(`for phase in "certs all" "kubeconfig all" "control-plane all" "etcd local" kubelet-start; do
			$REAL init phase $phase --config ` + config + `
		done
		mkdir /var/start
		cp -a /etc/kubernetes /var/lib/kubelet /var/start
		hash=$(openssl x509 -pubkey -noout -in /etc/kubernetes/pki/ca.crt | openssl pkey -pubin -outform der | sha256sum)
		gate=$($REAL init --help | grep -o '[A-Za-z0-9]*=true|false' | tail -n 1)
		echo "VERSION=v` + h.release + ` CA_HASH=sha256:${hash%% *} GATE=${gate%=*}" >variables`).OK()
}

// runFromStart puts the host's files back as they were at first, and runs a call with that PATH.
func (h *host) runFromStart(line, path string, seconds int) shimtest.Output {
	return h.sh(fmt.Sprintf(`rm -rf /etc/kubernetes /var/lib/kubelet /var/lib/etcd
		cp -a /var/start/kubernetes /etc
		cp -a /var/start/kubelet /var/lib
		. ./variables
		cd work
		PATH=%s TMPDIR=/var/log exec timeout %d %s`, path, seconds, line))
}
