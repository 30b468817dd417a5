package accepted

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/surface"
)

func TestParse(t *testing.T) {
	const text = `flag address accepted hidden
flag port rejected
gate Gone absent
gate Off accepted hidden default=false locked
gate Young accepted stage=alpha default=false
`
	recording, err := Parse("# A comment.\n" + text)
	require.NoError(t, err)
	assert.Equal(t, text, recording.String())
	assert.Equal(t, Answer{Verdict: Accepted, Hidden: true, Default: "false", Locked: true}, recording[Key{Gate, "Off"}])
	assert.Equal(t, Rejected, recording[Key{Flag, "port"}].Verdict)
	assert.Equal(t, NotProbed, recording[Key{Flag, "other"}].Verdict)
	assert.Equal(t, []string{"address", "port"}, recording.Names(Flag))
}

func TestParseRefusesWhatItDoesNotKnow(t *testing.T) {
	for text, want := range map[string]string{
		"flag port":                              "line 1: want",
		"option port accepted":                   "unknown kind",
		"flag port maybe":                        "unknown verdict",
		"gate A accepted default=yes":            "unknown mark",
		"flag port accepted\nflag port rejected": "line 2: flag port is there twice",
	} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestSpans(t *testing.T) {
	key := Key{Flag, "port"}
	history := History{
		Versions: []string{"1.9.0", "1.10.0", "1.11.0", "1.12.0", "1.13.0"},
		Recordings: map[string]Recording{
			"1.9.0":  {key: {Verdict: Accepted}},
			"1.10.0": {key: {Verdict: Accepted}},
			"1.11.0": {key: {Verdict: Rejected}},
			"1.12.0": {key: {Verdict: Accepted}},
			"1.13.0": {},
		},
	}
	isAccepted := func(a Answer) bool { return a.Verdict == Accepted }
	isFatal := func(a Answer) bool { return a.Verdict.Fatal() }
	assert.Equal(t, []Span{{"1.9.0", "1.10.0"}, {"1.12.0", "1.12.0"}}, history.Spans(key, isAccepted))
	assert.Equal(t, []Span{{"1.11.0", "1.11.0"}}, history.Spans(key, isFatal))
}

// settingOf returns the flag or field without which a name cannot be given, if there is one.
func settingOf(key Key) (Key, bool) {
	setting, _, _ := strings.Cut(key.Name, "=")
	switch key.Kind {
	case Gate:
		return Key{Flag, "feature-gates"}, true
	case FlagValue:
		return Key{Flag, setting}, true
	case FieldValue:
		return Key{Field, setting}, true
	}
	return Key{}, false
}

func TestEveryVersionWasProbedForEveryName(t *testing.T) {
	for _, component := range Components {
		history, err := LoadHistory(component)
		require.NoError(t, err)
		require.NotEmpty(t, history.Versions, component)
		if component != Etcd {
			assert.Equal(t, surface.Releases(), history.Versions, component)
		}
		for _, kind := range Kinds {
			names := history.Names(kind)
			for version, recording := range history.Recordings {
				missing := unprobed(recording, kind, names)
				assert.Empty(t, missing, "%s %s, %s: run `make harvest RELEASE=all`", component, version, kind)
			}
		}
	}
}

func unprobed(recording Recording, kind Kind, names []string) []string {
	var missing []string
	for _, name := range names {
		key := Key{kind, name}
		if setting, needed := settingOf(key); needed && recording[setting].Verdict != Accepted {
			continue
		}
		if recording[key].Verdict == NotProbed {
			missing = append(missing, name)
		}
	}
	return missing
}
