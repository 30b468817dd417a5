package goal

import (
	"bytes"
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
	WithVersion      bool // The control plane goes back to the snapshot's release, and its settings.
}

// RestoreDetail says what was restored, and what is left to do on the other nodes.
type RestoreDetail struct {
	Snapshot snapshot.Entry
	Changes  []drift.Change // Of the stored settings, which go back with the data.
}

func (Restore) Name() string   { return journal.Restore }
func (Restore) Args() []string { return nil }

// A restoration is the work of deciding on one restore.
type restoration struct {
	machine  *facts.Facts // As it is.
	unheld   *facts.Facts // The same, with the manifests that are held put back.
	node     *facts.Facts // The node as it will be, with all its files in place.
	snapshot snapshot.Snapshot

	copies  map[string]string // The files that come from the snapshot; nil if the node has its own.
	earlier map[string]string // The files that come from the backup of a change which has not finished.
	release map[string]string // The files that come from the snapshot for the sake of its release; nil if the node keeps its own.
	hasData bool              // etcd has the data that is asked for.
}

func (g Restore) Check(Request) error {
	if g.From == "" {
		return failure.Usage("no snapshot is named", "pass --from with its path; `kubeadm-shim status` names the newest")
	}
	return nil
}

func (g Restore) Stages(f *facts.Facts, r Request, out *Report) []Stage {
	out.State = Assess(f, nil).State
	if !g.Force {
		out.refuse(failure.New(kubeadmwrap.ErrNeedsConfirmation, "a restore takes back all that was written to the cluster since the snapshot", "pass --force"))
	}
	s, err := g.newRestoration(f, r.absolute(g.From), out)
	if out.refuse(err) {
		return nil
	}
	out.Detail = RestoreDetail{Snapshot: s.snapshot.Entry}

	// The mark is lost with the data, so the journal remembers too.
	if f.Journal.Find(journal.Restore) == nil && !g.Again && (s.hasData || f.Journal.Restored == s.snapshot.Database.Digest) {
		out.refuse(cmp.Or(s.checkRepeat(), s.checkRunsRelease()))
		out.holds("etcd's data came from " + s.snapshot.Path + " already; what was written since is kept")
		return nil
	}
	if out.refuse(s.checkHasFiles()) || out.refuse(s.checkCluster(out)) {
		return nil
	}
	if g.WithVersion && out.refuse(s.checkCanGoBack(r)) {
		return nil
	}
	s.checkSuitsNode(g.AcceptUnreadable, out)
	return s.stages(r, out)
}

// stages stops nothing until etcd's own program has unpacked the snapshot.
func (s restoration) stages(r Request, out *Report) []Stage {
	unpack, repairs := s.unpack(), s.repairs(r)
	op, backup := s.operation(unpack.Mark)
	out.refuse(s.checkCanRepair(r, repairs))
	if !s.hasData {
		out.refuse(unpack.CheckRoom(s.unheld))
	}
	out.outrankGuards()
	s.report(op.Backup, out)

	dir := s.node.EtcdDir()
	risk := step.RestoreRisk{Copies: s.filesToCome(), PeerURLs: s.snapshot.Database.PeerURLs}
	replace := when(!s.hasData, slices.Concat(
		[]step.Step{step.StopControlPlane{Risk: risk}}, s.manifestsOfRelease(), []step.Step{step.SwapData{Restoration: unpack.Restoration, Risk: risk}})...)
	return []Stage{
		{Name: "back up", Steps: when(repairs != nil, backup...)},
		{Name: "repair", Operation: op, Record: s.recordRebuild(repairs), Steps: repairs},
		{Name: "unpack", Steps: when(!s.hasData, unpack)},
		{Name: "back up", Steps: when(repairs == nil, backup...)},
		{Name: "replace", Operation: op, Steps: replace},
		// The kubelet would go on trusting what it has seen of the old data.
		{Name: "start", Operation: op, Steps: []step.Step{restartKubelet, step.StartControlPlane{Since: facts.Mark{ID: op.ID}.Time()}}},
		// With the settings that came back on record, what the node has beyond them is an edit, which no goal erases unasked.
		{Name: "clean up", Operation: op, Steps: []step.Step{step.KeepOldData{EtcdDir: dir, Backup: op.Backup}, step.DiscardUnpacked{EtcdDir: dir}, step.RecordApplied{}}},
		{Name: "record", Closes: true, Record: s.record},
	}
}

func (g Restore) newRestoration(f *facts.Facts, from string, out *Report) (s restoration, err error) {
	s = restoration{machine: f, unheld: f.Filled(nil), earlier: map[string]string{}}
	if err := checkCanBeRestored(s.unheld); err != nil {
		return s, err
	}
	s.snapshot, err = f.Snapshot(from, append(identityKeys(s.unheld), settingsKeys(s.unheld)...)...).Get()
	if err != nil {
		return s, err
	}
	mark, begun := s.unheld.Restored(), f.Journal.Find(journal.Restore)
	if mark.Unreadable() {
		return s, failure.System(mark.Err())
	}
	isOfThisRestore := (begun == nil && !g.Again) || (begun != nil && begun.ID == mark.OrZero().ID)
	s.hasData = isOfThisRestore && mark.OrZero().Digest == s.snapshot.Database.Digest

	if change := f.Journal.Find(journal.Config); change != nil { // The control plane may be unable to start on its files.
		for _, component := range changeOrder {
			maps.Copy(s.earlier, earlierFiles(s.unheld, change, component, out))
		}
		maps.DeleteFunc(s.earlier, func(file, earlier string) bool {
			text := f.Content(earlier).OrZero()
			return len(text) == 0 || bytes.Equal(s.unheld.Content(file).OrZero(), text)
		})
	}
	beganToRebuild := begun != nil && begun.Rebuilds
	if !s.snapshot.Plain && (beganToRebuild || missingForRestore(f.Filled(s.earlier)) != nil) {
		s.copies = maps.Clone(s.snapshot.Files)
		for _, component := range facts.StaticPods {
			if !s.unheld.Manifest(component).Absent() { // It may be of a newer release.
				delete(s.copies, facts.ManifestPath(component))
			}
		}
	}
	if g.WithVersion || (begun != nil && begun.Version != "" && begun.Snapshot == s.snapshot.Path) {
		s.release = s.filesOfRelease()
	}
	s.node = f.Filled(s.filesToCome())
	return s, nil
}

func (s restoration) record(j *journal.Journal) {
	j.Restored = s.snapshot.Database.Digest
	if s.release != nil { // What was under way is gone with its files.
		j.Close(journal.Upgrade)
		j.Close(journal.Config)
		j.Version, j.Patches = s.snapshot.KubernetesVersion, s.snapshot.Patches
	}
}

// filesToPlace returns the copy of each file that the node is still to get. The snapshot's come before its data.
func (s restoration) filesToPlace() map[string]string {
	files := maps.Clone(s.earlier)
	if !s.hasData {
		maps.Copy(files, s.copies)
		maps.Copy(files, s.release)
	}
	for _, component := range facts.StaticPods {
		if _, comesLater := s.release[facts.ManifestPath(component)]; comesLater && !s.unheld.Manifest(component).Absent() { // The old etcd must not start on the new data.
			delete(files, facts.ManifestPath(component))
		}
	}
	return files
}

// filesToCome adds those that wait for the control plane to stop.
func (s restoration) filesToCome() map[string]string {
	files := s.filesToPlace()
	maps.Copy(files, s.release)
	return files
}

// checkRepeat is for a snapshot that has been restored here before.
func (s restoration) checkRepeat() error {
	refusal := func(why string) error {
		return failure.New(failure.Unhealthy, s.snapshot.Path+" has been restored here before, and "+why,
			"see `kubeadm-shim status`; if other control planes serve, replace this node instead. To go back to that snapshot once more, "+
				"and lose all that was written since the restore, pass --again")
	}
	if !s.hasData {
		return refusal("etcd no longer has that data")
	}
	cluster, err := s.machine.Etcd().Get()
	etcd := s.machine.Component(facts.Etcd)
	if member, listed := cluster.Own(); etcd.Health != facts.Healthy && (!listed || member.Fault != nil) {
		cause := cmp.Or(member.Fault, etcd.Fault(), err, errors.New("no member has this node's address"))
		return failure.Passing(passingTrouble, refusal("the restored etcd does not serve: "+cause.Error()))
	}
	if err := missingForRestore(s.unheld); err != nil {
		return failure.New(failure.Unhealthy, "etcd's data came from "+s.snapshot.Path+" already, and the node has lost a file since: "+err.Error(),
			"put it back, which loses nothing; a snapshot of the shim's has the node's files in files/")
	}
	return nil
}

// operation returns the record of this restore, and the step that makes its backup, unless an earlier run has.
func (s restoration) operation(unpacked facts.Mark) (*journal.Operation, []step.Step) {
	backup := step.BackupBeforeRestore(s.machine.Now, slices.Sorted(maps.Keys(s.filesToPlace())), s.presentSettings())
	op := &journal.Operation{Goal: journal.Restore, Snapshot: s.snapshot.Path, ID: unpacked.ID, Rebuilds: s.copies != nil, Backup: backup.Dir}
	if s.release != nil {
		op.Version = s.snapshot.KubernetesVersion
	}
	begun := s.machine.Journal.Find(journal.Restore)
	if begun == nil {
		return op, []step.Step{backup}
	}
	op.Backup = begun.Backup
	if s.hasData {
		op.ID = begun.ID
	}
	return op, nil
}

// recordRebuild returns what the journal of a bare machine learns from the snapshot.
func (s restoration) recordRebuild(repairs []step.Step) func(*journal.Journal) {
	if s.copies == nil || repairs == nil {
		return nil
	}
	return func(j *journal.Journal) {
		j.Patches = s.snapshot.Patches
		j.CertDir = s.node.CertDir()
	}
}

func (s restoration) report(backup string, out *Report) {
	out.comment(fmt.Sprintf("Restored %s; what it replaced is in %s", s.snapshot.Path, backup), "Would restore "+s.snapshot.Path)
	if s.machine.Journal.Find(journal.Restore) != nil {
		out.Backup = backup
	}
	out.NextSteps = s.nextSteps()
	detail := RestoreDetail{Snapshot: s.snapshot.Entry}
	if !s.hasData && s.release == nil {
		s.noteSettings(&detail, backup, out)
	}
	out.Detail = detail
}

// repairs returns the steps after which the kubelet can start a control plane: it has its files, and none has expired.
func (s restoration) repairs(r Request) []step.Step {
	files := s.filesToPlace()
	steps := slices.Concat(
		when(len(files) > 0, step.PlaceFiles{Copies: files, Rotated: s.node.RotatedCertificate(), DropIns: s.node.KubeletDropInDir(), IsBare: s.copies != nil}),
		Certs{}.renewals(s.node, r, Certs{}.findDue(s.node, &Report{})),
		when(s.node.KubeletHasExpired(), signKubelet(s.node)...),
	)
	leftStopped := s.machine.Journal.Find(journal.Restore) != nil && s.node.Component(facts.Kubelet).Fault() != nil
	return when(len(steps) > 0 || leftStopped, append(steps, restartKubelet)...)
}

// revisionBump is etcd's own example: a week of 1,500 writes a second.
const revisionBump = 1_000_000_000

func (s restoration) unpack() step.Unpack {
	etcd := s.node.Manifest(facts.Etcd).OrZero()
	version := s.etcdVersion()
	name := etcd.Flag("name")
	peerURL := etcd.Flag("initial-advertise-peer-urls")
	mark := facts.Mark{Digest: s.snapshot.Database.Digest, ID: facts.MarkID(s.machine.Now), Revision: s.snapshot.Revision}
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
		own, _ := s.node.Etcd().OrZero().Own()
		mark.Revision = max(s.snapshot.Revision, own.Revision, s.node.Restored().OrZero().Revision) + revisionBump
		u.Flags = append(u.Flags, fmt.Sprint("--bump-revision=", mark.Revision-s.snapshot.Revision), "--mark-compacted")
	}
	u.Restoration = step.Restoration{EtcdDir: s.node.EtcdDir(), Mark: mark}
	return u
}

func (s restoration) nextSteps() []string {
	steps := []string{
		"on each other control plane that still has its old data, run `kubeadm-shim ensure reset --force --last-control-plane --rejoin`, which erases its copy of the later writes",
		"on each one that has been reset, pipe this node's `kubeadm-shim join-info --control-plane` into `kubeadm-shim ensure join --stdin --control-plane --config " + rejoinFile + "`",
		"for a control plane that is gone for good, run `kubeadm-shim ensure remove NAME` here",
		"on each worker, run `systemctl restart kubelet`; one that joined after the snapshot registers again by that",
	}
	if s.release != nil {
		steps = append(steps, "first give each other node the kubeadm and the kubelet of "+s.snapshot.KubernetesVersion+", since a kubelet must not be newer than the API server")
	}
	if !canBumpRevision(s.etcdVersion()) {
		steps = append(steps, "restart kube-proxy and every controller or operator that runs in a pod: this etcd cannot bump its revision, so they may trust what they have cached")
	}
	return steps
}
