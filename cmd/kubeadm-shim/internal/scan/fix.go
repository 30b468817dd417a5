package scan

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
)

// An edit replaces data[from:to].
type edit struct {
	from, to int
	text     string
}

// A fix fixes one call or one config. It is made whole or not at all.
type fix struct {
	edits  []edit
	whyNot string // If it is set, the edits are not made.

	reshapes   string // The name of the config file that it converts.
	first, end int    // Its findings in the report.
}

const (
	isRefused   = "no translation does the same"
	isUncertain = "the edit would not be certain to give the translation"
	isBranch    = "it stands under a condition on the version, so it may be there for other releases"
)

// pattern returns a regular expression that is compiled when it is first used, which the drop-in never does.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var nameOfARelease = pattern(`v1(alpha|beta)\d|(^|[^\d.])1[._]\d\d(\D|$)`)

// record adds the findings of one call or config, and its fix.
func (f *file) record(findings []Finding, x fix) {
	x.first = len(f.report.Findings)
	for _, found := range findings {
		switch {
		case f.is(found.offset, otherReleases):
			f.gap(found.offset, found.Found+" stands under a condition on the version ("+found.Reason+")")
			x.whyNot = isBranch
			continue
		case f.silenceAt(found.offset) != notSilenced:
			x.whyNot = cmp.Or(x.whyNot, "a part of it is silenced")
			continue
		case f.is(found.offset, someReleases):
			x.whyNot = cmp.Or(x.whyNot, isBranch)
		case f.is(found.offset, inBrokenScript):
			x.whyNot = cmp.Or(x.whyNot, "the script around it does not parse")
		}
		f.report.Findings = append(f.report.Findings, found)
	}
	x.end = len(f.report.Findings)
	switch {
	case x.end == x.first:
		return
	case x.whyNot != "":
	case f.language == unifiedDiff:
		x.whyNot = "it stands in a patch, which has to fit the file that it changes"
	case x.edits == nil:
		x.whyNot = isUncertain
	case nameOfARelease().MatchString(filepath.Base(f.name)):
		x.whyNot = "the file's name says that it is for one release or API version"
	}
	f.fixes = append(f.fixes, x)
}

// withFixes returns the file with its fixes made, or nil. It also tells each finding its fate.
func (f *file) withFixes() (fixed []byte) {
	f.dropClashingFixes()
	var edits []edit
	for _, x := range f.fixes {
		if x.whyNot == "" {
			edits = append(edits, x.edits...)
		}
	}
	fault := ""
	if edits != nil {
		fixed = applied(f.data, edits)
		fault = f.faultOf(fixed)
		if fault != "" {
			fixed = nil
		}
	}
	for _, x := range f.fixes {
		for i := x.first; i < x.end; i++ {
			if found := &f.report.Findings[i]; found.Severity == Removed {
				found.NotFixed = cmp.Or(x.whyNot, fault)
				found.Fixable = found.NotFixed == ""
			}
		}
	}
	return fixed
}

// dropClashingFixes is for a word that several calls share. They have to agree on it.
func (f *file) dropClashingFixes() {
	const clash = "another call shares this text, and needs it otherwise"
	type owned struct {
		edit
		owner *fix
	}
	var all []owned
	left := map[int]bool{}
	for _, x := range f.fixes {
		for _, found := range f.report.Findings[x.first:x.end] {
			left[found.offset] = left[found.offset] || x.whyNot != ""
		}
	}
	for i := range f.fixes {
		x := &f.fixes[i]
		if slices.ContainsFunc(f.report.Findings[x.first:x.end], func(found Finding) bool { return left[found.offset] }) {
			x.whyNot = cmp.Or(x.whyNot, clash)
			continue
		}
		for _, e := range x.edits {
			all = append(all, owned{e, x})
		}
	}
	slices.SortStableFunc(all, func(a, b owned) int { return a.compare(b.edit) })
	for i := 1; i < len(all); i++ {
		if a, b := all[i-1], all[i]; a.edit != b.edit && b.from < a.to {
			a.owner.whyNot = clash
			b.owner.whyNot = clash
		}
	}
}

func (e edit) compare(other edit) int { return cmp.Or(e.from-other.from, e.to-other.to) }

func applied(data []byte, edits []edit) (out []byte) {
	slices.SortStableFunc(edits, edit.compare)
	done := 0
	for _, e := range slices.Compact(edits) {
		out = append(out, data[min(done, e.from):e.from]...)
		out = append(out, e.text...)
		done = max(done, e.to)
	}
	return append(out, data[done:]...)
}

// faultOf reads the fixed file, and returns why it must not be written, or "".
func (f *file) faultOf(fixed []byte) string {
	again := read(f.table, f.name, fixed, mentionsIn(fixed))
	again.dropClashingFixes()
	switch {
	case again.unparsed > f.unparsed:
		return "the fixed file would not parse"
	case again.report.Calls != f.report.Calls || again.report.Configs != f.report.Configs:
		return "the fixed file would have other calls or configs"
	case slices.ContainsFunc(again.fixes, func(x fix) bool { return x.whyNot == "" }):
		return "the fixed file would need fixing again"
	}
	return ""
}
