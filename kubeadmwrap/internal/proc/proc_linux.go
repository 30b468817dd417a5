package proc

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func attributes(ownGroup, dieWithParent bool) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setpgid: ownGroup}
	if dieWithParent {
		attr.Pdeathsig = syscall.SIGKILL
	}
	return attr
}

// AnonymousFile returns a file that has no name and lives only in memory.
func AnonymousFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("kubeadm-shim", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "memfd"), nil
}
