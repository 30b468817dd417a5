//go:build cluster

package cluster

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
)

// Salt's spellings form a two-node control plane, through the drop-in and as JSON.
func TestHeadline(t *testing.T) {
	onBoth(t, func(t *testing.T, l *lab) {
		cp1, cp2 := l.up("cp1"), l.up("cp2")
		for _, h := range []host{cp1, cp2} {
			h.sh("ln -s ../bin/kubeadm-shim /usr/local/sbin/kubeadm").OK()
		}
		cp1.write("/etc/kubeadm-shim/config.yaml", "control_plane_endpoint: "+endpoint+"\n")
		secrets := " --token " + shimtest.Token + " --certificate-key " + shimtest.Key
		for _, program := range []string{"kubeadm", "kubeadm-shim"} {
			out := cp1.sh(program + " init --experimental-upload-certs --kubernetes-version v" + l.release + secrets)
			hash := cp1.shim("status --json").Str("result.ca_cert_hash")
			joined := cp2.sh(program + " join " + endpoint + " --experimental-control-plane --discovery-token-ca-cert-hash " + hash + secrets)
			if program == "kubeadm" {
				l.keep(l.release, "init", out.OK()+"\n")
				l.keep(l.release, "join", joined.OK()+"\n")
			} else {
				assert.Equal(t, map[string]any{"endpoint": endpoint, "token": shimtest.Token, "ca_cert_hash": hash, "certificate_key": shimtest.Key}, out.Reply().Succeeded(true).Get("result"))
				assert.Equal(t, true, joined.Reply().Succeeded(true).Get("result.control_plane"))
			}
			cp2.ready()
			require.Equal(t, "node/cp1\nnode/cp2", cp1.kubectl("get nodes -l node-role.kubernetes.io/control-plane -o name").OK())

			// The shim has no journal of these nodes.
			cp1.shim("ensure " + l.initArgs()).Succeeded(false)
			cp2.shim("ensure join " + endpoint + " --control-plane").Succeeded(false)
			if program == "kubeadm" {
				cp1.sh("kubeadm token create --ttl 0 --description 'rack 1,  row 2'").OK()
				cp2.record("token-list", "token list")
				cp2.record("token-list-json", "token list -o json")
				cp2.record("token-create", "token create --print-join-command --certificate-key "+shimtest.Key)
				cp2.record("token-delete", "token delete abcdef")
				cp2.record("certs-check-expiration", "certs check-expiration")
				if l.release == newest {
					cp2.record("certs-check-expiration-json", "certs check-expiration -o json")
				}
				cp2.record("certs-renew", "certs renew all")
			}
			l.keep(l.release, "reset", cp2.sh("kubeadm reset --force").OK()+"\n")
			assert.Contains(t, cp1.shim("reset --force").Succeeded(true).Get("result.cleaned"), "/etc/kubernetes/pki")
		}
	})
}

func TestLifeCycle(t *testing.T) {
	onBoth(t, func(t *testing.T, l *lab) {
		cp1, cp2, worker := l.up("cp1"), l.up("cp2"), l.up("worker")
		var shown []string // All that has to be free of secrets.
		assert.Equal(t, "absent", cp1.shim("status --json").Str("result.state"))

		// A stand-in in front of kubeadm records its argument lists.
		for _, h := range []host{cp1, cp2, worker} {
			h.write("/usr/local/sbin/kubeadm", "#!/bin/sh\necho \"$@\" >>/var/log/argv\nexec /usr/bin/kubeadm \"$@\"\n")
			h.sh("chmod +x /usr/local/sbin/kubeadm").OK()
		}
		given := fmt.Sprintf(`{"token": %q, "certificate_key": %q}`, shimtest.Token, shimtest.Key)
		shown = append(shown, cp1.ensure(given, l.initArgs()+" --stdin --upload-certs").Text)
		differs := cp1.shim("ensure " + l.initArgs() + " --service-cidr 10.1.0.0/16").Succeeded(false)
		assert.Equal(t, map[string]any{"setting": "service-cidr", "wanted": "10.1.0.0/16", "actual": "10.96.0.0/12"}, differs.Get("result.differences.0"))

		first := cp1.shim("join-info --control-plane").Succeeded(false)
		assert.Equal(t, shimtest.Token, first.Str("result.token"))
		assert.Equal(t, shimtest.Key, first.Str("result.certificate_key"))
		joined := worker.ensure(cp1.shim("join-info").Text, "join --stdin")
		assert.Empty(t, joined.Translations, "the caller gave no flag")
		shown = append(shown, joined.Text)
		worker.feed(first.Text, "ensure join --stdin --control-plane").Failed("role_mismatch")
		worker.shim("ensure join other:6443 --discovery-token-ca-cert-hash sha256:" + strings.Repeat("0", 64)).Failed("other_cluster")
		worker.shim("ensure " + l.initArgs()).Failed("role_mismatch")
		cp1.shim("ensure reset --force").Failed("last_control_plane")

		t.Log("let the first token and key expire")
		cp1.sh(`export KUBECONFIG=/etc/kubernetes/admin.conf
			for s in $(kubectl -n kube-system get secrets --field-selector type=bootstrap.kubernetes.io/token -o name); do
				kubectl -n kube-system patch $s -p "{\"stringData\": {\"expiration\": \"$(date -u -d '2 seconds' +%FT%TZ)\"}}"
			done`).OK()
		cp1.eventually("! kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system get secrets | grep -E 'bootstrap-token|kubeadm-certs'")
		worker.feed(first.Text, "ensure join --stdin").Succeeded(false)
		second := cp1.shim("join-info --control-plane").Succeeded(true)
		assert.Equal(t, second.Get("result"), cp1.shim("join-info --control-plane").Succeeded(false).Get("result"))

		t.Log("two at once take turns")
		var both sync.WaitGroup
		var outputs [2]shimtest.Output
		cp2.feed(second.Text, "ensure join --stdin --control-plane --test").Succeeded(true)
		for i := range outputs {
			both.Go(func() { outputs[i] = cp2.pipe(second.Text, "kubeadm-shim ensure join --stdin --control-plane") })
		}
		both.Wait()
		a, b := outputs[0].Reply(), outputs[1].Reply()
		b.Succeeded(!a.Succeeded(a.Changed).Changed)
		cp2.feed(second.Text, "ensure join --stdin --control-plane --test").Succeeded(false)

		for h, role := range map[host]string{cp1: "control-plane", cp2: "control-plane", worker: "worker"} {
			status := h.ready()
			assert.Equal(t, role, status.Str("result.role"))
			assert.Equal(t, "v"+l.release, status.Str("result.versions.kubelet"))
			assert.Equal(t, first.Str("result.ca_cert_hash"), status.Str("result.ca_cert_hash"))
			shown = append(shown, a.Text, b.Text, status.Text, h.sh("cat /var/log/argv; grep -r '' /var/lib/kubeadm-shim; rm /usr/local/sbin/kubeadm").OK())
		}
		for _, secret := range []string{shimtest.TokenSecret, shimtest.Key, second.Str("result.token")[7:], second.Str("result.certificate_key")} {
			assert.NotContains(t, strings.Join(shown, "\n"), secret)
		}

		t.Log("renew")
		const serial = "openssl s_client -connect 127.0.0.1:6443 </dev/null 2>/dev/null | openssl x509 -noout -serial"
		old := cp2.sh(serial).OK()
		cp2.shim("ensure certs").Succeeded(false)
		cp2.shim("ensure certs --min-valid 9000h --test").Succeeded(true)
		require.Equal(t, old, cp2.sh(serial).OK())
		renewed := cp2.shim("ensure certs --min-valid 9000h").Succeeded(true)
		assert.NotEqual(t, old, cp2.sh(serial).OK())
		assert.Contains(t, renewed.Get("result.certs.restarted"), "kube-apiserver")
		assert.Equal(t, old, cp2.sh("openssl x509 -noout -serial -in "+renewed.Str("result.certs.backup")+"/pki/apiserver.crt").OK())
		cp2.shim("ensure certs").Succeeded(false)
		assert.False(t, cp2.shim("ensure certs --min-valid 100000h").Failed("ca_expiring").Changed)
		cp1.ready()

		t.Log("a proxy on the API server's port is not health")
		cp2.sh("mv /etc/kubernetes/manifests/kube-apiserver.yaml /etc/kubernetes").OK()
		cp2.eventually("! ss -ltn | grep -q ':6443 '")
		proxied := cp2.sh(`socat TCP-LISTEN:6443,fork,reuseaddr TCP:cp1:6443 >/dev/null 2>&1 & proxy=$!
			until ss -ltn | grep -q ':6443 '; do sleep 0.1; done
			mv /etc/kubernetes/kube-apiserver.yaml /etc/kubernetes/manifests
			kubeadm-shim status --json && code=0 || code=$?
			kill $proxy; exit $code`).Reply().Failed("unhealthy")
		assert.Equal(t, false, proxied.Get("result.healthy"))
		assert.Contains(t, proxied.Error.Message, "held by socat")
		cp2.ready()

		worker.shim("ensure reset").Failed("needs_confirmation")
		worker.ensure("", "reset --force")
		cp2.ensure("", "reset --force")
		cp1.ready()
		cp1.shim("ensure reset --force").Failed("last_control_plane")
		cp1.ensure("", "reset --force --last-control-plane")
	})
}

func TestClusterWithoutEndpoint(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		cp1, other := l.up("cp1"), l.up("other")
		const skipped = "control-plane/scheduler,wait-control-plane" // The latter would wait for the scheduler too.
		cp1.write(configPath, "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nencryptionAlgorithm: ECDSA-P256\nkubernetesVersion: v"+l.release+"\n")
		init := cp1.shim("ensure init --upload-certs --config " + configPath + " --skip-phases " + skipped)
		assert.Contains(t, strings.Join(init.Succeeded(true).Warnings, "\n"), "no second control plane can join")
		assert.Contains(t, cp1.ready().Get("result.components"), map[string]any{"name": "kube-scheduler", "health": "skipped", "detail": "the phase control-plane/scheduler was skipped"})

		cp1.shim("join-info --control-plane").Failed("no_control_plane_endpoint")
		info := cp1.shim("join-info").Text
		assert.False(t, other.feed(info, "ensure join --stdin --control-plane").Failed("no_control_plane_endpoint").Changed)
		other.ensure(info, "join --stdin") // So the hash of the ECDSA CA is right.
	})
}
