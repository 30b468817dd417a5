package shimtest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// ReleasedCommits returns the commits of released.txt, each by its first seven digits.
func ReleasedCommits(t testing.TB) []string {
	t.Helper()
	text, err := os.ReadFile(repo.Path("released.txt"))
	require.NoError(t, err)
	var commits []string
	for line := range strings.Lines(string(text)) {
		hash, _, _ := strings.Cut(line, "#")
		hash = strings.TrimSpace(hash)
		if hash != "" {
			require.Len(t, hash, 40, "released.txt takes full hashes")
			commits = append(commits, hash[:7])
		}
	}
	require.NotEmpty(t, commits, "released.txt names no commit")
	return commits
}

// Released returns the path of the shim as a commit built it. It is built once for a run of tests.
func Released(t testing.TB, commit string) string {
	t.Helper()
	return filepath.Join(ReleasedTree(t, commit), "bin", "kubeadm-shim")
}

var buildingRelease sync.Mutex

// ReleasedTree returns a directory with the files of a commit, and its shim under bin.
// A test on a throwaway host calls it before it goes there, and then again to get the path.
func ReleasedTree(t testing.TB, commit string) string {
	t.Helper()
	buildingRelease.Lock()
	defer buildingRelease.Unlock()

	tree := filepath.Join(filepath.Dir(Binary()), "released-"+commit) // Main removes it with today's shim.
	binary := filepath.Join(tree, "bin", "kubeadm-shim")
	if _, err := os.Stat(binary); err == nil {
		return tree
	}
	archive := Run(t, exec.Command("git", "-C", repo.Path(), "archive", commit))
	if archive.Code != 0 {
		Lacks(t, "the commit "+commit+" (git fetch --unshallow)")
	}
	require.NoError(t, os.MkdirAll(tree, 0o755))
	unpack := exec.Command("tar", "-x", "-C", tree)
	unpack.Stdin = bytes.NewBufferString(archive.Stdout)
	Run(t, unpack).OK()

	build := exec.Command("go", "-C", tree, "build", "-trimpath", "-buildvcs=false", "-o", binary, "./cmd/kubeadm-shim")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	Run(t, build).OK()
	return tree
}
