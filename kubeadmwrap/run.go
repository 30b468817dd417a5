package kubeadmwrap

import (
	"context"
	"io"
	"strings"
	"sync"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// A Result is what came of a call.
type Result struct {
	*Plan
	ExitCode int

	// Changed is false for a read, a dry run, and a failure before kubeadm began its work.
	Changed bool

	// Stdout and Stderr have their secrets masked. Each keeps 4 MiB, head and tail.
	Stdout, Stderr string

	// Output is stdout as kubeadm wrote it, secrets included. It is empty in the Result of an Error.
	Output string
}

// Run translates and runs any kubeadm command. The result is never nil; with an error, which is an
// *Error, it holds as much as was found out.
//
// When the context ends, kubeadm gets SIGTERM, and SIGKILL ten seconds later.
func (c *Client) Run(ctx context.Context, args ...string) (*Result, error) {
	return c.run(ctx, args, planOptions{})
}

func (c *Client) run(ctx context.Context, args []string, opts planOptions) (*Result, error) {
	p, err := c.plan(ctx, args, opts)
	r := &Result{Plan: p}
	if err != nil || p.NoOp {
		return r, err
	}

	call := cmdline.Parse(p.args)
	stdout, stderr := &capture{limit: captureLimit}, &capture{limit: captureLimit}
	cmd := Command{Args: p.args, Config: p.config, Stdout: stdout, Stderr: stderr}
	canBeAsked := c.Progress != nil && prompts(call)
	if canBeAsked || namesStdin(p.args) {
		cmd.Stdin = c.Stdin
	}
	if c.Progress != nil {
		shared := &lockedWriter{w: c.Progress}
		shownOut := p.masker.Writer(shared)
		shownErr := p.masker.Writer(shared)
		defer shownOut.Close()
		defer shownErr.Close()
		cmd.Stderr = io.MultiWriter(stderr, shownErr)
		if !onlyReads(call) { // What a read prints is no progress.
			cmd.Stdout = io.MultiWriter(stdout, shownOut)
		}
	}

	if p.emulate != "" {
		err = viewConfig(ctx, p.args, stdout)
	} else {
		r.ExitCode, err = c.start(ctx, p, cmd)
	}
	r.Output = stdout.String()
	r.Stdout = p.masker.Text(r.Output)
	r.Stderr = p.masker.Text(stderr.String())
	if stdout.dropped > 0 || stderr.dropped > 0 {
		p.Warnings = append(p.Warnings, "kubeadm printed more than 4 MiB; only the head and the tail are kept")
	}
	if err != nil {
		return r, maskError(p.masker, err)
	}
	r.Changed = !p.DryRun && !onlyReads(call) && (r.ExitCode == 0 || beganWork(r.Stdout))
	return r, failure(ctx, r, call)
}

// onlyReads reports whether the call leaves the node and the cluster as they are.
func onlyReads(call *cmdline.Call) bool {
	switch command := call.Command; {
	case call.On("help", "print-manifest"):
		return true
	case command.Is("config migrate"):
		return call.Get("new-config") == ""
	case command.Is("init phase upload-certs"):
		return !call.On("upload-certs", "experimental-upload-certs")
	case command.IsGroup():
		return !command.Is("init", "join", "reset", "upgrade apply", "upgrade node")
	}
	return call.Command.Is("version", "help", "completion", "token list", "token generate", "config images list", "config print *",
		"config print-default", "config validate", "config view", "upgrade plan", "upgrade diff", "kubeconfig user", "alpha kubeconfig user",
		"certs check-expiration", "alpha certs check-expiration", "certs certificate-key", "alpha certs certificate-key",
		"init phase show-join-command", "init phase wait-control-plane", "join phase wait-control-plane", "reset phase preflight")
}

func prompts(call *cmdline.Call) bool {
	return call.Command.Is("reset", "reset phase preflight", "upgrade apply", "upgrade apply phase preflight", "alpha selfhosting pivot") &&
		!call.On("force", "yes")
}

// beganWork reports whether kubeadm announced any step beyond looking and checking.
func beganWork(stdout string) bool {
	for line := range strings.Lines(stdout) {
		step, _, isStep := strings.Cut(line, "] ")
		switch step {
		case "[init", "[preflight", "[discovery", "[upgrade", "[upgrade/config", "[upgrade/preflight", "[upgrade/version", "[upgrade/versions", "[upgrade/health", "[upgrade/confirm":
		case "[reset":
			if strings.Contains(line, "] Stopping") || strings.Contains(line, "] Deleting") {
				return true
			}
		default:
			isOtherStep := isStep && strings.HasPrefix(step, "[")
			if isOtherStep || strings.Contains(line, " renewed") || strings.Contains(line, " deleted") {
				return true
			}
		}
	}
	return false
}

type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}
