package cli

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/printable"
	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/sarif"
	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/scan"
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

const errFindings kubeadmwrap.Code = "findings"

func checkCommand() command {
	return command{
		name:     "check",
		operands: "{PATH... | --node}",
		summary:  "Find what a release breaks, in a repository or on this node",
		details:  "It exits 1 if something is removed. A comment with `kubeadm-shim: ignore` silences its line.",
		examples: []string{
			"kubeadm-shim check --to 1.37 salt/ scripts/",
			"kubeadm-shim check --to 1.37 --diff .",
			"kubeadm-shim check --node --to 1.36",
		},
		printsText:  true,
		extraFormat: "sarif",
		setUp: func(a *app, flags *pflag.FlagSet) action {
			c := &check{app: a}
			flags.StringVar(&c.to, "to", "", "the kubeadm `version` (default: the installed one)")
			flags.BoolVar(&c.strict, "strict", false, "exit 1 for what is only deprecated too, and for a file that cannot be read")
			flags.BoolVar(&c.fix, "fix", false, "rewrite what is certain")
			flags.BoolVar(&c.diff, "diff", false, "print what --fix would change, and change nothing")
			flags.BoolVar(&c.node, "node", false, "check this node and its cluster's stored configuration, one minor release after another")
			return c.run
		},
	}
}

type check struct {
	*app
	to                      string
	strict, fix, diff, node bool

	diffs map[string]string // By file that is, or would be, fixed.
}

type checkResult struct {
	*scan.Report
	Fixed []string `json:"fixed"`
	Diff  string   `json:"diff"`

	saysWhy bool // The text says why --fix has left each finding alone.

	// Of --node.
	Steps  []nodeStep `json:"steps,omitzero"`
	Backup string     `json:"backup,omitempty"`
}

func (c *check) run(ctx context.Context, paths []string) error {
	switch {
	case c.node && len(paths) > 0:
		return usageError("--node takes no path", "check the repository in a call of its own")
	case !c.node && len(paths) == 0:
		return usageError("check needs a path, or --node", "for example: kubeadm-shim check --to 1.37 .")
	case c.diff && c.format == "sarif":
		return usageError("SARIF has no place for --diff", "use --format text or json")
	}
	table, err := c.table(ctx, c.to)
	if err != nil {
		return err
	}
	result := checkResult{Fixed: []string{}}
	if c.node {
		err = c.checkNode(ctx, table, &result)
	} else {
		result.Report, err = c.report(ctx, table, paths)
	}
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(c.diffs)) {
		result.Diff += c.diffs[path]
		if !c.diff {
			result.Fixed = append(result.Fixed, path)
		}
	}
	c.reply.Result = result
	c.reply.Changed = len(result.Fixed) > 0
	c.reply.Comment = summary(result, table.Version())
	return cmp.Or(c.print(result), c.verdict(result))
}

// verdict returns what makes the command exit 1, or nil.
func (c *check) verdict(result checkResult) error {
	fails := func(f scan.Finding) bool { return c.strict || f.Severity == scan.Removed }
	isUnreadable := func(gap scan.Gap) bool { return gap.Unreadable }
	switch {
	case slices.ContainsFunc(result.Findings, fails):
		return errFound{&kubeadmwrap.Error{Code: errFindings, Message: c.reply.Comment, Hint: "each finding has its fix"}}
	case c.strict && slices.ContainsFunc(result.NotChecked, isUnreadable):
		return errFound{&kubeadmwrap.Error{Code: errFindings, Message: c.reply.Comment, Hint: "a file could not be read; see not_checked"}}
	}
	return nil
}

// print writes every format but JSON. A diff for a program keeps its bytes.
func (c *check) print(result checkResult) error {
	switch {
	case c.format == formatJSON:
		return nil
	case c.format == "sarif":
		return c.printVerbatim(string(printable.JSON(sarif.Of(result.Report, buildVersion()), "  ")))
	case c.diff && isTerminal(c.stdout):
		return c.printVerbatim(printable.Lines(result.Diff))
	case c.diff:
		return c.printVerbatim(result.Diff)
	}
	coloured := isTerminal(c.stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	result.saysWhy = c.fix
	text := findingsText(result, coloured)
	if len(result.Steps) > 0 {
		text = stepsText(result, coloured)
	}
	return c.printVerbatim(text + c.reply.Comment + "\n")
}

func (c *check) report(ctx context.Context, table flagmap.Table, paths []string) (*scan.Report, error) {
	limitHeap()
	var fix scan.Fixer
	if c.fix || c.diff {
		fix = c.applyFix
		c.diffs = map[string]string{}
	}
	report, err := scan.Paths(ctx, table, paths, fix)
	switch {
	case ctx.Err() != nil:
		return nil, kubeadmwrap.Stopped(ctx, "checking")
	case err != nil:
		return nil, usageError(strings.TrimPrefix(err.Error(), "lstat "), "check the path")
	}
	return report, nil
}

func (c *check) applyFix(path string, before, after []byte) (written bool, err error) {
	diff := ""
	if c.diff {
		diff = udiff.Unified(path, path, string(before), string(after))
	} else if err := replaceFile(path, after); err != nil {
		return false, err
	}
	c.diffs[path] = diff
	return !c.diff, nil
}
