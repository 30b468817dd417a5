//go:build cluster

package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
)

const exportPath = "/run/export.yaml"

// exports requires that the export is the whole configuration, and returns it.
func (h host) exports() string {
	h.t.Helper()
	config := h.sh("kubeadm-shim export | tee " + exportPath).Stdout
	assert.Equal(h.t, []any{}, h.shim("ensure config --prune --config "+exportPath).Succeeded(false).Get("result.config.changes"))
	assert.Equal(h.t, config, h.shim("call export").Succeeded(false).Str("result.output"))
	return config
}

// inheritedAlone is one control plane of the inherited cluster, or on the oldest release what that can have of it.
func (l *lab) inheritedAlone() host {
	if l.release != oldest {
		return l.inherited(1, 0)[0]
	}
	cp1 := l.up("cp1")
	cp1.placeSiteFiles()
	config, _, _ := strings.Cut(l.livedInConfig(endpoint), "  extraEnvs:")
	cp1.write(configPath, config+"networking: {serviceSubnet: 10.200.0.0/16}\n---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nskipPhases: [addon/kube-proxy]\n")
	cp1.sh("kubeadm-shim --quiet convert " + configPath + " >" + convertedPath + "; kubeadm init --config " + convertedPath).OK()
	cp1.settled()
	return cp1
}

func TestExportFoundsTheSameCluster(t *testing.T) {
	onBoth(t, func(t *testing.T, l *lab) {
		cp1 := l.inheritedAlone()
		config := cp1.exports()
		t.Log(config)
		assert.NotContains(t, config, "an-open-secret")
		assert.Contains(t, config, "#   "+encryptionPath)
		files := cp1.sh("kubeadm-shim status --json | jq -r '.result.files[].path' | tar -cP -T - /etc/default | base64").OK()
		cp1.kill()

		bare := l.up("cp2")
		bare.pipe(files, "base64 -d | tar -xP; sed -i '/cluster.lab/d' /etc/hosts; echo $(ip -4 -o addr show scope global | awk '{print $4; exit}' | cut -d/ -f1) cluster.lab >>/etc/hosts").OK()
		bare.write(configPath, config)
		if l.release != oldest {
			bare.refuses("", "init --config "+configPath, "usage")
		}
		bare.write(configPath, strings.ReplaceAll(config, "<stored>", "an-open-secret"))
		bare.shim("ensure init --config " + configPath).Succeeded(true)
		assert.Equal(t, config, bare.exports())
	})
}

// audits requires that a read of a resource comes to the audit log.
func (h host) audits(resource string) {
	h.t.Helper()
	h.eventually(": >" + auditLog + "; kubectl --kubeconfig /etc/kubernetes/admin.conf get " + resource + " && sleep 1 && grep -q '/default/" + resource + "' " + auditLog)
}

func TestNamedFiles(t *testing.T) {
	const policy, source = "/etc/audit-policy.yaml", "/run/policy.yaml"
	rules := func(resource string) string {
		return "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, resources: [{resources: [secrets, " + resource + "]}]}]\n"
	}
	onNewest(t, func(t *testing.T, l *lab) {
		cp1 := l.inherited(1, 0)[0]
		isLoaded := func() string {
			return cp1.sh("kubeadm-shim status --json | jq '.result.files[] | select(.path == \"" + policy + "\") | .loaded'").OK()
		}
		t.Log("an edit from before the shim came has no way back, and passes its trial")
		cp1.write(policy, rules("pods"))
		assert.Equal(t, "false", isLoaded())
		cp1.refuses("", "certs --min-valid 9000h", "drift")
		cp1.ensure("", "config")
		cp1.audits("pods")

		ways := []func(text string) string{
			func(text string) string {
				cp1.write(source, text)
				return "config --file " + policy + "=" + source
			},
			func(text string) string {
				cp1.write(policy, text)
				return "config"
			},
		}
		for i, edit := range ways {
			resources := [][]string{{"services", "endpoints"}, {"configmaps", "serviceaccounts"}}[i]
			done := cp1.ensure("", edit(rules(resources[0])))
			assert.Equal(t, "true", isLoaded())
			cp1.audits(resources[0])

			failed := cp1.shim("ensure " + edit("kind: Broken\n")).Failed("trial_failed")
			assert.Equal(t, rules(resources[0]), cp1.sh("cat "+policy).Stdout)
			cp1.audits(resources[0])
			assert.NotContains(t, done.Text+failed.Text+cp1.sh("cat /var/lib/kubeadm-shim/transcripts/*").OK(), "level: Metadata")
			if i == 1 {
				assert.Equal(t, "kind: Broken", cp1.sh("cat "+failed.Str("result.backup")+policy).OK())
			}

			call := edit(rules(resources[1]))
			cp1.interrupt("", call, "Waiting for kube-apiserver to come back", false)
			cp1.shim("ensure " + call).Succeeded(true)
			cp1.audits(resources[1])
		}

		t.Log("a certificate that the API server reads again needs no restart")
		cp1.sh("openssl req -x509 -key " + siteDir + "/sni.key -subj /CN=" + sniName + " -out " + siteDir + "/sni.crt").OK()
		cp1.eventually("kubeadm-shim status --json | jq -e 'all(.result.files[]; .loaded)'")
		cp1.shim("ensure config").Succeeded(false)
		cp1.isAsInherited()
	})
}

func TestChangeThatLocksOutIsUndone(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		cp1 := l.inherited(1, 0)[0]
		assert.Contains(t, cp1.refuses("", "config --merge --apiserver-extra-args service-account-issuer=https://new.example", "immutable").Error.Hint, "beside the old")
		for flag, lost := range map[string]string{"authorization-mode=RBAC": "kubelet", "api-audiences=other": "token from before"} {
			assert.Contains(t, cp1.shim("ensure config --merge --apiserver-extra-args "+flag).Failed("rolled_back").Error.Message, lost)
			cp1.ready()
		}
		cp1.shim("ensure config --merge --apiserver-extra-args enable-admission-plugins=AlwaysDeny").Failed("trial_failed") // It denies the server's own first writes.

		cp1.write(configPath, fragment("", "serverTLSBootstrap: true"))
		next := fmt.Sprint(cp1.shim("ensure config --merge --config " + configPath).Succeeded(true).Get("result.next_steps"))
		_, approve, found := strings.Cut(next, "`kubectl certificate approve csr-")
		require.True(t, found, next)
		assert.Contains(t, fmt.Sprint(cp1.ready().Warnings), "csr-"+approve[:5])
		cp1.kubectl("certificate approve csr-" + approve[:5]).OK()
		cp1.eventually("kubeadm-shim status --json | jq -e '.ok and (.warnings | all(test(\"serving\") | not))'")
	})
}

// issuer serves what an API server asks of https://id.example, and prints a token of it.
const issuer = `mkdir -p /var/tmp/id/.well-known; cd /var/tmp/id
b64() { basenc --base64url -w0 | tr -d =; }
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=id.example -addext subjectAltName=DNS:id.example -keyout key -out /etc/ssl/certs/id.pem 2>/dev/null
n=$(openssl rsa -in key -noout -modulus | cut -d= -f2 | basenc -d --base16 | b64)
echo '{"keys": [{"kty": "RSA", "alg": "RS256", "e": "AQAB", "n": "'$n'"}]}' >keys
echo '{"issuer": "https://id.example", "jwks_uri": "https://id.example/keys"}' >.well-known/openid-configuration
echo 127.0.0.1 id.example >>/etc/hosts
systemd-run -q -p DefaultDependencies=no --same-dir openssl s_server -quiet -WWW -accept 127.0.0.1:443 -key key -cert /etc/ssl/certs/id.pem
signed=$(printf '{"alg": "RS256"}' | b64).$(printf '{"iss": "https://id.example", "aud": "kubernetes", "sub": "bob", "exp": 4000000000}' | b64)
echo $signed.$(printf %s $signed | openssl dgst -sha256 -sign key | b64)`

func TestTakingOver(t *testing.T) {
	onNewest(t, func(t *testing.T, l *lab) {
		cp1 := l.inherited(1, 0)[0]
		token := cp1.sh(issuer).OK()
		for _, block := range shimtest.CodeBlocks(t, "docs/taking-over.md", "sh") {
			cp1.sh("mkdir -p /var/tmp/work; cd /var/tmp/work\n" + block).OK()
		}
		cp1.audits("configmaps")
		cp1.eventually("curl -sk -H 'Authorization: Bearer " + token + "' https://127.0.0.1:6443/api/v1/pods | grep -q oidc:bob")
		cp1.sh("kubectl --kubeconfig /var/tmp/work/alice.conf get pods").OK()
		cp1.exports()
	})
}
