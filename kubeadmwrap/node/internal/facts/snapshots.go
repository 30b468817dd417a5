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

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/snapshot"
)

// Snapshots returns those of this node's cluster in a directory, the oldest first.
func (f *Facts) Snapshots(dir string) Fact[[]snapshot.Entry] {
	return once(f, "snapshots "+dir, func() Fact[[]snapshot.Entry] {
		all, err := snapshot.List(f.host, dir)
		isForeign := func(e snapshot.Entry) bool { return !SharesHash(e.CAHashes, f.CAHashes()) }
		return fromRead(slices.DeleteFunc(all, isForeign), err)
	})
}

// NewestSnapshot looks in the default directory, and in the one that `ensure snapshot` was last given.
func (f *Facts) NewestSnapshot() (snapshot.Entry, bool) {
	all := slices.Concat(f.Snapshots(snapshot.DefaultDir).Value, f.Snapshots(cmp.Or(f.Journal.SnapshotDir, snapshot.DefaultDir)).Value)
	if len(all) == 0 {
		return snapshot.Entry{}, false
	}
	return slices.MaxFunc(all, func(a, b snapshot.Entry) int { return a.Taken.Compare(b.Taken) }), true
}

// Snapshot verifies one, and looks some keys up in it. That reads all of it.
func (f *Facts) Snapshot(path string, keys ...string) Fact[snapshot.Snapshot] {
	return once(f, fmt.Sprint("snapshot ", path, keys), func() Fact[snapshot.Snapshot] {
		s, err := snapshot.Open(f.host, path, keys...)
		if err != nil {
			return unreadable[snapshot.Snapshot](err)
		}
		return known(s)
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
func (f *Facts) OwnFiles() Fact[[]string] {
	named := []string{KubeletConfig, KubeletEnv, KubeletInstance, f.RotatedCertificate(), f.Manifest(APIServer).Value.EncryptionFile()}
	for _, file := range f.KubeletFlagFiles() {
		if strings.HasPrefix(file, "/etc/") { // The rest comes with the packages.
			named = append(named, file)
		}
	}
	for _, component := range StaticPods {
		named = append(named, f.Manifest(component).Value.inputFiles()...)
	}

	found := map[string]bool{}
	var err error
	for _, root := range append(named, KubernetesDir, f.CertDir(), f.Journal.Patches) {
		err = cmp.Or(err, f.findFiles(root, found))
	}
	if err != nil {
		return unreadable[[]string](err)
	}
	return known(slices.Sorted(maps.Keys(found)))
}

// largestSetting keeps logs and copies of databases, which people leave in KubernetesDir, out of a snapshot.
const largestSetting = 1 << 20

func (f *Facts) findFiles(at string, found map[string]bool) error {
	file := f.File(at)
	switch {
	case at == "" || at == KubernetesDir+"/tmp" || at == BootstrapConf || file.Absent():
		return nil
	case file.Unreadable():
		return file.Err
	case file.Value.Mode().IsRegular() && file.Value.Size() <= largestSetting:
		found[at] = true
		return nil
	case !file.Value.IsDir() || snapshot.IsOne(path.Base(at)):
		return nil
	case f.Names(at).Unreadable():
		return f.Names(at).Err
	}
	for _, name := range f.Names(at).Value {
		if strings.HasPrefix(name, ".") || strings.Contains(name, "\n") {
			continue
		}
		if err := f.findFiles(path.Join(at, name), found); err != nil {
			return err
		}
	}
	return nil
}
