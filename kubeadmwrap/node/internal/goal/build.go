package goal

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// The hints for a node that has to leave its cluster. The Node goes last, since the reset's guards ask the cluster.
const (
	leave = "drain it, run `kubeadm-shim ensure reset --force`, which erases its keys, its manifests and its pods' local data, " +
		"and on a control plane run `kubeadm-shim ensure remove NODE`, which takes its labels and taints"
	rejoin = leave + "; then join again"
)

// A builder is what differs between init and join.
type builder interface {
	Goal
	role(Request) facts.Role
	// comments says what was done, and what would be.
	comments(Request) (done, would string)

	// checkCluster refuses a node that is in another cluster than the call names.
	checkCluster(*facts.Facts, Request) error
	// checkMember refuses a complete node that its cluster does not know.
	checkMember(*facts.Facts) error
	// start adds the run of kubeadm from its beginning. The node may be reset first.
	start(p Plan, f *facts.Facts, r Request, afterReset bool) Plan
	// resume adds the steps that finish an interrupted run. They leave out the finished phases.
	resume(p Plan, f *facts.Facts, r Request) Plan
	finishedPhases(*facts.Facts) []string
}

// A build is one decision on an init or a join.
type build struct {
	kind         builder
	request      Request
	resetPartial bool
}

func (b build) decide(f *facts.Facts) Plan {
	a := Assess(f, b.request.skipped())
	p := Plan{Report: Report{State: a.State}}
	if a.State == Absent {
		return b.start(p, f)
	}
	if a.underWay == "restore" {
		return p.refuse(a.refusalAsPartial())
	}
	if a.underWay == "reset" {
		return b.cannotFinish(p, f, a, "a reset comes first")
	}

	mismatch := b.checkIdentity(f)
	switch {
	case a.State == Partial && mismatch != nil && f.Started():
		return b.cannotFinish(p, f, a, mismatch.Error())
	case a.State == Partial && f.Role() != b.kind.role(b.request):
		return b.cannotFinish(p, f, a, mismatch.Error())
	case a.State == Partial:
		return b.finish(p, f, a)
	case mismatch != nil:
		return p.refuse(mismatch)
	case a.State == Unknown:
		return p.refuse(failure.New(failure.UnknownState, "cannot tell whether this "+string(f.Role())+" node is complete: "+a.Why(),
			"fix that and run it again; if phases were skipped, pass the same --skip-phases"))
	}
	return b.confirm(p, f, a)
}

func (b build) checkIdentity(f *facts.Facts) error {
	if wanted := b.kind.role(b.request); f.Role() != wanted {
		return failure.New(failure.RoleMismatch, "this node is a "+string(f.Role())+" node, and was asked to be a "+string(wanted)+" node",
			"kubeadm cannot change a node's role: "+leave+", then "+b.kind.Name()+" again")
	}
	return b.kind.checkCluster(f, b.request)
}

// confirm says that the goal holds, if the cluster agrees with the node's files.
func (b build) confirm(p Plan, f *facts.Facts, a Assessment) Plan {
	p.Warnings = a.Warnings
	switch login := f.Login(); {
	case kubeapi.IsUnauthorized(login.Err) || !f.Credentials().Known():
		return p.refuse(cannotLogIn(f, login.Err))
	case f.Role() == facts.Worker && !f.KubeletHasCertificate():
		return p.refuse(cannotLogIn(f, f.Certificate(facts.KubeletConf).Err))
	case !login.Known():
		return p.refuseAfter(passingTrouble, failure.Unreachable(login.Err))
	}
	if err := b.kind.checkMember(f); err != nil { // kubeadm's join may end before the kubelet has registered the Node.
		return p.refuseAfter(2*passingTrouble, err)
	}

	if err := f.Component(facts.Kubelet).Fault(); err != nil {
		p.warn(err.Error())
	}
	p.Differences = b.differences(f)
	for _, d := range p.Differences {
		p.warn(d.warning())
	}
	if f.Journal.Building() { // kubeadm finished after the shim was killed.
		p.Steps = []step.Step{b.recordResumed(f), step.RecordFinish()}
	}
	return p.holds("This node is a " + string(f.Role()) + " node of the cluster at " + f.Endpoint() + " already")
}

func cannotLogIn(f *facts.Facts, cause error) error {
	hint := rejoin
	if f.KubeletHasExpired() {
		hint = renewByToken
	}
	if f.Role() == facts.ControlPlane {
		hint = "`kubeadm-shim ensure certs` renews what has expired; `kubeadm init phase kubeconfig admin` writes an admin.conf that is missing"
	}
	return failure.New(failure.Unhealthy, "this node cannot log in to its cluster: "+cause.Error(), hint)
}

// start runs kubeadm from its beginning.
func (b build) start(p Plan, f *facts.Facts) Plan {
	provided := f.Irreplaceable()
	if f.Journal.IsPending(b.kind.Name()) && f.Journal.Provided != nil { // The rest is kubeadm's work.
		provided = f.Journal.Provided
	}
	p.Steps = append(p.Steps, b.recordStart(f, provided))
	p.Done, p.Would = b.kind.comments(b.request)
	p.Next = func(after *facts.Facts, err error) Plan {
		if refusedAtOnce(err) {
			return Plan{Steps: []step.Step{step.RestoreJournal{Before: f.Journal}}, Failure: err}
		}
		return ended(after, p.Done, err)
	}
	return b.withPatches(b.kind.start(p, f, b.besideSnapshots(f), false), f)
}

// withPatches makes a plan foresee that kubeadm will not find the patches.
func (b build) withPatches(p Plan, f *facts.Facts) Plan {
	foresee := p.Foresee
	p.Foresee = func(warn func(string)) error {
		if err := checkPatchesExist(f, b.request.path("patches")); err != nil || foresee == nil {
			return err
		}
		return foresee(warn)
	}
	return p
}

// ended decides how the result of an init or a join is recorded and reported.
func ended(f *facts.Facts, comment string, err error) Plan {
	switch {
	case err == nil:
		p := Plan{Steps: []step.Step{step.RecordFinish(), step.RecordApplied{}}, Report: Report{State: Complete}}
		return p.holds(comment + " at " + f.Endpoint())
	case f.Role() == facts.NoRole && !f.ResetUnderWay():
		return Plan{Failure: err, Report: Report{State: Absent}}
	}
	return Plan{Failure: err, Report: Report{State: Partial}}
}

// finish takes up a partial node that has the right role and cluster.
func (b build) finish(p Plan, f *facts.Facts, a Assessment) Plan {
	switch {
	case !f.Started(): // kubeadm uses again the files that it finds.
		return b.orGiveUp(b.start(p, f), a)
	case !f.Journal.IsPending(b.kind.Name()) && a.NeverFinished:
		return b.cannotFinish(p, f, a, "it was not started by `ensure "+b.kind.Name()+"`, so its settings are not known")
	case !f.Journal.IsPending(b.kind.Name()):
		return b.cannotFinish(p, f, a, "it is damaged, and not half-built")
	case !b.hasSameSettings(f.Journal):
		return b.cannotFinish(p, f, a, "it was started with other settings")
	case !isSameMinor(f.Journal.Pending.Version, b.request.Kubeadm):
		return b.cannotFinish(p, f, a, "it was started by kubeadm "+f.Journal.Pending.Version)
	case a.NeverFinished:
	case f.Manifest(facts.Etcd).Known() && f.EtcdData().Absent():
		if b.kind.Name() == journal.Join {
			p.Patience = memberStartLimit
		}
		return b.cannotFinish(p, f, a, "etcd has no data, and may have had some")
	case b.kind.Name() == journal.Init && !f.KubeletConfIsInitial(): // A second init would write over a control plane that serves.
		return p.refuseAfter(passingTrouble, failure.New(failure.UnknownState, "init may have finished after the shim was killed, and "+a.Why(),
			"`kubeadm-shim status` shows what is wrong; run this again once the API server answers"))
	}
	return b.resume(p, f, a)
}

// isSameMinor is also true if the installed kubeadm is not known, since its call then says why.
func isSameMinor(recorded string, installed flagmap.Version) bool {
	v, _ := flagmap.ParseVersion(recorded)
	return v.Minor() == installed.Minor() || installed.String() == ""
}

func (b build) resume(p Plan, f *facts.Facts, a Assessment) Plan {
	p.Steps = []step.Step{b.recordResumed(f)}
	p.Done = "Finished an interrupted " + b.kind.Name()
	p.Would = "Would finish an interrupted " + b.kind.Name()
	p.Next = func(after *facts.Facts, err error) Plan { return ended(after, p.Done, err) }
	p = b.orGiveUp(b.kind.resume(p, f, b.request), a)

	// The kubelet and etcd go on by themselves, and may overtake the run.
	before, next := b.kind.finishedPhases(f), p.Next
	p.Next = func(after *facts.Facts, err error) Plan {
		if err != nil && !failure.WasStopped(err) && len(b.kind.finishedPhases(after)) > len(before) {
			return b.resume(Plan{}, after, a)
		}
		return next(after, err)
	}
	return b.withPatches(p, f)
}

// orGiveUp makes a plan end in cannotFinish if kubeadm fails at its work.
func (b build) orGiveUp(p Plan, a Assessment) Plan {
	next := p.Next
	p.Next = func(after *facts.Facts, err error) Plan {
		kubeadmFailed := errors.Is(err, kubeadmwrap.ErrKubeadmFailed) && !refusedAtOnce(err)
		if kubeadmFailed || errors.Is(err, failure.Unhealthy) {
			return b.cannotFinish(Plan{}, after, a, err.Error())
		}
		return next(after, err)
	}
	return p
}

// cannotFinish refuses a partial node, or with --reset-partial resets it and starts again.
// The engine's guards decide whether that reset may be.
func (b build) cannotFinish(p Plan, f *facts.Facts, a Assessment, why string) Plan {
	p.State = Partial
	if !b.resetPartial {
		hint := a.WayOut()
		if a.NeverFinished {
			hint = "to start afresh, pass --reset-partial, or run `kubeadm-shim ensure reset --force`"
		}
		return p.refuse(failure.New(failure.Partial, "this node is partial ("+a.Why()+") and cannot be finished: "+why, hint))
	}

	options := kubeadmwrap.ResetOptions{Force: true, CRISocket: b.request.Settings.Value("cri-socket")}
	if dir := f.CertDir(); dir != facts.DefaultCertDir {
		options.ExtraArgs = []string{"--cert-dir=" + dir}
	}
	provided := b.providedFiles(f)
	putBack := slices.Concat(provided, without(f.AddedToCertDir(), provided))
	p = addReset(p, f, b.request.with(options.Args()), step.ErasesUnasked, putBack)
	p.Steps = append(p.Steps, b.recordStart(f, provided))
	p.Done, p.Would = b.kind.comments(b.request)
	p.Next = func(after *facts.Facts, err error) Plan { return ended(after, p.Done, err) }
	if p.Refusal != nil {
		return p
	}
	return b.withPatches(b.kind.start(p, f, b.besideSnapshots(f), true), f)
}

// besideSnapshots lets kubeadm use a directory for etcd in which a reset has left, or will leave, only snapshots.
func (b build) besideSnapshots(f *facts.Facts) Request {
	dir := path.Clean(cmp.Or(b.request.Settings.Fields(document.ClusterKind)[dataDirField], f.EtcdDir()))
	hasData := !f.File(dir+"/member").Absent() && (!b.resetPartial || f.Role() == facts.NoRole)
	if b.kind.role(b.request) != facts.ControlPlane || hasData || f.SnapshotBelow(dir) == "" {
		return b.request
	}
	call := cmdline.Parse(b.request.Args)
	call.Set("ignore-preflight-errors", b.request.ignoring("DirAvailable-"+strings.ReplaceAll(dir, "/", "-")))
	return b.request.with(call.Words())
}

// providedFiles returns the keys that the operator put there, or may have, for this very goal.
func (b build) providedFiles(f *facts.Facts) []string {
	switch j := f.Journal; {
	case f.ResetUnderWay():
		return append([]string{}, j.Reset.PutBack...)
	case j.IsPending(b.kind.Name()) && j.Provided != nil:
		return slices.DeleteFunc(slices.Clone(j.Provided), func(file string) bool { return !f.Exists(file) })
	case b.kind.Name() == journal.Init && !f.HasJoined() && f.Role() == facts.ControlPlane:
		return f.Irreplaceable()
	}
	return []string{}
}

func (b build) hasSameSettings(j journal.Journal) bool {
	written := b.request.Settings.WrittenDigest()
	return j.WrittenSettings == written || b.request.Settings.WasTranslatedTo(j.Settings)
}

func (b build) recordStart(f *facts.Facts, provided []string) step.Step {
	begun := journal.Journal{
		Built:           b.kind.Name(),
		Role:            string(b.kind.role(b.request)),
		Settings:        b.request.Settings.TranslatedDigest(),
		WrittenSettings: b.request.Settings.WrittenDigest(),
		Skipped:         b.request.skipped(),
		CertDir:         b.request.path("cert-dir"),
		Provided:        provided,
		Patches:         b.request.path("patches"),
		Pending:         &journal.Pending{Goal: b.kind.Name(), Version: b.request.Kubeadm.String(), Started: f.Now.UTC()},
	}
	return step.Record{Change: func(j *journal.Journal) {
		begun.Life = j.Life
		*j = begun
	}}
}

// recordResumed adds what the journal of an earlier release may lack, if it is of this very call.
func (b build) recordResumed(f *facts.Facts) step.Step {
	same := b.hasSameSettings(f.Journal)
	return step.Record{Change: func(j *journal.Journal) {
		if same {
			j.WrittenSettings = b.request.Settings.WrittenDigest()
			j.Patches = cmp.Or(j.Patches, b.request.path("patches"))
			j.CertDir = cmp.Or(j.CertDir, b.request.path("cert-dir"))
		}
	}}
}
