package step

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

const (
	backupRoot = "/var/backups/kubeadm-shim"
	timeLayout = "20060102T150405.000Z"

	backupsKept   = 5 // Of each kind but those before a reset or a restore.
	snapshotLimit = 30 * time.Minute
)

// TimeName returns a file name that sorts by time.
func TimeName(t time.Time) string { return t.UTC().Format(timeLayout) }

// KeepNewest removes all but the newest entries of a directory. It touches only the names that match.
func KeepNewest(h host.Host, dir string, count int, matches func(name string) bool) {
	names, _ := h.List(dir) // What cannot be removed now is tried again by the next run.
	names = slices.DeleteFunc(names, func(name string) bool { return !matches(name) })
	for _, name := range names[:max(0, len(names)-count)] {
		_ = h.Remove(path.Join(dir, name))
	}
}

// A Backup copies what a node cannot make again to a directory, which appears whole or not at all.
type Backup struct {
	alwaysDue
	Dir string

	lasting  bool // It has the manifests too, and is never pruned.
	withEtcd bool

	forChange bool // It has the manifests too, and the fields below.
	files     []string
	documents []facts.StoredDocument

	// Working has the text that an undo gives a file, by its path, where that is not the present one. An empty one is for a new file.
	Working map[string]string
}

// BackupBeforeRenewal keeps the certificates, their keys and the kubeconfigs.
func BackupBeforeRenewal(now time.Time) Backup {
	return Backup{Dir: path.Join(backupRoot, TimeName(now))}
}

// BackupBeforeReset also keeps the manifests and, if asked, etcd's data.
func BackupBeforeReset(now time.Time, withEtcd bool) Backup {
	return Backup{Dir: path.Join(backupRoot, TimeName(now)+resetSuffix), lasting: true, withEtcd: withEtcd}
}

// BackupBeforeRestore keeps the manifests, some more files, and documents that the cluster stores.
// [KeepOldData] adds etcd's data once that is replaced.
func BackupBeforeRestore(now time.Time, files []string, documents []facts.StoredDocument) Backup {
	return Backup{Dir: path.Join(backupRoot, TimeName(now)+"-restore"), lasting: true, files: files, documents: documents}
}

const (
	resetSuffix  = "-reset"
	changeSuffix = "-config"
)

// BackupBeforeChange also keeps the manifests, some more files, and documents that the cluster stores.
func BackupBeforeChange(now time.Time, files []string, documents []facts.StoredDocument) Backup {
	return Backup{Dir: path.Join(backupRoot, TimeName(now)+changeSuffix), forChange: true, files: files, documents: documents}
}

func (s Backup) Describe() Description {
	what := "the certificates"
	switch {
	case s.withEtcd:
		what = "the keys, the manifests and etcd's data"
	case s.lasting:
		what = "the keys and the manifests"
	case s.forChange:
		what = "the configuration"
	}
	return Description{Action: "back up " + what + " to " + s.Dir, Change: ChangesNothing}
}

func (s Backup) Do(env Env) error {
	h := env.Host()
	const draft = backupRoot + "/.unfinished"
	err := errors.Join(h.MakePrivateDir(backupRoot), h.Remove(draft))
	if err == nil {
		err = s.fill(env, draft)
	}
	if err == nil {
		err = h.Rename(draft, s.Dir)
	}
	if err != nil {
		_ = h.Remove(draft) // It may be what fills the disk.
		return s.failure(err)
	}
	switch {
	case s.forChange:
		KeepNewest(h, backupRoot, backupsKept, func(name string) bool {
			return strings.HasSuffix(name, changeSuffix) && isTimeName(strings.TrimSuffix(name, changeSuffix))
		})
	case !s.lasting:
		KeepNewest(h, backupRoot, backupsKept, isTimeName)
	}
	return nil
}

func isTimeName(name string) bool {
	_, err := time.Parse(timeLayout, name)
	return err == nil
}

func (s Backup) failure(err error) error {
	hint := "make room in " + backupRoot
	if strings.HasSuffix(s.Dir, resetSuffix) {
		hint += "; `kubeadm-shim ensure reset --force --no-backup` is for a machine that is being given up"
	}
	return &kubeadmwrap.Error{Code: kubeadmwrap.ErrSystem, Message: "the backup failed, so nothing else was done: " + err.Error(), Hint: hint, Err: err}
}

func (s Backup) fill(env Env, dir string) error {
	h, f := env.Host(), env.Facts()
	sources := append([]string{f.CertDir()}, s.files...)
	if s.lasting || s.forChange {
		sources = append(sources, facts.PathsOf(f.AllOperatorFiles())...)
	}
	names := f.Names(facts.KubernetesDir)
	if names.Unreadable() {
		return names.Err()
	}
	for _, name := range names.OrZero() {
		if name == path.Base(facts.BootstrapConf) { // It has only a token, which no copy may outlive.
			continue
		}
		if strings.HasSuffix(name, ".conf") || ((s.lasting || s.forChange) && name == path.Base(facts.ManifestDir)) {
			sources = append(sources, path.Join(facts.KubernetesDir, name))
		}
	}

	if err := h.MakePrivateDir(dir); err != nil {
		return err
	}
	for _, source := range slices.Compact(slices.Sorted(slices.Values(sources))) {
		if err := copyTree(h, source, PlaceInBackup(dir, f.CertDir(), source)); err != nil {
			return err
		}
	}
	for file, text := range s.Working {
		if err := host.WriteFile(h, WorkingInBackup(dir, file), []byte(text)); err != nil {
			return err
		}
	}
	var all []string
	for _, d := range s.documents {
		all = append(all, strings.TrimSpace(d.Text)+"\n")
		if err := host.WriteFile(h, PlaceInBackup(dir, f.CertDir(), d.Path()), []byte(d.Text)); err != nil {
			return err
		}
	}
	if all != nil {
		if err := host.WriteFile(h, path.Join(dir, ConfigInBackup), []byte(strings.Join(all, "---\n"))); err != nil {
			return err
		}
	}
	if s.withEtcd {
		return saveEtcd(env, dir+"/etcd")
	}
	return nil
}

// ConfigInBackup is the file that has all of a backup's stored documents, as `ensure config` takes them.
const ConfigInBackup = "kubeadm.yaml"

// PlaceInBackup returns where a backup has a file of the node. The certificates are always in pki.
func PlaceInBackup(backup, certDir, file string) string {
	if file == certDir || strings.HasPrefix(file, certDir+"/") {
		return path.Join(backup, "pki", strings.TrimPrefix(file, certDir))
	}
	return path.Join(backup, strings.TrimPrefix(file, facts.KubernetesDir))
}

// WorkingInBackup returns where a backup may have the content that a file had when it last worked.
func WorkingInBackup(backup, file string) string { return path.Join(backup, "working", file) }

// saveEtcd takes a snapshot if this node's etcd gives one, and otherwise copies its files.
func saveEtcd(env Env, dir string) error {
	f := env.Facts()
	data, err := f.EtcdData().Get()
	if err != nil {
		return err
	}
	sparing := sparingEtcd(env)
	whyNot := saveSnapshot(env, sparing, dir+"/snapshot.db")
	if whyNot == nil || errors.Is(whyNot, errNoRoom) || env.Context().Err() != nil {
		return whyNot
	}
	if !f.EtcdIsStopped() {
		env.Warn("etcd gave no snapshot (" + whyNot.Error() + "), so the backup has a copy of its files, which may miss the latest writes")
	}
	return copyTree(sparing, data+"/member", dir+"/member")
}

func saveSnapshot(env Env, h host.Host, file string) error {
	if err := askOwnMember(env); err != nil {
		return err
	}
	return h.Write(file, 0o600, func(w io.Writer) error { return streamSnapshot(env, w) })
}

// copyTree copies a file, or a directory with all that is in it. One that is not there is no error.
func copyTree(h host.Host, from, to string) error {
	info, err := h.Stat(from)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return copyFile(h, from, to, info.Mode().Perm())
	case !info.IsDir():
		return nil
	}
	names, err := h.List(from)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := copyTree(h, path.Join(from, name), path.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(h host.Host, from, to string, mode fs.FileMode) error {
	source, err := h.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return h.Write(to, mode, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}
