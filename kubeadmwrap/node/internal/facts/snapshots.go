package facts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcddb"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/snapshot"
)

// Snapshots returns those of this node's cluster in a directory, the oldest first.
func (f *Facts) Snapshots(dir string) Fact[[]snapshot.Entry] {
	return once(f, "snapshots "+dir, func() Fact[[]snapshot.Entry] {
		all, err := snapshot.List(f.host, dir)
		isForeign := func(e snapshot.Entry) bool { return e.CAHashes != nil && !SharesHash(e.CAHashes, f.CAHashes()) }
		return fromRead(slices.DeleteFunc(all, isForeign), err)
	})
}

// KnownSnapshots returns those in the default directory, in the one that `ensure snapshot` was last given,
// and in some more, the oldest first.
func (f *Facts) KnownSnapshots(more ...string) (all []snapshot.Entry) {
	dirs := append(more, snapshot.DefaultDir, cmp.Or(f.Journal.SnapshotDir, snapshot.DefaultDir))
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		all = append(all, f.Snapshots(dir).OrZero()...)
	}
	slices.SortStableFunc(all, func(a, b snapshot.Entry) int { return a.Taken.Compare(b.Taken) })
	return all
}

// FilesIn returns the files of the node that a snapshot lists, less those that are empty.
func (f *Facts) FilesIn(e snapshot.Entry) []string { return snapshot.FilesIn(f.host, e) }

// SnapshotBelow returns a file below a directory that may be a snapshot of etcd, by any tool, or "".
func (f *Facts) SnapshotBelow(dir string) string {
	// These hold etcd's own data, and the volumes and sockets of pods.
	if slices.Contains([]string{f.EtcdDir() + "/member/snap", f.EtcdDir() + "/member/wal", KubeletDir + "/pods", KubeletDir + "/plugins", KeptDir}, dir) {
		return ""
	}
	for _, name := range f.Names(dir).OrZero() {
		at := path.Join(dir, name)
		switch file := f.File(at); {
		case !file.Known():
		case file.OrZero().IsDir():
			if found := f.SnapshotBelow(at); found != "" {
				return found
			}
		case file.OrZero().Mode().IsRegular() && looksLikeSnapshot(name, file.OrZero().Size()):
			return at
		}
	}
	return ""
}

func looksLikeSnapshot(name string, size int64) bool {
	isNamedSo := slices.ContainsFunc([]string{"etcd", "snapshot", "backup"}, func(word string) bool { return strings.Contains(name, word) })
	isArchive := slices.Contains([]string{".db", ".gz", ".tgz", ".xz", ".zst", ".bz2", ".zip", ".tar"}, path.Ext(name))
	return (isNamedSo && isArchive) || (etcddb.HasSizeOfSnapshot(size) && !strings.Contains(name, "checkpoint"))
}

// Snapshot verifies one, and looks some keys up in it. That reads all of it.
func (f *Facts) Snapshot(path string, keys ...string) Fact[snapshot.Snapshot] {
	return once(f, fmt.Sprint("snapshot ", path, keys), func() Fact[snapshot.Snapshot] {
		s, err := snapshot.Open(f.host, path, keys...)
		if err != nil {
			return fact.Unreadable[snapshot.Snapshot](err)
		}
		return fact.Known(s)
	})
}

// Exposure returns how another user could change what is, or will be, at a path, or nil.
func (f *Facts) Exposure(path string) error {
	if err := f.host.CheckPrivate(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// OwnFiles returns what a bare machine needs to become this node, beside etcd's data and the packages.
// The error is for the first file that cannot be read. The list has all the others.
func (f *Facts) OwnFiles() (files []string, err error) {
	named := []string{KubeletConfig, KubeletEnv, KubeletInstance, f.RotatedCertificate(), f.Manifest(APIServer).OrZero().EncryptionFile()}
	for _, file := range f.KubeletFlagFiles() {
		if strings.HasPrefix(file, "/etc/") { // The rest comes with the packages.
			named = append(named, file)
		}
	}
	for _, component := range f.ComponentNames() {
		named = append(named, PathsOf(f.NamedFiles(component))...)
	}

	found := map[string]bool{}
	for _, file := range named {
		if f.Exists(file) && f.File(file).OrZero().Mode().IsRegular() { // Whatever its size.
			found[file] = true
		}
	}
	for _, root := range append(named, KubernetesDir, f.CertDir(), f.Journal.Patches, f.KubeletDropInDir()) {
		err = cmp.Or(err, f.findFiles(root, found))
	}
	for _, file := range slices.Sorted(maps.Keys(found)) {
		if content := f.Content(file); content.Known() {
			files = append(files, file)
		} else {
			err = cmp.Or(err, content.Err())
		}
	}
	return files, err
}

// largestSetting keeps logs and copies of databases, which people leave in KubernetesDir, out of a snapshot.
const largestSetting = 1 << 20

func (f *Facts) findFiles(at string, found map[string]bool) (err error) {
	file := f.File(at)
	switch {
	case at == "" || at == KubernetesDir+"/tmp" || at == BootstrapConf || file.Absent():
		return nil
	case file.Unreadable():
		return file.Err()
	case file.OrZero().Mode().IsRegular() && file.OrZero().Size() <= largestSetting:
		found[at] = true
		return nil
	case !file.OrZero().IsDir() || snapshot.IsOne(path.Base(at)):
		return nil
	case f.Names(at).Unreadable():
		return f.Names(at).Err()
	}
	for _, name := range f.Names(at).OrZero() {
		if strings.HasPrefix(name, ".") || strings.Contains(name, "\n") {
			continue
		}
		err = cmp.Or(err, f.findFiles(path.Join(at, name), found))
	}
	return err
}
