package goal

import (
	"cmp"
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
	// start returns the run of kubeadm from its beginning. The node may be reset first.
	start(f *facts.Facts, r Request, afterReset bool, out *Report) step.Step
	// resume returns the steps that finish an interrupted run. They leave out the finished phases.
	resume(f *facts.Facts, r Request, out *Report) []step.Step
	finishedPhases(*facts.Facts) []string
}

// A build is one decision on an init or a join.
type build struct {
	kind         builder
	request      Request
	resetPartial bool
}

func (b build) stages(f *facts.Facts, out *Report) []Stage {
	a := Assess(f, b.request.skipped())
	out.State = a.State
	out.comment(b.kind.comments(b.request))
	switch obstacle := b.checkCanBeFinished(f, a); {
	case obstacle != nil && !b.resetPartial:
		out.refuse(obstacle)
		return nil
	case obstacle != nil: // The engine's guards decide whether that reset may be.
		provided := b.providedFiles(f)
		return append(b.resetFirst(f, provided).stages(f, out), b.start(f, provided, true, out), recordBuild(out.Done))
	case a.State == Complete || a.State == Unknown:
		return b.confirm(f, a, out)
	case a.State == Absent:
		return []Stage{b.start(f, b.providedSoFar(f), false, out), recordBuild(out.Done)}
	case !f.Started(): // kubeadm uses again the files that it finds.
		again := b.start(f, b.providedSoFar(f), false, out)
		again.OnFailure = GiveUp
		return []Stage{again, recordBuild(out.Done)}
	}
	out.comment("Finished an interrupted "+b.kind.Name(), "Would finish an interrupted "+b.kind.Name())
	return []Stage{b.resume(f, a, out), recordBuild(out.Done)}
}

func (b build) checkIdentity(f *facts.Facts) error {
	if wanted := b.kind.role(b.request); f.Role() != wanted {
		return failure.New(failure.RoleMismatch, "this node is a "+string(f.Role())+" node, and was asked to be a "+string(wanted)+" node",
			"kubeadm cannot change a node's role: "+leave+", then "+b.kind.Name()+" again")
	}
	return b.kind.checkCluster(f, b.request)
}

// confirm says that the goal holds, if the node and its cluster agree with the call.
func (b build) confirm(f *facts.Facts, a Assessment, out *Report) []Stage {
	out.Warnings = a.Warnings
	if out.refuse(b.checkIdentity(f)) || out.refuse(b.checkIsWhole(f, a)) {
		return nil
	}
	if err := f.Component(facts.Kubelet).Fault(); err != nil {
		out.warn(err.Error())
	}
	if f.Journal.Operation != nil {
		out.warn(unfinished(f) + "; run " + commandToFinish(f))
	}
	out.Differences = b.differences(f)
	for _, d := range out.Differences {
		out.warn(d.warning())
	}
	out.holds("This node is a " + string(f.Role()) + " node of the cluster at " + f.Endpoint() + " already")
	return []Stage{{Name: "record", Record: b.completeJournal}}
}

func (b build) checkIsWhole(f *facts.Facts, a Assessment) error {
	switch login := f.Login(); {
	case a.State == Unknown:
		return failure.New(failure.UnknownState, "cannot tell whether this "+string(f.Role())+" node is complete: "+a.Why(),
			"fix that and run it again; if phases were skipped, pass the same --skip-phases")
	case kubeapi.IsUnauthorized(login.Err()) || !f.Credentials().Known():
		return cannotLogIn(f, login.Err())
	case f.Role() == facts.Worker && !f.KubeletHasCertificate():
		return cannotLogIn(f, f.Certificate(facts.KubeletConf).Err())
	case !login.Known():
		return failure.Passing(passingTrouble, failure.Unreachable(login.Err()))
	}
	return failure.Passing(2*passingTrouble, b.kind.checkMember(f)) // kubeadm's join may end before the kubelet has registered the Node.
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

// start is the stage that runs kubeadm from its beginning.
func (b build) start(f *facts.Facts, provided []string, afterReset bool, out *Report) Stage {
	begun := journal.Journal{
		Built:           b.kind.Name(),
		Role:            string(b.kind.role(b.request)),
		Settings:        b.request.Settings.TranslatedDigest(),
		WrittenSettings: b.request.Settings.WrittenDigest(),
		Skipped:         b.request.skipped(),
		CertDir:         b.request.path("cert-dir"),
		Provided:        provided,
		Patches:         b.request.path("patches"),
	}
	return Stage{
		Name:      "kubeadm",
		Operation: &journal.Operation{Goal: b.kind.Name(), Version: b.request.Kubeadm.String()},
		Steps:     []step.Step{b.kind.start(f, b.besideOwnFiles(f), afterReset, out)},
		Record: func(j *journal.Journal) {
			begun.Life = j.Life
			*j = begun
		},
	}
}

// resume is the stage that finishes what an earlier run has started.
func (b build) resume(f *facts.Facts, a Assessment, out *Report) Stage {
	if !a.NeverFinished && b.kind.Name() == journal.Init && !f.KubeletConfIsInitial() { // A second init would write over a control plane that serves.
		out.refuse(failure.Passing(passingTrouble, failure.New(failure.UnknownState, "init may have finished after the shim was killed, and "+a.Why(),
			"`kubeadm-shim status` shows what is wrong; run this again once the API server answers")))
		return Stage{}
	}
	finished := len(b.kind.finishedPhases(f))
	return Stage{
		Name:      "kubeadm",
		Operation: f.Journal.Find(b.kind.Name()),
		Steps:     b.kind.resume(f, b.request, out),
		Record:    b.completeJournal,
		OnFailure: GiveUp,
		// The kubelet and etcd go on by themselves, and may overtake the run.
		IsPassing: func(after *facts.Facts, _ error) bool { return len(b.kind.finishedPhases(after)) > finished },
	}
}

func recordBuild(comment string) Stage {
	return Stage{Name: "record", Closes: true, Late: func(f *facts.Facts, out *Report) []step.Step {
		out.Done = comment + " at " + f.Endpoint()
		return []step.Step{step.RecordApplied{}}
	}}
}

// checkCanBeFinished refuses a partial node that only a reset can bring to the goal.
func (b build) checkCanBeFinished(f *facts.Facts, a Assessment) error {
	why := b.obstacle(f, a)
	if why == "" {
		return nil
	}
	hint := a.WayOut()
	if a.NeverFinished {
		hint = "to start afresh, pass --reset-partial, or run `kubeadm-shim ensure reset --force`"
	}
	refusal := failure.New(failure.Partial, "this node is partial ("+a.Why()+") and cannot be finished: "+why, hint)
	if why == noEtcdData && b.kind.Name() == journal.Join {
		return failure.Passing(memberStartLimit, refusal)
	}
	return refusal
}

const noEtcdData = "etcd has no data, and may have had some"

// obstacle says what keeps a partial node from being finished, or is empty.
func (b build) obstacle(f *facts.Facts, a Assessment) string {
	switch {
	case b.request.Failure != nil:
		return b.request.Failure.Error()
	case a.State != Partial:
		return ""
	case a.underWay == journal.Reset:
		return "a reset comes first"
	}
	switch op, mismatch := f.Journal.Find(b.kind.Name()), b.checkIdentity(f); {
	case mismatch != nil && (f.Started() || f.Role() != b.kind.role(b.request)):
		return mismatch.Error()
	case !f.Started():
		return ""
	case op == nil && a.NeverFinished:
		return "it was not started by `ensure " + b.kind.Name() + "`, so its settings are not known"
	case op == nil:
		return "it is damaged, and not half-built"
	case !b.hasSameSettings(f.Journal):
		return "it was started with other settings"
	case !isSameMinor(op.Version, b.request.Kubeadm):
		return "it was started by kubeadm " + op.Version
	case !a.NeverFinished && f.Manifest(facts.Etcd).Known() && f.EtcdData().Absent():
		return noEtcdData
	}
	return ""
}

// isSameMinor is also true if the installed kubeadm is not known, since its call then says why.
func isSameMinor(recorded string, installed flagmap.Version) bool {
	v, _ := flagmap.ParseVersion(recorded)
	return v.Minor() == installed.Minor() || installed.String() == ""
}

// resetFirst returns the reset of --reset-partial, after which the operator's own files return.
func (b build) resetFirst(f *facts.Facts, provided []string) resetting {
	options := kubeadmwrap.ResetOptions{Force: true, CRISocket: b.request.Settings.Value("cri-socket")}
	if dir := f.CertDir(); dir != facts.DefaultCertDir {
		options.ExtraArgs = []string{"--cert-dir=" + dir}
	}
	putBack := slices.Concat(provided, without(f.OwnFilesInResetsWay(), provided))
	return resetting{request: b.request.with(options.Args()), risk: step.Risk{Erases: step.ErasesUnasked}, putBack: putBack}
}

// besideOwnFiles lets kubeadm use the directories in which a reset has left, or will leave, only snapshots or the operator's static pods.
func (b build) besideOwnFiles(f *facts.Facts) Request {
	var checks []string
	etcdDir := path.Clean(cmp.Or(b.request.Settings.Fields(document.ClusterKind)[dataDirField], f.EtcdDir()))
	hasData := !f.File(etcdDir+"/member").Absent() && (!b.resetPartial || f.Role() == facts.NoRole)
	if b.kind.role(b.request) == facts.ControlPlane && !hasData && f.SnapshotBelow(etcdDir) != "" {
		checks = append(checks, emptinessCheck(etcdDir))
	}
	if b.kind.Name() == journal.Join && f.OtherManifests() != nil { // The older releases want no manifest at all.
		checks = append(checks, emptinessCheck(facts.ManifestDir))
	}
	if checks == nil {
		return b.request
	}
	call := cmdline.Parse(b.request.Args)
	call.Set("ignore-preflight-errors", b.request.ignoring(checks...))
	return b.request.with(call.Words())
}

// emptinessCheck names the preflight check that a directory is empty.
func emptinessCheck(dir string) string { return "DirAvailable-" + strings.ReplaceAll(dir, "/", "-") }

// providedSoFar returns the keys that are there and are not kubeadm's work.
func (b build) providedSoFar(f *facts.Facts) []string {
	if f.Journal.Find(b.kind.Name()) != nil && f.Journal.Provided != nil {
		return f.Journal.Provided
	}
	return f.Irreplaceable()
}

// providedFiles returns the keys that a reset has to keep: those that the operator put there, or may have, for this very goal.
func (b build) providedFiles(f *facts.Facts) []string {
	switch j := f.Journal; {
	case f.ResetUnderWay():
		return append([]string{}, j.Find(journal.Reset).PutBack...)
	case j.Find(b.kind.Name()) != nil && j.Provided != nil:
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

// completeJournal adds what the journal of an earlier release lacks, if it is of this very call.
func (b build) completeJournal(j *journal.Journal) {
	if j.Built == b.kind.Name() && j.WrittenSettings == "" && b.hasSameSettings(*j) {
		j.WrittenSettings = b.request.Settings.WrittenDigest()
		j.Patches = cmp.Or(j.Patches, b.request.path("patches"))
		j.CertDir = cmp.Or(j.CertDir, b.request.path("cert-dir"))
	}
}
