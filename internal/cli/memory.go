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
	// A larger heap doubles between collections, as is usual, but by no more than largeGrowth or else leastGrowth percent.
	largeGrowth = 160 << 20
	leastGrowth = 40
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
	size := max(int64(live[0].Value.Uint64()), firstHeap)
	growth := max(smallHeap-size, min(size, largeGrowth))
	debug.SetGCPercent(max(int(100*growth/size), leastGrowth))
	runtime.AddCleanup(new([32]byte), setPace, struct{}{})
}
