package goal

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// A survey compares a node's files with what the installed kubeadm would write for it.
type survey struct {
	node   *facts.Facts
	id     render.Identity
	era    drift.Era
	stored render.Configuration // It has no patches.
}

func newSurvey(f *facts.Facts, kubeadm flagmap.Version) (survey, error) {
	stored, id := f.StoredConfiguration(), f.Identity()
	switch {
	case stored.Absent():
		return survey{}, failure.New(failure.UnknownState, "the cluster lacks a stored configuration: "+stored.Err().Error(),
			"run `kubeadm init phase upload-config all --config FILE` on a control plane")
	case stored.Unreadable():
		return survey{}, failure.Unreachable(stored.Err())
	case !id.Known():
		return survey{}, cannotCompare(id.Err())
	}
	s := survey{node: f, id: id.OrZero(), stored: stored.OrZero(), era: drift.Era{Wrote: readVersions(f, kubeadm, kubeadm).from, Renders: kubeadm}}
	if f.Journal.Upgrading() { // Some files may be of the release before, though no manifest is any more.
		s.era.Wrote = readVersions(f, kubeadm, kubeadm).beforeUpgrade()
	}
	if s.spansVersions() || !s.id.ControlPlane {
		s.id.Version = kubeadm.String()
		s.id.EtcdTag = ""
	}
	// A variable that the configuration names has not come from kubeadm's environment.
	known := []string{s.stored.Cluster, f.Applied().OrZero().Cluster}
	known = slices.AppendSeq(known, maps.Values(f.Applied().OrZero().Patches))
	s.id.ProxyEnv = slices.DeleteFunc(slices.Clone(s.id.ProxyEnv), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.Contains(strings.Join(known, "\n"), name)
	})
	return s, nil
}

func cannotCompare(cause error) error {
	return failure.New(failure.UnknownState, "this node's files cannot be compared with what kubeadm would write: "+cause.Error(), "fix that, and run this again")
}

func (s survey) spansMinors() bool { return s.era.Wrote.Minor() != s.era.Renders.Minor() }

// spansVersions reports whether the images of the node's components are not to be compared.
func (s survey) spansVersions() bool { return s.spansMinors() || s.node.Journal.Upgrading() }

// changeOrder is that in which the components take a change.
var changeOrder = append(slices.Clone(facts.StaticPods), facts.Kubelet)

// fileOf returns the file that kubeadm writes for a component.
func fileOf(component string) string {
	if component == facts.Kubelet {
		return facts.KubeletConfig
	}
	return facts.ManifestPath(component)
}

// components returns those that both the node and a rendering have. A missing manifest is left missing.
func (s survey) components(r render.Rendering) []string {
	return slices.DeleteFunc(slices.Clone(changeOrder), func(component string) bool {
		return r.Files[component] == "" || (component != facts.Kubelet && s.node.Manifest(component).Absent())
	})
}

func (s survey) settings(component, text string) (drift.Settings, error) {
	if component == facts.Kubelet {
		return drift.OfKubelet(text)
	}
	settings, err := drift.OfPod(facts.Unstamped(text))
	if err == nil && s.spansVersions() {
		settings = settings.WithoutVersion()
	}
	return settings, err
}

// sides returns a component's settings as they were rendered, and as they are.
func (s survey) sides(component string, r render.Rendering) (rendered, actual drift.Settings, _ error) {
	file := s.node.Content(fileOf(component))
	rendered, renderedErr := s.settings(component, r.Files[component])
	actual, actualErr := s.settings(component, string(file.OrZero()))
	if err := cmp.Or(file.Err(), actualErr, renderedErr); err != nil {
		return rendered, actual, cannotCompare(fmt.Errorf("%s: %w", fileOf(component), err))
	}
	return rendered, actual, nil
}

// differences returns what turns a rendering of a configuration into the component's file, but for what kubeadm itself changes.
func (s survey) differences(component string, c render.Configuration, r render.Rendering) ([]drift.Change, error) {
	if r.Files[component] == string(s.node.Content(fileOf(component)).OrZero()) {
		return nil, nil
	}
	rendered, actual, err := s.sides(component, r)
	if err != nil {
		return nil, err
	}
	var source drift.Settings
	if component == facts.Kubelet && s.spansMinors() {
		source, _ = drift.OfKubelet(c.Kubelet) // It has been rendered.
	}
	return slices.DeleteFunc(drift.Compare(component, rendered, actual), func(change drift.Change) bool {
		isForgotten := change.From == "" && source.Values[change.Setting] == change.To // The newer kubeadm has no such field.
		isHidden := strings.Contains(change.From, mask.Hidden) && change.To != ""      // The history has no secrets.
		return isForgotten || isHidden || s.era.Origin(change) == drift.ByKubeadm
	}), nil
}

// sources yields the configurations from which the node's files may have been written, the likeliest first.
func (s survey) sources() iter.Seq[render.Configuration] {
	applied := s.node.Applied()
	patchSets := []map[string]string{s.node.Patches(s.node.Journal.Patches).OrZero()}
	if applied.Known() && !maps.Equal(applied.OrZero().Patches, patchSets[0]) {
		patchSets = slices.Insert(patchSets, 0, applied.OrZero().Patches)
	}
	return func(yield func(render.Configuration) bool) {
		withPatches := func(c render.Configuration) bool {
			return !slices.ContainsFunc(patchSets, func(patches map[string]string) bool {
				c.Patches = patches
				return !yield(c)
			})
		}
		if !withPatches(s.stored) || (applied.Known() && !withPatches(applied.OrZero())) {
			return
		}
		for _, c := range slices.Backward(s.historySinceApplied()) {
			if !withPatches(c) {
				return
			}
		}
	}
}

// historySinceApplied leaves out the configurations that this node is known to have left behind.
func (s survey) historySinceApplied() []render.Configuration {
	applied := s.node.Applied().OrZero()
	isApplied := func(c render.Configuration) bool {
		return reflect.DeepEqual(c.WithoutSecrets(), applied.WithoutSecrets())
	}
	if s.stored.Cluster == applied.Cluster && s.stored.Kubelet == applied.Kubelet {
		return nil
	}
	history := s.node.History().OrZero()
	return history[slices.IndexFunc(history, isApplied)+1:]
}

// checkHistory fails if the cluster's history cannot be read. What looks like an edit may then be an earlier configuration.
func (s survey) checkHistory() error {
	switch history := s.node.History(); {
	case !history.Unreadable():
		return nil
	case s.node.ConfigMap(facts.HistoryName).Known(): // Its data is at fault.
		return cannotCompare(history.Err())
	default:
		return failure.Unreachable(history.Err())
	}
}

// edits returns, for each component, what turns the closest of the sources into its file.
func (s survey) edits() (edits []drift.Change, _ error) {
	closest := map[string][]drift.Change{}
	var renderErr error
	for source := range s.sources() {
		rendering := s.node.Render(source, s.id)
		renderErr = cmp.Or(renderErr, rendering.Err())
		for _, component := range s.components(rendering.OrZero()) {
			found, err := s.differences(component, source, rendering.OrZero())
			if err != nil {
				return nil, err
			}
			if best, seen := closest[component]; !seen || len(found) < len(best) {
				closest[component] = found
			}
		}
		edits = nil
		for _, component := range changeOrder {
			edits = append(edits, closest[component]...)
		}
		if rendering.Known() && edits == nil {
			return nil, nil
		}
	}
	if len(closest) == 0 {
		return nil, cannotCompare(renderErr)
	}
	return edits, nil
}

// erased returns the edits that a rendering lacks: those that were made by hand, and those that may have been.
func (s survey) erased(wanted render.Rendering) (byHand, unsure []drift.Change, _ error) {
	edits, err := s.edits()
	for _, edit := range edits {
		settings, _ := s.settings(edit.Component, wanted.Files[edit.Component]) // kubeadm wrote it.
		switch {
		case settings.Keeps(edit):
		case s.era.Origin(edit) == drift.Unsure:
			unsure = append(unsure, edit)
		default:
			byHand = append(byHand, edit)
		}
	}
	return byHand, unsure, err
}

// changes returns what turns the node's files and the names in its certificates into those of a configuration.
func (s survey) changes(c render.Configuration, wanted render.Rendering) (changes []drift.Change, _ error) {
	cluster, _ := document.Parse(c.Cluster) // It has been rendered.
	for _, component := range s.components(wanted) {
		found, err := s.differences(component, c, wanted)
		if err != nil {
			return nil, err
		}
		for _, change := range found {
			changes = append(changes, change.Reversed())
		}
		changes = append(changes, s.nameChanges(component, cluster)...)
	}
	return changes, nil
}

// DriftOf compares a node with what its cluster stores, and with its known patches. Each change leads from
// that to the node. The edits were made on the node, and in the rest it is only behind.
func DriftOf(f *facts.Facts, kubeadm flagmap.Version) (edits, behind []drift.Change, _ error) {
	s, err := newSurvey(f, kubeadm)
	if err != nil {
		return nil, nil, err
	}
	c, patches := s.stored, f.Patches(f.Journal.Patches)
	c.Patches = patches.OrZero()
	if !patches.Known() {
		c.Patches = f.Applied().OrZero().Patches
	}
	wanted := f.Render(c, s.id)
	if !wanted.Known() {
		return nil, nil, cannotCompare(wanted.Err())
	}
	changes, err := s.changes(c, wanted.OrZero())
	if err != nil || changes == nil {
		return nil, nil, err
	}
	edits, unsure, err := s.erased(wanted.OrZero())
	edits = append(edits, s.erasedNames(changes)...)
	if edits != nil {
		err = cmp.Or(err, s.checkHistory())
	}
	for _, change := range changes {
		change = change.Reversed()
		if !slices.ContainsFunc(slices.Concat(edits, unsure), change.IsOfSameSetting) {
			behind = append(behind, change)
		}
	}
	return edits, behind, err
}
