package cli

import (
	"context"
	"errors"
	"io"
	"strings"
	"syscall"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/calllog"
	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/printable"
	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/settings"
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/panics"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

const prefix = "kubeadm-shim: "

// dropIn becomes kubeadm, or says why it cannot and returns the exit code.
func dropIn(stderr io.Writer, args []string) int {
	var code int
	var err error
	caught := panics.Catch(func() { code, err = execKubeadm(stderr, args) })
	if caught != nil {
		err = internalError(caught, "KUBEADM_SHIM_MODE=off passes calls on unread")
	}
	if err != nil {
		failure := asError(err)
		printError(stderr, failure)
		return failure.ExitCode()
	}
	return code
}

// execKubeadm translates the call and replaces this process by kubeadm.
func execKubeadm(stderr io.Writer, args []string) (int, error) {
	s, warnings, err := settings.Load()
	printWarnings(stderr, warnings)
	if err != nil {
		return 0, err
	}
	limitHeap()
	client := s.Client()
	client.OnPlan = func(p *kubeadmwrap.Plan) {
		announce(stderr, s, p)
		if err := calllog.Append(s.LogFile.Value, s.ClientMode(), p); err != nil && !s.IsQuiet() {
			printWarnings(stderr, []string{err.Error()})
		}
	}
	return client.Exec(context.Background(), args...)
}

// rawStderr is stderr without the signal that os.Stderr raises when its reader has gone, which
// would keep kubeadm from running at all.
type rawStderr struct{}

func (rawStderr) Write(p []byte) (int, error) {
	n, err := syscall.Write(syscall.Stderr, p)
	return max(n, 0), err
}

// announce prints a line for each translation and each warning of a plan that goes ahead.
func announce(w io.Writer, s settings.Settings, p *kubeadmwrap.Plan) {
	observing := s.ClientMode() == kubeadmwrap.ModeObserve
	if p.Problems != nil && !observing {
		return
	}
	if !s.IsQuiet() {
		var text strings.Builder
		for _, change := range p.Changes {
			text.WriteString(prefix)
			if observing {
				text.WriteString("would translate: ")
			}
			text.WriteString(change.String() + "\n")
		}
		for _, problem := range p.Problems {
			text.WriteString(prefix + "would refuse: " + problem.String() + "\n")
		}
		if text.Len() > 0 {
			_, _ = io.WriteString(w, text.String())
		}
	}
	printWarnings(w, p.Warnings)
}

func printWarnings(w io.Writer, warnings []string) {
	for _, warning := range warnings {
		_, _ = io.WriteString(w, prefix+"warning: "+printable.Lines(warning)+"\n")
	}
}

func printError(w io.Writer, err *kubeadmwrap.Error) {
	lines := []string{prefix + err.Message}
	var refusal *flagmap.Refusal
	if err.Code == kubeadmwrap.ErrUntranslatable && errors.As(err, &refusal) {
		lines = []string{prefix + "refused for kubeadm " + refusal.Version.String() + "; nothing was run"}
		for _, p := range refusal.Problems {
			lines = append(lines, "  "+p.String(), "    hint: "+p.Hint)
		}
	} else if err.Hint != "" {
		lines = append(lines, "  hint: "+err.Hint)
	}
	for _, other := range blockersOf(err)[1:] {
		lines = append(lines, prefix+"also: "+other.Message, "  hint: "+other.Hint)
	}
	_, _ = io.WriteString(w, printable.Lines(strings.Join(lines, "\n"))+"\n")
}

// blockersOf returns a failure, and after it the other reasons for which its goal is refused.
func blockersOf(err *kubeadmwrap.Error) []*kubeadmwrap.Error {
	return append([]*kubeadmwrap.Error{err}, err.Blockers[min(1, len(err.Blockers)):]...)
}

func asError(err error) *kubeadmwrap.Error {
	failure := &kubeadmwrap.Error{Code: kubeadmwrap.ErrSystem, Message: err.Error(), Err: err}
	errors.As(err, &failure)
	return failure
}
