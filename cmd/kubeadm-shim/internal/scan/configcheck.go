package scan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
)

func hasHoles(line string) bool { return strings.Contains(withHolesForVariables(line), string(hole)) }

// check is for a config that kubeadm is given as it stands.
func (c *config) check() {
	c.report.Configs++
	templated := c.noteTemplates()
	source := c.source()
	findings, isConvertible, isReadable := c.translate(source)
	if !isReadable {
		c.gap(c.page.offsetOf(c.first), "the config does not parse as it stands, so only its API versions are checked")
		findings = c.checkAPIVersions()
	}
	c.record(c.oldVersion(), fix{whyNot: versionIsYourChoice})

	x := fix{whyNot: "the config is not written line for line"}
	if c.page.isFile {
		x.whyNot, x.reshapes = c.whyNotWhole(c.first, c.first+len(c.lines)-1)
	}
	switch {
	case slices.ContainsFunc(findings, func(f Finding) bool { return !f.Covered }):
		x.whyNot = isRefused
	case x.whyNot != "":
	case templated != 0:
		x.whyNot = fmt.Sprintf("a template supplies a part of it, at %s:%d", c.name, templated)
	case isConvertible:
		x.edits, x.whyNot = c.conversion(source)
	}
	c.record(findings, x)
}

// noteTemplates returns the first line at which a template supplies what a conversion may have to change, or 0.
func (c *config) noteTemplates() (first int) {
	versions := 0
	for i, line := range c.lines {
		at, written := c.page.offsetOf(c.first+i), c.page.line(c.first+i)
		key, value := field(line)
		isSection := strings.HasSuffix(key, "xtraArgs") || oneOf(key, "apiServer controllerManager scheduler etcd local nodeRegistration discovery")
		switch {
		case strings.HasPrefix(line, "---"):
			versions = 0
		case strings.HasPrefix(line, "apiVersion") && (hasHoles(line) || slices.ContainsFunc(written.from(indentOf(written)).at, c.isInTag)):
			c.gap(at, "the API version comes from a template")
		case strings.HasPrefix(line, "apiVersion"):
			versions++
			if versions == 2 {
				c.gap(at, "a template chooses among API versions, and only the last is checked")
			}
		case key != "" && strings.Trim(withHolesForVariables(line), string(hole)+" \t") == "", isSection && hasHoles(value):
			c.gap(at, "a part of the config comes from a template")
			first = cmp.Or(first, c.lineOf(at))
		case key != "" && len(c.indent+line) < len(written.s):
			first = cmp.Or(first, c.lineOf(at))
		}
	}
	return cmp.Or(first, c.include)
}

func (c *config) checkAPIVersions() (findings []Finding) {
	for i, line := range c.lines {
		if key, value := field(line); key == "apiVersion" && strings.HasPrefix(value, apiGroup) && !hasHoles(line) {
			more, _, _ := c.part(c.first+i, c.first+i).translate([]byte("apiVersion: " + value + "\nkind: ClusterConfiguration\n"))
			findings = append(findings, more...)
		}
	}
	return findings
}

// checkAPIFits is for a document of a kind that kubeadm reads, under an API version that has no such kind.
func (c *config) checkAPIFits(kind, apiVersion string, index int) {
	at := c.page.offsetOf(c.first + index)
	switch api := componentAPIs[kind]; {
	case api != "" && api != apiVersion:
		p := flagmap.Problem{Word: apiVersion, Reason: "no release from 1.13 on reads a " + kind + " in it", Hint: "rewrite the document in " + api}
		c.record([]Finding{c.finding(at, Removed, p, false)}, fix{whyNot: isRefused})
	case isOurKind(kind) && strings.HasPrefix(apiVersion, "kubeadm") && !isOurGroup(apiVersion):
		c.gap(at, apiVersion+" looks like an API version of kubeadm's, and those start with "+apiGroup)
	}
}

const versionIsYourChoice = "which version to deploy is your choice"

func (c *config) oldVersion() (findings []Finding) {
	for i, line := range c.lines {
		if key, value := field(line); key == "kubernetesVersion" && !hasHoles(value) {
			if p, isOld := c.cannotDeploy(value); isOld {
				p.Word = key + ": " + value
				findings = append(findings, c.finding(c.page.offsetOf(c.first+i), Removed, p, false))
			}
		}
	}
	return findings
}

func optionsFor(source []byte) configfile.Options {
	return configfile.Options{ReadFile: func(string) ([]byte, error) { return source, nil }, Upgrading: true}
}

// translate checks the config as each command would that reads one of its kinds. It is convertible
// if it has to change, and nothing else has to.
func (c *config) translate(source []byte) (findings []Finding, isConvertible, isReadable bool) {
	isCertain := true
	for _, reader := range [][2]string{{"init", ""}, {"join", "JoinConfiguration"}, {"reset", "ResetConfiguration"}, {"upgrade apply", "UpgradeConfiguration"}} {
		if !bytes.Contains(source, []byte(reader[1])) {
			continue
		}
		args := append(strings.Fields(reader[0]), "--config=config")
		out, err := configfile.Translate(c.table, args, optionsFor(source))
		if out.Unchecked {
			return nil, false, false
		}
		findings = append(findings, c.findingsOf(out, problemsOf(err), args)...)
		isCertain = isCertain && err == nil && len(out.Args) == len(args)
	}
	hasToChange := slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Removed })
	isConvertible = hasToChange && isCertain && c.header == ""
	return findings, isConvertible, true
}

func (c *config) findingsOf(out configfile.Result, problems []flagmap.Problem, args []string) (findings []Finding) {
	covered := c.header == "" // A fragment reaches its kubeadm by ways that are not known.
	add := func(severity string, p flagmap.Problem) {
		if c.header == "" || c.concernsFragment(p) {
			findings = append(findings, c.finding(c.offset(p), severity, asWritten(p), covered))
		}
	}
	problems = slices.DeleteFunc(problems, func(p flagmap.Problem) bool {
		isTemplated := c.isTemplated(p, args)
		if isTemplated {
			c.gap(c.offset(p), "the value comes from a template")
		}
		return isTemplated
	})
	covered = covered && len(problems) == 0
	for _, p := range problems {
		add(Removed, p)
	}
	converts := slices.ContainsFunc(out.Changes, func(change flagmap.Change) bool { return strings.HasPrefix(change.From, apiGroup) })
	for _, change := range out.Changes {
		if !isConsequence(change, converts) {
			add(Removed, change.Problem())
		}
	}
	for _, change := range out.Deprecated {
		add(Deprecated, change.Problem())
	}
	for _, p := range out.Cautions {
		switch {
		case p.Cause.Kind == flagmap.CauseIgnored:
			findings = append(findings, c.finding(c.offset(p), Removed, asWritten(p), false))
		case p.Cause.Kind == flagmap.CauseConflict && !c.isPlain: // The two may stand in different branches.
		case !strings.Contains(p.Word, filler+filler+filler):
			c.gap(c.offset(p), p.Word+": "+p.Reason)
		}
	}
	return findings
}

// isConsequence reports whether a change merely follows from another, or from how the config was cut out.
func isConsequence(change flagmap.Change, converts bool) bool {
	kind := change.Cause.Kind
	switch {
	case strings.HasPrefix(change.From, apiGroup):
		return kind == flagmap.CauseConversion
	case change.Line == 0, kind == flagmap.CauseMalformed, kind == flagmap.CauseUnused:
		return true
	}
	return converts && (change.Action == flagmap.ActionConvert || change.Action == flagmap.ActionMove || kind == flagmap.CauseConversion)
}

// indexOf returns the place of a problem among the lines.
func (c *config) indexOf(p flagmap.Problem) int {
	return min(max(p.Line-strings.Count(c.header, "\n"), 1), len(c.lines)) - 1
}

// isTemplated reports whether a problem may lie in the filler alone, and not in what the template prints.
func (c *config) isTemplated(p flagmap.Problem, args []string) bool {
	if strings.Contains(p.Word, filler+filler+filler) {
		return p.Cause.Kind != flagmap.CauseRemoved || c.passesWhenEmpty(p, args)
	}
	return p.Cause.Kind == flagmap.CauseMalformed && p.Line > 0 && hasHoles(c.lines[c.indexOf(p)])
}

var filled = pattern(filler + "{3,}")

// withoutFilledValues takes the filler out of the values. A key keeps it, or the config would not parse.
func withoutFilledValues(source []byte) (emptied []byte) {
	for line := range bytes.Lines(source) {
		value := bytes.IndexByte(line, ':') + 1
		emptied = append(emptied, line[:value]...)
		emptied = append(emptied, filled().ReplaceAll(line[value:], nil)...)
	}
	return emptied
}

// passesWhenEmpty tells a removed value from a removed flag, which fails with any value.
func (c *config) passesWhenEmpty(p flagmap.Problem, args []string) bool {
	if c.failing == nil {
		c.failing = map[string]map[int]bool{}
	}
	failing := c.failing[args[0]]
	if failing == nil {
		failing = map[int]bool{}
		out, err := configfile.Translate(c.table, args, optionsFor(withoutFilledValues(c.source())))
		for _, change := range out.Changes {
			failing[change.Line] = true
		}
		for _, problem := range problemsOf(err) {
			failing[problem.Line] = true
		}
		c.failing[args[0]] = failing
	}
	return !failing[p.Line]
}

// asWritten takes the filler off a problem's word.
func asWritten(p flagmap.Problem) flagmap.Problem {
	if name, value, _ := strings.Cut(p.Word, ": "); strings.Contains(value, filler+filler+filler) {
		p.Word = name
	}
	return p
}

// offset returns where a problem's word stands in the file.
func (c *config) offset(p flagmap.Problem) int {
	n := c.first + c.indexOf(p)
	line := c.page.line(n)
	word, _, _ := strings.Cut(strings.ReplaceAll(p.Word, "=", ":"), ":")
	for _, candidate := range []string{word, word[strings.LastIndexByte(word, '.')+1:]} {
		if at := strings.Index(line.s[:min(len(line.s), 1000)], candidate); at >= 0 && candidate != "" {
			return line.at[at]
		}
	}
	return c.page.offsetOf(n)
}
