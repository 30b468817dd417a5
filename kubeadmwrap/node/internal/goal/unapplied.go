package goal

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
)

// An unapplied is a part of the configuration that `ensure config` does not bring into effect, and what would.
type unapplied struct{ what, remedy string }

const withCoreDNS = "run `kubeadm init phase addon coredns --config FILE` with the file of `kubeadm-shim export`, or wait for the next upgrade"

// storedOnly are the fields of the ClusterConfiguration from which no file of a node follows, by how they begin.
var storedOnly = []unapplied{
	{"dns.disabled", "it only tells upgrades to leave CoreDNS alone; add or delete the addon yourself"},
	{"proxy.disabled", "it only tells upgrades to leave kube-proxy alone; add or delete the addon yourself"},
	{"dns.", withCoreDNS},
	{"imageRepository", "for CoreDNS and kube-proxy, run `kubeadm init phase addon all --config FILE` with the file of `kubeadm-shim export`, or wait for the next upgrade"},
	{"certificateValidityPeriod", "it counts from the next renewal, which `kubeadm-shim ensure certs` makes when it is due"},
	{"caCertificateValidityPeriod", "it counts only for a CA that is made anew"},
	{"encryptionAlgorithm", "it counts only for keys that are made anew"},
}

// patchTargets begin the names of the patches from which a node's files follow.
var patchTargets = append([]string{"kubeletconfiguration"}, facts.StaticPods...)

func isAppliedPatch(name string) bool {
	return slices.ContainsFunc(patchTargets, func(target string) bool { return strings.HasPrefix(name, target) })
}

// unapplied lists what the change stores or is given, and does not bring into effect.
func (c change) unapplied() (all []unapplied) {
	for _, change := range c.ofStored {
		i := slices.IndexFunc(storedOnly, func(field unapplied) bool { return strings.HasPrefix(change.Setting, field.what) })
		if i >= 0 && change.Component == "configmap/"+kubeadmConfig {
			all = append(all, unapplied{change.Setting, storedOnly[i].remedy})
		}
	}
	for _, file := range c.unsure {
		all = append(all, unapplied{file.Path, "it was touched after " + file.Component + " started, and nothing shows whether that has it; --force restarts it"})
	}
	return append(all, unappliedPatches(c.node, c.wish.Patches)...)
}

// unappliedPatches leaves out a patch of an addon that the last init or upgrade had.
func unappliedPatches(f *facts.Facts, patches map[string]string) (all []unapplied) {
	for _, name := range slices.Sorted(maps.Keys(patches)) {
		isOfAnAddon := strings.HasPrefix(name, "corednsdeployment") || strings.HasPrefix(name, "kubeproxydaemonset")
		switch {
		case isAppliedPatch(name):
		case !isOfAnAddon:
			all = append(all, unapplied{"the patch " + name, "kubeadm has no such target; begin its name with one of " + strings.Join(patchTargets, ", ")})
		case f.Role() == facts.ControlPlane && f.Applied().OrZero().Patches[name] != patches[name]:
			all = append(all, unapplied{"the patch " + name, "kubeadm patches an addon only in an init, or in `ensure upgrade --patches`; until then, use `kubectl -n kube-system patch`"})
		}
	}
	return all
}

// appliedPatches returns the patches that are in effect after a change. Those of the addons stay as they were.
func appliedPatches(f *facts.Facts, given map[string]string) (applied map[string]string) {
	applied = map[string]string{}
	for name, text := range given {
		if isAppliedPatch(name) || f.Applied().OrZero().Patches[name] == text {
			applied[name] = text
		}
	}
	if len(applied) == 0 {
		return nil
	}
	return applied
}

// noteUnapplied keeps the comment from claiming it.
func (out *Report) noteUnapplied(all []unapplied) {
	var names []string
	for _, u := range all {
		names = append(names, u.what)
		out.NextSteps = append(out.NextSteps, u.what+" is not in effect: "+u.remedy)
		out.warn(u.what + " is not in effect: " + u.remedy)
	}
	if names != nil {
		exception := "; not in effect: " + strings.Join(names, ", ")
		out.comment(out.Done+exception, out.Would+exception)
	}
}
