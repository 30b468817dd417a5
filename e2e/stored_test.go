package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
)

// onEachStored runs work on a throwaway host for the stored files of each released commit.
func onEachStored(t *testing.T, release string, work func(*host, shimtest.Stored)) {
	for _, commit := range shimtest.ReleasedCommits(t) {
		t.Run(commit, func(t *testing.T) {
			onHost(t, release, func(h *host) { work(h, shimtest.StoredBy(commit)) })
		})
	}
}

// doctorDetails returns what doctor says, by the name of the check.
func (h *host) doctorDetails() map[string][]string {
	checks, _ := h.shim("doctor --json").Get("result.checks").([]any)
	require.NotEmpty(h, checks)
	details := map[string][]string{}
	for _, check := range checks {
		name := fmt.Sprint(shimtest.Dig(check, "name"))
		details[name] = append(details[name], fmt.Sprint(shimtest.Dig(check, "detail")))
	}
	return details
}

func TestStoredSettingsAreRead(t *testing.T) {
	onEachStored(t, noKubeadm, func(h *host, stored shimtest.Stored) {
		paths, err := filepath.Glob(stored.Path("settings-*.yaml"))
		require.NoError(h, err)
		require.NotEmpty(h, paths, "run `make record`")
		for _, path := range paths {
			name := filepath.Base(path)
			text := stored.Read(h, name)
			var settings map[string]any
			require.NoError(h, yaml.Unmarshal([]byte(text), &settings))
			require.NotEmpty(h, settings, name)
			if settings["mode"] == false {
				settings["mode"] = "off"
			}

			h.write(settingsFile, text)
			details := h.doctorDetails()
			assert.Empty(h, details["settings"], "doctor finds fault with %s", name)
			for setting, value := range settings {
				assert.Contains(h, strings.Join(details[setting], "\n"), fmt.Sprint(value, ", from ", settingsFile), "%s of %s", setting, name)
			}
		}
	})
}

func TestStoredCallLogIsRead(t *testing.T) {
	onEachStored(t, noKubeadm, func(h *host, stored shimtest.Stored) {
		log := stored.Read(h, "calls.jsonl")
		h.write(settingsFile, "log_file: "+callLog+"\n")
		h.write(callLog, log+log)
		h.sh("chmod 600 " + callLog).OK()

		var want []string
		for line := range strings.Lines(log) {
			var entry struct {
				Time, Outcome  string
				Caller, Parent struct{ Script string }
				Args           []string
			}
			require.NoError(h, json.Unmarshal([]byte(line), &entry))
			day, _, _ := strings.Cut(entry.Time, "T")
			want = append(want, fmt.Sprintf("%s, run by %s: 2 calls, last %s on %s: kubeadm %s",
				entry.Caller.Script, entry.Parent.Script, entry.Outcome, day, strings.Join(entry.Args, " ")))
		}
		require.NotEmpty(h, want)
		assert.ElementsMatch(h, want, h.doctorDetails()["caller"])
	})
}

// Other programs read the log too, and use fields that doctor does not.
func TestStoredCallLogFieldsAreStillWritten(t *testing.T) {
	onEachStored(t, newRelease, func(h *host, stored shimtest.Stored) {
		released := logFields(h, stored.Read(h, "calls.jsonl"))
		require.NotEmpty(h, released)
		assert.Subset(h, logFields(h, h.writeCallLog()), released)
	})
}

// logFields lists the path and the type of each value in a log.
func logFields(t testing.TB, log string) (fields []string) {
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for name, field := range value {
				walk(path+"."+name, field)
			}
		case []any:
			for _, item := range value {
				walk(path+"[]", item)
			}
		default:
			fields = append(fields, fmt.Sprintf("%s %T", path, value))
		}
	}
	for line := range strings.Lines(log) {
		var entry any
		require.NoError(t, json.Unmarshal([]byte(line), &entry))
		walk("", entry)
	}
	return fields
}
