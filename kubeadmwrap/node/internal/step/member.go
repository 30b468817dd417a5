package step

import (
	"errors"
	"net/http"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
)

// leaveLimit covers the five seconds for which etcd wants its members to have been connected,
// and the choice of a new leader.
const leaveLimit = time.Minute

// RemoveMember takes a member off etcd's member list, and sees it gone. kubeadm's reset only warns
// if it cannot, and deletes the data all the same.
type RemoveMember struct {
	Member         facts.EtcdMember
	GivesUpCluster bool
}

func (s RemoveMember) Describe() Description {
	risk := Risk{Evicts: s.Member.ID}
	if s.Member.Own {
		risk = Risk{Etcd: EtcdLeaves, GivesUpCluster: s.GivesUpCluster}
	}
	return Description{Action: "remove the etcd member " + s.Member.String(), Risk: risk}
}

func (s RemoveMember) Done(f *facts.Facts) bool {
	cluster := f.Etcd()
	return cluster.Known() && !cluster.OrZero().Has(s.Member.ID)
}

func (s RemoveMember) Do(env Env) error {
	// The peers are taken from before the removal, since an API server ends with its member.
	peers := env.Facts().Etcd().OrZero().Without(s.Member.ID).Voters().Healthy()
	handOver(env, s.Member.ID)
	return env.Await("etcd to remove "+s.Member.String(), leaveLimit, func(f *facts.Facts) error {
		client := f.EtcdClient()
		if !client.Known() {
			return client.Err()
		}
		err := errors.New("no other member is healthy")
		for _, peer := range peers {
			if err = s.removeThrough(env, client.OrZero(), peer.URL()); err == nil {
				break
			}
		}
		return err
	})
}

// handOver has a member that leads pass that on, before it stops.
func handOver(env Env, id etcdapi.ID) {
	cluster := env.Facts().Etcd().OrZero()
	peers := cluster.Without(id).Voters().Healthy()
	if leader, ok := cluster.Leader(); ok && leader.ID == id && peers != nil {
		if err := env.Facts().EtcdClient().OrZero().HandOver(env.Context(), leader.URL(), peers[0].ID); err != nil {
			env.Warn("etcd's leader did not hand over, so writes pause until another is chosen: " + err.Error())
		}
	}
}

func (s RemoveMember) removeThrough(env Env, client etcdapi.Client, url string) error {
	if err := client.RemoveMember(env.Context(), url, s.Member.ID); err != nil {
		return err
	}
	members, err := client.Members(env.Context(), url)
	for _, member := range members {
		if member.ID == s.Member.ID {
			return errors.New(url + " still lists it")
		}
	}
	return err
}

// ForgetEndpoint takes a node out of the list of API servers that kubeadm stores before 1.22.
type ForgetEndpoint struct {
	Store
	Node string
}

func (s ForgetEndpoint) Describe() Description {
	return Description{Action: "remove the endpoint of " + s.Node + " from " + s.Old.Path()}
}

// DeleteNode deletes a Node object.
type DeleteNode struct{ Name string }

func (s DeleteNode) Describe() Description    { return Description{Action: "delete the Node " + s.Name} }
func (s DeleteNode) Done(f *facts.Facts) bool { return f.NodeNamed(s.Name).Absent() }

func (s DeleteNode) Do(env Env) error {
	return keepTrying(env, "the deletion of the Node "+s.Name, func(f *facts.Facts) error {
		switch node := f.NodeNamed(s.Name); {
		case node.Absent():
			return nil
		case node.OrZero().Metadata.DeletionTimestamp != "":
			return errors.New("a finalizer holds it")
		}
		if err := send(env, f, http.MethodDelete, facts.NodePath(s.Name), nil); err != nil && !kubeapi.IsNotFound(err) {
			return err
		}
		return errors.New("it has yet to be seen gone")
	})
}
