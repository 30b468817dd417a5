package accepted

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

const sourceHeader = `# What %s accepts, read from upstream's source by ` + "`go run ./tools/harvest-source`" + `. No program was run.
# A line is a kind, a name and runs of the versions below, both ends included. A version in no run is unsure.
`

func sourcePath(component string) string {
	return repo.Path("fixtures", "components", "source", component+".txt")
}

// LoadSourceHistory reads what upstream's source says of the versions of a component that have no
// real recording. A name that the source lacks is [Absent], or [Ignored] if it is a field. A name is
// [NotProbed] where the source could not be read reliably. No answer is marked as hidden.
func LoadSourceHistory(component string) (History, error) {
	file := sourcePath(component)
	text, err := os.ReadFile(file)
	if err != nil {
		return History{}, err
	}
	history, err := parseRuns(string(text))
	if err != nil {
		return History{}, fmt.Errorf("%s: %w", file, err)
	}
	// A version may have been recorded since its source was read.
	for _, version := range Versions(component) {
		delete(history.Recordings, version)
		history.Versions = slices.DeleteFunc(history.Versions, func(v string) bool { return v == version })
	}
	return history, nil
}

// SaveSource writes h as what [LoadSourceHistory] reads. The directory must exist.
func (h History) SaveSource(component string) error {
	text := fmt.Sprintf(sourceHeader, component) + h.formatRuns()
	return os.WriteFile(sourcePath(component), []byte(text), 0o644)
}

// formatRuns returns the history with one line for each name:
//
//	versions 1.13.12 1.14.10 1.15.12
//	gate Young 1.13.12-1.14.10 absent; 1.15.12 accepted stage=alpha default=false
func (h History) formatRuns() string {
	all := Recording{}
	for _, recording := range h.Recordings {
		maps.Copy(all, recording)
	}
	var b strings.Builder
	fmt.Fprintln(&b, "versions", strings.Join(h.Versions, " "))
	for _, key := range all.Keys() {
		fmt.Fprintln(&b, key.Kind, key.Name, strings.Join(h.runsOf(key), "; "))
	}
	return b.String()
}

// runsOf returns the text of each run of versions that have the same answer for key.
func (h History) runsOf(key Key) []string {
	var runs []string
	first := 0
	for i, version := range h.Versions {
		answer := h.Recordings[version][key]
		if i+1 < len(h.Versions) && h.Recordings[h.Versions[i+1]][key] == answer {
			continue
		}
		span := version
		if first < i {
			span = h.Versions[first] + "-" + version
		}
		if answer.Verdict != NotProbed {
			runs = append(runs, span+" "+answer.String())
		}
		first = i + 1
	}
	return runs
}

// parseRuns reads what [History.formatRuns] writes.
func parseRuns(text string) (History, error) {
	history := History{Recordings: map[string]Recording{}}
	for i, line := range strings.Split(text, "\n") {
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		if list, isVersions := strings.CutPrefix(line, "versions "); isVersions {
			history.Versions = strings.Fields(list)
			for _, version := range history.Versions {
				history.Recordings[version] = Recording{}
			}
			continue
		}
		if err := history.addRuns(line); err != nil {
			return History{}, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return history, nil
}

func (h History) addRuns(line string) error {
	words := strings.SplitN(line, " ", 3)
	if len(words) < 3 {
		return errors.New("want a kind, a name and runs of versions")
	}
	for run := range strings.SplitSeq(words[2], "; ") {
		span, answerText, _ := strings.Cut(run, " ")
		key, answer, err := parseLine(words[0] + " " + words[1] + " " + answerText)
		if err != nil {
			return err
		}
		versions, err := h.versionsIn(span)
		if err != nil {
			return err
		}
		for _, version := range versions {
			h.Recordings[version][key] = answer
		}
	}
	return nil
}

// versionsIn returns the versions of a span, which is written "FIRST-LAST" or as one version.
func (h History) versionsIn(span string) ([]string, error) {
	first, last, isRange := strings.Cut(span, "-")
	if !isRange {
		last = first
	}
	from := slices.Index(h.Versions, first)
	to := slices.Index(h.Versions, last)
	if from < 0 || to < from {
		return nil, fmt.Errorf("%q is not a run of the listed versions", span)
	}
	return h.Versions[from : to+1], nil
}
