package goal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/snapshot"
)

// flaws returns all that speaks against a snapshot before it is taken. It is never nil.
func (g Snapshot) flaws(f *facts.Facts, a Assessment, own facts.EtcdMember, filesErr error) []snapshot.Flaw {
	flaws := []snapshot.Flaw{}
	add := func(kind, text string) {
		if text != "" {
			flaws = append(flaws, snapshot.Flaw{Kind: kind, Text: mask.Masker{}.Text(text)})
		}
	}
	if own.Fault != nil {
		add(snapshot.NoQuorum, "etcd's member has no quorum ("+own.Fault.Error()+"), so it may miss the latest writes")
	}
	if cause := g.wentBack(f, own); cause != "" && !g.AcceptRevision {
		add(snapshot.WentBack, cause+"; restore a good snapshot, or if that is meant, pass --accept-revision once, after which --keep deletes those with the earlier data")
	}
	if err := cmp.Or(filesErr, missingForRestore(f), unfitForBareMachine(f), g.lostCAKey(f, own)); err != nil {
		add(snapshot.LacksFile, err.Error())
	}
	if file := unprovedEdit(f, f.ComponentNames()...); file != nil {
		add(snapshot.LacksFile, file.Component+" has never started with "+file.Path+" as it is now; `kubeadm-shim ensure config` brings that into effect")
	}
	add(snapshot.OpenOperation, openOperation(f, a))
	// Only components that run show that the files work.
	if err := f.ComponentFaults(); err != nil && own.Fault == nil {
		add(snapshot.Unhealthy, err.Error())
	} else if uid := f.ClusterUID(); !uid.Known() && own.Fault == nil && g.lastUID(f, own) != "" {
		add(snapshot.Unhealthy, "nothing shows that etcd still has the cluster's data: "+uid.Err().Error())
	}
	return flaws
}

func openOperation(f *facts.Facts, a Assessment) string {
	if a.State == Partial {
		return "the node is partial: " + a.Why()
	}
	return unfinished(f)
}

// earlier returns this node's snapshots with which a new one is compared, the newest first: the last one
// that was compared itself, and any of a release that compared nothing.
func (g Snapshot) earlier(f *facts.Facts, own facts.EtcdMember) (entries []snapshot.Entry) {
	for _, e := range slices.Backward(f.KnownSnapshots(g.Dir)) {
		if e.Node != cmp.Or(f.Name().OrZero(), own.Name) {
			continue
		}
		entries = append(entries, e)
		if e.Flaws != nil {
			break
		}
	}
	return entries
}

func (g Snapshot) lastUID(f *facts.Facts, own facts.EtcdMember) (uid string) {
	for _, e := range g.earlier(f, own) {
		uid = cmp.Or(uid, e.ClusterUID)
	}
	return uid
}

// wentBack says how etcd's data fails to follow from that of the earlier snapshots, or is empty.
// A revision that has gone back catches up in time, so that finding is handed on.
func (g Snapshot) wentBack(f *facts.Facts, own facts.EtcdMember) string {
	mark, uid := f.Restored(), f.ClusterUID()
	for _, e := range g.earlier(f, own) {
		switch {
		case mark.Known() && mark.OrZero().Time().After(e.Taken) && own.Revision >= mark.OrZero().Revision:
			return "" // A restore explains it.
		case own.Revision < e.Revision && own.Revision != 0: // A silent member names none.
			return fmt.Sprintf("etcd's revision has gone back from %d to %d, as when it has started without its data", e.Revision, own.Revision)
		case uid.Known() && e.ClusterUID != "" && uid.OrZero() != e.ClusterUID:
			return "etcd has begun anew since the last snapshot, as when it has started without its data"
		case e.Has(snapshot.WentBack):
			return "etcd's data has gone back since the last good snapshot, as when it has started without its data"
		case e.Flaws != nil:
			return ""
		}
	}
	if f.StoredConfig().Absent() && f.Object(facts.ClusterInfoPath).Absent() {
		return "etcd has neither the stored configuration nor cluster-info, as when it has started without its data"
	}
	return ""
}

// missingForRestore names a file that the control plane needs and that the node has lost.
func missingForRestore(f *facts.Facts) (err error) {
	for _, component := range facts.StaticPods {
		err = cmp.Or(err, f.Manifest(component).Err(), f.MissingInput(component))
	}
	return err
}

// unfitForBareMachine names another file that a bare machine could not do without, or could not use.
func unfitForBareMachine(f *facts.Facts) error {
	if err := f.Lacks("the kubelet", facts.KubeletConf, facts.KubeletConfig, facts.KubeletEnv, f.CertDir()+"/ca.crt"); err != nil {
		return err
	}
	if _, err := document.Parse(string(f.Content(facts.KubeletConfig).OrZero())); err != nil {
		return fmt.Errorf("%s: %w", facts.KubeletConfig, err)
	}
	return cmp.Or(f.KubeletDropIns().Err(), f.Certificate(facts.KubeletConf).Err(), f.BrokenKeys(), f.Encryption(f.Manifest(facts.APIServer).OrZero()).Err())
}

// lostCAKey names the key of a CA that a good snapshot has and the node no longer does. A restore needs it to renew
// what has expired. A cluster whose own CA has no key on the node is taken to have external ones.
func (g Snapshot) lostCAKey(f *facts.Facts, own facts.EtcdMember) error {
	if f.File(f.CertDir() + "/ca.key").Absent() {
		return nil
	}
	for _, c := range f.CertificateFiles() {
		if !c.IsCA() || !f.File(c.Key()).Absent() {
			continue
		}
		for _, e := range slices.Backward(f.KnownSnapshots(g.Dir)) {
			if e.Node == cmp.Or(f.Name().OrZero(), own.Name) && slices.Contains(f.FilesIn(e), c.Key()) {
				return errors.New(c.Key() + " is lost; put it back from " + e.Path + ", or if it is meant to be gone, move away the snapshots that have it")
			}
		}
	}
	return nil
}
