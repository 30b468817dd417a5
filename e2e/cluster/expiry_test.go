//go:build cluster

package cluster

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A timeMachine signs a cluster's certificates anew, so that they ended yesterday.
type timeMachine struct {
	t   testing.TB
	cas []tls.Certificate

	agedCAs map[string][]byte // If it is not nil, the CAs end too. Each has one certificate, by its key.
}

func (h host) timeMachine() (m timeMachine) {
	m.t = h.t
	for _, name := range []string{"ca", "front-proxy-ca", "etcd/ca"} {
		pair := []byte(h.sh("cat /etc/kubernetes/pki/" + name + ".{crt,key}").OK())
		ca, err := tls.X509KeyPair(pair, pair)
		require.NoError(h.t, err)
		m.cas = append(m.cas, ca)
	}
	return m
}

// age returns a text with each leaf certificate in it expired, those in a kubeconfig too.
func (m timeMachine) age(text string) string {
	text = regexp.MustCompile(`(client-certificate|certificate-authority)-data: \S+`).ReplaceAllStringFunc(text, func(field string) string {
		name, value, _ := strings.Cut(field, " ")
		cert, err := base64.StdEncoding.DecodeString(value)
		require.NoError(m.t, err)
		return name + " " + base64.StdEncoding.EncodeToString([]byte(m.age(string(cert))))
	})
	return regexp.MustCompile(`(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n`).ReplaceAllStringFunc(text, func(old string) string {
		block, _ := pem.Decode([]byte(old))
		cert, err := x509.ParseCertificate(block.Bytes)
		require.NoError(m.t, err)
		if aged := m.agedCAs[string(cert.RawSubjectPublicKeyInfo)]; aged != nil {
			return string(pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: aged}))
		}
		for _, ca := range m.cas {
			if (!cert.IsCA || m.agedCAs != nil) && cert.CheckSignatureFrom(ca.Leaf) == nil {
				cert.NotBefore = time.Now().AddDate(-1, 0, -1)
				cert.NotAfter = time.Now().AddDate(0, 0, -1)
				block.Bytes, err = x509.CreateCertificate(rand.Reader, cert, ca.Leaf, cert.PublicKey, ca.PrivateKey)
				require.NoError(m.t, err)
				if cert.IsCA {
					m.agedCAs[string(cert.RawSubjectPublicKeyInfo)] = block.Bytes
				}
				break
			}
		}
		return string(pem.EncodeToMemory(block))
	})
}

func (m timeMachine) expire(h host) {
	for file := range strings.FieldsSeq(h.sh(`find /etc/kubernetes /var/lib/kubelet/pki -type f -regex '.*\.\(crt\|pem\|conf\)'`).OK()) {
		h.write(file, m.age(h.sh("cat "+file).Stdout))
	}
}

func TestExpiredCluster(t *testing.T) {
	onEach(t, func(t *testing.T, l *lab) {
		cp1, worker := l.withWorker()
		cp1.runsNewPod("before", worker)
		const container = crictl + "ps -q --name '^idle$'"
		running := worker.sh(container).OK()
		require.NotEmpty(t, running)

		m := cp1.timeMachine()
		cp1.halt()
		worker.sh("systemctl stop kubelet").OK()
		for _, h := range []host{cp1, worker} {
			m.expire(h)
			h.sh("systemctl start kubelet").OK()
			h.eventually("journalctl -u kubelet | grep -q 'bootstrap-kubelet.conf: no such file'")
		}
		assert.Contains(t, worker.refuses("", "certs", "unhealthy").Error.Hint, "ensure certs --stdin")

		expired := cp1.runbook("The certificates have expired")
		cp1.shim("ensure certs --test").Succeeded(true)
		cp1.hasShownNoKey(expired.changes(0, cp1).Text)
		expired.run(0, cp1).Reply().Succeeded(false)
		cp1.ready()
		worker.hasShownNoKey(expired.changes(1, worker).Text)
		expired.run(1, worker).Reply().Succeeded(false)
		worker.ready()
		token := cp1.shim("join-info").Str("result.token")
		require.NotEmpty(t, token)
		worker.sh("! grep -rF " + token + " /etc/kubernetes /var/lib/kubelet /var/lib/kubeadm-shim /var/backups /run/kubeadm-shim -D skip").OK()
		assert.Equal(t, running, worker.sh(container).OK())
		cp1.runsNewPod("after", worker)
		cp1.runsNewPod("here", cp1)

		t.Log("a kubelet.conf that does not follow rotation")
		cp1.sh(`pem=$(base64 -w0 /var/lib/kubelet/pki/kubelet-client-current.pem)
			sed -i -E "s,(client-(certificate|key)): .*,\1-data: $pem," /etc/kubernetes/kubelet.conf
			grep -q client-key-data /etc/kubernetes/kubelet.conf`).OK()
		cp1.ensure("", "certs")
		cp1.sh("grep -q 'client-key: /var/lib/kubelet/pki/kubelet-client-current.pem' /etc/kubernetes/kubelet.conf").OK()
		cp1.ready()
	}, oldest, newest)
}
