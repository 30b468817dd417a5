package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/kubeadmshim/kubeadm-shim/internal/private"
)

// replaceFile gives a file, or the one that a link leads to, new content with its old owner, mode and extended attributes.
func replaceFile(path string, data []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	old, _ := info.Sys().(*syscall.Stat_t)
	if !info.Mode().IsRegular() || old.Nlink > 1 {
		return errors.New("it has hard links or is no regular file, so it cannot be replaced")
	}
	return private.Replace(path, data, func(f *os.File) error {
		return errors.Join(f.Chown(int(old.Uid), int(old.Gid)), f.Chmod(info.Mode()), copyAttributes(path, f), f.Sync())
	})
}

func copyAttributes(from string, to *os.File) error {
	buffer := make([]byte, 64<<10) // No list of names, and no value, is longer.
	size, err := unix.Listxattr(from, buffer)
	if errors.Is(err, unix.ENOTSUP) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("its extended attributes cannot be listed: %w", err)
	}
	for name := range strings.FieldsFuncSeq(string(buffer[:size]), func(r rune) bool { return r == 0 }) {
		size, err := unix.Getxattr(from, name, buffer)
		if err == nil {
			err = unix.Fsetxattr(int(to.Fd()), name, buffer[:size], 0)
		}
		if err != nil {
			return fmt.Errorf("its extended attribute %s cannot be kept: %w", name, err)
		}
	}
	return nil
}
