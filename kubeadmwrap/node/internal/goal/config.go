package goal

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// Config makes this node run a configuration, and then has the cluster store it. Its Detail is a ConfigDetail.
type Config struct {
	Options      kubeadmwrap.InitOptions
	DiscardDrift bool
	Merge, Prune bool // Keep, or remove, the stored settings that the call leaves out.
}

// ConfigDetail lists the changes to the node, and then those to what the cluster stores.
type ConfigDetail struct{ Changes []drift.Change }

func (Config) Name() string     { return journal.Config }
func (g Config) Args() []string { return g.Options.Args() }

func (g Config) Check(r Request) error {
	if g.Merge && g.Prune {
		return failure.Usage("--merge keeps the settings that are left out, and --prune removes them", "pass one of the two")
	}
	return checkInitWords(r)
}

func (g Config) Stages(f *facts.Facts, r Request, out *Report) []Stage {
	if out.refuse(cmp.Or(checkIsInCluster(f, out), checkStoredConfig(f))) {
		return nil
	}
	c, err := newChange(f, r, g.Merge)
	out.Warnings = slices.Concat(out.Warnings, c.wish.warnings, c.rendering.Warnings)
	if out.refuse(waitingIfUnreachable(err)) {
		return nil
	}
	out.Detail = ConfigDetail{slices.Concat(c.ofNode, c.ofStored)}
	g.check(c, out)
	out.outrankGuards()
	out.refuse(c.checkHealth(out))
	c.comment(out)

	backup := step.BackupBeforeChange(f.Now, []string{facts.KubeletConfig}, c.replacedDocuments())
	return []Stage{
		{Name: "back up", Steps: when(!c.isEmpty(), backup)},
		{Name: "try", Operation: &journal.Operation{Goal: journal.Config, CertDir: f.CertDir()}, OnFailure: Undo, Steps: c.trials()},
		{Name: "record", Closes: true, Record: c.record, Steps: []step.Step{step.RecordApplied{Configuration: c.applied()}}},
		{Name: "store", Steps: c.storing()},
	}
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

func (g Config) check(c change, out *Report) {
	f := c.node
	if c.ofStored != nil && !c.id.ControlPlane {
		out.refuse(failure.New(failure.RoleMismatch, "the cluster stores another configuration, and a worker cannot change that: "+listed(c.ofStored),
			"run this on a control plane first"))
		return
	}
	if !g.Merge && !g.Prune {
		out.refuse(waitingIfUnreachable(c.checkRemovesNothing()))
	}
	if c.ofNode == nil {
		return
	}
	isImmutable := out.refuse(checkKeepsData(f, c.rendering, c.changing()), checkFixedSettings(c.ofNode), checkEtcdMinor(c.ofNode))
	for _, component := range c.changing() {
		if twin := f.Twin(component); twin != "" {
			out.refuse(failure.New(failure.UnknownState, "the kubelet reads "+twin+" as "+component+" too, and may run that in place of the manifest",
				"move it out of "+facts.ManifestDir))
		}
	}
	edits, unsure, err := c.erased(c.rendering)
	if out.refuse(err) || isImmutable { // The hint for an edit would not hold for such a one.
		return
	}
	out.warnOfUnsure(unsure)
	edits = append(edits, c.erasedNames(c.ofNode)...)
	e := erasure{survey: c.survey, edits: edits, wanted: c.wish.Configuration, patchDir: c.wish.patchDir, where: "in the config file"}
	out.refuse(e.check(g.DiscardDrift, out))
}
