package shimtest

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// SaltDir returns the directory of Salt's programs. Without Salt the test is left out, in CI too.
func SaltDir(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath("salt-call")
	if err != nil {
		LeaveOut(t, "real Salt (salt-call on PATH)")
	}
	return filepath.Dir(path)
}
