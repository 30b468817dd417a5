package kubeapi

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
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

const configPath = "/etc/kubernetes/admin.conf"

// An identity is a self-signed certificate, which is also its own CA, and its key, both in PEM.
type identity struct{ cert, key string }

// newIdentity makes an identity that is valid for the host names and addresses.
func newIdentity(t *testing.T, names ...string) identity {
	t.Helper()
	template := &x509.Certificate{Subject: pkix.Name{CommonName: names[0]}, NotAfter: time.Now().Add(time.Hour)}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	return identity{
		cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
		key:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
	}
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// A request is what an apiServer saw of one.
type request struct {
	header     http.Header
	body       string
	clientName string // The common name of the client's certificate.
}

// An answer is a status code and a Retry-After header, which may be empty.
type answer struct {
	code       int
	retryAfter string
}

// An apiServer is a TLS server on loopback that records its requests.
type apiServer struct {
	address string
	ca      string

	mutex    sync.Mutex
	requests []request
	answers  []answer // For the next requests. After them, the answer is 200.
}

// startAPIServer starts a server whose certificate has the names, by default those of a real one.
func startAPIServer(t *testing.T, names ...string) *apiServer {
	t.Helper()
	if names == nil {
		names = []string{"kubernetes", "127.0.0.1"}
	}
	id := newIdentity(t, names...)
	pair, err := tls.X509KeyPair([]byte(id.cert), []byte(id.key))
	require.NoError(t, err)
	api := &apiServer{ca: id.cert}
	server := httptest.NewUnstartedServer(api)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequestClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // Some tests fail the handshake on purpose.
	server.StartTLS()
	t.Cleanup(server.Close)
	api.address = server.Listener.Addr().String()
	return api
}

func (s *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	seen := request{header: r.Header, body: string(body)}
	if len(r.TLS.PeerCertificates) > 0 {
		seen.clientName = r.TLS.PeerCertificates[0].Subject.CommonName
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.requests = append(s.requests, seen)
	if len(s.answers) == 0 {
		fmt.Fprint(w, `{"data": {"ClusterConfiguration": "stored"}}`)
		return
	}
	next := s.answers[0]
	s.answers = s.answers[1:]
	if next.retryAfter != "" {
		w.Header().Set("Retry-After", next.retryAfter)
	}
	w.WriteHeader(next.code)
}

func (s *apiServer) answerWith(answers ...answer) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.answers = answers
}

func (s *apiServer) seen() []request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

// cluster returns the fields with which a kubeconfig reaches and trusts the server.
func (s *apiServer) cluster() string { return clusterFields(s.address, s.ca) }

func clusterFields(address, ca string) string {
	return fmt.Sprintf("server: 'https://%s', certificate-authority-data: %s", address, inBase64(ca))
}

// kubeconfigText returns a kubeconfig with the comma-separated fields of a cluster and of a user.
func kubeconfigText(cluster, user string) string {
	return fmt.Sprintf(`current-context: here
contexts:
- {name: here, context: {cluster: ours, user: me}}
clusters:
- {name: ours, cluster: {%s}}
users:
- {name: me, user: {%s}}
`, cluster, user)
}

// files holds the text of files by their paths.
type files map[string]string

func (f files) read(path string) ([]byte, error) {
	text, ok := f[path]
	if !ok {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	return []byte(text), nil
}

func (f files) parse(t *testing.T) *Kubeconfig {
	t.Helper()
	k, err := Parse(configPath, f.read)
	require.NoError(t, err)
	return k
}

func kubeconfigWith(t *testing.T, cluster, user string) *Kubeconfig {
	t.Helper()
	return files{configPath: kubeconfigText(cluster, user)}.parse(t)
}

func newClient(t *testing.T, k *Kubeconfig, address string) *Client {
	t.Helper()
	client, err := k.Client(address)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// getVersion makes one call to the kubeconfig's own server, or to the address if that is set.
func getVersion(t *testing.T, k *Kubeconfig, address string) error {
	t.Helper()
	return newClient(t, k, address).Get(t.Context(), "/version", nil)
}
