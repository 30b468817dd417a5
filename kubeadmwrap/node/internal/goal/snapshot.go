package goal

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/snapshot"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// Snapshot saves this node's etcd, with all that a bare machine needs to become this node.
// Its Detail is the snapshot.Entry of the snapshot that meets the goal.
type Snapshot struct {
	Dir    string
	MaxAge time.Duration // One that is younger will do. With 0, none will.
	Keep   int           // With 0, none is deleted.

	AcceptRevision bool // That etcd's data is not what the last snapshot had is meant.
}

func (Snapshot) Name() string   { return "snapshot" }
func (Snapshot) Args() []string { return nil }

func (g Snapshot) Check(Request) error {
	if g.MaxAge < 0 || g.Keep < 0 {
		return failure.Usage("--max-age and --keep cannot be negative", "leave them out to take a snapshot and delete none")
	}
	return nil
}

func (g Snapshot) Stages(f *facts.Facts, r Request, out *Report) []Stage {
	g.Dir = r.absolute(cmp.Or(g.Dir, snapshot.DefaultDir))
	a := Assess(f, nil)
	out.State = a.State
	out.Warnings = a.Warnings
	if a.State == Absent {
		out.refuse(NotInCluster())
		return nil
	}
	if out.refuse(checkHasOwnEtcd(f, "snapshot"), checkSnapshotDir(f, g.Dir)) {
		return nil
	}

	own, fault := answeringMember(f)
	if fault != nil && f.EtcdLacksLeader() { // It has started without a quorum, and may have the only data that is left.
		tag := facts.ImageVersion(f.Manifest(facts.Etcd).OrZero().Image).String()
		own.Version, _, _ = strings.Cut(strings.TrimPrefix(tag, "v"), "-")
		own.Fault = errors.New("it has had no leader since it started")
		fault = nil
	}
	hasToAccept := g.AcceptRevision && fault == nil && g.wentBack(f, own) != ""
	if recent, ok := g.findRecent(f, out); ok && !hasToAccept {
		out.Detail = recent
		out.holds("The snapshot " + recent.Path + " is younger than " + words.Duration(g.MaxAge))
		return []Stage{{Name: "prune", Steps: g.prune(f, recent, f.FilesIn(recent), out)}}
	}
	if out.refuse(refusalOfSilentMember(a, fault)) {
		return nil
	}
	out.Would = "Would take a snapshot"
	take := g.take(f, a, own)
	return []Stage{
		{Name: "take", Steps: []step.Step{take}},
		{Name: "prune", Record: g.recordDir, Late: func(after *facts.Facts, out *Report) []step.Step { return g.afterTaking(after, take, out) }},
	}
}

func refusalOfSilentMember(a Assessment, fault error) error {
	switch {
	case fault == nil:
		return nil
	case a.State == Partial:
		return a.refusalAsPartial()
	}
	return failure.Passing(passingTrouble, failure.New(failure.Unhealthy, "this node's etcd can give no snapshot: "+fault.Error(),
		"`kubeadm-shim status` shows what is wrong with etcd, and another control plane may still give one; "+
			"if the kubelet has ended etcd for lack of a quorum, `systemctl restart kubelet` starts it again"))
}

func (g Snapshot) recordDir(j *journal.Journal) {
	if g.Dir != cmp.Or(j.SnapshotDir, snapshot.DefaultDir) {
		j.SnapshotDir = g.Dir
	}
}

// checkHasOwnEtcd refuses a node whose cluster keeps its data elsewhere.
func checkHasOwnEtcd(f *facts.Facts, goal string) error {
	switch {
	case f.UsesExternalEtcd():
		return failure.New(failure.RoleMismatch, "this cluster has an external etcd, and `ensure "+goal+"` works only with the etcd that kubeadm runs",
			"use etcdctl and etcdutl on the machines of that etcd")
	case f.Role() == facts.Worker:
		return failure.New(failure.RoleMismatch, "this node is a worker, and has no etcd", "run this on a control plane")
	}
	return nil
}

func checkSnapshotDir(f *facts.Facts, dir string) error {
	if file, err := f.File(dir).Get(); err == nil && !file.IsDir() {
		return failure.Usage(dir+" is not a directory", "name a directory; each snapshot gets a name of its own in it")
	}
	if err := f.Exposure(dir); err != nil {
		return failure.New(kubeadmwrap.ErrSystem, "a snapshot holds the cluster's keys, and "+dir+" is no safe place: "+err.Error(),
			"name a directory that only root can change")
	}
	if existing := f.Snapshots(dir); existing.Unreadable() {
		return failure.System(existing.Err())
	}
	return nil
}

// answeringMember returns this node's member if it answers, which it may do without a quorum.
func answeringMember(f *facts.Facts) (facts.EtcdMember, error) {
	own, listed := f.Etcd().OrZero().Own()
	switch {
	case !listed:
		return own, cmp.Or(f.Etcd().Err(), errors.New("no member has this node's address"))
	case own.Version == "":
		return own, own.Fault
	}
	return own, nil
}

// findRecent returns the newest snapshot that is good, young enough, whole, and of the release that runs.
func (g Snapshot) findRecent(f *facts.Facts, out *Report) (snapshot.Entry, bool) {
	for _, e := range slices.Backward(f.Snapshots(g.Dir).OrZero()) {
		age := f.Now.Sub(e.Taken)
		if age < 0 || age >= g.MaxAge || !e.IsGood() || e.KubernetesVersion != runningRelease(f) {
			continue
		}
		verified := f.Snapshot(e.Path)
		if verified.Known() {
			return e, true
		}
		out.warn("a recent snapshot does not count: " + verified.Err().Error())
	}
	return snapshot.Entry{}, false
}

func runningRelease(f *facts.Facts) string {
	return facts.ImageVersion(f.Manifest(facts.APIServer).OrZero().Image).String()
}

func (g Snapshot) take(f *facts.Facts, a Assessment, own facts.EtcdMember) step.TakeSnapshot {
	files, filesErr := f.OwnFiles()
	index := snapshot.Index{
		Taken:             f.Now.UTC().Truncate(time.Millisecond),
		Node:              cmp.Or(f.Name().OrZero(), own.Name),
		CAHashes:          f.CAHashes(),
		Revision:          own.Revision,
		Quorum:            own.Fault == nil, // A member that is cut off from a healthy cluster serves old data.
		EtcdVersion:       own.Version,
		KubernetesVersion: runningRelease(f),
		KubeletVersion:    kubeletVersion(f),
		Patches:           f.Journal.Patches,
		ClusterUID:        cmp.Or(f.ClusterUID().OrZero(), g.lastUID(f, own)),
		Flaws:             g.flaws(f, a, own, filesErr),
	}
	return step.TakeSnapshot{Dir: g.Dir, Index: index, Files: files}
}

// afterTaking goes by what the snapshot has turned out to be. Its revision, and whether its keys read it, show only once
// it is written. Until then they are taken from the running etcd.
func (g Snapshot) afterTaking(f *facts.Facts, take step.TakeSnapshot, out *Report) []step.Step {
	taken := snapshot.Entry{Path: take.Index.PathIn(g.Dir), Index: take.Index}
	all := f.Snapshots(g.Dir).OrZero()
	if i := slices.IndexFunc(all, func(e snapshot.Entry) bool { return e.Path == taken.Path }); i >= 0 {
		taken = all[i]
	} else if object, err := f.Undecryptable().Get(); err == nil {
		taken.Flaws = append(slices.Clip(taken.Flaws), step.FlawOf(object))
	}
	out.Detail = taken
	out.Done = "Took the snapshot " + taken.Path
	if !taken.IsGood() {
		out.Done += ", which is not a good one"
		out.warn("the snapshot may not bring the cluster back, so it is labelled and displaces no good one: " + taken.FlawText())
	}
	filled := slices.DeleteFunc(slices.Clone(take.Files), func(file string) bool { return len(f.Content(file).OrZero()) == 0 })
	return g.prune(f, taken, filled, out)
}

// kubeletVersion asks the cluster first, since the kubelet's own answer takes 60 MB.
func kubeletVersion(f *facts.Facts) string {
	if version := f.Node().OrZero().Status.NodeInfo.KubeletVersion; version != "" {
		return version
	}
	return f.InstalledKubelet().OrZero()
}
