package kubeapi

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var busy = answer{http.StatusTooManyRequests, "0"}

func TestRetries(t *testing.T) {
	alwaysBusy := slices.Repeat([]answer{busy}, 20)
	for name, c := range map[string]struct {
		path     string
		answers  []answer
		requests int
		status   int // 0 for a success.
	}{
		"429":                     {"/version", []answer{busy, busy}, 3, 0},
		"429 without Retry-After": {"/version", []answer{{429, ""}}, 2, 0},
		"429 for ever":            {"/version", alwaysBusy, 6, 429},
		"503 with Retry-After":    {"/version", []answer{{503, "0"}}, 2, 0},
		"503 without Retry-After": {"/version", []answer{{503, ""}}, 1, 503},
		"403 with Retry-After":    {"/version", []answer{{403, "0"}}, 1, 403},
		"probe, one 429":          {"/readyz", []answer{busy}, 2, 0},
		"probe, 429 for ever":     {"/readyz?verbose", alwaysBusy, 2, 429},
		"probe, 500":              {"/readyz", []answer{{500, ""}}, 1, 500},
	} {
		t.Run(name, func(t *testing.T) {
			server := startAPIServer(t)
			server.answerWith(c.answers...)
			err := newClient(t, kubeconfigWith(t, server.cluster(), ""), "").Get(t.Context(), c.path, nil)
			if c.status == 0 {
				assert.NoError(t, err)
			}
			assert.Equal(t, c.status, Status(err))
			assert.Len(t, server.seen(), c.requests)
		})
	}
}

func TestRetriedReadReturnsTheObject(t *testing.T) {
	server := startAPIServer(t)
	server.answerWith(busy)
	stored, err := newClient(t, kubeconfigWith(t, server.cluster(), ""), "").ClusterConfiguration(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "stored", stored)
}

func TestRetriedWriteSendsItsBodyAgain(t *testing.T) {
	server := startAPIServer(t)
	server.answerWith(busy)
	client := newClient(t, kubeconfigWith(t, server.cluster(), ""), "")
	require.NoError(t, client.Send(t.Context(), http.MethodPatch, "/api/v1/nodes/node1", map[string]any{"metadata": map[string]any{"annotations": map[string]string{"name": "value"}}}, nil))
	require.Len(t, server.seen(), 2)
	for _, seen := range server.seen() {
		assert.JSONEq(t, `{"metadata": {"annotations": {"name": "value"}}}`, seen.body)
		assert.Equal(t, "application/merge-patch+json", seen.header.Get("Content-Type"))
	}
}

func TestPauseFollowsRetryAfterUpToALimit(t *testing.T) {
	for retryAfter, want := range map[string]time.Duration{
		"0":                    0,
		"1":                    time.Second,
		"3600":                 2 * time.Second,
		"":                     defaultPause,
		"-1":                   defaultPause,
		"99999999999999999999": defaultPause,
	} {
		assert.Equal(t, want, retryPolicyFor("/version").pause(retryAfter), retryAfter)
	}
	assert.Equal(t, time.Second, retryPolicyFor("/readyz").pause("5"))
}

func TestPauseEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, sleep(ctx, time.Hour), context.Canceled)
}
