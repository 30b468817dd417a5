//go:build cluster

// Package cluster tests the shim on real clusters, which e2e/lab makes on this machine.
package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/golden"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

func TestMain(m *testing.M) { shimtest.Main(m) }

const endpoint = "cluster.lab:6443" // The lab's first node.

// The releases on which most tests run.
const (
	oldest   = "1.23.5"
	previous = "1.36.3"
	newest   = "1.37.2"

	ofTheReleasedShims = "1.34.3" // The newest that they ran on.
)

// onNewest runs a test on the release on which most run.
func onNewest(t *testing.T, test func(*testing.T, *lab)) { onEach(t, test, newest) }

// onBoth runs a test on an old and a new release, each in a lab of its own.
func onBoth(t *testing.T, test func(*testing.T, *lab)) { onEach(t, test, oldest, newest) }

func onEach(t *testing.T, test func(*testing.T, *lab), releases ...string) {
	t.Parallel()
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			test(t, newLab(t, release))
		})
	}
}

type lab struct {
	t            testing.TB
	dir, release string

	domain        string // What the names of the Nodes have after those of the hosts.
	needsCgroupV2 bool   // A release from 1.35 on has been installed.
}

func newLab(t testing.TB, release string) *lab {
	dir, err := os.MkdirTemp("", "lab") //nolint:usetesting // KEEP=1 leaves the lab up after the test.
	require.NoError(t, err)
	l := &lab{t: t, dir: dir, release: release}
	if out := l.run("", "check"); out.Code != 0 {
		_ = os.Remove(dir)
		shimtest.Lacks(t, "a lab, and "+strings.TrimSpace(strings.TrimPrefix(out.Stderr, "lab: ")))
	}
	t.Cleanup(func() {
		if t.Failed() && os.Getenv("KEEP") != "" {
			t.Logf("the lab is kept; remove it with: LAB_DIR=%s e2e/lab/lab down", dir)
			return
		}
		l.run("", "down").OK()
	})
	return l
}

func (l *lab) command(args ...string) *exec.Cmd {
	cmd := exec.Command(repo.Path("e2e", "lab", "lab"), args...)
	cmd.Env = append(os.Environ(), "LAB_DIR="+l.dir)
	return cmd
}

func (l *lab) run(stdin string, args ...string) shimtest.Output {
	l.t.Helper()
	cmd := l.command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	return shimtest.Run(l.t, cmd)
}

// A host is one node of a lab.
type host struct {
	*lab
	name string
}

func (h host) nodeName() string { return h.name + h.domain }

// bare starts a node that has Kubernetes and no shim.
func (l *lab) bare(name string) host {
	l.t.Helper()
	l.run("", "up", name, l.release).OK()
	h := host{l, name}
	h.allowCgroupV1(l.release)
	return h
}

// install gives the node the programs and the images of a release.
func (h host) install(release string) {
	h.t.Helper()
	h.run("", "install", h.name, release).OK()
	h.allowCgroupV1(release)
}

// allowCgroupV1 lets a release from 1.35 on run in the lab. An inherited cluster has the kubelet's part of that in its own files.
func (h host) allowCgroupV1(release string) {
	if release < "1.35" {
		return
	}
	h.needsCgroupV2 = true
	if h.domain == "" {
		h.write("/etc/systemd/system/kubelet.service.d/30-cgroup.conf", "[Service]\nExecStart=\nExecStart=/usr/bin/kubelet --fail-cgroupv1=false "+
			"$KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS\n")
		h.sh("systemctl daemon-reload").OK()
	}
}

// cgroupCheck is the preflight check that fails there.
const cgroupCheck = "SystemVerification"

var checksTheSystem = regexp.MustCompile(`(kubeadm|kubeadm-shim|ensure|--test) (init|join|upgrade)\b( phase| plan|-info)?`)

// onCgroupV1 adds the flag without which kubeadm's preflight fails there, unless the script has its own.
func (l *lab) onCgroupV1(script string) string {
	if !l.needsCgroupV2 || strings.Contains(script, "--ignore-preflight-errors") {
		return script
	}
	return checksTheSystem.ReplaceAllStringFunc(script, func(call string) string {
		if checksTheSystem.FindStringSubmatch(call)[3] != "" {
			return call
		}
		return call + " --ignore-preflight-errors=" + cgroupCheck
	})
}

// up starts a node that has the shim under its own name.
func (l *lab) up(name string) host {
	h := l.bare(name)
	h.sh("install " + shimtest.Binary() + " /usr/local/bin/kubeadm-shim").OK()
	return h
}

func (h host) pipe(stdin, script string) shimtest.Output {
	h.t.Helper()
	return h.run(stdin, "exec", h.name, "bash", "-ec", h.onCgroupV1(script))
}

func (h host) sh(script string) shimtest.Output {
	h.t.Helper()
	return h.pipe("", script)
}

func (h host) write(path, text string) {
	h.t.Helper()
	h.pipe(text, "mkdir -p "+filepath.Dir(path)+" && cat >"+path).OK()
}

func (h host) shim(args string) *shimtest.Reply {
	h.t.Helper()
	return h.feed("", args)
}

func (h host) feed(stdin, args string) *shimtest.Reply {
	h.t.Helper()
	return h.pipe(stdin, "kubeadm-shim "+args).Reply()
}

func (h host) kubectl(args string) shimtest.Output {
	h.t.Helper()
	return h.sh("kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 20s " + args)
}

func (h host) ready() *shimtest.Reply {
	h.t.Helper()
	return h.shim("status --json --wait 6m").Succeeded(false)
}

func (h host) eventually(script string) {
	h.t.Helper()
	require.EventuallyWithT(h.t, func(c *assert.CollectT) {
		out := h.sh(script)
		assert.Zero(c, out.Code, "%s\n%s%s", script, out.Stdout, out.Stderr)
	}, 5*time.Minute, time.Second)
}

const snapshot = "find /etc/kubernetes /var/lib/kubeadm-shim /var/backups -type f -exec cksum {} + 2>/dev/null | sort"

// refuses requires that a goal fails with the code, under --test too, and changes nothing.
func (h host) refuses(stdin, args, code string) *shimtest.Reply {
	h.t.Helper()
	before := h.sh(snapshot).Stdout
	h.feed(stdin, "ensure --test "+args).Failed(code)
	reply := h.feed(stdin, "ensure "+args).Failed(code)
	require.False(h.t, reply.Changed)
	require.Equal(h.t, before, h.sh(snapshot).Stdout, "a refusal changed files")
	return reply
}

// ensure takes a goal through its whole promise: --test sees the change and makes none, the run
// makes it, and afterwards neither sees one.
func (h host) ensure(stdin, args string) *shimtest.Reply {
	h.t.Helper()
	before := h.sh(snapshot).Stdout
	h.feed(stdin, "ensure --test "+args).Succeeded(true)
	require.Equal(h.t, before, h.sh(snapshot).Stdout, "--test changed files")
	reply := h.feed(stdin, "ensure "+args).Succeeded(true)
	h.feed(stdin, "ensure "+args+" --test").Succeeded(false)
	require.Empty(h.t, h.feed(stdin, "ensure "+args).Succeeded(false).Get("result.differences"))
	return reply
}

func (l *lab) initArgs() string {
	return "init --kubernetes-version v" + l.release + " --control-plane-endpoint " + endpoint
}

// interrupt starts `ensure`, and when its transcript shows the marker, kills the shim and, if
// asked, its kubeadm.
func (h host) interrupt(stdin, args, marker string, kubeadmToo bool) {
	h.t.Helper()
	require.True(h.t, h.tryToInterrupt(stdin, args, marker, kubeadmToo), "the goal had finished before it was killed at %q", marker)
}

// tryToInterrupt reports whether the shim was killed. One that ends first has to succeed.
func (h host) tryToInterrupt(stdin, args, marker string, kubeadmToo bool) bool {
	h.t.Helper()
	victims := "$shim"
	if kubeadmToo {
		victims += " $(cat /proc/$shim/task/*/children)"
	}
	return h.pipe(stdin, `rm -rf /var/lib/kubeadm-shim/transcripts
		kubeadm-shim ensure `+args+` <&0 >/run/interrupted.json & shim=$!
		until grep -qsE '`+marker+`' /var/lib/kubeadm-shim/transcripts/* || ! kill -0 $shim; do
			sleep 0.02
		done
		kill -KILL `+victims+` || true
		wait $shim || case $? in
			137) echo killed ;;
			*) cat /run/interrupted.json; exit 1 ;;
		esac`).OK() == "killed"
}

// record saves what plain kubeadm prints as a fixture, under `make record`.
func (h host) record(name, args string) {
	h.t.Helper()
	if golden.Updating() {
		release := strings.TrimPrefix(h.sh("/usr/bin/kubeadm version -o short").OK(), "v")
		h.keep(release, name, h.sh("/usr/bin/kubeadm "+args).OK()+"\n")
	}
}

func (l *lab) keep(release, name, stdout string) {
	if golden.Updating() {
		path := repo.Path("fixtures", release, "output", name+".txt")
		require.NoError(l.t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(l.t, os.WriteFile(path, []byte(stdout), 0o644))
	}
}

// settled waits until a control plane is ready, and the cluster has all four of its static pods.
func (h host) settled() {
	h.t.Helper()
	name := h.ready().Str("result.name")
	h.eventually("kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system wait --for condition=Ready --timeout 10s " +
		"pod/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler}-" + name)
}

// keepsAnswering waits until a control plane's API server has been ready for twenty seconds on end.
func (h host) keepsAnswering() {
	h.t.Helper()
	h.eventually("for i in {1..20}; do curl -fsk -m 5 https://localhost:6443/readyz; sleep 1; done")
}

// kill ends the node as a power cut would.
func (h host) kill() {
	h.t.Helper()
	h.run("", "kill", h.name).OK()
}

// reboot cuts the node's power, and starts it again from its disk.
func (h host) reboot() {
	h.t.Helper()
	h.run("", "reboot", h.name).OK()
}
