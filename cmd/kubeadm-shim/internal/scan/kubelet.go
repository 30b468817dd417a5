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

var kubeletVariable = pattern(`KUBELET_\w*ARGS=|kubelet_`)

// kubeletVariables checks each value of KUBELET_EXTRA_ARGS and its kin, and of such as Ansible's kubelet_extra_args, in a file of any kind.
func (f *file) kubeletVariables(all text) {
	const sight = 120
	comments, done := commentFinder{file: f}, 0
	for _, match := range kubeletVariable().FindAllStringIndex(all.s, -1) {
		name, start, isGiven := all.slice(match[0], match[1]-1), match[1], !f.is(all.at[match[0]], settled)
		if name.s == "kubelet" {
			start, isGiven = kubeletArgumentsAt(all.s[match[1]-1 : min(match[1]+sight, len(all.s))])
			start += match[1] - 1
			isGiven = isGiven && strings.HasPrefix(strings.TrimLeft(all.s[start:], `"'`), "--") // A list is left to be listed.
		}
		if !isGiven || match[0] < done || comments.has(name.at[0]) {
			continue
		}
		f.settle(name)
		value := valueOfVariable(all.from(start))
		done = start + len(value.s)
		if lineStart, _ := f.lineSpan(f.lineOf(name.at[0])); lineStart == name.at[0] && name.s != "kubelet" {
			value = f.withoutLostLines(value)
		}
		if value.s = withHolesForVariables(value.s); !f.isSedsPattern(name.at[0]) {
			f.kubeletFlags(slices.Collect(value.fields(" \t\n\\\"'")))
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
