package etcdapi

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// newCredentials makes a self-signed certificate for loopback, which is also its own CA.
func newCredentials(t *testing.T) Credentials {
	t.Helper()
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "kube-etcd-healthcheck-client"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter:    time.Now().Add(time.Hour),
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	return Credentials{CA: cert, Cert: cert, Key: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})}
}

func newClient(t *testing.T, credentials Credentials) Client {
	t.Helper()
	transport, err := credentials.Transport()
	require.NoError(t, err)
	client := Client{Transport: transport}
	t.Cleanup(client.Close)
	return client
}

// A gateway is a TLS server on loopback that demands a client certificate, and records its requests.
type gateway struct {
	url         string
	credentials Credentials
	client      Client

	mutex    sync.Mutex
	requests []string // Each is "METHOD PATH BODY".
}

func startGateway(t *testing.T, handler http.HandlerFunc) *gateway {
	t.Helper()
	g := &gateway{credentials: newCredentials(t)}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.record(r)
		handler(w, r)
	}))
	pair, err := tls.X509KeyPair(g.credentials.Cert, g.credentials.Key)
	require.NoError(t, err)
	clientCAs := x509.NewCertPool()
	clientCAs.AddCert(pair.Leaf)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clientCAs}
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // Some tests fail the handshake on purpose.
	server.EnableHTTP2 = true
	server.TLS.NextProtos = []string{"h2", "http/1.1"}
	server.StartTLS()
	t.Cleanup(server.Close)
	g.url = server.URL
	g.client = newClient(t, g.credentials)
	return g
}

func (g *gateway) record(r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.requests = append(g.requests, r.Method+" "+r.URL.Path+" "+string(body))
}

func (g *gateway) seen() []string {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return slices.Clone(g.requests)
}

// answer gives every request the same answer.
func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// stallAfter sends the start of an answer, if there is one, and waits until the client gives up.
func stallAfter(start string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if start != "" {
			_, _ = io.WriteString(w, start)
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
		panic(http.ErrAbortHandler) // To return would complete the answer.
	}
}

// hangUpAfter sends the start of an answer, and closes the connection.
func hangUpAfter(start string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, start)
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
}

// soon returns a context that ends before a call's own time limit.
func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func requireRefusal(t *testing.T, err error, want Error) {
	t.Helper()
	var refusal *Error
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, want, *refusal)
}
