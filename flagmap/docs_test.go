package flagmap

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/golden"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/surface"
)

func (e evidence) String() string {
	var names []string
	for i, name := range []string{"ran", "docs", "source"} {
		if e&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

func code(items ...string) string { return "`" + strings.Join(items, "`, `") + "`" }

func (r rule) releases() string {
	text := cmp.Or(string(r.in), "none")
	if r.deprecated != "" {
		text += "; deprecated " + string(r.deprecated)
	}
	if r.inert != "" {
		text += "; no effect " + string(r.inert)
	}
	return text
}

func (r rule) elsewhere(spell func(string) string) string {
	var steps []string
	if r.to != "" {
		steps = append(steps, "becomes "+code(spell(r.to)))
	}
	conditional := r.dropFor != nil || r.dropIf != nil
	switch {
	case r.emulate:
		return "the shim answers by " + r.drop
	case r.dropFor != nil && r.dropFor[0] != "":
		steps = append(steps, "dropped for "+code(r.dropFor[0]))
	case conditional:
		steps = append(steps, "dropped if "+r.drop)
	case r.drop != "":
		steps = append(steps, "dropped: "+r.drop)
	case r.fold:
		steps = append(steps, "folded into a config file")
	}
	if r.hint != "" && (r.drop == "" || conditional) {
		steps = append(steps, "refused: "+r.hint)
	}
	text := strings.Join(steps, "; else ")
	if r.when != "" {
		text = "on " + string(r.when) + ", " + text
	}
	return text
}

func TestCompatibilityPageIsCurrent(t *testing.T) {
	var b strings.Builder
	row := func(cells ...any) {
		for _, cell := range cells {
			fmt.Fprint(&b, "| ", cell, " ")
		}
		b.WriteString("|\n")
	}
	section := func(title, intro string, columns ...any) {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n\n", title, intro)
		row(columns...)
		b.WriteString(strings.Repeat("|---", len(columns)) + "|\n")
	}
	same := func(s string) string { return s }

	fmt.Fprintf(&b, `# Compatibility

<!-- Generated from the rules in flagmap/ by "make generate". Do not edit. -->

What the shim does with each word that only some releases have. A word that is not listed is passed on.
[Config files](config-files.md) have their own page.

**Ran** means seen on real binaries of %s.
No other release was run, so a boundary at 1.13 to 1.16, 1.19 or 1.26 to 1.28 rests on **docs** (the
reference, release notes, upstream issues) or **source**. The actions are model-labelled judgements from those facts.
`, strings.Join(surface.Releases(), ", "))

	section("Commands", "A row covers the command and all below it; the longest match decides. A dropped command exits 0 and runs nothing.", "Command", "In", "Elsewhere", "Evidence")
	for _, r := range commandRules {
		row(code(r.word), r.releases(), r.elsewhere(same), r.evidence)
	}
	section("Flags", "The first row that fits counts. `*` stands for a command and all below it. A switch set to `false` is dropped where that is its default.", "Flag", "On", "In", "Elsewhere", "Evidence")
	for _, r := range flagRules {
		row(code(spell(r.word)), code(r.on...), r.releases(), r.elsewhere(spell), r.evidence)
	}
	section("Whole calls", "Each word exists, and the call still does not do what it once did.", "Command", "On", "Why", "Outcome", "Evidence")
	for _, r := range callRules {
		result := "a warning"
		if r.needsConfig {
			result = "gets a config file"
		} else if r.hint != "" {
			result = "refused: " + r.hint
		}
		row(code(r.on...), r.when, r.reason, result, r.evidence)
	}
	section("Phases to skip", "These are the values of `--skip-phases` and of `skipPhases`.", "Phase", "Of", "In", "Elsewhere", "Evidence")
	for _, r := range skipRules {
		if r.in != always {
			row(code(r.word), code(r.on...), r.releases(), r.elsewhere(same), r.evidence)
		}
	}
	for _, r := range skipTwins {
		row(code(r.word), code(r.on...), r.in, "there, "+code(r.to)+" is skipped too", r.evidence)
	}
	section("kubeadm's feature gates", "Outside its releases a gate is dropped if it has the value shown, and otherwise refused.", "Gate", "In", "Before", "After", "Evidence")
	for _, r := range gateRules {
		after := fmt.Sprint(r.after)
		if r.field != "" {
			after += "; the other value becomes " + code(r.field)
		}
		if r.dualStackOnly {
			after += "; false too, unless a subnet is dual-stack"
		}
		row(code(r.name), cmp.Or(string(r.in), "none"), r.before, after, r.evidence)
	}
	section("Patch targets", "Other releases would skip such a file, so a call that is meant to apply it is refused.", "Target", "In", "Applied by", "Unless it skips", "Evidence")
	for _, r := range patchTargetRules {
		row(code(r.word), r.in, code(r.on...), code(r.phases...), r.evidence)
	}
	section("Flags beside --config", "`init`, `join` and `token create`, `reset` from 1.28 and `upgrade` from 1.30 allow these and every `--skip-*`. Any other flag is folded into a copy of the file.", "Flag", "Allowed in", "Evidence")
	for _, r := range besideConfig {
		row(code(spell(r.word)), r.in, r.evidence)
	}
	golden.Check(t, "docs/compatibility.md", b.String())
}
