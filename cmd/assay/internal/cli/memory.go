package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// Go lets a heap double between collections, which on a million rows leaves up to
// 700 MB idle. Collecting sooner than these would cost more time than it is worth.
const (
	smallHeap   = 56e6 // bytes, to which any heap may grow
	usualGrowth = 48e6 // bytes, or a third of the heap if that is less
	leastGrowth = 0.15 // of the heap
)

// limitHeapGrowth paces the collector for reading results, unless the user has set GOGC.
var limitHeapGrowth = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
})

// paceCollector sets the heap's room to grow, and runs again after the next collection.
func paceCollector() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := float64(sample[0].Value.Uint64() + 1)
	growth := max(smallHeap-live, min(live/3, usualGrowth), leastGrowth*live)
	// This may run a collection late, so it never allows much more than Go would.
	debug.SetGCPercent(int(100 * min(growth/live, 1.5)))
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}
