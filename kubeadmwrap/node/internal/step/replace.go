package step

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// A replacement takes a static pod from one process to the next in the least time. Left alone, that takes 45 seconds or more:
//
//   - An API server that is told to end waits for its clients' watches, until the kubelet kills it after 30 seconds.
//   - The kubelet starts a new pod only once the old one is gone, and looks for that only every 10 to 15 seconds.
//   - It holds a process back that has ended twice in ten minutes, for ten seconds at first and for five minutes in the end.
//
// The kubelet takes any other manifest for another pod, and tries that at once. So the manifest first gets a stamp, which
// ends the old pod, and its true text when that is gone. If the shim is killed in between, the stamped one starts.
type replacement struct {
	component string
	manifest  string // The text with which the pod comes back. Without one, the process only gets a signal.

	old        host.Process // Its PID is 0 if none is known.
	cgroup     string       // Of the old pod, or "".
	hasDrained func() bool  // Whether the old process has nothing left but watches. It may be nil.
	isCutOff   bool         // The old process runs on a node that does not reach its cluster. A kubelet that never has ends no pod.
}

// prepareReplacement does what can only be done while the old process serves. That process has to end before ctx does.
func prepareReplacement(ctx context.Context, env Env, component, manifest string) *replacement {
	f := env.Facts()
	r := &replacement{component: component, manifest: manifest, old: f.Process(component).OrZero()}
	r.cgroup = f.PodCgroup(r.old)
	r.isCutOff = r.old.PID != 0 && !f.Login().Known()
	switch {
	case r.old.PID == 0:
	case component == facts.Etcd:
		own, _ := f.Etcd().OrZero().Own()
		handOver(env, own.ID)
	case component == facts.APIServer:
		r.hasDrained = f.WatchDrain(ctx)
	}
	return r
}

// replace has components share one gap. Each may depend on those before it: etcd is slow to end while an API server watches it,
// and the kubelet is slow to start etcd while an API server takes its calls and cannot answer them.
func replace(env Env, all ...*replacement) error {
	for _, r := range slices.Backward(all) {
		if err := r.end(env); err != nil {
			return err
		}
	}
	for _, r := range all {
		if err := r.release(env); err != nil {
			return err
		}
	}
	return nil
}

func presentManifest(env Env, component string) string {
	text, _ := env.Host().ReadFile(facts.ManifestPath(component)) // One that cannot be read counts as none.
	return string(text)
}

// kubeletStartLimit is more than a kubelet takes to learn of its pods. It does not end one whose manifest has changed before then.
const kubeletStartLimit = 5 * time.Second

// end returns when the old process is gone.
func (r *replacement) end(env Env) error {
	present, stamped := presentManifest(env, r.component), facts.Stamped(r.manifest, env.Host().Now())
	f := env.Facts()
	if r.manifest == present && r.isCutOff {
		stamped = present
	}
	var err error
	if stamped != present {
		if young := kubeletStartLimit - env.Host().Now().Sub(f.Process(facts.Kubelet).OrZero().Started); young > 0 && young <= kubeletStartLimit {
			env.Host().Sleep(env.Context(), young)
		}
		err = rewrite(env.Host(), facts.ManifestPath(r.component), stamped)
	}
	if r.manifest == present && (stamped == present || err != nil) { // It takes no stamp, and needs no other text.
		r.manifest = ""
		return r.stopBySignal(env)
	}
	if err != nil {
		return err
	}
	noticed := Await{What: "the kubelet to end " + r.component, Limit: podStopLimit + r.shutdownDelay(env.Facts()), Pending: r.lingers(env)}
	return helpKubelet(env, noticed, func() error { return r.stopBySignal(env) })
}

func (r *replacement) shutdownDelay(f *facts.Facts) time.Duration {
	delay, _ := time.ParseDuration(f.Manifest(r.component).OrZero().Flag("shutdown-delay-duration")) // Most have none.
	return delay
}

// stopBySignal asks the old process to end, and kills it if it takes too long. etcd is given four times as long as the kubelet gives it.
func (r *replacement) stopBySignal(env Env) error {
	if r.old.PID == 0 {
		return nil
	}
	grace := stopGrace + r.shutdownDelay(env.Facts())
	if r.component == facts.Etcd {
		grace = 4 * stopGrace
	}
	env.Host().Signal(r.old, syscall.SIGTERM)
	err := env.Await(r.old.String()+" to stop", grace, r.lingers(env))
	if errors.Is(err, failure.Unhealthy) {
		env.Host().Signal(r.old, syscall.SIGKILL)
		return nil
	}
	return err
}

// lingers returns a check that fails while the old process is there. It kills an API server that is left with nothing but watches.
func (r *replacement) lingers(env Env) func(*facts.Facts) error {
	return func(f *facts.Facts) error {
		if !f.IsRunning(r.component, r.old) {
			return nil
		}
		if r.hasDrained != nil && r.hasDrained() {
			env.Host().Signal(r.old, syscall.SIGKILL)
		}
		return errors.New("it is shutting down")
	}
}

const (
	podEndLimit = 5 * time.Second        // Far more than the kubelet takes to clear a pod away. After it, the kubelet starts the next in its own time.
	podEndSlack = 600 * time.Millisecond // For what it does between removing a pod's cgroup and forgetting the pod.
)

// release lets the kubelet start the new process.
func (r *replacement) release(env Env) error {
	if r.manifest == "" {
		return nil
	}
	err := env.Await("the kubelet to clear the pod of "+r.component+" away", podEndLimit, func(f *facts.Facts) error {
		return errIf(r.cgroup != "" && f.Exists(r.cgroup), "it is at work")
	})
	if err != nil && !errors.Is(err, failure.Unhealthy) {
		return err
	}
	pause := podEndSlack
	if r.cgroup == "" { // Nothing has shown that the pod is gone.
		pause = podEndLimit / 2
	}
	env.Host().Sleep(env.Context(), pause)
	if facts.Unstamped(presentManifest(env, r.component)) != facts.Unstamped(r.manifest) {
		return nil // Someone else has written it since.
	}
	return rewrite(env.Host(), facts.ManifestPath(r.component), r.manifest)
}
