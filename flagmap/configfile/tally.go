package configfile

import "github.com/kubeadmshim/kubeadm-shim/flagmap"

// maxListed bounds the findings of one sort. A large file can have one on every line, and their
// messages would take many times its size.
const maxListed = 1000

// A tally counts the findings in a file. It counts each sort apart, so that many harmless ones
// cannot hide one that matters.
type tally struct {
	counts   map[findingSort]int
	unlisted int
}

type findingSort struct {
	what  string // A change's action, "problem" or "warning".
	cause flagmap.CauseKind
}

// lists counts a finding, and reports whether it is among those to be listed.
func (t *tally) lists(what string, cause flagmap.CauseKind) bool {
	if t.counts == nil {
		t.counts = map[findingSort]int{}
	}
	sort := findingSort{what, cause}
	if t.counts[sort] == maxListed {
		t.unlisted++
		return false
	}
	t.counts[sort]++
	return true
}

func (e *editor) addChange(change flagmap.Change) {
	if e.tally.lists(string(change.Action), change.Cause.Kind) {
		e.out.Changes = append(e.out.Changes, change)
	}
}

func (e *editor) addProblem(problem flagmap.Problem) {
	if e.tally.lists("problem", problem.Cause.Kind) {
		e.problems = append(e.problems, problem)
	}
}

func (e *editor) addWarning(warning string) {
	if e.tally.lists("warning", "") {
		e.out.Warnings = append(e.out.Warnings, warning)
	}
}

// addCaution adds a warning that also keeps its place and its cause.
func (e *editor) addCaution(p flagmap.Problem) {
	if e.tally.lists("warning", "") {
		e.out.Cautions = append(e.out.Cautions, p)
		e.out.Warnings = append(e.out.Warnings, p.String()+"; "+p.Hint)
	}
}
