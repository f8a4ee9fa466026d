package stat

import (
	"math"
	"slices"
)

// powerTrials is how many runs [PowerCurve] simulates. Its error is under a point.
const powerTrials = 4000

// PowerCurve returns, for each number of tasks from 0 to most, the chance that a
// two-sided sign-flip test at that level finds a positive mean, when each task's
// difference is drawn from values. step is the test's continuity correction: half
// the distance between the sums that flipping signs can give.
func PowerCurve(values []float64, level, step float64, most int, seed uint64) []float64 {
	found, z := make([]float64, most+1), NormalQuantile(1-float64(level/2))
	var sizes []float64
	for trial := range powerTrials {
		s := newStream(seed, trial)
		var sum, squares, against float64
		sizes = sizes[:0]
		for n := 1; n <= most; n++ {
			s = s.next()
			d := values[(s.number()>>32)*uint64(len(values))>>32]
			sum, squares = sum+d, squares+float64(d*d)
			significant := sum > step && (sum-step)*(sum-step) > z*z*squares
			// In a run this small one dear task can dwarf the rest, and then the sum
			// is far from normal. So count the sign patterns that are as extreme.
			if step == 0 && n <= mostEnumerated && most <= 4*mostEnumerated {
				at, _ := slices.BinarySearch(sizes, math.Abs(d))
				sizes, against = slices.Insert(sizes, at, math.Abs(d)), against-min(d, 0)
				allowed := int(math.Ldexp(level, n-1))
				significant = subsetsWithin(sizes, against*(1+tolerance), allowed) <= allowed
			}
			if significant {
				found[n]++
			}
		}
	}
	for n := range found {
		found[n] /= powerTrials
	}
	return found
}

// subsetsWithin counts the subsets of sorted that sum to at most room, and stops
// once it has found more than enough.
func subsetsWithin(sorted []float64, room float64, enough int) int {
	count := 1
	for i := 0; i < len(sorted) && sorted[i] <= room && count <= enough; i++ {
		count += subsetsWithin(sorted[i+1:], room-sorted[i], enough-count)
	}
	return count
}
