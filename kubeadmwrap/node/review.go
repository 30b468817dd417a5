package node

import (
	"context"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
)

// Review checks for a release what an upgrade of this node reads: the cluster's stored
// configuration, CoreDNS, the kubelet's flags and drop-ins, the manifests and the machine. Blockers would stop kubeadm
// or a component there, or on the way; deprecated settings still work. EnsureUpgrade refuses any blocker.
func (n *Node) Review(ctx context.Context, table flagmap.Table) (blockers, deprecated []flagmap.Problem, err error) {
	plan, err := n.PlanUpgrade(ctx, table)
	if err != nil {
		return nil, nil, err
	}
	return plan.Blockers, plan.Deprecated, nil
}

// An UpgradeStep is what stands between a node and one release.
type UpgradeStep struct {
	To         flagmap.Version
	Blockers   []flagmap.Problem
	Deprecated []flagmap.Problem
	Risks      []flagmap.Problem // The upgrade, or a client after it, may fail for them.
}

// An UpgradePlan is the whole way to a release, and its steps.
type UpgradePlan struct {
	UpgradeStep
	Steps []UpgradeStep // One for each minor release on the way. A problem is listed at the first that it concerns.
}

// PlanUpgrade is Review, step by step.
func (n *Node) PlanUpgrade(ctx context.Context, table flagmap.Table) (*UpgradePlan, error) {
	f, _, err := n.observe(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	reviews, areSteps, err := goal.Route(f, table)
	if err != nil {
		return nil, err
	}
	plan := &UpgradePlan{UpgradeStep: UpgradeStep{To: table.Version()}}
	for _, r := range reviews {
		plan.Blockers = slices.Concat(plan.Blockers, r.Blockers)
		plan.Deprecated = slices.Concat(plan.Deprecated, r.Deprecated)
		plan.Risks = slices.Concat(plan.Risks, r.Risks)
		if areSteps {
			plan.Steps = append(plan.Steps, UpgradeStep{r.Table.Version(), r.Blockers, r.Deprecated, r.Risks})
		}
	}
	return plan, nil
}

// FixBlockers rewrites, after a backup, the stored settings and this node's kubelet flags that block the next
// step on the way to a release, where the running release takes the result too. It restarts nothing.
// It returns a unified diff for each file or "configmap/NAME" that it fixes, or under Test would fix.
func (n *Node) FixBlockers(ctx context.Context, table flagmap.Table) (diffs map[string]string, _ *Outcome, _ error) {
	result, err := n.ensure(ctx, goal.Fix{To: table})
	detail, _ := result.Detail.(goal.FixDetail)
	diffs = map[string]string{}
	for _, r := range detail.Rewrites {
		diffs[r.Path] = mask.Masker{}.Text(udiff.Unified(r.Path, r.Path, r.Before, r.After))
	}
	return diffs, outcomeOf(result), err
}
