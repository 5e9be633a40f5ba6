package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// firstHeap is where the runtime starts, and smallHeap the size below which it costs less to keep garbage than to collect it.
	firstHeap = 4 << 20
	smallHeap = 112 << 20
	// Past largeMemory the heap no longer doubles between collections, and gets largeGrowth percent of what is in use.
	largeMemory = 570 << 20
	largeGrowth = 60
)

// paceCollector has the collector run seldom while the heap is small, and often once it is large.
func paceCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		setPace(struct{}{})
	}
}

// setPace runs again after each collection.
func setPace(struct{}) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	live, stacks := max(int64(samples[0].Value.Uint64()), firstHeap), int64(samples[1].Value.Uint64())
	debug.SetGCPercent(max(int(100*smallHeap/live)-100, 100))
	debug.SetMemoryLimit(max(largeMemory, stacks+live*(100+largeGrowth)/100))
	runtime.AddCleanup(new([32]byte), setPace, struct{}{})
}
