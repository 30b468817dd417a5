// Package shimtest builds the shim for tests, runs commands, and reads the result object.
package shimtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

const binaryVar = "KUBEADM_SHIM_TEST_BINARY"

// Secrets for tests to pass in, and then to look for.
const (
	Token       = "abcdef." + TokenSecret
	TokenSecret = "s3cr3t0123456789"
	Key         = "5ec2e700112233445566778899aabbccddeeff00112233445566778899aabbcc"
)

// Main is TestMain for a package that needs the shim.
func Main(m *testing.M) {
	sandbox.Main()
	if Binary() != "" {
		os.Exit(m.Run())
	}
	dir, err := os.MkdirTemp("", "kubeadm-shim-test")
	if err == nil {
		err = os.Chmod(dir, 0o755)
	}
	path := filepath.Join(dir, "kubeadm-shim")
	build := exec.Command("go", "build", "-o", path, repo.Path("cmd", "kubeadm-shim"))
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	code := 1
	if err == nil && build.Run() == nil && os.Setenv(binaryVar, path) == nil {
		code = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// Binary returns the path of the shim.
func Binary() string { return os.Getenv(binaryVar) }

// Lacks ends a test that cannot run here. In CI that is a failure.
func Lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("CI lacks " + what)
	}
	LeaveOut(t, what)
}

// LeaveOut skips a test, and notes why in the file that `make test` prints at its end.
func LeaveOut(t testing.TB, what string) {
	t.Helper()
	if f, err := os.OpenFile(os.Getenv("LEFT_OUT"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		fmt.Fprintln(f, "tests that need "+what)
		_ = f.Close()
	}
	t.Skip("needs " + what)
}

// Output is what a command printed, and how it ended.
type Output struct {
	t              testing.TB
	Stdout, Stderr string
	Code           int
}

// Run runs a command to its end.
func Run(t testing.TB, cmd *exec.Cmd) Output {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		require.NoError(t, err)
	}
	return Output{t, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// OK requires exit code 0, and returns stdout without the white space around it.
func (o Output) OK() string {
	o.t.Helper()
	require.Zero(o.t, o.Code, "stdout:\n%s\nstderr:\n%s", o.Stdout, o.Stderr)
	return strings.TrimSpace(o.Stdout)
}

// A Reply is a result object.
type Reply struct {
	t    testing.TB
	Text string

	OK, Changed    bool
	Comment        string
	Argv, Warnings []string
	Translations   []struct{ Action, From, To string }
	ExitCode       int `json:"exit_code"`
	Stdout, Stderr string
	Error          struct{ Code, Message, Hint string }

	whole any
}

// Reply requires that stdout is exactly one result object, that it fits the published schema and
// the exit code, and that stderr is empty.
func (o Output) Reply() *Reply {
	o.t.Helper()
	r := &Reply{t: o.t, Text: o.Stdout}
	decoder := json.NewDecoder(strings.NewReader(o.Stdout))
	require.NoError(o.t, decoder.Decode(&r.whole), "stdout:\n%s\nstderr:\n%s", o.Stdout, o.Stderr)
	require.ErrorIs(o.t, decoder.Decode(new(any)), io.EOF, "more than one object")
	require.NoError(o.t, validate(r.whole), o.Stdout)
	require.NoError(o.t, json.Unmarshal([]byte(o.Stdout), r))
	require.Empty(o.t, o.Stderr)
	require.Equal(o.t, o.Code, r.ExitCode)
	require.Equal(o.t, o.Code == 0, r.OK)
	return r
}

// Succeeded requires success, with or without a change.
func (r *Reply) Succeeded(changed bool) *Reply {
	r.t.Helper()
	require.True(r.t, r.OK, r.Text)
	require.Equal(r.t, changed, r.Changed, r.Text)
	return r
}

// Failed requires an error with that code, and a hint.
func (r *Reply) Failed(code string) *Reply {
	r.t.Helper()
	require.Equal(r.t, code, r.Error.Code, r.Text)
	require.NotEmpty(r.t, r.Error.Hint, r.Text)
	return r
}

// Get returns the value at a path such as "result.tokens.0.token", or nil.
func (r *Reply) Get(path string) any { return Dig(r.whole, path) }

// Str is Get for a string.
func (r *Reply) Str(path string) string {
	s, _ := r.Get(path).(string)
	return s
}

// Dig returns the value at a dotted path in decoded JSON, or nil.
func Dig(value any, path string) any {
	for name := range strings.SplitSeq(path, ".") {
		list, _ := value.([]any)
		if i, err := strconv.Atoi(name); err == nil && i < len(list) {
			value = list[i]
		} else {
			object, _ := value.(map[string]any)
			value = object[name]
		}
	}
	return value
}
