// Package fact has the one type in which all that is read of a node comes. Start at [Fact].
package fact

import (
	"cmp"
	"errors"
)

// A Fact is known, absent or unreadable. Absent means that the thing was seen not to be there.
// The zero value is unreadable, and so proves nothing.
type Fact[T any] struct {
	value         T
	err           error
	known, absent bool
}

// Known returns a fact that has a value.
func Known[T any](value T) Fact[T] { return Fact[T]{value: value, known: true} }

// Absent returns the fact that a thing is not there.
func Absent[T any](why error) Fact[T] { return Fact[T]{err: why, absent: true} }

// Unreadable returns a fact that could not be found out.
func Unreadable[T any](why error) Fact[T] { return Fact[T]{err: why} }

// Derive makes a fact of another, if that is known. A failure to do so never means absent.
func Derive[From, To any](from Fact[From], convert func(From) (To, error)) Fact[To] {
	if !from.known {
		return Fact[To]{err: from.err, absent: from.absent}
	}
	value, err := convert(from.value)
	if err != nil {
		return Unreadable[To](err)
	}
	return Known(value)
}

// Get returns the value, or why it is not known.
func (f Fact[T]) Get() (T, error) { return f.value, f.Err() }

// OrZero returns the value, or the zero value if the fact is absent or unreadable. It is for
// a caller that has checked the state, or for whom knowing nothing is the safe case.
func (f Fact[T]) OrZero() T { return f.value }

// Err returns why the fact is not known, or nil.
func (f Fact[T]) Err() error {
	if f.known {
		return nil
	}
	return cmp.Or(f.err, errNotRead)
}

var errNotRead = errors.New("it has not been read")

// Known reports whether the fact has a value.
func (f Fact[T]) Known() bool { return f.known }

// Absent reports whether the thing was seen not to be there.
func (f Fact[T]) Absent() bool { return f.absent }

// Unreadable reports whether the thing may or may not be there.
func (f Fact[T]) Unreadable() bool { return !f.known && !f.absent }
