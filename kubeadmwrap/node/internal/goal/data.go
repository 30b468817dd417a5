package goal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

const dataDirField = "etcd.local.dataDir"

// checkKeepsData refuses a rendering with which one of some components would come back on other data.
func checkKeepsData(f *facts.Facts, wanted render.Rendering, components []string) error {
	if slices.Contains(components, facts.Etcd) {
		present, next := f.Manifest(facts.Etcd).OrZero(), manifestIn(wanted, facts.Etcd)
		if from, to := present.HostPathOf("data-dir"), next.HostPathOf("data-dir"); from != to {
			return movesData(from, to)
		}
		if from, to := present.HostPathOf("wal-dir"), next.HostPathOf("wal-dir"); from != to || (present.Flag("wal-dir") == "") != (next.Flag("wal-dir") == "") {
			return immutable("etcd's wal-dir", cmp.Or(from, present.Flag("wal-dir")), cmp.Or(to, next.Flag("wal-dir")), isWhereTheDataIs)
		}
	}
	if slices.Contains(components, facts.APIServer) {
		return checkSameEtcd(f, f.Manifest(facts.APIServer).OrZero(), *manifestIn(wanted, facts.APIServer))
	}
	return nil
}

func movesData(from, to string) error {
	return failure.New(failure.Immutable,
		fmt.Sprintf("etcd has its data in %s, and would come back on %s: %s", from, cmp.Or(to, "no directory of this machine"), isWhereTheDataIs), wayToKeepData(from))
}

func wayToKeepData(dir string) string {
	return "set " + dataDirField + " to " + dir + ", with `kubectl -n kube-system edit configmap kubeadm-config` or in the file of `ensure config --merge`; " +
		"it holds for every control plane, so each needs its data at that path"
}

// checkSameEtcd lets an API server have other addresses only of the etcd that it uses.
func checkSameEtcd(f *facts.Facts, present, next facts.Manifest) error {
	const servers, overrides = "etcd-servers", "etcd-servers-overrides"
	if from, to := withoutEvents(present.Flag(overrides)), withoutEvents(next.Flag(overrides)); from != to {
		return immutable(facts.APIServer+"'s "+overrides, from, to, isWhereTheDataIs)
	}
	old, etcd := f.EtcdOf(present).OrZero(), f.EtcdOf(next).OrZero()
	added := without(etcd.URLs, old.URLs)
	if present.Flag(servers) == next.Flag(servers) || (etcd.URLs != nil && len(added) == 0) {
		return nil
	}
	var members []etcdapi.ID
	for _, url := range old.URLs {
		members = append(members, f.MembersAt(old.Client, url).OrZero()...)
	}
	isSame := len(added) < len(etcd.URLs)
	for _, url := range added {
		theirs, err := f.MembersAt(etcd.Client, url).Get()
		if err != nil {
			continue
		}
		isSame = slices.ContainsFunc(theirs, func(id etcdapi.ID) bool { return slices.Contains(members, id) })
		if !isSame {
			break
		}
	}
	if isSame {
		return nil
	}
	return immutable(facts.APIServer+"'s "+servers, present.Flag(servers), next.Flag(servers), "nothing shows that those are members of the etcd that has the cluster's data")
}

// withoutEvents leaves out the one resource that a cluster can do without.
func withoutEvents(overrides string) string {
	isEvents := func(item string) bool { return strings.Contains(item, "/events#") }
	return strings.Join(slices.DeleteFunc(strings.Split(overrides, ","), isEvents), ",")
}
