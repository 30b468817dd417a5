package scan

import (
	"slices"
	"strings"
)

const (
	apiGroup = "kubeadm.k8s.io/"
	filler   = "x" // What a config's holes are filled with, so that it parses.
)

func hasConfig(s string) bool {
	hasKind := strings.Contains(s, "Configuration") && strings.Contains(s, "kind")
	return hasKind || strings.Contains(s, apiGroup) || strings.Contains(s, "kubeletExtraArgs")
}

// A page is a text by lines, which count from 1: the file, or a string in it.
type page struct {
	text
	starts []int
	isFile bool
}

func newPage(t text, isFile bool) *page { return &page{t, lineStartsOf(t.s), isFile} }

func (p *page) line(n int) text {
	return p.slice(p.starts[n-1], indexOrEnd(p.s, p.starts[n-1], "\n"))
}

// offsetOf returns where in the file a line's first word is.
func (p *page) offsetOf(n int) int {
	return p.at[min(p.starts[n-1]+indentOf(p.line(n)), len(p.at)-1)]
}

// field splits a line into its key and its value, without quotes.
func field(line string) (key, value string) {
	key, value, _ = strings.Cut(strings.TrimSpace(line), ":")
	value, _, _ = strings.Cut(value, " #")
	return strings.Trim(key, `"' `), strings.Trim(value, `"', `)
}

// A config is a run of lines that holds kubeadm's documents: a whole file, a here-document, a
// block scalar, or a mapping inside another file.
type config struct {
	*file
	page   *page
	first  int      // The number of its first line.
	indent string   // What all its lines start with.
	lines  []string // Without that, and with holes.

	// header is what a fragment needs before it to be a config. It is empty for a whole one.
	header string

	failing map[string]map[int]bool // For each command, the lines that fail with no values in their holes too.
}

// configsInStrings checks those that the file does not have line for line. It finds the others itself.
func (f *file) configsInStrings() {
	for _, t := range f.strings {
		t = t.trim("\n")
		if f.spend(len(t.s)) && !f.isLaidOut(t) {
			f.configs(newPage(t, false))
		}
	}
}

// isLaidOut reports whether a text's lines are lines of the file, with nothing else on them.
func (f *file) isLaidOut(t text) bool {
	t = t.trim(" \t\n")
	start, end := t.at[0], t.at[len(t.at)-1]+1
	from, _ := f.lineSpan(f.lineOf(start))
	_, to := f.lineSpan(f.lineOf(end - 1))
	for i := range len(t.s) {
		if t.s[i] == '\n' && t.at[i] > 0 && string(f.masked[t.at[i]-1:t.at[i]+1]) == `\n` { // An escape.
			return false
		}
	}
	return f.spend(to-end+start-from) && strings.TrimSpace(string(f.masked[min(from, start):start])+string(f.masked[end:max(end, to)])) == ""
}

// configs finds each config on a page by a line that only a config has, whatever stands around it.
func (f *file) configs(p *page) {
	if !hasConfig(p.s) && !strings.Contains(p.s, "Configuration:") && !strings.Contains(p.s, kindGroup) {
		return
	}
	for n := 1; n <= len(p.starts) && f.budget >= 0; n++ {
		key, value := field(p.line(n).s)
		switch {
		case key == "" || f.is(p.offsetOf(n), settled):
		case key == "apiVersion" && isOurGroup(value), key == "kind" && isOurKind(value):
			f.configAround(p, n).checkDocuments()
		case key == "apiVersion" && strings.HasPrefix(value, kindGroup):
			f.configAround(p, n).checkKindsGates()
		case value == "" && oneOf(key, "clusterConfiguration initConfiguration joinConfiguration"):
			f.checkField(p, n, strings.ToUpper(key[:1])+key[1:])
		case key == "kubeletExtraArgs":
			f.checkKubeletExtraArgs(p, n)
		}
	}
}

func isOurGroup(apiVersion string) bool {
	group, _, _ := strings.Cut(apiVersion, "/")
	return oneOf(group, "kubeadm.k8s.io kubelet.config.k8s.io kubeproxy.config.k8s.io")
}

func isOurKind(kind string) bool {
	name, isConfiguration := strings.CutSuffix(kind, "Configuration")
	return isConfiguration && oneOf(name, kinds)
}

// configAround returns the longest run of lines around one that can be documents.
func (f *file) configAround(p *page, n int) *config {
	line := p.line(n)
	c := &config{file: f, page: p, first: n, indent: line.s[:indentOf(line)]}
	last := n
	if isJSON := strings.HasPrefix(strings.TrimSpace(p.s[:min(len(p.s), 100)]), "{") && strings.HasPrefix(line.s[len(c.indent):], `"`); isJSON {
		c.first = 1
		last = len(p.starts)
		c.indent = ""
	}
	for above := c.first - 1; above > 0 && c.holds(above); above-- {
		if rest := strings.TrimPrefix(p.line(above).s, c.indent); strings.TrimSpace(rest) != "" && rest[0] != ' ' && rest[0] != '#' { // What is indented belongs to a key above it.
			c.first = above
		}
	}
	for last < len(p.starts) && c.holds(last+1) {
		last++
	}
	f.noteTabAfter(p, last)
	return c.part(c.first, last)
}

// noteTabAfter is for settings that seem to end at a line, only because the next is indented by a tab.
func (f *file) noteTabAfter(p *page, last int) {
	if last == len(p.starts) || strings.HasPrefix(p.line(last).s, "\t") {
		return
	}
	next := p.line(last + 1)
	rest := next.s[indentOf(next):]
	isSetting := strings.HasPrefix(rest, "- ") || strings.HasPrefix(rest[len(nameAt(rest, "-")):], ":")
	if isSetting && strings.Contains(next.s[:indentOf(next)], "\t") {
		f.gap(p.offsetOf(last+1), "YAML allows no tab here, so the settings from here on are not read")
	}
}

// part returns some lines of the page, without those at its ends that say nothing.
func (c *config) part(first, last int) *config {
	for first < last && !isContent(c.page.line(first).s) {
		first++
	}
	for first < last && !isContent(c.page.line(last).s) {
		last--
	}
	part := &config{file: c.file, page: c.page, first: first, indent: c.indent}
	for n := first; n <= last; n++ {
		line, printed := c.page.line(n), 0 // A tag that prints nothing is no indentation.
		for _, offset := range line.at[:indentOf(line)] {
			if !c.isInTag(offset) {
				printed++
			}
		}
		part.lines = append(part.lines, strings.TrimPrefix(line.s[:printed]+line.s[indentOf(line):], c.indent))
	}
	return part
}

func (c *config) isInTag(offset int) bool { return c.page.isFile && c.is(offset, inTag) }

func isContent(line string) bool {
	return !isBlankOrComment(text{s: line}) && !strings.HasPrefix(strings.TrimSpace(line), "---")
}

// holds reports whether a line can be part of the config.
func (c *config) holds(n int) bool {
	s := c.page.line(n).s
	if !c.spend(len(s) + 1) {
		return false
	}
	if isBlankOrComment(text{s: s}) || strings.Trim(s, string(hole)+" \t") == "" {
		return true
	}
	rest, isIndented := strings.CutPrefix(s, c.indent)
	key, _, _ := strings.Cut(strings.TrimSpace(rest)+" ", ": ")
	startsLikeYAML := slices.ContainsFunc([]string{" ", "---", "- ", "$", ")", `\$`}, func(start string) bool { return strings.HasPrefix(rest, start) })
	return isIndented && (startsLikeYAML || !strings.ContainsAny(key, " \t=") || c.inSubstitution(n))
}

// inSubstitution reports whether a line is inside a $(...) that a line above it starts with.
func (c *config) inSubstitution(n int) bool {
	for above, depth := n-1, 0; above > max(c.first, n-30); above-- {
		s := strings.TrimSpace(c.page.line(above).s)
		depth += strings.Count(s, "(") - strings.Count(s, ")")
		if strings.HasPrefix(s, "$(") {
			return depth > 0
		}
	}
	return false
}

// documents splits a config at its "---".
func (c *config) documents() (all []*config) {
	first := 0
	for i := 0; i <= len(c.lines); i++ {
		if i < len(c.lines) && !strings.HasPrefix(c.lines[i], "---") {
			continue
		}
		if i > first {
			all = append(all, c.part(c.first+first, c.first+i-1))
		}
		first = i + 1
	}
	return all
}

// valueOf returns that of a key at the top of one document, and its place among the lines.
func (c *config) valueOf(name string) (value string, index int) {
	for i, line := range c.lines {
		if key, value := field(line); key == name && (line[0] != ' ' || strings.HasPrefix(c.lines[0], "{")) {
			return value, i
		}
	}
	return "", -1
}

func (c *config) settleLine(index int) {
	if index >= 0 {
		c.settle(c.page.line(c.first + index))
	}
}

// checkDocuments checks a config file of kubeadm's as one, and other documents each by itself.
func (c *config) checkDocuments() {
	var fragments []*config
	isKubeadms := false
	for _, d := range c.documents() {
		apiVersion, versionAt := d.valueOf("apiVersion")
		kind, kindAt := d.valueOf("kind")
		isOpen := apiVersion == "" || strings.Contains(withHolesForVariables(apiVersion), string(hole))
		if !isOpen {
			d.checkAPIFits(kind, apiVersion, versionAt)
		}
		if !isOurGroup(apiVersion) && (!isOurKind(kind) || !isOpen) { // It is another program's.
			d.settleLine(versionAt)
			d.settleLine(kindAt)
			continue
		}
		for i := range d.lines {
			d.settleLine(i)
		}
		isKubeadms = isKubeadms || (strings.HasPrefix(apiVersion, apiGroup) && !isOpen)
		if isOurKind(kind) {
			fragments = append(fragments, d)
		}
	}
	if isKubeadms {
		c.check()
		return
	}
	for _, d := range fragments {
		d.checkDocument()
	}
}

// source returns the config as YAML, line for line after its header.
func (c *config) source() []byte {
	source := []byte(c.header)
	for line := range strings.SplitSeq(withHolesForVariables(strings.Join(c.lines, "\n")), "\n") {
		if strings.Trim(line, string(hole)+" \t") == "" { // It prints whole lines, or none.
			line = ""
		}
		source = append(source, strings.ReplaceAll(line, string(hole), filler)+"\n"...)
	}
	return source
}

// withHolesForVariables covers a shell's ${...}, $(...) and $NAME, which other templates have too.
func withHolesForVariables(s string) string {
	if !strings.Contains(s, "$") {
		return s
	}
	masked := []byte(s)
	for i := 0; i < len(s); i++ {
		if s[i] != '$' {
			continue
		}
		from, end := i, i+1+lengthOfExpansion(s[i+1:])
		if i > 0 && s[i-1] == '\\' { // It is expanded later, by another shell.
			from--
		}
		for j := from; j < end && end > i+1; j++ {
			if masked[j] != '\n' {
				masked[j] = hole
			}
		}
		i = end - 1
	}
	return string(masked)
}

// lengthOfExpansion returns that of what follows a dollar sign. One that never closes takes all that is left.
func lengthOfExpansion(s string) int {
	if s == "" || (s[0] != '(' && s[0] != '{') {
		return len(nameAt(s, ""))
	}
	closer, depth := map[byte]byte{'(': ')', '{': '}'}[s[0]], 0
	for i := range len(s) {
		switch s[i] {
		case s[0]:
			depth++
		case closer:
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}
