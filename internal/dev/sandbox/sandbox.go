// Package sandbox runs a command as root of a throwaway host: its own processes and host name,
// a network with no way out, and an /etc, /var and /run that vanish when the command ends.
//
// kubeadm rewrites the machine that it runs on and calls the internet, so every tool and test
// runs it in here. No privilege is needed where user namespaces are allowed.
package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
)

// The name and address of a throwaway host.
const (
	Hostname = "node1"
	Address  = "192.0.2.10"
)

const (
	initName  = "sandbox-init" // argv[0] of process 1
	insideVar = "KUBEADM_SHIM_TEST_SANDBOX"
)

var errNotLinux = errors.New("kubeadm runs only on Linux")

// Main takes over a process that Command started, and otherwise returns at once.
// A program that uses Command calls it first thing in main or TestMain.
func Main() {
	if os.Args[0] != initName {
		return
	}
	code, err := boot(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		code = 125
	}
	os.Exit(code)
}

// Command is like exec.Command, for a command on a new throwaway host.
func Command(name string, args ...string) *exec.Cmd {
	return &exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        append([]string{initName, name}, args...),
		SysProcAttr: namespaces(),
	}
}

// Inside reports whether this process runs on a throwaway host.
func Inside() bool { return os.Getenv(insideVar) != "" }

// Check says why no throwaway host can be made on this machine, or returns nil.
var Check = sync.OnceValue(func() error {
	if namespaces() == nil {
		return errNotLinux
	}
	if out, err := Command("true").CombinedOutput(); err != nil {
		return fmt.Errorf("cannot make namespaces (run as root, or allow user namespaces): %w %s", err, bytes.TrimSpace(out))
	}
	return nil
})
