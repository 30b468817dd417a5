package configfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/internal/component"
)

// roads returns the ways by which the call hands settings to any of the components.
func (e *editor) roads(to component.Set) road {
	if e.call == nil {
		return byFile
	}
	var roads road
	for _, r := range writerRules {
		if r.of&to != 0 && e.call.Command.Is(r.on...) && !e.skips(r.phase) {
			roads |= r.roads
		}
	}
	return roads
}

// skips reports whether the call skips a phase, or the phase that holds it.
func (e *editor) skips(phase string) bool {
	skipped := e.call.List("skip-phases")
	if d := e.nodeDocument(); d != nil && !e.call.Has("skip-phases") && e.call.Command.Is("init", "join") {
		skipped = texts(get(d.root, "skipPhases"))
	}
	if d := e.doc(upgradeKind); d != nil && !e.call.Has("skip-phases") && e.call.Command.Is("upgrade apply", "upgrade node") {
		skipped = texts(get(d.root, e.section()+".skipPhases"))
	}
	parent, _, _ := strings.Cut(phase, "/")
	return phase != "" && (slices.Contains(skipped, phase) || slices.Contains(skipped, parent))
}

// nodeDocument returns the InitConfiguration or JoinConfiguration that the call reads, or nil.
func (e *editor) nodeDocument() *document {
	for _, kind := range ofNode {
		if d := e.doc(kind); d != nil && e.uses(kind) {
			return d
		}
	}
	return nil
}

// writes reports whether the call sets one of the components up from its file, or stores their settings.
func (e *editor) writes(components component.Set) bool { return e.roads(components)&byFile != 0 }

// onlyReads reports whether the call looks at the components' settings and sets none of them up.
func (e *editor) onlyReads() bool {
	return e.call != nil && e.call.Command.Is(readers...) && !e.opts.Upgrading
}

// componentVersion returns the release that the components will run.
func (e *editor) componentVersion() flagmap.Version {
	if e.opts.Upgrading {
		return e.table.Version()
	}
	name := ""
	if e.uses(clusterKind) {
		name = e.field(clusterKind, "kubernetesVersion")
	}
	if e.call != nil {
		name = cmp.Or(e.call.Get("kubernetes-version"), name)
		if operands := e.call.Operands(); len(operands) > 0 && e.call.Command.Is("upgrade apply *", "upgrade plan", "upgrade diff") {
			name = operands[0]
		}
	}
	for _, prefix := range []string{"ci/", "release/", "stable-", "latest-"} {
		name = strings.TrimPrefix(name, prefix)
	}
	v, err := flagmap.ParseVersion(name)
	if _, tooOld := flagmap.For(v); err != nil || tooOld != nil {
		return e.table.Version()
	}
	return v
}
