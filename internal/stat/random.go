package stat

import (
	"math"
	"sync"
)

// stream is a SplitMix64 generator. Each resample has its own, seeded from
// (seed, index), so resamples can be drawn in any order on any goroutine.
type stream uint64

func newStream(seed uint64, index int) stream {
	return stream(Mix(Mix(seed) + uint64(index)))
}

const streamStep = 0x9e3779b97f4a7c15

// next returns the stream at its next number. It is a value, and so stays in a register.
func (s stream) next() stream { return s + streamStep }

func (s stream) number() uint64 { return Mix(uint64(s)) }

// skip returns the stream as it is after n numbers.
func (s stream) skip(n int) stream { return s + stream(n)*streamStep }

// A randomMatrix has a row for each resample and an entry for each task.
type randomMatrix struct {
	mean int // a row's absolute values average at most this

	// reader returns one goroutine's way to read rows of that many tasks.
	reader func(tasks int) rowReader
}

// A rowReader sets part to the entries of row i from task from on, which is a
// multiple of span. The parts of a row are asked for in order, and of at most
// blockRows neighbouring rows at a time.
type rowReader func(i, from int, part []float64)

// countMatrix holds how often each resample draws each task. Any draw may fall on
// any task, so its rows are drawn whole. A byte holds a count: the chance that a
// given task is drawn 256 times is below 1 in 256 factorial.
func countMatrix(seed uint64) randomMatrix {
	return randomMatrix{1, func(tasks int) rowReader {
		block := make([]uint8, blockRows*tasks)
		return func(i, from int, part []float64) {
			row := block[i%blockRows*tasks:][:tasks]
			if from == 0 {
				drawCounts(newStream(seed, i), row)
			}
			widen(part, row[from:][:len(part)])
		}
	}}
}

func widenGo(to []float64, from []uint8) {
	for t, count := range from[:len(to)] {
		to[t] = float64(count)
	}
}

// weightMatrix holds each resample's smooth weights.
func weightMatrix(seed uint64) randomMatrix {
	read := func(i, from int, part []float64) { drawWeights(newStream(seed, i).skip(from/weightsPerDraw), part) }
	return randomMatrix{mostWeight, func(int) rowReader { return read }}
}

// signMatrix holds 1 or -1.
func signMatrix(seed uint64) randomMatrix {
	read := func(i, from int, part []float64) { drawSigns(newStream(seed, i).skip(from/signsPerDraw), part) }
	return randomMatrix{1, func(int) rowReader { return read }}
}

// How many entries one random number gives.
const (
	weightsPerDraw = 6
	signsPerDraw   = 64
)

// Mix scrambles x so that every bit of the result depends on all of its bits.
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// drawCounts sets counts[t] to how often task t occurs in a resample. Scaling
// 32 random bits favours some tasks by at most len(counts) parts in 2^32.
func drawCounts[T uint8 | int32](s stream, counts []T) {
	clear(counts)
	n := uint64(len(counts))
	for range n / 2 {
		s = s.next()
		r := s.number()
		counts[(r>>32)*n>>32]++
		counts[(r&0xffffffff)*n>>32]++
	}
	if n%2 == 1 {
		counts[(s.next().number()>>32)*n>>32]++
	}
}

// Smooth weights are exponential, with a mean of weightUnit. They are whole
// numbers so that sums of them can be exact.
const (
	weightUnit = 256
	weightBits = 10
	mostWeight = 8 * weightUnit
)

var exponentials = sync.OnceValue(func() *[1 << weightBits]float64 {
	var table [1 << weightBits]float64
	for j := range table {
		table[j] = max(1, math.Round(weightUnit*exponential(j, len(table))))
	}
	return &table
})

// exponential returns the jth of n evenly spaced quantiles of the exponential
// distribution with mean 1.
func exponential(j, n int) float64 { return -Log((float64(j) + 0.5) / float64(n)) }

// drawWeights gives each task a smooth weight.
func drawWeights(s stream, weights []float64) {
	const mask = 1<<weightBits - 1
	table := exponentials()
	t := 0
	for ; t+weightsPerDraw <= len(weights); t += weightsPerDraw {
		s = s.next()
		r, w := s.number(), weights[t:t+weightsPerDraw:t+weightsPerDraw]
		w[0], w[1], w[2] = table[r&mask], table[r>>10&mask], table[r>>20&mask]
		w[3], w[4], w[5] = table[r>>30&mask], table[r>>40&mask], table[r>>50&mask]
	}
	for r := s.next().number(); t < len(weights); t, r = t+1, r>>weightBits {
		weights[t] = table[r&mask]
	}
}

// drawSigns sets each element to 1 or -1.
func drawSigns(s stream, signs []float64) {
	sign := [2]float64{-1, 1}
	var r uint64
	for t := range signs {
		if t%signsPerDraw == 0 {
			s = s.next()
			r = s.number()
		}
		signs[t] = sign[r&1]
		r >>= 1
	}
}
