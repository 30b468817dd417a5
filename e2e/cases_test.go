package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

// A reportedCase is drawn from a public bug report. Its files are written, setup runs on plain
// kubeadm, command runs through the drop-in, and verify sees $RC, the files $OUT and $ERR, and
// testdata/checks.sh. Its reference is what one would run on plain kubeadm instead.
type reportedCase struct {
	ID, Kubeadm, Setup, Command, Verify string
	Files                               map[string]string
}

func TestReportedCases(t *testing.T) {
	if !sandbox.Inside() {
		t.Parallel()
	}
	needTools(t, "openssl", "python3")
	checks, err := os.ReadFile("testdata/checks.sh")
	require.NoError(t, err)
	for _, file := range []string{"testdata/commands.yaml", "testdata/configs.yaml"} {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		var cases []reportedCase
		require.NoError(t, yaml.Unmarshal(text, &cases))
		for _, c := range cases {
			t.Run(c.ID, func(t *testing.T) {
				needProgram(t, c.Kubeadm, "kubelet")
				onHost(t, c.Kubeadm, func(h *host) {
					for name, text := range c.Files {
						h.write("work/"+name, text)
					}
					h.write("setup", c.Setup)
					h.write("command", c.Command)
					h.write("verify", string(checks)+c.Verify)
					h.sh(`export CASE=$PWD OUT=$PWD/out ERR=$PWD/err RC=0 plain=${PATH#*:}
						state() { find . /etc/kubernetes /var/lib -type f -exec cksum {} + 2>/dev/null | sort; }
						cd work
						inputs=$(find . -type f)
						PATH=$plain bash -e ../setup >../setup.log 2>&1
						state >../state.before; sums=$(cksum /dev/null $inputs)
						bash -e ../command >$OUT 2>$ERR || RC=$?
						state >../state.after; test "$sums" = "$(cksum /dev/null $inputs)"
						PATH=$plain bash -e ../verify || { cat $ERR >&2; exit 1; }`).OK()
				})
			})
		}
	}
}
