// Package journal keeps what a node's own files cannot say: how it was built, and which run has
// begun and not ended. The manual describes the file. It holds no secret. Start at [Journal].
package journal

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// Where the journal is.
const (
	Dir  = "/var/lib/kubeadm-shim"
	File = Dir + "/journal.json"

	// LifeFile ties the journal to one life of the node: any `kubeadm reset` empties its directory.
	LifeFile = "/var/lib/kubelet/.kubeadm-shim-life"

	// kubeletConfig is written by every init and join, so a new one means a new life.
	kubeletConfig = "/var/lib/kubelet/config.yaml"
)

// format changes only if an older release would misread the file. A new field does not change it.
const format = 1

// The values of Pending.Goal.
const (
	Init         = "init"
	Join         = "join"
	UpgradeApply = "upgrade apply"
	UpgradeNode  = "upgrade node"
)

// A Journal is the content of the file. The zero value is that of a node which the shim never changed.
type Journal struct {
	Format int    `json:"format"`
	Life   string `json:"life"`

	// Of the init or join, if the shim made it.
	Built           string   `json:"built,omitempty"` // Init or Join.
	Role            string   `json:"role,omitempty"`
	Settings        string   `json:"settings,omitempty"`            // A digest, of the call in today's spelling.
	WrittenSettings string   `json:"settings_as_written,omitempty"` // A digest, of the call as it was made.
	Skipped         []string `json:"skipped_phases,omitempty"`
	CertDir         string   `json:"cert_dir,omitempty"`
	Provided        []string `json:"provided,omitzero"` // The CA files that were there before; nil if that is not known.

	Patches string `json:"patches,omitempty"`
	Version string `json:"version,omitempty"` // Of the last init, join or upgrade that finished.

	Pending *Pending `json:"pending,omitempty"`
	Reset   *Reset   `json:"reset,omitempty"`
	Change  *Change  `json:"change,omitempty"`
	Restore *Restore `json:"restore,omitempty"`

	SnapshotDir string `json:"snapshot_dir,omitempty"` // Where the last snapshot was asked for.
	Restored    string `json:"restored,omitempty"`     // The SHA-256 of the database of the last restore that finished.

	// Steps are those that the last run began, unless it ended well. All but the last one finished.
	Steps []string `json:"steps,omitempty"`
}

// Pending is an init, a join or an upgrade that has begun and has not been seen to finish.
type Pending struct {
	Goal    string    `json:"goal"`
	Version string    `json:"version,omitempty"`
	Started time.Time `json:"started"`
}

// Reset is a reset that has begun, with what its last steps need once the node's files are gone.
type Reset struct {
	Started time.Time `json:"started"`
	Backup  string    `json:"backup,omitempty"`
	PutBack []string  `json:"put_back,omitempty"` // The files that return from the backup.
	CertDir string    `json:"cert_dir,omitempty"`
	EtcdDir string    `json:"etcd_dir,omitempty"` // The shim erases it, if kubeadm does not.

	ExternalEtcd bool `json:"external_etcd,omitempty"` // Its data is not to be touched, even on this machine.
}

// Restore is a restore that has begun to change the node, and has not seen the control plane return.
type Restore struct {
	Started  time.Time `json:"started"`
	Snapshot string    `json:"snapshot"`
	ID       string    `json:"id,omitempty"`       // That of the mark in the data that it has unpacked.
	Rebuilds bool      `json:"rebuilds,omitempty"` // The node's files come from the snapshot too.
	Backup   string    `json:"backup,omitempty"`
}

// Change is a change of configuration that has begun, and has been neither proved nor undone.
type Change struct {
	Started time.Time     `json:"started"`
	Backup  string        `json:"backup"`
	CertDir string        `json:"cert_dir"`
	Files   []ChangedFile `json:"files"` // In the order in which they are replaced.
}

// A ChangedFile is one that a Change replaces.
type ChangedFile struct {
	Component string `json:"component"`
	Path      string `json:"path"`   // Or "configmap/NAME".
	Digest    string `json:"digest"` // Of the new content. A file that has another is not undone.
}

// Digest sums up the content of a ChangedFile.
func Digest(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// Read returns the journal of this life of the node, which is empty if there is none.
func Read(h host.Reader) (Journal, error) {
	j, err := readFile(h)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Journal{}, nil
	case errors.Is(err, fs.ErrPermission):
		return Journal{}, err
	case j.Format > format:
		message := fmt.Sprintf("%s has format %d, which a newer kubeadm-shim wrote", File, j.Format)
		return Journal{}, failure.New(failure.UnknownState, message, "use that release again")
	case err == nil && j.Reset != nil && !builtSince(h, j.Reset.Started):
		return j, nil // The reset may have removed the life file.
	}

	life, lifeErr := h.ReadFile(LifeFile)
	if errors.Is(lifeErr, fs.ErrNotExist) {
		return Journal{}, nil
	}
	if err := errors.Join(err, lifeErr); err != nil {
		return Journal{}, failure.New(failure.UnknownState, "the journal "+File+" cannot be used: "+err.Error(),
			"remove it; the node is then checked by its files and its cluster, and its --patches are forgotten")
	}
	if j.Life != string(life) {
		return Journal{}, nil
	}
	j.Reset = nil // If one began, it changed nothing, and the node has been upgraded since.
	return j, nil
}

func readFile(h host.Reader) (j Journal, err error) {
	if err := h.CheckPrivate(File); err != nil {
		return j, err
	}
	text, err := h.ReadFile(File)
	if err != nil {
		return j, err
	}
	err = json.Unmarshal(text, &j)
	return j, err
}

// builtSince reports whether kubeadm has, or may have, set the node up after that time.
func builtSince(h host.Reader, t time.Time) bool {
	info, err := h.Stat(kubeletConfig)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return info.ModTime().After(t)
}

// Write stores a journal. One that has no life yet begins a new one.
func Write(h host.Host, j Journal) error {
	j.Format = format
	if err := h.MakePrivateDir(Dir); err != nil {
		return failure.System(err)
	}
	if j.Life == "" {
		j.Life = rand.Text()
		if err := host.WriteFile(h, LifeFile, []byte(j.Life)); err != nil {
			return failure.System(err)
		}
	}
	text, err := json.MarshalIndent(j, "", "  ")
	if err != nil {
		return failure.System(err)
	}
	return failure.System(host.WriteFile(h, File, append(text, '\n')))
}

// Update changes the stored journal.
func Update(h host.Host, change func(*Journal)) error {
	j, err := Read(h)
	if err != nil {
		return failure.System(err)
	}
	change(&j)
	return Write(h, j)
}

// Forget removes the journal.
func Forget(h host.Host) error {
	return failure.System(errors.Join(h.Remove(AppliedFile), h.Remove(File), h.Remove(LifeFile)))
}

// IsPending reports whether one of the goals has begun and has not been seen to finish.
func (j Journal) IsPending(goals ...string) bool {
	return j.Pending != nil && slices.Contains(goals, j.Pending.Goal)
}

// Building reports whether an init or a join is pending.
func (j Journal) Building() bool { return j.IsPending(Init, Join) }

// Upgrading reports whether an upgrade is pending.
func (j Journal) Upgrading() bool { return j.IsPending(UpgradeApply, UpgradeNode) }

// SawBuildFinish reports whether the shim has seen this node's init or join finish.
func (j Journal) SawBuildFinish() bool { return j.Built != "" && !j.Building() }

// Finish records that what was pending has finished.
func (j *Journal) Finish() {
	if j.Pending != nil {
		j.Version = j.Pending.Version
		j.Pending = nil
	}
}
