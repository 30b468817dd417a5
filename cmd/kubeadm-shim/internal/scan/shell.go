package scan

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A position says where in a command kubeadm may stand.
type position bool

const (
	anywhere position = true  // The text is surely shell, so any other first word may be a wrapper.
	atStart  position = false // It may be prose, so only a well-known wrapper can come first.
)

// shellFile reads a script. One that does not parse is listed, and its lines are checked one by one.
func (f *file) shellFile(t text) {
	s := newScope()
	err := f.wholeScript(s, t, anywhere, 0)
	if err == nil {
		return
	}
	offset, why := 0, err.Error()
	if refusal := (syntax.ParseError{}); errors.As(err, &refusal) {
		offset = f.lineStarts[min(max(int(refusal.Pos.Line()), 1), len(f.lineStarts))-1]
		why = refusal.Text
	}
	f.gap(min(offset, len(f.data)-1), "the script does not parse ("+why+"), so its lines are checked one by one")
	f.brokenScript(s, t, anywhere, 0)
}

// script reads a text that may be a shell script, or a cloud-init file.
func (f *file) script(s *scope, t text, where position, depth int) {
	if hasConfig(t.s) {
		f.strings = append(f.strings, t)
	}
	switch {
	case depth > maxNesting || !f.mayCall(s, t):
	case strings.HasPrefix(strings.TrimSpace(t.s), "#cloud-config"):
		f.yaml(t, depth+1)
	default:
		f.shell(s, t, where, depth)
	}
}

// mayCall spares most strings the parser.
func (f *file) mayCall(s *scope, t text) bool {
	if strings.Contains(t.s, "beadm") || strings.Contains(t.s, "BEADM") || strings.Contains(t.s, "kubelet ") {
		return true
	}
	for i := range len(t.s) {
		if isStart := t.s[i] == hole && (i == 0 || t.s[i-1] != hole); isStart || t.s[i] == '$' {
			variable := t.slice(i, min(len(t.s), i+80))
			if isStart {
				variable = variable.slice(0, len(variable.s)-len(strings.TrimLeft(variable.s, string(hole))))
			}
			written := f.written(variable)
			if namesSavedCall(written) || s.callsKubeadm[nameAt(strings.TrimLeft(written, "$#{ "), "")] {
				return true
			}
		}
	}
	return false
}

func (f *file) shell(s *scope, t text, where position, depth int) {
	if f.wholeScript(s, t, where, depth) != nil {
		f.brokenScript(s, t, where, depth)
	}
}

func (f *file) wholeScript(s *scope, t text, where position, depth int) error {
	if !f.spend(len(t.s)) {
		return nil
	}
	parsed, err := parseScript(withoutGaps(t))
	if err == nil {
		f.run(s, parsed, where, depth)
	}
	return err
}

// brokenScript finds what it can. Nothing in it is fixed, since its branches are not known.
func (f *file) brokenScript(s *scope, t text, where position, depth int) {
	f.unparsed++
	f.mark(t, inBrokenScript)
	f.commandLines(s, t, where, depth)
}

// linePrefix is what stands before the script on a line of a Dockerfile or a Makefile, or of a script that is read in pieces.
var linePrefix = pattern(`^\s*((ONBUILD\s+)?(RUN(\s+--\S+)*|CMD|ENTRYPOINT|ENV|ARG)\s|[@+-]+|(then|else|elif|do)\s|[\w*|"'.-]+\)\s)`)

// commandLines reads each line as a script, with its continuations and its here-document.
func (f *file) commandLines(s *scope, t text, where position, depth int) {
	for rest := withoutGaps(t); rest.s != "" && f.budget >= 0; {
		end := indexOrEnd(rest.s, 0, "\n")
		for end < len(rest.s) && strings.HasSuffix(rest.s[:end], `\`) {
			end = indexOrEnd(rest.s, end+1, "\n")
		}
		if _, after, has := strings.Cut(rest.s[:end], "<<"); has && heredocName(after) != "" {
			_, end = f.heredocBody(rest, end, heredocName(after))
		}
		line := rest.slice(0, end)
		rest = rest.from(min(end+1, len(rest.s)))
		if !strings.Contains(line.s, "=") && !f.mayCall(s, line) {
			continue
		}
		if name := nameAt(line.s, ""); strings.HasPrefix(name, "Exec") && strings.HasPrefix(line.s[len(name):], "=") {
			f.command(s, simpleCommand{words: wordsOfUnit(line.from(len(name) + 1).trim("-@+!: "))}, where, depth)
			continue
		}
		line = line.from(len(linePrefix().FindString(line.s[:min(len(line.s), 200)])))
		if strings.HasSuffix(line.s, ";;") {
			line = line.slice(0, len(line.s)-1)
		}
		if parsed, err := parseScript(line, syntax.RecoverErrors(3)); err == nil {
			parsed.comments = nil // The line may be no shell, and have other rules for those.
			f.run(s, parsed, where, depth)
		}
	}
}

// wordsOfUnit splits a command of systemd's, whose quotes are not a shell's.
func wordsOfUnit(t text) (words []text) {
	for t.s != "" {
		var word text
		length := 0
		if t.s[0] == '"' || t.s[0] == '\'' {
			word, length = unquote(t)
		} else {
			length = strings.IndexAny(t.s, " \t\n")
			if length < 0 {
				length = len(t.s)
			}
			word = text{withHolesForVariables(t.s[:length]), t.at[:length]}
		}
		if length == 0 {
			return words
		}
		words = append(words, word)
		t = t.from(length).trim(" \t\n\\")
	}
	return words
}

// withoutGaps drops the lines that a template or a Dockerfile may have in the middle of a continued
// command: the blanks where a statement stood, and comments.
func withoutGaps(t text) text {
	if !strings.Contains(t.s, "\\\n") {
		return t
	}
	b := builder{make([]byte, 0, len(t.s)), make([]int, 0, len(t.s))}
	for continues := false; t.s != ""; {
		end := min(indexOrEnd(t.s, 0, "\n")+1, len(t.s))
		line := t.slice(0, end)
		t = t.from(end)
		if !continues || line.s == "\n" || !isBlankOrComment(line) {
			b.add(line)
			continues = strings.HasSuffix(line.s, "\\\n") && !isBlankOrComment(line)
		}
	}
	return b.text()
}

// heredocName returns the word that ends a here-document, given what follows its "<<".
func heredocName(s string) string {
	name := nameAt(strings.TrimLeft(s[:min(len(s), 64)], `-~ \"'`), "-")
	if name == "" || name[0] <= '9' {
		return ""
	}
	return name
}

// heredocBody returns the lines after the line break at i, and the end of the closing line.
// If that never comes, it was no here-document.
func (f *file) heredocBody(t text, i int, name string) (body text, end int) {
	for from := i + 1; from < len(t.s); from = end + 1 {
		end = indexOrEnd(t.s, from, "\n")
		if strings.TrimRight(strings.TrimLeft(t.s[from:end], " \t|-"), `)"', `) == name {
			return t.slice(i+1, from), end
		}
		if !f.spend(end - from + 1) {
			break
		}
	}
	return text{}, i
}
