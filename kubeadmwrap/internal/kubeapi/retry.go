package kubeapi

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// defaultPause is the wait after an answer that does not say how many seconds to wait.
const defaultPause = 500 * time.Millisecond

// A retryPolicy limits how long a call waits for a busy server.
type retryPolicy struct {
	retries  int
	maxPause time.Duration
}

// retryPolicyFor gives a health probe one short retry: a server that is starting or stopping
// answers 429 there for as long as that takes, and the caller wants to hear of it.
func retryPolicyFor(path string) retryPolicy {
	for _, probe := range []string{"/readyz", "/livez", "/healthz"} {
		if strings.HasPrefix(path, probe) {
			return retryPolicy{retries: 1, maxPause: time.Second}
		}
	}
	return retryPolicy{retries: 5, maxPause: 2 * time.Second}
}

// pause returns how long to wait after an answer with that Retry-After header.
func (p retryPolicy) pause(retryAfter string) time.Duration {
	seconds, err := strconv.ParseUint(retryAfter, 10, 32)
	if err != nil {
		return defaultPause
	}
	return min(time.Duration(seconds)*time.Second, p.maxPause)
}

// invitesRetry reports whether the server asked for the request to be sent again later.
func (e *StatusError) invitesRetry() bool {
	if e.Code >= http.StatusInternalServerError {
		return e.retryAfter != ""
	}
	return e.Code == http.StatusTooManyRequests
}

// sleep waits for the duration, or returns the context's error if that ends first.
func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
