//go:build !linux

package sandbox

import "syscall"

func namespaces() *syscall.SysProcAttr { return nil }

func boot([]string) (int, error) { return 0, errNotLinux }
