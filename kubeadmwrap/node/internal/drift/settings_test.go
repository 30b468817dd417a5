package drift

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func container(t *testing.T, fields string) Settings {
	t.Helper()
	s, err := OfPod("spec: {containers: [{name: c, " + fields + "}]}")
	require.NoError(t, err)
	return s
}

func TestSpellingIsNoDifference(t *testing.T) {
	for _, pair := range [][2]string{
		{"command: [c, --a=1, --b]", "command: [c, --b=true], args: [--a=1]"},
		{"resources: {requests: {cpu: 0.5, memory: 1024Mi}}", "resources: {limits: {}, requests: {cpu: 500m, memory: 1Gi}}"},
		{"env: [{name: A, value: a}, {name: B}]", "env: [{name: B}, {value: a, name: A}]"},
		{"volumeMounts: [{mountPath: /a, readOnly: no}]", "volumeMounts: [{mountPath: /a}]"},
		{"ports: [{name: p, containerPort: 1}], probe: {httpGet: {port: p}}", "ports: [{name: p, containerPort: 1}], probe: {httpGet: {port: 1}}"},
	} {
		assert.Empty(t, Compare("c", container(t, pair[0]), container(t, pair[1])), pair)
	}
	written, _ := OfKubelet("syncFrequency: 0s\nlogging: {verbosity: 0}\nshutdownGracePeriod: 1m30s")
	typed, _ := OfKubelet("shutdownGracePeriod: 90s")
	assert.Empty(t, Compare("kubelet", written, typed))
}

func TestEachEditIsASetting(t *testing.T) {
	from := container(t, "command: [c, --a=1, --b=2], image: r/c:v1")
	to := container(t, "command: [c, --a=, --c=3, --c=4], image: r/c:v2, env: [{name: A, value: a}]")
	assert.Equal(t, []Change{
		{"c", "a", "1", `""`}, {"c", "b", "2", ""}, {"c", "c", "", "3 and 4"}, {"c", "env[A]", "", `{"value":"a"}`}, {"c", "image", "r/c:v1", "r/c:v2"},
	}, Compare("c", from, to))
	assert.True(t, to.Keeps(Change{"c", "c", "3", "4"}), "the last value counts")
	assert.False(t, to.Keeps(Change{"c", "c", "4", "3"}))
	assert.Equal(t, from.WithoutVersion().Values[Image], to.WithoutVersion().Values[Image])

	_, err := OfPod("kind: Pod")
	assert.Error(t, err)
}

func TestPatchTestsWhatItTakesOut(t *testing.T) {
	from, to := container(t, "command: [c, --a=1, --b=2]"), container(t, "command: [c, --b=3], resources: {limits: {cpu: 1}}")
	const at = "/spec/containers/0/"
	assert.JSONEq(t, `[
		{"op": "test", "path": "`+at+`command/2", "value": "--b=2"}, {"op": "remove", "path": "`+at+`command/2"},
		{"op": "test", "path": "`+at+`command/1", "value": "--a=1"}, {"op": "remove", "path": "`+at+`command/1"},
		{"op": "add", "path": "`+at+`command/-", "value": "--b=3"},
		{"op": "add", "path": "`+at+`resources", "value": {"limits": {"cpu": 1}}}
	]`, Patch(from, to, Compare("c", from, to)))
}
