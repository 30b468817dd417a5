package goal

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/snapshot"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// Restore makes this node the one member of an etcd that has the data of a snapshot. A machine
// that lacks the node's files gets them from the snapshot too. Its Detail is a RestoreDetail.
type Restore struct {
	From  string
	Force bool
	Again bool // Restore it although the present data came from it.

	AcceptUnreadable bool // Restore it although some of its objects have no key on this node.
}

// RestoreDetail says what was restored, and what is left to do on the other nodes.
type RestoreDetail struct {
	Snapshot  snapshot.Entry
	NextSteps []string

	Changes      []drift.Change // Of the stored settings, which go back with the data.
	OtherServers []string       // The addresses of the control planes that stand in the way.
}

func (Restore) Name() string   { return "restore" }
func (Restore) Args() []string { return nil }

// A restoration is the work of deciding on one restore.
type restoration struct {
	now      *facts.Facts // The machine as it is.
	own      *facts.Facts // The same, with the manifests that are held put back.
	node     *facts.Facts // The node as it will be, with all its files in place.
	snapshot snapshot.Snapshot
	copies   map[string]string // The files that come from the snapshot; nil if the node has its own.
}

func (g Restore) Decide(f *facts.Facts, r Request) Plan {
	p := Plan{Report: Report{State: Assess(f, nil).State}}
	own := f.Filled(nil)
	if err := cmp.Or(g.checkCall(), checkCanBeRestored(own)); err != nil {
		return p.refuse(err)
	}
	opened := f.Snapshot(r.absolute(g.From), append(identityKeys(own), settingsKeys(own)...)...)
	if !opened.Known() {
		return p.refuse(opened.Err)
	}
	s := newRestoration(f, own, opened.Value)
	p.Detail = RestoreDetail{Snapshot: s.snapshot.Entry}

	mark, underWay := own.Restored(), f.Journal.Restore
	if mark.Unreadable() {
		return p.refuse(failure.System(mark.Err))
	}
	hasData := mark.Value.Digest == s.snapshot.Database.Digest
	if g.Again {
		hasData = hasData && underWay != nil && underWay.ID == mark.Value.ID
	}
	// The mark is lost with the data, so the journal remembers too.
	if underWay == nil && !g.Again && (hasData || f.Journal.Restored == s.snapshot.Database.Digest) {
		return s.repeat(p, hasData)
	}

	if err := s.check(&p, g.AcceptUnreadable); err != nil {
		return p.refuse(err)
	}
	p = s.plan(p, r, hasData)
	if p.Refusal != nil || hasData { // Other control planes may have joined a node that has the data.
		return p
	}
	return s.refuseUnlessAlone(p)
}

// repeat is for a snapshot that has been restored here before.
func (s restoration) repeat(p Plan, hasData bool) Plan {
	refusal := func(why string) error {
		return failure.New(failure.Unhealthy, s.snapshot.Path+" has been restored here before, and "+why,
			"see `kubeadm-shim status`; if other control planes serve, replace this node instead. To go back to that snapshot once more, "+
				"and lose all that was written since the restore, pass --again")
	}
	if !hasData {
		return p.refuse(refusal("etcd no longer has that data"))
	}
	if member, _ := s.now.Etcd().Value.Own(); s.now.Component(facts.Etcd).Health != facts.Healthy && (member.ID == 0 || member.Fault != nil) {
		cause := cmp.Or(member.Fault, s.now.Component(facts.Etcd).Fault(), s.now.Etcd().Err, errors.New("no member has this node's address"))
		return p.refuseAfter(passingTrouble, refusal("the restored etcd does not serve: "+cause.Error()))
	}
	if err := missingForRestore(s.own); err != nil {
		return p.refuse(failure.New(failure.Unhealthy, "etcd's data came from "+s.snapshot.Path+" already, and the node has lost a file since: "+err.Error(),
			"put it back, which loses nothing; a snapshot of the shim's has the node's files in files/"))
	}
	return p.holds("etcd's data came from " + s.snapshot.Path + " already; what was written since is kept")
}

func (g Restore) checkCall() error {
	switch {
	case g.From == "":
		return failure.Usage("no snapshot is named", "pass --from with its path; `kubeadm-shim status` names the newest")
	case !g.Force:
		return failure.New(kubeadmwrap.ErrNeedsConfirmation, "a restore takes back all that was written to the cluster since the snapshot", "pass --force")
	}
	return nil
}

func newRestoration(f, own *facts.Facts, s snapshot.Snapshot) restoration {
	beganToRebuild := f.Journal.Restore != nil && f.Journal.Restore.Rebuilds
	if s.Plain || (missingForRestore(own) == nil && !beganToRebuild) {
		return restoration{now: f, own: own, node: own, snapshot: s}
	}
	copies := maps.Clone(s.Files)
	for _, component := range facts.StaticPods {
		if !own.Manifest(component).Absent() { // It may be of a newer release.
			delete(copies, facts.ManifestPath(component))
		}
	}
	return restoration{now: f, own: own, node: f.Filled(copies), snapshot: s, copies: copies}
}

// plan stops nothing until etcd's own program has unpacked the snapshot.
func (s restoration) plan(p Plan, r Request, hasData bool) Plan {
	record := journal.Restore{Started: s.now.Now, Backup: step.BackupBeforeRestore(s.now.Now, nil, nil).Dir}
	var backup []step.Step
	if underWay := s.now.Journal.Restore; underWay != nil {
		record = *underWay
	} else {
		backup = []step.Step{step.BackupBeforeRestore(s.now.Now, slices.Sorted(maps.Keys(s.copies)), s.presentSettings())}
	}
	record.Snapshot = s.snapshot.Path
	record.Rebuilds = s.copies != nil

	repairs := s.repairs(r, hasData)
	if err := s.checkCanStart(r, repairs); err != nil {
		return p.refuse(err)
	}
	if repairs != nil {
		p.Steps = slices.Concat(backup, []step.Step{s.record(record)}, repairs)
		backup = nil
	}

	dir := s.node.EtcdDir()
	mark := s.own.Restored().Value
	if !hasData {
		unpack := s.unpack()
		if err := unpack.CheckRoom(s.own); err != nil {
			return p.refuse(err)
		}
		mark = unpack.Mark
		record.ID = mark.ID
		p.Steps = slices.Concat(p.Steps, []step.Step{unpack}, backup, []step.Step{
			s.record(record),
			step.StopControlPlane{Running: s.running(repairs != nil)},
			step.SwapData{Restoration: unpack.Restoration},
		})
	}
	p.Steps = append(p.Steps,
		step.RestartKubelet{}, // It would go on trusting what it has seen of the old data.
		step.StartControlPlane{Since: mark.Time()},
		step.KeepOldData{EtcdDir: dir, Backup: record.Backup},
		step.DiscardUnpacked{EtcdDir: dir},
		step.RecordApplied{}, // What the node has beyond the settings that came back is then an edit, which no goal erases unasked.
		step.Record{Change: func(j *journal.Journal) {
			j.Restore = nil
			j.Restored = mark.Digest
		}})

	p.Done = fmt.Sprintf("Restored %s; what it replaced is in %s", s.snapshot.Path, record.Backup)
	p.Would = "Would restore " + s.snapshot.Path
	detail := RestoreDetail{Snapshot: s.snapshot.Entry, NextSteps: s.nextSteps()}
	if !hasData {
		s.noteSettings(&p, &detail, record.Backup)
	}
	p.Detail = detail
	p.Next = func(after *facts.Facts, err error) Plan {
		next := Plan{Failure: err, Report: Report{State: Assess(after, nil).State}}.holds(p.Done)
		if err != nil {
			next.Steps = []step.Step{step.DiscardUnpacked{EtcdDir: dir}}
			next.Detail = RestoreDetail{Snapshot: s.snapshot.Entry}
		}
		return next
	}
	return p
}

// record marks the node as one that is being restored, which keeps every other goal but a reset away.
func (s restoration) record(record journal.Restore) step.Step {
	patches, certDir := s.snapshot.Patches, s.node.CertDir()
	return step.Record{Change: func(j *journal.Journal) {
		j.Restore = &record
		if record.Rebuilds {
			j.Patches = patches
			j.CertDir = certDir
		}
	}}
}

// repairs returns the steps after which the kubelet can start a control plane: it has its files, and none has expired.
func (s restoration) repairs(r Request, hasData bool) (steps []step.Step) {
	if s.copies != nil && !hasData { // The files come before the data.
		steps = append(steps, step.PlaceFiles{Copies: s.copies, Rotated: s.node.RotatedCertificate(), DropIns: s.node.KubeletDropInDir()})
	}
	_, expired := Certs{}.findDue(Plan{}, s.node)
	for _, c := range expired {
		steps = append(steps, step.Renew{Certificate: c, Call: Certs{}.renewal(s.node, r, c.Name)})
	}
	if s.node.KubeletHasExpired() {
		steps = append(steps, signKubelet(s.node)...)
	}
	leftStopped := s.now.Journal.Restore != nil && s.node.Component(facts.Kubelet).Fault() != nil
	if steps == nil && !leftStopped {
		return nil
	}
	return append(steps, step.RestartKubelet{Enable: s.copies != nil})
}

// running returns the components whose way back the guards are to check. That of a node which is
// being repaired cannot be seen beforehand. One whose manifest is held is being stopped already.
func (s restoration) running(repaired bool) (components []string) {
	for _, component := range facts.StaticPods {
		if !repaired && !s.now.IsHeld(component) && s.now.Process(component).Known() {
			components = append(components, component)
		}
	}
	return components
}

// revisionBump is etcd's own example: a week of 1,500 writes a second.
const revisionBump = 1_000_000_000

func (s restoration) unpack() step.Unpack {
	etcd := s.node.Manifest(facts.Etcd).Value
	version := s.etcdVersion()
	name := etcd.Flag("name")
	peerURL := etcd.Flag("initial-advertise-peer-urls")
	mark := facts.Mark{Digest: s.snapshot.Database.Digest, ID: facts.MarkID(s.now.Now), Revision: s.snapshot.Revision}
	u := step.Unpack{Database: s.snapshot.DatabaseFile, Image: etcd.Image, Program: "etcdctl", Flags: []string{
		"--name=" + name,
		"--initial-cluster=" + initialCluster(name, peerURL),
		"--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster-token=kubeadm-shim-" + mark.ID, // A new one keeps the old members out.
	}}
	if version.Minor() >= 6 {
		u.Program = "etcdutl"
	}
	if canBumpRevision(version) {
		// Clients have seen revisions after the snapshot's, and an earlier restore has leapt ahead too.
		own, _ := s.node.Etcd().Value.Own()
		mark.Revision = max(s.snapshot.Revision, own.Revision, s.node.Restored().Value.Revision) + revisionBump
		u.Flags = append(u.Flags, fmt.Sprint("--bump-revision=", mark.Revision-s.snapshot.Revision), "--mark-compacted")
	}
	u.Restoration = step.Restoration{EtcdDir: s.node.EtcdDir(), Mark: mark}
	return u
}

func (s restoration) nextSteps() []string {
	steps := []string{
		"for each other control plane, run `kubeadm-shim ensure remove NAME` here",
		"on each one that returns, run `kubeadm-shim ensure reset --force --last-control-plane --rejoin` before it starts from its old data, and join it again; " +
			"that erases its copy of the later writes",
		"on each worker, run `systemctl restart kubelet`; one that joined after the snapshot registers again by that",
	}
	if !canBumpRevision(s.etcdVersion()) {
		steps = append(steps, "restart kube-proxy and every controller or operator that runs in a pod: this etcd cannot bump its revision, so they may trust what they have cached")
	}
	return steps
}
