package engine

import (
	"errors"
	"io/fs"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

const (
	lockFile  = facts.RunDir + "/lock"
	lockLimit = 30 * time.Minute
)

// lock waits for the node's lock. kubeadm inherits it, and so keeps it if the shim is killed.
func (r *run) lock() (unlock func(), err error) {
	if _, err := r.host.Stat(lockFile); r.test && errors.Is(err, fs.ErrNotExist) {
		return func() {}, nil // Nothing has run since the boot, and a test leaves no trace.
	}
	if err := r.host.MakePrivateDir(facts.RunDir); err != nil {
		return nil, failure.System(err)
	}
	waiter := newWaiter(r.ctx, r.host, r.client.Progress, "the lock "+lockFile)
	for {
		r.client.Lock, unlock, err = r.host.TryLock(lockFile)
		switch {
		case !errors.Is(err, host.ErrLocked):
			return unlock, failure.System(err)
		case waiter.pauses(lockLimit, err):
		case r.ctx.Err() != nil:
			return nil, kubeadmwrap.Stopped(r.ctx, "waiting for the lock "+lockFile)
		default:
			return nil, failure.New(failure.Busy, waiter.gaveUp(lockLimit, err), "see what holds it: fuser -v "+lockFile)
		}
	}
}
