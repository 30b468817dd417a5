package node

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/private"
)

const (
	stateDir      = "/var/lib/kubeadm-shim"
	journalFile   = stateDir + "/journal.json"
	journalFormat = 1

	// lifeFile ties the journal to one life of the node: any `kubeadm reset` empties its folder.
	lifeFile = kubeletDir + "/.kubeadm-shim-life"
)

// A journal is what the node's own files cannot say. It holds no secret.
type journal struct {
	Format int    `json:"format"`
	Life   string `json:"life"`

	// Of the init or join, if the shim made it.
	Built    string   `json:"built,omitempty"` // init or join.
	Role     Role     `json:"role,omitempty"`
	Settings string   `json:"settings,omitempty"` // A digest.
	Skipped  []string `json:"skipped_phases,omitempty"`

	Patches string `json:"patches,omitempty"`
	Version string `json:"version,omitempty"` // Of the last init, join or upgrade that finished.

	Pending *pending `json:"pending,omitempty"`
}

// A pending run was started and has not been seen to finish.
type pending struct {
	Goal    string    `json:"goal"` // init, join, "upgrade apply" or "upgrade node".
	Version string    `json:"version,omitempty"`
	Started time.Time `json:"started"`
}

// readJournal returns an empty journal if there is none for this life of the node.
func readJournal() (*journal, error) {
	err := private.Check(journalFile)
	if errors.Is(err, fs.ErrNotExist) {
		return &journal{}, nil
	}
	text, readErr := os.ReadFile(journalFile)
	j := &journal{}
	switch err = cmp.Or(err, readErr); {
	case errors.Is(err, fs.ErrPermission):
		return nil, err
	case err == nil:
		err = json.Unmarshal(text, j)
	}
	switch life, _ := os.ReadFile(lifeFile); {
	case j.Format > journalFormat:
		return nil, fail(ErrUnknownState, fmt.Sprintf("%s has format %d, which a newer kubeadm-shim wrote", journalFile, j.Format), "use that release again")
	case len(life) == 0, err == nil && j.Life != string(life):
		return &journal{}, nil
	case err != nil:
		return nil, fail(ErrUnknownState, "the journal "+journalFile+" cannot be used: "+err.Error(), "remove it; the node is then judged by its files and its cluster, and its --patches are forgotten")
	}
	return j, nil
}

func (j *journal) save() error {
	if j.Format = journalFormat; j.Life == "" {
		j.Life = rand.Text()
		err := os.MkdirAll(kubeletDir, 0o700)
		if err == nil {
			err = private.Replace(lifeFile, []byte(j.Life), (*os.File).Sync)
		}
		if err != nil {
			return systemError(err)
		}
	}
	text, err := json.MarshalIndent(j, "", "  ")
	return systemError(cmp.Or(err, private.WriteFile(journalFile, append(text, '\n'), true)))
}

func (j *journal) pendingGoal() string {
	if j.Pending == nil {
		return ""
	}
	return j.Pending.Goal
}

// building reports whether an init or a join is unfinished.
func (j *journal) building() bool { return j.pendingGoal() == "init" || j.pendingGoal() == "join" }

// skips reports whether the list skips the phase, by its own name or its parent's.
func skips(list []string, phase string) bool {
	parent, _, _ := strings.Cut(phase, "/")
	return slices.Contains(list, phase) || slices.Contains(list, parent)
}
