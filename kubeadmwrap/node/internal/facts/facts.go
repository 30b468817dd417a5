// Package facts observes a node: its files, processes, journal, cluster and etcd. It changes nothing
// but the cache of package render.
//
// Start at [Observe]. Whatever can fail to be read is a [Fact], which is known, absent or
// unreadable. Each is read when it is first asked for, and then stays the same.
package facts

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// A Fact is known, absent or unreadable.
type Fact[T any] = fact.Fact[T]

// fromRead makes a fact of the result of a read. Only "no such file" and a 404 mean absent.
func fromRead[T any](value T, err error) Fact[T] {
	switch {
	case err == nil:
		return fact.Known(value)
	case errors.Is(err, fs.ErrNotExist), kubeapi.IsNotFound(err):
		return fact.Absent[T](err)
	}
	return fact.Unreadable[T](err)
}

// Facts are a node as it is at one moment. They are not safe for concurrent use.
type Facts struct {
	Now     time.Time
	Journal journal.Journal // Empty if there is none, or if this user may not read it.

	renderer render.Renderer
	ctx      context.Context
	host     host.Reader
	certDir  string
	read     map[string]any
	closers  []func()
}

// Observe returns the facts of the node as it is now. certDir is where the caller says that the certificates are,
// or empty. It fails only for a journal that cannot be used.
func Observe(ctx context.Context, h host.Host, client kubeadmwrap.Client, certDir string) (*Facts, error) {
	j, err := journal.Read(h)
	hiddenFromUser := errors.Is(err, fs.ErrPermission) && !h.IsRoot()
	if err != nil && !hiddenFromUser {
		return nil, err
	}
	renderer := render.Renderer{Host: h, Client: client}
	return &Facts{Now: h.Now(), Journal: j, renderer: renderer, ctx: ctx, host: h, certDir: certDir, read: map[string]any{}}, nil
}

// Close ends the connections that the look has opened.
func (f *Facts) Close() {
	for _, closeOne := range f.closers {
		closeOne()
	}
}

// once reads a value the first time that its key is asked for.
func once[T any](f *Facts, key string, read func() T) T {
	value, ok := f.read[key].(T)
	if !ok {
		value = read()
		f.read[key] = value
	}
	return value
}
