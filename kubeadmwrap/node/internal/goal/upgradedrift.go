package goal

import (
	"cmp"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// checkFiles refuses an upgrade that would erase an edit, or change what cannot change. The node may have
// been edited since an earlier try, so that one's checks do not count. It returns the API server's new manifest.
func (g Upgrade) checkFiles(f *facts.Facts, r Request, out *Report) *facts.Manifest {
	const discardHint = "or pass --discard-drift to upgrade without looking for edits, and so erase any"
	e, wanted, err := renderUpgrade(f, r)
	if err != nil && f.Role() == facts.ControlPlane { // Nothing would show that its data and its keys stay.
		out.refuse(waitingIfUnreachable(err))
		return nil
	}
	var unsure []drift.Change
	if err == nil {
		if out.refuse(e.checkRemovesNothing(wanted, r), e.checkKeepsFixed(wanted, r)) {
			return nil
		}
		e.edits, unsure, err = e.erasedByUpgrade(wanted, r)
	}
	switch {
	case err != nil && !g.DiscardDrift:
		out.refuse(failure.WithHint(err, discardHint))
		return nil
	case err != nil:
		out.warn("any edit of this node's files is discarded: " + err.Error())
		return manifestIn(wanted, facts.APIServer)
	}
	// The caller has given up patches that can no longer be read, so their work cannot be told from edits.
	if !f.Applied().Known() && !f.Patches(f.Journal.Patches).Known() && r.path("patches") == "" {
		unsure = append(unsure, e.edits...)
		e.edits = nil
	}
	out.warnOfUnsure(unsure)
	out.refuse(e.check(g.DiscardDrift, out))
	return manifestIn(wanted, facts.APIServer)
}

// checkRemovesNothing is for a config file that replaces the stored documents.
func (e erasure) checkRemovesNothing(wanted render.Rendering, r Request) error {
	table, _ := flagmap.For(r.Kubeadm) // The rendering was made with it.
	merged := e.wanted
	for given, stored := range map[*string]string{&merged.Cluster: e.stored.Cluster, &merged.Kubelet: e.stored.Kubelet} {
		if *given != stored {
			d, _ := document.Parse(*given)
			earlier := inVersionOf(d, stored, table)
			earlier.Set("kubernetesVersion", nil) // The upgrade sets it.
			d.KeepFrom(earlier)
			*given = d.String()
		}
	}
	const hint = "leave out --config, or put them in the file; to remove them, run `kubeadm-shim ensure config --prune` before the upgrade"
	whole, err := e.node.Render(merged, e.id).Get()
	if err != nil {
		return wouldRemove("some that do not work with the new ones, since "+err.Error(), hint)
	}
	if lost := leftOut(whole.Complete, wanted.Complete); lost != "" {
		return wouldRemove(lost, hint)
	}
	return nil
}

// checkKeepsFixed holds an upgrade to what `ensure config` calls immutable, whatever would make the change.
func (e erasure) checkKeepsFixed(wanted render.Rendering, r Request) error {
	components := slices.DeleteFunc(e.components(wanted), func(component string) bool { return !rewrites(r, component) })
	var changes []drift.Change
	for _, component := range components {
		found, _ := e.differences(component, e.wanted, wanted) // A file that cannot be read has nothing to keep.
		for _, change := range found {
			mayBeKubeadms := e.era.Origin(change) == drift.Unsure && (change.From == "" || change.To == "")
			if !mayBeKubeadms {
				changes = append(changes, change.Reversed())
			}
		}
	}
	if err := cmp.Or(checkKeepsData(e.node, wanted, components), checkFixedSettings(changes)); err != nil {
		return err
	}
	// A patch may keep the data where it is. kubeadm still copies the stored directory first.
	cluster, _ := document.Parse(wanted.Complete.Cluster)
	if dir := cluster.Text(dataDirField); slices.Contains(components, facts.Etcd) && e.node.File(dir).Absent() {
		return failure.New(failure.UpgradeBlocked, "kubeadm would fail to back up "+dir+", since etcd has its data in "+e.node.EtcdDir(), wayToKeepData(e.node.EtcdDir()))
	}
	return nil
}

// renderUpgrade returns the files that the upgrade will write.
func renderUpgrade(f *facts.Facts, r Request) (e erasure, _ render.Rendering, err error) {
	e.survey, err = newSurvey(f, r.Kubeadm)
	if err != nil {
		return e, render.Rendering{}, err
	}
	// kubeadm takes the proxy variables from its own environment again.
	e.id.ProxyEnv = slices.DeleteFunc(e.id.ProxyEnv, func(variable string) bool { return !slices.Contains(r.Environ, variable) })
	e.patchDir = r.path("patches")
	e.where = "in the stored configuration (`kubectl -n kube-system edit configmap kubeadm-config`, or kubelet-config)"
	e.wanted, err = upgradeConfiguration(e.survey, r)
	if err != nil {
		return e, render.Rendering{}, err
	}
	wanted := f.Render(e.wanted, e.id)
	if !wanted.Known() {
		return e, render.Rendering{}, cannotCompare(wanted.Err())
	}
	return e, wanted.OrZero(), nil
}

func (e erasure) erasedByUpgrade(wanted render.Rendering, r Request) (edits, unsure []drift.Change, _ error) {
	edits, unsure, err := e.erased(wanted)
	isLeftAlone := func(edit drift.Change) bool { return !rewrites(r, edit.Component) }
	return slices.DeleteFunc(edits, isLeftAlone), slices.DeleteFunc(unsure, isLeftAlone), err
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

// adoptPatches keeps a node that needs no upgrade from passing for one that has the call's patches.
// If it has them, it returns the change with which the journal learns that.
func adoptPatches(f *facts.Facts, r Request, out *Report) func(*journal.Journal) {
	dir := r.path("patches")
	if dir == "" {
		return nil
	}
	out.noteUnapplied(unappliedPatches(f, f.Patches(dir).OrZero()))
	switch lacking, err := lackingPatches(f, r); {
	case err != nil:
		out.warn("cannot tell whether the patches in " + dir + " are in effect: " + err.Error())
		return nil
	case lacking != nil:
		out.Drift = lacking
		out.refuse(failure.New(failure.Drift, "this node needs no upgrade, and the patches in "+dir+" are not in effect: "+listed(lacking),
			"`kubeadm-shim ensure config --patches "+dir+"` applies them"))
	}
	return func(j *journal.Journal) { j.Patches = dir }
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
	for _, component := range s.components(patched.OrZero()) {
		found, err := s.differences(component, c, patched.OrZero())
		if err != nil {
			return nil, err
		}
		for _, change := range found {
			plain, _ := s.settings(component, f.Render(s.stored, s.id).OrZero().Files[component])
			if plain.Values[change.Setting] != change.From && rewrites(r, component) {
				lacking = append(lacking, change)
			}
		}
	}
	return lacking, patched.Err()
}
