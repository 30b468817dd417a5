package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

func TestFactsAreCurrent(t *testing.T) {
	want, err := generate()
	require.NoError(t, err)
	got, err := os.ReadFile(output)
	require.NoError(t, err)
	require.True(t, string(want) == string(got), "run `make generate`")
}

// timelineOf reads answers such as "1.14.2+ 1.16.0-", for 1.13 to 1.18.
func timelineOf(answers string) timeline {
	t := timeline{major: 1, minors: minorsOf(1, "1.13-1.18")}
	for answer := range strings.FieldsSeq(answers) {
		verdict := map[byte]accepted.Verdict{'+': accepted.Accepted, '-': accepted.Rejected}[answer[len(answer)-1]]
		t.points = append(t.points, newPoint(answer[:len(answer)-1], accepted.Answer{Verdict: verdict}, "ran"))
	}
	return t
}

func TestAnswersSpreadOverReleases(t *testing.T) {
	for answers, want := range map[string]string{
		"1.14.2+ 1.17.1+":         `, in: "1.13+", by: ran`,
		"1.14.2+ 1.15.1-":         `, in: "1.13-1.14", by: ran`,
		"1.14.2+ 1.17.1-":         `, in: "1.13-1.16", unsure: "1.15-1.16", by: ran`,
		"1.14.2- 1.14.9+":         `, in: "1.14.3+", unsure: "1.14.3-1.14.8", by: ran`,
		"1.14.2- 1.14.9+ 1.15.0-": `, in: "1.14.3-1.14", unsure: "1.14.3-1.14.8", by: ran`,
		"1.13.0+ 1.14.0- 1.15.0+": `, in: "1.13,1.15+", by: ran`,
		"1.14.0- 1.15.0- 1.16.0-": `, in: "1.13", unsure: "1.13", by: ran`,
	} {
		assert.Equal(t, want, timelineOf(answers).fields(accepted.Flag), answers)
	}
}

func TestReleaseNotesFillGapsAndNeverContradict(t *testing.T) {
	line := timelineOf("1.14.2+ 1.17.1-")
	require.NoError(t, line.addDocumented("1.13-1.15"))
	slices.SortFunc(line.points, func(a, b point) int { return a.version.Compare(b.version) })
	assert.Equal(t, `, in: "1.13-1.15", by: ran | docs`, line.fields(accepted.Flag))

	line = timelineOf("1.14.2+ 1.17.1-")
	assert.ErrorContains(t, line.addDocumented("1.13-1.17"), "1.17.1 says otherwise")
}
