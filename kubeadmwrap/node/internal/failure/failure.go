// Package failure has the codes that the goals add to those of kubeadmwrap, and makes their errors.
// Package node exports the codes, and says what each means.
package failure

import (
	"errors"
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// The codes.
const (
	RoleMismatch     kubeadmwrap.Code = "role_mismatch"
	OtherCluster     kubeadmwrap.Code = "other_cluster"
	Partial          kubeadmwrap.Code = "partial"
	UnknownState     kubeadmwrap.Code = "unknown_state"
	NotInCluster     kubeadmwrap.Code = "not_in_cluster"
	Unhealthy        kubeadmwrap.Code = "unhealthy"
	VersionSkew      kubeadmwrap.Code = "version_skew"
	PatchesMissing   kubeadmwrap.Code = "patches_missing"
	UpgradeBlocked   kubeadmwrap.Code = "upgrade_blocked"
	CAExpiring       kubeadmwrap.Code = "ca_expiring"
	LastControlPlane kubeadmwrap.Code = "last_control_plane"
	Quorum           kubeadmwrap.Code = "quorum"
	Drift            kubeadmwrap.Code = "drift"
	Immutable        kubeadmwrap.Code = "immutable"
	RolledBack       kubeadmwrap.Code = "rolled_back"
	TrialFailed      kubeadmwrap.Code = "trial_failed"
	Busy             kubeadmwrap.Code = "busy"
	Waiting          kubeadmwrap.Code = "waiting"
	WouldRemove      kubeadmwrap.Code = "would_remove"
	BadSnapshot      kubeadmwrap.Code = "bad_snapshot"
	OperationOpen    kubeadmwrap.Code = "operation_open"
)

// New returns a failure. The hint is the way out.
func New(code kubeadmwrap.Code, message, hint string) error {
	return &kubeadmwrap.Error{Code: code, Message: message, Hint: hint, Retryable: code == Busy || code == Waiting}
}

// Usage returns the failure of a malformed call.
func Usage(message, hint string) error { return New(kubeadmwrap.ErrUsage, message, hint) }

// System returns the failure of a file or a lock. It leaves nil, and a failure that has a code, as they are.
func System(err error) error {
	if err == nil || errors.As(err, new(*kubeadmwrap.Error)) {
		return err
	}
	return &kubeadmwrap.Error{Code: kubeadmwrap.ErrSystem, Message: err.Error(), Hint: "run it as root, on a disk that has room", Err: err}
}

// Unreachable returns the failure of a read from the API server.
func Unreachable(err error) error {
	return Masked(mask.Masker{}, &kubeadmwrap.Error{
		Code:    kubeadmwrap.ErrClusterUnreachable,
		Message: "the cluster cannot be read: " + err.Error(),
		Hint:    "`kubeadm-shim status` shows what is wrong",
		Err:     err,

		Retryable: true,
	})
}

// copyOf returns a failure that can be changed. It is not for nil.
func copyOf(err error) *kubeadmwrap.Error {
	var e *kubeadmwrap.Error
	errors.As(System(err), &e)
	changed := *e
	return &changed
}

// WithHint adds another way out to a failure.
func WithHint(err error, hint string) error {
	if err == nil {
		return nil
	}
	e := copyOf(err)
	e.Hint += "; " + hint
	return e
}

type passing struct {
	error
	patience time.Duration
}

func (p passing) Unwrap() error { return p.error }

// Passing marks a failure that may go away by itself. If it is a refusal, the engine waits so long for that.
func Passing(patience time.Duration, err error) error {
	if err == nil {
		return nil
	}
	e := copyOf(err)
	e.Retryable = true
	return passing{e, patience}
}

// Patience returns how long the engine waits for a refusal to go away.
func Patience(err error) time.Duration {
	var p passing
	errors.As(err, &p)
	return p.patience
}

// Join returns the first of some refusals with all of them as its blockers, or nil if there is none.
func Join(refusals []error) error {
	if len(refusals) == 0 {
		return nil
	}
	first := copyOf(refusals[0])
	var all []*kubeadmwrap.Error
	for _, refusal := range refusals {
		e := copyOf(refusal)
		if !slices.ContainsFunc(all, func(earlier *kubeadmwrap.Error) bool { return earlier.Message == e.Message }) {
			all = append(all, e)
			first.Retryable = first.Retryable && e.Retryable
		}
	}
	if len(all) > 1 {
		first.Blockers = all
	}
	return first
}

// CameBeforeWork reports whether kubeadm, if it ran at all, ended by itself before it began its work.
func CameBeforeWork(err error) bool {
	var e *kubeadmwrap.Error
	switch {
	case !errors.As(err, &e) || WasStopped(err):
		return false
	case e.Result == nil:
		return e.Code == kubeadmwrap.ErrCannotRun
	}
	const firstSignalCode = 128
	return !e.Result.Changed && e.Result.ExitCode < firstSignalCode
}

// WasStopped reports whether the caller's time ran out, or the caller gave up.
func WasStopped(err error) bool {
	return errors.Is(err, kubeadmwrap.ErrTimeout) || errors.Is(err, kubeadmwrap.ErrInterrupted)
}

// Masked hides the secrets in a failure, such as the password in a URL that it quotes.
func Masked(m mask.Masker, err error) error {
	var e *kubeadmwrap.Error
	if !errors.As(err, &e) {
		return err
	}
	for _, each := range append(slices.Clip(e.Blockers), e) {
		each.Message = m.Text(each.Message)
		each.Hint = m.Text(each.Hint)
		each.Err = m.Cause(each.Err)
	}
	return e
}
