//go:build cluster

package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInterruptedInit(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		cp := l.up("cp1")
		args := l.initArgs() + " --upload-certs"
		requireWhole := func() {
			t.Helper()
			cp.ready()
			cp.kubectl("-n kube-system get configmap/kubeadm-config daemonset/kube-proxy deployment/coredns secret/kubeadm-certs").OK()
			cp.shim("ensure " + args).Succeeded(false)
			cp.shim("ensure reset --force").Succeeded(true)
		}
		for _, marker := range []string{`Generating "front-proxy-ca"`, `^\[kubelet-start\]`, `^\[wait-control-plane\]`, `^\[upload-config\]`, `^\[bootstrap-token\]`} {
			t.Log("killed at", marker)
			cp.interrupt("", args, marker, true)
			assert.Equal(t, "partial", cp.shim("status --json").Str("result.state"))
			if marker == `^\[wait-control-plane\]` {
				cp.shim("ensure " + args + " --service-cidr 10.1.0.0/16").Failed("partial")
			}
			if again := cp.shim("ensure " + args); again.OK {
				again.Succeeded(true)
			} else { // It was killed between a key and its certificate.
				require.Contains(t, again.Error.Hint, "--reset-partial", again.Text)
				t.Log("refused:", again.Error.Message)
				cp.shim("ensure " + args + " --reset-partial").Succeeded(true)
			}
			requireWhole()
		}

		t.Log("the shim alone is killed: kubeadm keeps the lock and finishes")
		cp.interrupt("", args, `^\[certs\]`, false)
		cp.shim("ensure " + args).Succeeded(false)
		requireWhole()

		t.Log("plain kubeadm is killed: its settings are not known")
		cp.sh(`kubeadm ` + args + ` >/run/init.log 2>&1 & until grep -qs wait-control-plane /run/init.log; do sleep 0.05; done; kill -KILL $!`).OK()
		cp.eventually("curl -sfk https://127.0.0.1:6443/healthz")
		assert.Contains(t, cp.shim("ensure "+args).Failed("partial").Error.Hint, "--reset-partial")
		cp.shim("ensure " + args + " --reset-partial").Succeeded(true)
		requireWhole()
	})
}

func TestInterruptedJoinAndCerts(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		cp1 := l.up("cp1")
		cp1.shim("ensure " + l.initArgs()).Succeeded(true)
		info := cp1.shim("join-info --control-plane").Text
		for _, c := range []struct{ name, args, marker string }{
			{"before", "join --stdin --control-plane", `Starting the kubelet`},
			{"after", "join --stdin --control-plane", `Creating static Pod manifest for "etcd"`},
			{"worker", "join --stdin", `Starting the kubelet`},
		} {
			t.Log(c.name, "killed at", c.marker)
			h := l.up(c.name)
			h.interrupt(info, c.args, c.marker, true)
			assert.Equal(t, "partial", h.shim("status --json").Str("result.state"))
			h.feed(info, "ensure "+c.args).Succeeded(true)
			h.ready()
			h.feed(info, "ensure "+c.args).Succeeded(false)
			h.sh("test ! -e /etc/kubernetes/bootstrap-kubelet.conf; kubeadm upgrade node --dry-run").OK()
			if c.name != "worker" {
				h.sh("curl -s http://127.0.0.1:2381/metrics | grep -x 'etcd_server_is_learner 0'").OK()
				cp1.kubectl("get nodes -l node-role.kubernetes.io/control-plane -o name | grep " + c.name).OK()
				h.shim("ensure reset --force").Succeeded(true)
				cp1.ready()
			}
		}

		t.Log("certs killed before the restarts")
		const started = "for p in kube-apiserver kube-controller kube-scheduler; do pgrep -x $p; done"
		before := cp1.sh(started).OK()
		cp1.interrupt("", "certs --min-valid 9000h", `renew admin.conf`, true)
		require.Equal(t, before, cp1.sh(started).OK())
		cp1.shim("ensure certs --test").Succeeded(true)
		assert.Contains(t, cp1.shim("ensure certs").Succeeded(true).Get("result.certs.restarted"), "kube-apiserver")
		cp1.sh("for pid in " + "$(echo '" + before + "'); do test ! -e /proc/$pid; done").OK()
		cp1.shim("ensure certs").Succeeded(false)
		cp1.ready()
	})
}
