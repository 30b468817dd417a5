package goal

import (
	"fmt"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// versions are those that decide an upgrade. One that cannot be read is the zero Version.
type versions struct {
	from, newest flagmap.Version // The oldest and the newest that kubeadm has brought a part of this node to.
	to           flagmap.Version

	kubeadm, kubelet, cluster flagmap.Version
}

func readVersions(f *facts.Facts, to, kubeadm flagmap.Version) versions {
	v := versions{to: to, kubeadm: kubeadm, cluster: f.StoredConfig().OrZero().Release()}
	v.kubelet, _ = flagmap.ParseVersion(f.Node().OrZero().Status.NodeInfo.KubeletVersion)
	if f.Role() == facts.ControlPlane {
		v.from, v.newest = manifestVersions(f)
		return v
	}

	// A worker's files do not show it. Without a journal that fits, its kubelet is the best witness.
	recorded, err := flagmap.ParseVersion(f.Journal.Version)
	implausible := recorded.Minor() < v.kubelet.Minor()-1 || recorded.Compare(v.cluster) > 0
	upgradedByOtherMeans := recorded.Minor() < v.kubelet.Minor() && v.kubelet.Minor() < to.Minor()
	v.from = recorded
	if err != nil || implausible || upgradedByOtherMeans {
		v.from = v.kubelet
	}
	v.newest = v.from
	return v
}

// manifestVersions returns the oldest and the newest version among this node's control plane.
func manifestVersions(f *facts.Facts) (oldest, newest flagmap.Version) {
	var all []flagmap.Version
	for _, component := range []string{facts.APIServer, facts.ControllerManager, facts.Scheduler} {
		if pod := f.Manifest(component); !pod.Absent() {
			all = append(all, facts.ImageVersion(pod.OrZero().Image))
		}
	}
	if all == nil {
		return oldest, newest
	}
	return slices.MinFunc(all, flagmap.Version.Compare), slices.MaxFunc(all, flagmap.Version.Compare)
}

// beforeUpgrade returns the release that an unfinished upgrade began from. The kubelet's turn comes after it.
func (v versions) beforeUpgrade() flagmap.Version {
	if v.from.Minor() == v.to.Minor() && v.kubelet.Minor() == v.to.Minor()-1 {
		return v.kubelet
	}
	return v.from
}

func (v versions) areReached() bool {
	return v.cluster.Compare(v.to) >= 0 && v.from.Compare(v.to) == 0 && v.newest.Compare(v.to) == 0
}

func skew(hint, format string, args ...any) error {
	return failure.New(failure.VersionSkew, fmt.Sprintf(format, args...), hint)
}

// checkDistance refuses an upgrade that kubeadm does not support.
func (v versions) checkDistance() error {
	switch {
	case v.from.String() == "" || v.cluster.String() == "":
		return failure.New(failure.UnknownState, "the version of this node or of its cluster cannot be read", "upgrade with `kubeadm upgrade` itself")
	case v.to.Compare(v.newest) < 0:
		return skew("kubeadm cannot go back from "+v.newest.String()+"; `kubeadm-shim ensure restore --with-version` does, to a snapshot from before the upgrade, "+
			"and loses all that was written since", "%v is a downgrade from %v", v.to, v.newest)
	case v.cluster.Minor() > v.from.Minor()+1: // A node can neither skip a minor nor stop short of its cluster.
		return skew(rejoin+", with the kubeadm and the kubelet of "+v.cluster.String(),
			"this node is at %v and the cluster at %v, so an upgrade skips a minor release", v.from, v.cluster)
	case v.to.Minor() > v.from.Minor()+1:
		return skew(fmt.Sprintf("go to 1.%d first", v.from.Minor()+1), "going from %v to %v skips a minor release", v.from, v.to)
	case v.to.Compare(v.cluster) < 0:
		return skew("pass --to "+v.cluster.String(), "the cluster is at %v, so %v would be a downgrade; a node can only follow the cluster", v.cluster, v.to)
	}
	return nil
}

// checkTurn refuses an upgrade for which something else has to come first.
func (v versions) checkTurn(f *facts.Facts) error {
	isWorker := f.Role() == facts.Worker
	switch {
	case v.kubeadm.Minor() != v.to.Minor() || v.kubeadm.Compare(v.to) < 0:
		return skew("install kubeadm "+v.to.String()+" first", "kubeadm %v cannot upgrade to %v", v.kubeadm, v.to)
	case isWorker && v.cluster.Compare(v.to) < 0:
		return skew("upgrade the control planes first", "the cluster is still at %v", v.cluster)
	case isWorker:
		return nil
	}

	servers, err := f.MirrorPods(facts.APIServer).Get()
	if err != nil {
		return failure.Unreachable(err)
	}
	for _, pod := range servers {
		if version := facts.ImageVersion(pod.Image()); version.String() != "" && version.Minor() < v.to.Minor()-1 {
			return skew("finish the last upgrade there first", "the control plane %s is still at %v", pod.Spec.NodeName, version)
		}
	}
	return nil
}

// runningTable returns the rules for the release that the node runs, which the installed kubeadm has to be of.
func runningTable(f *facts.Facts, kubeadm flagmap.Version) (flagmap.Table, error) {
	v := readVersions(f, kubeadm, kubeadm)
	if f.Role() == facts.Worker {
		v.from = v.kubelet
		v.newest = v.kubelet
	}
	const finish = "finish the upgrade first"
	switch {
	case v.from.String() == "":
		return flagmap.Table{}, failure.New(failure.UnknownState, "the version of this node cannot be read", "`kubeadm-shim status` shows what is wrong")
	case v.from.Minor() != v.newest.Minor():
		return flagmap.Table{}, skew(finish, "an upgrade of this node has not finished")
	case f.Role() == facts.ControlPlane && v.cluster.Minor() > v.from.Minor():
		return flagmap.Table{}, skew(finish, "the cluster is at %v, and this control plane at %v", v.cluster, v.from)
	case kubeadm.Minor() != v.from.Minor():
		return flagmap.Table{}, skew(fmt.Sprintf("%s, or install kubeadm 1.%d", finish, v.from.Minor()), "kubeadm %v would not write the files of a node at %v", kubeadm, v.from)
	}
	return flagmap.For(v.from)
}
