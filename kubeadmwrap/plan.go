package kubeadmwrap

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/locate"
	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
)

// A Plan is what a call comes to on one kubeadm. It is safe to print, log and marshal.
type Plan struct {
	Kubeadm  Kubeadm
	Given    []string // The call as it was made.
	Args     []string // What kubeadm gets; nil if it does not run.
	Changes  []flagmap.Change
	Warnings []string

	// Problems say why the call is refused. In ModeObserve they, like Changes, are only a report.
	Problems []flagmap.Problem

	NoOp   bool // There is nothing to do on this release.
	DryRun bool

	*unprinted `json:"-" yaml:"-"`
}

// unprinted keeps a plan's secrets from fmt, which prints unexported fields too. It shows a nested
// pointer as an address, except that under a wrong verb such as %s it follows one; so there are two.
type unprinted struct{ *unmasked }

// unmasked is what it takes to carry a plan out.
type unmasked struct {
	program  *locate.Kubeadm
	args     []string
	emulate  string
	original input  // The caller's config file.
	config   []byte // What kubeadm reads in its place.
	masker   mask.Masker
}

func newPlan(k Kubeadm) *Plan {
	return &Plan{Kubeadm: k, unprinted: &unprinted{&unmasked{}}}
}

// ConfigDiff returns the changes to the config file as a unified diff, with secrets masked.
func (p *Plan) ConfigDiff() string {
	if p.unprinted == nil || p.config == nil {
		return ""
	}
	name := p.original.path
	before := strings.ReplaceAll(string(p.original.data), "\r\n", "\n")
	if name == "" {
		name = os.DevNull
	}
	return p.masker.Text(udiff.Unified(name, configfile.Placeholder, before, string(p.config)))
}

// Plan works out what a call comes to on the installed kubeadm, and runs nothing but `version`.
// The plan is never nil; with an error it holds as much as was found out.
func (c *Client) Plan(ctx context.Context, args ...string) (*Plan, error) {
	return c.plan(ctx, args, planOptions{})
}

// PlanFor is Plan for a named release. It needs no kubeadm.
func (c *Client) PlanFor(ctx context.Context, v flagmap.Version, args ...string) (*Plan, error) {
	p := newPlan(Kubeadm{Version: v})
	return p, c.finish(p, args, c.translate(ctx, p, args, false))
}

type planOptions struct {
	lazy       bool // Do not detect the version unless the translation depends on it.
	structured bool // Ask for structured output where the release has it.
}

func (c *Client) plan(ctx context.Context, args []string, opts planOptions) (*Plan, error) {
	p, err := c.locate()
	switch {
	case err != nil:
	case opts.lazy && (c.Mode == ModeOff || (flagmap.Unaffected(args) && !c.addsEndpoint(args))):
		p.args = args
	default:
		if err = c.detect(ctx, p); err == nil {
			err = c.translate(ctx, p, args, opts.structured)
		}
		if errors.Is(err, ErrUnknownVersion) && (c.Mode == ModeOff || c.Mode == ModeObserve) {
			p.args = args
			p.Warnings = []string{err.Error()}
			err = nil
		}
	}
	return p, c.finish(p, args, err)
}

func (c *Client) addsEndpoint(args []string) bool {
	return c.ControlPlaneEndpoint != "" && cmdline.Parse(args).Command.Under("init")
}

func (c *Client) translate(ctx context.Context, p *Plan, args []string, structured bool) error {
	if c.Mode == ModeOff {
		p.args = args
		p.DryRun = cmdline.Parse(args).On("dry-run")
		return nil
	}
	table, err := flagmap.For(p.Kubeadm.Version)
	if err != nil {
		return &Error{Code: ErrUnknownVersion, Message: "kubeadm " + err.Error(), Hint: "KUBEADM_SHIM_MODE=off passes calls on unread", Err: err}
	}
	files := &files{ctx: ctx, client: c, args: args}
	opts := configfile.Options{ReadFile: files.readConfig, ReadReferenced: files.readReferenced, ListDir: files.listDir, SocketWorks: files.socketWorks, WorkDir: files.workDir}

	var out configfile.Result
	switch c.Mode {
	case "", ModeTranslate:
	case ModeObserve, ModeStrict:
		// What the caller wrote is checked alone, without what the client's own fields add.
		out, err = configfile.Translate(table, args, opts)
	default:
		return &Error{Code: ErrUsage, Message: "unknown mode " + string(c.Mode), Hint: "use translate, observe, strict or off"}
	}
	switch {
	case c.Mode == ModeObserve:
		p.Problems = problemsOf(err)
		err = nil
		out = configfile.Result{Translation: flagmap.Translation{Args: args, Changes: out.Changes, Warnings: out.Warnings}, Secrets: out.Secrets, DryRun: out.DryRun}
	case c.Mode == ModeStrict && (err != nil || out.Changes != nil):
		err = &flagmap.Refusal{Version: table.Version(), Problems: slices.Concat(problemsOf(err), strictProblems(out.Changes))}
		out.Changes = nil
	default:
		opts.ControlPlaneEndpoint = c.ControlPlaneEndpoint
		opts.SecretsInConfig = c.SecretsInConfig
		out, err = configfile.Translate(table, args, opts)
		if err == nil && c.SecretsInConfig && out.Config != nil && files.config.path == "" {
			out.Changes = changesWithSecretsShown(table, args, opts, out.Changes)
		}
		if err == nil && structured {
			out = withStructuredOutput(table, args, opts, out)
		}
	}
	if ctx.Err() != nil {
		return Stopped(ctx, "reading the config file")
	}

	p.Changes = out.Changes
	p.Warnings = out.Warnings
	p.DryRun = out.DryRun
	p.original = files.config
	p.masker = p.masker.With(out.Secrets...)
	if err != nil {
		p.Problems = problemsOf(err)
		return err
	}
	p.args = out.Args
	p.config = out.Config
	p.NoOp = out.NoOp
	p.emulate = out.Emulate
	if p.emulate != "" {
		p.args = args
	}
	if p.config == nil && files.config.spent && p.args != nil && p.emulate == "" {
		p.args = withConfig(p.args, configfile.Placeholder)
		p.config = files.config.data
	}
	return nil
}

// changesWithSecretsShown returns the changes that the release needs. To move flags into a file only
// to hide their secrets is no translation, and the caller may never have written those flags.
func changesWithSecretsShown(table flagmap.Table, args []string, opts configfile.Options, all []flagmap.Change) []flagmap.Change {
	opts.SecretsInConfig = false
	if shown, err := configfile.Translate(table, args, opts); err == nil {
		return shown.Changes
	}
	return all
}

func problemsOf(err error) []flagmap.Problem {
	if refusal := (*flagmap.Refusal)(nil); errors.As(err, &refusal) {
		return refusal.Problems
	}
	return nil
}

func strictProblems(changes []flagmap.Change) (problems []flagmap.Problem) {
	for _, c := range changes {
		p := c.Problem()
		p.Reason += "; the mode is strict"
		problems = append(problems, p)
	}
	return problems
}

// withConfig returns args with another path for the config file.
func withConfig(args []string, path string) []string {
	call := cmdline.Parse(args)
	if call.Has("old-config") {
		call.Set("old-config", path)
	} else {
		call.Set("config", path)
	}
	return call.Words()
}

// finish masks all that the plan shows, turns a refusal into an *Error, and reports the plan.
func (c *Client) finish(p *Plan, given []string, err error) error {
	p.masker = p.masker.WithArgs(given)
	text := p.masker.Text
	p.Given = p.masker.Args(given)
	if p.args != nil && p.emulate == "" {
		p.Args = p.masker.Args(p.args)
	}
	for i := range p.Changes {
		change := &p.Changes[i]
		change.From = text(change.From)
		change.To = text(change.To)
		change.Reason = text(change.Reason)
		change.File = text(change.File)
	}
	for i := range p.Warnings {
		p.Warnings[i] = text(p.Warnings[i])
	}
	var hints []string
	for i := range p.Problems {
		problem := &p.Problems[i]
		problem.Word = text(problem.Word)
		problem.Reason = text(problem.Reason)
		problem.Hint = text(problem.Hint)
		problem.File = text(problem.File)
		hints = append(hints, problem.Hint)
		if len(p.Problems) > 1 {
			hints[i] = problem.Word + ": " + problem.Hint
		}
	}
	if problemsOf(err) != nil { // They are the plan's own, so they are masked by now.
		err = &Error{Code: ErrUntranslatable, Message: "the call " + err.Error(), Hint: strings.Join(hints, "; "), Err: err}
	} else {
		err = maskError(p.masker, err)
	}
	if c.OnPlan != nil && (err == nil || p.Problems != nil) {
		c.OnPlan(p)
	}
	return err
}
