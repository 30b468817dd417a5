package kubeadmwrap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// failure returns the error for a run of kubeadm, or nil. kubeadm exits 1 for almost everything, so
// a few kinds are told apart by its text; any text that is not recognised is ErrKubeadmFailed.
func failure(ctx context.Context, r *Result, call *cmdline.Call) error {
	name := strings.TrimSpace("kubeadm " + call.Command.Path)
	e := &Error{Code: ErrKubeadmFailed, Message: name + " " + howItEnded(r.ExitCode) + lastWords(r.Stderr), Hint: "see stderr; -v 5 makes kubeadm say more"}
	checks, details := failedChecks(r.Stderr)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded), ctx.Err() != nil && r.ExitCode != 0:
		e = Stopped(ctx, "running "+name)
	case r.ExitCode == 0:
		return nil
	case checks != nil:
		e.Code = ErrPreflight
		e.FailedChecks = checks
		e.Message = "preflight checks failed: " + strings.Join(details, "; ")
		e.Hint = "fix what they found; to accept it as it is, name those checks in --ignore-preflight-errors"
	case strings.Contains(r.Stderr, "stable controlPlaneEndpoint address"):
		e.Code = ErrNoControlPlaneEndpoint
		e.Message = "the cluster has no control-plane endpoint, so no second control plane can join"
		e.Hint = "build the cluster with --control-plane-endpoint or the control_plane_endpoint setting"
	case strings.Contains(r.Stdout, "[y/N]") && !beganWork(r.Stdout):
		flag := "--force"
		if call.Command.Knows("yes") {
			flag = "--yes"
		}
		e.Code = ErrNeedsConfirmation
		e.Message = name + " asked for confirmation and got none; " + flag + " gives it"
		e.Hint = "pass " + flag
	}
	e.Result = r.withoutOutput()
	return e
}

func failedChecks(stderr string) (names, details []string) {
	for line := range strings.Lines(stderr) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "[ERROR "); ok {
			name, text, _ := strings.Cut(rest, "]")
			details = append(details, name+text)
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names, details
}

func howItEnded(code int) string {
	if name := unix.SignalName(syscall.Signal(code - 128)); code > 128 && name != "" {
		return "was ended by the signal " + name
	}
	return fmt.Sprintf("failed with exit code %d", code)
}

// lastWords picks from stderr the line that most likely says what went wrong.
func lastWords(stderr string) string {
	words := ""
	for line := range strings.Lines(stderr) {
		line = strings.TrimSpace(line)
		isNoise := line == "" || line == "error:" || strings.HasPrefix(line, "To see the stack trace") || strings.HasPrefix(line, "hint: ")
		hidesError := strings.HasPrefix(words, "error") && !strings.HasPrefix(line, "error")
		if !isNoise && !hidesError {
			words = line
		}
	}
	if words == "" {
		return ""
	}
	return fmt.Sprintf(": %.500s", strings.TrimPrefix(words, "error: "))
}
