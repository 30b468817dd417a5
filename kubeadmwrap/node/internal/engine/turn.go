package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

const (
	// turnLife is how long the lock outlives a holder that was killed. etcd starts it anew if its leader changes.
	turnLife     = 40 * time.Second
	turnRenewals = 10 * time.Second

	// claimPatience outlasts the choice of a new leader.
	claimPatience = 15 * time.Second
	// outagePatience outlasts the restart of one member of two, during which no lock ends.
	outagePatience = 90 * time.Second

	// orderStep is how long a member leaves to each one before it, where there is no lock.
	orderStep  = 30 * time.Second
	orderLimit = 10 * time.Minute
)

// A turn is the lock, in etcd, that lets one control plane at a time stop its member or its API server.
type turn struct {
	release  func()  // Nil unless this run has the lock.
	inOutage *waiter // One run waits out a holder that may be dead only once.
	byOrder  bool    // etcd grants no lock.
}

// heldBy is the error for a lock that another node has.
type heldBy string

func (h heldBy) Error() string { return "it is the turn of " + cmp.Or(string(h), "another node") }

var errNoQuorum = errors.New("etcd has no quorum")

// takeTurnFor takes the turn if a plan has a step that needs one, and may still come to be carried out.
func (r *run) takeTurnFor(p plan) (isStale bool, _ error) {
	isRefused := len(p.Blockers) > 0 && failure.Patience(p.Blockers[0]) == 0
	if r.test || r.turn.release != nil || isRefused || !slices.ContainsFunc(p.risks(), step.Risk.NeedsTurn) {
		return false, nil
	}
	return r.takeTurn(slices.ContainsFunc(p.risks(), step.Risk.IsWayOut))
}

// takeTurn returns when this node has the lock, or when there is none to be had.
// It reports whether another node may have acted since the facts were last read.
func (r *run) takeTurn(isWayOut bool) (isStale bool, _ error) {
	forHolder := newWaiter(r.ctx, r.host, r.client.Progress, "this node's turn")
	forEtcd := newWaiter(r.ctx, r.host, r.client.Progress, "etcd to grant this node its turn")
	r.turn.inOutage = cmp.Or(r.turn.inOutage, newWaiter(r.ctx, r.host, r.client.Progress, "this node's turn"))
	for {
		hadTurn := r.turn.release != nil
		err := r.claim()
		hasQuorum := r.facts.Etcd().OrZero().HasQuorum()
		isHeld := errors.As(err, new(heldBy))
		switch {
		case err == nil:
			return isStale || (!hadTurn && r.turn.release != nil), nil
		case isHeld && (hasQuorum || r.facts.UsesExternalEtcd()):
			if !forHolder.pauses(lockLimit, err) {
				return false, r.gaveUpOnTurn(forHolder, err)
			}
		case isHeld && !isWayOut && r.turn.inOutage.pauses(outagePatience, err):
		case r.facts.UsesExternalEtcd():
			r.Warn("the external etcd grants no lock, so run this on one control plane at a time: " + err.Error())
			return isStale, nil
		case !hasQuorum: // Nothing serves. The guards decide what may be done.
			return isStale, nil
		case r.turn.byOrder || errors.Is(err, etcdapi.ErrFull) || !forEtcd.pauses(claimPatience, err):
			r.turn.byOrder = true
			return isStale, nil
		}
		if _, err := r.ReadFacts(); err != nil {
			return false, err
		}
		isStale = true
	}
}

// keepTurn makes sure, before one step, that it is still this node's turn.
func (r *run) keepTurn(risk step.Risk) error {
	if !risk.NeedsTurn() {
		return nil
	}
	isStale, err := r.takeTurn(risk.IsWayOut())
	switch {
	case err != nil:
		return err
	case r.turn.byOrder && risk.Etcd == step.EtcdRestarts && !risk.IsWayOut():
		return r.awaitOrder()
	case isStale:
		_, err = r.ReadFacts()
	}
	return err
}

func (r *run) gaveUpOnTurn(w *waiter, cause error) error {
	if r.ctx.Err() != nil {
		return kubeadmwrap.Stopped(r.ctx, "waiting for this node's turn ("+cause.Error()+")")
	}
	return failure.New(failure.Busy, w.gaveUp(lockLimit, cause), "see what runs there; the turn ends within a minute of that run")
}

// claim tries once to take the lock, or to keep it. A node that shares its etcd with no other needs none.
func (r *run) claim() error {
	f := r.facts
	server := f.Manifest(facts.APIServer).OrZero()
	etcd, etcdErr := f.EtcdOf(server).Get()
	cluster := f.Etcd()
	if !f.UsesExternalEtcd() {
		if cluster.OrZero().Others() == nil {
			return nil
		}
		etcd.URLs = urlsOf(cluster.OrZero())
	}
	if etcdErr != nil {
		return etcdErr
	}

	// The holder is the node, so a run takes over from one that was killed here.
	lock := etcdapi.Lock{Key: server.EtcdPrefix() + "/kubeadm-shim/turn", Holder: cmp.Or(f.Name().OrZero(), f.Hostname().OrZero()), Life: turnLife}
	var holder string
	err := etcd.Try(func(url string) (err error) {
		holder, err = etcd.Client.Holder(r.ctx, url, lock)
		return err
	})
	switch {
	case err != nil:
		return err
	case holder != "" && holder != lock.Holder:
		return heldBy(holder)
	case cluster.Known() && !cluster.OrZero().HasQuorum():
		return errNoQuorum
	}
	if err := claimAt(r.ctx, etcd, lock); err != nil {
		return err
	}
	if r.turn.release == nil {
		r.turn.release = keepClaiming(r.ctx, etcd, lock)
	}
	return nil
}

// urlsOf puts first the members that will still answer when this node's has stopped.
func urlsOf(cluster facts.EtcdCluster) (urls []string) {
	own, _ := cluster.Own()
	voters := cluster.Others().Voters()
	for _, member := range slices.Concat(voters.Healthy(), facts.EtcdCluster{own}, voters.Down()) {
		if member.URL() != "" {
			urls = append(urls, member.URL())
		}
	}
	return urls
}

func claimAt(ctx context.Context, etcd facts.EtcdAccess, lock etcdapi.Lock) error {
	var refusal error
	err := etcd.Try(func(url string) error {
		switch isOurs, err := etcd.Client.Claim(ctx, url, lock); {
		case errors.Is(err, etcdapi.ErrFull):
			refusal = err
		case err != nil:
			return err
		case !isOurs:
			refusal = heldBy("")
		}
		return nil
	})
	return cmp.Or(err, refusal)
}

// keepClaiming holds the lock until the function that it returns is called.
func keepClaiming(ctx context.Context, etcd facts.EtcdAccess, lock etcdapi.Lock) (release func()) {
	renewing, stop := context.WithCancel(ctx)
	var renewals sync.WaitGroup
	renewals.Go(func() {
		for {
			select {
			case <-renewing.Done():
				return
			case <-time.After(turnRenewals):
				_ = claimAt(renewing, etcd, lock) // Each step that needs the lock claims it once more.
			}
		}
	})
	return func() {
		stop()
		renewals.Wait()
		defer etcd.Client.Close()
		if ctx.Err() != nil { // A component may still be on its way back, so the lock runs out by itself.
			return
		}
		_ = etcd.Try(func(url string) error { return etcd.Client.Release(ctx, url, lock) }) // Else it runs out too.
	}
}

func (r *run) endTurn() {
	if r.turn.release != nil {
		r.turn.release()
	}
}

// awaitOrder stands in for the lock. A member goes once all have been up for a time that grows with its place among the IDs.
func (r *run) awaitOrder() error {
	own, _ := r.facts.Etcd().OrZero().Own()
	var quiet time.Duration
	for _, member := range r.facts.Etcd().OrZero() {
		if member.ID < own.ID {
			quiet += orderStep
		}
	}
	since := r.facts.Now
	err := r.Await("the members with lower IDs, since etcd grants no lock", orderLimit, func(f *facts.Facts) error {
		if cluster := f.Etcd(); !cluster.Known() || cluster.OrZero().Others().Down() != nil {
			since = f.Now
			return errors.New("a member is down")
		}
		if f.Now.Sub(since) < quiet {
			return errors.New("they go first")
		}
		return nil
	})
	if errors.Is(err, failure.Unhealthy) { // The guards decide about a member that stays down.
		return nil
	}
	return err
}
