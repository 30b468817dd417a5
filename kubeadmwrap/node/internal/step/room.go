package step

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

const (
	mebibyte = 1 << 20

	// etcdLogSize is that of each file of etcd's write-ahead log, which it allocates at once.
	etcdLogSize = 64 * mebibyte
)

// A sparingHost leaves a running etcd room for its next log file, since etcd exits when its disk is full.
type sparingHost struct {
	host.Host
	etcdDir string // Empty if no etcd runs.
}

// sparingEtcd returns the host for a step that writes as much as etcd's data.
func sparingEtcd(env Env) sparingHost {
	f := env.Facts().Filled(nil) // A restore that was killed may hold etcd's manifest.
	if f.EtcdIsStopped() {
		return sparingHost{Host: env.Host()}
	}
	return sparingHost{env.Host(), f.EtcdDir()}
}

var errNoRoom = errors.New("no space left")

// checkRoom fails if so many more bytes in a directory would take etcd's room.
func (h sparingHost) checkRoom(dir string, size int64) error {
	if h.etcdDir == "" {
		return nil
	}
	etcdDisk, err := h.Disk(h.etcdDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if etcdDisk.Free >= size+etcdLogSize {
		return nil
	}
	disk, err := h.Disk(dir)
	if err != nil || disk.ID != etcdDisk.ID {
		return err
	}
	cause := fmt.Errorf("%w but %d MiB, and the running etcd needs %d MiB of that disk", errNoRoom, disk.Free/mebibyte, etcdLogSize/mebibyte)
	return &fs.PathError{Op: "write", Path: dir, Err: cause}
}

// Write checks the room as it goes, since a snapshot's size is not known beforehand.
func (h sparingHost) Write(file string, mode fs.FileMode, fill func(io.Writer) error) error {
	return h.Host.Write(file, mode, func(w io.Writer) error {
		return fill(sparingWriter{w, h, path.Dir(file)})
	})
}

type sparingWriter struct {
	file io.Writer
	host sparingHost
	dir  string
}

func (w sparingWriter) Write(data []byte) (int, error) {
	if err := w.host.checkRoom(w.dir, int64(len(data))); err != nil {
		return 0, err
	}
	return w.file.Write(data)
}
