//go:build !linux

package proc

import (
	"errors"
	"os"
	"syscall"
)

func attributes(ownGroup, _ bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: ownGroup}
}

// AnonymousFile fails: only Linux has files that live only in memory.
func AnonymousFile() (*os.File, error) { return nil, errors.ErrUnsupported }
