package facts

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"time"
)

// issuedLife is how long an issued certificate lasts, and how far the machines' clocks may differ.
const issuedLife = 10 * time.Minute

type keyPair struct{ Cert, Key []byte }

// issue makes a short-lived client certificate for a member of the groups.
func (s Signer) issue(now time.Time, groups ...string) (keyPair, error) {
	return s.sign(pkix.Name{CommonName: "kubeadm-shim", Organization: groups}, now, issuedLife)
}

// sign makes a client certificate and its key.
func (s Signer) sign(subject pkix.Name, now time.Time, life time.Duration) (keyPair, error) {
	ca, err := tls.X509KeyPair(s.Cert, s.Key)
	if err != nil {
		return keyPair{}, fmt.Errorf("a CA or its key is not at hand: %w", err)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	template := &x509.Certificate{
		Subject:     subject,
		NotBefore:   now.Add(-issuedLife),
		NotAfter:    now.Add(life),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	if err != nil {
		return keyPair{}, err
	}
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	return keyPair{encodePEM("CERTIFICATE", cert), encodePEM("PRIVATE KEY", encodedKey)}, err
}

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// EncodeCertificates returns them in PEM.
func EncodeCertificates(certs ...*x509.Certificate) (text []byte) {
	for _, cert := range certs {
		text = append(text, encodePEM("CERTIFICATE", cert.Raw)...)
	}
	return text
}
