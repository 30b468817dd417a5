// Package configcopy hands kubeadm a config file that holds secrets, and leaves nothing behind.
package configcopy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/kubeadmshim/kubeadm-shim/internal/private"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/proc"
)

const pattern = ".kubeadm-shim-config-*"

// A Copy is a config file that lasts until it is closed.
type Copy struct {
	File *os.File
	Path string // As kubeadm will see it; empty for a file in memory, which is passed by its descriptor.
}

// InMemory returns a copy that has no name. It fails where /dev/fd could not reach it.
func InMemory(data []byte) (*Copy, error) {
	f, err := proc.AnonymousFile()
	if err != nil {
		return nil, err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Chmod(0o600), unix.Access(DescriptorPath(int(f.Fd())), unix.R_OK)); err != nil {
		_ = f.Close()
		return nil, err
	}
	return &Copy{File: f}, nil
}

// DescriptorPath returns the path at which a process can open one of its descriptors.
func DescriptorPath(fd int) string { return "/dev/fd/" + strconv.Itoa(fd) }

// OnDisk returns a copy that only this user can read, below root if that is not empty.
// It first removes the copies that killed processes have left in the same directory.
func OnDisk(data []byte, root string) (*Copy, error) {
	dirs := []string{"/run", "/tmp", "/"}
	if root == "" {
		root = "/"
		if os.Geteuid() != 0 {
			dirs = []string{os.TempDir()}
		}
	}
	var failures error
	for _, dir := range dirs {
		onHost, err := private.InRoot(root, dir)
		var f *os.File
		if err == nil {
			sweep(onHost)
			f, err = os.CreateTemp(onHost, pattern)
		}
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		c := &Copy{File: f, Path: filepath.Join(dir, filepath.Base(f.Name()))}
		// The lock comes before the content, so that a file with content and no lock is stale.
		if err = unix.Flock(int(f.Fd()), unix.LOCK_EX); err == nil {
			_, err = f.Write(data)
		}
		if err != nil {
			c.Close()
			return nil, err
		}
		return c, nil
	}
	return nil, fmt.Errorf("no directory for a private copy of the config file: %w", failures)
}

func sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), strings.TrimSuffix(pattern, "*")) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		var st unix.Stat_t
		if unix.Fstat(fd, &st) == nil && int(st.Uid) == os.Geteuid() && st.Size > 0 && unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) == nil {
			_ = os.Remove(path)
		}
		_ = unix.Close(fd)
	}
}

// Close removes the copy.
func (c *Copy) Close() {
	if c.Path != "" {
		_ = os.Remove(c.File.Name())
	}
	_ = c.File.Close()
}
