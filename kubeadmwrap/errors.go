package kubeadmwrap

import (
	"context"
	"errors"
	"os"
	"syscall"
)

// A Code is the stable name of a kind of failure. Test for one with errors.Is.
type Code string

func (c Code) Error() string { return string(c) }

// The kinds of failure.
const (
	ErrUsage                  Code = "usage"                     // The call itself is malformed.
	ErrUntranslatable         Code = "untranslatable"            // No faithful translation exists; the error wraps a *flagmap.Refusal.
	ErrNotFound               Code = "kubeadm_not_found"         // There is no kubeadm.
	ErrCannotRun              Code = "kubeadm_cannot_run"        // It is there and cannot be started.
	ErrUnknownVersion         Code = "unknown_version"           // It does not report a version from 1.13 on.
	ErrPreflight              Code = "preflight"                 // A preflight check failed.
	ErrNoControlPlaneEndpoint Code = "no_control_plane_endpoint" // The cluster cannot take a second control plane.
	ErrNeedsConfirmation      Code = "needs_confirmation"        // kubeadm asked a question that nobody could answer.
	ErrKubeadmFailed          Code = "kubeadm_failed"            // It failed in any other way.
	ErrUnreadableOutput       Code = "unreadable_output"         // It succeeded, and what it printed was not understood.
	ErrClusterUnreachable     Code = "cluster_unreachable"       // A read from the API server failed.
	ErrTimeout                Code = "timeout"                   // The context's deadline passed.
	ErrInterrupted            Code = "interrupted"               // The context was cancelled.
	ErrSystem                 Code = "system"                    // A file, a lock or the like failed.
)

// An Error is any failure of this package or of package node. It is safe to print, log and marshal.
type Error struct {
	Code    Code
	Message string
	Hint    string // What to do about it.

	// Retryable says that the same call may pass later, with nothing changed by hand.
	Retryable bool
	// Blockers are all the reasons for which a goal is refused, if there are several. The first is this error's own.
	Blockers []*Error

	FailedChecks []string // With ErrPreflight, their names.
	Result       *Result  // Set if kubeadm ran; without its Output.
	Err          error    // The cause, if there is one.

	exitCode int
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the code and the cause.
func (e *Error) Unwrap() []error {
	if e.Err == nil {
		return []error{e.Code}
	}
	return []error{e.Code, e.Err}
}

// ExitCode returns the exit code that suits the failure: kubeadm's own if it failed, and otherwise
// 124 for a timeout, 126 if it cannot be run, 127 if it was not found, or 125.
func (e *Error) ExitCode() int {
	switch {
	case e.Code == ErrTimeout:
		return 124
	case e.Code == ErrCannotRun:
		return 126
	case e.Code == ErrNotFound:
		return 127
	case e.Result != nil && e.Result.ExitCode != 0:
		return e.Result.ExitCode
	case e.exitCode != 0:
		return e.exitCode
	}
	return 125
}

// Interrupt returns a cause for context.WithCancelCause that makes kubeadm get this signal in
// place of SIGTERM. Either way SIGKILL follows ten seconds later.
func Interrupt(signal os.Signal) error { return interrupt{signal} }

type interrupt struct{ signal os.Signal }

func (i interrupt) Error() string     { return "signal: " + i.signal.String() }
func (i interrupt) Signal() os.Signal { return i.signal }

// Stopped returns the error for a context that has ended while doing something.
func Stopped(ctx context.Context, doing string) *Error {
	const hint = "check the node before you run the call again"
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &Error{Code: ErrTimeout, Message: "timed out " + doing, Hint: "allow more time, and " + hint, Retryable: true, Err: ctx.Err()}
	}
	e := &Error{Code: ErrInterrupted, Message: "stopped " + doing + " (" + context.Cause(ctx).Error() + ")", Hint: hint, Retryable: true, Err: ctx.Err()}
	if i := (interrupt{}); errors.As(context.Cause(ctx), &i) {
		signal, _ := i.signal.(syscall.Signal)
		e.exitCode = 128 + int(signal)
	}
	return e
}
