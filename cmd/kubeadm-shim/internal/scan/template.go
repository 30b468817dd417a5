package scan

import (
	"bytes"
	"cmp"
	"strings"
	"unicode/utf8"
)

// maskOddCharacters fills f.masked. A lone carriage return becomes a line break, and what a parser
// would refuse, or take for a line break of its own, becomes a question mark.
func (f *file) maskOddCharacters() {
	m := bytes.Clone(f.data)
	for i := 0; i < len(m); {
		r, size := rune(m[i]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(m[i:])
		}
		switch {
		case ' ' <= r && r <= '~': // Nearly all, so it comes first.
		case r == '\r' && !bytes.HasPrefix(m[i:], []byte("\r\n")):
			m[i] = '\n'
		case r == '\n' || r == '\r' || r == '\t':
		case r == '\u00a0': // It comes with what is copied from a page.
			copy(m[i:], "  ")
		case r < ' ', r >= 0x7f && r < 0xa0, r == '\u2028', r == '\u2029', r == utf8.RuneError, r == '\uFEFF' && i > 0, r == 0xfffe, r == 0xffff:
			copy(m[i:i+size], "????")
		}
		i += size
	}
	f.masked = m
}

// A tagKind is one pair of a template language's brackets.
type tagKind struct {
	open, close string
	fill        byte // What a tag is covered with: a hole if it prints something.
}

// maskTemplates covers the tags in f.masked, and fills f.tags.
func (f *file) maskTemplates(isTemplate, isCode bool) {
	kinds := []tagKind{{"{%", "%}", ' '}, {"{{", "}}", hole}, {"<%=", "%>", hole}, {"<%", "%>", ' '}}
	if isTemplate {
		kinds = append([]tagKind{{"{#", "#}", ' '}}, kinds...)
		kinds = append(kinds, tagKind{"%{", "}", ' '}, tagKind{"#{", "}", hole}, tagKind{"${", "}", hole})
	}
	f.isPlain = true
	for _, kind := range kinds {
		f.maskTags(kind, isCode)
	}
	f.markBranches()
}

func (f *file) maskTags(kind tagKind, isCode bool) {
	const longestTag = 2000
	m, end := f.masked, 0
	for from := 0; ; {
		i := bytes.Index(m[from:], []byte(kind.open))
		if i < 0 {
			return
		}
		start := from + i
		from = start + len(kind.open)
		if end < from+len(kind.close) { // Otherwise the last one that was found is still the next.
			length := bytes.Index(m[from:], []byte(kind.close))
			if length < 0 {
				return
			}
			end = from + length + len(kind.close)
		}
		tag := m[start:end]
		switch isComment := kind.open == "{#"; {
		case isComment && start > 0 && m[start-1] == '$':
			continue
		case isComment:
			f.settle(f.textOf(start, end))
		case len(tag) > longestTag, kind.close == "}" && bytes.ContainsRune(tag, '\n'), kind.open == "${" && !isCode && !isTerraforms(tag):
			continue
		default:
			f.tags = append(f.tags, f.textOf(start, end))
		}
		f.mark(f.textOf(start, end), inTag)
		if isGoStatement(string(tag[:min(len(tag), 20)])) {
			cover(tag, ' ')
		} else {
			cover(tag, kind.fill)
		}
		f.isPlain = false
		from = end
	}
}

// isGoStatement reports whether a tag of a Go template prints nothing, as with {{ if .HA }}.
func isGoStatement(tag string) bool {
	inside, isTag := strings.CutPrefix(tag, "{{")
	inside = strings.TrimLeft(inside, "- ")
	isJinjasFunction := strings.HasPrefix(inside, "range(")
	return isTag && !isJinjasFunction && oneOf(nameAt(inside, ""), "if else end range with")
}

// asJinja returns the Jinja statement that opens or closes a branch as a tag of a Go template does.
func asJinja(tag string) string {
	if !isGoStatement(tag) {
		return tag
	}
	switch keyword, rest, _ := strings.Cut(strings.Trim(tag, "{}- "), " "); keyword {
	case "end":
		return "{% endif %}"
	case "else":
		return "{% elif " + rest + " %}"
	default:
		return "{% if " + rest + " %}"
	}
}

// isTerraforms tells ${var.name} and ${join(...)} from what a shell expands.
func isTerraforms(tag []byte) bool {
	inside := strings.TrimLeft(string(tag[2:]), " ")
	return strings.ContainsAny(inside[len(nameAt(inside, "")):][:1], ".( ")
}

// cover hides a tag. Flags that an expression may print, as in {{ '--upload-certs' if ha }}, stay.
func cover(tag []byte, fill byte) {
	shown, inFlags := bytes.Clone(tag), byte(0)
	hasFlags := fill == hole && (bytes.Contains(tag, []byte("'--")) || bytes.Contains(tag, []byte(`"--`)))
	if hasFlags {
		fill = ' '
	}
	for i, c := range shown {
		switch {
		case inFlags != 0 && c != inFlags:
			continue
		case inFlags != 0:
			inFlags = 0
		case hasFlags && (c == '\'' || c == '"') && bytes.HasPrefix(shown[i+1:], []byte("--")):
			inFlags = c
		}
		if c != '\n' && c != '\r' { // The lines keep their numbers.
			tag[i] = fill
		}
	}
}

// markBranches marks what lies in a branch of a Jinja or Go template that depends on a version.
func (f *file) markBranches() {
	var open []mark            // The sum of the marks of each branch and those around it.
	tests := map[string]mark{} // The variables that have the outcome of a comparison.
	markOf := func(condition string) mark {
		return markOfCondition(condition) | tests[strings.TrimPrefix(strings.TrimSpace(condition), "not ")]
	}
	done := 0
	for _, tag := range f.tags {
		statement, isStatement := strings.CutPrefix(asJinja(tag.s), "{%")
		if !isStatement {
			f.markInlineIf(tag)
			continue
		}
		var around mark
		if len(open) > 0 {
			around = open[len(open)-1]
		}
		for ; done < tag.at[0]; done++ {
			f.marks[done] |= around
		}
		switch keyword, condition, _ := strings.Cut(strings.Trim(statement, "-+%} "), " "); {
		case keyword == "set":
			if name, value, _ := strings.Cut(condition, "="); strings.ContainsAny(value, "<>") || strings.Contains(value, " is ") {
				tests[strings.TrimSpace(name)] = markOfCondition(value)
			}
		case oneOf(keyword, "include block call"):
			f.include = cmp.Or(f.include, f.lineOf(tag.at[0]))
		case keyword == "if":
			open = append(open, around|markOf(condition))
		case keyword == "elif" && len(open) > 0:
			open[len(open)-1] |= markOf(condition)
		case keyword == "endif" && len(open) > 0:
			open = open[:len(open)-1]
		}
	}
}

// markInlineIf marks an expression such as {{ a if version > 20 else b }}.
func (f *file) markInlineIf(tag text) {
	if !strings.Contains(tag.s, " if ") {
		return
	}
	if condition := markOfCondition(tag.s); condition != 0 {
		f.mark(tag, condition)
	}
}
