package scan

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/saltcall"
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// A mention is a place that names kubeadm, one of its config kinds, or the kubelet's arguments, and
// is more than a part of another name such as kubeadm_version or kubeadm.yaml.
type mention struct {
	offset int
	kind   mentionKind
}

type mentionKind int

const (
	ofProgram   mentionKind = iota // It is the program's name, and nothing that follows looks like its arguments.
	ofCall                         // Arguments seem to follow.
	ofVariable                     // A variable with kubeadm in its name is given flags.
	ofConfig                       // It is an API version, a kind, or a field that only a config has.
	ofArguments                    // Those of the kubelet.
)

// kinds are those of the documents that kubeadm reads, without their ending "Configuration".
const kinds = "Cluster Init Join Reset Upgrade Kubelet KubeProxy Master Node"

// mentions yields them all, in no order. Most files are only searched, so this is what has to be fast.
func mentions(data []byte) iter.Seq[mention] {
	return func(yield func(mention) bool) {
		for _, search := range []struct {
			needle string
			lead   int // How many bytes of the word come before the needle.
			kindOf func(before, after string) (mentionKind, bool)
		}{
			{"beadm", 2, kindOfName},
			{"BEADM", 2, kindOfName},
			{"Configuration", 0, kindOfKind},
			{"KUBELET_", 0, kindOfKubeletVariable},
			{"belet", 2, kindOfKubelet},
		} {
			for from := 0; ; {
				i := bytes.Index(data[from:], []byte(search.needle))
				if i < 0 {
					break
				}
				start := max(0, from+i-search.lead)
				from += i + len(search.needle)
				const sight = 120
				before := string(data[max(0, start-sight/4):start])
				after := string(data[from:min(len(data), from+sight)])
				if kind, ok := search.kindOf(before, after); ok && !yield(mention{start, kind}) {
					return
				}
			}
		}
	}
}

func hasMention(data []byte) bool {
	for range mentions(data) {
		return true
	}
	return false
}

func kindOfName(before, after string) (mentionKind, bool) {
	suffix := nameAt(after, ".-")
	rest := strings.ReplaceAll(after[len(suffix):], "\u00a0", " ")
	line, _, _ := strings.Cut(rest, "\n")
	switch {
	case suffix == ".k8s.io":
		return ofConfig, strings.HasPrefix(rest, "/")
	case strings.HasPrefix(rest, "/"):
		return 0, false
	case strings.HasPrefix(suffix, "."):
		_, _, isSalts := saltcall.StockLine("kubeadm" + suffix)
		if isSalts {
			return ofCall, !strings.HasSuffix(before, "/")
		}
	}
	switch isProgram := isProgramSuffix(suffix, rest); {
	case startsCommand(rest), isProgram && startsArguments(line):
		return ofCall, true
	case strings.ContainsAny(line[:min(len(line), 3)], ":=") && hasFlagNext(rest):
		return ofVariable, true
	default:
		return ofProgram, isProgram && !isOnlyNamed(before, rest)
	}
}

// isOnlyNamed reports whether the program's name stands before a word that is no command, or in a comparison.
func isOnlyNamed(before, rest string) bool {
	word, isSpaced := strings.CutPrefix(rest, " ")
	before = strings.TrimRight(before, `"'`)
	isCompared := strings.HasSuffix(before, "== ") || strings.HasSuffix(before, "!= ")
	return isCompared || (isSpaced && nameAt(word, "") != "" && !strings.HasSuffix(before, "=") && !strings.HasSuffix(before, "/"))
}

// hasFlagNext reports whether the first word of a value is a flag, whatever quotes and brackets stand before it.
func hasFlagNext(s string) bool {
	for s != "" && !isNameByte(s[0]) {
		if strings.HasPrefix(s, "--") && nameAt(s[2:], "") != "" {
			return true
		}
		s = s[1:]
	}
	return false
}

// isProgramSuffix reports whether a name that starts with kubeadm may be the program, or a variable that has its path.
func isProgramSuffix(suffix, rest string) bool {
	plain := strings.ToLower(strings.TrimLeft(suffix, "._-"))
	version := strings.TrimPrefix(plain, "v")
	switch {
	case suffix == "", oneOf(plain, "bin binary path cmd command exe executable new old latest"):
		return true
	case version == "":
		return rest != "" && strings.IndexByte("${%#<"+string(hole), rest[0]) >= 0
	}
	return strings.Trim(version, "0123456789._-") == ""
}

// startsCommand reports whether one of kubeadm's commands comes next, in a string or a list of any language.
func startsCommand(s string) bool {
	rest := strings.TrimLeft(s, " \t\r\n\"',\\+)}-")
	word := nameAt(rest, "-.")
	return len(rest) < len(s) && word != "" && cmdline.Lookup(word) != nil && !strings.HasSuffix(s[:len(s)-len(rest)], "-") &&
		!strings.HasPrefix(strings.TrimLeft(rest[len(word):], `"' `), ":") && !strings.HasPrefix(strings.TrimLeft(rest[len(word):], " "), "=")
}

// startsArguments reports whether a flag or a variable comes next.
func startsArguments(line string) bool {
	rest := strings.TrimLeft(line, " \t\"',)}")
	if len(rest) < 2 || !strings.Contains(line[:len(line)-len(rest)], " ") {
		return rest == `\` && len(line) > 1
	}
	isFormat := (rest[0] == '{' || rest[0] == '%') && (rest[1] == '{' || isNameByte(rest[1]))
	return isFormat || strings.HasPrefix(rest, "--") || strings.IndexByte(`$\+`, rest[0]) >= 0
}

var beforeKind = pattern(`(?i:kind)[\\"' ]*[:=][\\"' ]*(` + strings.ReplaceAll(kinds, " ", "|") + `)$`)

func kindOfKind(before, after string) (mentionKind, bool) {
	word := before[strings.LastIndexFunc(before, partsNames)+1:]
	switch {
	case oneOf(word, "cluster init join"): // Cluster API's fields.
		return ofConfig, strings.HasPrefix(strings.TrimLeft(after, `"' `), ":")
	case !oneOf(word, kinds) && !oneOf(strings.TrimPrefix(word, "n"), kinds):
		return 0, false
	}
	return ofConfig, strings.HasPrefix(after, "{") || beforeKind().MatchString(before)
}

func kindOfKubeletVariable(_, after string) (mentionKind, bool) {
	name := nameAt(after, "")
	return ofArguments, strings.HasSuffix(name, "ARGS") && strings.HasPrefix(strings.TrimLeft(after[len(name):], " +"), "=")
}

func kindOfKubelet(before, after string) (mentionKind, bool) {
	if rest, isField := strings.CutPrefix(after, "ExtraArgs"); isField {
		return ofConfig, strings.HasPrefix(strings.TrimLeft(rest, `"' `), ":")
	}
	if strings.HasPrefix(after, ".config.k8s.io/") {
		return ofConfig, true
	}
	if _, isGiven := kubeletArgumentsAt(after); isGiven {
		return ofArguments, true
	}
	if variable, isNext := strings.CutPrefix(after, " $"); isNext && strings.HasSuffix(before, "bin/") {
		return ofArguments, !strings.HasPrefix(strings.TrimPrefix(variable, "{"), "KUBELET_") // Those are checked where they are set.
	}
	return ofProgram, strings.HasPrefix(after, " ") && strings.HasPrefix(strings.TrimLeft(after, " \t\r\n\\"), "--")
}

// kubeletArgumentsAt reads what follows "kubelet" in a name such as kubelet_extra_args. It reports whether
// that variable is given flags, and returns where its value starts.
func kubeletArgumentsAt(after string) (value int, isGiven bool) {
	name := nameAt(after, "")
	rest := strings.TrimLeft(after[len(name):], `"' +`)
	isForArguments := slices.ContainsFunc([]string{"args", "flags", "opts", "options"}, func(end string) bool { return strings.HasSuffix(name, "_"+end) })
	isSet := strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, ":")
	return len(after) - len(strings.TrimLeft(rest, "=:> ")), isForArguments && isSet && hasFlagNext(rest)
}

func (f *file) sortedMentions() []mention {
	return slices.SortedFunc(mentions(f.data), func(a, b mention) int { return a.offset - b.offset })
}

// listFirstMention is for a file that is not read.
func (f *file) listFirstMention(reason string) {
	for _, m := range f.sortedMentions() {
		if m.kind != ofProgram {
			f.gap(m.offset, reason)
			return
		}
	}
}

// listMentions lists each one that no reader has settled.
func (f *file) listMentions() {
	reasons := map[mentionKind]string{
		ofCall:      "this may be a call of kubeadm, and is not written in a way that is understood",
		ofConfig:    "a config that is written this way is not read",
		ofArguments: "the kubelet's arguments are not written in a way that is understood",
	}
	comments := commentFinder{file: f}
	for _, m := range f.sortedMentions() {
		switch {
		case comments.has(m.offset):
		case m.kind == ofProgram:
			isKubeadm := !bytes.HasPrefix(f.data[m.offset:], []byte("kubelet"))
			if name := f.variableBefore(m.offset); name != "" && isKubeadm && !f.is(m.offset, settled) && f.uses(name) > 1 {
				f.gap(m.offset, "the variable "+name+" has kubeadm in it, and its uses are not understood")
			}
		case m.kind == ofVariable:
			f.flagsOfVariable(m.offset)
		case !f.is(m.offset, settled) && !f.isSedsPattern(m.offset):
			f.gap(m.offset, reasons[m.kind])
		}
	}
	comments = commentFinder{file: f}
	for from := 0; f.report.Calls > 0; from++ { // Such a flag may be added to a call further on.
		i := bytes.Index(f.masked[from:], []byte("--experimental-"))
		if i < 0 {
			return
		}
		from += i
		if flag := f.flagAt(from); !f.is(from, settled) && !comments.has(from) && f.goneFlag(flag) != nil {
			f.gap(from, flag+" belongs to no call that is understood")
		}
	}
}

var pathInVariable = pattern(`(\w+)=["']?(\S*/)?$`)

// variableBefore returns the name in NAME=kubeadm, or "".
func (f *file) variableBefore(offset int) string {
	if offset == 0 || !bytes.ContainsAny(f.masked[offset-1:offset], `="'/`) {
		return ""
	}
	match := pathInVariable().FindSubmatch(f.masked[max(0, offset-80):offset])
	if match == nil || oneOf(string(match[1]), "name pkg path dest src url creates") {
		return ""
	}
	return string(match[1])
}

func (f *file) flagAt(offset int) string {
	return nameAt(string(f.masked[offset:min(len(f.masked), offset+80)]), "-")
}

// flagsOfVariable checks the first line of a value such as that of kubeadm_init_args. Its call is elsewhere.
func (f *file) flagsOfVariable(name int) {
	const sight = 1000
	value := f.textOf(name, min(len(f.data), name+sight))
	value = value.slice(0, indexOrEnd(value.s, indexOrEnd(value.s, 0, "--"), "\n"))
	if !f.spend(len(value.s)) || slices.Contains(partsOf(nameAt(value.s, "")), "kubelet") {
		return
	}
	for word := range value.fields(" \t\n\"',[]()=") {
		if !strings.HasPrefix(word.s, "--") || f.is(word.at[0], settled) {
			continue
		}
		if p := f.goneFlag(word.s); p != nil {
			f.record([]Finding{f.finding(word.at[0], Removed, *p, false)}, fix{whyNot: "the call that gets it is elsewhere"})
			f.settle(word)
		}
	}
}

// goneFlag returns the problem of a flag that none of the main commands takes any more, or nil.
func (f *file) goneFlag(flag string) (problem *flagmap.Problem) {
	name := strings.TrimPrefix(flag, "--")
	for _, command := range []string{"init", "join", "reset", "upgrade apply"} {
		if !cmdline.Lookup(command).Knows(name) {
			continue
		}
		args := append(strings.Fields(command), flag)
		if cmdline.TakesValue(name) {
			args = append(args, unknownValue)
		}
		out, problems := translate(f.table, args)
		for _, change := range out.Changes {
			problems = append(problems, change.Problem())
		}
		i := slices.IndexFunc(problems, func(p flagmap.Problem) bool { return p.Word == flag && p.Cause.Kind == flagmap.CauseRemoved })
		if i < 0 {
			return nil
		}
		problem = &problems[i]
	}
	return problem
}

// A commentFinder knows the comments that all languages here have in common. It is asked in the order of the file.
type commentFinder struct {
	*file
	line, start int // Where the comment of that line starts.
}

func (c *commentFinder) has(offset int) bool {
	if line := c.lineOf(offset); line != c.line {
		from, to := c.lineSpan(line)
		c.line = line
		c.start = from + commentStart(string(c.masked[from:to]))
	}
	return offset >= c.start
}

// commentStart returns the index of a line's comment, or its length.
func commentStart(line string) int {
	if first := strings.TrimLeft(line, " \t"); strings.HasPrefix(first, "//") || (strings.HasPrefix(first, ";") && !strings.HasPrefix(first, ";;")) {
		return 0
	}
	quote := byte(0)
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case quote == 0 && c == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t'):
			return i
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == quote:
			quote = 0
		}
	}
	return len(line)
}
