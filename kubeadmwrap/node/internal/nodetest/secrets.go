package nodetest

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
)

const year = 365 * 24 * time.Hour

func (m *Machine) renew(name string) {
	m.Time = m.Time.Add(time.Second)
	path := facts.DefaultCertDir + "/" + strings.Replace(name, "etcd-", "etcd/", 1) + ".crt"
	switch {
	case strings.HasSuffix(name, ".conf"):
		path = facts.KubernetesDir + "/" + name
	case name == "apiserver-etcd-client":
		path = facts.DefaultCertDir + "/" + name + ".crt"
	}
	written := m.Time
	m.Expire(path, year)
	file := m.Files[path]
	file.ModTime = written
	m.Files[path] = file
}

// Expire replaces the certificate in a file or a kubeconfig by one with the same names, which ends after d.
func (m *Machine) Expire(path string, d time.Duration) {
	old := m.Files[path].Text
	data := regexp.MustCompile(`client-certificate-data: (.*)`).FindStringSubmatch(m.Files[path].Text)
	if data != nil {
		decoded, _ := base64.StdEncoding.DecodeString(data[1])
		old = string(decoded)
	}
	was := kubeapi.Certificates([]byte(old))[0]
	renewed := m.certificateLike(was, d)
	if data != nil {
		m.Edit(path, data[1], base64.StdEncoding.EncodeToString(renewed))
	} else {
		m.Edit(path, old, string(renewed))
	}
}

// Reissued returns a certificate with the names of the recorded one in that file, and more.
func (m *Machine) Reissued(path string, names ...string) string {
	return string(m.certificateLike(kubeapi.Certificates([]byte(m.pristine.Files[path].Text))[0], year, names...))
}

// CertificateOf returns one that has only a name.
func (m *Machine) CertificateOf(name string, life time.Duration) string {
	return string(m.certificateLike(&x509.Certificate{Subject: pkix.Name{CommonName: name}}, life))
}

func (m *Machine) certificateLike(was *x509.Certificate, life time.Duration, moreNames ...string) []byte {
	template := &x509.Certificate{Subject: was.Subject, DNSNames: append(was.DNSNames, moreNames...), IPAddresses: was.IPAddresses, NotAfter: m.Time.Add(life)}
	public, private, _ := ed25519.GenerateKey(nil)
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(m.t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// GiveCAKey replaces the cluster's CA on the disk by one that can sign, since no key is recorded.
func (m *Machine) GiveCAKey() {
	template := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, NotAfter: m.Time.Add(10 * year)}
	public, private, _ := ed25519.GenerateKey(nil)
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(m.t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(m.t, err)
	m.Put(facts.DefaultCertDir+"/ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	m.Put(facts.DefaultCertDir+"/ca.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

// NewToken is the token that the played kubeadm creates.
const NewToken = "newtok.0123456789abcdef"

func (m *Machine) createToken(cmd kubeadmwrap.Command, call *cmdline.Call) {
	id, secret, _ := strings.Cut(NewToken, ".")
	fields := map[string][]byte{
		"token-id": []byte(id), "token-secret": []byte(secret), "usage-bootstrap-signing": []byte("true"), "usage-bootstrap-authentication": []byte("true"),
		"auth-extra-groups": []byte("system:bootstrappers:kubeadm:default-node-token"),
	}
	if ttl, _ := time.ParseDuration(cmp.Or(call.Get("ttl"), "24h")); ttl > 0 {
		fields["expiration"] = []byte(m.Time.Add(ttl).Format(time.RFC3339))
	}
	m.EditObjects("secrets?", `"items":[`, `"items":[`+jsonAnswer(map[string]any{"data": fields}).Body+",")
	m.EditObjects("cluster-info", `"data":{`, fmt.Sprintf(`"data":{%q:"signed",`, facts.SignatureField(NewToken)))
	fmt.Fprintln(cmd.Stdout, NewToken)
}

func (m *Machine) uploadCerts(cmd kubeadmwrap.Command, call *cmdline.Call) {
	hexKey := regexp.MustCompile(`[0-9a-f]{64}`).FindString(call.Get("certificate-key") + string(cmd.Config))
	key, _ := hex.DecodeString(hexKey)
	block, err := aes.NewCipher(key)
	require.NoError(m.t, err)
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	sealed := gcm.Seal(nil, nil, []byte(m.Files[facts.DefaultCertDir+"/ca.crt"].Text), nil)

	const secrets = "/api/v1/namespaces/kube-system/secrets/"
	type object = map[string]any
	for _, answers := range m.Objects {
		answers[secrets+"kubeadm-certs"] = jsonAnswer(object{"metadata": object{"ownerReferences": []object{{"name": "owner"}}}, "data": object{"ca.crt": sealed}})
		answers[secrets+"owner"] = jsonAnswer(object{"data": object{"expiration": []byte(m.Time.Add(2 * time.Hour).Format(time.RFC3339))}})
	}
	fmt.Fprintf(cmd.Stdout, "[upload-certs] Using certificate key:\n%s\n", hexKey)
}
