package kubeapi

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestServerMustProveItself(t *testing.T) {
	server := startAPIServer(t)
	misnamed := startAPIServer(t, "another.test")
	otherCA := newIdentity(t, "kubernetes", "127.0.0.1").cert
	for name, c := range map[string]struct {
		server  *apiServer
		cluster string
	}{
		"another cluster's CA":           {server, clusterFields(server.address, otherCA)},
		"no CA, so the system's roots":   {server, "server: 'https://" + server.address + "'"},
		"a certificate for another name": {misnamed, misnamed.cluster()},
	} {
		k := kubeconfigWith(t, c.cluster, "token: secret")
		for route, address := range map[string]string{"own server": "", "direct address": c.server.address} {
			t.Run(name+"/"+route, func(t *testing.T) {
				var unverified *tls.CertificateVerificationError
				assert.ErrorAs(t, getVersion(t, k, address), &unverified)
				assert.ErrorAs(t, getVersion(t, k.Anonymous(), address), &unverified)
			})
		}
	}
	assert.Empty(t, server.seen(), "the token reached an unverified server")
	assert.Empty(t, misnamed.seen(), "the token reached an unverified server")
}

func TestNoCAMeansTheSystemRoots(t *testing.T) {
	client := newClient(t, kubeconfigWith(t, "server: 'https://api.test'", ""), "")
	assert.Nil(t, client.transport.TLSClientConfig.RootCAs)
}

func TestTLSServerName(t *testing.T) {
	server := startAPIServer(t, "api.test")
	k := kubeconfigWith(t, server.cluster()+", tls-server-name: api.test", "")
	assert.NoError(t, getVersion(t, k, ""))
	assert.NoError(t, getVersion(t, k.Anonymous(), ""))
}

func TestDirectAddressIsVerifiedAsKubernetes(t *testing.T) {
	server := startAPIServer(t, "kubernetes")
	k := kubeconfigWith(t, clusterFields("balancer.test", server.ca)+", tls-server-name: balancer.test", "")
	assert.NoError(t, getVersion(t, k, server.address))
}

func TestProxyURLIsForTheOwnServerOnly(t *testing.T) {
	asked := make(chan string, 3)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Method + " " + r.Host
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	server := startAPIServer(t)
	k := kubeconfigWith(t, server.cluster()+", proxy-url: '"+proxy.URL+"'", "")

	for _, proxied := range []*Kubeconfig{k, k.Anonymous()} {
		require.ErrorContains(t, getVersion(t, proxied, ""), "Forbidden")
		assert.Equal(t, "CONNECT "+server.address, <-asked)
	}
	assert.NoError(t, getVersion(t, k, server.address))
	assert.Empty(t, asked)
}

func TestPlainHTTPGetsNoCredentials(t *testing.T) {
	authorization := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		authorization <- r.Header.Get("Authorization")
	}))
	defer server.Close()
	require.NoError(t, getVersion(t, kubeconfigWith(t, "server: '"+server.URL+"'", "token: secret"), ""))
	assert.Empty(t, <-authorization)
}

func TestUnusableClusterIsRefusedByName(t *testing.T) {
	for cluster, want := range map[string]string{
		"server: 'https://api.test', insecure-skip-tls-verify: true":            "insecure-skip-tls-verify is not supported",
		"server: 'https://api.test', proxy-url: 'ftp://me:hunter2@proxy.test'":  "proxy-url is not valid",
		"server: 'https://api.test', proxy-url: 'http://me:hunter2@proxy test'": "proxy-url is not valid",
	} {
		k := kubeconfigWith(t, cluster, "")
		for _, refused := range []*Kubeconfig{k, k.Anonymous()} {
			_, err := refused.Client("")
			require.ErrorContains(t, err, configPath+": "+want)
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}
