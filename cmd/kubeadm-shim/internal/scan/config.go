package scan

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
)

const (
	apiGroup = "kubeadm.k8s.io/"
	filler   = "x" // What a config's holes are filled with, so that it parses.
)

// A config is a run of lines that holds kubeadm's documents: a whole file, a here-document, a
// block scalar, or a mapping inside another file.
type config struct {
	*file
	first  int      // The number of its first line.
	indent string   // What all its lines start with.
	lines  []string // Without that, and with holes.

	passes map[string]bool // What passesWhenEmpty has found, by flag.
}

func (f *file) maskedLine(line int) string {
	from, to := f.lineSpan(line)
	return string(f.masked[from:to])
}

// configs finds each config by its apiVersion line, whatever the file around it is.
func (f *file) configs() {
	for line := 1; line <= len(f.lineStarts); line++ {
		s := f.maskedLine(line)
		before, after, ok := strings.Cut(s, "apiVersion")
		after = strings.TrimLeft(after, `\"': `)
		switch {
		case !ok || strings.Contains(before, "#") || strings.HasPrefix(strings.TrimSpace(before), "//"):
		case strings.HasPrefix(after, apiGroup):
			if c := f.configAround(line, before); c != nil {
				c.judge()
				line = c.first + len(c.lines) - 1
			}
		case strings.HasPrefix(after, string(hole)) && strings.HasSuffix(strings.TrimSpace(f.maskedLine(min(line+1, len(f.lineStarts)))), "Configuration"):
			f.gap(f.lineStarts[line-1], "the API version comes from a template")
		}
	}
}

func (f *file) configAround(line int, before string) *config {
	c := &config{file: f, first: line}
	last := line
	switch opening := strings.TrimLeft(before, " \t"); {
	case bytes.HasPrefix(bytes.TrimLeft(f.masked, byteOrderMark+" \t\r\n"), []byte("{")) && strings.HasSuffix(before, `"`): // JSON.
		c.first, last = 1, len(f.lineStarts)
	case opening == "" || opening == `"` && strings.Contains(f.maskedLine(line), `"apiVersion"`):
		c.indent = strings.TrimSuffix(before, `"`)
		for above := line - 1; above > 0 && c.holds(above); above-- {
			if rest := strings.TrimPrefix(f.maskedLine(above), c.indent); rest != "" && indentOf(text{s: rest}) == 0 && rest[0] != '#' { // What is indented belongs to a key above it.
				c.first = above
			}
		}
		fallthrough
	case strings.Contains(opening, "echo ") && !strings.Contains(f.maskedLine(line), `\n`):
		for last < len(f.lineStarts) && c.holds(last+1) {
			last++
		}
	case strings.Contains(opening, "sed ") || strings.Contains(opening, "grep "):
		return nil
	default:
		f.gap(f.lineStarts[line-1], "a config that is written this way is not read")
		return nil
	}

	for n := c.first; n <= last; n++ {
		s := strings.TrimPrefix(f.maskedLine(n), c.indent)
		if n == line && strings.Contains(before, "echo ") {
			s = s[len(before):]
		} else if n == last && strings.Contains(before, "echo ") { // Up to the closing quote.
			s = s[:max(0, strings.LastIndexAny(s, `"'`))]
		}
		c.lines = append(c.lines, s)
	}
	isContent := func(s string) bool { return !isBlankOrComment(text{s: s}) && !strings.HasPrefix(s, "---") }
	start := slices.IndexFunc(c.lines, isContent)
	if start < 0 {
		return nil
	}
	for c.first, c.lines = c.first+start, c.lines[start:]; !isContent(c.lines[len(c.lines)-1]); {
		c.lines = c.lines[:len(c.lines)-1]
	}
	return c
}

// holds reports whether a line can be part of the config.
func (c *config) holds(line int) bool {
	s := c.maskedLine(line)
	rest, indented := strings.CutPrefix(s, c.indent)
	if isBlankOrComment(text{s: s}) || strings.Trim(s, string(hole)+" \t") == "" {
		return true
	}
	key, _, _ := strings.Cut(strings.TrimSpace(rest)+" ", ": ")
	return indented && (rest[0] == ' ' || strings.HasPrefix(rest, "---") || strings.HasPrefix(rest, "- ") || !strings.ContainsAny(key, " \t=") ||
		rest[0] == '$' || rest[0] == ')' || strings.HasPrefix(rest, `\$`) || c.inSubstitution(line))
}

// inSubstitution reports whether a line is inside a $(...) that a line above it starts with.
func (c *config) inSubstitution(line int) bool {
	for above, depth := line-1, 0; above > max(c.first, line-30); above-- {
		s := strings.TrimSpace(c.maskedLine(above))
		if depth += strings.Count(s, "(") - strings.Count(s, ")"); strings.HasPrefix(s, "$(") {
			return depth > 0
		}
	}
	return false
}

// source returns the config as YAML, line for line.
func (c *config) source() []byte {
	var b bytes.Buffer
	for line := range strings.SplitSeq(withHolesForVariables(strings.Join(c.lines, "\n")), "\n") {
		if strings.Trim(line, string(hole)+" \t") == "" { // It prints whole lines, or none.
			line = ""
		}
		b.WriteString(strings.ReplaceAll(line, string(hole), filler) + "\n")
	}
	return b.Bytes()
}

// withHolesForVariables covers the shell's ${...}, $(...) and $NAME.
func withHolesForVariables(line string) string {
	masked := []byte(line)
	l := &lexer{text: text{line, make([]int, len(line))}}
	for l.i = indexOrEnd(line, 0, "$"); l.i < len(line); l.i = indexOrEnd(line, l.i, "$") {
		from := l.i
		l.expansion(&builder{})
		for i := from; i < l.i && l.i > from+1; i++ {
			if masked[i] != '\n' {
				masked[i] = hole
			}
		}
		if from > 0 && line[from-1] == '\\' { // It is expanded later, by another shell.
			masked[from-1] = masked[from]
		}
	}
	return string(masked)
}

func (c *config) judge() {
	c.report.Configs++
	source := c.source()
	versions := 0
	for i, line := range c.lines {
		switch start := c.lineStarts[c.first+i-1]; {
		case strings.HasPrefix(line, "---"):
			versions = 0
		case strings.HasPrefix(line, "apiVersion") && strings.Contains(withHolesForVariables(line), string(hole)):
			c.gap(start, "the API version comes from a template")
		case strings.HasPrefix(line, "apiVersion"):
			if versions++; versions == 2 {
				c.gap(start, "a template chooses among API versions, and only the last is checked")
			}
		case strings.TrimSpace(line) != "" && strings.Trim(withHolesForVariables(line), string(hole)+" \t") == "":
			c.gap(start, "a part of the config comes from a template")
		}
	}

	findings, converted, readable := c.translate(source)
	if !readable { // Its API versions can still be judged.
		c.gap(c.lineStarts[c.first-1], "the config does not parse as it stands, so only its API versions are checked")
		for i, line := range c.lines {
			if strings.HasPrefix(line, "apiVersion") && !strings.Contains(withHolesForVariables(line), string(hole)) {
				more, _, _ := c.translate([]byte(strings.Repeat("\n", i) + line + "\nkind: ClusterConfiguration\n"))
				findings = append(findings, more...)
			}
		}
	}
	var edits []edit
	if converted != nil && readable {
		edits = c.patch(source, converted)
	}
	c.record(findings, edits)
}

// translate judges the config as each command would that reads one of its kinds. It returns the
// converted file too, if that is all that has to change.
func (c *config) translate(source []byte) (findings []Finding, converted []byte, readable bool) {
	opts := configfile.Options{ReadFile: func(string) ([]byte, error) { return source, nil }, Upgrading: true}
	certain := true
	for _, reader := range [][2]string{{"init", ""}, {"join", "JoinConfiguration"}, {"reset", "ResetConfiguration"}, {"upgrade apply", "UpgradeConfiguration"}} {
		if !bytes.Contains(source, []byte(reader[1])) {
			continue
		}
		args := append(strings.Fields(reader[0]), "--config=config")
		out, err := configfile.Translate(c.table, args, opts)
		var problems []flagmap.Problem
		if refusal := (*flagmap.Refusal)(nil); errors.As(err, &refusal) {
			problems = refusal.Problems
		}
		if out.Unchecked {
			return nil, nil, false
		}
		covered := true
		for _, p := range problems {
			if at := c.offset(p); c.isTemplated(p, args) {
				c.gap(at, "the value comes from a template")
			} else {
				findings, covered = append(findings, c.finding(at, Removed, c.asWritten(p), false)), false
			}
		}
		converts := slices.ContainsFunc(out.Changes, func(change flagmap.Change) bool { return strings.HasPrefix(change.From, apiGroup) })
		for _, change := range out.Changes {
			if !isConsequence(change, converts) {
				findings = append(findings, c.finding(c.offset(change.Problem()), Removed, c.asWritten(change.Problem()), covered))
			}
		}
		for _, change := range out.Deprecated {
			findings = append(findings, c.finding(c.offset(change.Problem()), Deprecated, change.Problem(), covered))
		}
		certain = certain && problems == nil && len(out.Args) == len(args)
	}
	if certain && slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Removed }) {
		out, _ := configfile.Translate(c.table, []string{"config", "migrate", "--old-config=config"}, opts) // It reads every kind.
		converted = out.Config
	}
	return findings, converted, true
}

// isConsequence reports whether a change merely follows from another, or from how the config was cut out.
func isConsequence(change flagmap.Change, converts bool) bool {
	kind := change.Cause.Kind
	switch {
	case strings.HasPrefix(change.From, apiGroup):
		return kind == flagmap.CauseConversion
	case change.Line == 0, kind == flagmap.CauseMalformed, kind == flagmap.CauseUnused:
		return true
	}
	return converts && (change.Action == flagmap.ActionConvert || change.Action == flagmap.ActionMove || kind == flagmap.CauseConversion)
}

// isTemplated reports whether a problem may lie in the filler alone, and not in what the template prints.
func (c *config) isTemplated(p flagmap.Problem, args []string) bool {
	if strings.Contains(p.Word, filler+filler+filler) {
		return p.Cause.Kind != flagmap.CauseRemoved || c.passesWhenEmpty(p, args)
	}
	if p.Cause.Kind != flagmap.CauseMalformed || p.Line <= 0 || p.Line > len(c.lines) {
		return false
	}
	return strings.Contains(withHolesForVariables(c.lines[p.Line-1]), string(hole))
}

// passesWhenEmpty tells a removed value from a removed flag, which fails with any value.
func (c *config) passesWhenEmpty(p flagmap.Problem, args []string) bool {
	name, _, _ := strings.Cut(p.Word, ": ")
	if c.passes == nil {
		c.passes = map[string]bool{}
	}
	if _, tried := c.passes[name]; !tried {
		emptied := regexp.MustCompile(filler+"{3,}").ReplaceAll(c.source(), nil)
		opts := configfile.Options{ReadFile: func(string) ([]byte, error) { return emptied, nil }, Upgrading: true}
		out, err := configfile.Translate(c.table, args, opts)
		refusal := &flagmap.Refusal{}
		errors.As(err, &refusal)
		isChanged := slices.ContainsFunc(out.Changes, func(change flagmap.Change) bool { return change.Line == p.Line })
		isRefused := slices.ContainsFunc(refusal.Problems, func(other flagmap.Problem) bool { return other.Line == p.Line })
		c.passes[name] = !out.Unchecked && !isChanged && !isRefused
	}
	return c.passes[name]
}

// asWritten takes the filler off a problem's word.
func (c *config) asWritten(p flagmap.Problem) flagmap.Problem {
	if name, value, _ := strings.Cut(p.Word, ": "); strings.Contains(value, filler+filler+filler) {
		p.Word = name
	}
	return p
}

// offset returns where a problem's word stands in the file.
func (c *config) offset(p flagmap.Problem) int {
	i := min(max(p.Line, 1), len(c.lines)) - 1
	from, to := c.lineSpan(c.first + i)
	line := string(c.masked[from:to])
	word, _, _ := strings.Cut(strings.ReplaceAll(p.Word, "=", ":"), ":")
	for _, candidate := range []string{word, word[strings.LastIndexByte(word, '.')+1:]} {
		if at := strings.Index(line, candidate); at >= 0 {
			return from + at
		}
	}
	return from + indentOf(text{s: line})
}
