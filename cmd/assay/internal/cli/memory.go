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
	heapHeadroom      = 48e6 // bytes
	leastHeapHeadroom = 15   // percent
)

// limitHeapGrowth has a large heap collected sooner, unless the user has set GOGC.
var limitHeapGrowth = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
})

// paceCollector sets the heap's room to grow, and runs again after the next collection.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(max(leastHeapHeadroom, int(100*heapHeadroom/max(live[0].Value.Uint64(), heapHeadroom))))
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}
