package step

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// etcdCallLimit outlasts the choice of a leader, and a member that catches up.
const etcdCallLimit = time.Minute

// callOwnMember makes a call that may take minutes, and is not repeated.
func callOwnMember(f *facts.Facts, what string, call func(etcdapi.Client, string) error) error {
	client, err := f.EtcdClient().Get()
	if err == nil {
		err = call(client, f.OwnEtcdURL())
	}
	if err != nil {
		return failure.New(failure.Unhealthy, "etcd could not "+what+": "+err.Error(), "see `kubeadm-shim status` and etcd's log, and run this again")
	}
	return nil
}

// Compact drops etcd's history, in the place of an API server that cannot write. Each watcher lists again.
type Compact struct{ alwaysDue }

func (Compact) Describe() Description { return Description{Action: "compact etcd's history"} }

func (Compact) Do(env Env) error {
	own, _ := env.Facts().Etcd().OrZero().Own()
	return callOwnMember(env.Facts(), "compact", func(client etcdapi.Client, url string) error {
		return cmp.Or(own.Fault, client.Compact(env.Context(), url, own.Revision))
	})
}

// Defragment gives back the room that this node's member does not use.
type Defragment struct{ alwaysDue }

// Describe has the risk of a restart, since the member answers nothing meanwhile.
func (Defragment) Describe() Description {
	return Description{Action: "defragment this node's etcd", Risk: Risk{Etcd: EtcdRestarts}}
}

// CheckRoom refuses a disk that cannot take a second copy of the data.
func (Defragment) CheckRoom(f *facts.Facts) error {
	own, _ := f.Etcd().OrZero().Own()
	if free, err := f.FreeSpace(f.EtcdDir()).Get(); err == nil && free < own.InUse+etcdLogSize {
		return failure.System(fmt.Errorf("to defragment, etcd needs %d MiB free in %s, which has %d MiB", (own.InUse+etcdLogSize)/mebibyte, f.EtcdDir(), free/mebibyte))
	}
	return nil
}

func (s Defragment) Do(env Env) error {
	if err := s.CheckRoom(env.Facts()); err != nil { // The snapshot may have taken some.
		return err
	}
	own, _ := env.Facts().Etcd().OrZero().Own()
	handOver(env, own.ID)
	if err := callOwnMember(env.Facts(), "defragment", func(client etcdapi.Client, url string) error { return client.Defragment(env.Context(), url) }); err != nil {
		return err
	}
	return env.Await("etcd to serve again", etcdCallLimit, func(f *facts.Facts) error {
		own, listed := f.Etcd().OrZero().Own()
		return cmp.Or(f.Etcd().Err(), errIf(!listed, "it is not on its list of members"), own.Fault)
	})
}

// Disarm clears the alarm NOSPACE, if every member has room. It clears no other.
type Disarm struct{}

func (Disarm) Describe() Description { return Description{Action: "disarm etcd's alarm NOSPACE"} }

func (Disarm) Done(f *facts.Facts) bool {
	return !f.Etcd().OrZero().HasAlarm(etcdapi.NoSpace) || f.Cramped() != nil
}

func (s Disarm) Do(env Env) error {
	if s.Done(env.Facts()) {
		return nil
	}
	return env.Await("etcd to disarm its alarm", etcdCallLimit, func(f *facts.Facts) error {
		cluster, err := f.Etcd().Get()
		for _, alarm := range cluster.Alarms() {
			if alarm.Kind == etcdapi.NoSpace {
				err = cmp.Or(f.EtcdClient().OrZero().Disarm(env.Context(), f.OwnEtcdURL(), alarm), errors.New("it is still raised"))
			}
		}
		return err
	})
}

// clearAlarm makes what room it can in an etcd that has this one member, and disarms it.
func clearAlarm(env Env) error {
	isFull := func() bool { return env.Facts().Etcd().OrZero().HasAlarm(etcdapi.NoSpace) }
	if isFull() && env.Facts().Cramped() != nil {
		if err := cmp.Or(Compact{}.Do(env), Defragment{}.Do(env)); failure.WasStopped(err) {
			return err
		}
	}
	err := Disarm{}.Do(env)
	if err == nil && isFull() {
		env.Warn("etcd takes no write, since the snapshot's data fills its quota; give it a larger " + facts.QuotaFlag + " with `kubeadm-shim ensure config`")
	}
	return err
}
