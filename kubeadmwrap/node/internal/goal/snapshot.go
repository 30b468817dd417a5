package goal

import (
	"cmp"
	"errors"
	"slices"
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

func (g Snapshot) Decide(f *facts.Facts, r Request) Plan {
	if g.MaxAge < 0 || g.Keep < 0 {
		return Plan{}.refuse(failure.Usage("--max-age and --keep cannot be negative", "leave them out to take a snapshot and delete none"))
	}
	g.Dir = r.absolute(cmp.Or(g.Dir, snapshot.DefaultDir))
	a := Assess(f, nil)
	p := Plan{Report: Report{State: a.State}, Warnings: a.Warnings}
	if a.State == Absent {
		return p.refuse(NotInCluster())
	}
	if err := cmp.Or(checkHasOwnEtcd(f, "snapshot"), checkSnapshotDir(f, g.Dir)); err != nil {
		return p.refuse(err)
	}

	own, fault := answeringMember(f)
	hasToAccept := g.AcceptRevision && fault == nil && g.wentBack(f, own) != ""
	if recent, ok := g.findRecent(&p, f); ok && !hasToAccept {
		p.Detail = recent
		return g.prune(p, f, recent, f.FilesIn(recent)).holds("The snapshot " + recent.Path + " is younger than " + words.Duration(g.MaxAge))
	}
	switch {
	case fault != nil && a.State == Partial:
		return p.refuse(a.refusalAsPartial())
	case fault != nil:
		return p.refuseAfter(passingTrouble, failure.New(failure.Unhealthy, "this node's etcd can give no snapshot: "+fault.Error(),
			"`kubeadm-shim status` shows what is wrong with etcd; another control plane may still give one"))
	}
	return g.take(p, f, a, own)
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
	if file := f.File(dir); file.Known() && !file.Value.IsDir() {
		return failure.Usage(dir+" is not a directory", "name a directory; each snapshot gets a name of its own in it")
	}
	if err := f.Exposure(dir); err != nil {
		return failure.New(kubeadmwrap.ErrSystem, "a snapshot holds the cluster's keys, and "+dir+" is no safe place: "+err.Error(),
			"name a directory that only root can change")
	}
	if existing := f.Snapshots(dir); existing.Unreadable() {
		return failure.System(existing.Err)
	}
	return nil
}

// answeringMember returns this node's member if it answers, which it may do without a quorum.
func answeringMember(f *facts.Facts) (facts.EtcdMember, error) {
	own, listed := f.Etcd().Value.Own()
	switch {
	case !listed:
		return own, cmp.Or(f.Etcd().Err, errors.New("no member has this node's address"))
	case own.Version == "":
		return own, own.Fault
	}
	return own, nil
}

// findRecent returns the newest snapshot that is good, young enough and whole.
func (g Snapshot) findRecent(p *Plan, f *facts.Facts) (snapshot.Entry, bool) {
	for _, e := range slices.Backward(f.Snapshots(g.Dir).Value) {
		age := f.Now.Sub(e.Taken)
		if age < 0 || age >= g.MaxAge || !e.IsGood() {
			continue
		}
		verified := f.Snapshot(e.Path)
		if verified.Known() {
			return e, true
		}
		p.warn("a recent snapshot does not count: " + verified.Err.Error())
	}
	return snapshot.Entry{}, false
}

func (g Snapshot) take(p Plan, f *facts.Facts, a Assessment, own facts.EtcdMember) Plan {
	files, filesErr := f.OwnFiles()
	index := snapshot.Index{
		Taken:             f.Now.UTC().Truncate(time.Millisecond),
		Node:              cmp.Or(f.Name().Value, own.Name),
		CAHashes:          f.CAHashes(),
		Revision:          own.Revision,
		Quorum:            own.Fault == nil, // A member that is cut off from a healthy cluster serves old data.
		EtcdVersion:       own.Version,
		KubernetesVersion: facts.ImageVersion(f.Manifest(facts.APIServer).Value.Image).String(),
		KubeletVersion:    kubeletVersion(f),
		Patches:           f.Journal.Patches,
		ClusterUID:        cmp.Or(f.ClusterUID().Value, g.lastUID(f, own)),
		Flaws:             g.flaws(f, a, own, filesErr),
	}
	entry := snapshot.Entry{Path: index.PathIn(g.Dir), Index: index}
	p.Detail = entry
	p.Steps = []step.Step{step.TakeSnapshot{Dir: g.Dir, Index: index, Files: files}}
	if g.Dir != cmp.Or(f.Journal.SnapshotDir, snapshot.DefaultDir) {
		p.Steps = append(p.Steps, step.Record{Change: func(j *journal.Journal) { j.SnapshotDir = g.Dir }})
	}
	filled := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return len(f.Content(file).Value) == 0 })
	p.Steps = append(p.Steps, g.prune(Plan{}, f, entry, filled).Steps...)
	p.Would = "Would take a snapshot"
	p.Foresee = func(warn func(string)) error {
		expected := entry
		if object := f.Undecryptable(); object.Known() {
			expected.Flaws = append(slices.Clip(entry.Flaws), step.FlawOf(object.Value))
		}
		for _, warning := range g.afterTaking(f, expected, filled).Warnings {
			warn(warning)
		}
		return nil
	}
	p.Next = func(after *facts.Facts, err error) Plan {
		all := after.Snapshots(g.Dir).Value
		i := slices.IndexFunc(all, func(e snapshot.Entry) bool { return e.Path == entry.Path })
		switch {
		case i < 0:
			return Plan{Failure: err, Report: Report{Detail: snapshot.Entry{}}}
		case err != nil:
			return Plan{Failure: err, Report: Report{Detail: all[i]}}
		}
		return g.afterTaking(after, all[i], filled)
	}
	return p
}

// afterTaking goes by what the snapshot has turned out to be. Its revision, and whether its keys read it, show only once it is written.
func (g Snapshot) afterTaking(f *facts.Facts, taken snapshot.Entry, files []string) Plan {
	p := Plan{Report: Report{Detail: taken}}.holds("Took the snapshot " + taken.Path)
	if !taken.IsGood() {
		p.Done += ", which is not a good one"
		p.warn("the snapshot may not bring the cluster back, so it is labelled and displaces no good one: " + taken.FlawText())
	}
	return g.prune(p, f, taken, files)
}

// kubeletVersion asks the cluster first, since the kubelet's own answer takes 60 MB.
func kubeletVersion(f *facts.Facts) string {
	if version := f.Node().Value.Status.NodeInfo.KubeletVersion; version != "" {
		return version
	}
	return f.InstalledKubelet().Value
}
