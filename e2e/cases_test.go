package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

// A reportedCase is a call that went wrong for somebody. Its files are written, setup runs on plain
// kubeadm, command runs, and verify sees $RC, the files $OUT and $ERR, and the functions of
// testdata/checks.sh and testdata/starts.sh. Its reference is what one would run on plain kubeadm instead.
type reportedCase struct {
	ID                     string
	Kubeadm, Etcd          string // Releases. Only a case that starts etcd names one.
	Files                  map[string]string
	Setup, Command, Verify string
	PassesRaw              bool `yaml:"passes_raw"` // The command needs no drop-in.
}

func TestReportedCases(t *testing.T) {
	onEveryCase(t, func(h *host, c reportedCase) {
		c.run(h, "$PATH").OK()
	})
}

// A case that plain kubeadm passes shows nothing about translation, so it has to say that it does.
func TestReportedCasesOnPlainKubeadm(t *testing.T) {
	onEveryCase(t, func(h *host, c reportedCase) {
		verdict := c.run(h, "$PLAIN_PATH")
		if c.PassesRaw {
			verdict.OK()
			return
		}
		require.NotZero(h, verdict.Code, "plain kubeadm passes: make verify stricter, or set passes_raw")
	})
}

// onEveryCase calls work for each case, on a host of its own.
func onEveryCase(t *testing.T, work func(*host, reportedCase)) {
	if !sandbox.Inside() {
		t.Parallel()
	}
	needTools(t, "openssl", "python3")
	for _, file := range []string{"commands.yaml", "configs.yaml", "components.yaml"} {
		var cases []reportedCase
		require.NoError(t, yaml.Unmarshal([]byte(readTestdata(t, file)), &cases))
		for _, c := range cases {
			t.Run(c.ID, func(t *testing.T) {
				needProgram(t, c.Kubeadm, "kubelet")
				if c.Etcd != "" {
					needEtcd(t, c.Etcd)
				}
				onHost(t, c.Kubeadm, func(h *host) { work(h, c) })
			})
		}
	}
}

func readTestdata(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(text)
}

const caseEnvironment = `
	export CASE=$PWD OUT=$PWD/out ERR=$PWD/err
	PLAIN_PATH=${PATH#*:}
	cd work
`

// run runs the case with that PATH for its command, and returns the outcome of verify alone.
// A setup that fails, or a command that hangs or changes one of the case's files, fails the test.
func (c reportedCase) run(h *host, commandPath string) shimtest.Output {
	h.Helper()
	for name, text := range c.Files {
		h.write("work/"+name, text)
	}
	if c.Etcd != "" {
		require.NoError(h, os.Symlink(needEtcd(h.T, c.Etcd)+"/etcd", h.path("fake/etcd")))
	}
	h.write("setup", c.Setup)
	h.write("command", c.Command)
	h.write("verify", readTestdata(h.T, "checks.sh")+readTestdata(h.T, "starts.sh")+c.Verify)

	h.sh(caseEnvironment + `
		state() { find . /etc/kubernetes /var/lib -type f -exec cksum {} + 2>/dev/null | sort; }
		inputs=$(find . -type f)
		PATH=$PLAIN_PATH bash -e ../setup >../setup.log 2>&1 || { cat ../setup.log; exit 1; }
		state >../state.before
		sums=$(cksum /dev/null $inputs)
		RC=0
		PATH=` + commandPath + ` timeout 300 bash -e ../command >$OUT 2>$ERR || RC=$?
		echo $RC >../rc
		state >../state.after
		[ $RC != 124 ] || { echo "the command hangs"; exit 1; }
		[ "$sums" = "$(cksum /dev/null $inputs)" ] || { echo "the command changed an input file"; exit 1; }`).OK()

	return h.sh(caseEnvironment + `
		export RC=$(cat ../rc)
		PATH=$PLAIN_PATH bash -e ../verify && exit
		echo "the command exited $RC" >&2
		tail -v -n 20 $ERR $(ls ../*.log | grep -v /setup.log) >&2
		exit 1`)
}
