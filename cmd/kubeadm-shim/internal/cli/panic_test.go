package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/settings"
)

const secretInPanic = "a secret of no known shape"

// panicking is a reader, and a value to encode.
type panicking struct{}

func (panicking) Read([]byte) (int, error)     { panic(secretInPanic) }
func (panicking) MarshalJSON() ([]byte, error) { panic(secretInPanic) }

func useEmptySettings(t *testing.T) {
	t.Setenv(settings.EnvPrefix+"CONFIG", filepath.Join(t.TempDir(), "none.yaml"))
	t.Setenv(settings.EnvPrefix+"KUBEADM", filepath.Join(t.TempDir(), "none"))
}

// runPanicking runs a call whose stdin panics, with this result already in the reply.
func runPanicking(t *testing.T, call string, result any) (stdout, stderr string) {
	useEmptySettings(t)
	create := func() *os.File {
		f, err := os.CreateTemp(t.TempDir(), "")
		require.NoError(t, err)
		t.Cleanup(func() { _ = f.Close() })
		return f
	}
	read := func(f *os.File) string {
		text, err := os.ReadFile(f.Name())
		require.NoError(t, err)
		assert.NotContains(t, string(text), secretInPanic)
		return string(text)
	}
	a := &app{args: strings.Fields(call), stdin: panicking{}, stdout: create(), stderr: create(), reply: newReply(), format: formatJSON}
	a.reply.Result = result
	assert.Equal(t, 125, a.runToEnd())
	return read(a.stdout), read(a.stderr)
}

func TestAPanicEndsInOneObject(t *testing.T) {
	for call, result := range map[string]any{
		"call version --stdin":                              nil,
		"explain --json --to 1.34 init --config /dev/stdin": nil,
		"--no-such-flag":                                    panicking{},
	} {
		stdout, stderr := runPanicking(t, call, result)
		var r reply
		require.NoError(t, json.Unmarshal([]byte(stdout), &r), call)
		assert.False(t, r.OK)
		assert.Equal(t, 125, r.ExitCode)
		assert.Equal(t, errInternal, r.Error.Code)
		assert.Contains(t, r.Error.Message, "panic with a value of type string")
		assert.Empty(t, stderr)
	}
}

func TestAPanicInACommandThatPrintsText(t *testing.T) {
	stdout, stderr := runPanicking(t, "convert --to 1.34 -", nil)
	assert.Empty(t, stdout)
	assert.Contains(t, stderr, "kubeadm-shim: internal error: ")
}

// failsOnce is a stderr whose first write panics.
type failsOnce struct {
	text   strings.Builder
	failed bool
}

func (f *failsOnce) Write(p []byte) (int, error) {
	if !f.failed {
		f.failed = true
		return int(p[2*len(p)]), nil
	}
	return f.text.Write(p)
}

func TestAPanicInTheDropIn(t *testing.T) {
	useEmptySettings(t) // The warning about the missing file is the first write.
	stderr := &failsOnce{}
	assert.Equal(t, 125, dropIn(stderr, []string{"version"}))
	assert.Regexp(t, `^kubeadm-shim: internal error: runtime error: index out of range .*panic_test.go:\d+\)\n  hint: .*MODE=off.*\n$`, stderr.text.String())
}
