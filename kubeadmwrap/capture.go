package kubeadmwrap

import (
	"bytes"
	"fmt"
)

const captureLimit = 4 << 20

// A capture keeps the head and the tail of a stream.
type capture struct {
	limit   int
	data    []byte
	dropped int
}

func (c *capture) Write(p []byte) (int, error) {
	c.data = append(c.data, p...)
	if len(c.data) > 2*c.limit {
		c.trim()
	}
	return len(p), nil
}

func (c *capture) trim() {
	if excess := len(c.data) - c.limit; excess > 0 {
		c.data = append(c.data[:c.limit/2], c.data[c.limit/2+excess:]...)
		c.dropped += excess
	}
}

// String returns what was kept. It cuts between words, and takes out the rest of a key, so that no
// piece of a secret escapes masking.
func (c *capture) String() string {
	c.trim()
	if c.dropped == 0 {
		return string(c.data)
	}
	head, tail := c.data[:c.limit/2], c.data[c.limit/2:]
	const near = 8 << 10 // More than the longest secret.
	head = head[:max(bytes.LastIndexByte(head, '\n')+1, len(head)-near, 0)]
	start := tail[:min(len(tail), near)]
	if end := bytes.Index(start, []byte("-----END")); end >= 0 {
		tail = tail[end:]
	} else if end := bytes.IndexByte(start, '\n'); end >= 0 {
		tail = tail[end+1:]
	} else {
		tail = tail[len(start):]
	}
	return fmt.Sprintf("%s\n[... %d bytes left out ...]\n%s", head, c.dropped+len(c.data)-len(head)-len(tail), tail)
}
