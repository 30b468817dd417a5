package cli

import (
	"github.com/kubeadmshim/kubeadm-shim/internal/panics"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// errInternal is the code of a panic.
const errInternal kubeadmwrap.Code = "internal"

func internalError(caught *panics.Panic, hint string) *kubeadmwrap.Error {
	return &kubeadmwrap.Error{Code: errInternal, Message: "internal error: " + caught.Error(), Hint: "this is a bug in kubeadm-shim, please report it; " + hint}
}

// runToEnd runs the command and prints its outcome, even if either panics. It returns the exit code.
func (a *app) runToEnd() (code int) {
	caught := panics.Catch(func() { code = a.finish(a.run(a.args)) })
	if caught == nil {
		return code
	}
	// finish writes the object last, so none is out yet. The old reply may be what cannot be encoded.
	changed := a.reply.Changed
	a.reply = newReply()
	a.reply.Changed = changed
	return a.finish(internalError(caught, "check the node before you run the call again"))
}
