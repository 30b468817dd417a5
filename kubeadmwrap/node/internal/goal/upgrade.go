package goal

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

const (
	settleStage = "settle"
	settleLimit = 5 * time.Minute

	// endpointPatience outlasts the API server of the node before this one, which its new kubelet may restart.
	endpointPatience = 2 * time.Minute
)

// Upgrade does kubeadm's part of taking this node to a version. Its Detail is an UpgradeDetail.
type Upgrade struct {
	To           flagmap.Version
	Options      kubeadmwrap.UpgradeOptions
	DiscardDrift bool

	// Ahead is for a test that is made before kubeadm is installed, and before the other nodes have had their turn.
	Ahead bool
	// OnlyPull stops after the checks and the pull of the images, so that the node need not be drained for those.
	OnlyPull bool
}

// UpgradeDetail says what an upgrade is from and to.
type UpgradeDetail struct {
	From, To       string
	Command        string
	KubeletPending bool
}

func (Upgrade) Name() string     { return journal.Upgrade }
func (g Upgrade) Args() []string { return g.Options.Args() }

func (Upgrade) Check(r Request) error {
	if r.operands() != nil {
		return failure.Usage("ensure upgrade takes one version, and no other operand", "for example: kubeadm-shim ensure upgrade v1.37.2")
	}
	return r.KubeadmErr
}

func (g Upgrade) Stages(f *facts.Facts, r Request, out *Report) []Stage {
	if out.refuse(cmp.Or(checkIsInCluster(f, out), checkHasSettled(f), checkStoredConfig(f))) {
		return nil
	}
	v := readVersions(f, g.target(f, r), r.Kubeadm)
	command := v.command(f)
	v.report(command, out)
	if command == "" && g.OnlyPull {
		return nil
	}
	if command == "" {
		return []Stage{{Name: "record", Record: adoptPatches(f, r, out)}}
	}
	call := r.with(upgradeArgs(r, command, v.to))
	server := g.check(f, call, v, out)
	isPassing := func(after *facts.Facts, err error) bool {
		return failedOnlyItsTestJob(err) || (failure.CameBeforeWork(err) && checkEndpoint(after, r) != nil)
	}
	if g.OnlyPull {
		return []Stage{{Name: "pull", Steps: pullSteps(f, call, command, out), IsPassing: isPassing}}
	}

	op := &journal.Operation{Goal: journal.Upgrade, Version: v.to.String(), Command: command}
	settled := step.Await{What: "the control plane to settle", Limit: settleLimit, Pending: (*facts.Facts).Unsettled}
	return []Stage{
		{
			Name: "kubeadm", Operation: op, Record: func(j *journal.Journal) { j.Patches = r.path("patches") },
			Steps:     []step.Step{upgradeStep(f, call, command, server)},
			IsPassing: isPassing,
		},
		{Name: settleStage, Operation: op, Steps: when(f.Role() == facts.ControlPlane, settled)},
		{Name: "record", Closes: true, Late: v.verify},
	}
}

// target returns the version to go to, with its patch if that is known.
func (g Upgrade) target(f *facts.Facts, r Request) flagmap.Version {
	switch cluster := f.StoredConfig().OrZero().Release(); {
	case g.To.HasPatch():
	case g.Ahead && g.To.Minor() == cluster.Minor(): // The installed kubeadm says nothing of the patch yet.
		return cluster
	case g.To.Minor() == r.Kubeadm.Minor():
		return r.Kubeadm
	}
	return g.To
}

// command returns the one of kubeadm's that this node needs, or "".
func (v versions) command(f *facts.Facts) string {
	switch {
	case v.areReached() && !f.Journal.Upgrading():
		return ""
	case f.Role() == facts.ControlPlane && (v.cluster.Compare(v.to) < 0 || f.Journal.Applying()):
		return journal.UpgradeApply
	}
	return journal.UpgradeNode
}

func (v versions) report(command string, out *Report) {
	detail := UpgradeDetail{From: v.from.String(), To: v.to.String(), Command: command, KubeletPending: v.kubelet.Compare(v.to) < 0}
	out.Detail = detail
	kubeletNote := ""
	if detail.KubeletPending {
		kubeletNote = "; the kubelet is still " + v.kubelet.String() + ": install the new one and restart it"
	}
	out.comment("Upgraded this node to "+detail.To+kubeletNote, "Would upgrade this node to "+detail.To+" with kubeadm "+command)
	if command == "" {
		out.holds("This node is at " + detail.To + " already" + kubeletNote)
	}
}

// verify has the configuration recorded, unless kubeadm has left a component behind.
func (v versions) verify(f *facts.Facts, out *Report) []step.Step {
	if oldest, _ := manifestVersions(f); f.Role() == facts.ControlPlane && oldest.Compare(v.to) != 0 {
		out.refuse(failure.New(failure.Partial, "kubeadm succeeded and left a component at "+oldest.String(), "run it again without --skip-phases"))
	}
	return []step.Step{step.RecordApplied{}}
}

// checkEndpoint fails if kubeadm could not reach the cluster. Unlike the shim, it does not fall back to this node's own API server.
func checkEndpoint(f *facts.Facts, r Request) error {
	switch login := f.Login(); {
	case r.Settings.Has("kubeconfig"): // That may name another server.
		return nil
	case !login.Known():
		return failure.Unreachable(login.Err())
	case login.OrZero().Address != "":
		return failure.New(kubeadmwrap.ErrClusterUnreachable, "this node's API server answers, and the control-plane endpoint "+f.Endpoint()+", which kubeadm needs, does not",
			"check the load balancer, and `kubeadm-shim status` on the other control planes")
	}
	return nil
}

// failedOnlyItsTestJob is true just after a change or an interrupted upgrade, when the controller manager and the
// scheduler are healthy and do not hold their leases yet. Until then the Job of kubeadm's preflight check cannot run.
func failedOnlyItsTestJob(err error) bool {
	var e *kubeadmwrap.Error
	return errors.As(err, &e) && slices.Equal(e.FailedChecks, []string{"CreateJob"})
}

// checkHasSettled waits for the control plane of an upgrade that was interrupted.
func checkHasSettled(f *facts.Facts) error {
	op := f.Journal.Find(journal.Upgrade)
	if op == nil || f.Role() != facts.ControlPlane || f.Unsettled() == nil {
		return nil
	}
	return failure.Passing(settleLimit, failure.New(failure.Partial,
		"an upgrade to "+op.Version+" was interrupted, and the control plane has not settled: "+f.Unsettled().Error(),
		"kubeadm's copies of the old manifests are in "+facts.KubernetesDir+"/tmp/kubeadm-backup-manifests-*: put back that of the failing component, then run this again"))
}

// checkStoredConfig refuses for as long as the cluster's configuration or this Node cannot be read.
func checkStoredConfig(f *facts.Facts) error {
	switch config := f.StoredConfig(); {
	case config.Absent():
		return failure.New(failure.UnknownState, "the cluster lacks "+storedConfig.name, storedConfig.remedy)
	case config.Unreadable():
		return failure.Passing(healthPatience, unhealthy("the cluster does not answer", cmp.Or(f.ComponentFaults(), config.Err())))
	case f.Node().Absent():
		return failure.Unreachable(f.Node().Err())
	case f.Node().Unreadable():
		return waitingIfUnreachable(failure.Unreachable(f.Node().Err()))
	}
	return nil
}

func unhealthy(what string, cause error) error {
	return failure.New(failure.Unhealthy, what+": "+cause.Error(), "see `kubeadm-shim status` and the kubelet's log")
}

// upgradeArgs returns the call for this node. The caller gives every node the same arguments.
func upgradeArgs(r Request, command string, to flagmap.Version) []string {
	call := movedTo(cmdline.Parse(r.Args), command)
	if command == journal.UpgradeApply {
		call.Set("yes", "true")
		call.Args = append(call.Args, cmdline.Operand(to.String()))
	}
	return call.Words()
}

// pullSteps runs the first phase of a control plane's upgrade, in which kubeadm pulls what the node lacks.
func pullSteps(f *facts.Facts, r Request, command string, out *Report) []step.Step {
	phase := command + " phase preflight"
	table, _ := flagmap.For(r.Kubeadm) // The upgrade is refused for a release that has none.
	switch {
	case f.Role() != facts.ControlPlane:
		out.holds("The upgrade of a worker needs no image")
	case !table.Accepts(phase):
		out.holds("This kubeadm pulls the images only as a part of the upgrade")
	default:
		out.comment("Pulled the images of the upgrade", "Would pull the images of the upgrade")
		call := movedTo(cmdline.Parse(r.Args), phase)
		return []step.Step{step.Kubeadm{Action: "run kubeadm " + phase, Call: step.Call{Args: call.Words()}}}
	}
	return nil
}

func upgradeStep(f *facts.Facts, r Request, command string, server *facts.Manifest) step.Step {
	risk := step.Risk{APIServer: server}
	for _, component := range facts.StaticPods {
		if f.Manifest(component).Absent() || !rewrites(r, component) {
			continue
		}
		risk.Restarts = append(risk.Restarts, component)
		if component == facts.Etcd {
			risk.Etcd = step.EtcdRestarts
		}
	}
	return step.Upgrade{Kubeadm: step.Kubeadm{Action: "run kubeadm " + command, Call: step.Call{Args: r.Args}, Risk: risk}}
}
