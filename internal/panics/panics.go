// Package panics catches a panic, so that it can be reported, or carried from a goroutine to the
// one that waits for it. A panic that stays in its goroutine ends the program with no result.
package panics

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// A Panic is a panic that was caught.
type Panic struct {
	value any
	place string // The function, file and line that raised it.
}

// Catch runs work, and returns its panic or nil.
func Catch(work func()) (caught *Panic) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case *Panic:
			caught = value
		default:
			caught = &Panic{value: value, place: place()}
		}
	}()
	work()
	return nil
}

// Go runs work in a goroutine. The channel gets its panic, or nil, when it has ended.
func Go(work func()) <-chan *Panic {
	done := make(chan *Panic, 1)
	go func() { done <- Catch(work) }()
	return done
}

// Resume panics again in the calling goroutine. On nil it does nothing.
func (p *Panic) Resume() {
	if p != nil {
		panic(p)
	}
}

// Error says what happened and where. It quotes only the runtime's own messages, since any other
// value may hold a secret.
func (p *Panic) Error() string {
	if err, ok := p.value.(runtime.Error); ok {
		return err.Error() + " in " + p.place
	}
	return fmt.Sprintf("panic with a value of type %T in %s", p.value, p.place)
}

// place names the first caller outside the runtime, for the function that Catch defers.
func place() string {
	const ownFrames = 3 // runtime.Callers, place and the deferred function.
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers)])
	for {
		frame, more := frames.Next()
		inRuntime := strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/runtime/")
		if !inRuntime || !more {
			return fmt.Sprintf("%s (%s:%d)", path.Base(frame.Function), path.Base(frame.File), frame.Line)
		}
	}
}
