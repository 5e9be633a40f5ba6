package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// smallHeap is the size below which it costs less to keep garbage than to collect it.
	smallHeap = 112 << 20
	// leastGrowth is how far a large heap grows between collections, in percent. Go's 100 would double a large repository's memory.
	leastGrowth = 60
	// firstHeap is where the runtime starts, at 100 percent.
	firstHeap = 4 << 20
)

// paceCollector has the collector run seldom while the heap is small, and often once it is large.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		setPace(struct{}{})
	}
}

// setPace runs again after each collection.
func setPace(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(max(int(100*smallHeap/max(live[0].Value.Uint64(), firstHeap))-100, leastGrowth))
	runtime.AddCleanup(new([32]byte), setPace, struct{}{})
}
