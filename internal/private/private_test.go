package private

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func tree(t *testing.T, script string) string {
	dir := t.TempDir()
	cmd := exec.Command("sh", "-ec", "umask 022; chmod 700 . ..; "+script)
	cmd.Dir = dir
	require.NoError(t, cmd.Run())
	return dir
}

func TestCheck(t *testing.T) {
	dir := tree(t, `mkdir own open sticky; touch own/f open/f sticky/f loose; chmod 777 open; chmod 1777 sticky; chmod 664 loose
		ln -s own/f good; ln -s open/f bad; ln -s ../own open/link; ln -s loop loop`)
	for path, culprit := range map[string]string{"own/f": "", "good": "", "sticky/f": "", "loose": "loose", "bad": "open", "open/link/f": "open", "sticky": "sticky"} {
		var untrusted *Error
		if err := Check(dir + "/" + path); culprit == "" {
			assert.NoError(t, err)
		} else if assert.ErrorAs(t, err, &untrusted) {
			assert.Contains(t, untrusted.Path, "/"+culprit)
		}
	}
	assert.ErrorContains(t, Check(dir+"/loop"), "too many levels")
	if os.Chown(dir+"/own", 12345, 0) == nil {
		assert.ErrorContains(t, Check(dir+"/good"), "belongs to user 12345")
	}
}

func TestInRootStaysInside(t *testing.T) {
	root := tree(t, "mkdir etc; touch etc/passwd; ln -s /etc/passwd abs; ln -s ../../../../etc up")
	for _, path := range []string{"abs", "/up/passwd", "../etc/passwd"} {
		got, err := InRoot(root, path)
		require.NoError(t, err)
		assert.Equal(t, root+"/etc/passwd", got)
	}
}
