package goal

import (
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
)

// A State says how far init or join has come.
type State string

// The states.
const (
	Absent   State = "absent"
	Partial  State = "partial"
	Complete State = "complete"
	Unknown  State = "unknown"
)

// An Assessment is a state with the evidence for it.
type Assessment struct {
	State    State
	Evidence []string // The last piece is the one that decided.
	Warnings []string // What a complete node lacks.

	// NeverFinished says that there is proof that the node's init or join never came to its end.
	// A partial node without it may be one that has served, and was damaged since.
	NeverFinished bool

	underWay string // The goal that has begun to take the node apart, if any.
}

// Why returns the evidence that decided.
func (a Assessment) Why() string { return a.Evidence[len(a.Evidence)-1] }

// WayOut says what to do about a partial node.
func (a Assessment) WayOut() string {
	switch {
	case a.underWay == journal.Restore:
		return "run its `kubeadm-shim ensure restore` again"
	case a.underWay == journal.Reset:
		return "run `kubeadm-shim ensure reset --force` to finish the reset"
	case a.NeverFinished:
		return "run its `ensure init` or `ensure join` again"
	}
	return WayOutOfDamage
}

func (a Assessment) refusalAsPartial() error {
	return failure.New(failure.Partial, "this node is partial: "+a.Why(), a.WayOut())
}

// WayOutOfDamage is the hint for a node that may have served, and cannot be made whole by a goal.
const WayOutOfDamage = "put back what is missing, such as etcd's disk; or restore a snapshot, which loses what was written since; " +
	"or give the node up with `kubeadm-shim ensure reset --force`, which erases its keys and its etcd data, and keeps a backup only of " +
	"what may be the last control plane. One whose cluster cannot be read needs --last-control-plane too, which may end that cluster"

func (a Assessment) is(state State, evidence string) Assessment {
	a.State = state
	a.Evidence = append(slices.Clip(a.Evidence), evidence)
	return a
}

func (a Assessment) neverFinished(evidence string) Assessment {
	a.NeverFinished = true
	return a.is(Partial, evidence)
}

// Assess says how far init or join has come. Neither the node's files nor a healthy API server
// show that one finished, so without a journal that says so, it asks the cluster for the last
// things that kubeadm makes. The caller may know of phases that were skipped.
func Assess(f *facts.Facts, skipped []string) Assessment {
	var a Assessment
	j := f.Journal
	if j.Role != "" {
		skipped = j.Skipped
	}
	if build := j.Find(journal.Init, journal.Join); build != nil {
		a.Evidence = []string{"the journal has an unfinished " + build.Goal + " from " + build.Started.Format(time.RFC3339)}
	}

	if f.ResetUnderWay() {
		a.underWay = journal.Reset
		return a.is(Partial, "a reset began at "+j.Find(journal.Reset).Started.Format(time.RFC3339)+" and has not finished")
	}
	if restore := j.Find(journal.Restore); restore != nil {
		a.underWay = journal.Restore
		return a.is(Partial, "a restore from "+restore.Snapshot+" began at "+restore.Started.Format(time.RFC3339)+" and has not finished")
	}
	if err := f.Hidden(); err != nil {
		return a.is(Unknown, err.Error())
	}
	switch {
	case f.Role() == facts.NoRole:
		return a.is(Absent, "kubeadm has written no kubeconfig, manifest or server certificate in "+facts.KubernetesDir)
	case j.SawBuildFinish():
		return a.ofFinishedNode(f, skipped)
	case !f.Started():
		return a.neverFinished("kubeadm has written certificates or kubeconfigs, and has started nothing")
	case f.Role() == facts.Worker:
		return a.ofWorker(f)
	}
	return a.ofControlPlane(f, skipped)
}

// ofFinishedNode trusts the journal, unless the cluster itself is gone.
func (a Assessment) ofFinishedNode(f *facts.Facts, skipped []string) Assessment {
	const recorded = "the journal records that kubeadm finished"
	if f.Role() == facts.Worker {
		return a.is(Complete, recorded).warnOf(f, nil)
	}
	if f.Manifest(facts.Etcd).Known() && f.EtcdData().Absent() {
		return a.is(Partial, recorded+", and etcd's data is gone")
	}
	lacking, err := lackingParts(f, skipped)
	if err == nil && lacking.has(storedConfig) && lacking.has(clusterInfo) && lacking.hasAllAddons() && !isInUse(f) {
		return a.is(Partial, recorded+", and the cluster has none of what it made, as when etcd has started without its data")
	}
	return a.is(Complete, recorded).warnOf(f, lacking)
}

func (a Assessment) ofWorker(f *facts.Facts) Assessment {
	// kubeadm deletes the bootstrap file as a join ends.
	renewing := f.HoldsRenewalToken()
	bootstrapping := f.Exists(facts.BootstrapConf) && !renewing
	building := f.Journal.Building()
	stoppedEarly := bootstrapping || (building && f.Pods().Absent())
	switch {
	case !f.KubeletHasCertificate() && stoppedEarly && f.Pods().Absent():
		return a.neverFinished("the kubelet has no certificate of its own")
	case !f.KubeletHasCertificate():
		return a.is(Unknown, "the kubelet has no certificate, and may have had one: "+f.Certificate(facts.KubeletConf).Err().Error())
	case (f.File(facts.BootstrapConf).Absent() || renewing) && !building:
		return a.is(Complete, "the kubelet has a certificate for "+f.Name().OrZero()+", and kubeadm has removed its bootstrap file")
	case building && bootstrapping:
		return a.neverFinished("kubeadm has not removed " + facts.BootstrapConf)
	}

	switch node := f.Node(); {
	case !node.Known() && building && stoppedEarly:
		return a.neverFinished("the Node is not known to be registered: " + node.Err().Error())
	case !node.Known():
		return a.is(Unknown, "the files are there, and the Node cannot be read: "+node.Err().Error())
	case bootstrapping && !f.HasSocketOnRecord():
		return a.neverFinished("kubeadm has not annotated the Node")
	}
	return a.is(Complete, "the Node is registered")
}

func (a Assessment) ofControlPlane(f *facts.Facts, skipped []string) Assessment {
	lacking, err := lackingParts(f, skipped)
	if err != nil {
		return a.ofSilentControlPlane(f, err)
	}
	unmarked := lacking.has(nodeObject) || lacking.has(controlPlaneLabel)
	switch {
	case unmarked && isStillJoining(f, lacking):
		return a.neverFinished("kubeadm has not marked the Node as a control plane")
	case lacking.has(nodeObject) && f.Journal.Find(journal.Join) != nil:
		return a.is(Partial, "the cluster has no Node for this control plane")
	case lacking.has(nodeObject) && f.HasJoined() && !f.KubeletHasCertificate():
		return a.is(Unknown, "the cluster has no Node for this control plane, and its kubelet has no certificate")
	case len(lacking) == 0:
		return a.is(Complete, "the cluster has its configuration, cluster-info and addons").warnOf(f, nil)
	case isStillInitialising(f):
		return a.neverFinished("the cluster lacks " + lacking.String())
	case hasAnAddon(f) || isInUse(f):
		return a.is(Complete, "the cluster works, and has what only a finished init leaves").warnOf(f, lacking)
	case lacking.areOnlyAddons():
		return a.is(Unknown, "the cluster has neither CoreDNS nor kube-proxy, so init stopped early or skipped the phase addon")
	case f.OtherNode().Absent() && f.KubeletConfIsInitial():
		return a.neverFinished("the cluster lacks " + lacking.String())
	}
	return a.is(Unknown, "the cluster lacks "+lacking.String()+", and nothing shows whether it ever had that")
}

// isStillInitialising tells an init that stopped from one that outlived the shim, and has lost something since.
func isStillInitialising(f *facts.Facts) bool {
	if f.Journal.Find(journal.Init) == nil || f.OtherNode().Known() || f.EtcdContents().OrZero().Finished {
		return false
	}
	return f.KubeletConfIsInitial() || !isInUse(f)
}

// isStillJoining tells a join that stopped from a control plane that has lost its label or its Node.
func isStillJoining(f *facts.Facts, lacking parts) bool {
	hasNoMember := f.Manifest(facts.Etcd).Absent() && f.EtcdData().Absent() && !f.UsesExternalEtcd()
	if f.Journal.Find(journal.Join) != nil {
		return hasNoMember || f.Exists(facts.BootstrapConf) || lacking.has(controlPlaneLabel)
	}
	return hasNoMember && f.OtherNode().Known()
}

// ofSilentControlPlane goes by the node's own files and etcd, since the cluster cannot be read.
func (a Assessment) ofSilentControlPlane(f *facts.Facts, cause error) Assessment {
	why := "the cluster cannot be read: " + cause.Error()
	contents := f.EtcdContents()
	etcdIsNew := contents.Known() && contents.OrZero().Foreign == "" && !contents.OrZero().Finished
	etcdNeverRan := contents.Absent() && (f.Journal.Building() || f.Manifest(facts.Etcd).Known())
	kubeletNeverRan := f.File(facts.KubeletClientCert).Absent() && f.Pods().Absent()

	switch {
	case f.KubeletConfIsInitial() && (etcdIsNew || etcdNeverRan):
		return a.neverFinished("etcd holds nothing of a finished init, and " + why)
	case f.Exists(facts.BootstrapConf) && contents.Absent() && (f.Journal.Building() || f.Pods().Absent()):
		return a.neverFinished("kubeadm has not removed " + facts.BootstrapConf + ", and " + why)
	case f.Journal.Building() && contents.Absent() && kubeletNeverRan:
		return a.neverFinished("the kubelet has never run, and " + why)
	case f.Journal.Building():
		return a.is(Partial, why)
	}
	return a.is(Unknown, "the files are there, and "+why)
}

// isInUse reports whether the cluster is known to have something that no init makes.
func isInUse(f *facts.Facts) bool {
	return f.OtherNode().Known() || f.EtcdContents().OrZero().InUse
}

// warnOf adds a warning for each thing that a complete node lacks.
func (a Assessment) warnOf(f *facts.Facts, lacking parts) Assessment {
	for _, part := range lacking {
		if part.isAddon() && f.HasJoined() { // Only the first node knows whether init skipped it.
			continue
		}
		a.Warnings = append(a.Warnings, "the cluster lacks "+part.name+"; "+strings.ReplaceAll(part.remedy, "NODE", f.Name().OrZero()))
	}
	if f.Role() == facts.ControlPlane && f.Login().Known() && f.Login().OrZero().File != facts.AdminConf {
		a.Warnings = append(a.Warnings, facts.AdminConf+" is missing, has expired or has lost its rights, so "+f.Login().OrZero().File+" is used")
	}
	if cert := f.Certificate(facts.KubeletConf); !cert.Known() {
		a.Warnings = append(a.Warnings, "the kubelet has no certificate, so it cannot log in after its next start: "+cert.Err().Error())
	}
	return a
}
