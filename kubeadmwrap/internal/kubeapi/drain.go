package kubeapi

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// drainHorizon is for how many seconds after its port has closed a server can be seen to drain.
const drainHorizon = 15

// WatchDrain returns a function which reports whether the server, while shutting down, has answered its last request and has
// written its last audit event. Only watches and streams are then left. It has to be called before the shutdown, and works until ctx ends.
//
// A server that shuts down takes no new request, and logs nothing of this. But it answers a request for how its goroutines
// have changed so many seconds later. One such answer is always due within a second. A server with profiling=false gives none.
func (c *Client) WatchDrain(ctx context.Context) (hasDrained func() bool) {
	var drained atomic.Bool
	ask := func(seconds int) bool {
		profile, err := c.send(ctx, http.MethodGet, fmt.Sprint("/debug/pprof/goroutine?seconds=", seconds), nil)
		if showsDrain(profile) {
			drained.Store(true)
		}
		return err == nil
	}
	for seconds := 2; seconds <= drainHorizon; seconds++ {
		go ask(seconds)
	}
	if ask(1) { // By now, the server has the others too.
		go func() {
			for ctx.Err() == nil {
				go ask(drainHorizon)
				_ = sleep(ctx, time.Second)
			}
		}()
	}
	return drained.Load
}

// showsDrain reads a profile of the goroutines that have come or gone. It has the names of their functions, and no others.
func showsDrain(profile []byte) bool {
	unpacked, err := gzip.NewReader(bytes.NewReader(profile))
	if err != nil {
		return false
	}
	names, err := io.ReadAll(unpacked)
	runs := func(function string) bool { return bytes.Contains(names, []byte(function)) }
	return err == nil && runs("net/http.(*Server).Shutdown") && !runs("SafeWaitGroup).Wait") && !runs("bufferedBackend).Shutdown")
}
