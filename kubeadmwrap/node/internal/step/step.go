// Package step has the things that can be done to a node. A goal chooses steps, and the engine
// carries them out. Start at [Step].
package step

import (
	"context"
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// A Step is one thing to do. It may be cut off at any point, and done again.
type Step interface {
	Describe() Description
	// Done reports whether there is nothing left for the step to do.
	Done(*facts.Facts) bool
	// Do carries the step out, and fails unless it has seen the effect.
	Do(Env) error
}

// A Description is what the engine has to know of a step before any step runs.
type Description struct {
	// Action is the line in the result. It is empty for a step that only waits or keeps the
	// shim's own records, and such a step is no change.
	Action string
	Call   *Call // The run of kubeadm that the step makes, if any.
	Change Change
	Risk   Risk
}

// A Change says from when on a step with an action has changed the node. For a run of kubeadm the
// engine finds that out itself.
type Change int

// The kinds of change.
const (
	ChangesAtOnce       Change = iota
	ChangesIfItSucceeds        // It leaves nothing behind if it fails.
	ChangesNothing             // It only prepares for later steps.
)

// A Call is one run of kubeadm.
type Call struct {
	Args   []string
	Config []byte // If set, it stands for the file that Args name.

	// Meanwhile, if set, is called each time that kubeadm has printed something. It holds back only the output.
	Meanwhile func()

	// Rehearsal is another call, which changes nothing and fails if this one is sure to. It may be nil.
	Rehearsal []string
	// Foresee, if set, returns why the call is sure to fail. Like the rehearsal, it is used only
	// in a test or before an erasure: otherwise kubeadm can speak for itself.
	Foresee func(warn func(string)) error
}

// A Risk is the harm that a step can do. The engine's guards decide whether it may.
type Risk struct {
	Erases   Erasure
	Etcd     EtcdEffect
	Evicts   etcdapi.ID // The member of another node that it takes off etcd's list, if not zero.
	Restarts []string   // The components whose processes it ends, for systemd or the kubelet to start again.

	// APIServer is the manifest with which a restarted API server comes back, if that is not the present one.
	APIServer *facts.Manifest
	// Files are the texts with which the components come back, by their paths, where those are not the present ones.
	Files map[string]string
	// Restore is set if the step is part of one.
	Restore *RestoreRisk

	// Repairs says that the step brings back what the guards of later steps need, such as a kubelet.
	Repairs bool
	// Undoes says that the step is the way back for a component that may be down, and for etcd then costs no quorum.
	Undoes bool
	// GivesUpCluster says that the caller lets the step take the cluster with it.
	GivesUpCluster bool
}

// A RestoreRisk is what the guards have to know of a snapshot.
type RestoreRisk struct {
	Copies   map[string]string // The files that the node is given first, by their paths on it.
	PeerURLs []string          // Of the members that etcd had.
}

// IsWayOut reports whether the step may be what brings a cluster without a quorum back.
func (r Risk) IsWayOut() bool { return r.GivesUpCluster || r.Undoes || r.Restore != nil }

// NeedsTurn reports whether the step stops or removes an etcd member or an API server.
func (r Risk) NeedsTurn() bool {
	return r.Etcd != EtcdUntouched || r.Evicts != 0 || r.Erases != ErasesNothing || slices.Contains(r.Restarts, facts.APIServer)
}

// An Erasure says whether a step deletes the node's keys and its etcd data.
type Erasure int

// The erasures.
const (
	ErasesNothing Erasure = iota
	ErasesAsAsked         // The caller has asked for this by name.
	ErasesUnasked         // It is only a means to the caller's goal.
)

// An EtcdEffect is what a step does to this node's etcd member, if there is one.
type EtcdEffect int

// The effects.
const (
	EtcdUntouched EtcdEffect = iota
	EtcdRestarts
	EtcdLeaves   // The member is taken off the member list.
	EtcdEnds     // The member stops for good, and stays on the list if it is there.
	EtcdReplaced // The member comes back with other data, as the only one.
)

// An Env is what the engine lends to a step.
type Env interface {
	Context() context.Context
	Host() host.Host

	// Facts returns the newest facts. The engine reads them again before each step.
	Facts() *facts.Facts
	// ReadFacts reads them again.
	ReadFacts() (*facts.Facts, error)
	// Await looks at the node until pending returns nil. After the limit it fails with the last cause.
	Await(what string, limit time.Duration, pending func(*facts.Facts) error) error

	// Kubeadm makes a call, and returns its typed result.
	Kubeadm(Call) (any, error)
	// Replacing is called before a component's file or document gets that text, so that it can be undone.
	Replacing(component, path, text string) error
	// AtEnd takes a step when the goal's stages have ended, however they did.
	AtEnd(Step)
	Warn(warning string)
}

// alwaysDue is embedded in the steps that no fact can show to be done. Each is safe to repeat.
type alwaysDue struct{}

func (alwaysDue) Done(*facts.Facts) bool { return false }
