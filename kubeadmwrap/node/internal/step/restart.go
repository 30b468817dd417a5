package step

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// Restart gives a component a new process, and proves that it is healthy. It ends the process of a static pod,
// and the kubelet starts another. Unlike moving the manifest away, this leaves nothing to undo if the shim is killed.
type Restart struct {
	alwaysDue
	Component string
	// Since is when the component's files were written. A static pod's process will do if it began after that, and after its certificates.
	Since time.Time
	// IsDown says that no process runs, so that the step only waits for the next one.
	IsDown bool

	proof       proof
	hasManifest bool // The manifest is new, so the kubelet replaces the process by itself.
}

// A proof is what a new process has to show.
type proof int

const (
	isHealthy     proof = iota
	survivesTrial       // It has new settings. It has to stay healthy for a while, and is given up if it keeps ending.
	survivesUndo        // It has the earlier settings again. It has to stay healthy, and is never given up early.
)

// RiskOfRestart returns the risk of ending a component's process.
func RiskOfRestart(component string) Risk {
	risk := Risk{Restarts: []string{component}, Repairs: component == facts.Kubelet}
	if component == facts.Etcd {
		risk.Etcd = EtcdRestarts
	}
	return risk
}

func (s Restart) Describe() Description {
	if s.IsDown {
		return Description{}
	}
	return Description{Action: "restart " + s.Component, Risk: RiskOfRestart(s.Component)}
}

func (s Restart) Do(env Env) error {
	began := env.Host().Now()
	if s.Component == facts.Kubelet {
		s.Since = began
	}
	oldLogs := env.Facts().PodLogs(s.Component, time.Time{})
	if err := s.replaceProcess(env); err != nil {
		return err
	}
	err := s.prove(env, oldLogs)
	if down := s.missingMembers(env.Facts()); errors.Is(err, failure.Unhealthy) && down != nil {
		return failure.Passing(0, failure.New(failure.Quorum, "this node's etcd runs with its present certificates, and waits for "+down.String(),
			"if their certificates have expired too, run `kubeadm-shim ensure certs` on the other control planes; then run this again"))
	}
	return withLog(env.Facts(), s.Component, cmp.Or(s.Since, began), err)
}

// missingMembers returns those for which a restarted etcd waits. Where all control planes have expired, the first cannot come back alone.
func (s Restart) missingMembers(f *facts.Facts) facts.EtcdCluster {
	if s.Component != facts.Etcd || s.proof != isHealthy || f.Etcd().OrZero().HasQuorum() {
		return nil
	}
	return f.Etcd().OrZero().Others().Down()
}

func (s Restart) replaceProcess(env Env) error {
	switch {
	case s.Component == facts.Kubelet:
		return env.Host().Systemctl(env.Context(), "restart", "kubelet")
	case s.hasManifest && s.proof == survivesUndo: // The kubelet may never have seen the other manifest.
		replaced := Await{What: "the kubelet to replace " + s.Component, Limit: podStopLimit, Pending: func(f *facts.Facts) error {
			return errIf(!f.StartedAfter(s.Component, s.Since), "it has not started with these files")
		}}
		return helpKubelet(env, replaced, func() error { return s.stopOldProcess(env) })
	case s.hasManifest:
		return nil
	}
	return s.stopOldProcess(env)
}

func (s Restart) stopOldProcess(env Env) error {
	if s.oldProcess(env.Facts()) == nil {
		return nil
	}
	return stop(env, s.Component, env.Facts().Process(s.Component).OrZero())
}

// oldProcess says how the component's process is known to be from before the restart, or returns nil.
func (s Restart) oldProcess(f *facts.Facts) error {
	if f.Process(s.Component).Known() && !f.StartedAfter(s.Component, s.Since) {
		return errors.New("the process with the earlier files is still there")
	}
	return f.StaleCertificate(s.Component)
}

// The limits of a proof.
const (
	restartLimit        = 6 * time.Minute // More than the kubelet's longest back-off, which is five minutes.
	podProofLimit       = 4 * time.Minute // As long as kubeadm gives a component.
	kubeletProofLimit   = 90 * time.Second
	startsAllowed       = 3
	kubeletExitsAllowed = 2 // The packaged unit waits ten seconds after each.
)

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
func (s *streak) pending(component, instance string, now time.Time, fault error) error {
	if fault != nil {
		*s = streak{}
		return fault
	}
	if s.of != instance {
		*s = streak{instance, now}
	}
	if now.Sub(s.since) < holdOf(component) {
		return fmt.Errorf("it has to stay healthy for %v", holdOf(component))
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
	var healthy streak
	var hopeless error
	starts := map[string]bool{}
	err := env.Await(s.Component+" to come back", s.limit(), func(f *facts.Facts) error {
		process := f.Process(s.Component)
		if s.proof == isHealthy { // It will do for a process that cannot be seen from here.
			return cmp.Or(errIf(process.Absent(), fmt.Sprint(process.Err())), s.oldProcess(f), f.Component(s.Component).Fault())
		}
		for _, log := range f.PodLogs(s.Component, s.Since) {
			if !slices.Contains(oldLogs, log) {
				starts[log] = true
			}
		}
		keepsEnding := len(starts) >= startsAllowed && f.Running(s.Component) == nil
		if s.Component == facts.Kubelet {
			keepsEnding = f.KubeletUnit().Exits >= kubeletExitsAllowed
		}
		if s.proof == survivesTrial && keepsEnding {
			hopeless = fmt.Errorf("%s ended each time that it was started", s.Component)
			return nil
		}
		fault := cmp.Or(process.Err(), s.oldProcess(f), f.Component(s.Component).Fault(), f.ProbeFault(s.Component))
		return healthy.pending(s.Component, process.OrZero().String(), f.Now, fault)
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

// Reconnect restarts an API server that has outlived a long stop of etcd. It has one connection to etcd for
// each kind of object. Each would wait up to two minutes for its next try, while /readyz already says yes.
type Reconnect struct{}

func (Reconnect) Describe() Description {
	d := Restart{Component: facts.APIServer}.Describe()
	d.Risk.Undoes = true
	return d
}

// Done also holds if nothing would start the API server again, or it would come back without a key. It then reconnects in its own time.
func (Reconnect) Done(f *facts.Facts) bool {
	server, err := f.Process(facts.APIServer).Get()
	if err != nil || server.Started.After(f.Process(facts.Etcd).OrZero().Started) {
		return true
	}
	return f.StartFault(facts.APIServer) != nil || !f.UnreadableWith(f.Manifest(facts.APIServer).OrZero(), nil).Absent()
}

func (Reconnect) Do(env Env) error {
	return Restart{Component: facts.APIServer, Since: env.Host().Now()}.Do(env)
}
