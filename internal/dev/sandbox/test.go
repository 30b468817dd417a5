package sandbox

import (
	"os"
	"strings"
	"testing"
)

// Enter reports whether a test runs on a throwaway host. If it does not, Enter runs it again on one,
// and the caller has only to return. The package's TestMain has to call Main.
func Enter(t *testing.T) bool {
	t.Helper()
	if Inside() {
		return true
	}
	if err := Check(); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	out, err := Command("/proc/1/exe", "-test.v", "-test.run=^"+t.Name()+"$").CombinedOutput()
	t.Logf("%s", out)
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Fatal("it failed on the throwaway host: ", err)
	}
	return false
}
