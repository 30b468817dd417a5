package scan

import (
	"slices"
	"strings"
)

// kubeletFlags checks the kubelet's own arguments, as the kubeletExtraArgs that they could be.
func (f *file) kubeletFlags(words []text) {
	f.settle(words...)
	var b builder
	for i, word := range words[:min(len(words), maxWords)] {
		name, value, hasValue := strings.Cut(strings.TrimPrefix(word.s, "--"), "=")
		followsFlag := i > 0 && strings.HasPrefix(words[i-1].s, "-") && !strings.Contains(words[i-1].s, "=")
		switch {
		case word.isHole() && !followsFlag && !strings.Contains(f.written(word), "KUBELET_"):
			f.gap(word.at[0], "arguments of the kubelet come from "+f.written(word))
			continue
		case !strings.HasPrefix(word.s, "--") || name != nameAt(name, "-"):
			continue
		case hasValue:
		case i+1 < len(words) && !strings.HasPrefix(words[i+1].s, "-"):
			value = words[i+1].s
		default:
			value = "true"
		}
		b.add(extraArgLine(name, value, word.at[0]))
	}
	if b.s != nil {
		f.checkExtraArgs(kubeletArgsHeader("v1beta4"), b.text())
	}
}

// kubeletVariables checks each value of KUBELET_EXTRA_ARGS and its kin, in a file of any kind.
func (f *file) kubeletVariables(all text) {
	comments := commentFinder{file: f}
	for from := 0; ; {
		from = indexOrEnd(all.s, from, "KUBELET_")
		if from == len(all.s) {
			return
		}
		name := all.slice(from, from+len(nameAt(all.s[from:], "")))
		from += len(name.s)
		rest := all.from(from)
		if !strings.HasSuffix(name.s, "ARGS") || !strings.HasPrefix(rest.s, "=") || comments.has(name.at[0]) || f.is(name.at[0], settled) {
			continue
		}
		f.settle(name)
		value := valueOfVariable(rest.from(1))
		from += 1 + len(value.s)
		if lineStart, _ := f.lineSpan(f.lineOf(name.at[0])); lineStart == name.at[0] {
			value = f.withoutLostLines(value)
		}
		if !f.isSedsPattern(name.at[0]) {
			f.kubeletFlagsIn(value)
		}
	}
}

// withoutLostLines is for an environment file, in which a value with no quotes ends at the first line with no backslash.
func (f *file) withoutLostLines(value text) text {
	if value.s == "" || isQuote(value.s[0]) || value.s[0] == '\\' {
		return value
	}
	for i := 1; i+1 < len(value.s); i++ {
		if value.s[i] == '\n' && value.s[i-1] != '\\' {
			f.gap(value.at[i+1], "the line above ends in no backslash, so the kubelet gets none of the flags from here on")
			return value.slice(0, i)
		}
	}
	return value
}

// otherKubeletVariables checks those of Ansible, Puppet and the like, such as kubelet_extra_args.
func (f *file) otherKubeletVariables(all text) {
	const program, sight = "kubelet", 120
	comments := commentFinder{file: f}
	for from := 0; ; {
		from = indexOrEnd(all.s, from, program+"_")
		if from == len(all.s) {
			return
		}
		name := all.slice(from, from+len(program))
		from += len(program)
		start, isGiven := kubeletArgumentsAt(all.s[from:min(from+sight, len(all.s))])
		if !isGiven || comments.has(name.at[0]) {
			continue
		}
		value := valueOfVariable(all.from(from + start))
		from += start + len(value.s)
		if strings.HasPrefix(strings.TrimLeft(value.s, `"'`), "--") { // A list is left to be listed.
			f.settle(name)
			f.kubeletFlagsIn(value)
		}
	}
}

func (f *file) kubeletFlagsIn(value text) {
	value.s = withHolesForVariables(value.s)
	f.kubeletFlags(slices.Collect(value.fields(" \t\n\\\"'")))
}

// valueOfVariable returns what follows the "=", up to the end of its quotes or of its last continued line.
func valueOfVariable(t text) text {
	opened := len(t.s) - len(strings.TrimLeft(t.s, `\"'`))
	for i := opened; i < len(t.s); i++ {
		isContinued := i > 0 && t.s[i-1] == '\\'
		if endsValue(t.s[i:], isContinued) {
			return t.slice(0, i)
		}
	}
	return t
}

// endsValue reports whether a variable's flags end where a text begins.
func endsValue(rest string, isContinued bool) bool {
	hasFlagAfter := func(skipped string) bool { return strings.HasPrefix(strings.TrimLeft(rest[1:], skipped), "--") }
	switch {
	case rest[0] == '\n':
		return !isContinued && !hasFlagAfter(" \t")
	case isQuote(rest[0]):
		endsWord := len(rest) == 1 || strings.IndexByte(" \n,)", rest[1]) >= 0
		return endsWord && !hasFlagAfter(" \\\n")
	case strings.HasPrefix(rest, "KUBELET_"): // The next variable.
		return strings.HasPrefix(rest[len(nameAt(rest, "")):], "=")
	}
	return slices.ContainsFunc([]string{" >", " |", " #", " &&", ";", `\n`}, func(end string) bool { return strings.HasPrefix(rest, end) })
}

var sedBefore = pattern(`(^|['" ;])s[/|#@,]\^?[^/|#@,]*$|regexp: .*$`)

// isSedsPattern reports whether a text is only searched for.
func (f *file) isSedsPattern(offset int) bool {
	from, _ := f.lineSpan(f.lineOf(offset))
	return sedBefore().Match(f.masked[min(offset, max(from, offset-80)):offset])
}
