package goal

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/snapshot"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// prune deletes this node's snapshots that --keep has no room for, now that there is a newest one with those files.
func (g Snapshot) prune(f *facts.Facts, newest snapshot.Entry, files []string, out *Report) (steps []step.Step) {
	if g.Keep == 0 || newest.Node != cmp.Or(f.Name().OrZero(), newest.Node) {
		return nil
	}
	var older []snapshot.Entry
	for _, e := range slices.Backward(f.Snapshots(g.Dir).OrZero()) {
		if e.Node == newest.Node && e.Taken.Before(newest.Taken) {
			older = append(older, e)
		}
	}
	kept, surplus := g.divide(newest, older)
	if openOperation(f, Assess(f, nil)) != "" { // It may still need any that was there before it.
		surplus = slices.DeleteFunc(surplus, func(e snapshot.Entry) bool { return !e.Has(snapshot.OpenOperation) })
	}
	if len(surplus) == 0 {
		return nil
	}
	saved := slices.Clone(files)
	for _, e := range kept {
		saved = append(saved, f.FilesIn(e)...)
	}

	// The last one that has a file stays. Files that come and go would fill the disk, so only keys have no bound.
	spared := 0
	for _, e := range surplus {
		lost := without(f.FilesIn(e), saved)
		hasKey := slices.ContainsFunc(lost, func(file string) bool { return facts.IsKubeadms(f.CertDir(), file) || path.Ext(file) == ".key" })
		if len(lost) == 0 || (spared >= g.Keep && !hasKey) {
			steps = append(steps, step.DeleteSnapshot{Entry: e})
			continue
		}
		spared++
		saved = append(saved, lost...)
		out.warn(e.Path + " is kept, since it is the last one with " + strings.Join(lost, ", ") + "; put that back on the node, or delete that snapshot")
	}
	return steps
}

// divide takes and returns snapshots with the newest first. Only a good one displaces a good one. The others have
// a count of their own, beside which the one with the most writes stays.
func (g Snapshot) divide(newest snapshot.Entry, older []snapshot.Entry) (kept, surplus []snapshot.Entry) {
	richest := newest
	for _, e := range older {
		if !e.IsGood() && e.Revision > richest.Revision {
			richest = e
		}
	}
	count := map[bool]int{newest.IsGood(): 1} // By whether they are good.
	for _, e := range older {
		isOutdated := newest.IsGood() && count[true] >= g.Keep
		isTooMany := !e.IsGood() && count[false] >= g.Keep && e.Path != richest.Path
		if isOutdated || isTooMany {
			surplus = append(surplus, e)
			continue
		}
		kept = append(kept, e)
		count[e.IsGood()]++
	}
	return kept, surplus
}
