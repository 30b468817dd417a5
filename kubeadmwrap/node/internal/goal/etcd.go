package goal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/snapshot"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// Etcd defragments this node's member if that gains much, and brings a full etcd to take writes again.
type Etcd struct{}

func (Etcd) Name() string        { return "etcd" }
func (Etcd) Args() []string      { return nil }
func (Etcd) Check(Request) error { return nil }

func (Etcd) Stages(f *facts.Facts, r Request, out *Report) []Stage {
	if out.refuse(checkIsInCluster(f, out)) || out.refuse(checkHasOwnEtcd(f, "etcd")) {
		return nil
	}
	own, fault := answeringMember(f)
	if err := cmp.Or(fault, own.Fault); err != nil {
		out.refuse(failure.Passing(healthPatience, unhealthy("this node's etcd does not serve", err)))
		return nil
	}
	cluster := f.Etcd().OrZero()
	if cluster.HasAlarm(etcdapi.Corrupt) {
		out.refuse(failure.New(failure.Unhealthy, alarmFault(f).Error(), "nothing is compacted or disarmed until then"))
		return nil
	}

	// Under the alarm, what a member says of its use is from before the last deletions.
	isFull := cluster.HasAlarm(etcdapi.NoSpace)
	compacts := isFull && f.Cramped().Has(own.ID)
	defragments := compacts || isFragmented(own, f.Quota(own).OrZero())
	if defragments {
		out.refuse(checkAllServe(cluster), step.Defragment{}.CheckRoom(f))
		out.comment("Defragmented this node's etcd", "Would defragment this node's etcd")
	} else {
		out.holds(fmt.Sprintf("This node's etcd has little to gain: it uses %s of its %s", megabytes(own.InUse), megabytes(own.Size)))
	}
	if isFull {
		out.comment("etcd has room, and takes writes again", "Would make room in etcd, and disarm its alarm")
	} else if quota, err := f.Quota(own).Get(); err == nil && !facts.Fits(own.InUse, quota) {
		out.warn(fmt.Sprintf("etcd's data takes %s of its quota of %s; %s", megabytes(own.InUse), megabytes(quota), raiseQuota))
	}
	return []Stage{
		{Name: "snapshot", Steps: when(defragments, snapshotBeforehand(f, own, out)...)},
		{Name: "compact", Steps: when(compacts, step.Compact{})},
		{Name: "defragment", Steps: when(defragments, step.Defragment{})},
		disarming("`kubeadm-shim ensure etcd`"),
	}
}

// isFragmented reports whether a quarter of a member's database is unused, and that is worth a pause.
func isFragmented(m facts.EtcdMember, quota int64) bool {
	unused := m.Size - m.InUse
	return unused > m.Size/4 && (unused > 16<<20 || (quota > 0 && unused > quota/10))
}

func megabytes(bytes int64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }

// checkAllServe is stricter than the quorum's guard: a member that catches up from one that defragments may get damaged data.
func checkAllServe(cluster facts.EtcdCluster) error {
	down := cluster.Down()
	if down == nil {
		return nil
	}
	return failure.Passing(healthPatience, failure.New(failure.Quorum, "etcd is defragmented only while every member serves, and these do not: "+down.String(), WayOutFor(down[0], cluster)))
}

// snapshotBeforehand returns the step that takes one where this node keeps them, unless it has one of the last hour.
func snapshotBeforehand(f *facts.Facts, own facts.EtcdMember, out *Report) []step.Step {
	g := Snapshot{Dir: cmp.Or(f.Journal.SnapshotDir, snapshot.DefaultDir), MaxAge: time.Hour}
	if _, hasRecent := g.findRecent(f, out); hasRecent {
		return nil
	}
	return []step.Step{g.take(f, Assess(f, nil), own)}
}

const raiseQuota = "delete objects, or give etcd a larger " + facts.QuotaFlag + " with `kubeadm-shim ensure config` on each control plane"

// disarming returns the stage after which a full etcd takes writes. The command is the one that makes room on the other nodes.
func disarming(command string) Stage {
	return Stage{Name: "disarm", Late: func(f *facts.Facts, out *Report) []step.Step {
		cluster := f.Etcd().OrZero()
		if !cluster.HasAlarm(etcdapi.NoSpace) {
			return nil
		}
		own, _ := cluster.Own()
		switch cramped := f.Cramped(); {
		case cramped.Has(own.ID):
			out.refuse(failure.New(failure.Unhealthy, fmt.Sprintf("etcd takes no write, since its data fills its quota: %s of %s",
				megabytes(own.Size), megabytes(f.Quota(own).OrZero())), raiseQuota))
		case cramped != nil:
			out.waitFor(namesOf(cramped), "etcd takes no write until every member has room", command)
		}
		return []step.Step{step.Disarm{}}
	}}
}

func namesOf(members facts.EtcdCluster) (names []string) {
	for _, m := range members {
		names = append(names, cmp.Or(m.Name, m.ID.String()))
	}
	return names
}

// alarmFault names an alarm of etcd with its cure, or is nil.
func alarmFault(f *facts.Facts) error {
	switch cluster := f.Etcd().OrZero(); {
	case cluster.HasAlarm(etcdapi.Corrupt):
		alarms := cluster.Alarms()
		corrupt := alarms[slices.IndexFunc(alarms, func(a etcdapi.Alarm) bool { return a.Kind == etcdapi.Corrupt })]
		return fmt.Errorf("etcd has raised the alarm CORRUPT for the member %v; replace that control plane or restore a snapshot, and then disarm it with etcdctl", corrupt.Member)
	case cluster.HasAlarm(etcdapi.NoSpace):
		return errors.New("etcd has reached its quota and raised the alarm NOSPACE, so the cluster takes no write; run `kubeadm-shim ensure etcd` on each control plane")
	}
	return nil
}

// checkQuota refuses a change after which etcd would be full, and under the alarm any that does not give it room.
func (c change) checkQuota() error {
	cluster := c.node.Etcd().OrZero()
	own, _ := cluster.Own()
	quota := c.after.Manifest(facts.Etcd).OrZero().Quota()
	isChanged := slices.ContainsFunc(c.ofNode, func(change drift.Change) bool {
		return change.Component == facts.Etcd && change.Setting == facts.QuotaFlag
	})
	switch {
	case isChanged && !facts.Fits(own.Size, quota):
		return failure.Usage(fmt.Sprintf("etcd's database has %s, and would take no write under a quota of %s", megabytes(own.Size), megabytes(quota)),
			"give a "+facts.QuotaFlag+" that leaves a tenth free; `kubeadm-shim ensure etcd` may shrink the database first")
	case !isChanged && !c.isEmpty() && cluster.HasAlarm(etcdapi.NoSpace) && c.node.Cramped().Has(own.ID):
		return failure.New(failure.Unhealthy, alarmFault(c.node).Error(), "or "+raiseQuota)
	}
	return nil
}
