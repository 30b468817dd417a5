package step

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

const (
	stopGrace    = 30 * time.Second // As long as the kubelet gives a static pod to end.
	podStopLimit = 45 * time.Second // By then the kubelet has killed it.
)

// helpKubelet waits for the kubelet to act on a manifest, and ends the old processes itself if it does not.
// A kubelet ends and replaces no pod until it has reached the API server once, which it has not
// after a reboot without a quorum.
func helpKubelet(env Env, wait Await, endProcesses func() error) error {
	err := wait.Do(env)
	if !errors.Is(err, failure.Unhealthy) {
		return err
	}
	// The kubelet has to forget the old pods, or it would start them again.
	if err := (Restart{Component: facts.Kubelet}).Do(env); err != nil {
		return err
	}
	return endProcesses()
}

// stop asks a component's process to end, and kills it if it takes too long.
func stop(env Env, component string, process host.Process) error {
	isRunning := func(f *facts.Facts) error {
		if slices.ContainsFunc(f.Running(component), func(p host.Process) bool { return p.PID == process.PID }) {
			return errors.New("it is shutting down")
		}
		return nil
	}
	env.Host().Signal(process, syscall.SIGTERM)
	err := env.Await(process.String()+" to stop", stopGrace, isRunning)
	if errors.Is(err, failure.Unhealthy) {
		env.Host().Signal(process, syscall.SIGKILL)
		return nil
	}
	return err
}
