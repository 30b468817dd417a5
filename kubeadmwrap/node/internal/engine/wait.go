package engine

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// shortestPause is the first one. They grow with the wait, so that none adds more than a thirtieth to it.
const shortestPause = 100 * time.Millisecond

// A waiter paces the tries of one wait.
type waiter struct {
	ctx      context.Context
	host     host.Host
	progress io.Writer // May be nil.
	what     string
	began    time.Time // When the first try failed. So one slow try does not use up the limit.
	told     map[string]bool
}

func newWaiter(ctx context.Context, h host.Host, progress io.Writer, what string) *waiter {
	return &waiter{ctx: ctx, host: h, progress: progress, what: what, told: map[string]bool{}}
}

// pauses sleeps and returns true if there is time for another try. It tells each cause once.
func (w *waiter) pauses(limit time.Duration, cause error) bool {
	if w.began.IsZero() {
		w.began = w.host.Now()
	}
	if w.ctx.Err() != nil || w.host.Now().Sub(w.began) >= limit {
		return false
	}
	if w.progress != nil && !w.told[cause.Error()] {
		w.told[cause.Error()] = true
		fmt.Fprintf(w.progress, "[kubeadm-shim] Waiting for %s: %v\n", w.what, mask.Masker{}.Cause(cause))
	}
	w.host.Sleep(w.ctx, min(shortestPause+w.host.Now().Sub(w.began)/30, time.Second))
	return w.ctx.Err() == nil
}

func (w *waiter) gaveUp(limit time.Duration, cause error) string {
	return fmt.Sprintf("gave up waiting for %s after %s: %v", w.what, words.Duration(limit), mask.Masker{}.Cause(cause))
}

// Wait calls pending until it returns nil. After the limit it fails as unhealthy, with the last cause.
func (e Engine) Wait(ctx context.Context, what string, limit time.Duration, pending func() error) error {
	waiter := newWaiter(ctx, e.Host, e.Client.Progress, what)
	for {
		switch cause := pending(); {
		case cause == nil:
			return nil
		case waiter.pauses(limit, cause):
		case ctx.Err() != nil:
			return kubeadmwrap.Stopped(ctx, fmt.Sprintf("waiting for %s (%v)", what, cause))
		default:
			return failure.Passing(0, failure.New(failure.Unhealthy, waiter.gaveUp(limit, cause), "see `kubeadm-shim status` and the kubelet's log"))
		}
	}
}

// Await is Wait for a step, with a new look at the node for each try.
func (r *run) Await(what string, limit time.Duration, pending func(*facts.Facts) error) error {
	return Engine{Host: r.host, Client: r.client}.Wait(r.ctx, what, limit, func() error {
		f, err := r.ReadFacts()
		if err != nil {
			return err
		}
		return pending(f)
	})
}
