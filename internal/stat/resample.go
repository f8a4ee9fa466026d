package stat

// DefaultResamples is how many resamples a zero [Bootstrap] draws.
const DefaultResamples = 10_000

// Bootstrap resamples whole tasks with replacement. Resample i depends only on
// the seed, i and the number of tasks, so statistics of the same tasks are
// paired even across calls.
type Bootstrap struct {
	Seed      uint64
	Resamples int // zero means DefaultResamples
	Level     Level

	// Percentile asks for percentile intervals in place of studentized ones.
	Percentile bool
}

// N returns the number of resamples. A level above the usual gets enough of them
// for a few to fall in each tail.
func (b Bootstrap) N() int {
	n := b.Resamples
	if n <= 0 {
		n = DefaultResamples
	}
	if b.Level > 0.95 {
		return max(n, int(2.5/b.Level.Tail()))
	}
	return n
}

// Counts sets counts[t] to how often resample i holds task t. It serves
// statistics that are not made of sums, such as a quantile.
func (b Bootstrap) Counts(i int, counts []int32) { drawCounts(newStream(b.Seed, i), counts) }

// Sums calls visit once for each resample i, with the sum of each column over
// the tasks drawn. Columns hold one finite value for each task. Calls come from
// several goroutines, so visit should write only to slot i of its results, and
// must not keep sums.
func (b Bootstrap) Sums(columns [][]float64, visit func(i int, sums []float64)) {
	multiply(columns, b.N(), countMatrix(b.Seed), visit)
}

// batch bounds how many statistics hold their resampled values at once.
const batch = 64

// A statistic is worked out from the sums of some columns, in each resample.
type statistic interface {
	start(Bootstrap) (columns [][]float64)
	record(resample int, sums []float64)
	interval(Bootstrap) Interval
}

// intervals resamples statistics of the same tasks, and lets go of each once it is done.
func (b Bootstrap) intervals(stats []statistic) []Interval {
	intervals := make([]Interval, len(stats))
	for first := 0; first < len(stats); first += batch {
		chunk := stats[first:min(first+batch, len(stats))]
		var columns [][]float64
		starts := make([]int, len(chunk))
		for k, s := range chunk {
			starts[k] = len(columns)
			columns = append(columns, s.start(b)...)
		}
		b.Sums(columns, func(i int, sums []float64) {
			for k, s := range chunk {
				s.record(i, sums[starts[k]:])
			}
		})
		Share(len(chunk), func(k int) { intervals[first+k], chunk[k] = chunk[k].interval(b), nil })
	}
	return intervals
}
