package node

import (
	"context"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/snapshot"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// A Snapshot is a copy of etcd's data. One of the shim's also has the files of its node.
type Snapshot struct {
	Path        string    `json:"path"`
	Revision    int64     `json:"revision"`
	Taken       time.Time `json:"taken"` // Of a file of etcdctl's, when it was last written.
	EtcdVersion string    `json:"etcd_version"`
	Quorum      bool      `json:"quorum"`                 // If false, etcd had none, and the last writes may be missing.
	CACertHash  string    `json:"ca_cert_hash,omitempty"` // Of its cluster. A file of etcdctl's has none.

	// Good says that nothing spoke against its bringing the cluster back. Otherwise Flaw says what did.
	Good bool   `json:"good"`
	Flaw string `json:"flaw,omitempty"`
}

func snapshotOf(e snapshot.Entry) *Snapshot {
	if e.Path == "" {
		return nil
	}
	return &Snapshot{
		Path: e.Path, Revision: e.Revision, Taken: e.Taken, EtcdVersion: e.EtcdVersion, Quorum: e.Quorum,
		CACertHash: strings.Join(e.CAHashes, ","), Good: e.IsGood(), Flaw: e.FlawText(),
	}
}

// SnapshotOptions say where snapshots are kept, and for how long one will do.
type SnapshotOptions struct {
	Dir    string        // By default /var/backups/kubeadm-shim/snapshots.
	MaxAge time.Duration // A good, verified snapshot that is younger will do. With 0, a new one is taken.
	Keep   int           // How many of this node's good snapshots stay in Dir, and how many others. With 0, all do.

	// AcceptRevision says that etcd's revision has gone back on purpose, as after a restore by hand.
	AcceptRevision bool
}

// EnsureSnapshot saves etcd's data and all that a bare machine needs to become this node.
// The snapshot holds the cluster's keys and every Secret. One that is not good is taken too, with a warning.
func (n *Node) EnsureSnapshot(ctx context.Context, opts SnapshotOptions) (*Outcome, error) {
	result, err := n.ensure(ctx, goal.Snapshot(opts))
	outcome := outcomeOf(result)
	if entry, ok := result.Detail.(snapshot.Entry); ok {
		outcome.Snapshot = snapshotOf(entry)
	}
	return outcome, err
}

// RestoreOptions name the snapshot to restore.
type RestoreOptions struct {
	From  string // A snapshot of EnsureSnapshot's, or a file of `etcdctl snapshot save`.
	Force bool   // It has to be set: all that was written since the snapshot is taken back.
	Again bool   // Restore it although it has been restored here before.

	// AcceptUnreadable restores it although this node's keys cannot read all of its objects.
	AcceptUnreadable bool

	// WithVersion takes the control plane back to the snapshot's release too. Its kubeadm and its kubelet have to be installed.
	WithVersion bool
}

// EnsureRestore makes this node the one member of an etcd that has the snapshot's data. It verifies
// all that it can before it stops anything, and keeps the old data. A repeat changes nothing,
// and fails with ErrUnhealthy unless the restored etcd serves.
func (n *Node) EnsureRestore(ctx context.Context, opts RestoreOptions) (*Outcome, error) {
	result, err := n.ensure(ctx, goal.Restore(opts))
	outcome := outcomeOf(result)
	if detail, ok := result.Detail.(goal.RestoreDetail); ok {
		outcome.Snapshot = snapshotOf(detail.Snapshot)
		outcome.OtherServers = result.OtherServers
		if detail.Changes != nil {
			outcome.Config = configOutcomeOf(detail.Changes)
		}
	}
	return outcome, err
}

// EnsureEtcd defragments this node's etcd member if that gains much, after a snapshot. If etcd has reached its quota it also compacts,
// and disarms the alarm once every member has room. Until then it fails with ErrWaiting.
func (n *Node) EnsureEtcd(ctx context.Context) (*Outcome, error) {
	result, err := n.ensure(ctx, goal.Etcd{})
	return outcomeOf(result), err
}

// A Removal is one thing that EnsureRemove has taken away.
type Removal struct {
	Kind string `json:"kind"` // "etcd_member", "endpoint" or "node".
	Name string `json:"name"` // Of an etcd member, its ID.
}

// EnsureRemove takes another node out of the cluster: its etcd member, the endpoint that kubeadm
// stores before 1.22, and its Node. In place of a name it takes the ID of an etcd member.
// A member that is healthy takes [Node.ForceRemove].
func (n *Node) EnsureRemove(ctx context.Context, name string) (*Outcome, error) {
	result, err := n.ensure(ctx, goal.Remove{Node: strings.ToLower(name), Force: n.ForceRemove})
	outcome := outcomeOf(result)
	outcome.Removed = []Removal{}
	for _, s := range result.Finished {
		switch s := s.(type) {
		case step.RemoveMember:
			outcome.Removed = append(outcome.Removed, Removal{"etcd_member", s.Member.ID.String()})
		case step.ForgetEndpoint:
			outcome.Removed = append(outcome.Removed, Removal{"endpoint", s.Node})
		case step.DeleteNode:
			outcome.Removed = append(outcome.Removed, Removal{"node", s.Name})
		}
	}
	return outcome, err
}
