package goal

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// defaultPatchDir is suggested to a node that has no patches yet.
const defaultPatchDir = facts.KubernetesDir + "/patches"

// An erasure is a set of edits that a goal would take away.
type erasure struct {
	survey
	edits    []drift.Change
	wanted   render.Configuration
	patchDir string // That of the wanted patches, or "".
	where    string // Says where a setting is to be put.
}

// refusal says how to keep the edits.
func (e erasure) refusal() error {
	var ways []string
	if settings := e.asSettings(); settings != nil {
		ways = append(ways, "keep it as a setting: put "+strings.Join(settings, " and ")+" "+e.where)
	}
	if commands, dir := e.asPatches(); commands != nil {
		ways = append(ways, "keep it as a patch: run `"+strings.Join(commands, " && ")+"`, and then this again with --patches "+dir)
	}
	ways = append(ways, "if patches made it, or you write one that does: pass their directory as --patches", "let all of it go: pass --discard-drift")
	return failure.New(failure.Drift, "this would erase what was edited on this node: "+listed(e.edits), "do one of these:"+asList(ways...))
}

func listed(changes []drift.Change) string { return strings.Join(texts(changes), "; ") }

func texts[T fmt.Stringer](items []T) (all []string) {
	for _, item := range items {
		all = append(all, item.String())
	}
	return all
}

// asSettings returns the fields that would keep the edits for which there is one.
func (e erasure) asSettings() (settings []string) {
	rendering := e.node.Render(e.wanted, e.id).OrZero()
	for _, edit := range e.edits {
		_, actual, _ := e.sides(edit.Component, rendering)
		field := ""
		for _, source := range extraArgsOf {
			if source.component == edit.Component && actual.IsFlag(edit.Setting) {
				field = source.prefix + edit.Setting
			}
		}
		for _, c := range namedCertificates {
			if c.has(edit) {
				field = c.field
			}
		}
		if name, isVariable := strings.CutPrefix(edit.Setting, "env["); isVariable && edit.To != "" {
			field = extraEnvsOf(edit.Component) + "[" + name
		}
		if edit.Component == facts.Kubelet && edit.To != "" {
			field = "KubeletConfiguration." + edit.Setting
		}
		if field != "" {
			settings = append(settings, field+": "+edit.Masked().To)
		}
	}
	return settings
}

func extraEnvsOf(component string) (field string) {
	for _, source := range extraArgsOf {
		if source.component == component {
			field = strings.TrimSuffix(source.prefix, "extraArgs.") + "extraEnvs"
		}
	}
	return field
}

// asPatches returns commands that write a patch for each component, if kubeadm shows that this keeps its edits.
func (e erasure) asPatches() (commands []string, dir string) {
	dir = cmp.Or(e.patchDir, defaultPatchDir)
	rendering := e.node.Render(e.wanted, e.id).OrZero()
	present := e.node.Patches(dir).OrZero()
	for _, component := range e.components(rendering) {
		rendered, actual, _ := e.sides(component, rendering)
		edits := slices.DeleteFunc(slices.Clone(e.edits), func(edit drift.Change) bool {
			return edit.Component != component || slices.ContainsFunc(namedCertificates, func(c namedCertificate) bool { return c.has(edit) })
		})
		if len(edits) == 0 || slices.ContainsFunc(edits, func(edit drift.Change) bool { return edit != edit.Masked() }) { // A hint is shown and logged.
			continue
		}
		name := freePatchName(component, present)
		patch := drift.Patch(rendered, actual, edits)
		trial := e.wanted
		trial.Patches = map[string]string{name: patch}
		maps.Copy(trial.Patches, present)
		patched, err := e.settings(component, e.node.Render(trial, e.id).OrZero().Files[component])
		if err == nil && !slices.ContainsFunc(edits, func(edit drift.Change) bool { return !patched.Keeps(edit) }) {
			commands = append(commands, "printf %s "+cmdline.ShellQuoted(patch)+" >"+cmdline.ShellQuoted(path.Join(dir, name)))
		}
	}
	if commands != nil {
		commands = slices.Insert(commands, 0, "mkdir -p "+cmdline.ShellQuoted(dir))
	}
	return commands, dir
}

// freePatchName returns a name that kubeadm takes for a JSON patch, and applies after the usual ones.
func freePatchName(component string, present map[string]string) string {
	if component == facts.Kubelet {
		component = "kubeletconfiguration"
	}
	for n := 1; ; n++ {
		name := fmt.Sprintf("%s_kept%d+json.json", component, n)
		if _, taken := present[name]; !taken {
			return name
		}
	}
}

// check refuses to erase the edits, unless the caller lets them go.
func (e erasure) check(discard bool, out *Report) error {
	if len(e.edits) == 0 {
		return nil
	}
	if err := e.checkHistory(); err != nil && !discard {
		return waitingIfUnreachable(err)
	}
	out.Drift = e.edits
	if !discard {
		return e.refusal()
	}
	out.warn("these edits are discarded: " + listed(e.edits))
	return nil
}

func (out *Report) warnOfUnsure(unsure []drift.Change) {
	if len(unsure) > 0 {
		out.warn("these differences go, and nothing shows whether kubeadm or a person made them: " + listed(unsure))
	}
}
