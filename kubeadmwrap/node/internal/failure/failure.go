// Package failure has the codes that the goals add to those of kubeadmwrap, and makes their errors.
// Package node exports the codes, and says what each means.
package failure

import (
	"errors"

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
	Busy             kubeadmwrap.Code = "busy"
	WouldRemove      kubeadmwrap.Code = "would_remove"
	BadSnapshot      kubeadmwrap.Code = "bad_snapshot"
)

// New returns a failure. The hint is the way out.
func New(code kubeadmwrap.Code, message, hint string) error {
	return &kubeadmwrap.Error{Code: code, Message: message, Hint: hint}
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
	})
}

// WithHint adds another way out to a failure.
func WithHint(err error, hint string) error {
	var e *kubeadmwrap.Error
	if errors.As(System(err), &e) {
		return &kubeadmwrap.Error{Code: e.Code, Message: e.Message, Hint: e.Hint + "; " + hint, Err: e.Err}
	}
	return nil
}

// Besides adds the cause and the remedy of a second failure to a first, whose code stays.
func Besides(first, second error) error {
	var a, b *kubeadmwrap.Error
	if !errors.As(first, &a) || !errors.As(second, &b) {
		return first
	}
	return &kubeadmwrap.Error{Code: a.Code, Message: a.Message + "\nBesides, " + b.Message, Hint: a.Hint + "\nBesides: " + b.Hint, Err: a.Err}
}

// WasStopped reports whether the caller's time ran out, or the caller gave up.
func WasStopped(err error) bool {
	return errors.Is(err, kubeadmwrap.ErrTimeout) || errors.Is(err, kubeadmwrap.ErrInterrupted)
}

// Masked hides the secrets in a failure, such as the password in a URL that it quotes.
func Masked(m mask.Masker, err error) error {
	var e *kubeadmwrap.Error
	if errors.As(err, &e) {
		e.Message = m.Text(e.Message)
		e.Hint = m.Text(e.Hint)
		e.Err = m.Cause(e.Err)
	}
	return err
}
