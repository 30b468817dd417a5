package scan

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
)

// checkFile also returns the file with what is certain fixed, or nil if nothing is.
// namedAt returns a place outside it that may depend on the shape of a config file with some name, or "".
func checkFile(table flagmap.Table, name string, data []byte, namedAt func(string) string) (Report, []byte) {
	mentions := mentionsIn(data)
	if mentions == nil {
		return Report{Files: 1}, nil
	}
	f := read(table, name, data, mentions)
	for i, x := range f.fixes {
		if x.whyNot == "" && x.reshapes != "" {
			if place := namedAt(x.reshapes); place != "" {
				f.fixes[i].whyNot = place + " names " + x.reshapes + ", and may depend on its shape"
			}
		}
	}
	fixed := f.withFixes()
	return f.finish(), fixed
}

// A file is one file while it is being checked.
type file struct {
	table      flagmap.Table
	name       string
	language   language
	data       []byte
	masked     []byte // The data, with template syntax and odd characters replaced byte for byte.
	marks      []mark // One for each byte.
	offsets    []int  // 0, 1, 2 and so on: those of a text that stands in the file as it is.
	lineStarts []int
	mentions   []mention // In the order of the file.
	tags       []text    // The template tags that masked covers.
	isPlain    bool      // It has no template syntax.
	include    int       // The first line at which a template takes in another, or 0.
	hasTabs    bool      // A line is indented by one.

	budget   int // See spend.
	unparsed int // How many of its parts a parser has refused.
	silences map[int]silence
	outputs  outputs

	inAssignment bool           // What is being read is the value of a variable.
	variableOf   map[int]string // The variable that has the word at an offset.
	strings      []text         // Those that have a config in them.

	report Report
	fixes  []fix
}

// A mark is what is known of one byte of a file.
type mark uint8

const (
	settled       mark = 1 << iota // It is checked, or known to be no call.
	otherReleases                  // It stands under a condition on the version that cannot be evaluated.
	someReleases                   // It may stand under one.
	inBrokenScript
	inTag // It is a part of a template's tag.
)

// The limits of one file. The manual states them.
const (
	maxNesting  = 8  // Of scripts within strings.
	maxRereads  = 50 // How often each byte may be read, on average.
	maxWords    = 1000
	maxYAMLDeep = 200
)

func read(table flagmap.Table, name string, data []byte, mentions []mention) *file {
	f := &file{table: table, name: name, data: data, mentions: mentions, marks: make([]mark, len(data)), silences: map[int]silence{}, variableOf: map[int]string{}}
	f.offsets = make([]int, len(data))
	for i := range data {
		f.offsets[i] = i
	}
	f.budget = maxRereads*len(data) + 1<<20
	language, isTemplate := classify(name, data)
	f.language = language
	f.maskOddCharacters()
	f.lineStarts = lineStartsOf(string(f.masked))
	if language == documentation {
		f.listFirstMention("documentation is not checked")
		return f
	}

	if language == unifiedDiff {
		f.maskDiff()
	}
	f.maskTemplates(isTemplate, language == otherCode)
	start, _ := f.lineSpan(1)
	all := f.textOf(start, len(data))
	f.readAs(language, all)
	for _, tag := range f.tags { // As in salt['cmd.run']('kubeadm ...').
		if strings.Contains(tag.s, "kubeadm") && language != unknownLanguage {
			f.code(tag.from(2))
			f.saltInTemplate(tag)
		}
	}
	f.joinedConfigs()
	f.configsInStrings()
	f.configs(newPage(all, true))
	f.kubeletVariables(all)
	f.listMentions()
	if f.budget < 0 {
		f.report.NotChecked = append(f.report.NotChecked, Gap{File: name, Reason: "too much of it is nested or never closed, so only a part is checked"})
	}
	return f
}

func (f *file) readAs(language language, all text) {
	switch language {
	case shellScript:
		f.shellFile(all)
	case commandLines:
		f.commandLines(newScope(), all, anywhere, 0)
	case looseLines, unifiedDiff:
		f.commandLines(newScope(), all, atStart, 0)
	case looseShell:
		f.shell(newScope(), all, atStart, 0)
	case yamlData:
		f.yamlFile(all)
	case goCode:
		f.goFile(all)
	case otherCode:
		f.code(all)
	}
}

// spend counts bytes that are read once more, and reports whether that is still allowed. It keeps
// the work in proportion to the file, whatever is in it.
func (f *file) spend(count int) bool {
	f.budget -= count
	return f.budget >= 0
}

func (f *file) mark(t text, m mark) {
	if m != 0 && f.spend(len(t.at)/8) {
		for _, offset := range t.at {
			f.marks[offset] |= m
		}
	}
}

// settle leaves open what a hole covers from its first bracket or backquote on, since that may be a command of its own.
func (f *file) settle(texts ...text) {
	for _, t := range texts {
		if !f.spend(len(t.at) / 8) {
			return
		}
		isInner := false
		for i, offset := range t.at {
			isInner = t.s[i] == hole && (isInner || f.data[offset] == '(' || f.data[offset] == '`')
			if !isInner {
				f.marks[offset] |= settled
			}
		}
	}
}

func (f *file) is(offset int, m mark) bool { return f.marks[offset]&m != 0 }

func lineStartsOf(s string) []int {
	starts := []int{0}
	for i := range len(s) {
		if s[i] == '\n' {
			starts = append(starts, i+1)
		}
	}
	return starts
}

func (f *file) lineOf(offset int) int {
	line, _ := slices.BinarySearch(f.lineStarts, offset+1)
	return line
}

const byteOrderMark = "\uFEFF"

// lineSpan returns where a line starts, and where it ends without its line break.
func (f *file) lineSpan(line int) (from, to int) {
	from = f.lineStarts[line-1]
	to = len(f.data)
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

// textOf returns a part of the masked file, without carriage returns.
func (f *file) textOf(from, to int) text {
	if bytes.IndexByte(f.masked[from:to], '\r') < 0 {
		return text{string(f.masked[from:to]), f.offsets[from:to:to]}
	}
	b := builder{make([]byte, 0, to-from), make([]int, 0, to-from)}
	for i := from; i < to; i++ {
		if f.masked[i] != '\r' {
			b.addByte(f.masked[i], i)
		}
	}
	return b.text()
}

// written returns the start of a text as it stands in the file.
func (f *file) written(t text) string {
	const enough = 200
	if len(t.at) == 0 || t.at[len(t.at)-1] < t.at[0] {
		return t.s[:min(len(t.s), enough)]
	}
	return string(f.data[t.at[0]:min(t.at[len(t.at)-1]+1, t.at[0]+enough)])
}

// A silence says where the comment stands that silences a line.
type silence int

const (
	notSilenced silence = iota + 1
	silencedInLine
	silencedFromAbove
)

func (f *file) silenceAt(offset int) silence {
	const silencer = "kubeadm-shim: ignore"
	line := f.lineOf(offset)
	if f.silences[line] == 0 {
		from, to := f.lineSpan(line)
		above, aboveEnd := f.lineSpan(max(line-1, 1))
		switch {
		case bytes.Contains(f.data[from:to], []byte(silencer)):
			f.silences[line] = silencedInLine
		case bytes.HasPrefix(bytes.TrimLeft(f.data[above:aboveEnd], " \t#;/{-"), []byte(silencer)):
			f.silences[line] = silencedFromAbove
		default:
			f.silences[line] = notSilenced
		}
	}
	return f.silences[line]
}

func (f *file) finding(offset int, severity string, p flagmap.Problem, covered bool) Finding {
	p.File = f.name
	p.Line = f.lineOf(offset)
	found := NewFinding(severity, p)
	found.offset = offset
	found.Covered = covered
	return found
}

func (f *file) gap(offset int, reason string) {
	if f.silenceAt(offset) == notSilenced {
		f.report.NotChecked = append(f.report.NotChecked, Gap{File: f.name, Line: f.lineOf(offset), Reason: mask.Masker{}.Text(reason)})
	}
}

// finish sorts the report, and counts the columns in one pass.
func (f *file) finish() Report {
	f.report.Files = 1
	f.report.sort()
	line, offset, column := 0, 0, 0
	for i := range f.report.Findings {
		found := &f.report.Findings[i]
		if found.Line != line {
			line = found.Line
			column = 1
			offset, _ = f.lineSpan(line)
		}
		column += utf8.RuneCount(f.data[min(offset, found.offset):found.offset])
		offset = max(offset, found.offset)
		found.Column = column
	}
	return f.report
}
