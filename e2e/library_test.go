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
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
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

func TestTypedCallsOfTheLibrary(t *testing.T) {
	onEveryRelease(t, func(h *host) {
		client, ctx := kubeadmwrap.Client{Path: h.bins + "/kubeadm"}, h.Context()
		version, err := client.Version(ctx)
		require.NoError(h, err)
		assert.Equal(h, "v"+h.release, version.Version)
		assert.Regexp(h, `^go1\.`, version.GoVersion)

		token, err := client.GenerateToken(ctx)
		require.NoError(h, err)
		assert.Regexp(h, `^\w{6}\.\w{16}$`, token.Token)

		key, err := client.GenerateCertificateKey(ctx)
		require.NoError(h, err)
		assert.Regexp(h, `^[0-9a-f]{64}$`, key.CertificateKey)

		wanted := kubeadmwrap.ImageOptions{KubernetesVersion: "v" + h.release, ImageRepository: "m.example"}
		listed, err := client.ListImages(ctx, wanted)
		require.NoError(h, err)
		assert.Contains(h, listed.Images, "m.example/kube-proxy:v"+h.release)

		if h.minor() <= 30 { // Later releases pull without crictl.
			h.write("fake/crictl", "#!/bin/sh\n")
			require.NoError(h, os.Setenv("PATH", h.path("fake")+":"+systemPath)) //nolint:usetesting // This process runs one test.
			wanted.ExtraArgs = []string{"--cri-socket", "unix:///run/containerd/containerd.sock"}
			pulled, err := client.PullImages(ctx, wanted)
			require.NoError(h, err)
			assert.Equal(h, listed.Images, pulled.Images)
		}

		upgrade := kubeadmwrap.UpgradeOptions{DryRun: true}
		if h.minor() >= 35 { // It checks the machine and the runtime.
			upgrade.ExtraArgs = []string{"--ignore-preflight-errors=all"}
		}
		_, err = client.UpgradeNode(ctx, upgrade)
		if h.minor() >= 32 { // Its dry run makes up a cluster.
			require.NoError(h, err)
			return
		}
		var failure *kubeadmwrap.Error
		require.ErrorAs(h, err, &failure)
		assert.Equal(h, []string{"upgrade", "node", "--dry-run"}, failure.Result.Args)
		assert.Regexp(h, `(admin|kubelet)\.conf`, failure.Result.Stderr, "kubeadm took the call, and found no cluster")
	})
}
