package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

// The program in docs/library.md is built as a module outside the checkout.
func TestTheLibraryFromAnotherModule(t *testing.T) {
	const module, programVar = "github.com/kubeadmshim/kubeadm-shim", "LIBRARY_USER"
	if !sandbox.Inside() {
		dir := t.TempDir()
		sums, err := os.ReadFile(repo.Path("go.sum"))
		require.NoError(t, err)
		for name, text := range map[string]string{
			"go.mod":  fmt.Sprintf("module user\ngo 1.25.0\nrequire %s v0.0.0\nreplace %[1]s => %s\n", module, repo.Path()),
			"go.sum":  string(sums),
			"main.go": shimtest.CodeBlocks(t, "docs/library.md", "go")[0],
		} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		}
		shimtest.Run(t, exec.Command("go", "build", "-C", dir, "-mod=mod", "-o", "user")).OK()
		require.NoError(t, os.Setenv(programVar, filepath.Join(dir, "user"))) //nolint:usetesting // t.Setenv forbids t.Parallel.
	}
	onHost(t, oldRelease, func(h *host) {
		assert.Regexp(h, `^--experimental-upload-certs -> --upload-certs \(removed in 1.16\)\nk8s.example:6443 sha256:\w{64}$`, h.sh(os.Getenv(programVar)).OK())
	})
}
