// Package scan finds the kubeadm calls and configs in a repository, and checks them for a release
// with the tables of package flagmap.
//
// Each place that names kubeadm ends in one of three ways: it is checked, it is known to be no call,
// or it is listed as not checked. The readers of the languages settle what they understand, and
// unsettled.go lists the rest. Start at [Paths], and then at read in file.go.
package scan

import (
	"cmp"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
)

// The severities.
const (
	Removed    = "removed"    // It would fail without the shim, or do nothing.
	Deprecated = "deprecated" // It still works.
)

// A Finding is one word that a release does not take, or will not for long.
type Finding struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Column   int    `json:"column"` // In characters, from 1.
	Severity string `json:"severity"`
	Found    string `json:"found"`
	Fix      string `json:"fix"`
	Reason   string `json:"reason"`
	Release  string `json:"release"` // The one that made the change, if it is known.
	Covered  bool   `json:"covered"` // The call works through the drop-in.
	Fixable  bool   `json:"fixable"`
	NotFixed string `json:"not_fixed,omitempty"` // Why --fix leaves a removed word alone.

	offset int
}

// NewFinding returns a problem as a finding at the start of its line.
func NewFinding(severity string, p flagmap.Problem) Finding {
	hide := mask.Masker{}.Text
	return Finding{
		File: p.File, Line: max(p.Line, 1), Column: 1, Severity: severity,
		Found: hide(p.Word), Fix: hide(p.Hint), Reason: hide(p.Reason), Release: p.Cause.Release,
	}
}

// A Gap is something that could not be checked.
type Gap struct {
	File   string `json:"file"`
	Line   int    `json:"line"` // 0 for a whole file.
	Reason string `json:"reason"`

	Unreadable bool `json:"-"` // Nothing of the file was seen.
}

// A Report is what was found.
type Report struct {
	Findings   []Finding `json:"findings"`
	NotChecked []Gap     `json:"not_checked"`
	Files      int       `json:"files"`
	Calls      int       `json:"calls"`
	Configs    int       `json:"configs"`
}

func (r *Report) add(other Report) {
	r.Findings = append(r.Findings, other.Findings...)
	r.NotChecked = append(r.NotChecked, other.NotChecked...)
	r.Files += other.Files
	r.Calls += other.Calls
	r.Configs += other.Configs
}

func (r *Report) sort() {
	slices.SortFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.offset-b.offset, cmp.Compare(a.Found, b.Found), cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.Reason, b.Reason))
	})
	r.Findings = slices.CompactFunc(r.Findings, func(a, b Finding) bool {
		return a.File == b.File && a.offset == b.offset && a.Found == b.Found
	})
	slices.SortFunc(r.NotChecked, func(a, b Gap) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Reason, b.Reason))
	})
	r.NotChecked = slices.Compact(r.NotChecked)
}
