// Package etcdapi makes the few calls to etcd that the shim needs, through the JSON gateway on
// etcd's client port, and by gRPC for a snapshot. Each call names one member by its URL. Start at [Client].
package etcdapi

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
	"strings"
	"time"
	"unicode"
)

const (
	callTimeout = 3 * time.Second
	maxBody     = 16 << 20
)

// prefixes are where etcd has served its gateway: from 3.4 on, in 3.3, and in 3.2.
var prefixes = []string{"/v3/", "/v3beta/", "/v3alpha/"}

// Credentials are etcd's CA and a client certificate with its key, all in PEM.
type Credentials struct{ CA, Cert, Key []byte }

// Transport returns a transport that presents the certificate, and trusts only the CA.
func (c Credentials) Transport() (*http.Transport, error) {
	pair, err := tls.X509KeyPair(c.Cert, c.Key)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(c.CA) {
		return nil, errors.New("etcd's CA file holds no certificate")
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots, Certificates: []tls.Certificate{pair}}
	return &http.Transport{TLSClientConfig: config}, nil
}

// A Client calls the members of one etcd cluster. It is safe for concurrent use.
type Client struct{ Transport http.RoundTripper }

// Close ends the client's connections.
func (c Client) Close() { (&http.Client{Transport: c.Transport}).CloseIdleConnections() }

// An Error is a call that etcd turned down.
type Error struct {
	Code    int // gRPC's. The HTTP status differs between etcd's releases.
	Message string
}

func (e *Error) Error() string { return e.Message }

const codeNotFound = 5

// call posts a request, and reads the answer into out.
func (c Client) call(ctx context.Context, url, method string, request, out any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return c.callPatiently(ctx, url, method, request, out)
}

// callPatiently is call with no time limit.
func (c Client) callPatiently(ctx context.Context, url, method string, request, out any) error {
	body, err := c.post(ctx, url, method, request)
	if err != nil {
		return err
	}
	defer body.Close()
	if err := json.NewDecoder(io.LimitReader(body, maxBody)).Decode(out); err != nil {
		return fmt.Errorf("%s: %w", url, cmp.Or(ctx.Err(), err))
	}
	return nil
}

// post returns the body of a successful answer, under the first prefix that the member serves.
func (c Client) post(ctx context.Context, url, method string, request any) (io.ReadCloser, error) {
	payload, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	for _, prefix := range prefixes {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, url+prefix+method, bytes.NewReader(payload))
		if err != nil {
			return nil, err
		}
		resp, err := c.Transport.RoundTrip(req)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", url, err)
		}
		if resp.StatusCode == http.StatusOK {
			return resp.Body, nil
		}
		refusal := readRefusal(resp)
		if ctx.Err() != nil { // etcd may answer a call that is given up with "context canceled", which is no refusal.
			return nil, fmt.Errorf("%s: %w", url, ctx.Err())
		}
		if refusal.Code != 0 || resp.StatusCode != http.StatusNotFound {
			return nil, fmt.Errorf("%s: %w", url, refusal)
		}
	}
	return nil, fmt.Errorf("%s has no JSON gateway, as with --enable-grpc-gateway=false", url)
}

func readRefusal(resp *http.Response) *Error {
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxBody)) // The status is enough to go on.
	refusal := parseRefusal(body)
	if refusal.Message != "" {
		return refusal
	}
	refusal.Message = resp.Status
	if text := strings.TrimSpace(string(body)); !json.Valid(body) && isShortLine(text) {
		refusal.Message += ": " + text
	}
	return refusal
}

// isShortLine reports whether the text is fit to be part of an error message.
func isShortLine(text string) bool {
	return text != "" && len(text) <= 200 && !strings.ContainsFunc(text, unicode.IsControl)
}

// parseRefusal reads an error in any of the gateway's forms. What it does not find stays zero.
func parseRefusal(body []byte) *Error {
	var fields struct {
		Code    int
		Message string
		Text    string `json:"error"` // In place of Message, on 3.3.
	}
	_ = json.Unmarshal(body, &fields) // Not every refusal is JSON.
	return &Error{Code: fields.Code, Message: cmp.Or(fields.Message, fields.Text)}
}
