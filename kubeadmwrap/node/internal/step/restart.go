package step

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// Restart gives a component a new process, and proves that it is healthy. It never moves a manifest away,
// so the kubelet starts the pod again even if the shim is killed.
type Restart struct {
	alwaysDue
	Component string
	// Since is when the component's files were written. A static pod's process will do if it began after that, and has its certificates.
	Since time.Time
	// IsDown says that no process runs, so that the step ends none.
	IsDown bool
	// LocksOut says that the process takes no client of this node, so that no quorum can be seen until it has been restarted.
	LocksOut bool
	// Client is restarted in the same gap. It is set for etcd, and is its API server.
	Client *Restart

	proof      proof
	isStarting bool   // The kubelet has just been given its manifest.
	manifest   string // The text that the pod is to get, if that is not the present one.
}

// RiskOfRestart returns the risk of ending a component's process.
func RiskOfRestart(component string) Risk {
	risk := Risk{Restarts: []string{component}, Repairs: component == facts.Kubelet}
	if component == facts.Etcd {
		risk.Etcd = EtcdRestarts
	}
	return risk
}

func (s Restart) Describe() Description {
	if s.IsDown && s.Client == nil {
		return Description{}
	}
	risk := RiskOfRestart(s.Component)
	if s.LocksOut {
		risk.Etcd = EtcdUntouched
	}
	if s.Client != nil {
		risk.Restarts = append(risk.Restarts, s.Client.Component)
	}
	return Description{Action: "restart " + strings.Join(risk.Restarts, " and "), Risk: risk}
}

func (s Restart) Do(env Env) error {
	if s.Client != nil {
		return restartTogether(env, s, *s.Client)
	}
	return restartTogether(env, s)
}

// restartTogether has several components share one gap. They are given in the order in which they depend on each other.
func restartTogether(env Env, all ...Restart) error {
	f, began := env.Facts(), env.Host().Now()
	ctx, cancel := context.WithCancel(env.Context())
	defer cancel()
	var replacements []*replacement
	oldLogs := map[string][]string{}
	for i, s := range all {
		oldLogs[s.Component] = f.PodLogs(s.Component, time.Time{})
		switch {
		case s.Component == facts.Kubelet:
			all[i].Since = began
			if err := env.Host().Systemctl(env.Context(), "restart", "kubelet"); err != nil {
				return err
			}
		case s.manifest != "" || s.oldProcess(f) != nil || s.isDown(f):
			manifest := cmp.Or(s.manifest, facts.Unstamped(presentManifest(env, s.Component)))
			replacements = append(replacements, prepareReplacement(ctx, env, s.Component, manifest))
		}
	}
	for _, r := range replacements {
		if r.shutdownDelay(f) > stopGrace/2 { // The kubelet would cut it, or the requests after it, short.
			if err := r.stopBySignal(env); err != nil {
				return err
			}
		}
	}
	if err := replace(env, replacements...); err != nil {
		return err
	}
	cancel()
	for _, s := range all {
		err := s.awaitStart(env)
		if err == nil {
			err = s.prove(env, oldLogs[s.Component])
		}
		if down := s.missingMembers(env.Facts()); errors.Is(err, failure.Unhealthy) && down != "" {
			return failure.Passing(0, failure.New(failure.Quorum, "this node's etcd runs with its present certificates, and waits for "+down,
				"if their certificates have expired too, run the same goal on the other control planes; then run this again"))
		}
		if err != nil {
			return withLog(env.Facts(), s.Component, cmp.Or(s.Since, began), err)
		}
	}
	return nil
}

// awaitStart helps an undo along whose kubelet keeps the pod that has failed.
func (s Restart) awaitStart(env Env) error {
	if s.proof != survivesUndo || s.Component == facts.Kubelet {
		return nil
	}
	started := Await{What: "the kubelet to start " + s.Component, Limit: podStopLimit, Pending: func(f *facts.Facts) error {
		return errIf(len(f.Running(s.Component)) == 0, "it has not yet")
	}}
	return helpKubelet(env, started, func() error { return nil })
}

// isDown reports whether the kubelet may be holding the next process back. One that is starting with the present files is left to it.
func (s Restart) isDown(f *facts.Facts) bool {
	return f.Process(s.Component).Absent() && (s.proof != isHealthy || (!s.isStarting && len(f.Running(s.Component)) == 0))
}

// missingMembers names those for which a restarted etcd waits, or is empty. Where all control planes have expired, the first cannot come back alone.
func (s Restart) missingMembers(f *facts.Facts) string {
	switch {
	case s.Component != facts.Etcd || s.proof != isHealthy || f.Etcd().OrZero().HasQuorum():
		return ""
	case f.Etcd().Unreadable() && f.EtcdLacksLeader():
		return "the other members"
	}
	return f.Etcd().OrZero().Others().Down().String()
}

// oldProcess says how the component's process is known to be from before the restart, or returns nil.
func (s Restart) oldProcess(f *facts.Facts) error {
	if f.Process(s.Component).Known() && !f.StartedAfter(s.Component, s.Since) {
		return errors.New("the process with the earlier files is still there")
	}
	return f.StaleCertificate(s.Component)
}

// Revive takes the controller manager and the scheduler out of the kubelet's back-off, if they have ended for lack of an API server.
type Revive struct{ alwaysDue }

func (Revive) Describe() Description { return Description{} }

func (Revive) Do(env Env) error {
	var down []*replacement
	for _, component := range []string{facts.ControllerManager, facts.Scheduler} {
		if f := env.Facts(); f.Manifest(component).Known() && (Restart{Component: component}).isDown(f) {
			down = append(down, &replacement{component: component, manifest: facts.Unstamped(presentManifest(env, component))})
		}
	}
	return replace(env, down...)
}

// Reconnect restarts an API server that has outlived a long stop of etcd, or has ended of it. It has one connection to etcd for
// each kind of object. Each would wait up to two minutes for its next try, while /readyz already says yes.
type Reconnect struct{}

func (Reconnect) Describe() Description {
	d := Restart{Component: facts.APIServer}.Describe()
	d.Risk.Undoes = true
	return d
}

// Done also holds if nothing would start the API server again, or it would come back without a key. It then reconnects in its own time.
func (Reconnect) Done(f *facts.Facts) bool {
	if server := f.Process(facts.APIServer); server.Unreadable() || server.OrZero().Started.After(f.Process(facts.Etcd).OrZero().Started) {
		return true
	}
	return f.StartFault(facts.APIServer) != nil || !f.UnreadableWith(f.Manifest(facts.APIServer).OrZero(), nil).Absent()
}

func (Reconnect) Do(env Env) error {
	return Restart{Component: facts.APIServer, Since: env.Host().Now(), proof: survivesUndo}.Do(env)
}
