package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// Go lets a heap double between collections, which on a million rows leaves up to
// 700 MB idle. Here it may triple within a size that each command allows, and past
// that is collected much sooner.
const (
	scoringMemory = 72e6  // bytes
	replayMemory  = 850e6 // bytes; a replay makes much garbage beside a large matrix

	// Collecting sooner than these would cost more time than it is worth.
	usualGrowth = 80e6 // bytes
	leastGrowth = 0.15 // of the heap
)

var pacing sync.Once

// limitHeapGrowth lets the heap grow freely within so many bytes, and slowly beyond.
// The first call decides, unless the user has set the collector's own variables.
func limitHeapGrowth(free float64) {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		pacing.Do(func() {
			debug.SetGCPercent(200)
			raiseMemoryLimit(free)
		})
	}
}

// raiseMemoryLimit leaves the live heap room to grow, and runs again after the next
// collection. It never lowers the limit, since the peak has been paid for.
func raiseMemoryLimit(limit float64) {
	sample := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(sample)
	live, other := float64(sample[0].Value.Uint64()), float64(sample[1].Value.Uint64())
	for _, heap := range sample[2:] {
		other -= float64(heap.Value.Uint64())
	}
	if least := other + live*(1+leastGrowth); least > limit {
		limit = max(least, other+live+usualGrowth)
	}
	debug.SetMemoryLimit(int64(limit))
	runtime.AddCleanup(new(*int), raiseMemoryLimit, limit)
}
