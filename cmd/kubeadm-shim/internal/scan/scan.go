// Package scan finds the kubeadm calls and configs in a repository, and judges them for a release
// with the tables of package flagmap.
package scan

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"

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
	r.Findings, r.NotChecked = append(r.Findings, other.Findings...), append(r.NotChecked, other.NotChecked...)
	r.Files, r.Calls, r.Configs = r.Files+other.Files, r.Calls+other.Calls, r.Configs+other.Configs
}

func (r *Report) sort() {
	slices.SortFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Found, b.Found), cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.Reason, b.Reason))
	})
	r.Findings = slices.CompactFunc(r.Findings, func(a, b Finding) bool {
		return a.File == b.File && a.Line == b.Line && a.Column == b.Column && a.Found == b.Found
	})
	slices.SortFunc(r.NotChecked, func(a, b Gap) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Reason, b.Reason))
	})
	r.NotChecked = slices.Compact(r.NotChecked)
}

// File checks one file. It also returns the file with what is certain mended, or nil if nothing is.
func File(table flagmap.Table, name string, data []byte) (Report, []byte) {
	f := &file{table: table, name: name, data: data, lineStarts: []int{0}}
	for i, c := range data {
		if c == '\n' {
			f.lineStarts = append(f.lineStarts, i+1)
		}
	}
	f.extract()
	f.report.Files = 1
	f.report.sort()
	return f.report, f.fixed()
}

// A file is one file while it is being checked.
type file struct {
	table      flagmap.Table
	name       string
	data       []byte
	masked     []byte // The data, with template syntax and what is no UTF-8 replaced byte for byte.
	lineStarts []int
	tags       []text // The template tags that masked covers.

	report Report
	edits  []edit
}

// An edit replaces data[from:to].
type edit struct {
	from, to int
	text     string
}

func (f *file) lineOf(offset int) int {
	line, _ := slices.BinarySearch(f.lineStarts, offset+1)
	return line
}

// lineSpan returns where a line starts, and where it ends without its line break.
func (f *file) lineSpan(line int) (from, to int) {
	from, to = f.lineStarts[line-1], len(f.data)
	if line < len(f.lineStarts) {
		to = f.lineStarts[line] - 1
	}
	if line == 1 && bytes.HasPrefix(f.data, []byte(byteOrderMark)) {
		from = len(byteOrderMark)
	}
	if to > from && f.data[to-1] == '\r' {
		to--
	}
	return from, to
}

const (
	byteOrderMark = "\uFEFF"
	silencer      = "kubeadm-shim: ignore"
)

// silenced reports whether the line has the silencing comment, or follows a line that is only that.
func (f *file) silenced(line int) bool {
	from, to := f.lineSpan(line)
	if bytes.Contains(f.data[from:to], []byte(silencer)) {
		return true
	}
	from, to = f.lineSpan(max(line-1, 1))
	return bytes.HasPrefix(bytes.TrimLeft(f.data[from:to], " \t#;/{-"), []byte(silencer))
}

func (f *file) finding(offset int, severity string, p flagmap.Problem, covered bool) Finding {
	p.File, p.Line = f.name, f.lineOf(offset)
	found := NewFinding(severity, p)
	from, _ := f.lineSpan(p.Line)
	found.offset, found.Column, found.Covered = offset, 1+utf8.RuneCount(f.data[min(from, offset):offset]), covered
	return found
}

// record adds the findings of one call or config, and its edits if those are to be made.
func (f *file) record(findings []Finding, edits []edit) {
	kept := slices.DeleteFunc(slices.Clone(findings), func(found Finding) bool {
		if f.forSomeVersions(found.offset) {
			f.gap(found.offset, found.Found+" stands under a condition on the version ("+found.Reason+")")
			return true
		}
		return f.silenced(found.Line)
	})
	if len(kept) < len(findings) || slices.ContainsFunc(edits, f.conflicts) {
		edits = nil
	}
	for _, found := range kept {
		found.Fixable = edits != nil && found.Severity == Removed
		f.report.Findings = append(f.report.Findings, found)
	}
	for _, e := range edits {
		if !slices.Contains(f.edits, e) {
			f.edits = append(f.edits, e)
		}
	}
}

func (f *file) conflicts(e edit) bool {
	return slices.ContainsFunc(f.edits, func(other edit) bool { return other != e && other.from < e.to && e.from < other.to })
}

func (f *file) gap(offset int, reason string) {
	if line := f.lineOf(offset); !f.silenced(line) {
		f.report.NotChecked = append(f.report.NotChecked, Gap{f.name, line, mask.Masker{}.Text(reason)})
	}
}

func (f *file) fixed() []byte {
	if f.edits == nil {
		return nil
	}
	slices.SortStableFunc(f.edits, func(a, b edit) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	var out []byte
	done := 0
	for _, e := range f.edits {
		out, done = append(append(out, f.data[min(done, e.from):e.from]...), e.text...), max(done, e.to)
	}
	return append(out, f.data[done:]...)
}
