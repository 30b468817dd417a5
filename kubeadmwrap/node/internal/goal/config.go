package goal

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// Config makes this node run a configuration, and then has the cluster store it. Its Detail is a ConfigDetail.
type Config struct {
	Options      kubeadmwrap.InitOptions
	DiscardDrift bool
	Merge, Prune bool // Keep, or remove, the stored settings that the call leaves out.

	hasRecorded bool // This run has brought the shim's own records up to date.
}

const configHolds = "This node runs that configuration, and the cluster stores it"

// ConfigDetail lists the changes to the node, and then those to what the cluster stores.
type ConfigDetail struct{ Changes []drift.Change }

func (Config) Name() string     { return "config" }
func (g Config) Args() []string { return g.Options.Args() }

func (g Config) Decide(f *facts.Facts, r Request) Plan {
	if err := checkInitWords(r); err != nil {
		return Plan{}.refuse(err)
	}
	if g.Merge && g.Prune {
		return Plan{}.refuse(failure.Usage("--merge keeps the settings that are left out, and --prune removes them", "pass one of the two"))
	}
	if f.Journal.Change != nil {
		return undoInterrupted(f, func(after *facts.Facts) Plan { return g.Decide(after, r) })
	}
	if receipt, isValid := f.ValidReceipt(g.essentials(r)); isValid {
		return Plan{Warnings: receipt.Warnings, Report: Report{State: Complete, Detail: ConfigDetail{}}}.holds(configHolds)
	}
	p := awaitStoredConfig(planFor(f), f)
	if p.Refusal != nil {
		return p
	}
	c, err := newChange(f, r, g.Merge)
	p.Warnings = slices.Concat(p.Warnings, c.wish.warnings, c.rendering.Warnings)
	if err != nil {
		return p.refuseOrWait(err)
	}
	p.Detail = ConfigDetail{slices.Concat(c.ofNode, c.ofStored)}
	p = g.check(p, c)
	if p.Refusal != nil {
		return p
	}
	p = c.addSteps(p)
	if c.isEmpty() && p.Refusal == nil && p.State == Complete {
		return g.withReceipt(p, f, r)
	}
	return p
}

// essentials returns what tells one call from another.
func (g Config) essentials(r Request) any {
	return []any{r.Args, r.Config, r.WorkDir, r.Kubeadm, g.Merge, g.Prune}
}

// withReceipt is for a plan that changes nothing. If that updates the shim's records, the receipt has to come after them.
func (g Config) withReceipt(p Plan, f *facts.Facts, r Request) Plan {
	if p.Steps == nil {
		if receipt, ok := f.NewReceipt(g.essentials(r), p.Warnings); ok {
			p.Steps = []step.Step{step.KeepReceipt{Receipt: receipt}}
		}
	} else if !g.hasRecorded {
		g.hasRecorded = true
		p.Next = func(after *facts.Facts, err error) Plan {
			if err != nil {
				return Plan{Failure: err}
			}
			return g.Decide(after, r)
		}
	}
	return p
}

// checkInitWords takes all that init does, so that one call may serve both goals.
func checkInitWords(r Request) error {
	call := cmdline.Parse(r.Args)
	if operands := call.Operands(); operands != nil {
		return failure.Usage(fmt.Sprintf("ensure config does not take %q", operands[0]), "name a file with --config")
	}
	for _, arg := range call.Args {
		setsField := slices.ContainsFunc(clusterFlags, func(c clusterFlag) bool { return c.flag == arg.Flag })
		if arg.Flag != "" && !setsField && !call.Command.Knows(arg.Flag) {
			return failure.Usage("--"+arg.Flag+" is no flag of `kubeadm init`", "a component's own flags go in the config file, as extraArgs")
		}
	}
	return r.KubeadmErr
}

func (g Config) check(p Plan, c change) Plan {
	f := c.node
	if c.ofStored != nil && !c.id.ControlPlane {
		return p.refuse(failure.New(failure.RoleMismatch, "the cluster stores another configuration, and a worker cannot change that: "+listed(c.ofStored),
			"run this on a control plane first"))
	}
	if !g.Merge && !g.Prune {
		if err := c.checkRemovesNothing(); err != nil {
			return p.refuseOrWait(err)
		}
	}
	if c.ofNode == nil {
		return p
	}
	if err := cmp.Or(checkKeepsData(f, c.rendering, c.changing()), checkFixedSettings(c.ofNode), checkEtcdMinor(c.ofNode)); err != nil {
		return p.refuse(err)
	}
	for _, component := range c.changing() {
		if twin := f.Twin(component); twin != "" {
			return p.refuse(failure.New(failure.UnknownState, "the kubelet reads "+twin+" as "+component+" too, and may run that in place of the manifest",
				"move it out of "+facts.ManifestDir))
		}
	}
	edits, unsure, err := c.erased(c.rendering)
	if err != nil {
		return p.refuse(err)
	}
	p.warnOfUnsure(unsure)
	edits = append(edits, c.erasedNames(c.ofNode)...)
	e := erasure{survey: c.survey, edits: edits, wanted: c.wish.Configuration, patchDir: c.wish.patchDir, where: "in the config file"}
	return e.guard(p, g.DiscardDrift)
}
