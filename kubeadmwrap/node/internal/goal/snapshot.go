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
}

func (Snapshot) Name() string   { return "snapshot" }
func (Snapshot) Args() []string { return nil }

func (g Snapshot) Decide(f *facts.Facts, r Request) Plan {
	if g.MaxAge < 0 || g.Keep < 0 {
		return Plan{}.refuse(failure.Usage("--max-age and --keep cannot be negative", "leave them out to take a snapshot and delete none"))
	}
	g.Dir = r.absolute(cmp.Or(g.Dir, snapshot.DefaultDir))
	p := planFor(f)
	if err := cmp.Or(p.Refusal, checkHasOwnEtcd(f, "snapshot"), checkSnapshotDir(f, g.Dir)); err != nil {
		return p.refuse(err)
	}

	own, fault := answeringMember(f)
	// A member that is cut off from a healthy cluster serves old data, so it is its own health that counts.
	lacksQuorum := fault == nil && own.Fault != nil
	if recent, ok := g.findRecent(&p, f, lacksQuorum); ok {
		return g.prune(p, f, recent).holds("The snapshot " + recent.Path + " is younger than " + words.Duration(g.MaxAge))
	}
	if fault != nil {
		return p.refuseAfter(passingTrouble, failure.New(failure.Unhealthy, "this node's etcd can give no snapshot: "+fault.Error(),
			"`kubeadm-shim status` shows what is wrong with etcd; another control plane may still give one"))
	}
	return g.take(p, f, own)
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

// findRecent returns the newest snapshot that is young enough and whole.
func (g Snapshot) findRecent(p *Plan, f *facts.Facts, lacksQuorum bool) (snapshot.Entry, bool) {
	for _, e := range slices.Backward(f.Snapshots(g.Dir).Value) {
		age := f.Now.Sub(e.Taken)
		if age < 0 || age >= g.MaxAge || (!e.Quorum && !lacksQuorum) {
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

func (g Snapshot) take(p Plan, f *facts.Facts, own facts.EtcdMember) Plan {
	name, files := f.Name(), f.OwnFiles()
	if err := cmp.Or(name.Err, files.Err, f.Certificate(f.CertDir()+"/ca.crt").Err); err != nil {
		return p.refuse(failure.New(failure.Unhealthy, "the node's files cannot be saved: "+err.Error(), "put the file back, and run this again"))
	}
	if err := missingForRestore(f); err != nil {
		p.warn("a bare machine cannot be restored from this snapshot alone: " + err.Error())
	}
	if own.Fault != nil {
		p.warn("etcd's member has no quorum (" + own.Fault.Error() + "), so the snapshot may miss the latest writes; it is labelled so")
	}

	index := snapshot.Index{
		Taken:             f.Now.UTC().Truncate(time.Millisecond),
		Node:              name.Value,
		CAHashes:          f.CAHashes(),
		Revision:          own.Revision,
		Quorum:            own.Fault == nil,
		EtcdVersion:       own.Version,
		KubernetesVersion: facts.ImageVersion(f.Manifest(facts.APIServer).Value.Image).String(),
		KubeletVersion:    kubeletVersion(f),
		Patches:           f.Journal.Patches,
	}
	entry := snapshot.Entry{Path: index.PathIn(g.Dir), Index: index}
	p.Steps = []step.Step{step.TakeSnapshot{Dir: g.Dir, Index: index, Files: files.Value}}
	if g.Dir != cmp.Or(f.Journal.SnapshotDir, snapshot.DefaultDir) {
		p.Steps = append(p.Steps, step.Record{Change: func(j *journal.Journal) { j.SnapshotDir = g.Dir }})
	}
	p = g.prune(p, f, entry)
	p.Done = "Took the snapshot " + entry.Path
	p.Would = "Would take a snapshot"
	p.Next = func(after *facts.Facts, err error) Plan {
		next := Plan{Failure: err, Report: Report{Detail: snapshot.Entry{}}}.holds(p.Done)
		for _, taken := range after.Snapshots(g.Dir).Value {
			if taken.Path == entry.Path { // Only now is its revision known.
				next.Detail = taken
			}
		}
		return next
	}
	return p
}

// kubeletVersion asks the cluster first, since the kubelet's own answer takes 60 MB.
func kubeletVersion(f *facts.Facts) string {
	if version := f.Node().Value.Status.NodeInfo.KubeletVersion; version != "" {
		return version
	}
	return f.InstalledKubelet().Value
}

// missingForRestore names a file that the control plane needs and that the node has lost.
func missingForRestore(f *facts.Facts) (err error) {
	for _, component := range facts.StaticPods {
		err = cmp.Or(err, f.Manifest(component).Err, f.MissingInput(component))
	}
	return err
}

// prune deletes this node's older snapshots beyond Keep, once the newest is verified. One that was
// taken without a quorum displaces none, since it may be worse than they are.
func (g Snapshot) prune(p Plan, f *facts.Facts, newest snapshot.Entry) Plan {
	p.Detail = newest
	if g.Keep == 0 || !newest.Quorum || newest.Node != f.Name().Value {
		return p
	}
	var older []snapshot.Entry
	for _, e := range f.Snapshots(g.Dir).Value {
		if e.Node == newest.Node && e.Taken.Before(newest.Taken) {
			older = append(older, e)
		}
	}
	for _, e := range older[:max(0, len(older)-(g.Keep-1))] {
		p.Steps = append(p.Steps, step.DeleteSnapshot{Entry: e})
	}
	return p
}
