package stat

import (
	"math"
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
)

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
	multiply(columns, b.N(), 1, b.Counts, visit)
}

// The kernel multiplies a tile of tileRows resamples by a panel of tileColumns
// columns. A block of resamples shares each panel while it is in the cache.
const (
	tileRows    = 4
	tileColumns = 12
	blockRows   = 32
)

// multiply computes the product of a random matrix, whose row i comes from
// draw, and the columns. A row's absolute values must average at most mean.
func multiply(columns [][]float64, rows, mean int, draw func(int, []int32), visit func(int, []float64)) {
	if len(columns) == 0 {
		return
	}
	tasks := len(columns[0])
	panels := pack(columns, mean)
	width := len(panels) * tileColumns
	var next atomic.Int64
	work := func() {
		row := make([]int32, tasks)
		block := make([]float64, blockRows*tasks)
		sums := make([]float64, blockRows*width)
		for {
			first := int(next.Add(blockRows)) - blockRows
			if first >= rows {
				return
			}
			for r := range blockRows {
				draw(first+r, row)
				out := block[r*tasks:][:len(row)]
				for t, count := range row {
					out[t] = float64(count)
				}
			}
			for p, panel := range panels {
				for r := 0; r < blockRows && tasks > 0; r += tileRows {
					tile(block[r*tasks:], panel, sums[r*width+p*tileColumns:], tasks, width)
				}
			}
			for r := range min(blockRows, rows-first) {
				visit(first+r, sums[r*width:][:len(columns)])
			}
		}
	}
	var wg sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), rows/(8*blockRows)) - 1 {
		wg.Go(work)
	}
	work()
	wg.Wait()
}

// pack lays the columns out in panels, task by task. It rounds each column to a
// grid so coarse that every partial sum of a resample is exact. The order of
// additions and their fusing then cannot matter, and every kernel gives the
// same bits. Of 53 bits, 500 tasks keep 44 and a million keep 33, or 11 fewer
// under smooth weights.
func pack(columns [][]float64, mean int) [][]float64 {
	tasks := len(columns[0])
	panels := make([][]float64, (len(columns)+tileColumns-1)/tileColumns)
	for p := range panels {
		panels[p] = make([]float64, tasks*tileColumns)
	}
	for c, column := range columns {
		var largest float64
		for _, x := range column {
			largest = max(largest, math.Abs(x))
		}
		_, exponent := math.Frexp(largest)
		grid := math.Ldexp(1, max(exponent+bits.Len(uint(tasks*mean))-53, -1000))
		panel := panels[c/tileColumns]
		for t, x := range column {
			panel[t*tileColumns+c%tileColumns] = math.RoundToEven(x/grid) * grid
		}
	}
	return panels
}

// tileGo sets a tile of sums, whose rows are width apart, to the product of
// tileRows rows of counts and a panel. Its sums are exact, so they may be fused.
func tileGo(counts, panel, sums []float64, tasks, width int) {
	for r := range tileRows {
		var s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11 float64
		for t, c := range counts[r*tasks:][:tasks] {
			x := (*[tileColumns]float64)(panel[t*tileColumns:])
			s0, s1, s2, s3 = s0+c*x[0], s1+c*x[1], s2+c*x[2], s3+c*x[3]
			s4, s5, s6, s7 = s4+c*x[4], s5+c*x[5], s6+c*x[6], s7+c*x[7]
			s8, s9, s10, s11 = s8+c*x[8], s9+c*x[9], s10+c*x[10], s11+c*x[11]
		}
		*(*[tileColumns]float64)(sums[r*width:]) = [...]float64{s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11}
	}
}
