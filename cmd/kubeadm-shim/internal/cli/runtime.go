package cli

import (
	"os"
	"runtime/debug"
)

// heapLimit keeps the largest config file within a gigabyte.
const heapLimit = 768 << 20

// limitHeap is for a command that parses config files. Left alone, Go lets the heap grow to twice
// what is in use. The limit is soft: near it, garbage is collected sooner, and nothing fails.
func limitHeap() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(heapLimit)
	}
}
