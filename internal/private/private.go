// Package private opens files that no other user can write or redirect. Start at [Check].
package private

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const maxLinks = 40

// An Error says by which file or directory another user could change what a path leads to.
type Error struct {
	Path   string
	Reason string
}

func (e *Error) Error() string { return e.Path + " " + e.Reason }

// Remedy returns the command that fixes the fault.
func (e *Error) Remedy() string {
	return fmt.Sprintf("chown -h %d %s && chmod go-w %s", os.Geteuid(), e.Path, e.Path)
}

// Check returns an *Error unless the path, each directory above it and each link on the way can be
// changed only by this user and root. Once that holds, nobody else can make it cease to hold.
func Check(path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	_, err = walk("/", path, checkOwner)
	return err
}

func checkOwner(at string, st *syscall.Stat_t, last bool) error {
	switch kind := st.Mode & syscall.S_IFMT; {
	case int(st.Uid) != os.Geteuid() && st.Uid != 0 && !ownsTheMachine(st.Uid):
		return &Error{at, fmt.Sprintf("belongs to user %d", st.Uid)}
	case st.Mode&0o022 == 0, kind == syscall.S_IFLNK, at == os.DevNull:
	case kind == syscall.S_IFDIR && st.Mode&syscall.S_ISVTX != 0 && !last: // As /tmp: only its owner can replace an entry.
	default:
		return &Error{at, "can be written by other users"}
	}
	return nil
}

// ownsTheMachine is true for the owner of "/", which in a user namespace is not user 0.
func ownsTheMachine(uid uint32) bool {
	var st syscall.Stat_t
	return syscall.Stat("/", &st) == nil && st.Uid == uid
}

// InRoot returns the file that a process sees at path after a chroot to root.
func InRoot(root, path string) (string, error) {
	return walk(root, path, func(string, *syscall.Stat_t, bool) error { return nil })
}

// walk resolves path below root as the kernel would, and shows visit each step.
func walk(root, path string, visit func(at string, st *syscall.Stat_t, last bool) error) (string, error) {
	at, links := "/", 0
	for path = strings.TrimLeft(path, "/"); path != ""; path = strings.TrimLeft(path, "/") {
		var name string
		name, path, _ = strings.Cut(path, "/")
		at = filepath.Join(at, name)
		here := filepath.Join(root, at)
		var st syscall.Stat_t
		if err := syscall.Lstat(here, &st); err != nil {
			return "", &fs.PathError{Op: "open", Path: here, Err: err}
		}
		if err := visit(here, &st, path == ""); err != nil {
			return "", err
		}
		if st.Mode&syscall.S_IFMT != syscall.S_IFLNK {
			continue
		}
		target, err := os.Readlink(here)
		links++
		if err != nil || links > maxLinks {
			return "", &fs.PathError{Op: "open", Path: here, Err: syscall.ELOOP}
		}
		at = filepath.Dir(at)
		path = target + "/" + path
		if filepath.IsAbs(target) {
			at = "/"
		}
	}
	return filepath.Join(root, at), nil
}

// MakeDir makes a directory for this user alone, unless it is there, and checks it.
func MakeDir(dir string) error {
	err := Check(dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return Check(dir)
}

// WriteFile replaces a file in a private directory, which it makes if need be. A reader sees the old
// content or the new. With sync, that holds after a power failure too.
func WriteFile(path string, data []byte, sync bool) error {
	dir := filepath.Dir(path)
	if err := MakeDir(dir); err != nil {
		return err
	}
	return Replace(path, data, func(f *os.File) error {
		if sync {
			return f.Sync()
		}
		return nil
	})
}

// Replace writes data to a new file of mode 0600 beside path, calls finish on it, and renames it to path.
func Replace(path string, data []byte, finish func(*os.File) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), draftPrefix(path)+"*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, finish(f), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

func draftPrefix(path string) string { return "." + filepath.Base(path) + ".shim-" }

// RemoveDrafts deletes what a Replace of path left when it was killed. No other may be under way.
func RemoveDrafts(path string) {
	dir := filepath.Dir(path)
	entries, _ := os.ReadDir(dir) // A draft that stays does no harm.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix(path)) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// Append opens a log file for appending, and makes it if its directory is there.
func Append(path string) (*os.File, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(path)
	if err := CheckLog(path); err != nil {
		return nil, err
	}
	// What was checked below /var/log may have been swapped since, so the open directory is looked at again.
	flags := os.O_RDONLY | syscall.O_DIRECTORY
	if filepath.Dir(dir) == systemLogs {
		flags |= syscall.O_NOFOLLOW
	}
	parent, err := os.OpenFile(dir, flags, 0)
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	var st syscall.Stat_t
	if err := cmp.Or(syscall.Fstat(int(parent.Fd()), &st), checkOwner(dir, &st, false)); err != nil {
		return nil, err
	}
	flags = os.O_WRONLY | os.O_APPEND | syscall.O_NONBLOCK | syscall.O_CLOEXEC | syscall.O_NOFOLLOW
	fd, err := unix.Openat(int(parent.Fd()), filepath.Base(path), flags|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		fd, err = unix.Openat(int(parent.Fd()), filepath.Base(path), flags, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	if err := cmp.Or(syscall.Fstat(fd, &st), checkOwner(path, &st, true)); err != nil {
		_ = syscall.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

const systemLogs = "/var/log"

// CheckLog is Check for a log file, which need not exist. It allows a private directory in /var/log
// even where, as on Ubuntu, the syslog group may write to /var/log itself.
func CheckLog(path string) error {
	dir := filepath.Dir(path)
	_, err := walk("/", path, func(at string, st *syscall.Stat_t, last bool) error {
		if at == systemLogs && filepath.Dir(dir) == systemLogs && st.Mode&0o002 == 0 {
			return nil
		}
		return checkOwner(at, st, last)
	})
	if _, noDir := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && noDir == nil {
		return nil
	}
	return err
}
