package scan

import (
	"slices"
	"strings"
)

// An entry is a key or a list item of a YAML file. The file is read by indentation alone, because
// templates make most such files unfit for a parser until they are rendered.
type entry struct {
	key, value text // The key is empty for a list item.
	indent     int
	isLiteral  bool // The value is a block with "|".
	parent     *entry
	children   []*entry
}

// owner returns the nearest entry at or above e that has a key.
func (e *entry) owner() *entry {
	for e.parent != nil && e.key.s == "" {
		e = e.parent
	}
	return e
}

// members returns the keyed entries below e, whether they stand in a mapping or in a list.
func (e *entry) members() (all []*entry) {
	for _, child := range e.children {
		if child.key.s != "" {
			all = append(all, child)
		} else {
			all = append(all, child.members()...)
		}
	}
	return all
}

func (e *entry) member(key string) *entry {
	for _, m := range e.members() {
		if m.key.s == key {
			return m
		}
	}
	return nil
}

// items returns the scalars of a list, in either style.
func (e *entry) items() (all []text) {
	for _, child := range e.children {
		if child.key.s == "" && child.value.s != "" {
			all = append(all, child.value)
		}
	}
	if !strings.HasPrefix(e.value.s, "[") {
		return all
	}
	return append(all, flowItems(e.value)...)
}

// flowItems splits [a, "b"] or {a: b, c: d} at its commas.
func flowItems(t text) (all []text) {
	all = slices.Grow(all, strings.Count(t.s, ","))
	for rest := t.from(1).trim(" \n"); rest.s != ""; rest = rest.trim(" \n,") {
		length := lengthOfItem(rest.s)
		item := rest.slice(0, length).trim(" ")
		if rest.s[0] == '"' || rest.s[0] == '\'' {
			item, _ = unquote(rest.slice(0, length))
		}
		if item.s != "" {
			all = append(all, item)
		}
		rest = rest.from(max(length, 1))
	}
	return all
}

// lengthOfItem returns where the next comma or bracket is that no quotes hide.
func lengthOfItem(s string) int {
	quote := byte(0)
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case quote == '"' && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case (c == '"' || c == '\'') && (i == 0 || !isNameByte(s[i-1])):
			quote = c
		case c == ',' || c == ']':
			return i
		}
	}
	return len(s)
}

func indentOf(line text) int { return len(line.s) - len(strings.TrimLeft(line.s, " \t")) }

func isBlankOrComment(line text) bool {
	s := strings.TrimSpace(line.s)
	return s == "" || s[0] == '#'
}

// indexOfKeyColon returns where the first colon is that a blank or the end follows, or -1.
func indexOfKeyColon(s string) int {
	for i := range len(s) {
		if s[i] == ':' && (i+1 == len(s) || s[i+1] == ' ' || s[i+1] == '\t') {
			return i
		}
	}
	return -1
}

// cutKey splits "key: rest".
func cutKey(t text) (key, rest text, ok bool) {
	if t.s == "" || strings.IndexByte("[{|>#", t.s[0]) >= 0 {
		return key, t, false
	}
	end := indexOfKeyColon(t.s)
	if t.s[0] == '"' || t.s[0] == '\'' {
		key, end = unquote(t)
		ok = end > 0 && strings.HasPrefix(t.s[end:], ":")
	} else if end > 0 && !strings.Contains(t.s[:end], " #") {
		key = t.slice(0, end)
		ok = true
	}
	if !ok || key.s == "" {
		return text{}, t, false
	}
	return key, t.from(end + 1).trim(" \t"), true
}

func parseYAML(t text) *entry {
	lines := slices.AppendSeq(make([]text, 0, strings.Count(t.s, "\n")+1), t.lines)
	root := &entry{indent: -1}
	top := root
	open := func(indent int, key text) {
		// A list may stand at the same depth as its key.
		for top.indent > indent || (top.indent == indent && (key.s != "" || top.key.s == "")) {
			top = top.parent
		}
		top = &entry{key: key, indent: indent, parent: top}
		top.parent.children = append(top.parent.children, top)
	}
	for i := 0; i < len(lines); i++ {
		if isBlankOrComment(lines[i]) || strings.HasPrefix(lines[i].s, "---") {
			continue
		}
		indent := indentOf(lines[i])
		rest := lines[i].from(indent)
		for dashes := 0; dashes < maxYAMLDeep && (rest.s == "-" || strings.HasPrefix(rest.s, "- ")); dashes++ {
			open(indent, text{})
			skip := 1 + indentOf(rest.from(1))
			indent += skip
			rest = rest.from(skip)
		}
		if key, value, ok := cutKey(rest); ok {
			open(indent, key)
			rest = value
		} else if indent == indentOf(lines[i]) && (top.value.s != "" || top.indent >= indent || top == root) {
			open(indent, text{}) // A stray line, such as a macro's.
		}
		if strings.HasPrefix(rest.s, "&") || strings.HasPrefix(rest.s, "!") {
			rest = rest.from(indexOrEnd(rest.s, 0, " ")).trim(" ")
		}
		if !isBlankOrComment(rest) {
			end := i + 1
			for end < len(lines) && (strings.TrimSpace(lines[end].s) == "" || indentOf(lines[end]) > top.indent) {
				end++
			}
			top.isLiteral = rest.s[0] == '|'
			top.value = scalar(rest, lines[i+1:end])
			i = end - 1
		}
	}
	return root
}

// scalar joins the lines of a value as YAML would, but keeps a break after a backslash: whoever
// wrote that meant a continuation, and Ansible makes it one.
func scalar(first text, more []text) text {
	var b builder
	style := first.s[0]
	if style != '|' && style != '>' {
		more = append([]text{first}, more...)
	}
	plain, depth, previous := style != '|' && style != '>' && style != '"' && style != '\'', -1, 0
	for _, line := range more {
		if plain {
			end := min(len(line.s), indexOrEnd(" "+line.s, 0, " #"))
			if style == '[' || style == '{' {
				end = max(end, commentStart(line.s))
			}
			line = line.slice(0, end)
			line = line.slice(0, len(strings.TrimRight(line.s, " \t")))
		}
		if strings.TrimSpace(line.s) == "" {
			if line.s == "" && len(b.s) > 0 { // A line of blanks is where a template's statement stood.
				b.addByte('\n', b.at[len(b.at)-1])
			}
			continue
		}
		if depth < 0 {
			depth = indentOf(line)
		}
		if len(b.s) > 0 {
			last := b.s[len(b.s)-1]
			// In a folded block a deeper line keeps its break, which Ansible's command ignores.
			deeper := style == '>' && (indentOf(line) > depth || previous > depth) && !strings.HasPrefix(strings.TrimSpace(line.s), "-")
			separator := byte(' ')
			isLiteralLine := style == '|' && !startsWithFlag(line)
			if isLiteralLine || last == '\\' || deeper {
				separator = '\n'
			}
			b.addByte(separator, b.at[len(b.at)-1])
		}
		previous = indentOf(line)
		if style == '|' {
			b.add(line.from(min(depth, previous)))
		} else {
			b.add(line.from(max(0, previous-1)).trim("\t"))
		}
	}
	value := b.text().trim(" ")
	if style == '"' || style == '\'' {
		if content, length := unquote(value); length > 0 {
			return content
		}
	}
	return value
}

func startsWithFlag(line text) bool {
	rest, hasDashes := strings.CutPrefix(strings.TrimSpace(line.s), "--")
	return hasDashes && nameAt(rest, "") != ""
}
