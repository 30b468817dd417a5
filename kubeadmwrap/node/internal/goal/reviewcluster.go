package goal

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/coredns/corefile-migration/migration"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
)

// coreDNSOf is the CoreDNS that kubeadm installs. A test holds it to the recorded releases; the rest are from kubeadm's source.
var coreDNSOf = []struct {
	kubeadm flagmap.Releases
	version string
}{
	{"1.17", "1.6.5"}, {"1.18", "1.6.7"}, {"1.19-1.20", "1.7.0"}, {"1.21", "1.8.0"}, {"1.22", "1.8.4"}, {"1.23-1.24", "1.8.6"},
	{"1.25-1.26", "1.9.3"}, {"1.27-1.28", "1.10.1"}, {"1.29-1.30.4,1.31.0", "1.11.1"}, {"1.30-1.32", "1.11.3"}, {"1.33", "1.12.0"},
	{"1.34", "1.12.1"}, {"1.35", "1.13.1"}, {"1.36", "1.14.2"}, {"1.37", "1.14.6"},
}

// installedCoreDNS returns "" for a release of which that is not known.
func installedCoreDNS(kubeadm flagmap.Version) string {
	for _, row := range coreDNSOf {
		if row.kubeadm.Contains(kubeadm) {
			return row.version
		}
	}
	return ""
}

// addCoreDNS makes the two preflight checks of `upgrade apply` on that addon, with the library that kubeadm uses for them.
func (r *Review) addCoreDNS() {
	dns, next := r.node.CoreDNS(), installedCoreDNS(r.Table.Version())
	applies := r.cluster.Compare(r.Table.Version()) < 0 || r.node.Journal.Applying()
	if !applies || next == "" || dns.Absent() {
		return
	}
	const ignore = "--ignore-preflight-errors=CoreDNSUnsupportedPlugins,CoreDNSMigration"
	p := flagmap.Problem{File: "deployment/coredns", Word: "CoreDNS " + strings.Join(dns.OrZero().Versions, ", "), Cause: flagmap.Cause{Kind: flagmap.CauseConflict}}
	if dns.Unreadable() {
		p.Word = "CoreDNS"
		p.Reason = "nothing shows whether kubeadm can migrate it: " + dns.Err().Error()
		p.Hint = "run this again"
		r.Risks = append(r.Risks, p)
		return
	}
	if len(dns.OrZero().Versions) == 0 || slices.Equal(dns.OrZero().Versions, []string{next}) {
		return
	}

	isIgnored := r.call.ignores("CoreDNSUnsupportedPlugins")
	isLeftAlone := facts.Skips(r.call.skipped, "addon/coredns") || r.node.StoredConfig().OrZero().DNS.Disabled
	unsupported, err := migration.Unsupported(dns.OrZero().Versions[0], next, dns.OrZero().Corefile)
	if len(dns.OrZero().Versions) > 1 {
		err = errors.New("several Deployments have the label k8s-app=kube-dns")
	}
	switch {
	case err != nil && (!isIgnored || !r.call.ignores("CoreDNSMigration") || !isLeftAlone): // To ignore the checks alone fails at the upgrade's end.
		p.Reason = "kubeadm cannot migrate it to " + next + ": " + err.Error()
		p.Hint = "give it the image of CoreDNS " + next + "; or to look after it yourself, upgrade with " + ignore + " and --skip-phases=addon/coredns, which kubeadm has from 1.32"
	case len(unsupported) > 0 && !isIgnored:
		var plugins []string
		for _, notice := range unsupported {
			plugins = append(plugins, strings.TrimSpace(notice.Plugin+" "+notice.Option))
		}
		p.File = "configmap/coredns"
		p.Reason = "kubeadm cannot migrate these parts of the Corefile: " + strings.Join(slices.Compact(plugins), ", ")
		p.Hint = "check that they work in CoreDNS " + next + ", and upgrade with --ignore-preflight-errors=CoreDNSUnsupportedPlugins, which keeps them"
	default:
		return
	}
	r.Blockers = append(r.Blockers, p)
}

// addRemovedAPIs warns of each API that clients still call, and that the release no longer serves.
func (r *Review) addRemovedAPIs() {
	byNode := r.node.DeprecatedAPIs()
	var seen []string
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		if byNode[node].Unreadable() {
			r.Risks = append(r.Risks, flagmap.Problem{
				File: "node/" + node, Word: facts.APIServer + " on " + node, Reason: "nothing shows which deprecated APIs its clients call: " + byNode[node].Err().Error(),
				Hint: "run `kubeadm-shim status` there",
			})
		}
		for _, api := range byNode[node].OrZero() {
			removal, err := flagmap.ParseVersion(api.RemovedIn)
			if err != nil || removal.Minor() > r.Table.Version().Minor() || slices.Contains(seen, api.Name) {
				continue
			}
			seen = append(seen, api.Name)
			r.Risks = append(r.Risks, flagmap.Problem{
				File: "node/" + node, Word: api.Name, Reason: "a client has called this API since the API server started, and it is removed in " + api.RemovedIn,
				Hint:  "move that client to a newer version of the API; the audit log names it, in the events with the annotation k8s.io/deprecated",
				Cause: flagmap.Cause{Kind: flagmap.CauseRemoved, Release: api.RemovedIn},
			})
		}
	}
}
