package kubeapi

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// checkUser refuses a user that the shim cannot be, so that no request is anonymous by accident.
func (k *Kubeconfig) checkUser() error {
	const remedy = "use a kubeconfig with a client certificate or a token, such as kubeadm's admin.conf"
	hasToken := k.user.Token != "" || k.user.TokenFile != ""
	switch {
	case k.userErr != nil:
		return k.userErr
	case k.user.Exec != nil:
		return k.refusal("exec is not supported, since the shim runs no credential plugin", remedy)
	case k.user.AuthProvider != nil:
		return k.refusal("auth-provider is not supported", remedy)
	case hasToken && k.user.hasBasicAuth():
		return k.refusal("the user has both a token and a username or password", "remove one of them")
	}
	return nil
}

func (u userEntry) hasBasicAuth() bool { return u.Username != "" || u.Password != "" }

// clientCertificates returns the user's certificate with its key, or nothing if the user has none.
func (k *Kubeconfig) clientCertificates() ([]tls.Certificate, error) {
	if k.user.CertData == "" && k.user.Cert == "" {
		return nil, nil
	}
	cert, err := k.file.content("client-certificate", k.user.CertData, k.user.Cert)
	if err != nil {
		return nil, err
	}
	key, err := k.file.content("client-key", k.user.KeyData, k.user.Key)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("%s: client-certificate and client-key: %w", k.file.path, err)
	}
	return []tls.Certificate{pair}, nil
}

// userHeader returns the headers that say who makes a request, and on whose behalf.
func (k *Kubeconfig) userHeader() (http.Header, error) {
	token, err := k.bearerToken()
	if err != nil {
		return nil, err
	}
	header := k.user.impersonationHeader()
	switch {
	case token != "":
		header.Set("Authorization", "Bearer "+token)
	case k.user.hasBasicAuth():
		pair := k.user.Username + ":" + k.user.Password
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(pair)))
	}
	return header, nil
}

// bearerToken returns the token in the kubeconfig, or else the one in its tokenFile.
func (k *Kubeconfig) bearerToken() (string, error) {
	if k.user.Token != "" || k.user.TokenFile == "" {
		return k.user.Token, nil
	}
	text, err := k.file.content("tokenFile", "", k.user.TokenFile)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(text))
	if token == "" {
		return "", k.refusal("tokenFile is empty", "write a token to "+k.file.resolve(k.user.TokenFile))
	}
	return token, nil
}

func (u userEntry) impersonationHeader() http.Header {
	header := http.Header{}
	if u.As != "" {
		header.Set("Impersonate-User", u.As)
	}
	if u.AsUID != "" {
		header.Set("Impersonate-Uid", u.AsUID)
	}
	for _, group := range u.AsGroups {
		header.Add("Impersonate-Group", group)
	}
	for key, values := range u.AsUserExtra {
		// A key such as example.com/team is percent-encoded to make it a header's name.
		escaped := strings.ReplaceAll(url.QueryEscape(key), "+", "%20")
		for _, value := range values {
			header.Add("Impersonate-Extra-"+escaped, value)
		}
	}
	return header
}
