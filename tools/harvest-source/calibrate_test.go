package main

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// historyOf builds the history of one name from a character for each version:
// + accepted, L accepted and locked, x rejected, ? unsure, - not in the source, and a space for no such version.
func historyOf(key accepted.Key, marks string) accepted.History {
	answers := map[rune]accepted.Answer{
		'+': present,
		'L': {Verdict: accepted.Accepted, Locked: true},
		'x': {Verdict: accepted.Rejected},
		'?': unsure,
	}
	history := accepted.History{Recordings: map[string]accepted.Recording{}}
	for i, mark := range marks {
		if mark == ' ' {
			continue
		}
		version := strconv.Itoa(i)
		history.Versions = append(history.Versions, version)
		history.Recordings[version] = accepted.Recording{}
		if answer, hasAnswer := answers[mark]; hasAnswer {
			history.Recordings[version][key] = answer
		}
	}
	return history
}

func TestCalibrate(t *testing.T) {
	marks := map[accepted.Verdict]string{accepted.Accepted: "+", accepted.Absent: "-", accepted.Ignored: "i", accepted.NotProbed: "?"}
	for _, test := range []struct {
		name             string
		kind             accepted.Kind
		source, recorded string
		want             string // A character for each version that has no recording.
	}{
		{"source and programs agree", accepted.Flag, "-++--", " + x ", "-+-"},
		{"a field is ignored", accepted.Field, "-++", " + ", "i+"},
		{"the source misses a flag", accepted.Flag, "+--", " + ", "??"},
		{"a program rejects a defined flag", accepted.Flag, "-++", " x ", "??"},
		{"the lock differs", accepted.Gate, "-++", " L ", "??"},
		{"no source defines the flag", accepted.Flag, "---", " x ", "??"},
		{"no source has the gate", accepted.Gate, "---", " x ", "--"},
		{"a neighbour has it with no definition", accepted.Flag, "-?+--", " + x ", "?+-"},
		{"the quoted word is no flag", accepted.Flag, "+??", " x ", "+-"},
		{"a quoted word may be a flag", accepted.Flag, "+-?", " x ", "+?"},
	} {
		key := accepted.Key{Kind: test.kind, Name: "name"}
		result, _ := calibrate(historyOf(key, test.source), historyOf(key, test.recorded))
		got := ""
		for _, version := range result.Versions {
			got += marks[result.Recordings[version][key].Verdict]
		}
		assert.Equal(t, test.want, got, test.name)
	}
}
