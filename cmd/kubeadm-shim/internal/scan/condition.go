package scan

import (
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

var (
	namesVersion      = pattern(`(?i)version|minor|release|(^|[^a-z])vers?([^a-z]|$)|\b1\.\d\d\b|v1(alpha|beta)\d`)
	namesOtherVersion = pattern(`(?i)(^|[^a-z])(os|distro|distribution|ubuntu|debian|centos|rhel|kernel|docker|containerd|crio|calico|cni|python|ansible|bash|lsb)([^a-z]|$)|version_id`)
	ansibleComparison = pattern(`^[\w.\s|"'{}\[\]]*kube[\w.\s|"'{}\[\]]*\bversion(?:_compare)?\(\s*["']([^"']+)["']\s*,\s*["']([<>=a-z]+)["']\s*\)$`)
)

// markOfCondition returns the mark for what stands under a condition. One that names a version hides a finding:
// whoever wrote it has thought of the releases. One that names another program's only stops the fix.
func markOfCondition(condition string) mark {
	condition = condition[:min(len(condition), 500)]
	switch {
	case !namesVersion().MatchString(condition):
		return 0
	case !namesOtherVersion().MatchString(condition):
		return otherReleases | someReleases
	}
	return someReleases
}

// markOfWhen is markOfCondition for Ansible, whose usual comparison can be evaluated for the target.
func (f *file) markOfWhen(condition string) mark {
	m := markOfCondition(condition)
	if m&otherReleases == 0 {
		return m
	}
	match := ansibleComparison().FindStringSubmatch(strings.TrimSpace(condition))
	if match == nil || slices.ContainsFunc(partsOf(condition), func(word string) bool { return word == "not" || word == "or" }) {
		return m
	}
	bound, err := flagmap.ParseVersion(match[1])
	target := f.table.Version().Minor()
	holdsAbove := oneOf(match[2], ">= > ge gt") && target > bound.Minor()
	holdsBelow := oneOf(match[2], "<= < le lt") && target < bound.Minor()
	if err == nil && (holdsAbove || holdsBelow) {
		return someReleases
	}
	return m
}

// hasBranch reports whether a line of code chooses between things, in any language.
func hasBranch(line string) bool {
	isBranch := func(word string) bool { return oneOf(word, "if elif elsif unless case when switch") }
	return strings.Contains(line, " ? ") || slices.ContainsFunc(strings.FieldsFunc(line, separatesNames), isBranch)
}

// markBranchesOfCode is for languages that are not parsed. A condition on a version marks its own lines,
// and those below them up to the first that is indented less, or no more and is no other branch.
func (f *file) markBranchesOfCode(t text) {
	var branch mark
	depth, open := 0, 0
	for line := range t.lines {
		first := nameAt(strings.TrimLeft(line.s, " \t}"), "")
		if indentOf(line) <= depth && !isBlankOrComment(line) && !oneOf(first, "else elif elsif when case default") && open <= 0 {
			branch = 0
		}
		f.mark(line, branch)
		if open <= 0 && (branch != 0 || !hasBranch(line.s)) {
			continue
		}
		if open <= 0 {
			depth, open = indentOf(line), 0
		}
		open += strings.Count(line.s, "(") - strings.Count(line.s, ")")
		branch |= markOfCondition(line.s)
		f.mark(line, branch&someReleases) // The version may be an argument of a call on this line.
	}
}
