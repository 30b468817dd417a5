// Package node says what this machine is to its cluster, and brings it to a goal.
//
// Each Ensure method does nothing when its goal holds already, finishes an interrupted run where
// that is safe, and otherwise refuses with the way out. Two at once on one machine take turns, as do
// control planes that stop their etcd members or API servers. They return no secret, and all but Status need root.
//
// Start at [Node], and at [Node.Status] or [Node.EnsureInit].
package node

import (
	"context"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/engine"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// A Node is this machine. The zero value is ready to use.
type Node struct {
	// Client runs kubeadm. In ModeStrict the caller's arguments have to be up to date; the other
	// modes all mean ModeTranslate here.
	Client kubeadmwrap.Client

	// OnThisMachine lets the methods work although Client has a Runner. That stands in for kubeadm alone: they still read
	// and change this machine's files, processes and cluster. Without it they fail with kubeadmwrap.ErrUsage.
	OnThisMachine bool

	// Test makes the Ensure methods say what would change, and change nothing.
	Test bool

	// ResetPartial lets EnsureInit and EnsureJoin reset a half-finished node that cannot be
	// finished. It needs proof that the node never finished, and that no data is lost.
	ResetPartial bool

	// DiscardDrift lets EnsureConfig and EnsureUpgrade erase what was edited on the node.
	DiscardDrift bool

	// Merge has EnsureConfig keep the stored settings that a call leaves out, and Prune has it remove
	// them. With neither, such a call fails with ErrWouldRemove.
	Merge, Prune bool

	// Files has EnsureConfig put that content in files which the settings name, by their paths on this node.
	Files map[string][]byte

	// ForceRestart lets EnsureConfig restart a component onto an edit of such a file that can be neither tried nor undone.
	ForceRestart bool

	// ForceRemove lets EnsureRemove evict an etcd member that is healthy.
	ForceRemove bool

	host host.Host // Nil for this machine. The tests put a recorded one here.
}

func (n *Node) engine() (engine.Engine, error) {
	e := engine.Engine{Host: n.host, Client: n.Client, Test: n.Test}
	if e.Host != nil {
		return e, nil
	}
	if n.Client.Runner != nil && !n.OnThisMachine {
		return e, failure.Usage("the Client has a Runner, which stands in for kubeadm and not for this machine's files, processes and cluster",
			"in a test, put the Node behind an interface of your own; to work on this machine with that Runner, set Node.OnThisMachine")
	}
	e.Host = host.Local{}
	return e, nil
}

func (n *Node) ensure(ctx context.Context, g goal.Goal) (engine.Result, error) {
	e, err := n.engine()
	if err != nil {
		return engine.Unseen(), err
	}
	return e.Ensure(ctx, g)
}

// observe returns the facts of the node, and the machine that they are of.
func (n *Node) observe(ctx context.Context) (*facts.Facts, host.Host, error) {
	e, err := n.engine()
	if err != nil {
		return nil, nil, err
	}
	f, err := facts.Observe(ctx, e.Host, n.Client, "")
	return f, e.Host, err
}

// testing returns the same Node under Test.
func (n *Node) testing() *Node {
	testing := *n
	testing.Test = true
	return &testing
}

// A Role is what a node does in its cluster.
type Role string

// The roles.
const (
	RoleNone         Role = "none"
	RoleWorker       Role = "worker"
	RoleControlPlane Role = "control-plane"
)

// A State says how far init or join has come.
type State string

// The states.
const (
	StateAbsent   State = "absent"
	StatePartial  State = "partial"
	StateComplete State = "complete"
	StateUnknown  State = "unknown"
)

// The kinds of failure that this package adds to those of kubeadmwrap.
const (
	ErrRoleMismatch     kubeadmwrap.Code = "role_mismatch"      // The node has another role.
	ErrOtherCluster     kubeadmwrap.Code = "other_cluster"      // The node is in another cluster.
	ErrPartial          kubeadmwrap.Code = "partial"            // The node is half-finished.
	ErrUnknownState     kubeadmwrap.Code = "unknown_state"      // What the goal depends on cannot be found out.
	ErrNotInCluster     kubeadmwrap.Code = "not_in_cluster"     // The node is in no cluster.
	ErrUnhealthy        kubeadmwrap.Code = "unhealthy"          // A component of the node does not work.
	ErrVersionSkew      kubeadmwrap.Code = "version_skew"       // The upgrade is not one that kubeadm supports.
	ErrPatchesMissing   kubeadmwrap.Code = "patches_missing"    // The upgrade would remove the node's patches.
	ErrUpgradeBlocked   kubeadmwrap.Code = "upgrade_blocked"    // A stored setting would stop a component after the upgrade.
	ErrCAExpiring       kubeadmwrap.Code = "ca_expiring"        // No renewal can outlast the CA.
	ErrLastControlPlane kubeadmwrap.Code = "last_control_plane" // The reset would take the cluster from its other nodes.
	ErrQuorum           kubeadmwrap.Code = "quorum"             // An etcd member is down, and the goal cannot do without it.
	ErrDrift            kubeadmwrap.Code = "drift"              // The goal would erase an edit that was made on the node.
	ErrImmutable        kubeadmwrap.Code = "immutable"          // The setting cannot change in place.
	ErrRolledBack       kubeadmwrap.Code = "rolled_back"        // The change was tried, failed, and is undone.
	ErrTrialFailed      kubeadmwrap.Code = "trial_failed"       // The new settings did not start beside the running ones, and nothing was down.
	ErrBadSnapshot      kubeadmwrap.Code = "bad_snapshot"       // The snapshot is damaged, or does not suit this node.
	ErrWouldRemove      kubeadmwrap.Code = "would_remove"       // The new settings leave out some that the cluster stores.
	ErrOperationOpen    kubeadmwrap.Code = "operation_open"     // Another goal has begun on this node, and has to be finished first.
	ErrWaiting          kubeadmwrap.Code = "waiting"            // This node has done what it can, and others have to do their part.
	ErrBusy             kubeadmwrap.Code = "busy"               // Another run has kept the lock, or another node its turn, for too long.
)

// An Outcome is what an Ensure method did, or under Test would do. It is never nil; with an error
// it holds what was done until then.
type Outcome struct {
	Changed  bool                  `json:"-"`
	Tested   bool                  `json:"-"` // It is only what would be done: under Test, or with kubeadm's --dry-run.
	Comment  string                `json:"-"`
	Warnings []string              `json:"-"`
	Kubeadm  kubeadmwrap.Kubeadm   `json:"-"`
	Runs     []*kubeadmwrap.Result `json:"-"` // Without their Output. Under Test they hold only plans.

	Role        Role         `json:"role"`
	State       State        `json:"state"`
	Endpoint    string       `json:"endpoint"`
	CACertHash  string       `json:"ca_cert_hash"`
	Actions     []string     `json:"actions"`
	Differences []Difference `json:"differences"`
	Backup      string       `json:"backup,omitempty"` // The directory of the backup, if one was made.

	Drift []Drift `json:"drift,omitempty"` // The edits that the goal erases, or is refused for.

	Config  *ConfigOutcome  `json:"config,omitempty"`
	Upgrade *UpgradeOutcome `json:"upgrade,omitempty"`
	Certs   *CertsOutcome   `json:"certs,omitempty"`

	Snapshot     *Snapshot `json:"snapshot,omitempty"`      // The one that was taken, kept or restored.
	NextSteps    []string  `json:"next_steps,omitempty"`    // What is left for the operator to do, here or on other nodes.
	OtherServers []string  `json:"other_servers,omitempty"` // Where the control planes answer for which a restore is refused.
	WaitingFor   []string  `json:"waiting_for,omitempty"`   // With ErrWaiting, the nodes on which to run the goal next.
	Removed      []Removal `json:"removed,omitzero"`        // Of EnsureRemove.
}

// A Difference is a setting that was asked for and that the running node does not have.
// EnsureConfig applies those that can change in place.
type Difference struct {
	Setting string `json:"setting"`
	Wanted  string `json:"wanted"`
	Actual  string `json:"actual"`
}

func outcomeOf(r engine.Result) *Outcome {
	o := &Outcome{
		Changed: r.Changed, Tested: r.Tested, Comment: r.Comment, Warnings: r.Warnings, Kubeadm: r.Kubeadm, Runs: r.Runs,
		Role: Role(r.Role), State: State(r.State), Endpoint: r.Endpoint, CACertHash: r.CACertHash,
		Actions: orEmpty(r.Actions), Differences: []Difference{}, Backup: r.Backup, Drift: driftOf(r.Drift), NextSteps: r.NextSteps, WaitingFor: r.WaitingFor,
	}
	for _, d := range r.Differences {
		o.Differences = append(o.Differences, Difference(d))
	}
	return o
}

// orEmpty keeps a list from becoming null in JSON.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
