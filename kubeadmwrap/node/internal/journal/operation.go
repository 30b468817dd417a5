package journal

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"
)

// The goals that open an operation.
const (
	Init    = "init"
	Join    = "join"
	Upgrade = "upgrade"
	Config  = "config"
	Certs   = "certs"
	Reset   = "reset"
	Restore = "restore"
)

// The values of Operation.Command.
const (
	UpgradeApply = "upgrade apply"
	UpgradeNode  = "upgrade node"
)

// An Operation is the work of a goal that has begun to change the node, and has not been seen to finish.
// One that is in a Journal is replaced, and never changed.
type Operation struct {
	Goal    string    `json:"goal"`
	Stage   string    `json:"stage"` // The last one that has begun.
	Started time.Time `json:"started"`
	Backup  string    `json:"backup,omitempty"`
	CertDir string    `json:"cert_dir,omitempty"` // The directory that the backup has as pki.

	Files []ChangedFile `json:"files,omitempty"` // Those that an undo puts back.

	// Of an init, a join or an upgrade; and of a restore that changes the release.
	Version string `json:"version,omitempty"`
	Command string `json:"command,omitempty"`

	// Of a reset: what its last steps need once the node's files are gone.
	PutBack      []string `json:"put_back,omitempty"`      // The files that return from the backup.
	EtcdDir      string   `json:"etcd_dir,omitempty"`      // The shim erases it, if kubeadm does not.
	ExternalEtcd bool     `json:"external_etcd,omitempty"` // Its data is not to be touched, even on this machine.

	// Of a restore.
	Snapshot string `json:"snapshot,omitempty"`
	ID       string `json:"id,omitempty"`       // That of the mark in the data that it has unpacked.
	Rebuilds bool   `json:"rebuilds,omitempty"` // The node's files come from the snapshot too.

	// Suspended was open when this one began as the way out. It is open again once this one is closed.
	Suspended *Operation `json:"suspended,omitempty"`
}

// A ChangedFile is one that an operation has begun to replace.
type ChangedFile struct {
	Component string `json:"component"`
	Path      string `json:"path"`   // Or "configmap/NAME".
	Digest    string `json:"digest"` // Of the new content. A file that has another is not undone.
}

// Digest sums up the content of a ChangedFile.
func Digest(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// Find returns the open or suspended operation of one of the goals, or nil.
func (j Journal) Find(goals ...string) *Operation {
	op := j.Operation
	for op != nil && !slices.Contains(goals, op.Goal) {
		op = op.Suspended
	}
	return op
}

// Open makes an operation the open one. If its goal has one already, it goes on from that.
func (j *Journal) Open(op Operation) {
	if begun := j.Find(op.Goal); begun != nil {
		op.Started = begun.Started
		op.Backup = cmp.Or(begun.Backup, op.Backup)
		op.Files = begun.Files
	}
	op.Suspended = j.Operation.without(op.Goal)
	j.Operation = &op
}

// Close records that a goal's operation has finished, if it has one.
func (j *Journal) Close(goal string) {
	if op := j.Find(goal); op != nil {
		j.Version = cmp.Or(op.Version, j.Version)
		j.Operation = j.Operation.without(goal)
	}
}

func (op *Operation) without(goal string) *Operation {
	switch {
	case op == nil:
		return nil
	case op.Goal == goal:
		return op.Suspended
	}
	kept := *op
	kept.Suspended = op.Suspended.without(goal)
	return &kept
}

// AddFile records that the open operation replaces a file.
func (j *Journal) AddFile(file ChangedFile) {
	op := *j.Operation
	op.Files = append(slices.Clip(op.Files), file)
	j.Operation = &op
}

// Building reports whether an init or a join has not finished.
func (j Journal) Building() bool { return j.Find(Init, Join) != nil }

// Upgrading reports whether an upgrade has not finished.
func (j Journal) Upgrading() bool { return j.Find(Upgrade) != nil }

// Applying reports whether an upgrade has not finished in which this node upgrades the cluster.
func (j Journal) Applying() bool { return j.Upgrading() && j.Find(Upgrade).Command == UpgradeApply }

// SawBuildFinish reports whether the shim has seen this node's init or join finish.
func (j Journal) SawBuildFinish() bool { return j.Built != "" && !j.Building() }
