package kubeapi

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Client returns a client for the kubeconfig's own server, or for the one at address if that is set.
// An https server has to prove itself against the kubeconfig's CA, or against the system's
// roots if the kubeconfig has none. An address is reached directly, never through a proxy.
func (k *Kubeconfig) Client(address string) (*Client, error) {
	if k.cluster.SkipTLSVerify {
		return nil, k.refusal("insecure-skip-tls-verify is not supported, since an unverified server's answer proves nothing",
			"replace it with the cluster's certificate-authority")
	}
	if err := k.checkUser(); err != nil {
		return nil, err
	}
	certificates, err := k.clientCertificates()
	if err != nil {
		return nil, err
	}
	header, err := k.userHeader()
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: k.roots(), Certificates: certificates}
	transport := &http.Transport{TLSClientConfig: config}

	if address != "" {
		// Every API server's certificate has this name, whatever address it is reached at.
		config.ServerName = "kubernetes"
		return &Client{server: "https://" + address, header: header, transport: transport}, nil
	}

	if strings.HasPrefix(strings.ToLower(k.Server), "http://") {
		header = http.Header{} // Like kubeadm, send no credentials in clear text.
	}
	config.ServerName = k.cluster.TLSServerName
	transport.Proxy, err = k.proxy()
	if err != nil {
		return nil, err
	}
	return &Client{server: k.Server, header: header, transport: transport}, nil
}

// roots returns the CAs to trust. Nil stands for the system's.
func (k *Kubeconfig) roots() *x509.CertPool {
	if k.CAs == nil {
		return nil
	}
	pool := x509.NewCertPool()
	for _, ca := range k.CAs {
		pool.AddCert(ca)
	}
	return pool
}

// proxy chooses the kubeconfig's proxy-url, or else the proxy in the environment.
func (k *Kubeconfig) proxy() (func(*http.Request) (*url.URL, error), error) {
	if k.cluster.ProxyURL == "" {
		return http.ProxyFromEnvironment, nil
	}
	proxy, err := url.Parse(k.cluster.ProxyURL)
	if err != nil || !slices.Contains([]string{"http", "https", "socks5"}, proxy.Scheme) {
		// The value and the parser's message are left out, since they could hold a password.
		return nil, k.refusal("proxy-url is not valid", "use an http, https or socks5 URL")
	}
	return http.ProxyURL(proxy), nil
}

// refusal says what in the kubeconfig cannot be used, and what to do about it.
func (k *Kubeconfig) refusal(problem, remedy string) error {
	return fmt.Errorf("%s: %s; %s", k.file.path, problem, remedy)
}
