package sandbox

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	Main()
	m.Run()
}

func TestCheckoutBelowVarStaysVisible(t *testing.T) {
	if err := Check(); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	top, err := os.MkdirTemp("/var/tmp", "sandbox") //nolint:usetesting // The place is the point.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(top) })
	for _, file := range []string{"checkout/go.mod", "checkout/e2e/a", "bins/b", "other/c"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(top+"/"+file), 0o755))
		require.NoError(t, os.WriteFile(top+"/"+file, nil, 0o644))
	}
	t.Setenv("KUBE_BINS", top+"/bins")
	t.Chdir(top + "/checkout/e2e")

	out, err := Command("sh", "-c", `cd "$0" && echo */*`, top).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, "bins/b checkout/e2e checkout/go.mod\n", string(out))
}
