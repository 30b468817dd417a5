package configfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// assertRefused checks that err is a refusal whose message or hint has the text.
func assertRefused(t *testing.T, err error, text string) {
	t.Helper()
	var refusal *flagmap.Refusal
	require.ErrorAs(t, err, &refusal)
	said := err.Error()
	for _, problem := range refusal.Problems {
		said += "; " + problem.Hint
	}
	assert.Contains(t, said, text)
}

func TestDryRunFieldIsRefusedWhereTheCommandWouldAct(t *testing.T) {
	const noFlag = "this command has no --dry-run"
	for _, c := range []struct{ release, call, file, want string }{
		// No release has the flag on these commands.
		{"1.29.4", "upgrade node phase preflight", "4 Upgrade node: {dryRun: true}", noFlag},
		{"1.21.2", "join phase control-plane-join update-status", "4 Join dryRun: true", noFlag},
		{"1.18.8", "alpha certs renew all", "4 Init dryRun: true", noFlag},
		{"1.18.8", "alpha selfhosting pivot", "4 Init dryRun: yes", noFlag},

		// A later release has it.
		{"1.22.4", "join", "4 Join dryRun: true", "--dry-run: added in 1.23"},
		{"1.23.5", "reset", "4 Reset dryRun: true", "--dry-run: added in 1.24"},
		{"1.25.3", "init phase certs all", "4 Init dryRun: true", "--dry-run: added in 1.26"},
		{"1.29.4", "init phase certs sa", "4 Init dryRun: true", "--dry-run: added in 1.31"},
	} {
		t.Run(c.release+" "+c.call, func(t *testing.T) {
			out, err := translate(t, c.release, c.call+" --config f", c.file, Options{})
			assertRefused(t, err, c.want)
			assert.Empty(t, out.Args)

			realRun := strings.NewReplacer("true", "false", "yes", "no").Replace(c.file)
			out, err = translate(t, c.release, c.call+" --config f", realRun, Options{})
			require.NoError(t, err, "dryRun: false asks for nothing")
			assert.False(t, out.DryRun)
		})
	}
}

func TestDryRunIsRefusedUntilTheReleaseHasTheFlag(t *testing.T) {
	for _, c := range []struct{ call, file, lastWithout, firstWith string }{
		{"join", "4 Join dryRun: true", "1.22.4", "1.23.5"},
		{"reset", "4 Reset dryRun: true", "1.23.5", "1.24.3"},
		{"init phase control-plane all", "4 Init dryRun: true", "1.21.2", "1.22.4"},
		{"init phase etcd local", "4 Init dryRun: true", "1.25.3", "1.26.0"},
		{"join phase kubelet-start", "4 Join dryRun: true", "1.25.3", "1.26.0"},
		{"init phase certs sa", "4 Init dryRun: true", "1.30.3", "1.31.4"},
	} {
		t.Run(c.call, func(t *testing.T) {
			asFlag := c.call + " --dry-run"
			_, err := translate(t, c.lastWithout, asFlag, "", Options{})
			assertRefused(t, err, "this release would act for real")
			out, err := translate(t, c.firstWith, asFlag, "", Options{})
			require.NoError(t, err)
			assert.Equal(t, strings.Fields(asFlag), out.Args)

			asField := c.call + " --config f"
			_, err = translate(t, c.lastWithout, asField, c.file, Options{})
			assertRefused(t, err, "this release would act for real")
			out, err = translate(t, c.firstWith, asField, c.file, Options{})
			require.NoError(t, err)
			assert.True(t, out.DryRun)
		})
	}
}

func TestDryRunFieldBecomesTheFlag(t *testing.T) {
	for _, c := range []struct{ release, call, file string }{
		{"1.29.4", "init", "4 Init dryRun: true"},
		{"1.29.4", "join", "4 Join dryRun: true"},
		{"1.25.3", "reset", "4 Reset dryRun: true"},
		{"1.29.4", "upgrade apply v1.29.4", "4 Upgrade apply: {dryRun: true}"},
		{"1.29.4", "upgrade node", "4 Upgrade node: {dryRun: true}"},
	} {
		t.Run(c.release+" "+c.call, func(t *testing.T) {
			out, err := translate(t, c.release, c.call+" --config f", c.file, Options{})
			require.NoError(t, err)
			assert.True(t, cmdline.Parse(out.Args).On("dry-run"), "%v", out.Args)
			assert.True(t, out.DryRun)
		})
	}
}

func TestDryRunFlagOfAResetPhaseIsRefused(t *testing.T) {
	_, err := translate(t, "1.25.3", "reset phase cleanup-node --dry-run", "", Options{})
	assertRefused(t, err, "--dry-run: added in 1.26")
}

// A file that is converted by itself has no command line to take the flag.
func TestDryRunFieldIsNotLostInAConversion(t *testing.T) {
	const want = "remove it and pass --dry-run instead"
	for _, short := range []string{"4 Init dryRun: true", "4 Join dryRun: true"} {
		_, err := Convert(table(t, "1.29.4"), "f", []byte(file(short)), Options{})
		assertRefused(t, err, want)
		_, err = translate(t, "1.29.4", "config migrate --old-config f", short, Options{})
		assertRefused(t, err, want)
	}
}

// kubeadm ignores dryRun in v1beta3 and obeys it in v1beta4, so neither keeping nor dropping it is safe.
func TestIgnoredDryRunFieldIsRefusedWhereItWouldTakeEffect(t *testing.T) {
	_, err := Convert(table(t, "1.34.3"), "f", []byte(file("3 Init dryRun: true")), Options{})
	assertRefused(t, err, "dryRun: it is not a field of kubeadm.k8s.io/v1beta3")
}
