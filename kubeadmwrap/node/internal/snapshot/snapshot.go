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

	ClusterUID string `json:"cluster_uid,omitempty"`
	// Flaws is nil in a snapshot of a release that looked for none, and else empty in a good one.
	Flaws []Flaw `json:"flaws"`
}

// A Flaw is a reason why a snapshot may not bring the cluster back.
type Flaw struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// The kinds of Flaw.
const (
	NoQuorum      = "quorum"
	WentBack      = "revision"
	LacksFile     = "file"
	Undecryptable = "encryption"
	OpenOperation = "operation"
	Unhealthy     = "health"
)

// IsGood reports whether nothing speaks against the snapshot.
func (i Index) IsGood() bool { return i.Quorum && len(i.Flaws) == 0 }

// Has reports whether the snapshot has a flaw of that kind.
func (i Index) Has(kind string) bool {
	return slices.ContainsFunc(i.Flaws, func(flaw Flaw) bool { return flaw.Kind == kind })
}

// FlawText says why the snapshot is not good, or is empty.
func (i Index) FlawText() string {
	var texts []string
	for _, flaw := range i.Flaws {
		texts = append(texts, flaw.Text)
	}
	if texts == nil && !i.Quorum {
		return "etcd had no quorum, so it may miss the last writes"
	}
	return strings.Join(texts, "; ")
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

// FilesIn returns the files of the node that a snapshot lists, less those that are empty. It verifies nothing.
func FilesIn(h host.Reader, e Entry) (files []string) {
	sums, _ := h.ReadFile(path.Join(e.Path, sumsName)) // Without them, no file of it can be restored.
	for line := range strings.Lines(string(sums)) {
		sum, file, isFile := strings.Cut(strings.TrimSuffix(line, "\n"), "  "+filesDir)
		if isFile && sum != sumOf(nil) {
			files = append(files, file)
		}
	}
	return files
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
