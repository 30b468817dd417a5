package scan

import "strings"

// An entry is a key or a list item of a YAML file. The file is read by indentation alone, because
// templates make most such files unfit for a parser until they are rendered.
type entry struct {
	key, value text // The key is empty for a list item.
	indent     int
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
	for rest := e.value.from(1).trim(" \n"); rest.s != ""; rest = rest.trim(" \n,") {
		item, length := rest.slice(0, strings.IndexAny(rest.s+",", ",]")), 0
		if rest.s[0] == '"' || rest.s[0] == '\'' {
			item, length = unquote(rest)
		}
		if rest = rest.from(min(max(length, len(item.s), 1), len(rest.s))); item.s != "" {
			all = append(all, item.trim(" "))
		}
	}
	return all
}

func indentOf(line text) int { return len(line.s) - len(strings.TrimLeft(line.s, " \t")) }

func isBlankOrComment(line text) bool {
	s := strings.TrimSpace(line.s)
	return s == "" || s[0] == '#'
}

// cutKey parts "key: rest".
func cutKey(t text) (key, rest text, ok bool) {
	if t.s == "" || strings.IndexByte("[{|>#", t.s[0]) >= 0 {
		return key, t, false
	}
	end := strings.Index(strings.ReplaceAll(t.s, "\t", " ")+" ", ": ")
	if t.s[0] == '"' || t.s[0] == '\'' {
		key, end = unquote(t)
		ok = end > 0 && strings.HasPrefix(t.s[end:], ":")
	} else if ok = end > 0 && !strings.Contains(t.s[:end], " #"); ok {
		key = t.slice(0, end)
	}
	if !ok || key.s == "" {
		return text{}, t, false
	}
	return key, t.from(end + 1).trim(" \t"), true
}

func parseYAML(t text) *entry {
	var lines []text
	for line := range t.lines {
		lines = append(lines, line)
	}
	root := &entry{indent: -1}
	top := root
	open := func(indent int, key text) {
		// A list may stand at the same depth as its key.
		for top.indent > indent || top.indent == indent && (key.s != "" || top.key.s == "") {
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
		for strings.HasPrefix(rest.s+" ", "- ") {
			open(indent, text{})
			skip := 1 + indentOf(rest.from(1))
			indent, rest = indent+skip, rest.from(skip)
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
			top.value, i = scalar(rest, lines[i+1:end]), end-1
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
			line = line.slice(0, min(len(line.s), indexOrEnd(" "+line.s, 0, " #")))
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
			if style == '|' && (!strings.HasPrefix(strings.TrimSpace(line.s), "--") || last == '\\') || last == '\\' || deeper {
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

const (
	commandKeys = "shell command cmd raw script run runcmd bootcmd inline unless onlyif check_cmd before_script after_script"
	inertKeys   = "when until changed_when failed_when that regexp tags notify listen register require require_in watch watch_in onchanges onchanges_in onfail prereq include"
)

// yaml reads Ansible tasks, Salt states, cloud-init and the like.
func (f *file) yaml(t text, depth int) { f.entries(parseYAML(t), depth) }

func (f *file) entries(parent *entry, depth int) {
	for _, e := range parent.children {
		owner := e.owner()
		key := owner.key.s[strings.LastIndexByte(owner.key.s, '.')+1:] // As of ansible.builtin.shell.
		inCmdState := owner.parent != nil && owner.parent.owner().isCmdState()
		where := position(oneOf(key, commandKeys) || inCmdState)
		switch {
		case f.saltState(e), oneOf(key, inertKeys), isProseName(key) && !oneOf(key, commandKeys) && e.children == nil, oneOf(key, "name names") && !inCmdState:
			continue
		case e.isCmdStateWithoutName():
			f.script(e.key, anywhere, depth+1)
		case strings.HasPrefix(e.value.s, "{") && len(e.value.s) > 1: // A flow mapping.
			for _, item := range (&entry{value: text{"[" + e.value.s[1:], e.value.at}}).items() {
				f.yaml(item.trim("}"), depth+1)
			}
		case !strings.HasPrefix(e.value.s, "[") || strings.HasPrefix(e.value.s, "[ -") || strings.HasPrefix(e.value.s, "[["):
			f.script(withoutModule(e), where, depth+1)
		default:
			for _, item := range e.items() {
				f.script(item, where, depth+1)
			}
		}
		if words := e.items(); len(words) > 0 && !strings.Contains(words[0].s, " ") { // One word an item, as in argv.
			if args := parent.member("args"); args != nil && key == "command" {
				words = append(words, args.items()...)
			}
			f.command(&shellState{}, simpleCommand{words: words}, atStart, depth+1)
		}
		if depth <= maxNesting {
			f.entries(e, depth)
		}
	}
}

// withoutModule takes the module's name off Ansible's `action: shell kubeadm ...`.
func withoutModule(e *entry) text {
	if oneOf(e.key.s, "action local_action") {
		return e.value.from(indexOrEnd(e.value.s, 0, " "))
	}
	return e.value
}
