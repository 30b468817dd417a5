package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/private"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcddb"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// A Snapshot has been verified, and only root can change it.
type Snapshot struct {
	Entry
	// Plain says that it is a file of etcdctl's. Its index then has only what the file shows.
	Plain bool

	DatabaseFile string
	Database     etcddb.Summary
	Files        map[string]string // Where it has each file of the node, by the path on the node.
	Documents    map[string]string // The text of each stored configuration that it has a copy of, by "configmap/NAME".
}

// Open verifies a snapshot of the shim's or of etcdctl's, and looks some keys up in its database.
func Open(h host.Reader, at string, keys ...string) (Snapshot, error) {
	info, err := h.Stat(at)
	if err != nil {
		return Snapshot{}, failure.Usage("the snapshot cannot be read: "+err.Error(), "check the path")
	}
	s := Snapshot{Entry: Entry{Path: at}, Plain: !info.IsDir(), DatabaseFile: at}
	if s.Plain {
		err = s.readDatabase(h, keys)
		s.Index = Index{Taken: info.ModTime().UTC(), Revision: s.Database.Revision, EtcdVersion: s.Database.Version, Quorum: true}
	} else {
		err = s.readDirectory(h, keys)
	}
	return s, explain(h, at, err)
}

func (s *Snapshot) readDatabase(h host.Reader, keys []string) (err error) {
	if err := h.CheckPrivate(s.DatabaseFile); err != nil {
		return err
	}
	s.Database, err = h.InspectSnapshot(s.DatabaseFile, keys...)
	return err
}

// A flaw says why a directory is not a whole snapshot.
type flaw struct{ error }

func (s *Snapshot) readDirectory(h host.Reader, keys []string) error {
	read := func(name string) ([]byte, error) {
		if err := h.CheckPrivate(path.Join(s.Path, name)); err != nil {
			return nil, err
		}
		return h.ReadFile(path.Join(s.Path, name))
	}
	index, err := read(indexName)
	if err != nil {
		return err
	}
	s.Index, err = parseIndex(index)
	if err != nil {
		return flaw{err}
	}
	s.DatabaseFile = path.Join(s.Path, databaseName)
	if err := s.readDatabase(h, keys); err != nil {
		return err
	}
	sums, err := read(sumsName)
	if err != nil {
		return err
	}
	others, hasDatabase := strings.CutPrefix(string(sums), s.Database.Digest+"  "+databaseName+"\n")
	others, hasIndex := strings.CutSuffix(others, sumOf(index)+"  "+indexName+"\n")
	if !hasDatabase || !hasIndex {
		return flaw{fmt.Errorf("%s does not have the sums of %s and %s", sumsName, databaseName, indexName)}
	}
	return s.readFiles(others, read)
}

func (s *Snapshot) readFiles(sums string, read func(name string) ([]byte, error)) error {
	s.Files = map[string]string{}
	s.Documents = map[string]string{}
	for line := range strings.Lines(sums) {
		sum, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
		if !fs.ValidPath(name) || strings.ContainsRune(name, 0) {
			return flaw{errors.New(sumsName + " is damaged")}
		}
		content, err := read(name)
		if err != nil {
			return err
		}
		if sumOf(content) != sum {
			return flaw{errors.New(name + " has changed since it was written")}
		}
		if onNode, ok := strings.CutPrefix(name, filesDir+"/"); ok {
			s.Files["/"+onNode] = path.Join(s.Path, name)
		} else {
			s.Documents[name] = string(content)
		}
	}
	return nil
}

// explain gives a failure of Open its code and its way out.
func explain(h host.Reader, at string, err error) error {
	const hint = "copy it again, or use another snapshot"
	var exposed *private.Error
	switch {
	case err == nil:
		return nil
	case errors.As(err, &exposed):
		return failure.New(kubeadmwrap.ErrSystem, "the snapshot is not trusted, since "+exposed.Error(), "if nobody has changed it, run: "+exposed.Remedy())
	case errors.Is(err, etcddb.ErrDamaged):
		return failure.New(failure.BadSnapshot, err.Error(), hint)
	case !errors.As(err, new(flaw)) && !errors.Is(err, fs.ErrNotExist):
		return failure.System(err)
	}
	if inside, _ := List(h, at); inside != nil {
		return failure.Usage(at+" holds snapshots, and is not one", "name one; the newest is "+inside[len(inside)-1].Path)
	}
	return failure.New(failure.BadSnapshot, at+" cannot be used as a snapshot: "+err.Error(), hint)
}
