package kubeadmwrap

import (
	"errors"

	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
)

// maskError hides the secrets in the texts and the cause of an *Error, and returns err.
func maskError(m mask.Masker, err error) error {
	var e *Error
	if !errors.As(err, &e) {
		return err
	}
	e.Message = m.Text(e.Message)
	e.Hint = m.Text(e.Hint)
	if cause := e.Err; cause != nil {
		if text := m.Text(cause.Error()); text != cause.Error() {
			e.Err = &maskedCause{text: text, cause: func() error { return cause }}
		}
	}
	return err
}

// A maskedCause stands in for an error whose text holds a secret. errors.Is and errors.As still
// find that error; fmt and encoding/json cannot look inside a function.
type maskedCause struct {
	text  string
	cause func() error
}

func (m *maskedCause) Error() string { return m.text }
func (m *maskedCause) Unwrap() error { return m.cause() }

// withoutOutput returns a copy of the result that is safe to put in an Error.
func (r *Result) withoutOutput() *Result {
	safe := *r
	safe.Output = ""
	return &safe
}
