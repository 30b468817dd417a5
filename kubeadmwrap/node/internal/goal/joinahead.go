package goal

import (
	"cmp"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// decideAhead tests the join of a node that is still in the cluster, as if it had been reset with --rejoin.
// Without join data it goes by what the node itself may read.
func (g Join) decideAhead(f *facts.Facts, r Request) Plan {
	p := awaitStoredConfig(planFor(f), f)
	if p.Refusal != nil {
		return p
	}
	_, p.Would = g.comments(r)
	call := step.Call{Args: r.Args}
	stored := f.StoredConfig().Value
	if g.role(r) == facts.ControlPlane {
		if err := checkCanBePromoted(f, r, stored); err != nil {
			return p.refuse(err)
		}
		if f.Role() == facts.Worker {
			call.Rehearsal = promotionRehearsal(f, r, stored)
		}
	}
	if err := checkPatchesExist(f, r.path("patches")); err != nil {
		return p.refuse(err)
	}
	p.Steps = []step.Step{step.Kubeadm{Action: "run kubeadm join", Call: call}}
	in := invitationOf(r)
	if in.Token == "" {
		return p
	}

	target := f.Target(in)
	if !target.Known() {
		return p.refuseOrWait(failure.Unreachable(target.Err))
	}
	if err := cmp.Or(g.checkCluster(f, r), foreseeJoin(f, r, g.role(r), p.warn)); err != nil || g.role(r) == facts.Worker {
		return p.refuse(err)
	}
	if etcd := f.TargetEtcd(target.Value); !etcd.Known() && stored.Etcd.External == nil {
		return p.refuseOrWait(failure.Unreachable(etcd.Err))
	}
	p = refuseBlockedJoin(p, f, r, true)
	if p.Refusal != nil {
		return p
	}
	return refuseWithoutFiles(p, f, r, target)
}

func checkCanBePromoted(f *facts.Facts, r Request, stored facts.StoredConfig) error {
	switch {
	case stored.Endpoint == "":
		return noControlPlaneEndpoint()
	case r.KubeadmErr != nil:
		return r.KubeadmErr
	case r.Kubeadm.Minor() < stored.Release().Minor() || r.Kubeadm.Minor() > stored.Release().Minor()+1:
		return skew("install kubeadm "+stored.Version+" first", "kubeadm %v cannot add a control plane to a cluster at %s", r.Kubeadm, stored.Version)
	}
	manifests := renderJoin(f, r, stored)
	if !manifests.Known() {
		return cannotCompare(manifests.Err)
	}
	return checkHasFiles(f, manifests.Value)
}

// promotionRehearsal has kubeadm check that the machine is fit for a control plane. Those checks of a join would pull
// images, and those of an init are the same.
func promotionRehearsal(f *facts.Facts, r Request, stored facts.StoredConfig) []string {
	if facts.Skips(r.skipped(), "preflight") {
		return nil
	}
	ignored := []string{"Port-10250"}
	if stored.Etcd.External != nil {
		ignored = append(ignored, "Port-2379", "Port-2380")
	}
	if stored.Etcd.External != nil || f.SnapshotBelow(facts.DefaultEtcdDir) != "" || f.EtcdData().Known() {
		ignored = append(ignored, "DirAvailable--var-lib-etcd")
	}
	return initRehearsal(r.with([]string{
		"init", "--kubernetes-version=" + stored.Version, "--cri-socket=" + f.RuntimeSocket(), "--ignore-preflight-errors=" + r.ignoring(ignored...),
		"--cert-dir=" + facts.RunDir + "/none", // It would take a worker's ca.crt for an external CA.
	}))
}
