package goal

import (
	"errors"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
)

// check also returns the manifest that the API server will have, if it comes to know that.
func (g Upgrade) check(p Plan, f *facts.Facts, r Request, v versions) (Plan, *facts.Manifest) {
	p = g.checkIsReady(p, f, r, v)
	if p.Refusal != nil {
		return p, nil
	}
	p = checkReview(p, f, r, v.to)
	if p.Refusal == nil {
		return g.checkFiles(p, f, r)
	}
	if drifted, _ := g.checkFiles(Plan{}, f, r); errors.Is(drifted.Refusal, failure.Drift) { // One run shows both.
		p.Drift = drifted.Drift
		p.Refusal = failure.Besides(p.Refusal, drifted.Refusal)
	}
	return p, nil
}

func (g Upgrade) checkIsReady(p Plan, f *facts.Facts, r Request, v versions) Plan {
	err := v.checkDistance()
	if err == nil && !g.Ahead {
		err = v.checkTurn(f)
	}
	if err != nil {
		return p.refuseOrWait(err)
	}
	if err := f.ComponentFaults(); err != nil && f.Role() == facts.ControlPlane {
		return p.refuseAfter(healthPatience, unhealthy("the control plane is not healthy enough to upgrade", err))
	}
	if err := checkEndpoint(f, r); err != nil {
		return p.refuseAfter(endpointPatience, err)
	}
	if err := checkControlPlanesAreReady(f, r); err != nil {
		return p.refuseAfter(healthPatience, err)
	}
	return p.refuse(checkPatchesAreKept(f, r))
}

func checkPatchesExist(f *facts.Facts, dir string) error {
	if dir != "" && !f.Exists(dir) {
		return failure.New(failure.PatchesMissing, "the patches directory "+dir+" does not exist", "restore it, or check the path")
	}
	return nil
}

func checkPatchesAreKept(f *facts.Facts, r Request) error {
	if built := f.Journal.Patches; built != "" && !r.Settings.Has("patches") {
		return failure.New(failure.PatchesMissing, "this node was built with the patches in "+built+", and an upgrade without them removes them",
			"pass --patches "+built+", or --patches= to do without them")
	}
	return checkPatchesExist(f, r.path("patches"))
}

func checkReview(p Plan, f *facts.Facts, r Request, to flagmap.Version) Plan {
	table, err := flagmap.For(to)
	if err != nil {
		return p.refuse(failure.New(failure.VersionSkew, err.Error(), "upgrade with `kubeadm upgrade` itself"))
	}
	review, err := reviewCall(f, table, callOf(r))
	if err != nil {
		return p.refuseOrWait(err)
	}
	for _, risk := range review.Risks {
		p.warn(risk.Word + ": " + risk.Reason + "; " + risk.Hint)
	}
	if needCgroupV2.Contains(to) && f.UsesCgroupV1() && !callOf(r).ignores("SystemVerification") { // That check does not go by the kubelet's settings.
		p.warn("this machine has cgroup v1, so kubeadm " + to.String() + " stops at its preflight checks, before it changes anything; " +
			"pass --ignore-preflight-errors=SystemVerification")
	}
	if review.Blockers == nil {
		return p
	}
	blocked := refusalOf(failure.UpgradeBlocked, "this would stop the upgrade to "+to.String(), &flagmap.Refusal{Version: to, Problems: review.Blockers})
	return p.refuse(failure.WithHint(blocked, "`kubeadm-shim check --node --fix` fixes what is certain"))
}

func callOf(r Request) upgradeCall {
	call := upgradeCall{patchDir: r.path("patches"), ignored: r.Settings.List("ignore-preflight-errors"), skipped: r.skipped()}
	if facts.Skips(call.skipped, "preflight") {
		call.ignored = []string{"all"}
	}
	return call
}

// checkControlPlanesAreReady foresees kubeadm's check ControlPlaneNodesReady.
func checkControlPlanesAreReady(f *facts.Facts, r Request) error {
	if !cmdline.Parse(r.Args).Command.Is(journal.UpgradeApply) || callOf(r).ignores("ControlPlaneNodesReady") {
		return nil
	}
	for _, server := range f.MirrorPods(facts.APIServer).Value {
		if node := f.NodeNamed(server.Spec.NodeName); node.Known() && node.Value.IsControlPlane() && !node.Value.Ready() {
			return failure.New(failure.Unhealthy, "kubeadm begins no upgrade while the control plane "+server.Spec.NodeName+" is not Ready",
				"see `kubeadm-shim status` there; if it is gone for good, `kubeadm-shim ensure remove "+server.Spec.NodeName+"` takes it out")
		}
	}
	return nil
}
