package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
)

const settingsFile = "/etc/kubeadm-shim/config.yaml"

func TestModes(t *testing.T) {
	onHost(t, oldRelease, func(h *host) {
		assert.Empty(h, h.sh("KUBEADM_SHIM_QUIET=1 kubeadm"+translated).Stderr)

		observed := h.sh("KUBEADM_SHIM_MODE=observe kubeadm init --experimental-upload-certs --experimental-kustomize k")
		assert.Regexp(h, `(?s)would translate: --experimental-upload-certs.*would refuse: --experimental-kustomize.*unknown flag`, observed.Stderr)
		assert.Equal(h, 1, observed.Code)

		strict := h.shim("--mode strict" + translated).Failed("untranslatable")
		assert.Contains(h, strict.Error.Hint, "use certs")
		h.shim("--mode strict certs certificate-key").Succeeded(false)
		assert.Contains(h, h.sh("kubeadm-shim --mode strict --control-plane-endpoint e explain init").OK(), "--control-plane-endpoint=e")

		assert.Equal(h, h.sh("$REAL"+translated).Stdout, h.sh("KUBEADM_SHIM_MODE=off kubeadm"+translated).Stdout)
		assert.Equal(h, "v"+oldRelease, h.shim("--mode off version").Str("kubeadm.version"))
		assert.Contains(h, h.sh("kubeadm __complete certs ''").OK(), "check-expiration")
	})
}

func TestSettings(t *testing.T) {
	onHost(t, newRelease, func(h *host) {
		endpoint := func(env, flags string) string {
			argv := h.sh(env + " kubeadm-shim " + flags + " explain --json init").Reply().Succeeded(false).Argv
			return strings.TrimPrefix(argv[len(argv)-1], "--control-plane-endpoint=")
		}
		h.write(settingsFile, "\uFEFF# Ours.\r\ncontrol_plane_endpoint: file\r\nqiuet: true\r\nlog_file:\r\n")
		assert.Equal(h, "file", endpoint("", ""))
		assert.Equal(h, "env", endpoint("KUBEADM_SHIM_CONTROL_PLANE_ENDPOINT=env", ""))
		assert.Equal(h, "flag", endpoint("KUBEADM_SHIM_CONTROL_PLANE_ENDPOINT=env", "--control-plane-endpoint flag"))
		assert.Equal(h, "init", endpoint("KUBEADM_SHIM_CONFIG=/dev/null", ""))
		out := h.sh("kubeadm init phase certs ca; kubeadm init phase kubeconfig admin; grep server: /etc/kubernetes/admin.conf")
		assert.Contains(h, out.OK(), "https://file:6443")
		assert.Contains(h, out.Stderr, settingsFile+`:3: unknown setting "qiuet"`)

		for damage, want := range map[string]string{
			"echo 'mode: [' >" + settingsFile:    "fix its syntax",
			"echo 'mode: loud' >" + settingsFile: "translate, observe, strict or off",
			"truncate -s 1G " + settingsFile:     "larger than 1 MiB",
			"chmod 666 " + settingsFile:          "can be written by other users",
			"chmod 777 /etc/kubeadm-shim":        "chmod go-w /etc/kubeadm-shim",
		} {
			h.sh("rm -r /etc/kubeadm-shim; mkdir /etc/kubeadm-shim; touch " + settingsFile + "; " + damage).OK()
			assert.Contains(h, h.sh("kubeadm version").Stderr, want)
			h.shim("version").Failed("settings")
			assert.Equal(h, "v"+newRelease, h.sh("KUBEADM_SHIM_MODE=off kubeadm version -o short").OK())
		}
	})
}

func TestCallLog(t *testing.T) {
	onHost(t, newRelease, func(h *host) {
		h.write(settingsFile, "log_file: /var/log/shim.log\n")
		h.write("job.sh", "#!/bin/sh\nkubeadm init --experimental-kustomize k"+secrets+" || true\n")
		h.sh("kubeadm version; KUBEADM_SHIM_MODE=observe ./job.sh; for i in {1..30}; do kubeadm" + translated + " & done; wait").OK()
		log := h.sh("cat /var/log/shim.log").OK()
		assert.NotContains(h, log, shimtest.TokenSecret)
		assert.NotContains(h, log, shimtest.Key)
		lines := strings.Split(log, "\n")
		require.Len(h, lines, 31)
		var entry any
		for i := range lines {
			require.NoError(h, json.Unmarshal([]byte(lines[len(lines)-1-i]), &entry))
		}
		for path, want := range map[string]string{"user": "root", "outcome": "refused", "mode": "observe", "caller.script": h.path("job.sh"), "parent.program": "bash", "args.4": "abcdef.********"} {
			assert.Equal(h, want, shimtest.Dig(entry, path))
		}
		assert.Equal(h, "600", h.sh("stat -c %a /var/log/shim.log").OK())

		h.sh("mkdir -m 777 open; touch target; ln -s $PWD/target open/log; mkfifo fifo").OK()
		for _, path := range []string{"/nowhere/log", "/dev/full", h.path("open/log"), h.path("fifo")} {
			out := h.sh("KUBEADM_SHIM_LOG_FILE=" + path + " kubeadm" + translated)
			assert.Len(h, out.OK(), 64)
			assert.Contains(h, out.Stderr, "the call is not logged")
		}
		h.sh("test ! -s target").OK()
	})
}

func TestOnATerminal(t *testing.T) {
	needTools(t, "script")
	onHost(t, oldRelease, func(h *host) {
		h.write("run", "kubeadm-shim reset >reply; kubeadm-shim init --dry-run --ignore-preflight-errors all --token "+shimtest.Token+" >/dev/null")
		screen := h.sh("(until grep -qs y/N screen; do sleep 0.1; done; echo y) | script -qfec ./run screen").OK()
		assert.Contains(h, screen, "[reset] Stopping the kubelet")
		assert.Contains(h, screen, "Using token: abcdef.********")
		assert.NotContains(h, screen, shimtest.TokenSecret)
		h.sh("cat reply").Reply().Succeeded(true)
	})
}

func TestNodeStatesWithoutACluster(t *testing.T) {
	onHost(t, newRelease, func(h *host) {
		state := func() string { return h.shim("status --json").Str("result.state") }
		h.sh("kubeadm init phase certs ca").OK()
		assert.Equal(h, "absent", state(), "a CA alone may have been put there beforehand")
		h.shim("ensure reset --force").Succeeded(false)
		h.shim("ensure certs").Failed("not_in_cluster")
		assert.False(h, h.shim("ensure init").Failed("preflight").Changed)
		assert.Equal(h, "absent", state())

		h.sh("rm -r /var/lib/kubelet; for phase in certs kubeconfig control-plane; do kubeadm init phase $phase all; done").OK()
		assert.Equal(h, "unknown", state())
		h.shim("ensure init").Failed("unknown_state")
		h.shim("ensure reset --force").Failed("unknown_state")
		h.shim("ensure join a:1").Failed("role_mismatch")

		h.sh("rm /etc/kubernetes/pki/front-proxy-ca.key /etc/kubernetes/manifests/*; mkdir /var/lib/kubelet; touch /var/lib/kubelet/config.yaml").OK()
		certs := h.shim("ensure certs --min-valid 9000h --test").Succeeded(true)
		assert.Equal(h, []any{"front-proxy-client"}, certs.Get("result.certs.external"))
		assert.NotContains(h, certs.Get("result.certs.renewed"), "front-proxy-client")

		h.write("/var/lib/kubeadm-shim/journal.json", `{"format": 3}`)
		assert.Contains(h, h.shim("ensure init").Failed("unknown_state").Error.Message, "newer kubeadm-shim")
	})
}
