package sandbox

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

func namespaces() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		Pdeathsig:  unix.SIGKILL,
	}
	if os.Geteuid() != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return attr
}

// boot is process 1 of the host: it sets the host up, runs argv and returns its exit code.
func boot(argv []string) (int, error) {
	if os.Getpid() != 1 {
		return 0, errors.New("not in new namespaces")
	}
	for _, step := range []func() error{mountDirectories, fillEtc, setUpNetwork} {
		if err := step(); err != nil {
			return 0, err
		}
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.Env = slices.DeleteFunc(append(os.Environ(), insideVar+"=1", "HOME=/var/root"), func(v string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(v), "=")
		return name == "KUBECONFIG" || strings.HasSuffix(name, "_PROXY")
	})
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	for { // Orphans come to process 1, which has to reap them too.
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return 0, err
		case pid == cmd.Process.Pid && status.Signaled():
			return 128 + int(status.Signal()), nil
		case pid == cmd.Process.Pid:
			return status.ExitStatus(), nil
		}
	}
}

const machineEtc = "/run/machine-etc"

func mountDirectories() error {
	// The checkout, the fetched programs and the temporary directory may lie below /var or /run; those stay visible.
	kept := map[string]*os.File{}
	cwd, _ := os.Getwd()
	for _, dir := range []string{os.TempDir(), cwd, repo.Root(), os.Getenv("KUBE_BINS"), os.Getenv("LAB_CACHE")} {
		if strings.HasPrefix(dir, "/var/") || strings.HasPrefix(dir, "/run/") {
			if f, err := os.Open(dir); err == nil {
				defer f.Close()
				kept[dir] = f
			}
		}
	}

	var err error // The first failure stops all later mounts, so that none can land on the machine.
	mount := func(source, target, kind string, flags uintptr, data string) {
		if err == nil {
			err = os.MkdirAll(target, 0o755)
		}
		if err == nil {
			if err = unix.Mount(source, target, kind, flags, data); err != nil {
				err = fmt.Errorf("mount %s: %w", target, err)
			}
		}
	}
	mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
	mount("tmpfs", "/run", "tmpfs", 0, "mode=755")
	mount("tmpfs", "/var", "tmpfs", 0, "mode=755")
	mount("/etc", machineEtc, "", unix.MS_BIND|unix.MS_REC, "")
	mount("tmpfs", "/etc", "tmpfs", 0, "mode=755")
	for dir, f := range kept {
		mount(fmt.Sprintf("/proc/self/fd/%d", f.Fd()), dir, "", unix.MS_BIND|unix.MS_REC, "")
	}
	if err != nil {
		return err
	}
	return errors.Join(
		unix.MountSetattr(unix.AT_FDCWD, machineEtc, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}),
		os.MkdirAll("/var/lib", 0o755), os.MkdirAll("/var/log", 0o755), os.MkdirAll("/var/root", 0o700),
		os.Symlink("/run", "/var/run"),
	)
}

// fillEtc links the new /etc to a read-only view of the machine's, less what belongs to a node.
func fillEtc() error {
	own := map[string]string{
		"hostname":    Hostname + "\n",
		"hosts":       "127.0.0.1 localhost\n" + Address + " " + Hostname + "\n",
		"resolv.conf": "nameserver 127.0.0.1\n",
	}
	entries, err := os.ReadDir(machineEtc)
	for _, entry := range entries {
		name := entry.Name()
		if own[name] != "" || slices.Contains([]string{"kubernetes", "kubeadm-shim", "cni", "salt"}, name) {
			continue
		}
		target, notLink := os.Readlink(filepath.Join(machineEtc, name))
		if notLink != nil {
			target = filepath.Join(machineEtc, name)
		}
		err = errors.Join(err, os.Symlink(target, filepath.Join("/etc", name)))
	}
	for name, text := range own {
		err = errors.Join(err, os.WriteFile(filepath.Join("/etc", name), []byte(text), 0o644))
	}
	return errors.Join(err, unix.Sethostname([]byte(Hostname)))
}

// setUpNetwork gives the host an address and a default route, from which kubeadm learns that
// address. Both are on the loopback device, the only one there is.
func setUpNetwork() error {
	sock, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(sock)

	up, _ := unix.NewIfreq("lo")
	up.SetUint16(unix.IFF_UP)
	address, _ := unix.NewIfreq("lo:1")
	mask, _ := unix.NewIfreq("lo:1")
	device := []byte("lo\x00")
	route := struct { // struct rtentry
		_                  uintptr
		dst, gateway, mask unix.RawSockaddrInet4
		flags              uint16
		_, _               uintptr
		metric             int16
		device             *byte
		_                  [3]uintptr
	}{dst: unix.RawSockaddrInet4{Family: unix.AF_INET}, flags: unix.RTF_UP, device: &device[0]}

	if err := errors.Join(
		unix.IoctlIfreq(sock, unix.SIOCSIFFLAGS, up),
		address.SetInet4Addr(netip.MustParseAddr(Address).AsSlice()),
		unix.IoctlIfreq(sock, unix.SIOCSIFADDR, address),
		mask.SetInet4Addr([]byte{255, 255, 255, 255}),
		unix.IoctlIfreq(sock, unix.SIOCSIFNETMASK, mask),
	); err != nil {
		return fmt.Errorf("set up the network: %w", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(sock), unix.SIOCADDRT, uintptr(unsafe.Pointer(&route))); errno != 0 {
		return fmt.Errorf("add the default route: %w", errno)
	}
	return nil
}
