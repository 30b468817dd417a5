package kubeadmwrap

import (
	"context"
	"strings"
)

// ResetOptions are the flags of `kubeadm reset`.
type ResetOptions struct {
	Force                 bool // Without it, and with nobody to ask, Reset fails with ErrNeedsConfirmation.
	Config                string
	CRISocket             string
	SkipPhases            []string
	IgnorePreflightErrors []string
	DryRun                bool
	ExtraArgs             []string
}

// Args returns the command line.
func (o ResetOptions) Args() []string {
	return command("reset").on("force", o.Force).flag("config", o.Config).flag("cri-socket", o.CRISocket).
		list("skip-phases", o.SkipPhases).list("ignore-preflight-errors", o.IgnorePreflightErrors).
		on("dry-run", o.DryRun).end(o.ExtraArgs)
}

// ResetResult says what a reset cleaned.
type ResetResult struct {
	Cleaned []string `json:"cleaned"` // The files that it deleted and the directories that it emptied, if they were there.
}

// Reset undoes init or join on this node.
func (c *Client) Reset(ctx context.Context, opts ResetOptions) (*ResetResult, error) {
	return typed[ResetResult](ctx, c, opts.Args())
}

func (o output) resetResult() *ResetResult {
	result := &ResetResult{Cleaned: []string{}}
	for line := range strings.Lines(o.text) {
		if strings.HasPrefix(strings.ToLower(line), "[reset] deleting") {
			result.Cleaned = append(result.Cleaned, strings.Fields(between(line, ": [", "]"))...)
		}
	}
	return result
}
