//go:build cluster

package cluster

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// The two masterless Salts of a minion, by their config directories.
const (
	stockSalt = "stock" // Salt's own module, with the drop-in on PATH.
	ourSalt   = "ours"
)

// minion starts a node that has the shim, the drop-in and both Salts.
func (l *lab) minion(name string) host {
	h := l.up(name)
	for salt, roots := range map[string]string{stockSalt: "/var/sls", ourSalt: "/var/sls, " + repo.Path("salt")} {
		h.write("/etc/"+salt+"/minion", fmt.Sprintf("id: %s\nfile_client: local\nroot_dir: /var/%s\nuse_superseded: [module.run]\nenable_fqdns_grains: false\nfile_roots: {base: [%s]}\n", name, salt, roots))
	}
	h.sh("ln -s ../bin/kubeadm-shim /usr/local/sbin/kubeadm").OK()
	h.salt(ourSalt, "saltutil.sync_all").OK()
	return h
}

func (h host) salt(which, args string) shimtest.Output {
	h.t.Helper()
	return h.sh("cd /var/root; " + shimtest.SaltDir(h.t) + "/salt-call -c /etc/" + which + " --retcode-passthrough --out json " + args)
}

func decode(t testing.TB, text string) (value any) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// apply applies a file with one state, and returns that state's result.
func (h host) apply(which, sls, args string) map[string]any {
	h.t.Helper()
	h.write("/var/sls/one.sls", sls)
	out := h.salt(which, "state.apply one "+args)
	states, _ := shimtest.Dig(decode(h.t, out.Stdout), "local").(map[string]any)
	require.Len(h.t, states, 1, out.Stdout)
	for _, state := range states {
		return state.(map[string]any)
	}
	return nil
}

func requireState(t testing.TB, state map[string]any, result any, changed bool) {
	t.Helper()
	require.Equal(t, result, state["result"], state)
	require.Equal(t, changed, len(state["changes"].(map[string]any)) > 0, state)
}

const (
	firstState = `first:
  module.run:
    - kubeadm.init:
      - apiserver_cert_extra_sans: {{ endpoint }}
      - control_plane_endpoint: {{ endpoint }}
      - upload_certs: True
      - ignore_preflight_errors: "True"
      - token: {{ token }}
      - token_ttl: 24h
      - certificate_key: {{ key }}
`
	othersState = `others:
  module.run:
    - kubeadm.join:
      - api_server_endpoint: "{{ endpoint }}:6443"
      - apiserver_bind_port: 6443
      - discovery_token_unsafe_skip_ca_verification: True
      - ignore_preflight_errors: True
      - control_plane: True
      - token: {{ token }}
      - certificate_key: {{ key }}
`
	fromPillar = "{% set endpoint, token, key = pillar.endpoint, pillar.token, pillar.key %}\n"
	pillar     = `pillar='{"endpoint": "cluster.lab", "token": "` + shimtest.Token + `", "key": "` + shimtest.Key + `"}'`
)

func TestSaltBuildsAControlPlane(t *testing.T) {
	shimtest.SaltDir(t)
	onBoth(t, func(t *testing.T, l *lab) {
		cp1, cp2 := l.minion("cp1"), l.minion("cp2")
		stock := strings.NewReplacer("      - control_plane_endpoint: {{ endpoint }}\n", "", "upload_certs", "experimental_upload_certs", "- control_plane:", "- experimental_control_plane:")
		for _, which := range []string{ourSalt, stockSalt} {
			first, others := firstState, othersState
			if l.needsCgroupV2 {
				onCgroupV1 := strings.NewReplacer(`errors: "True"`, "errors: "+cgroupCheck, "errors: True", "errors: "+cgroupCheck)
				first = onCgroupV1.Replace(first)
				others = onCgroupV1.Replace(others)
			}
			if which == stockSalt {
				first = stock.Replace(first)
				others = stock.Replace(others)
				cp1.write("/etc/kubeadm-shim/config.yaml", "control_plane_endpoint: "+endpoint+"\n")
			}
			requireState(t, cp1.apply(which, fromPillar+first, pillar), true, true)
			requireState(t, cp2.apply(which, fromPillar+others, pillar), true, true)
			assert.Equal(t, "control-plane", cp2.ready().Str("result.role"))
			require.Equal(t, "node/cp1\nnode/cp2", cp1.kubectl("get nodes -l node-role.kubernetes.io/control-plane -o name").OK())

			const stateful = "reset:\n  cmd.run:\n    - name: kubeadm-shim ensure reset --force\n    - stateful:\n      - test_name: kubeadm-shim ensure --test reset --force\n"
			const state = "gone:\n  kubeadm.reset:\n    - force: True\n    - last_control_plane: True\n"
			for _, step := range []struct {
				host
				which, sls string
			}{{cp2, stockSalt, stateful}, {cp1, ourSalt, state}} {
				requireState(t, step.apply(step.which, step.sls, "test=True"), nil, true)
				requireState(t, step.apply(step.which, step.sls, ""), true, true)
				requireState(t, step.apply(step.which, step.sls, ""), true, false)
				requireState(t, step.apply(step.which, step.sls, "test=True"), true, false)
			}
		}
	})
}
