package kubeadmwrap

import (
	"context"
	"errors"
	"strings"
	"time"
)

// A Certificate is one that kubeadm manages.
type Certificate struct {
	Name              string     `json:"name"`
	Expires           *time.Time `json:"expires"` // To the minute before 1.30; nil if it is missing.
	CA                string     `json:"ca"`      // Empty where the release does not say.
	ExternallyManaged bool       `json:"externally_managed"`
	Missing           bool       `json:"missing"`
}

// Expiration is the result of `certs check-expiration`.
type Expiration struct {
	Certificates []Certificate `json:"certificates"`
	Authorities  []Certificate `json:"authorities"`
}

// Renewal is the result of `certs renew`. kubeadm exits 0 even when it renews nothing.
// Each item is a name that `certs renew` takes, or kubeadm's description of a certificate that it does not know.
type Renewal struct {
	Renewed []string `json:"renewed"`
	Skipped []string `json:"skipped"` // Missing, or signed by an external CA.
}

// CertificateKey is the result of `certs certificate-key` and `init phase upload-certs`.
type CertificateKey struct {
	CertificateKey string `json:"certificate_key"`
}

// CheckExpiration returns when this node's certificates expire.
func (c *Client) CheckExpiration(ctx context.Context, extraArgs ...string) (*Expiration, error) {
	return typed[Expiration](ctx, c, command("certs check-expiration").end(extraArgs))
}

// RenewCerts renews the certificate of that name, or "all". It restarts nothing.
func (c *Client) RenewCerts(ctx context.Context, name string, extraArgs ...string) (*Renewal, error) {
	return typed[Renewal](ctx, c, command("certs renew").end(extraArgs, name))
}

// GenerateCertificateKey returns a random key for InitOptions.CertificateKey.
func (c *Client) GenerateCertificateKey(ctx context.Context) (*CertificateKey, error) {
	return typed[CertificateKey](ctx, c, command("certs certificate-key"))
}

func (o output) certificateKey() (*CertificateKey, error) {
	for line := range strings.Lines(o.text) {
		line = strings.TrimSpace(line)
		if len(line) == 64 && strings.Trim(line, "0123456789abcdefABCDEF") == "" {
			return &CertificateKey{line}, nil
		}
	}
	if o.call.Command.Is("init *") { // It was told not to print the key, or not to upload.
		return &CertificateKey{}, nil
	}
	return nil, errors.New("it holds no key")
}

// An expirationEntry is a certificate in kubeadm's own JSON.
type expirationEntry struct {
	Name, CAName               string
	ExpirationDate             *time.Time
	ExternallyManaged, Missing bool
}

func (e expirationEntry) certificate() Certificate {
	return Certificate{Name: e.Name, Expires: e.ExpirationDate, CA: e.CAName, ExternallyManaged: e.ExternallyManaged, Missing: e.Missing}
}

func (o output) expiration() (*Expiration, error) {
	found, structured, err := objects[struct{ Certificates, CertificateAuthorities []expirationEntry }](o.text)
	if !structured {
		return expirationTables(o.text)
	}
	result := &Expiration{Certificates: []Certificate{}, Authorities: []Certificate{}}
	for _, info := range found {
		for _, e := range info.Certificates {
			result.Certificates = append(result.Certificates, e.certificate())
		}
		for _, e := range info.CertificateAuthorities {
			result.Authorities = append(result.Authorities, e.certificate())
		}
	}
	return result, err
}

// expirationTables reads the rows NAME DATE RESIDUAL [CA] EXTERNAL, in which the date has five words.
func expirationTables(text string) (*Expiration, error) {
	result := &Expiration{Certificates: []Certificate{}, Authorities: []Certificate{}}
	var table *[]Certificate
	for line := range strings.Lines(text) {
		switch f := strings.Fields(line); {
		case strings.HasPrefix(line, "CERTIFICATE AUTHORITY"):
			table = &result.Authorities
		case strings.HasPrefix(line, "CERTIFICATE "):
			table = &result.Certificates
		case table != nil && len(f) == 2 && f[0] == "!MISSING!":
			*table = append(*table, Certificate{Name: f[1], Missing: true})
		case table != nil && len(f) >= 8:
			expires, err := time.Parse("Jan 02, 2006 15:04 MST", strings.Join(f[1:6], " "))
			if err != nil {
				return nil, err
			}
			*table = append(*table, Certificate{Name: f[0], Expires: &expires, CA: strings.Join(f[7:len(f)-1], ""), ExternallyManaged: f[len(f)-1] == "yes"})
		}
	}
	if table == nil {
		return nil, errors.New("it holds no table of certificates")
	}
	return result, nil
}

// certificateWords tell by kubeadm's description which certificate it means. The first that fits counts.
var certificateWords = [][2]string{
	{"super-admin", "super-admin.conf"},
	{"for the admin", "admin.conf"},
	{"controller manager", "controller-manager.conf"},
	{"scheduler", "scheduler.conf"},
	{"serving the Kubernetes API", "apiserver"},
	{"access etcd", "apiserver-etcd-client"},
	{"connect to kubelet", "apiserver-kubelet-client"},
	{"healthcheck etcd", "etcd-healthcheck-client"},
	{"etcd nodes to communicate", "etcd-peer"},
	{"serving etcd", "etcd-server"},
	{"front proxy", "front-proxy-client"},
}

func (o output) renewal() *Renewal {
	result := &Renewal{Renewed: []string{}, Skipped: []string{}}
	for line := range strings.Lines(o.text) {
		line = strings.TrimSpace(line)
		name := line
		for _, words := range certificateWords {
			if strings.Contains(line, words[0]) {
				name = words[1]
				break
			}
		}
		switch {
		case strings.HasPrefix(line, "MISSING!"), strings.HasPrefix(line, "Detected external"):
			result.Skipped = append(result.Skipped, name)
		case strings.HasSuffix(line, " renewed"):
			result.Renewed = append(result.Renewed, name)
		}
	}
	return result
}
