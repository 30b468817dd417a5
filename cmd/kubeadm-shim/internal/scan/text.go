package scan

import (
	"cmp"
	"iter"
	"slices"
	"strings"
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

func (t text) isHole() bool { return t.s != "" && strings.Trim(t.s, string(hole)) == "" }

// asHole returns a text of which only the place is known.
func (t text) asHole() text { return text{strings.Repeat(string(hole), len(t.s)), t.at} }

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

// fields yields the runs between some characters.
func (t text) fields(separators string) iter.Seq[text] {
	return func(yield func(text) bool) {
		for from := 0; from < len(t.s); from++ {
			length := strings.IndexAny(t.s[from:], separators)
			if length < 0 {
				length = len(t.s) - from
			}
			if length > 0 && !yield(t.slice(from, from+length)) {
				return
			}
			from += length
		}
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

func (b *builder) add(t text) {
	b.s = append(b.s, t.s...)
	b.at = append(b.at, t.at...)
}

func (b *builder) addByte(c byte, offset int) {
	b.s = append(b.s, c)
	b.at = append(b.at, offset)
}

func (b *builder) text() text { return text{string(b.s), b.at} }

// unquote reads the string whose opening quote is t.s[0], with backslash escapes if it is a double
// one, and returns its content and its length with the quotes. The length is 0 if it never ends.
func unquote(t text) (content text, length int) {
	quote := t.s[0]
	escape := [256]byte{'"': '\\', '\'': '\''}[quote] // The usual one, and YAML's.
	for i := 1; i < len(t.s); i++ {
		switch c := t.s[i]; {
		case c == escape && (c != quote || strings.HasPrefix(t.s[i:], "''")):
			i++
		case c == quote:
			return unescaped(t.slice(1, i), escape), i + 1
		}
	}
	return text{}, 0
}

// unescaped resolves the escapes of a string in most languages.
func unescaped(t text, escape byte) text {
	var b builder
	for i := 0; i < len(t.s); i++ {
		c := t.s[i]
		if c == escape && i+1 < len(t.s) {
			i++
			c = cmp.Or(escaped[t.s[i]], t.s[i])
		}
		b.addByte(c, t.at[i])
	}
	return b.text()
}

var escaped = [256]byte{'n': '\n', 't': ' ', 'r': ' ', '\n': ' '}

func isNameByte(c byte) bool {
	isLetter := ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z')
	isDigit := '0' <= c && c <= '9'
	return isLetter || isDigit || c == '_'
}

// separatesNames reports whether a character can be in no name.
func separatesNames(r rune) bool { return r > 'z' || !isNameByte(byte(r)) }

// nameAt returns the letters, digits and underscores with which a string starts, and those of some more characters.
func nameAt(s, more string) string {
	end := 0
	for end < len(s) && (isNameByte(s[end]) || strings.IndexByte(more, s[end]) >= 0) {
		end++
	}
	return s[:end]
}
