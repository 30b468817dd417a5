package textdiff

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestUnified(t *testing.T) {
	require.Equal(t, "--- a\n+++ b\n@@ -2,4 +2,4 @@\n 2\n 3\n 4\n-5\n\\ No newline at end of file\n+five\n", Unified("a", "1\n2\n3\n4\n5", "b", "1\n2\n3\n4\nfive\n"))
	require.Equal(t, "--- a\n+++ b\n@@ -0,0 +1,1 @@\n+x\n", Unified("a", "", "b", "x\n"))
}

func TestPatchAppliesIt(t *testing.T) {
	if _, err := exec.LookPath("patch"); err != nil {
		t.Skip("needs patch")
	}
	random, file := rand.New(rand.NewPCG(1, 2)), t.TempDir()+"/f"
	for range 30 {
		var before, after string
		for range 60 {
			line := fmt.Sprintln(random.IntN(9))
			if random.IntN(12) != 0 {
				before += line
			}
			if random.IntN(12) != 0 {
				after += line
			}
		}
		require.NoError(t, os.WriteFile(file, []byte(before), 0o600))
		patch := exec.Command("patch", "--fuzz=0", file)
		patch.Stdin = strings.NewReader(Unified("a", before, "b", after))
		require.NoError(t, patch.Run())
		got, err := os.ReadFile(file)
		require.NoError(t, err)
		require.Equal(t, after, string(got))
	}
}
