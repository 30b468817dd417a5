package kubeadmwrap

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/panics"
	"github.com/kubeadmshim/kubeadm-shim/internal/private"
)

// files reads what one call names, as kubeadm would see it.
type files struct {
	ctx    context.Context
	client *Client
	args   []string
	config input
}

// An input is a config file, which is read only once because it may be a pipe.
type input struct {
	path  string
	data  []byte
	err   error
	spent bool // kubeadm could not read the same from path again.
}

func isStdin(path string) bool {
	return path == "/dev/stdin" || path == "/dev/fd/0" || path == "/proc/self/fd/0"
}

func namesStdin(args []string) bool {
	return slices.ContainsFunc(cmdline.Parse(args).Args, func(a cmdline.Arg) bool { return isStdin(a.Value) })
}

// rootOf returns the directory that kubeadm makes its root before it reads anything, or "".
func rootOf(args []string) string { return cmdline.Parse(args).Get("rootfs") }

func (f *files) resolve(path string) (string, error) {
	if root := rootOf(f.args); root != "" {
		return private.InRoot(root, path)
	}
	return path, nil
}

func (f *files) workDir() string {
	if rootOf(f.args) != "" {
		return "/"
	}
	dir, _ := os.Getwd()
	return dir
}

func (f *files) listDir(dir string) ([]string, error) {
	dir, err := f.resolve(dir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

var errNotRegular = errors.New("not a regular file")

// readReferenced reads a patch, or a file that a component is to read. A pipe is left for its real reader.
func (f *files) readReferenced(path string) ([]byte, error) {
	path, err := f.resolve(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, errNotRegular)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, configfile.MaxSize+1))
}

// socketWorks reports whether something listens at the path. A socket that is busy, or closed to
// this user, is not known to be dead.
func (f *files) socketWorks(path string) bool {
	path, err := f.resolve(path)
	if err != nil {
		return false
	}
	dialer := net.Dialer{Timeout: time.Second}
	conn, err := dialer.DialContext(f.ctx, "unix", path)
	if err != nil {
		return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EAGAIN)
	}
	_ = conn.Close()
	return true
}

func (f *files) readConfig(path string) ([]byte, error) {
	if f.config.path != path {
		// Read in a goroutine, so that cancelling ends the wait for a pipe.
		var in input
		select {
		case caught := <-panics.Go(func() { in = f.read(path) }):
			caught.Resume()
			f.config = in
		case <-f.ctx.Done():
			f.config = input{path: path, err: f.ctx.Err()}
		}
		if pathErr := (*fs.PathError)(nil); errors.As(f.config.err, &pathErr) {
			f.config.err = pathErr.Err
		}
	}
	return f.config.data, f.config.err
}

var errReadOnce = errors.New("it can be read only once, and the mode is observe")

func (f *files) read(path string) input {
	in := input{path: path}
	if f.client.ReadConfig != nil {
		in.data, in.err = f.client.ReadConfig(path)
		in.spent = in.err == nil
		return in
	}
	from, name := f.client.Stdin, path
	if !isStdin(path) && !strings.HasPrefix(path, "/dev/fd/") {
		name, in.err = f.resolve(path)
		if in.err != nil {
			return in
		}
	}
	info, err := os.Stat(name)
	once := isStdin(path) || strings.HasPrefix(path, "/dev/fd/") || (err == nil && !info.Mode().IsRegular())
	if once && f.client.Mode == ModeObserve {
		in.err = errReadOnce
		return in
	}
	if !isStdin(path) || from == nil {
		file, err := os.Open(name)
		in.err = err
		if err != nil {
			return in
		}
		defer file.Close()
		from = file
	}
	in.data, in.err = io.ReadAll(io.LimitReader(from, configfile.MaxSize+1))
	in.spent = once && in.err == nil
	return in
}
