package scan

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// hole stands for each byte of a template expression or a variable.
const hole = '\x01'

// A text is a piece of a file after unquoting, which knows where each of its bytes came from.
type text struct {
	s  string
	at []int
}

func (t text) slice(from, to int) text { return text{t.s[from:to], t.at[from:to]} }

func (t text) from(i int) text { return t.slice(i, len(t.s)) }

func (t text) trim(cutset string) text {
	t = t.from(len(t.s) - len(strings.TrimLeft(t.s, cutset)))
	return t.slice(0, len(strings.TrimRight(t.s, cutset)))
}

func (t text) hasHole() bool { return strings.IndexByte(t.s, hole) >= 0 }

// lines yields each line without its line break.
func (t text) lines(yield func(text) bool) {
	for len(t.s) > 0 {
		end := indexOrEnd(t.s, 0, "\n")
		if !yield(t.slice(0, end)) {
			return
		}
		t = t.from(min(end+1, len(t.s)))
	}
}

func indexOrEnd(s string, from int, sub string) int {
	if i := strings.Index(s[from:], sub); i >= 0 {
		return from + i
	}
	return len(s)
}

// standingAt returns a text that is not in the file, as if all of it stood at one offset.
func standingAt(s string, offset int) text { return text{s, slices.Repeat([]int{offset}, len(s))} }

type builder struct {
	s  []byte
	at []int
}

func (b *builder) add(t text) { b.s, b.at = append(b.s, t.s...), append(b.at, t.at...) }

func (b *builder) addByte(c byte, offset int) { b.s, b.at = append(b.s, c), append(b.at, offset) }

func (b *builder) text() text { return text{string(b.s), b.at} }

// unquote reads the string whose opening quote is t.s[0], with backslash escapes if it is a double
// one, and returns its content and its length with the quotes. The length is 0 if it never ends.
func unquote(t text) (content text, length int) {
	var b builder
	quote := t.s[0]
	for i := 1; i < len(t.s); i++ {
		switch c := t.s[i]; {
		case quote == '\'' && strings.HasPrefix(t.s[i:], "''"): // YAML's escape.
			i++
			b.addByte(c, t.at[i])
		case c == quote:
			return b.text(), i + 1
		case c == '\\' && quote == '"' && i+1 < len(t.s):
			switch i++; t.s[i] {
			case 'n':
				b.addByte('\n', t.at[i])
			case 't', '\n':
				b.addByte(' ', t.at[i])
			default:
				b.addByte(t.s[i], t.at[i])
			}
		default:
			b.addByte(c, t.at[i])
		}
	}
	return text{}, 0
}

// maskTemplates fills f.masked and f.tags.
func (f *file) maskTemplates(jinja bool) {
	m := bytes.Clone(f.data)
	for i := 0; i < len(m); {
		r, size := utf8.DecodeRune(m[i:])
		if r == utf8.RuneError && size == 1 || r < ' ' && r != '\n' && r != '\r' && r != '\t' {
			m[i] = '?'
		}
		i += size
	}
	f.masked = m
	for _, kind := range []struct {
		open, close string
		fill        byte
		always      bool
	}{{"{#", "#}", ' ', false}, {"{%", "%}", ' ', true}, {"{{", "}}", hole, true}, {"<%=", "%>", hole, true}, {"<%", "%>", ' ', true}, {"%{", "}", ' ', false}, {"#{", "}", hole, false}} {
		for from := 0; kind.always || jinja; {
			i := bytes.Index(m[from:], []byte(kind.open))
			length := bytes.Index(m[from+max(i, 0):], []byte(kind.close)) + len(kind.close)
			if i < 0 || length < len(kind.close) {
				break
			}
			from += i
			tag := m[from : from+length]
			multiline := bytes.Contains(tag, []byte("\n"))
			if kind.open == "{#" && from > 0 && m[from-1] == '$' || length < len(kind.open+kind.close) || multiline && (kind.close == "}" || length > 2000 && kind.open != "{#") {
				from += len(kind.open)
				continue
			}
			if kind.open != "{#" {
				f.tags = append(f.tags, f.textOf(from, from+length))
			}
			cover(tag, kind.fill)
			from += length
		}
	}
}

// forSomeVersions reports whether the offset lies in a Jinja branch that depends on a version.
// Whoever wrote that has thought of the releases, and the condition cannot be evaluated here.
func (f *file) forSomeVersions(offset int) bool {
	var open []bool
	for _, tag := range f.tags {
		statement, ok := strings.CutPrefix(tag.s, "{%")
		if !ok || tag.at[0] > offset {
			continue
		}
		onVersion := strings.Contains(strings.ToLower(statement), "version") && !strings.HasSuffix(strings.TrimRight(statement, "-+%} "), " defined")
		switch keyword, _, _ := strings.Cut(strings.Trim(statement, "-+%} "), " "); {
		case keyword == "if":
			open = append(open, onVersion)
		case keyword == "elif" && len(open) > 0:
			open[len(open)-1] = open[len(open)-1] || onVersion
		case keyword == "endif" && len(open) > 0:
			open = open[:len(open)-1]
		}
	}
	return slices.Contains(open, true)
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
		if c != '\n' || fill == hole {
			tag[i] = fill
		}
	}
}

// textOf returns a part of the masked file, without carriage returns.
func (f *file) textOf(from, to int) text {
	b := builder{make([]byte, 0, to-from), make([]int, 0, to-from)}
	for i := from; i < to; i++ {
		if f.masked[i] != '\r' {
			b.addByte(f.masked[i], i)
		}
	}
	return b.text()
}

// written returns a text as it stands in the file.
func (f *file) written(t text) string {
	if len(t.at) == 0 || t.at[len(t.at)-1] < t.at[0] {
		return t.s
	}
	return string(f.data[t.at[0] : t.at[len(t.at)-1]+1])
}
