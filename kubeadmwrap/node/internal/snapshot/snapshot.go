// Package snapshot is the format of a snapshot: a directory with etcd's database, the files that a
// bare machine needs, an index, and the sums of all of them. The manual describes it.
//
// A [Draft] writes one, [Open] verifies one, and [List] finds them.
package snapshot

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// DefaultDir is where snapshots are kept, unless the caller says otherwise.
const DefaultDir = "/var/backups/kubeadm-shim/snapshots"

// format changes only if an older release would misread a snapshot. A new field or file does not change it.
const format = 1

// The entries of a snapshot.
const (
	databaseName = "etcd.db"
	indexName    = "index.json"
	sumsName     = "SHA256SUMS"
	filesDir     = "files"
)

// An Index says where and when a snapshot was taken. It holds no secret.
type Index struct {
	Format   int       `json:"format"`
	Taken    time.Time `json:"taken"`
	Node     string    `json:"node"`
	CAHashes []string  `json:"ca_cert_hashes"`
	Revision int64     `json:"revision"`
	Quorum   bool      `json:"quorum"` // Without one, the member may have missed writes.

	EtcdVersion       string `json:"etcd_version"`
	KubernetesVersion string `json:"kubernetes_version"`
	KubeletVersion    string `json:"kubelet_version"`

	Patches string `json:"patches,omitempty"` // Their directory on the node.
}

// An Entry is a snapshot that has not been verified.
type Entry struct {
	Path string
	Index
}

const namePrefix = "snapshot-"

// IsOne reports whether a file's name is that of a snapshot.
func IsOne(name string) bool { return strings.HasPrefix(name, namePrefix) }

// PathIn returns where a snapshot with this index belongs in a directory.
func (i Index) PathIn(dir string) string {
	return path.Join(dir, namePrefix+i.Taken.UTC().Format("20060102T150405.000Z")+"-"+i.Node)
}

// List returns the snapshots in a directory, the oldest first. One that has been renamed is
// somebody's keepsake, and is left out, as is one whose index cannot be read.
func List(h host.Reader, dir string) (entries []Entry, err error) {
	names, err := h.List(dir)
	for _, name := range names {
		if !IsOne(name) {
			continue
		}
		at := path.Join(dir, name)
		text, _ := h.ReadFile(path.Join(at, indexName))
		if index, err := parseIndex(text); err == nil && index.PathIn(dir) == at {
			entries = append(entries, Entry{at, index})
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Taken.Compare(b.Taken) })
	return entries, err
}

func parseIndex(text []byte) (Index, error) {
	var index Index
	err := json.Unmarshal(text, &index)
	switch {
	case index.Format > format:
		return index, fmt.Errorf("it has format %d, which a newer kubeadm-shim wrote", index.Format)
	case err != nil || index.Format < 1:
		return index, fmt.Errorf("its %s is damaged", indexName)
	}
	return index, nil
}
