package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
)

// Each case is one wish, as the command line and as `call` spell it.
func TestBothEntrancesCheckAlike(t *testing.T) {
	const key = shimtest.Key
	onHost(t, newRelease, func(h *host) {
		for _, c := range []struct {
			line, call string
			code       string // A wish that passes the checks ends in not_in_cluster on this empty host.
			// What the message and the hint say together at each entrance.
			lineSays, callSays string
		}{
			{"ensure certs --min-valid 0", "ensure_certs min_valid=0", "usage", "--min-valid is not positive", "min_valid is not positive"},
			{"ensure certs --min-valid -1h", "ensure_certs min_valid=-1h", "usage", "--min-valid is negative", "min_valid is negative"},
			{"ensure certs --min-valid soon", "ensure_certs min_valid=soon", "usage", "--min-valid 30d", "min_valid=30d"},
			{"ensure certs --min-valid 1h", "ensure_certs min_valid=1h", "not_in_cluster", "", ""},
			{"ensure certs", "ensure_certs min_valid=None", "not_in_cluster", "", ""},

			{"ensure upgrade", "ensure_upgrade", "usage", "ensure upgrade needs --to", "ensure_upgrade needs version"},
			{"ensure upgrade --to=", "ensure_upgrade version=", "usage", "--to v1.37.2", "version=v1.37.2"},
			{"ensure upgrade --to new", "ensure_upgrade version=new", "usage", `--to "new" is not a version`, `version "new" is not a version`},
			{"ensure upgrade --to 1.34", "ensure_upgrade version=1.34", "not_in_cluster", "", ""},

			{"join-info --ttl 1ms", "join_info ttl=1ms", "usage", "--ttl is shorter than a second", "ttl is shorter than a second"},
			{"join-info --ttl -1h", "join_info ttl=-1h", "usage", "--ttl is negative", "ttl is negative"},
			{"join-info --ttl 0", "join_info ttl=0", "not_in_cluster", "", ""},
			{"join-info --certificate-key " + key, "join_info certificate_key=" + key, "usage", "pass --control-plane", "pass control_plane=True"},
			{
				`join-info --stdin <<<'{"certificate_key": "` + key + `"}'`, `join_info --stdin <<<'{"certificate_key": "` + key + `", "control_plane": false}'`,
				"usage", "pass --control-plane", "pass control_plane=True",
			},
			{"join-info --control-plane --certificate-key " + key, "join_info control_plane=True certificate_key=" + key, "not_in_cluster", "", ""},
			{"join-info --ttl 1h", `join_info --stdin <<<'{"control_plane": false, "ttl": 3600, "certificate_key": ""}'`, "not_in_cluster", "", ""},

			{"status --json --wait -1s", "status wait=-1s", "usage", "--wait is negative", "wait is negative"},
			{"status --json --wait soon", "status wait=soon", "usage", "--wait is not a duration", "wait is not a duration"},
			{"status --json --wait 1s", "status wait=1s", "not_in_cluster", "", ""},

			{
				`ensure join --stdin <<<'{"endpoint": "--dry-run"}'`, `ensure_join --stdin <<<'{"join_info": {"endpoint": "--dry-run"}}'`,
				"usage", "the endpoint in --stdin starts with a dash", "the endpoint in join_info starts with a dash",
			},
		} {
			for args, says := range map[string]string{c.line: c.lineSays, "call " + c.call: c.callSays} {
				r := h.shim(args).Failed(c.code)
				assert.Contains(h, r.Error.Message+"; "+r.Error.Hint, says, args)
				assert.NotContains(h, r.Text, key, args)
			}
		}
	})
}

func TestBothEntrancesGiveTheSameStatus(t *testing.T) {
	onHost(t, newRelease, func(h *host) {
		assert.Equal(h, h.shim("status --json").Succeeded(false).Text, h.shim("call status").Succeeded(false).Text)

		// Only the command fails for a broken node. The orchestrations have to read its status.
		h.sh("for phase in certs kubeconfig; do kubeadm init phase $phase all; done").OK()
		line := h.shim("status --json")
		call := h.shim("call status").Succeeded(false)
		assert.Equal(h, 1, line.ExitCode)
		assert.Equal(h, false, call.Get("result.healthy"))
		assert.Equal(h, line.Get("result"), call.Get("result"))
		assert.Equal(h, line.Warnings, call.Warnings)
	})
}

func TestBothEntrancesPlanTheSameJoin(t *testing.T) {
	hash := "sha256:" + strings.Repeat("0", 64)
	info := `{"endpoint": "a.example:6443", "token": "` + shimtest.Token + `", "ca_cert_hash": "` + hash + `", "certificate_key": "` + shimtest.Key + `", "token_expires": null}`
	onHost(t, newRelease, func(h *host) {
		for _, c := range []struct {
			line, call string
			role       string
		}{
			{"--control-plane", "control_plane=True", "control-plane"},
			{"", "control_plane=False", "worker"},
			{"b.example:6443 --control-plane", "api_server_endpoint=b.example:6443 control_plane=True", "control-plane"},
		} {
			line := h.shim("ensure join --test --stdin " + c.line + " <<<'" + info + "'").Succeeded(true)
			call := h.shim("call ensure_join test=True --stdin " + c.call + ` <<<'{"join_info": ` + info + "}'").Succeeded(true)
			assert.Equal(h, line.Get("result"), call.Get("result"))
			assert.ElementsMatch(h, line.Translations, call.Translations)
			for _, r := range []*shimtest.Reply{line, call} {
				assert.Contains(h, r.Comment, c.role)
				warnsOfUnusedKey := strings.Contains(strings.Join(r.Warnings, "\n"), "so this is a worker's join")
				assert.Equal(h, c.role == "worker", warnsOfUnusedKey, r.Text)
				assert.Equal(h, strings.Contains(c.line, "b.example"), !strings.Contains(r.Text, "a.example"), r.Text)
			}
		}
	})
}
