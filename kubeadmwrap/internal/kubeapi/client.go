package kubeapi

import (
	"bytes"
	"cmp"
	"context"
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

// A Client calls one API server.
type Client struct {
	server    string
	header    http.Header // The credentials, sent with every request.
	transport *http.Transport
}

// A StatusError is an answer that says that a call failed.
type StatusError struct {
	Code int
	Path string
	Body string

	retryAfter string // The Retry-After header.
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

// IsUnauthorized reports whether the API server did not accept the credentials.
func IsUnauthorized(err error) bool { return Status(err) == http.StatusUnauthorized }

// IsForbidden reports whether the API server knows the user, and denies it that.
func IsForbidden(err error) bool { return Status(err) == http.StatusForbidden }

// IsNotFound reports whether the API server has no such object.
func IsNotFound(err error) bool { return Status(err) == http.StatusNotFound }

// IsWithheld reports whether the API server will not give the object to this user, however often it is asked.
func IsWithheld(err error) bool {
	return IsUnauthorized(err) || IsNotFound(err) || IsForbidden(err)
}

// Close ends the client's connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Text is an answer that is no JSON.
type Text string

// Get reads the JSON object at path into out. With a nil out, only the status counts.
func (c *Client) Get(ctx context.Context, path string, out any) error {
	return c.callJSON(ctx, http.MethodGet, path, nil, out)
}

// Send makes a call that changes something. The object is nil for a DELETE, and a merge patch for a PATCH.
// The answer is read as by Get.
func (c *Client) Send(ctx context.Context, method, path string, object, out any) error {
	if object == nil {
		return c.callJSON(ctx, method, path, nil, out)
	}
	payload, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return c.callJSON(ctx, method, path, payload, out)
}

// callJSON makes a call and reads the JSON answer into out, unless that is nil.
func (c *Client) callJSON(ctx context.Context, method, path string, payload []byte, out any) error {
	body, err := c.sendWithRetries(ctx, method, path, payload)
	if err != nil || out == nil {
		return err
	}
	return Decode(body, out)
}

// Decode reads the body of an answer into a *Text, or else as JSON.
func Decode(body []byte, out any) error {
	if text, ok := out.(*Text); ok {
		*text = Text(body)
		return nil
	}
	return json.Unmarshal(body, out)
}

// sendWithRetries repeats a request for as long as the server asks for that and the policy allows it.
func (c *Client) sendWithRetries(ctx context.Context, method, path string, payload []byte) ([]byte, error) {
	policy := retryPolicyFor(path)
	for retries := 0; ; retries++ {
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		body, err := c.send(limited, method, path, payload)
		cancel()
		var status *StatusError
		if !errors.As(err, &status) {
			return body, err
		}
		if !status.invitesRetry() || retries == policy.retries {
			return nil, status
		}
		if err := sleep(ctx, policy.pause(status.retryAfter)); err != nil {
			return nil, fmt.Errorf("%w: %w", status, err)
		}
	}
}

// send makes one request and returns the body of the answer.
func (c *Client) send(ctx context.Context, method, path string, payload []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.server, "/")+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	req.Header = c.header.Clone()
	switch method {
	case http.MethodPatch:
		req.Header.Set("Content-Type", "application/merge-patch+json")
	case http.MethodPost:
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.server, err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBody))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.server, err)
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		return nil, &StatusError{Code: resp.StatusCode, Path: path, Body: string(body), retryAfter: resp.Header.Get("Retry-After")}
	}
	return body, nil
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
