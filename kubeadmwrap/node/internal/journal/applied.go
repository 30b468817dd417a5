package journal

import (
	"encoding/json"
	"errors"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// AppliedFile holds the configuration from which the shim last had this node's files written.
// It stands apart from the journal, since a flag or a patch may hold a secret.
const AppliedFile = Dir + "/applied.json"

const appliedFormat = 1

type applied struct {
	Format        int                  `json:"format"`
	Life          string               `json:"life"`
	Configuration render.Configuration `json:"configuration"`
}

// ReadApplied returns the configuration in AppliedFile, if it is of this life of the node.
func ReadApplied(h host.Reader, j Journal) (render.Configuration, error) {
	if err := h.CheckPrivate(AppliedFile); err != nil {
		return render.Configuration{}, err
	}
	text, err := h.ReadFile(AppliedFile)
	if err != nil {
		return render.Configuration{}, err
	}
	var record applied
	if json.Unmarshal(text, &record) != nil || record.Format != appliedFormat || record.Life != j.Life {
		return render.Configuration{}, errors.New(AppliedFile + " is not of this node, or not of this release")
	}
	return record.Configuration, nil
}

// WriteApplied replaces AppliedFile.
func WriteApplied(h host.Host, c render.Configuration) error {
	// The file belongs to a life of the node, which only a journal begins.
	if err := Update(h, func(j *Journal) { j.Format = max(j.Format, formatAtRest) }); err != nil {
		return err
	}
	j, err := Read(h)
	if err != nil {
		return err
	}
	text, _ := json.MarshalIndent(applied{appliedFormat, j.Life, c}, "", "  ") // It holds only text.
	return host.WriteFile(h, AppliedFile, append(text, '\n'))
}
