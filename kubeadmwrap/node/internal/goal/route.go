package goal

import (
	"fmt"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
)

// Route reviews each minor release on the way from this node's to that of a table, and ends with that table.
// A blocker is listed at the first step that it blocks, and what is only deprecated at the last.
// If the node has that minor release already, the one review is no step.
func Route(f *facts.Facts, to flagmap.Table) (reviews []*Review, areSteps bool, _ error) {
	var tables []flagmap.Table
	from := readVersions(f, to.Version(), to.Version()).from
	for minor := from.Minor() + 1; from.String() != "" && minor < to.Version().Minor(); minor++ {
		tables = append(tables, tableOf(minor))
	}
	var earlier []flagmap.Problem
	isKnown := func(p flagmap.Problem) bool {
		return slices.ContainsFunc(earlier, func(q flagmap.Problem) bool {
			return p.File == q.File && p.Line == q.Line && p.Word == q.Word && p.Cause.Release == q.Cause.Release
		})
	}
	for i, table := range append(tables, to) {
		r, err := ReviewFor(f, table)
		if err != nil {
			return nil, false, err
		}
		r.Blockers = slices.DeleteFunc(r.Blockers, isKnown)
		earlier = append(earlier, r.Blockers...)
		r.Deprecated = slices.DeleteFunc(r.Deprecated, isKnown)
		if i < len(tables) {
			r.Deprecated = nil
		}
		r.Risks = slices.DeleteFunc(r.Risks, isKnown)
		earlier = append(earlier, r.Risks...)
		reviews = append(reviews, r)
	}
	return reviews, from.Minor() < to.Version().Minor(), nil
}

// tableOf returns the rules for the newest patch of a minor release, which is not older than a node's.
func tableOf(minor int) flagmap.Table {
	v, _ := flagmap.ParseVersion(fmt.Sprint("1.", minor))
	table, _ := flagmap.For(v)
	return table
}
