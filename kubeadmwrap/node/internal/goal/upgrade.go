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

	retries int // So far in this run.
}

// UpgradeDetail says what an upgrade is from and to.
type UpgradeDetail struct {
	From, To       string
	Command        string
	KubeletPending bool
}

func (Upgrade) Name() string     { return "upgrade" }
func (g Upgrade) Args() []string { return g.Options.Args() }

func (g Upgrade) Decide(f *facts.Facts, r Request) Plan {
	if r.operands() != nil {
		return Plan{}.refuse(failure.Usage("ensure upgrade takes one version, and no other operand", "for example: kubeadm-shim ensure upgrade v1.34.3"))
	}
	if r.KubeadmErr != nil {
		return Plan{}.refuse(r.KubeadmErr)
	}
	if cluster := f.StoredConfig().Value.Release(); g.Ahead && !g.To.HasPatch() && g.To.Minor() == cluster.Minor() {
		g.To = cluster // The installed kubeadm says nothing of the patch yet.
	}
	if !g.To.HasPatch() && g.To.Minor() == r.Kubeadm.Minor() {
		g.To = r.Kubeadm
	}
	p := awaitCluster(planFor(f), f)
	if p.Refusal != nil {
		return p
	}

	v := readVersions(f, g.To, r.Kubeadm)
	detail := UpgradeDetail{From: v.from.String(), To: v.to.String(), KubeletPending: v.kubelet.Compare(v.to) < 0}
	p.Detail = detail
	kubeletNote := ""
	if detail.KubeletPending {
		kubeletNote = "; the kubelet is still " + v.kubelet.String() + ": install the new one and restart it"
	}
	if v.areReached() && f.Journal.Pending == nil {
		return checkPatchesAreInEffect(p.holds("This node is at "+v.to.String()+" already"+kubeletNote), f, r)
	}

	command := journal.UpgradeNode
	if f.Role() == facts.ControlPlane && (v.cluster.Compare(v.to) < 0 || f.Journal.IsPending(journal.UpgradeApply)) {
		command = journal.UpgradeApply
	}
	call := r.with(upgradeArgs(r, command, v.to))
	p, server := g.check(p, f, call, v)
	p = g.addSteps(p, f, call, command, server)
	if p.Refusal != nil {
		return p
	}
	detail.Command = command
	p.Detail = detail
	p.Would = "Would upgrade this node to " + v.to.String() + " with kubeadm " + command
	p.Next = func(after *facts.Facts, err error) Plan {
		lacksLeaders := failedOnlyItsTestJob(err)
		lostEndpoint := refusedAtOnce(err) && checkEndpoint(after, r) != nil
		if (lacksLeaders || lostEndpoint) && g.retries < maxRetries {
			g.retries++
			return g.decideAgain(r, f.Journal)
		}
		return upgradeEnded(after, f.Journal, v.to, err).holds("Upgraded this node to " + v.to.String() + kubeletNote)
	}
	return p
}

// maxRetries is how often kubeadm is run again after a failure that came before its work, and that passes by itself.
const maxRetries = 4

// decideAgain takes back the record of a try that changed nothing, and starts over.
func (g Upgrade) decideAgain(r Request, before journal.Journal) Plan {
	return Plan{
		Steps: []step.Step{step.RestoreJournal{Before: before}},
		Next: func(f *facts.Facts, err error) Plan {
			if err != nil {
				return Plan{Failure: err}
			}
			return g.Decide(f, r)
		},
	}
}

// checkEndpoint fails if kubeadm could not reach the cluster. Unlike the shim, it does not fall back to this node's own API server.
func checkEndpoint(f *facts.Facts, r Request) error {
	switch login := f.Login(); {
	case r.Settings.Has("kubeconfig"): // That may name another server.
		return nil
	case !login.Known():
		return failure.Unreachable(login.Err)
	case login.Value.Address != "":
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

// awaitCluster refuses for as long as the facts that an upgrade rests on cannot be read.
func awaitCluster(p Plan, f *facts.Facts) Plan {
	if p.Refusal != nil {
		return p
	}
	if f.Journal.Change != nil {
		return p.refuse(failure.New(failure.Partial, "a change of this node's configuration has not finished", "run `kubeadm-shim ensure config` first"))
	}
	if f.Journal.Upgrading() && f.Role() == facts.ControlPlane {
		if err := f.Unsettled(); err != nil {
			return p.refuseAfter(settleLimit, failure.New(failure.Partial,
				"an upgrade to "+f.Journal.Pending.Version+" was interrupted, and the control plane has not settled: "+err.Error(),
				"kubeadm's copies of the old manifests are in "+facts.KubernetesDir+"/tmp/kubeadm-backup-manifests-*: put back that of the failing component, then run this again"))
		}
	}
	return awaitStoredConfig(p, f)
}

// awaitStoredConfig refuses for as long as the cluster's configuration or this Node cannot be read.
func awaitStoredConfig(p Plan, f *facts.Facts) Plan {
	if p.Refusal != nil {
		return p
	}
	switch config := f.StoredConfig(); {
	case config.Absent():
		return p.refuse(failure.New(failure.UnknownState, "the cluster lacks "+storedConfig.name, storedConfig.remedy))
	case config.Unreadable():
		return p.refuseAfter(healthPatience, unhealthy("the cluster does not answer", cmp.Or(f.ComponentFaults(), config.Err)))
	case f.Node().Absent():
		return p.refuse(failure.Unreachable(f.Node().Err))
	case f.Node().Unreadable():
		return p.refuseOrWait(failure.Unreachable(f.Node().Err))
	}
	return p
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

func (g Upgrade) addSteps(p Plan, f *facts.Facts, r Request, command string, server *facts.Manifest) Plan {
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
	p.Steps = []step.Step{
		step.Record{Change: func(j *journal.Journal) {
			j.Patches = r.path("patches")
			j.Pending = &journal.Pending{Goal: command, Version: g.To.String(), Started: f.Now.UTC()}
		}},
		step.Kubeadm{Action: "run kubeadm " + command, Call: step.Call{Args: r.Args}, Risk: risk},
	}
	if f.Role() == facts.ControlPlane {
		p.Steps = append(p.Steps, step.Await{What: "the control plane to settle", Limit: settleLimit, Pending: (*facts.Facts).Unsettled})
	}
	return p
}

// upgradeEnded decides how the result of an upgrade is recorded.
func upgradeEnded(f *facts.Facts, before journal.Journal, to flagmap.Version, err error) Plan {
	switch oldest, _ := manifestVersions(f); {
	case refusedAtOnce(err):
		return Plan{Steps: []step.Step{step.RestoreJournal{Before: before}}, Failure: err}
	case err != nil:
		return Plan{Failure: err}
	case f.Role() == facts.ControlPlane && oldest.Compare(to) != 0:
		return Plan{Failure: failure.New(failure.Partial, "kubeadm succeeded and left a component at "+oldest.String(), "run it again without --skip-phases")}
	}
	return Plan{Steps: []step.Step{step.RecordFinish(), step.RecordApplied{}}, Report: Report{State: Complete}}
}
