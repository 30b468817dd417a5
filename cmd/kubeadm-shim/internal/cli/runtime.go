package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// heapLimit is a little more than the largest config file needs once it is parsed.
const heapLimit = 256 << 20

// limitHeap is for a command that parses config files. Left alone, Go lets the heap grow to twice
// what is in use. The limit is soft: near it, garbage is collected sooner, and nothing fails.
func limitHeap() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(heapLimit)
	}
}

// useOneCore is for a command that mostly waits. Go would wake a second thread for each answer,
// which costs more than it saves.
func useOneCore() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
}
