package configfile

import (
	"cmp"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/internal/component"
)

// checkComponents gathers each component's settings from wherever the call has them, has them
// checked together, and writes back what changed.
func (e *editor) checkComponents() {
	for _, c := range component.Each {
		roads := e.roads(c)
		if roads == 0 || e.isLeftOut(c) {
			continue
		}
		if c != component.Kubelet {
			e.checkComponent(c, roads, e.doc(clusterKind))
			continue
		}
		// A file that is converted may have both kinds, each for another node.
		nodes := slices.DeleteFunc([]*document{e.doc(initKind), e.doc(joinKind)}, func(d *document) bool { return d == nil || !e.uses(d.kind) })
		if len(nodes) == 0 {
			e.checkComponent(c, roads, nil)
		}
		for _, d := range nodes {
			e.checkComponent(c, roads, d)
			roads &^= byDocument
		}
	}
}

// isLeftOut reports whether the configuration does without a component.
func (e *editor) isLeftOut(c component.Set) bool {
	d := e.doc(clusterKind)
	if d == nil || !e.uses(clusterKind) {
		return false
	}
	noProxy, _ := truth(get(d.root, "proxy.disabled"))
	return (c == component.Proxy && noProxy) || (c == component.Etcd && get(d.root, "etcd.external") != nil)
}

// checkComponent checks one component. Its extraArgs are in d, which may be nil.
func (e *editor) checkComponent(c component.Set, roads road, d *document) {
	if d != nil && (d.api == 0 || !e.uses(d.kind)) {
		d = nil
	}
	fields := e.documentSettings(c)
	inFile := e.extraArgsSettings(c, d)
	onLine := e.lineSettings(c)
	fields.useAsContext(roads&byDocument == 0)
	inFile.useAsContext(roads&byExtraArgs == 0)
	onLine.useAsContext(roads&byExtraArgs == 0)
	var patched patchSettings
	if roads&byPatches != 0 {
		patched = e.patchSettings(c)
	}

	setup := component.Setup{Component: c, Settings: slices.Concat(fields.settings, inFile.settings, onLine.settings, patched.settings)}
	if d != nil && c == component.Etcd {
		setup.ImageTag = e.fieldSetting(d, "etcd.local.imageTag")
	}
	if len(setup.Settings) == 0 && setup.ImageTag == nil {
		return
	}
	setup.Kubeadm = e.table.Version()
	setup.Release = e.componentVersion()
	setup.Incomplete = patched.incomplete || e.hasUnseenSettings(c, roads, d)
	setup.RemoteRuntime = c == component.Kubelet && e.runtimeIsRemote(d)
	setup.ExternalCA = c == component.ControllerManager && e.hasExternalCA()

	report := setup.Check()
	if report.Changes != nil {
		fields.save()
		inFile.save()
		onLine.save()
	}
	// In a running cluster, etcd's release is in the stored configuration.
	unknownEtcd := c == component.Etcd && d == nil && e.call != nil && !e.call.Command.Is("init *")
	e.record(report, e.onlyReads() || unknownEtcd)
	e.warnOfMountedFiles(setup, d)
	e.warnOfLostMount(setup, d)
}

// record adds a report to the result. With onlyWarn, its problems become warnings.
func (e *editor) record(report component.Report, onlyWarn bool) {
	for _, change := range report.Changes {
		e.addChange(change)
	}
	for _, p := range report.Problems {
		if onlyWarn {
			e.addWarning(p.String() + "; " + p.Hint)
		} else {
			e.addProblem(p)
		}
	}
	for _, p := range report.Warnings {
		e.addCaution(p)
	}
}

// hasUnseenSettings reports whether the component also gets settings that were not gathered.
func (e *editor) hasUnseenSettings(c component.Set, roads road, d *document) bool {
	switch {
	case e.call == nil:
		joins := d != nil && d.kind == joinKind
		return joins || e.patchDir() != ""
	case e.call.Command.Is("join *", "upgrade *"): // The rest is in the cluster.
		return true
	case e.opts.Upgrading: // The stored documents are checked one by one, and without the node's patches.
		return c == component.Kubelet || e.opts.ReadReferenced == nil
	}
	return roads&byPatches == 0 && e.patchDir() != ""
}

func (e *editor) runtimeIsRemote(d *document) bool {
	socket := ""
	if d != nil {
		socket = text(d.root, "nodeRegistration.criSocket")
	}
	return socket != "" && !e.needsDockershim(socket)
}

// hasExternalCA reports whether the node has the CA's certificate without its key.
func (e *editor) hasExternalCA() bool {
	dir := cmp.Or(e.field(clusterKind, "certificatesDir"), "/etc/kubernetes/pki")
	if e.call != nil {
		dir = cmp.Or(e.call.Get("cert-dir"), dir)
	}
	names := e.namesIn(dir)
	return slices.Contains(names, "ca.crt") && !slices.Contains(names, "ca.key")
}

// namesIn returns the names in a directory, or none if it cannot be listed.
func (e *editor) namesIn(dir string) []string {
	if e.opts.ListDir == nil {
		return nil
	}
	names, _ := e.opts.ListDir(dir)
	return names
}

// refuseSetting refuses a setting on which a component would exit, unless the call only reads it.
func (e *editor) refuseSetting(cause flagmap.Cause, at *yaml.Node, word, reason, hint string) {
	problem := flagmap.Problem{Word: word, Reason: reason, Hint: hint, File: e.name, Line: at.Line, Cause: cause}
	e.record(component.Report{Problems: []flagmap.Problem{problem}}, e.onlyReads())
}
