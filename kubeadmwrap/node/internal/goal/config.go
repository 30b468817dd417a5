package goal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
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

	Files map[string]string // The content of named files, by their paths.
	Force bool              // Restart a component onto an edit that can be neither tried nor undone.

	isPartOfAnother bool // That goal says itself what the other nodes have to do.
}

// ConfigDetail lists the changes to the node, and then those to what the cluster stores.
type ConfigDetail struct{ Changes []drift.Change }

func (Config) Name() string     { return journal.Config }
func (g Config) Args() []string { return g.Options.Args() }

func (g Config) Check(r Request) error {
	if g.Merge && g.Prune {
		return failure.Usage("--merge keeps the settings that are left out, and --prune removes them", "pass one of the two")
	}
	return cmp.Or(g.checkGivenFiles(), checkInitWords(r))
}

func (g Config) Stages(f *facts.Facts, r Request, out *Report) []Stage {
	if out.refuse(checkIsInCluster(f, out)) {
		return nil
	}
	if err := checkStoredConfig(f); err != nil {
		return g.stagesWithoutCluster(f, err, out)
	}
	c, err := g.newChange(f, r)
	out.Warnings = slices.Concat(out.Warnings, c.wish.warnings, c.rendering.Warnings)
	if out.refuse(waitingIfUnreachable(err)) {
		return nil
	}
	out.Detail = ConfigDetail{slices.Concat(c.ofNode, c.files.describe(), c.ofStored)}
	backup := c.files.backup(f, c.replacedDocuments())
	g.check(c, out)
	trial := c.trial(backup.Dir, g.Force, out)
	out.outrankGuards()
	out.refuse(c.checkHealth(out))
	c.comment(out)
	if !g.isPartOfAnother {
		out.NextSteps = append(out.NextSteps, c.forOtherNodes()...)
	}

	return []Stage{
		{Name: "back up", Steps: when(!c.isEmpty(), backup)},
		{Name: "trial", Steps: trial},
		{Name: "try", Operation: changeOperation(f), OnFailure: Undo, Steps: c.swaps()},
		{Name: "record", Closes: true, Record: c.record, Steps: []step.Step{step.RecordApplied{Configuration: c.applied()}}},
		disarming("the same command"),
		{Name: "store", Steps: c.storing()},
		{Name: "look back", Late: c.noteApproval},
	}
}

// configure returns the stages of a change that another goal makes on its way, beside the stored settings.
func configure(f *facts.Facts, r Request, out *Report, files map[string]string, edit func(cluster document.Document)) []Stage {
	g := Config{Merge: true, Files: files, Force: true, isPartOfAnother: true} // Those goals check their files themselves.
	r = r.with(g.Args())
	r.edit = edit
	if out.refuse(r.KubeadmErr) {
		return nil
	}
	return g.Stages(f, r, out)
}

func changeOperation(f *facts.Facts) *journal.Operation {
	return &journal.Operation{Goal: journal.Config, CertDir: f.CertDir()}
}

// stagesWithoutCluster mends the named files of a control plane that is down, for which no stored setting is needed.
func (g Config) stagesWithoutCluster(f *facts.Facts, silence error, out *Report) []Stage {
	files, _ := g.findFileChanges(f, f.With(g.Files))
	files = slices.DeleteFunc(files, func(c fileChange) bool { return f.Component(c.Component).Fault() == nil })
	if len(files) == 0 {
		out.refuse(silence)
		return nil
	}
	if !g.Force {
		out.refuse(files.checkWayBack(f))
	}
	var swaps []step.Step
	for _, component := range changeOrder {
		swaps = append(swaps, when(len(files.of(component)) > 0, files.reconfigure(component))...)
	}
	out.Detail = ConfigDetail{files.describe()}
	out.Would = "Would restart what is down with its named files, and then make what is asked for"
	out.GoesOn = true
	return []Stage{
		{Name: "back up", Steps: []step.Step{files.backup(f, nil)}},
		{Name: "try", Operation: changeOperation(f), OnFailure: Undo, Steps: append(swaps, awaitWorkingNode)},
		{Name: "record", Closes: true},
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
			return failure.Usage("--"+strings.TrimLeft(arg.Flag, "-")+" is no flag of `kubeadm init`",
				"a component's own flags go in the config file, as extraArgs; a component whose settings or named files have changed is restarted unasked")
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
	out.refuse(g.checkAreNamed(c.after), c.checkQuota())
	if c.ofNode == nil {
		return
	}
	isImmutable := out.refuse(checkKeepsData(f, c.rendering, c.changing()), checkKeepsTokens(f, c.after), checkFixedSettings(c.ofNode), checkEtcdMinor(c.ofNode))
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
