package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/printable"
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// errFound is for a command that worked and found something wrong, which its text reports.
type errFound struct{ what *kubeadmwrap.Error }

func (e errFound) Error() string { return e.what.Message }

// printVerbatim prints what is the same in every format, or is a format of its own: help, a script, a file.
func (a *app) printVerbatim(text string) error {
	a.format = formatText
	if _, err := io.WriteString(a.stdout, text); err != nil {
		return &kubeadmwrap.Error{Code: kubeadmwrap.ErrSystem, Message: err.Error(), Hint: "check where stdout leads", Err: err}
	}
	return nil
}

// finish prints the reply, and returns the exit code.
func (a *app) finish(err error) int {
	if a.format != formatJSON && a.reply.text != "" {
		err = cmp.Or(a.printVerbatim(printable.Lines(a.reply.text)), err)
	}
	failure := a.reply.complete(err, mask.Masker{}.WithArgs(a.args))
	if a.format == formatJSON {
		return a.printObject()
	}

	isReported := errors.As(err, new(errFound))
	if errors.Is(err, kubeadmwrap.ErrKubeadmFailed) && !isTerminal(a.stderr) { // A terminal has had it as progress.
		_, _ = io.WriteString(a.stderr, printable.Lines(a.reply.Stderr))
	}
	printWarnings(a.stderr, slices.DeleteFunc(a.reply.Warnings, func(w string) bool { return strings.Contains(a.reply.text, "next: "+w) }))
	if failure != nil && !isReported {
		printError(a.stderr, failure)
	}
	return a.reply.ExitCode
}

func (a *app) printObject() (exitCode int) {
	if _, err := a.stdout.Write(printable.JSON(a.reply, "  ")); err != nil {
		fmt.Fprintf(a.stderr, "%scannot write the result to stdout: %v\n  the outcome was: %s\n", prefix, errors.Unwrap(err), a.reply.Comment)
		return cmp.Or(a.reply.ExitCode, 125)
	}
	return a.reply.ExitCode
}

// complete adds the outcome to the reply, and masks its messages, which may quote any word of the call.
func (r *reply) complete(err error, masker mask.Masker) (failure *kubeadmwrap.Error) {
	r.OK = err == nil
	r.Comment = masker.Text(r.Comment)
	r.Warnings = append([]string{}, r.Warnings...)
	for i, warning := range r.Warnings {
		r.Warnings[i] = masker.Text(warning)
	}
	if err == nil {
		return nil
	}

	failure = asError(err)
	r.ExitCode = failure.ExitCode()
	var found errFound
	if errors.As(err, &found) {
		failure = found.what
		r.ExitCode = 1
	}
	r.Error = &errorReply{Retryable: failure.Retryable, FailedChecks: failure.FailedChecks}
	for _, e := range blockersOf(failure) {
		e.Message = masker.Text(e.Message)
		e.Hint = masker.Text(e.Hint)
		r.Error.Blockers = append(r.Error.Blockers, blockerReply{e.Code, e.Message, e.Hint})
	}
	r.Error.blockerReply = r.Error.Blockers[0]
	r.Comment = failure.Message
	var refusal *flagmap.Refusal
	if errors.As(failure, &refusal) {
		r.Error.Problems = refusal.Problems
	}
	return failure
}
