package facts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKubeletFlagsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string][]string{
		"KUBELET_EXTRA_ARGS=--a=1 --b 2 --c":                          {"1 a=1 [--a=1]", "1 b=2 [--b 2]", "1 c=true [--c]"},
		"\ufeffKUBELET_EXTRA_ARGS=\"--a=1\"\r\n":                      {"1 a=1 [--a=1]"},
		"# KUBELET_EXTRA_ARGS=--a\nOTHER=--b\nexport KUBELET_X='--c'": {"3 c=true [--c]"},
		"KUBELET_EXTRA_ARGS=--a=1\\\n --b=2 \\\n--c\nOTHER=--d":       {"1 a=1 [--a=1]", "2 b=2 [--b=2]", "3 c=true [--c]"},
		"KUBELET_EXTRA_ARGS=\"\n--a=1\n--b='x'\n\"\n--c":              {"2 a=1 [--a=1]", "3 b=x [--b='x']"},
		"KUBELET_EXTRA_ARGS=\"--a=1 \\":                               {"1 a=1 [--a=1]"},
		"KUBELET_EXTRA_ARGS=\"--a=1\n# The quote is not closed.":      {"1 a=1 [--a=1]"},
		"KUBELET_EXTRA_ARGS=--labels=a=--b":                           {"1 labels=a=--b [--labels=a=--b]"},

		"[Service]\nEnvironment=\"KUBELET_A=--a=1\" \"KUBELET_B=--b\"":        {"2 a=1 [--a=1]", "2 b=true [--b]"},
		"ExecStart=\nExecStart=/usr/bin/kubelet --a $MORE \\\n# --b \\\n --c": {"2 a=true [--a]", "4 c=true [--c]"},
	} {
		var got []string
		for _, flag := range ParseKubeletFlags(text) {
			got = append(got, fmt.Sprintf("%d %s=%s [%s]", flag.Line, flag.Name, flag.Value, text[flag.Start:flag.End]))
		}
		assert.Equal(t, want, got, text)
	}
}

func TestLastLinesHaveTheCause(t *testing.T) {
	lines := lastLines("starting\nError: unknown flag: --x\n" + strings.Repeat("  --some help\n", 50))
	assert.Equal(t, []string{"Error: unknown flag: --x", "...", "--some help"}, lines[:3])
	assert.Len(t, lines, logLinesKept+2)
	assert.Nil(t, lastLines("\n"))
}
