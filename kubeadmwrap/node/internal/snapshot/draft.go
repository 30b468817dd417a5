package snapshot

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// A Draft is a snapshot that is being written. It has a name that no reader takes for a snapshot.
type Draft struct {
	host  host.Host
	dir   string
	index Index
	sums  strings.Builder
}

// Begin starts a snapshot in a directory, in place of a draft that was left there.
func Begin(h host.Host, dir string, index Index) (*Draft, error) {
	index.Format = format
	d := &Draft{host: h, dir: dir, index: index}
	if err := h.MakePrivateDir(dir); err != nil {
		return nil, err
	}
	return d, errors.Join(h.Remove(d.path()), h.MakePrivateDir(d.path()))
}

// path has the node's name, since several nodes may share the directory.
func (d *Draft) path() string { return path.Join(d.dir, ".unfinished-"+d.index.Node) }

// DatabaseFile returns where AddDatabase puts it.
func (d *Draft) DatabaseFile() string { return path.Join(d.path(), databaseName) }

// AddFlaw labels the snapshot.
func (d *Draft) AddFlaw(flaw Flaw) { d.index.Flaws = append(slices.Clip(d.index.Flaws), flaw) }

// AddDatabase stores what save writes, and verifies it as it lies on the disk.
func (d *Draft) AddDatabase(save func(io.Writer) error) error {
	file := d.DatabaseFile()
	if err := d.host.Write(file, 0o600, save); err != nil {
		return err
	}
	database, err := d.host.InspectSnapshot(file)
	d.index.Revision = database.Revision
	d.addSum(database.Digest, databaseName)
	return err
}

// AddFile stores a file of the node.
func (d *Draft) AddFile(onNode string, content []byte) error {
	return d.Add(path.Join(filesDir, onNode), content)
}

// Add stores an entry under its name in the snapshot.
func (d *Draft) Add(name string, content []byte) error {
	d.addSum(sumOf(content), name)
	return host.WriteFile(d.host, path.Join(d.path(), name), content)
}

func (d *Draft) addSum(sum, name string) { d.sums.WriteString(sum + "  " + name + "\n") }

func sumOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// Finish makes the snapshot appear. The index has the last sum, so a list that is cut off shows.
func (d *Draft) Finish() error {
	index, _ := json.MarshalIndent(d.index, "", "  ") // Its one time is a real one.
	if err := d.Add(indexName, append(index, '\n')); err != nil {
		return err
	}
	if err := host.WriteFile(d.host, path.Join(d.path(), sumsName), []byte(d.sums.String())); err != nil {
		return err
	}
	return d.host.Rename(d.path(), d.index.PathIn(d.dir))
}

// Discard removes the draft.
func (d *Draft) Discard() { _ = d.host.Remove(d.path()) } // The next one tries again.

// Delete removes a snapshot, which ceases to be one in a single step.
func Delete(h host.Host, e Entry) error {
	bin := (&Draft{dir: path.Dir(e.Path), index: e.Index}).path()
	if err := errors.Join(h.Remove(bin), h.Rename(e.Path, bin)); err != nil {
		return err
	}
	return h.Remove(bin)
}
