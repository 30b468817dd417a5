package facts

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

// extensionBits is the length of the serial number of a CA's certificate that the shim has made. No common tool has that.
const extensionBits = 101

// IsExtension reports whether the shim has made a CA's certificate.
func IsExtension(ca *x509.Certificate) bool { return ca.SerialNumber.BitLen() == extensionBits }

// IsSelfSigned reports whether a CA stands by itself.
func IsSelfSigned(ca *x509.Certificate) bool {
	return bytes.Equal(ca.RawIssuer, ca.RawSubject) && ca.CheckSignatureFrom(ca) == nil
}

// Extend returns a certificate for the same CA that lasts for so long from now. All else in it stays, since OpenSSL
// also compares the identifier of the key.
func (f *Facts) Extend(file CertificateFile, life time.Duration) (*x509.Certificate, error) {
	ca, err := tls.X509KeyPair(f.Content(file.Path).OrZero(), f.Content(file.Key()).OrZero())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Key(), err)
	}
	template := *ca.Leaf
	template.SerialNumber, _ = rand.Int(rand.Reader, new(big.Int).Lsh(big.NewInt(1), extensionBits-1)) // It never fails.
	template.SerialNumber.SetBit(template.SerialNumber, extensionBits-1, 1)
	template.NotAfter = f.Now.Add(life)
	template.ExtraExtensions = ca.Leaf.Extensions
	template.SignatureAlgorithm = x509.UnknownSignatureAlgorithm // The old one may be SHA-1.
	der, err := x509.CreateCertificate(rand.Reader, &template, &template, ca.Leaf.PublicKey, ca.PrivateKey)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

func isSameCA(a, b *x509.Certificate) bool {
	return bytes.Equal(a.RawSubjectPublicKeyInfo, b.RawSubjectPublicKeyInfo) && bytes.Equal(a.RawSubject, b.RawSubject)
}

// Latest returns the certificate of a CA that ends last. One that is offered counts only if that CA has signed it for its own key
// and subject, so it may come from anywhere.
func Latest(own *x509.Certificate, offered []*x509.Certificate) *x509.Certificate {
	same := slices.DeleteFunc(slices.Clone(offered), func(c *x509.Certificate) bool {
		return !isSameCA(c, own) || !IsSelfSigned(c) || c.NotBefore.After(own.NotBefore)
	})
	return slices.MaxFunc(append(same, own), func(a, b *x509.Certificate) int {
		return cmp.Or(a.NotAfter.Compare(b.NotAfter), bytes.Compare(a.Raw, b.Raw))
	})
}

// PublishedCAs returns the certificates that the cluster offers. It reads cluster-info without trust too, for a node whose CA has expired.
func (f *Facts) PublishedCAs() []*x509.Certificate {
	published := append([]byte(f.Shared(ExtendedCAs)), f.Target(Invitation{Address: f.Endpoint()}).OrZero().ca...)
	return kubeapi.Certificates(published)
}

// WithCA returns a text in PEM with that certificate in the place of any other of the same CA.
func WithCA(text string, ca *x509.Certificate) string {
	return regexp.MustCompile(`(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----`).ReplaceAllStringFunc(text, func(block string) string {
		if old := kubeapi.Certificates([]byte(block)); old == nil || !isSameCA(old[0], ca) || old[0].Equal(ca) {
			return block
		}
		return string(bytes.TrimSpace(EncodeCertificates(ca)))
	})
}

// KubeconfigWithCA is WithCA for the certificates that a kubeconfig has in itself.
func KubeconfigWithCA(text string, ca *x509.Certificate) string {
	field := regexp.MustCompile(`(certificate-authority-data"?: *["']?)([A-Za-z0-9+/=]+)`)
	return field.ReplaceAllStringFunc(text, func(match string) string {
		parts := field.FindStringSubmatch(match)
		old, err := base64.StdEncoding.DecodeString(parts[2])
		if err != nil {
			return match
		}
		return parts[1] + base64.StdEncoding.EncodeToString([]byte(WithCA(string(old), ca)))
	})
}
