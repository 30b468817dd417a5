package step

import (
	"errors"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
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
