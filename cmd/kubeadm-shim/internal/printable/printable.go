// Package printable keeps text from files, names and other programs from steering a terminal.
package printable

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line spells out the characters with which a text could steer a terminal, or pass for a line of its own.
func Line(text string) string {
	var b strings.Builder
	for _, r := range strings.ToValidUTF8(text, "\uFFFD") {
		isControl := unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		if isControl && r != '\t' {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Lines is Line for a text whose line breaks are the program's own.
func Lines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}

// JSON returns a value of the program's own making, with a last newline. It panics if that cannot be encoded.
func JSON(v any, indent string) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	if !bytes.ContainsFunc(b.Bytes(), isC1) {
		return b.Bytes()
	}
	var escaped []byte
	for _, r := range b.String() {
		if isC1(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

// isC1 reports whether a character is one of the controls that encoding/json leaves as they are.
func isC1(r rune) bool { return r >= 0x7f && r < 0xa0 }
