// Package node says what this machine is to its cluster, and brings it to a goal.
//
// Each Ensure method does nothing when its goal holds already, finishes an interrupted run where
// that is safe, and otherwise refuses with the way out. Two at once on one machine take turns.
// They return no secret, and all but Status need root.
package node

import (
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// A Node is this machine. The zero value is ready to use.
type Node struct {
	// Client runs kubeadm. In ModeStrict the caller's arguments have to be up to date; the other
	// modes all mean ModeTranslate here.
	Client kubeadmwrap.Client

	// Test makes the Ensure methods say what would change, and change nothing.
	Test bool

	// ResetPartial lets EnsureInit and EnsureJoin reset a half-finished node that cannot be
	// finished. Nothing else is ever reset unasked.
	ResetPartial bool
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
	ErrBusy             kubeadmwrap.Code = "busy"               // Another run has kept the lock for too long.
)

// An Outcome is what an Ensure method did, or under Test would do. It is never nil; with an error
// it holds what was done until then.
type Outcome struct {
	Changed  bool                  `json:"-"`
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

	Upgrade *UpgradeOutcome `json:"upgrade,omitempty"`
	Certs   *CertsOutcome   `json:"certs,omitempty"`
}

// A Difference is a setting that was asked for and that the running node does not have.
// Only a new init or join could apply it.
type Difference struct {
	Setting string `json:"setting"`
	Wanted  string `json:"wanted"`
	Actual  string `json:"actual"`
}

func fail(code kubeadmwrap.Code, message, hint string) *kubeadmwrap.Error {
	return &kubeadmwrap.Error{Code: code, Message: message, Hint: hint}
}

func systemError(err error) error {
	if err == nil {
		return nil
	}
	return &kubeadmwrap.Error{Code: kubeadmwrap.ErrSystem, Message: err.Error(), Hint: "run it as root, on a disk that has room", Err: err}
}
