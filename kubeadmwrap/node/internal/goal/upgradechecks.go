package goal

import (
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
)

// check reports all that stands in the upgrade's way. It returns the manifest that the API server will have, if it comes to know that.
func (g Upgrade) check(f *facts.Facts, r Request, v versions, out *Report) *facts.Manifest {
	if out.refuse(v.checkDistance(), r.checkHasValues()) {
		return nil
	}
	if !g.Ahead {
		out.refuse(waitingIfUnreachable(v.checkTurn(f)))
	}
	if err := f.ComponentFaults(); err != nil && f.Role() == facts.ControlPlane {
		out.refuse(failure.Passing(healthPatience, unhealthy("the control plane is not healthy enough to upgrade", err)))
	}
	out.refuse(failure.Passing(endpointPatience, checkEndpoint(f, r)), failure.Passing(healthPatience, checkControlPlanesAreReady(f, r)))
	if !f.Journal.Upgrading() {
		out.refuse(checkNoEditWaits(f, f.ComponentNames()...))
	}
	lacksPatches := out.refuse(checkPatchesAreKept(f, r))
	out.refuse(checkReview(f, r, v.to, out), checkCgroupsPass(f, r, v.to))
	if lacksPatches { // What they make would pass for edits.
		return nil
	}
	return g.checkFiles(f, r, out)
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

func checkReview(f *facts.Facts, r Request, to flagmap.Version, out *Report) error {
	table, err := flagmap.For(to)
	if err != nil {
		return failure.New(failure.VersionSkew, err.Error(), "upgrade with `kubeadm upgrade` itself")
	}
	review, err := reviewCall(f, table, callOf(r))
	if err != nil {
		return waitingIfUnreachable(err)
	}
	for _, risk := range review.Risks {
		out.warn(risk.Word + ": " + risk.Reason + "; " + risk.Hint)
	}
	if review.Blockers == nil {
		return nil
	}
	blocked := refusalOf(failure.UpgradeBlocked, "this would stop the upgrade to "+to.String(), &flagmap.Refusal{Version: to, Problems: review.Blockers})
	return failure.WithHint(blocked, "`kubeadm-shim check --node --fix` fixes what is certain")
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
	for _, server := range f.MirrorPods(facts.APIServer).OrZero() {
		if node, err := f.NodeNamed(server.Spec.NodeName).Get(); err == nil && node.IsControlPlane() && !node.Ready() {
			return failure.New(failure.Unhealthy, "kubeadm begins no upgrade while the control plane "+server.Spec.NodeName+" is not Ready",
				"see `kubeadm-shim status` there; if it is gone for good, `kubeadm-shim ensure remove "+server.Spec.NodeName+"` takes it out")
		}
	}
	return nil
}

// checkCgroupsPass foresees kubeadm's check SystemVerification. That goes by the release after the installed kubelet's, and not by its settings.
func checkCgroupsPass(f *facts.Facts, r Request, to flagmap.Version) error {
	const check = "SystemVerification"
	if !needCgroupV2.Contains(to) || !f.UsesCgroupV1() || callOf(r).ignores(check) {
		return nil
	}
	if kubelet, _ := flagmap.ParseVersion(f.InstalledKubelet().OrZero()); !flagmap.Releases("1.34+").Contains(kubelet) {
		return nil
	}
	return &kubeadmwrap.Error{
		Code: kubeadmwrap.ErrPreflight, FailedChecks: []string{check},
		Message: "this machine has cgroup v1, so kubeadm " + to.String() + " would stop at its preflight check " + check,
		Hint:    "pass --ignore-preflight-errors=" + check,
	}
}
