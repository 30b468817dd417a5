package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// guardPatience lets a guard outlast the choice of a new etcd leader.
const guardPatience = 5 * time.Second

const overrideHint = "`kubeadm-shim ensure reset --force --last-control-plane` resets this node all the same, " +
	"after which the cluster may need a restore"

// guarded returns the plan, refused if one of its steps may do harm. The guards hold for every goal.
func guarded(plan goal.Plan, f *facts.Facts) goal.Plan {
	var refusal error
	for _, s := range plan.Steps {
		refusal = cmp.Or(refusal, guardStep(s.Describe().Risk, plan, f))
	}
	switch erasure := erasureOf(plan); {
	case erasure == step.ErasesUnasked:
		refusal = cmp.Or(guardData(f), refusal)
	case erasure == step.ErasesAsAsked && !plan.GivesUpCluster:
		refusal = firstKnown(refusal, guardLastControlPlane(f))
	}
	if refusal == nil {
		return plan
	}

	plan.Refusal = refusal
	plan.Patience = max(guardPatience, plan.GuardPatience)
	if errors.Is(refusal, failure.LastControlPlane) || errors.Is(refusal, failure.Partial) || errors.Is(refusal, failure.Immutable) {
		plan.Patience = 0
	}
	return plan
}

// firstKnown prefers the refusal that has a cause to the one that says "cannot tell".
func firstKnown(first, second error) error {
	if second != nil && errors.Is(first, failure.UnknownState) {
		return second
	}
	return cmp.Or(first, second)
}

// guardStep applies the guards that depend on the moment at which a step is taken.
func guardStep(risk step.Risk, plan goal.Plan, f *facts.Facts) error {
	isLostAlready := risk.Undoes && f.Component(facts.Etcd).Health != facts.Healthy
	if !plan.GivesUpCluster && !isLostAlready {
		if err := guardQuorum(risk.Etcd, f); err != nil {
			return err
		}
	}
	if risk.Undoes { // The undo has checked the keys, and itself brings back what would start the component.
		return nil
	}
	if err := cmp.Or(guardEviction(risk.Evicts, f), guardWayBack(risk.Restarts, f)); err != nil {
		return err
	}
	return guardEncryption(risk, f)
}

// guardEncryption lets an API server be started again only on keys that read what it reads now.
// A restore checks them against its snapshot.
func guardEncryption(risk step.Risk, f *facts.Facts) error {
	if !slices.Contains(risk.Restarts, facts.APIServer) || risk.ReplacesData {
		return nil
	}
	present := f.Manifest(facts.APIServer).Value
	next := *cmp.Or(risk.APIServer, &present)
	return goal.RefusalOfKeys(f.UnreadableWith(next), next)
}

// checkAgain guards a step once more, since the steps before it may have taken minutes.
func (r *run) checkAgain(risk step.Risk, plan goal.Plan) error {
	waiter := newWaiter(r.ctx, r.host, r.client.Progress, "the next step to be safe")
	if err := r.keepTurn(risk, plan); err != nil {
		return err
	}
	for {
		refusal := guardStep(risk, plan, r.facts)
		if refusal == nil || !waiter.pauses(max(3*guardPatience, plan.GuardPatience), refusal) {
			return refusal
		}
		if _, err := r.ReadFacts(); err != nil {
			return err
		}
	}
}

// guardData lets a node be reset unasked only with proof that it never finished, and that nothing is lost.
func guardData(f *facts.Facts) error {
	refuse := func(why string) error {
		return failure.New(failure.Partial, "--reset-partial does not reset this node: "+why,
			goal.WayOutOfDamage)
	}
	if f.ResetUnderWay() { // That reset has passed the guards.
		return nil
	}
	if a := goal.Assess(f, nil); !a.NeverFinished {
		return refuse("nothing proves that it never finished (" + a.Why() + ")")
	}
	if f.EtcdData().Absent() || othersKeepTheData(f) {
		return nil
	}
	switch contents := f.EtcdContents(); {
	case !contents.Known():
		return refuse("it holds etcd data that cannot be read: " + contents.Err.Error())
	case contents.Value.Foreign != "":
		return refuse("its etcd holds " + contents.Value.Foreign + ", which no init is known to make")
	}
	return nil
}

// othersKeepTheData reports whether the other etcd members are known to have a quorum without this node.
func othersKeepTheData(f *facts.Facts) bool {
	cluster := f.Etcd().Value
	_, listed := cluster.Own()
	// A running member that is not found on the list may be there under another address.
	return (listed || f.EtcdIsStopped()) && cluster.SurvivesLeave()
}

// guardLastControlPlane keeps a reset from taking the cluster away from its other nodes.
func guardLastControlPlane(f *facts.Facts) error {
	if !f.MayBeControlPlane() || f.ResetUnderWay() {
		return nil
	}
	_, listed := f.Etcd().Value.Own()
	isOnlyMember := listed && f.Etcd().Value.Others().Voters() == nil
	if f.OtherAPIServer().Known() && !isOnlyMember {
		return nil
	}
	other := f.OtherNode()
	switch {
	case other.Absent():
		return nil
	case other.Known() && (isOnlyMember || f.OtherAPIServer().Absent()):
		return failure.New(failure.LastControlPlane, "this is the last working control plane of a cluster that still has other nodes, such as "+other.Value,
			"reset and delete the other nodes first; or pass --last-control-plane, which ends the cluster and leaves only the backup on this machine")
	case guardData(f) == nil: // It holds nothing of a cluster.
		return nil
	}
	return failure.New(failure.UnknownState,
		"cannot tell whether this is the last control plane of a cluster with other nodes: "+cmp.Or(other.Err, f.OtherAPIServer().Err).Error(),
		"pass --last-control-plane to reset it all the same; if it is the last, that ends the cluster and leaves only the backup on this machine")
}

// guardQuorum keeps a step from taking away a quorum that exists.
func guardQuorum(effect step.EtcdEffect, f *facts.Facts) error {
	if effect == step.EtcdUntouched || !f.MayHaveEtcdMember() || f.EtcdIsStopped() {
		return nil
	}
	hint := "`kubeadm-shim status` shows what is wrong with etcd"
	if effect != step.EtcdRestarts {
		hint += "; " + overrideHint
	}
	cluster := f.Etcd()
	own, listed := cluster.Value.Own()
	if !listed {
		cause := cmp.Or(cluster.Err, errors.New("no member has this node's address"))
		return failure.New(failure.UnknownState, "cannot tell whether etcd keeps its quorum without this node: "+cause.Error(), hint)
	}
	if own.IsLearner || keepsQuorum(effect, cluster.Value) {
		return nil
	}
	return quorumRefusal(effect, cluster.Value)
}

func keepsQuorum(effect step.EtcdEffect, cluster facts.EtcdCluster) bool {
	voters := cluster.Voters()
	switch {
	case len(voters) == 1: // Its restart cannot be helped, and its reset has a guard of its own.
		return true
	case effect == step.EtcdRestarts && len(voters) == 2:
		return voters.Down() == nil
	case effect == step.EtcdLeaves:
		return cluster.SurvivesLeave()
	}
	return cluster.SurvivesStop()
}

func quorumRefusal(effect step.EtcdEffect, cluster facts.EtcdCluster) error {
	message := fmt.Sprintf("etcd would have no quorum without this node's member: %d of %d voters are healthy",
		len(cluster.Voters().Healthy()), len(cluster.Voters()))
	hint := "do not skip the phase remove-etcd-member"
	if down := cluster.Voters().Down(); down != nil {
		message += ", and these are down: " + down.String()
		hint = goal.WayOutFor(slices.Concat(down.Others(), down)[0], cluster)
	}
	if effect != step.EtcdRestarts {
		hint += "; " + overrideHint
	}
	return failure.New(failure.Quorum, message, hint)
}

// guardEviction lets another node's member be removed only if those that stay have a quorum.
func guardEviction(id etcdapi.ID, f *facts.Facts) error {
	if id == 0 {
		return nil
	}
	cluster := f.Etcd()
	if !cluster.Known() {
		return failure.New(failure.UnknownState, "cannot tell whether etcd keeps its quorum: "+cluster.Err.Error(), "`kubeadm-shim status` shows what is wrong with etcd")
	}
	rest := cluster.Value.Without(id)
	if cluster.Value.HasQuorum() && rest.HasQuorum() {
		return nil
	}
	down := cluster.Value.Voters().Down()
	if down == nil {
		return failure.New(failure.Quorum, "that is the only voter of etcd", "join another control plane first")
	}
	message := fmt.Sprintf("etcd would have no quorum without that member: %d of %d voters are healthy, and these are down: %v",
		len(cluster.Value.Voters().Healthy()), len(cluster.Value.Voters()), down)
	return failure.New(failure.Quorum, message, goal.WayOutFor(slices.Concat(down.Others(), down)[0], cluster.Value))
}

// guardWayBack lets a process be ended only if something is there to start it again.
func guardWayBack(components []string, f *facts.Facts) error {
	for _, component := range components {
		if err := f.StartFault(component); err != nil {
			return failure.New(failure.Unhealthy, "nothing would start "+component+" again: "+err.Error(), "fix that first; a stopped kubelet needs `systemctl start kubelet`")
		}
	}
	return nil
}

// withBackup puts a backup before a plan that erases what may be the only copy.
func (r *run) withBackup(plan goal.Plan) goal.Plan {
	f, erasure := r.facts, erasureOf(plan)
	if erasure == step.ErasesNothing {
		return plan
	}
	if f.ResetUnderWay() && f.Journal.Reset.Backup != "" {
		r.result.Backup = f.Journal.Reset.Backup
		return plan
	}
	lastCopy := !f.EtcdData().Absent() && !othersKeepTheData(f)
	mayBeLast := f.MayBeControlPlane() && (lastCopy || !f.OtherAPIServer().Known())
	if plan.NoBackup || (erasure == step.ErasesAsAsked && !mayBeLast && !plan.NeedsBackup) {
		return plan
	}
	plan.Steps = slices.Concat([]step.Step{step.BackupBeforeReset(f.Now, lastCopy)}, plan.Steps)
	return plan
}

func erasureOf(plan goal.Plan) (erasure step.Erasure) {
	for _, s := range plan.Steps {
		erasure = max(erasure, s.Describe().Risk.Erases)
	}
	return erasure
}
