package kubeapi

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// SafeWaitGroup has the name of the type in which an API server waits for its requests.
type SafeWaitGroup struct{ done chan struct{} }

//go:noinline
func (g *SafeWaitGroup) Wait() { <-g.done }

func TestWatchDrain(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(pprof.Index))
	defer server.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hasDrained := (&Client{server: server.URL, header: http.Header{}, transport: &http.Transport{}}).WatchDrain(ctx)
	require.False(t, hasDrained(), "it is not shutting down")

	requests := &SafeWaitGroup{make(chan struct{})}
	go requests.Wait()
	go func() { _ = server.Config.Shutdown(ctx) }()
	assert.Never(t, hasDrained, 2*time.Second, 50*time.Millisecond, "a request is under way")
	close(requests.done)
	assert.Eventually(t, hasDrained, drainHorizon*time.Second, 50*time.Millisecond)
}

func TestServerWithoutProfilingNeverShowsADrain(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	hasDrained := (&Client{server: server.URL, header: http.Header{}, transport: &http.Transport{}}).WatchDrain(t.Context())
	server.Close()
	assert.False(t, hasDrained())
}
