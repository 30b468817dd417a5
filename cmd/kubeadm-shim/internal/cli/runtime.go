package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// heapLimit is a little more than the largest config file needs once it is parsed.
const heapLimit = 256 << 20

// limitHeap is for a command that reads one config file. Left alone, Go lets the heap grow to twice
// what is in use. The limit is soft: near it, garbage is collected sooner, and nothing fails.
func limitHeap() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(heapLimit)
	}
}

// relaxCollector is for a command that makes much garbage and keeps little.
func relaxCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
		limitHeap()
	}
}

// useOneCore is for a command that mostly waits. Go would wake a second thread for each answer,
// which costs more than it saves.
func useOneCore() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
}
