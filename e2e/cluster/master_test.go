//go:build cluster

package cluster

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// A master is a Salt master with its default timeouts. It has the file root and the pillar, and nothing is synced.
type master struct {
	host
	bin     string // Salt's programs.
	minions []host
	shown   []string // All that the orchestrations have printed.
}

// master starts one for some nodes. It comes after them, since the first node of a lab has the endpoint.
func (l *lab) master(minions ...host) *master {
	m := &master{host: l.bare("master"), bin: shimtest.SaltDir(l.t)}
	m.sh("install -D " + shimtest.Binary() + " /var/site/kubeadm_shim/files/kubeadm-shim_linux_" + runtime.GOARCH).OK()
	m.write("/var/pillar/top.sls", "base: {'*': [shim]}\n")
	m.setPillar("wait: 10m")
	m.start("file_roots: {base: [/var/site, " + repo.Path("salt") + "]}\npillar_roots: {base: [/var/pillar]}\n")
	m.adopt(minions...)
	return m
}

// masterWithDefaultRoots starts one with an empty /srv of its own.
func (l *lab) masterWithDefaultRoots() *master {
	m := &master{host: l.bare("master"), bin: shimtest.SaltDir(l.t)}
	m.sh("mount -t tmpfs tmpfs /srv").OK()
	m.start("")
	return m
}

func (m *master) start(settings string) {
	m.write("/etc/salt/master", "auto_accept: true\nworker_threads: 3\nenable_fqdns_grains: false\n"+settings)
	m.serve("salt-master", m.bin+"/salt-master")
}

// serve runs a command as a service, which also starts after a reboot.
func (h host) serve(name, command string) {
	h.write("/etc/systemd/system/"+name+".service", "[Unit]\nDefaultDependencies=no\n[Service]\nExecStart="+command+"\nTasksMax=infinity\n[Install]\nWantedBy=multi-user.target\n")
	h.sh("systemctl enable --now " + name).OK()
}

// salt runs a script with Salt's programs, and keeps what it prints.
func (m *master) salt(script string) shimtest.Output {
	m.t.Helper()
	out := m.sh("export PYTHONWARNINGS=ignore PATH=" + m.bin + ":$PATH\n" + script)
	m.shown = append(m.shown, out.Stdout, out.Stderr)
	if !strings.Contains(script, "--out json") {
		m.t.Log(script + "\n" + out.Stdout + out.Stderr)
	}
	return out
}

func (m *master) adopt(minions ...host) {
	for _, h := range minions {
		h.write("/etc/salt/minion", "id: "+h.name+"\nmaster: master\nacceptance_wait_time: 2\nenable_fqdns_grains: false\n")
		h.serve("salt-minion", m.bin+"/salt-minion")
		m.minions = append(m.minions, h)
	}
	for _, h := range minions {
		m.eventually(m.bin + "/salt " + h.name + " test.ping | grep True")
	}
}

// forCgroupV1 are the lines of kubeadm_shim:cluster that the lab needs.
var forCgroupV1 = []string{
	"init: {ignore_preflight_errors: " + cgroupCheck + "}",
	"join: {ignore_preflight_errors: " + cgroupCheck + "}",
	"upgrade: {ignore_preflight_errors: " + cgroupCheck + "}",
}

// setPillar takes the lines of kubeadm_shim:cluster.
func (m *master) setPillar(lines ...string) {
	cluster := strings.ReplaceAll("\n"+strings.Join(slices.Concat(lines, forCgroupV1), "\n"), "\n", "\n    ")
	m.write("/var/pillar/shim.sls", "kubeadm_shim:\n  settings: {log_file: /var/log/shim.log}\n  cluster:"+cluster+"\n")
}

// hook makes an SLS that runs a command.
func (m *master) hook(name, command string) {
	m.write("/var/site/"+name+".sls", fmt.Sprintf("%s:\n  cmd.run:\n    - name: %q\n", name, command))
}

// An orchestration is what one has reported.
type orchestration struct {
	changed []string // The ids of the steps that changed something or would, in their order.
	failed  string
	text    string
}

func (m *master) orchestrate(args string) (o orchestration) {
	m.t.Helper()
	out := m.salt("salt-run --out json state.orchestrate kubeadm_shim.orch." + args)
	byID, _ := shimtest.Dig(decode(m.t, out.Stdout), "data.master_master").(map[string]any)
	require.NotEmpty(m.t, byID, out.Stdout)
	steps := make([]map[string]any, len(byID))
	for _, step := range byID {
		steps[int(shimtest.Dig(step, "__run_num__").(float64))] = step.(map[string]any)
	}
	for _, step := range steps {
		switch {
		case step["result"] == false:
			o.failed += fmt.Sprintln(step)
		case step["result"] == nil || len(step["changes"].(map[string]any)) > 0:
			o.changed = append(o.changed, step["__id__"].(string))
		}
	}
	o.text = out.Stdout
	m.t.Log("orch."+args, o.changed)
	assert.Equal(m.t, o.failed != "", out.Code != 0, "the exit code")
	return o
}

func (m *master) succeeds(args string) orchestration {
	m.t.Helper()
	o := m.orchestrate(args)
	require.Empty(m.t, o.failed)
	return o
}

// converges requires that a test names the steps that the run then takes, and that afterwards a test finds nothing to do.
func (m *master) converges(args string, want ...string) {
	m.t.Helper()
	tested := m.succeeds(args + " test=True").changed
	changed := m.succeeds(args).changed
	assert.Subset(m.t, changed, want)
	assert.Equal(m.t, withoutWaits(tested), withoutWaits(changed))
	assert.Empty(m.t, m.succeeds(args+" test=True").changed)
}

// withoutWaits leaves out the steps that only look.
func withoutWaits(steps []string) []string {
	return slices.DeleteFunc(slices.Clone(steps), func(id string) bool {
		return strings.HasPrefix(id, "ready ") || strings.HasPrefix(id, "test the ")
	})
}

// refuses requires that a test and a run both end before their first step, and returns why.
func (m *master) refuses(args string) (why string) {
	m.t.Helper()
	for _, test := range []string{" test=True", ""} {
		o := m.orchestrate(args + test)
		require.Contains(m.t, o.failed, "Refused")
		require.Empty(m.t, o.changed)
		why = o.failed
	}
	return why
}

// hasShownNoSecret searches the output and the logs for the tokens and the certificate key of a control plane.
func (m *master) hasShownNoSecret(cp host) {
	m.t.Helper()
	secrets := strings.Fields(cp.sh("cat /run/kubeadm-shim/certificate-key; echo; kubeadm token list -o json | jq -r .token | cut -d. -f2").OK())
	require.GreaterOrEqual(m.t, len(secrets), 2)
	shown := strings.Join(m.shown, "\n")
	for _, h := range append(m.minions, m.host) {
		shown += h.sh("cat /var/log/salt/* /var/log/shim.log 2>/dev/null || true").Stdout
	}
	for _, secret := range secrets {
		assert.False(m.t, strings.Contains(shown, secret), "a secret is shown")
	}
}

// listen writes the master's events to a file.
func (m *master) listen() {
	m.serve("salt-events", `/bin/sh -c "exec `+m.bin+`/salt-run state.event >>/var/log/salt/events"`)
}

// hasKeptToItself searches the job cache, the events, the file roots' caches, the logs and all output for a secret of the pillar's.
func (m *master) hasKeptToItself(secret string) {
	m.t.Helper()
	require.Greater(m.t, len(secret), 20)
	m.sh("grep -q state.apply /var/log/salt/events; grep -qr state.apply /var/cache/salt/master/jobs").OK()
	assert.NotContains(m.t, strings.Join(m.shown, "\n"), secret)
	search := "grep -rlsF -e '" + secret + "' /var/log/salt /var/log/shim.log /var/cache/salt/master/jobs /var/cache/salt/minion /var/lib/kubeadm-shim/transcripts || true"
	for _, h := range append(m.minions, m.host) {
		assert.Empty(m.t, h.sh(search).OK())
	}
}

// nodes returns each Node's name, status, roles and version.
func (h host) nodes() string {
	return h.kubectl(`get nodes --no-headers | awk '{print $1, $2, $3, $5}' | xargs`).OK()
}
