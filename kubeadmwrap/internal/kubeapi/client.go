package kubeapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	requestTimeout = 5 * time.Second
	maxBody        = 64 << 20
)

// A Client reads from one API server.
type Client struct {
	server, token string
	transport     *http.Transport
}

// A StatusError is an answer other than 200.
type StatusError struct {
	Code int
	Path string
	Body string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s: %d %s", e.Path, e.Code, http.StatusText(e.Code))
}

// Status returns the code of the API server's answer in err, or 0 if it gave none.
func Status(err error) int {
	if status := (*StatusError)(nil); errors.As(err, &status) {
		return status.Code
	}
	return 0
}

// Client returns a client for the kubeconfig's own server, or for the one at address if that is set.
// Either way the server has to prove itself against the kubeconfig's CA.
func (k *Kubeconfig) Client(address string) (*Client, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if k.CAs != nil {
		config.RootCAs = x509.NewCertPool()
		for _, ca := range k.CAs {
			config.RootCAs.AddCert(ca)
		}
	}
	cert, certErr := k.cert()
	key, keyErr := k.key()
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	if len(cert) > 0 {
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	c := &Client{server: k.Server, token: k.token, transport: &http.Transport{TLSClientConfig: config, Proxy: http.ProxyFromEnvironment}}
	if address != "" {
		// Every API server's certificate has this name, whatever address it is reached at.
		c.server, c.transport.Proxy, config.ServerName = "https://"+address, nil, "kubernetes"
	}
	return c, nil
}

// Close ends the client's connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Get reads the JSON object at path into out. With a nil out, only the status counts.
func (c *Client) Get(ctx context.Context, path string, out any) error {
	return c.do(ctx, http.MethodGet, path, nil, out)
}

// AnnotateNode sets one annotation of a Node. It is the only write, for a join that was cut short.
func (c *Client) AnnotateNode(ctx context.Context, node, name, value string) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": map[string]string{name: value}}})
	return cmp.Or(err, c.do(ctx, http.MethodPatch, "/api/v1/nodes/"+url.PathEscape(node), bytes.NewReader(patch), nil))
}

func (c *Client) do(ctx context.Context, method, path string, patch io.Reader, out any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.server, "/")+path, patch)
	if err != nil {
		return err
	}
	if patch != nil {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return fmt.Errorf("%s: %w", c.server, err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBody))
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", c.server, err)
	case resp.StatusCode != http.StatusOK:
		return &StatusError{Code: resp.StatusCode, Path: path, Body: string(body)}
	case out == nil:
		return nil
	}
	return json.Unmarshal(body, out)
}

// ConfigMap returns the data of a ConfigMap.
func (c *Client) ConfigMap(ctx context.Context, namespace, name string) (map[string]string, error) {
	var object struct{ Data map[string]string }
	err := c.Get(ctx, "/api/v1/namespaces/"+namespace+"/configmaps/"+url.PathEscape(name), &object)
	return object.Data, err
}

// ClusterConfiguration returns the configuration that kubeadm keeps in the cluster.
func (c *Client) ClusterConfiguration(ctx context.Context) (string, error) {
	data, err := c.ConfigMap(ctx, "kube-system", "kubeadm-config")
	if data["ClusterConfiguration"] == "" {
		return "", cmp.Or(err, errors.New("the kubeadm-config ConfigMap has no ClusterConfiguration"))
	}
	return data["ClusterConfiguration"], nil
}
