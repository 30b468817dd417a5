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
	e.Err = m.Cause(e.Err)
	return err
}

// withoutOutput returns a copy of the result that is safe to put in an Error.
func (r *Result) withoutOutput() *Result {
	safe := *r
	safe.Output = ""
	return &safe
}
