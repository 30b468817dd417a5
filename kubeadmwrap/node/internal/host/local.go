package host

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kubeadmshim/kubeadm-shim/internal/private"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcddb"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/procfs"
)

// Local is the machine that this program runs on. Host says what its methods do.
type Local struct{}

func (Local) IsRoot() bool   { return os.Geteuid() == 0 }
func (Local) Now() time.Time { return time.Now() }

func (Local) Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (Local) Open(path string) (io.ReadCloser, error)    { return os.Open(path) }
func (Local) Stat(path string) (fs.FileInfo, error)      { return os.Stat(path) }
func (Local) CheckPrivate(path string) error             { return private.Check(path) }
func (Local) MakePrivateDir(dir string) error            { return private.MakeDir(dir) }
func (Local) Append(path string) (io.WriteCloser, error) { return private.Append(path) }
func (Local) Remove(path string) error                   { return os.RemoveAll(path) }

func (Local) Changed(path string) time.Time {
	var file unix.Stat_t
	if unix.Stat(path, &file) != nil {
		return time.Time{}
	}
	return time.Unix(file.Ctim.Unix())
}

func (Local) ReadFile(path string) ([]byte, error) { return private.ReadAtMost(path, largestFile) }

// largestFile is far more than any setting or log that a goal reads whole.
const largestFile = 64 << 20

func (Local) CheckKey(cert, key []byte) error {
	if block, _ := pem.Decode(key); block == nil {
		return errors.New("the key is not in PEM, or is cut off")
	}
	if cert == nil {
		return nil
	}
	_, err := tls.X509KeyPair(cert, key)
	return err
}

func (Local) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (Local) Write(path string, mode fs.FileMode, fill func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil && private.Check(path) == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	private.RemoveDrafts(path)
	err := private.Replace(path, nil, func(f *os.File) error {
		if old := new(unix.Stat_t); unix.Lstat(path, old) == nil && old.Mode&unix.S_IFMT == unix.S_IFREG {
			if err := f.Chown(int(old.Uid), int(old.Gid)); err != nil {
				return err
			}
		}
		return errors.Join(fill(f), f.Chmod(mode), f.Sync())
	})
	if err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

func (Local) Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncDir(filepath.Dir(to))
}

func (l Local) Link(target, link string) error {
	draft := link + ".new"
	if err := errors.Join(os.RemoveAll(draft), os.Symlink(target, draft)); err != nil {
		return err
	}
	return l.Rename(draft, link)
}

func (Local) Disk(dir string) (Disk, error) {
	var file unix.Stat_t
	var disk unix.Statfs_t
	if err := cmp.Or(unix.Stat(dir, &file), unix.Statfs(dir, &disk)); err != nil {
		return Disk{}, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return Disk{ID: uint64(file.Dev), Free: int64(disk.Bavail) * int64(disk.Bsize)}, nil //nolint:unconvert // The types differ by system.
}

func (Local) InspectSnapshot(path string, keys ...string) (etcddb.Summary, error) {
	return etcddb.Inspect(path, keys...)
}

func (Local) ReplaySnapshot(path string, visit func(key string, value []byte)) error {
	return etcddb.Replay(path, visit)
}

func (Local) Hostname() (string, error) { return os.Hostname() }

// syncDir makes a rename outlast a power cut.
func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func (Local) TryLock(path string) (*os.File, func(), error) {
	f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, nil, err
	}
	if unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		_ = f.Close()
		return nil, nil, ErrLocked
	}
	unlock := func() {
		_ = unix.Flock(int(f.Fd()), unix.LOCK_UN) // A daemon that kubeadm started may share the descriptor.
		_ = f.Close()
	}
	return f, unlock, nil
}

func (Local) KubeletVersion(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, "kubelet", "--version").Output()
	return string(out), err
}

func (Local) KubeletJournal(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, "journalctl", "--unit=kubelet", "--lines=300", "--output=cat", "--quiet").Output()
	return string(out), err
}

func (Local) KubeletUnit(ctx context.Context) Unit {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	out, _ := exec.CommandContext(ctx, "systemctl", "show", "--property=UnitFileState,NRestarts,SubState", "kubelet").Output()
	return parseUnit(string(out))
}

func parseUnit(properties string) (unit Unit) {
	for line := range strings.FieldsSeq(properties) {
		switch name, value, _ := strings.Cut(line, "="); name {
		case "UnitFileState":
			unit.IsDisabled = slices.Contains([]string{"disabled", "masked", "enabled-runtime"}, value)
		case "NRestarts":
			restarts, _ := strconv.Atoi(value)
			unit.Exits += restarts
		case "SubState":
			if value == "auto-restart" { // That restart is not counted yet.
				unit.Exits++
			}
		}
	}
	return unit
}

func (Local) Systemctl(ctx context.Context, args ...string) error {
	if out, err := exec.CommandContext(ctx, "systemctl", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("systemctl %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(out))
	}
	return nil
}

func (Local) Signal(p Process, signal syscall.Signal) {
	process, _ := os.FindProcess(p.PID) // It holds on to this very process, should the pid be used again.
	if p.Alive() {
		_ = process.Signal(signal)
	}
}

func (Local) Processes(program string) []Process { return procfs.Running(program) }

func (Local) Listener(address netip.AddrPort, expected string) *Process {
	return procfs.Listener(address, expected)
}
