package accepted

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseRuns(t *testing.T) {
	const text = `versions 1.9.0 1.10.0 1.11.0 1.12.0
flag port 1.9.0 accepted; 1.11.0-1.12.0 absent
gate Young 1.9.0-1.11.0 absent; 1.12.0 accepted stage=ga default=true locked
`
	history, err := parseRuns("# A comment.\n" + text)
	require.NoError(t, err)
	assert.Equal(t, text, history.formatRuns())
	assert.Equal(t, NotProbed, history.Recordings["1.10.0"][Key{Flag, "port"}].Verdict)
	assert.Equal(t, Absent, history.Recordings["1.10.0"][Key{Gate, "Young"}].Verdict)
	assert.True(t, history.Recordings["1.12.0"][Key{Gate, "Young"}].Locked)
}

func TestParseRunsRefusesWhatItDoesNotKnow(t *testing.T) {
	for line, want := range map[string]string{
		"flag port":                       "line 2: want",
		"flag port 1.9.0 maybe":           "unknown verdict",
		"flag port 1.8.0 accepted":        "not a run",
		"flag port 1.10.0-1.9.0 accepted": "not a run",
	} {
		_, err := parseRuns("versions 1.9.0 1.10.0\n" + line)
		assert.ErrorContains(t, err, want)
	}
}

func TestRealProgramsWereProbedForEveryNameOfTheSource(t *testing.T) {
	for _, component := range Components {
		source, err := LoadSourceHistory(component)
		require.NoError(t, err)
		require.NotEmpty(t, source.Versions, component)
		recorded, err := LoadHistory(component)
		require.NoError(t, err)
		for _, version := range recorded.Versions {
			assert.NotContains(t, source.Versions, version, component)
		}
		newest := recorded.Recordings[recorded.Versions[len(recorded.Versions)-1]]
		for _, kind := range Kinds {
			missing := unprobed(newest, kind, source.Names(kind))
			assert.Empty(t, missing, "%s, %s: add them to tools/harvest-components/candidates and probe", component, kind)
		}
	}
}
