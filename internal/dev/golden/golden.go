// Package golden compares generated text with a file of the checkout.
package golden

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// Updating reports whether this run is to write the files, as `make generate` and `make record` ask.
func Updating() bool { return os.Getenv("UPDATE") != "" }

// Check fails the test unless the file, named from the top of the checkout, holds the text.
func Check(t *testing.T, name, text string) {
	t.Helper()
	path := repo.Path(name)
	if Updating() {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, text, string(got), "%s is out of date: run `make generate`", name)
}
