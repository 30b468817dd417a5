package scan

import (
	"bytes"
	"strings"
)

// A codeReader looks into the strings, lists of strings and here-documents of a language such as
// Python, Ruby or HCL. It knows only what those have in common.
type codeReader struct {
	*file
	source text
	scope  *scope

	value     builder // The strings and expressions that are being joined.
	start     int     // Where in the source that began.
	hasString bool
	joins     bool   // A "+" has come since its last part.
	list      []text // The values of the present run of "a", b, "c".
	listStart int    // Where in the source that began.
	inCall    bool   // That has kubeadm in it, or adds to a list that has.

	built builtList
}

func (f *file) code(t text) {
	f.markBranchesOfCode(t)
	r := &codeReader{file: f, source: t, scope: newScope()}
	for i := 0; i < len(t.s) && f.budget >= 0; {
		i = r.step(i)
	}
	r.endList()
	r.checkBuiltList()
}

// step reads one token, and returns where the next one starts.
func (r *codeReader) step(i int) int {
	t := r.source
	switch rest, c := t.s[i:], t.s[i]; {
	case c == '#', strings.HasPrefix(rest, "//"):
		return r.skipComment(i, "\n")
	case strings.HasPrefix(rest, "/*"):
		return r.skipComment(i, "*/")
	case strings.HasPrefix(rest, "\n=begin"):
		return r.skipComment(i, "\n=end")
	case strings.HasPrefix(rest, "<<") && heredocName(rest[2:]) != "":
		return r.readHeredoc(i, heredocName(rest[2:]))
	case strings.HasPrefix(rest, "@(") && heredocName(rest[2:]) != "": // Puppet's.
		return r.readHeredoc(i, heredocName(rest[2:]))
	case strings.HasPrefix(rest, `"""`), strings.HasPrefix(rest, "'''"):
		return r.readLongString(i)
	case c == '"' || c == '\'' || c == '`':
		return r.readString(i)
	case isNameByte(c) || c == '$' || c == hole:
		return r.readExpression(i)
	case r.inCall && r.hasString && (c == '%' || strings.HasPrefix(rest, ".format(")): // The string has holes for those values.
		start := len(t.s) - len(strings.TrimLeft(rest[1:], " "))
		return r.endOfBrackets(start + len(nameAt(t.s[start:], ".")))
	case c == '+':
		r.joins = true
	case c == ',':
		r.endValue()
	case c == ']' && r.inCall && strings.HasPrefix(strings.TrimLeft(rest[1:], " "), "+"): // More words are added.
		r.endValue()
		r.list = append(r.list, t.slice(i+1, min(i+40, indexOrEnd(t.s[:min(len(t.s), i+40)], i, "\n"))).trim(" +").asHole())
		r.endList()
	case c != ' ' && c != '\t' && c != '\n' && c != '\\':
		r.endList()
	}
	return i + 1
}

func (r *codeReader) skipComment(i int, closer string) int {
	end := indexOrEnd(r.source.s, i+1, closer)
	if closer != "\n" && end == len(r.source.s) && r.spend(end-i) { // It was a glob, or the like.
		return i + 2
	}
	r.settle(r.source.slice(i, end))
	return end
}

func (r *codeReader) readHeredoc(i int, name string) int {
	lineEnd := indexOrEnd(r.source.s, i, "\n")
	body, end := r.heredocBody(r.source, lineEnd, name)
	if body.s == "" {
		r.spend(lineEnd - i)
		return i + 2
	}
	r.endList()
	if isProseContext(r.source.s[:i]) {
		r.settlePrinted(body)
	} else {
		r.script(newScopeIn(r.scope), body, anywhere, 1)
	}
	return end
}

func (r *codeReader) readLongString(i int) int {
	t := r.source
	end := indexOrEnd(t.s, i+3, t.s[i:i+3])
	content := t.slice(i+3, end)
	if before := strings.TrimRight(t.s[:i], " \t"); before == "" || (strings.HasSuffix(before, "\n") && !r.isInBrackets(before)) { // A docstring.
		r.endList()
		r.settle(content)
	} else {
		r.addString(i, withoutContinuations(content))
	}
	return min(end+3, len(t.s))
}

func (r *codeReader) isInBrackets(before string) bool {
	before = strings.TrimRight(before, " \t\n")
	return before != "" && strings.IndexByte(`(,[=+\`, before[len(before)-1]) >= 0
}

// withoutContinuations takes away the backslash with which a long string may start.
func withoutContinuations(t text) text {
	if strings.HasPrefix(t.s, "\\\n") {
		return t.from(2)
	}
	return t
}

func (r *codeReader) readString(i int) int {
	content, length := unquote(r.source.from(i))
	if length == 0 {
		r.spend(len(r.source.s) - i)
		return i + 1
	}
	r.addString(i, content)
	return i + length
}

func (r *codeReader) addString(i int, content text) {
	if !r.joins && !r.hasString {
		r.endOfWords(i)
	}
	r.value.add(withHolesForFormats(content))
	r.hasString = true
	r.joins = false
}

// endOfWords begins a value. One that no comma or plus ties to the last also begins a list.
func (r *codeReader) endOfWords(i int) {
	if r.value.s != nil || r.hasString {
		r.endList()
	}
	r.start = i
	if r.list == nil {
		r.listStart = i
		r.inCall = r.built.isAddedTo(r.source.s[:i])
	}
}

// readExpression takes a name. In a call of kubeadm it also takes its brackets, which would end the list.
func (r *codeReader) readExpression(i int) int {
	t := r.source
	end := i + len(nameAt(t.s[i:], ".$"+string(hole)))
	isPrefix := end < len(t.s) && isQuote(t.s[end]) && oneOf(strings.ToLower(t.s[i:end]), "f r b u rf fr")
	if isPrefix { // As in f"...".
		return end
	}
	if r.built.endsAt(t.s[i:end], t.s[end:]) {
		r.endList()
		r.checkBuiltList()
	}
	if isInString := r.joins && r.hasString; r.inCall || isInString {
		end = r.endOfBrackets(end)
	}
	if !r.joins {
		r.endOfWords(i)
	}
	r.value.add(t.slice(i, end).asHole())
	r.joins = false
	return end
}

// endOfBrackets returns where the brackets end that open at i, or i if none does.
func (r *codeReader) endOfBrackets(i int) int {
	const longest = 200
	s, depth := r.source.s[:min(len(r.source.s), i+longest)], 0
	for ; i < len(s); i++ {
		switch {
		case s[i] == '(' || s[i] == '[':
			depth++
		case depth == 0:
			return i
		case s[i] == ')' || s[i] == ']':
			depth--
		}
	}
	return i
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

func (r *codeReader) endValue() {
	value, hasString := r.value.text(), r.hasString
	r.value = builder{}
	r.hasString = false
	r.joins = false
	before := r.source.s[:r.start]
	switch {
	case value.s == "":
		return
	case !hasString:
	case isProseContext(before):
		r.settlePrinted(value)
		return
	default:
		if a, isAssigned := assignmentBefore(before); isAssigned {
			a.value = value
			r.scope.assign(r.file, a, 0)
		} else {
			r.script(r.scope, value, atStart, 1)
		}
	}
	r.inCall = r.inCall || r.isKubeadm(value, false)
	r.list = append(r.list, value)
}

func (r *codeReader) endList() {
	r.endValue()
	if r.inCall && r.list != nil {
		r.takeList(r.source.s[:r.listStart], r.list)
	}
	r.list = nil
	r.inCall = false
}

// words checks a list that has one word of a command in each item.
func (f *file) words(s *scope, list []text) {
	for len(list) > 1 && list[0].isHole() && !f.isKubeadm(list[0], false) { // Such as a context, or a host.
		list = list[1:]
	}
	switch {
	case len(list) > 1:
		f.command(s, simpleCommand{words: list}, atStart, 1)
	case strings.HasSuffix(list[0].s, "bin/kubeadm"), list[0].s == "kubeadm" && f.startsList(list[0].at[0]):
		f.gap(list[0].at[0], "kubeadm is named here, and any arguments that it gets are elsewhere")
	}
}

// startsList tells the string in ["kubeadm"] from that in Package["kubeadm"] or a["b"]["kubeadm"].
func (f *file) startsList(offset int) bool {
	return offset > 2 && f.data[offset-2] == '[' && !isNameByte(f.data[offset-3]) && !bytes.ContainsAny(f.data[offset-3:offset-2], "])}")
}

var assigned = pattern(`(\w+)\s*(\+=|<<|=|:=)\s*\(?\s*[frb]?$`)

// assignmentBefore returns that of which a string is the value, without that.
func assignmentBefore(before string) (_ assignment, isAssigned bool) {
	before = before[max(0, len(before)-80):]
	if !strings.ContainsAny(before[max(0, len(before)-12):], "=<") {
		return assignment{}, false
	}
	match := assigned().FindStringSubmatch(before)
	if match == nil {
		return assignment{}, false
	}
	return assignment{name: match[1], appends: match[2] == "+=" || match[2] == "<<"}, true
}

// isProseContext reports whether the code before a string, on its line, prints or describes.
func isProseContext(before string) bool {
	before = before[max(0, len(before)-80):]
	names := strings.FieldsFunc(before[strings.LastIndexByte(before, '\n')+1:], separatesNames)
	if len(names) > 1 && oneOf(names[len(names)-1], "f r") {
		names = names[:len(names)-1]
	}
	return len(names) > 0 && isProseName(names[len(names)-1])
}

var format = pattern(`%(\(\w+\))?[sdvq]|\$?\{[\w.\[\]'"]*\}`)

// withHolesForFormats covers %s, {} and {name}.
func withHolesForFormats(t text) text {
	if strings.ContainsAny(t.s, "%{") {
		t.s = format().ReplaceAllStringFunc(t.s, func(verb string) string { return strings.Repeat(string(hole), len(verb)) })
	}
	return t
}
