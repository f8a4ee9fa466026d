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

func (s *stream) next() uint64 {
	*s += 0x9e3779b97f4a7c15
	return Mix(uint64(*s))
}

// Mix scrambles x so that every bit of the result depends on all of its bits.
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// drawCounts sets counts[t] to how often task t occurs in a resample. Scaling
// 32 random bits favours some tasks by at most len(counts) parts in 2^32.
func drawCounts(s stream, counts []int32) {
	clear(counts)
	n := uint64(len(counts))
	for range n / 2 {
		r := s.next()
		counts[(r>>32)*n>>32]++
		counts[(r&0xffffffff)*n>>32]++
	}
	if n%2 == 1 {
		counts[(s.next()>>32)*n>>32]++
	}
}

// Smooth weights are exponential, with a mean of weightUnit. They are whole
// numbers so that sums of them can be exact.
const (
	weightUnit = 256
	weightBits = 10
	mostWeight = 8 * weightUnit
)

var exponentials = sync.OnceValue(func() *[1 << weightBits]int32 {
	var table [1 << weightBits]int32
	for j := range table {
		table[j] = max(1, int32(math.Round(weightUnit*exponential(j, len(table)))))
	}
	return &table
})

// exponential returns the jth of n evenly spaced quantiles of the exponential
// distribution with mean 1.
func exponential(j, n int) float64 { return -Log((float64(j) + 0.5) / float64(n)) }

// drawWeights gives each task a smooth weight.
func drawWeights(s stream, weights []int32) {
	const mask = 1<<weightBits - 1
	table := exponentials()
	for ; len(weights) >= 6; weights = weights[6:] {
		r := s.next()
		*(*[6]int32)(weights) = [6]int32{
			table[r&mask], table[r>>10&mask], table[r>>20&mask], table[r>>30&mask], table[r>>40&mask], table[r>>50&mask],
		}
	}
	for t, r := 0, s.next(); t < len(weights); t, r = t+1, r>>weightBits {
		weights[t] = table[r&mask]
	}
}

// drawSigns sets each element to 1 or -1.
func drawSigns(s stream, signs []int32) {
	var r uint64
	for t := range signs {
		if t%64 == 0 {
			r = s.next()
		}
		signs[t] = int32(r&1)*2 - 1
		r >>= 1
	}
}
