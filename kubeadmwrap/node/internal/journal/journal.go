// Package journal keeps what a node's own files cannot say: how it was built, and which operation has
// begun and not ended. The manual describes the file. It holds no secret. Start at [Journal].
package journal

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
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

// The format changes only if an older release would misread the file. It would miss an open operation,
// and reads a journal without one correctly.
const (
	formatAtRest = 1
	format       = 2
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

	Operation *Operation `json:"operation,omitempty"`

	SnapshotDir string `json:"snapshot_dir,omitempty"` // Where the last snapshot was asked for.
	Restored    string `json:"restored,omitempty"`     // The SHA-256 of the database of the last restore that finished.
}

// Read returns the journal of this life of the node, which is empty if there is none.
func Read(h host.Reader) (Journal, error) {
	j, err := readFile(h)
	reset := j.Find(Reset)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Journal{}, nil
	case errors.Is(err, fs.ErrPermission):
		return Journal{}, err
	case j.Format > format:
		message := fmt.Sprintf("%s has format %d, which a newer kubeadm-shim wrote", File, j.Format)
		return Journal{}, failure.New(failure.UnknownState, message, "use that release again")
	case err == nil && reset != nil && !builtSince(h, reset.Started):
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
	j.Close(Reset) // If one began, it changed nothing, and the node has been upgraded since.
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
	if err := json.Unmarshal(text, &j); err != nil || j.Operation != nil {
		return j, err
	}
	return j, j.readRecordsOfFormat1(h, text)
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
	j.Format = formatAtRest
	if j.Operation != nil {
		j.Format = format
	}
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

// Update changes the stored journal. It writes nothing if that leaves the journal as it is.
func Update(h host.Host, change func(*Journal)) error {
	before, err := Read(h)
	if err != nil {
		return failure.System(err)
	}
	j := before
	change(&j)
	if reflect.DeepEqual(j, before) {
		return nil
	}
	return Write(h, j)
}

// Revert takes back all that was recorded since the journal was as given.
func Revert(h host.Host, before Journal) error {
	if before.Life == "" {
		return Forget(h)
	}
	return Update(h, func(j *Journal) { *j = before })
}

// Forget removes the journal.
func Forget(h host.Host) error {
	return failure.System(errors.Join(h.Remove(AppliedFile), h.Remove(File), h.Remove(LifeFile)))
}
