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

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// A Fact is known, absent or unreadable. Absent means that the thing was seen not to be there.
type Fact[T any] struct {
	Value T     // The zero value unless the fact is known.
	Err   error // Why it is not known.

	known, absent bool // Neither is set in the zero value, which so proves nothing.
}

// Known reports whether the fact has a value.
func (f Fact[T]) Known() bool { return f.known }

// Absent reports whether the thing was seen not to be there.
func (f Fact[T]) Absent() bool { return f.absent }

// Unreadable reports whether the thing may or may not be there.
func (f Fact[T]) Unreadable() bool { return !f.known && !f.absent }

func known[T any](value T) Fact[T]        { return Fact[T]{Value: value, known: true} }
func absent[T any](why error) Fact[T]     { return Fact[T]{Err: why, absent: true} }
func unreadable[T any](why error) Fact[T] { return Fact[T]{Err: why} }

// fromRead makes a fact of the result of a read. Only "no such file" and a 404 mean absent.
func fromRead[T any](value T, err error) Fact[T] {
	switch {
	case err == nil:
		return known(value)
	case errors.Is(err, fs.ErrNotExist), kubeapi.IsNotFound(err):
		return absent[T](err)
	}
	return unreadable[T](err)
}

// derive makes a fact of another, if that is known. A failure to do so never means absent.
func derive[From, To any](from Fact[From], convert func(From) (To, error)) Fact[To] {
	if !from.Known() {
		return Fact[To]{Err: from.Err, absent: from.absent}
	}
	value, err := convert(from.Value)
	if err != nil {
		return unreadable[To](err)
	}
	return known(value)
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
