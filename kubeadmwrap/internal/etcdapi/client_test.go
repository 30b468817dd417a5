package etcdapi

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUnusableCredentials(t *testing.T) {
	ours := newCredentials(t)
	other := newCredentials(t)
	for want, credentials := range map[string]Credentials{
		"CA file holds no certificate": {CA: ours.Key, Cert: ours.Cert, Key: ours.Key},
		"certificate input":            {CA: ours.CA, Key: ours.Key},
		"key input":                    {CA: ours.CA, Cert: ours.Cert},
		"does not match":               {CA: ours.CA, Cert: ours.Cert, Key: other.Key},
	} {
		_, err := credentials.Transport()
		assert.ErrorContains(t, err, want)
	}
}

func TestTransportUsesNoProxy(t *testing.T) {
	transport, err := newCredentials(t).Transport()
	require.NoError(t, err)
	assert.Nil(t, transport.Proxy)
}

func TestBothSidesCheckCertificates(t *testing.T) {
	g := startGateway(t, answer(http.StatusOK, `{}`))
	ours := g.credentials
	other := newCredentials(t)

	err := newClient(t, Credentials{CA: other.CA, Cert: ours.Cert, Key: ours.Key}).ConfirmQuorum(t.Context(), g.url)
	var untrusted *tls.CertificateVerificationError
	assert.ErrorAs(t, err, &untrusted)
	assert.ErrorContains(t, err, g.url)

	err = newClient(t, Credentials{CA: ours.CA, Cert: other.Cert, Key: other.Key}).ConfirmQuorum(t.Context(), g.url)
	assert.ErrorContains(t, err, g.url)
	assert.Empty(t, g.seen())

	both := Credentials{CA: append(other.CA, ours.CA...), Cert: ours.Cert, Key: ours.Key}
	assert.NoError(t, newClient(t, both).ConfirmQuorum(t.Context(), g.url))
}

func TestOlderPrefixes(t *testing.T) {
	tried := []string{"POST /v3/maintenance/status {}", "POST /v3beta/maintenance/status {}", "POST /v3alpha/maintenance/status {}"}
	for i, prefix := range []string{"/v3/", "/v3beta/", "/v3alpha/"} {
		mux := http.NewServeMux()
		mux.Handle(prefix, answer(http.StatusOK, `{"version":"3"}`))
		g := startGateway(t, mux.ServeHTTP)
		status, err := g.client.Status(t.Context(), g.url)
		require.NoError(t, err, prefix)
		assert.Equal(t, "3", status.Version, prefix)
		assert.Equal(t, tried[:i+1], g.seen())
	}
}

func TestGatewayTurnedOff(t *testing.T) {
	g := startGateway(t, http.NotFound)
	assert.EqualError(t, g.client.ConfirmQuorum(t.Context(), g.url), g.url+" has no JSON gateway, as with --enable-grpc-gateway=false")
}

func TestRefusals(t *testing.T) {
	const commonName = "CommonName of client sending a request against gateway will be ignored and not used as expected"
	for name, c := range map[string]struct {
		status int
		body   string
		want   Error
	}{
		"3.3":            {412, `{"error":"etcdserver: not leader","code":9}`, Error{9, "etcdserver: not leader"}},
		"3.4":            {412, `{"error":"etcdserver: not leader","message":"etcdserver: not leader","code":9}`, Error{9, "etcdserver: not leader"}},
		"3.6":            {400, `{"code":9,"message":"etcdserver: not leader"}`, Error{9, "etcdserver: not leader"}},
		"404 with code":  {404, `{"code":5,"message":"etcdserver: member not found"}`, Error{5, "etcdserver: member not found"}},
		"code alone":     {503, `{"code":14}`, Error{14, "503 Service Unavailable"}},
		"no body":        {502, "", Error{0, "502 Bad Gateway"}},
		"other JSON":     {500, `[1]`, Error{0, "500 Internal Server Error"}},
		"plain text":     {400, commonName + "\n", Error{0, "400 Bad Request: " + commonName}},
		"a page of text": {502, "<html>\n<body>\n", Error{0, "502 Bad Gateway"}},
		"a long line":    {502, strings.Repeat("x", 1000), Error{0, "502 Bad Gateway"}},
		"binary":         {502, "\x00\x1b[2J", Error{0, "502 Bad Gateway"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := startGateway(t, answer(c.status, c.body))
			err := g.client.ConfirmQuorum(t.Context(), g.url)
			requireRefusal(t, err, c.want)
			assert.EqualError(t, err, g.url+": "+c.want.Message)
			assert.Len(t, g.seen(), 1, "no other prefix is tried")
		})
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	g := startGateway(t, http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP)
	assert.ErrorContains(t, g.client.ConfirmQuorum(t.Context(), g.url), "307")
	assert.Len(t, g.seen(), 1)
}

func TestUnreadableAnswers(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"empty":          answer(http.StatusOK, ""),
		"not JSON":       answer(http.StatusOK, "<html>"),
		"cut off":        hangUpAfter(`{"version":`),
		"ID above range": answer(http.StatusOK, `{"leader":"18446744073709551616"}`),
		"too large":      answer(http.StatusOK, `{"version":"`+strings.Repeat("3", maxBody)+`"}`),
	} {
		g := startGateway(t, handler)
		_, err := g.client.Status(t.Context(), g.url)
		assert.ErrorContains(t, err, g.url, name)
	}
}

func TestCallEndsWithItsContext(t *testing.T) {
	for name, start := range map[string]string{"no answer, as without a quorum": "", "half an answer": `{"header":`} {
		g := startGateway(t, stallAfter(start))
		err := g.client.ConfirmQuorum(soon(t), g.url)
		assert.ErrorIs(t, err, context.DeadlineExceeded, name)
		assert.ErrorContains(t, err, g.url, name)
	}
}

// A deadlineRecorder is a transport that notes the deadline of its last request.
type deadlineRecorder struct {
	next     http.RoundTripper
	deadline time.Time
}

func (d *deadlineRecorder) RoundTrip(r *http.Request) (*http.Response, error) {
	d.deadline, _ = r.Context().Deadline()
	return d.next.RoundTrip(r)
}

func TestOnlySnapshotHasNoTimeLimit(t *testing.T) {
	g := startGateway(t, answer(http.StatusOK, "{}"))
	recorder := &deadlineRecorder{next: g.client.Transport}
	client := Client{Transport: recorder}

	before := time.Now()
	require.NoError(t, client.ConfirmQuorum(t.Context(), g.url))
	assert.WithinRange(t, recorder.deadline, before.Add(callTimeout), time.Now().Add(callTimeout))

	require.Error(t, client.Snapshot(t.Context(), g.url, io.Discard), "the answer is no snapshot")
	assert.Zero(t, recorder.deadline)
}

func TestConnectionIsKeptUntilClose(t *testing.T) {
	g := startGateway(t, answer(http.StatusOK, `{}`))
	var reused []bool
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { reused = append(reused, info.Reused) }}
	ctx := httptrace.WithClientTrace(t.Context(), trace)

	require.NoError(t, g.client.ConfirmQuorum(ctx, g.url))
	require.NoError(t, g.client.ConfirmQuorum(ctx, g.url))
	g.client.Close()
	require.NoError(t, g.client.ConfirmQuorum(ctx, g.url))
	assert.Equal(t, []bool{false, true, false}, reused)
}
