package goal

import (
	"cmp"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// stagesAhead tests the join of a node that is still in the cluster, as if it had been reset with --rejoin.
// Without join data it goes by what the node itself may read.
func (g Join) stagesAhead(f *facts.Facts, r Request, out *Report) []Stage {
	if out.refuse(cmp.Or(checkIsInCluster(f, out), checkStoredConfig(f))) {
		return nil
	}
	out.comment(g.comments(r))
	call := step.Call{Args: r.Args}
	stored := f.StoredConfig().OrZero()
	if g.role(r) == facts.ControlPlane {
		out.refuse(checkCanBePromoted(f, r, stored))
	}
	if g.role(r) == facts.ControlPlane && f.Role() == facts.Worker {
		call.Rehearsal = promotionRehearsal(f, r, stored)
	}
	out.refuse(checkPatchesExist(f, r.path("patches")))
	if invitationOf(r).Token != "" {
		g.checkJoinDataAhead(f, r, out)
	}
	return []Stage{{Name: "kubeadm", Steps: []step.Step{step.Kubeadm{Action: "run kubeadm join", Call: call}}}}
}

func (g Join) checkJoinDataAhead(f *facts.Facts, r Request, out *Report) {
	target, err := f.Target(invitationOf(r)).Get()
	if err != nil {
		out.refuse(waitingIfUnreachable(failure.Unreachable(err)))
		return
	}
	if out.refuse(cmp.Or(g.checkCluster(f, r), foreseeJoin(f, r, g.role(r), out.warn))) || g.role(r) == facts.Worker {
		return
	}
	if err := f.TargetEtcd(target).Err(); err != nil && f.StoredConfig().OrZero().Etcd.External == nil {
		out.refuse(waitingIfUnreachable(failure.Unreachable(err)))
	}
	out.refuse(checkEtcdTakesMember(f, r, true), checkCouldServe(f, r, out))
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
	manifests, err := renderJoin(f, r, stored).Get()
	if err != nil {
		return cannotCompare(err)
	}
	return checkHasFiles(f, manifests)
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
