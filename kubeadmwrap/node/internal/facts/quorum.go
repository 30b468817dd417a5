package facts

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
)

// An EtcdMember is an entry of etcd's member list, with what that member says of itself.
type EtcdMember struct {
	etcdapi.Member
	Own bool // It is this node's.

	Fault    error // Why it cannot be counted on; nil if it is healthy.
	Version  string
	Revision int64
	Leader   bool

	Size, InUse int64           // Of its database, in bytes.
	Alarms      []etcdapi.Alarm // Those of all members, as it knows them.
	quota       int64
}

// URL returns where the member's clients connect, or "" if it has never started.
func (m EtcdMember) URL() string { return cmp.Or(m.ClientURLs...) }

// String names the member for people: by its name, or its address if it has none yet, and its ID.
func (m EtcdMember) String() string {
	return fmt.Sprintf("%s (id %v)", cmp.Or(m.Name, cmp.Or(m.PeerURLs...)), m.ID)
}

// An EtcdCluster is a set of members.
type EtcdCluster []EtcdMember

func (c EtcdCluster) where(keep func(EtcdMember) bool) (kept EtcdCluster) {
	for _, m := range c {
		if keep(m) {
			kept = append(kept, m)
		}
	}
	return kept
}

// Voters returns the members that count towards the quorum.
func (c EtcdCluster) Voters() EtcdCluster {
	return c.where(func(m EtcdMember) bool { return !m.IsLearner })
}

// Healthy returns the members that can be counted on.
func (c EtcdCluster) Healthy() EtcdCluster {
	return c.where(func(m EtcdMember) bool { return m.Fault == nil })
}

// Down returns the members that cannot be counted on.
func (c EtcdCluster) Down() EtcdCluster {
	return c.where(func(m EtcdMember) bool { return m.Fault != nil })
}

// Others returns the members of the other nodes.
func (c EtcdCluster) Others() EtcdCluster { return c.where(func(m EtcdMember) bool { return !m.Own }) }

// Own returns this node's member, if the list has it.
func (c EtcdCluster) Own() (EtcdMember, bool) {
	return c.where(func(m EtcdMember) bool { return m.Own }).first()
}

// Leader returns the member that leads, if one says so.
func (c EtcdCluster) Leader() (EtcdMember, bool) {
	return c.where(func(m EtcdMember) bool { return m.Leader }).first()
}

func (c EtcdCluster) first() (EtcdMember, bool) {
	if len(c) == 0 {
		return EtcdMember{}, false
	}
	return c[0], true
}

// Without returns the members that are left when one is removed.
func (c EtcdCluster) Without(id etcdapi.ID) EtcdCluster {
	return c.where(func(m EtcdMember) bool { return m.ID != id })
}

// Has reports whether the list has the member with that ID.
func (c EtcdCluster) Has(id etcdapi.ID) bool {
	return c.where(func(m EtcdMember) bool { return m.ID == id }) != nil
}

// Quorum returns how many healthy voters a cluster of these members needs.
func (c EtcdCluster) Quorum() int { return len(c.Voters())/2 + 1 }

// HasQuorum reports whether a cluster of these members has enough healthy voters.
func (c EtcdCluster) HasQuorum() bool { return len(c.Voters().Healthy()) >= c.Quorum() }

// CanLose returns how many more voters may fail before the quorum does.
func (c EtcdCluster) CanLose() int { return max(0, len(c.Voters().Healthy())-c.Quorum()) }

// SurvivesStop reports whether the others keep a quorum while this node's member is stopped.
func (c EtcdCluster) SurvivesStop() bool { return len(c.Others().Voters().Healthy()) >= c.Quorum() }

// SurvivesLeave reports whether this node's member can be removed, and the others then have a quorum.
func (c EtcdCluster) SurvivesLeave() bool { return c.HasQuorum() && c.Others().HasQuorum() }

// String lists the members.
func (c EtcdCluster) String() string {
	var names []string
	for _, m := range c {
		names = append(names, m.String())
	}
	return strings.Join(names, ", ")
}
