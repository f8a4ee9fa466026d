package stat

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// share runs jobs 0 to n-1 on every processor. Each goroutine calls start once, for
// a worker that may keep buffers of its own.
func share(n int, start func() (work func(job int))) {
	var next atomic.Int64
	run := func() {
		work := start()
		for job := int(next.Add(1)) - 1; job < n; job = int(next.Add(1)) - 1 {
			work(job)
		}
	}
	var wg sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), n) - 1 {
		wg.Go(run)
	}
	run()
	wg.Wait()
}

// Share runs jobs 0 to n-1 on every processor.
func Share(n int, work func(job int)) { share(n, func() func(int) { return work }) }
