package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

const oldPlaybook = `#!/bin/bash -e
cat >kubeadm.yaml <<END
apiVersion: kubeadm.k8s.io/v1beta1
kind: ClusterConfiguration
dns:
  type: CoreDNS
apiServer:
  extraArgs:
    insecure-port: "0"
    profiling: "false"
END
kubeadm init --config kubeadm.yaml --dry-run \
  --experimental-upload-certs --skip-preflight-checks
kubeadm alpha phase certs ca
kubeadm alpha phase controlplane apiserver --config kubeadm.yaml
kubeadm alpha phase etcd local --experimental-patches .
kubeadm config images list --feature-gates IPv6DualStack=true --experimental-output json
kubeadm alpha certs certificate-key | grep -xE '[0-9a-f]{64}'
`

func TestWhatCheckFixesRunsOnPlainKubeadm(t *testing.T) {
	for _, release := range []string{oldRelease, newRelease} {
		t.Run(release, func(t *testing.T) {
			onHost(t, release, func(h *host) {
				h.write("work/old.sh", oldPlaybook)
				const plain = "PATH=${PATH#*:} work/old.sh"
				assert.NotZero(h, h.sh("chmod 750 work/old.sh; cp -r work copy; "+plain).Code)
				diff := h.sh("kubeadm-shim check --diff work")
				assert.Equal(h, []any{1, oldPlaybook}, []any{diff.Code, h.sh("cat work/old.sh").Stdout})
				h.write("diff", diff.Stdout)

				assert.Equal(h, []any{"work/old.sh"}, h.shim("check --fix --format json work").Succeeded(true).Get("result.fixed"))
				assert.Empty(h, h.shim("check --fix --strict --format json work").Succeeded(false).Get("result.findings"))
				assert.Equal(h, "750 work/old.sh", h.sh("patch -s copy/old.sh diff; cmp work/old.sh copy/old.sh; find work -type f -printf '%m %p'").OK())
				out := h.sh(plain)
				assert.NotContains(h, out.Stderr, "unknown field")
				out.OK()
				h.sh("grep -e --profiling=false /etc/kubernetes/manifests/kube-apiserver.yaml").OK()
			})
		})
	}
}

func TestCheckFormatsAndExitCodes(t *testing.T) {
	onHost(t, noKubeadm, func(h *host) {
		report, err := sarif.FromString(h.sh("kubeadm-shim check --to 1.34 --format sarif " + repo.Path("cmd/kubeadm-shim/internal/scan/testdata/repo")).Stdout)
		require.NoError(h, err)
		// The library validates its own rendering, in which what is absent comes out empty and not as the schema's default.
		run := report.Runs[0]
		run.Language = "en-US"
		run.Tool.Driver.Language = "en-US"
		run.NewlineSequences = []string{"\r\n", "\n"}
		require.NoError(h, report.Validate())
		assert.Greater(h, len(run.Results), 30)

		h.write("work/a.sh", "kubeadm alpha certs renew all\n")
		for args, code := range map[string]int{"--to 1.19": 0, "--to 1.20": 0, "--to 1.20 --strict": 1, "--to 1.21": 1, "": 127, "--to 1.21 missing": 125} {
			assert.Equal(h, code, h.sh("kubeadm-shim check work "+args).Code, args)
			assert.Equal(h, code, h.shim("check --format json work "+args).ExitCode, args)
		}
	})
}

func TestCheckIsSafeOnOddFiles(t *testing.T) {
	onHost(t, noKubeadm, func(h *host) {
		h.sh(`mkdir /var/repo; cd /var/repo; printf 'kubeadm init $(\033[2J)\nkubeadm alpha certs renew all\n' >$'a\n\033.sh'
			printf 'apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\napiServer:\n  extraArgs:\n  - {name: basic-auth-file, value: "\\e\\x9b"}\n' >k.yaml`).OK()
		for _, args := range []string{"check --to 1.34 .", "check --to 1.34 --format json .", "explain --to 1.34 init --config k.yaml"} {
			out := h.sh("cd /var/repo; kubeadm-shim " + args + " 2>&1").Stdout
			assert.Contains(h, out, "basic-auth-file")
			assert.False(h, strings.ContainsAny(out, "\x1b\u009b"), out)
		}

		h.sh(`mkdir /var/wide; printf 'kubeadm version' | iconv -t UTF-16 >/var/wide/a.sh; kubeadm-shim check --to 1.34 /var/wide`).OK()
		h.shim("check --to 1.34 --strict --format json /var/wide").Failed("findings")
	})
}

func TestFixKeepsExtendedAttributes(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.sh")
	require.NoError(t, os.WriteFile(file, []byte("kubeadm alpha certs renew all\n"), 0o600))
	if unix.Setxattr(file, "user.origin", []byte("site"), 0) != nil {
		shimtest.LeaveOut(t, "a temporary directory with extended attributes")
	}
	assert.Contains(t, shimtest.Run(t, exec.Command(shimtest.Binary(), "check", "--to", "1.34", "--fix", file)).OK(), "fixed")
	value := make([]byte, 4)
	_, err := unix.Getxattr(file, "user.origin", value)
	require.NoError(t, err)
	assert.Equal(t, "site", string(value))
}

func TestSARIFSuitsCodeScanning(t *testing.T) {
	dir := t.TempDir()
	result := func(script string) any {
		cmd := exec.Command("sh", "-c", "mkdir -p .git src; cd src; "+script+" >a.sh; "+shimtest.Binary()+" check --to 1.34 --format sarif $PWD/a.sh")
		cmd.Dir = dir
		var report any
		require.NoError(t, json.Unmarshal([]byte(shimtest.Run(t, cmd).Stdout), &report))
		for _, field := range []string{"shortDescription", "fullDescription", "help"} {
			assert.NotEmpty(t, shimtest.Dig(report, "runs.0.tool.driver.rules.0."+field+".text"))
		}
		return shimtest.Dig(report, "runs.0.results.0")
	}
	first, moved := result("echo kubeadm alpha certs renew all"), result(`printf '\n\nkubeadm alpha certs renew all'`)
	assert.Equal(t, "src/a.sh", shimtest.Dig(first, "locations.0.physicalLocation.artifactLocation.uri"))
	assert.NotEmpty(t, shimtest.Dig(first, "partialFingerprints"))
	assert.Equal(t, shimtest.Dig(first, "partialFingerprints"), shimtest.Dig(moved, "partialFingerprints"))
}
