// Package host is all that the goals use of a machine: its clock, files, processes and network.
// [Local] is the real one. The tests put a recorded machine in its place.
package host

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcddb"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/procfs"
)

// A Host is a machine.
type Host interface {
	Reader

	// Sleep returns after d, or as soon as the context ends.
	Sleep(ctx context.Context, d time.Duration)

	// MakePrivateDir makes a directory for root alone, unless it is there, and checks that no other user can change it.
	MakePrivateDir(dir string) error
	// Write replaces a file by what fill writes, wholly or not at all, and makes its directory if need be.
	// The file keeps its owner, and a link that only root can change stays a link.
	Write(path string, mode fs.FileMode, fill func(io.Writer) error) error
	// Append opens a log in a private directory.
	Append(path string) (io.WriteCloser, error)
	Rename(from, to string) error
	// Link makes a symbolic link, in the place of whatever has that name.
	Link(target, link string) error
	// Remove deletes a file, or a directory with all that is in it. One that is not there is no error.
	Remove(path string) error
	// TryLock takes the lock of a file, or fails with ErrLocked. A child that inherits the file keeps the lock.
	TryLock(path string) (file *os.File, unlock func(), err error)

	// Signal sends a signal to this very process, unless it has ended.
	Signal(p Process, signal syscall.Signal)
	// Systemctl runs systemctl, as kubeadm does to restart the kubelet.
	Systemctl(ctx context.Context, args ...string) error
}

// A Reader is the part of a Host that observing needs.
type Reader interface {
	IsRoot() bool
	Now() time.Time

	Open(path string) (io.ReadCloser, error)
	ReadFile(path string) ([]byte, error)
	Stat(path string) (fs.FileInfo, error)
	// Changed returns when a file's content, name, owner or mode last changed, or the zero time.
	Changed(path string) time.Time
	// List returns the names in a directory, sorted.
	List(dir string) ([]string, error)
	// CheckPrivate fails if another user could change the file, or where its path leads.
	CheckPrivate(path string) error
	// Disk returns the file system that has a directory.
	Disk(dir string) (Disk, error)

	// CheckKey fails unless a private key is that of a certificate. Both are in PEM.
	// With no certificate, the key only has to be whole.
	CheckKey(cert, key []byte) error
	// InspectSnapshot verifies a snapshot of etcd, and reads some keys in it.
	InspectSnapshot(path string, keys ...string) (etcddb.Summary, error)
	// ReplaySnapshot visits each write in a verified snapshot, the oldest first. The value of a deletion is nil.
	ReplaySnapshot(path string, visit func(key string, value []byte)) error
	Hostname() (string, error)

	// Processes returns those of a program.
	Processes(program string) []Process
	// Listener returns the process that a connection to the address would reach, or nil. The expected program is looked at first.
	Listener(address netip.AddrPort, expected string) *Process
	// KubeletVersion returns what `kubelet --version` prints.
	KubeletVersion(ctx context.Context) (string, error)
	// KubeletJournal returns the last lines that systemd has of the kubelet.
	KubeletJournal(ctx context.Context) (string, error)
	// KubeletUnit returns what systemd says of the kubelet, or the zero value.
	KubeletUnit(ctx context.Context) Unit

	// Addresses returns the machine's own IP addresses.
	Addresses() ([]netip.Addr, error)
	// DialSocket fails unless something accepts connections at a Unix socket.
	DialSocket(ctx context.Context, path string) error
	// Fetch reads a page without credentials, and does not verify the server. An answer other
	// than 200 is a *kubeapi.StatusError.
	Fetch(ctx context.Context, url string) (string, error)
	// ServedCertificate returns the certificate that a server presents, valid or not. The name is for SNI, and may be empty.
	ServedCertificate(ctx context.Context, address, name string) (*x509.Certificate, error)
	// API connects to the kubeconfig's server, or to the one at address if that is set.
	API(k *kubeapi.Kubeconfig, address string) (API, error)
	// Etcd returns a transport to the members of an etcd cluster.
	Etcd(credentials etcdapi.Credentials) (http.RoundTripper, error)
}

// A Disk is a file system.
type Disk struct {
	ID   uint64
	Free int64 // In bytes, as df gives it.
}

// A Unit is a service of systemd's.
type Unit struct {
	IsDisabled bool // It does not start at boot.
	Exits      int  // How often it has ended by itself since it was last told to start.
}

// ErrLocked says that another process has a lock.
var ErrLocked = errors.New("another run, or its kubeadm, has it")

// An API is a connection to an API server.
type API interface {
	Get(ctx context.Context, path string, out any) error
	Send(ctx context.Context, method, path string, object, out any) error
	WatchDrain(ctx context.Context) (hasDrained func() bool)
	Close()
}

// A Process is a running process.
type Process = procfs.Process

// WriteFile replaces a file by one that only root can read.
func WriteFile(h Host, path string, data []byte) error {
	return h.Write(path, 0o600, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
