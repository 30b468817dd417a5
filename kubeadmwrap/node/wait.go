package node

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// wait polls check until it returns nil. It tells progress, which may be nil, each cause once.
// After the limit it fails with ErrUnhealthy and the last cause.
func wait(ctx context.Context, progress io.Writer, what string, limit time.Duration, check func() error) error {
	deadline, told := time.Now().Add(limit), map[string]bool{}
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		cause := check()
		switch {
		case cause == nil:
			return nil
		case ctx.Err() != nil:
			return kubeadmwrap.Stopped(ctx, fmt.Sprintf("waiting for %s (%v)", what, cause))
		case time.Now().After(deadline):
			return fail(ErrUnhealthy, fmt.Sprintf("gave up waiting for %s after %v: %v", what, limit, cause), "see `kubeadm-shim status` and the kubelet's log")
		case progress != nil && !told[cause.Error()]:
			told[cause.Error()] = true
			fmt.Fprintf(progress, "[kubeadm-shim] Waiting for %s: %v\n", what, cause)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}
