package goal

import (
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// checkDrift refuses an upgrade that would erase an edit. One that was interrupted has passed this already.
func (g Upgrade) checkDrift(p Plan, f *facts.Facts, r Request) Plan {
	if f.Journal.Upgrading() {
		return p
	}
	e, unsure, err := upgradeErasure(f, r)
	switch {
	case err != nil && g.DiscardDrift:
		p.warn("any edit of this node's files is discarded: " + err.Error())
		return p
	case err != nil:
		return p.refuse(failure.WithHint(err, "or pass --discard-drift to upgrade without looking for edits"))
	}
	// The caller has given up patches that can no longer be read, so their work cannot be told from edits.
	if !f.Applied().Known() && !f.Patches(f.Journal.Patches).Known() && r.path("patches") == "" {
		unsure = append(unsure, e.edits...)
		e.edits = nil
	}
	p.warnOfUnsure(unsure)
	p = e.guard(p, g.DiscardDrift)
	if p.Refusal != nil || !rewrites(r, facts.APIServer) {
		return p
	}
	return p.refuse(checkEncryption(f, f.Render(e.wanted, e.id).Value.Files[facts.APIServer]))
}

func upgradeErasure(f *facts.Facts, r Request) (e erasure, unsure []drift.Change, err error) {
	e.survey, err = newSurvey(f, r.Kubeadm)
	if err != nil {
		return e, nil, err
	}
	// kubeadm takes the proxy variables from its own environment again.
	e.id.ProxyEnv = slices.DeleteFunc(e.id.ProxyEnv, func(variable string) bool { return !slices.Contains(r.Environ, variable) })
	e.patchDir = r.path("patches")
	e.where = "in the stored configuration (`kubectl -n kube-system edit configmap kubeadm-config`, or kubelet-config)"
	e.wanted, err = upgradeConfiguration(e.survey, r)
	if err != nil {
		return e, nil, err
	}
	wanted := f.Render(e.wanted, e.id)
	if !wanted.Known() {
		return e, nil, cannotCompare(wanted.Err)
	}
	e.edits, unsure, err = e.erased(wanted.Value)
	isLeftAlone := func(edit drift.Change) bool { return !rewrites(r, edit.Component) }
	e.edits = slices.DeleteFunc(e.edits, isLeftAlone)
	return e, slices.DeleteFunc(unsure, isLeftAlone), err
}

// upgradeConfiguration returns what an upgrade writes the node's files from. Until 1.30 its config file could replace the stored documents.
func upgradeConfiguration(s survey, r Request) (c render.Configuration, err error) {
	c = s.stored
	c.Patches, err = readPatches(s.node, r.path("patches"))
	if err != nil {
		return c, err
	}
	table, err := flagmap.For(r.Kubeadm)
	if err != nil {
		return c, err
	}
	given, _, _ := givenDocuments(r, table) // The call itself is refused for a file that cannot be used.
	if d := document.OfKind(given, document.ClusterKind); d != nil {
		c.Cluster = d.String()
	}
	if d := document.OfKind(given, document.KubeletKind); d != nil {
		c.Kubelet = d.String()
	}
	return c, nil
}

// rewrites reports whether an upgrade writes a component's file anew.
func rewrites(r Request, component string) bool {
	if component == facts.Kubelet {
		return !slices.Contains(r.skipped(), "kubelet-config")
	}
	keepsEtcd := r.Settings.Has("etcd-upgrade") && !r.Settings.On("etcd-upgrade")
	return !slices.Contains(r.skipped(), "control-plane") && (component != facts.Etcd || !keepsEtcd)
}

// checkPatchesAreInEffect keeps a node that needs no upgrade from passing for one that has the call's patches.
func checkPatchesAreInEffect(p Plan, f *facts.Facts, r Request) Plan {
	dir := r.path("patches")
	if dir == "" {
		return p
	}
	switch lacking, err := lackingPatches(f, r); {
	case err != nil:
		p.warn("cannot tell whether the patches in " + dir + " are in effect: " + err.Error())
	case lacking != nil:
		p.Drift = lacking
		return p.refuse(failure.New(failure.Drift, "this node needs no upgrade, and the patches in "+dir+" are not in effect: "+listed(lacking),
			"`kubeadm-shim ensure config --patches "+dir+"` applies them"))
	case f.Journal.Patches != dir:
		p.Steps = []step.Step{step.Record{Change: func(j *journal.Journal) { j.Patches = dir }}}
	}
	return p
}

// lackingPatches returns the settings that the call's patches make, and that the node does not have.
func lackingPatches(f *facts.Facts, r Request) (lacking []drift.Change, _ error) {
	s, err := newSurvey(f, r.Kubeadm)
	if err != nil {
		return nil, err
	}
	c := s.stored
	c.Patches, err = readPatches(f, r.path("patches"))
	if err != nil {
		return nil, err
	}
	patched := f.Render(c, s.id)
	for _, component := range s.components(patched.Value) {
		found, err := s.differences(component, c, patched.Value)
		if err != nil {
			return nil, err
		}
		for _, change := range found {
			plain, _ := s.settings(component, f.Render(s.stored, s.id).Value.Files[component])
			if plain.Values[change.Setting] != change.From && rewrites(r, component) {
				lacking = append(lacking, change)
			}
		}
	}
	return lacking, patched.Err
}
