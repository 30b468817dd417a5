package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

const (
	// guardPatience lets a guard outlast the choice of a new etcd leader.
	guardPatience = 5 * time.Second
	// undoPatience outlasts an etcd that the kubelet is stopping. It takes no client then, and still calls itself healthy.
	undoPatience = 2 * time.Minute
)

const overrideHint = "`kubeadm-shim ensure reset --force --last-control-plane` resets this node all the same, " +
	"after which the cluster may need a restore"

// guardAll returns why some steps may do harm. The guards hold for every goal. What a repair
// brings back cannot be seen beforehand, so the steps after one are guarded only when they are taken.
func (r *run) guardAll(risks []step.Risk, f *facts.Facts) (refusals []error) {
	r.result.OtherServers = nil
	isRepaired := false
	for _, risk := range risks {
		if !isRepaired {
			refusals = append(refusals, guardStep(risk, f)...)
		}
		switch {
		case risk.Erases == step.ErasesUnasked:
			refusals = slices.Insert(refusals, 0, guardData(f))
		case risk.Erases == step.ErasesAsAsked && !risk.GivesUpCluster:
			refusals = append(refusals, guardLastControlPlane(f))
		}
		refusals = append(refusals, r.guardOneHistory(risk, f))
		isRepaired = isRepaired || risk.Repairs
	}
	refusals = withoutNil(refusals)

	// A refusal that has a cause says more than one that cannot tell.
	isUnsure := func(err error) bool { return errors.Is(err, failure.UnknownState) }
	if i := slices.IndexFunc(refusals, func(err error) bool { return !isUnsure(err) }); i > 0 {
		refusals[0], refusals[i] = refusals[i], refusals[0]
	}
	return refusals
}

// guardStep applies the guards that depend on the moment at which a step is taken.
func guardStep(risk step.Risk, f *facts.Facts) []error {
	switch {
	case risk.Restore != nil: // The goal has checked the keys against its snapshot.
		return withoutNil([]error{guardWayBack(risk.Restarts, f.Filled(risk.Restore.Copies))})
	case risk.GivesUpCluster, risk.Undoes && f.Component(facts.Etcd).Health != facts.Healthy:
		return nil
	case risk.Undoes: // The undo has checked the keys, and itself brings back what would start the component.
		return withoutNil([]error{failure.Passing(undoPatience, guardQuorum(risk.Etcd, f))})
	}
	return withoutNil([]error{
		failure.Passing(guardPatience, guardQuorum(risk.Etcd, f)), failure.Passing(guardPatience, guardEviction(risk.Evicts, f)),
		guardWayBack(risk.Restarts, f.With(risk.Files)), guardEncryption(risk, f),
	})
}

// guardOneHistory keeps two control planes from serving two histories of one cluster.
func (r *run) guardOneHistory(risk step.Risk, f *facts.Facts) error {
	if risk.Etcd != step.EtcdReplaced {
		return nil
	}
	r.result.OtherServers = f.Filled(risk.Restore.Copies).OtherServers(risk.Restore.PeerURLs)
	if r.result.OtherServers == nil {
		return nil
	}
	return failure.New(failure.Quorum, "other control planes still serve the old data, at "+strings.Join(r.result.OtherServers, ", "),
		"to take back all that was written since the snapshot, first run `kubeadm-shim ensure reset --force --last-control-plane --rejoin` "+
			"on each of them, or switch them off; if the data is right and only this node is at fault, replace it with `ensure remove` and a join, which loses nothing")
}

// guardEncryption lets an API server be started again only on keys that read what it reads now.
func guardEncryption(risk step.Risk, f *facts.Facts) error {
	if !slices.Contains(risk.Restarts, facts.APIServer) {
		return nil
	}
	present := f.Manifest(facts.APIServer).OrZero()
	next := *cmp.Or(risk.APIServer, &present)
	return goal.RefusalOfKeys(f.UnreadableWith(next, risk.Files), next)
}

// guardAgain guards a step once more, since the steps before it may have taken minutes.
func (r *run) guardAgain(risk step.Risk) error {
	waiter := newWaiter(r.ctx, r.host, r.client.Progress, "the next step to be safe")
	if err := r.keepTurn(risk); err != nil {
		return err
	}
	for {
		refusals := withoutNil(append(guardStep(risk, r.facts), r.guardOneHistory(risk, r.facts)))
		if len(refusals) == 0 || !waiter.pauses(max(3*guardPatience, failure.Patience(refusals[0])), refusals[0]) {
			return failure.Join(refusals)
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
	if f.EtcdData().Absent() || f.OthersKeepTheData() {
		return nil
	}
	switch contents := f.EtcdContents(); {
	case !contents.Known():
		return refuse("it holds etcd data that cannot be read: " + contents.Err().Error())
	case contents.OrZero().Foreign != "":
		return refuse("its etcd holds " + contents.OrZero().Foreign + ", which no init is known to make")
	}
	return nil
}

// guardLastControlPlane keeps a reset from taking the cluster away from its other nodes.
func guardLastControlPlane(f *facts.Facts) error {
	if !f.MayBeControlPlane() || f.ResetUnderWay() {
		return nil
	}
	_, listed := f.Etcd().OrZero().Own()
	isOnlyMember := listed && f.Etcd().OrZero().Others().Voters() == nil
	if f.OtherAPIServer().Known() && !isOnlyMember {
		return nil
	}
	other := f.OtherNode()
	switch {
	case other.Absent():
		return nil
	case other.Known() && (isOnlyMember || f.OtherAPIServer().Absent()):
		return failure.New(failure.LastControlPlane, "this is the last working control plane of a cluster that still has other nodes, such as "+other.OrZero(),
			"reset and delete the other nodes first; or pass --last-control-plane, which ends the cluster and leaves only the backup on this machine")
	case guardData(f) == nil: // It holds nothing of a cluster.
		return nil
	}
	return failure.Passing(guardPatience, failure.New(failure.UnknownState,
		"cannot tell whether this is the last control plane of a cluster with other nodes: "+cmp.Or(other.Err(), f.OtherAPIServer().Err()).Error(),
		"pass --last-control-plane to reset it all the same; if it is the last, that ends the cluster and leaves only the backup on this machine"))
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
	own, listed := cluster.OrZero().Own()
	if !listed {
		cause := cmp.Or(cluster.Err(), errors.New("no member has this node's address"))
		return failure.New(failure.UnknownState, "cannot tell whether etcd keeps its quorum without this node: "+cause.Error(), hint)
	}
	if own.IsLearner || keepsQuorum(effect, cluster.OrZero()) {
		return nil
	}
	return quorumRefusal(effect, cluster.OrZero())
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
	cluster, err := f.Etcd().Get()
	if err != nil {
		return failure.New(failure.UnknownState, "cannot tell whether etcd keeps its quorum: "+err.Error(), "`kubeadm-shim status` shows what is wrong with etcd")
	}
	rest := cluster.Without(id)
	if cluster.HasQuorum() && rest.HasQuorum() {
		return nil
	}
	down := cluster.Voters().Down()
	if down == nil {
		return failure.New(failure.Quorum, "that is the only voter of etcd", "join another control plane first")
	}
	message := fmt.Sprintf("etcd would have no quorum without that member: %d of %d voters are healthy, and these are down: %v",
		len(cluster.Voters().Healthy()), len(cluster.Voters()), down)
	return failure.New(failure.Quorum, message, goal.WayOutFor(slices.Concat(down.Others(), down)[0], cluster))
}

// guardWayBack lets the process of a static pod be ended only if something is there to start it again.
func guardWayBack(components []string, f *facts.Facts) error {
	for _, component := range components {
		if !slices.Contains(facts.StaticPods, component) || f.StartFault(component) == nil {
			continue
		}
		refusal := failure.New(failure.Unhealthy, "nothing would start "+component+" again: "+f.StartFault(component).Error(),
			"fix that first; a stopped kubelet needs `systemctl start kubelet`")
		if f.MissingInput(component) != nil {
			return refusal
		}
		return failure.Passing(guardPatience, refusal)
	}
	return nil
}
