package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/scan"
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

// A nodeStep is one minor release on the way of `check --node`.
type nodeStep struct {
	To       string         `json:"to"`
	Findings []scan.Finding `json:"findings"`
}

// checkNode fixes the node if asked, and then lists what is left.
func (c *check) checkNode(ctx context.Context, table flagmap.Table, result *checkResult) error {
	n := &node.Node{Client: *c.client(), Test: c.diff}
	if c.fix || c.diff {
		diffs, outcome, err := n.FixBlockers(ctx, table)
		c.reply.Changed = outcome.Changed && !c.diff
		c.reply.Warnings = append(c.reply.Warnings, outcome.Warnings...)
		if err != nil {
			return err
		}
		c.diffs = diffs
		if !c.diff {
			result.Backup = outcome.Backup
		}
	}
	plan, err := n.PlanUpgrade(ctx, table)
	if err != nil {
		return err
	}
	result.Report = &scan.Report{Findings: findingsOf(plan.UpgradeStep), NotChecked: []scan.Gap{}}
	result.Steps = []nodeStep{}
	for _, step := range plan.Steps {
		result.Steps = append(result.Steps, nodeStep{step.To.String(), findingsOf(step)})
	}
	if c.format != formatJSON { // The text has them among the findings.
		return nil
	}
	for _, risk := range plan.Risks {
		c.reply.Warnings = append(c.reply.Warnings, risk.Word+": "+risk.Reason)
	}
	return nil
}

func findingsOf(step node.UpgradeStep) []scan.Finding {
	findings := []scan.Finding{}
	for _, p := range step.Blockers {
		findings = append(findings, scan.NewFinding(scan.Removed, p))
	}
	for _, p := range append(step.Risks, step.Deprecated...) {
		findings = append(findings, scan.NewFinding(scan.Deprecated, p))
	}
	return findings
}

// stepsText lists the findings under the step that they concern.
func stepsText(result checkResult, coloured bool) string {
	var b strings.Builder
	b.WriteString(findingsText(checkResult{Report: &scan.Report{}, Fixed: result.Fixed}, coloured))
	for i, step := range result.Steps {
		fmt.Fprintf(&b, "Step %d, to %s: %s\n", i+1, step.To, words.Plural(len(step.Findings), "finding"))
		b.WriteString(findingsText(checkResult{Report: &scan.Report{Findings: step.Findings}}, coloured))
	}
	return b.String()
}
