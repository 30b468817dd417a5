package step

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// A proof is what a new process has to show.
type proof int

const (
	isHealthy     proof = iota
	survivesTrial       // It has new settings. It has to stay healthy for a while, and is given up if it keeps ending.
	survivesUndo        // It has the earlier settings again. It has to stay healthy, and is given more starts.
)

// The limits of a proof.
const (
	restartLimit        = 6 * time.Minute  // More than the kubelet's longest back-off, which is five minutes.
	podProofLimit       = 4 * time.Minute  // As long as kubeadm gives a component.
	aloneLimit          = 45 * time.Second // An etcd finds its peers in far less, if they are there.
	kubeletProofLimit   = 90 * time.Second
	kubeletExitsAllowed = 2 // The packaged unit waits ten seconds after each.
)

// startsAllowed is how often a pod may end before it is given up. The kubelet makes the second start at once, and the fourth after half a minute.
var startsAllowed = map[proof]int{survivesTrial: 2, survivesUndo: 4}

// holdOf returns for how long one process has to stay healthy. The controller manager starts its
// controllers only once the lease of the last process has run out.
func holdOf(component string) time.Duration {
	switch component {
	case facts.ControllerManager:
		return 20 * time.Second
	case facts.Kubelet, facts.Proxy:
		return 10 * time.Second
	}
	return 5 * time.Second
}

// A streak is the time for which one process or pod has been seen to be healthy.
type streak struct {
	of    string
	since time.Time
}

// pending takes one more look into account. It returns nil once the streak is long enough.
func (s *streak) pending(hold time.Duration, instance string, now time.Time, fault error) error {
	if fault != nil {
		*s = streak{}
		return fault
	}
	if s.of != instance {
		*s = streak{instance, now}
	}
	if now.Sub(s.since) < hold {
		return fmt.Errorf("it has to stay healthy for %v", hold)
	}
	return nil
}

func (s Restart) limit() time.Duration {
	switch {
	case s.Component == facts.Kubelet && s.proof != survivesUndo:
		return kubeletProofLimit
	case s.proof == survivesTrial:
		return podProofLimit
	}
	return restartLimit
}

func (s Restart) prove(env Env, oldLogs []string) error {
	var healthy, refused, alone streak
	var hopeless error
	starts := map[string]bool{}
	err := env.Await(s.Component+" to come back", s.limit(), func(f *facts.Facts) error {
		process := f.Process(s.Component)
		if s.proof == isHealthy { // It will do for a process that cannot be seen from here.
			fault := cmp.Or(errIf(process.Absent(), fmt.Sprint(process.Err())), s.oldProcess(f), f.Component(s.Component).Fault())
			if alone.pending(aloneLimit, process.OrZero().String(), f.Now, errIf(fault == nil || s.missingMembers(f) == "", "")) == nil {
				hopeless = failure.New(failure.Unhealthy, fault.Error(), "bring the other members back")
				return nil
			}
			return fault
		}
		for _, log := range f.PodLogs(s.Component, s.Since) {
			if !slices.Contains(oldLogs, log) {
				starts[log] = true
			}
		}
		keepsEnding := len(starts) >= startsAllowed[s.proof] && len(f.Running(s.Component)) == 0
		if s.Component == facts.Kubelet {
			keepsEnding = s.proof == survivesTrial && f.KubeletUnit().Exits >= kubeletExitsAllowed
		}
		if keepsEnding {
			hopeless = fmt.Errorf("%s ended each time that it was started", s.Component)
			return nil
		}
		fault := cmp.Or(process.Err(), s.oldProcess(f), f.Component(s.Component).Fault())
		if fault == nil {
			fault = f.ProbeFault(s.Component)
			if refused.pending(holdOf(s.Component), process.OrZero().String(), f.Now, errIf(!kubeapi.IsWithheld(fault), "")) == nil {
				hopeless = fault
				return nil
			}
		}
		return healthy.pending(holdOf(s.Component), process.OrZero().String(), f.Now, fault)
	})
	return cmp.Or(hopeless, err)
}

// withLog adds a component's last words to the failure of its proof.
func withLog(f *facts.Facts, component string, since time.Time, err error) error {
	if err == nil || failure.WasStopped(err) {
		return err
	}
	message := err.Error() + "; it has logged nothing"
	if lines := f.LastLogLines(component, since); lines != nil {
		message = err.Error() + "; its last log lines:\n" + strings.Join(lines, "\n")
	}
	return failure.New(failure.Unhealthy, message, "see `kubeadm-shim status` and the kubelet's log")
}
