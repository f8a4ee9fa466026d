package stat

import (
	"cmp"
	"math"
	"slices"
)

// Flips is how many random sign patterns a test draws when it cannot be exact.
const Flips = 20_000

// tolerance is the relative gap below which two statistics count as equal.
const tolerance = 1e-9

// Test is the two-sided p-value of a paired test.
type Test struct {
	P     float64
	Exact bool // otherwise P is (b+1)/(n+1), for b of n random patterns as extreme
}

// SignFlips tests, for each column of per-task differences, that their signs are
// arbitrary. The statistic is their sum. The test is exact when the differences
// are small multiples of one unit, as those of pass counts are, or very few.
func SignFlips(columns [][]float64, seed uint64) []Test {
	tests := make([]Test, len(columns))
	var random []int
	for k, column := range columns {
		if p, ok := exactSignFlip(column); ok {
			tests[k] = Test{min(1, p), true}
		} else {
			random = append(random, k)
		}
	}
	for chunk := range slices.Chunk(random, batch) {
		var own [][]float64
		var observed []float64
		for _, k := range chunk {
			own, observed = append(own, columns[k]), append(observed, threshold(columns[k]))
		}
		extreme := func(j int, sums []float64) bool { return math.Abs(sums[j]) >= observed[j] }
		for j, test := range flip(own, len(chunk), seed, extreme) {
			tests[chunk[j]] = test
		}
	}
	return tests
}

// Swaps tests, for each pair of positive finite ratios, that the two could have
// been exchanged on any task. The statistic is the logarithm of their quotient.
func Swaps(pairs [][2]Ratio, seed uint64) []Test {
	var tests []Test
	for chunk := range slices.Chunk(pairs, batch) {
		var columns [][]float64
		var totals [][3]float64
		for _, p := range chunk {
			columns = append(columns, Difference(p[0].Num, p[1].Num), Difference(p[0].Den, p[1].Den))
			r := p[0].Value() / p[1].Value()
			totals = append(totals, [3]float64{Sum(p[0].Num) + Sum(p[1].Num), Sum(p[0].Den) + Sum(p[1].Den), max(r, 1/r) * (1 - tolerance)})
		}
		tests = append(tests, flip(columns, len(chunk), seed, func(k int, sums []float64) bool {
			num, den, observed := totals[k][0], totals[k][1], totals[k][2]
			x, y := (num+sums[2*k])*(den-sums[2*k+1]), (num-sums[2*k])*(den+sums[2*k+1])
			return max(x, y) >= observed*min(x, y)
		})...)
	}
	return tests
}

// flip returns the Monte Carlo tests of n statistics of the columns' signed sums.
func flip(columns [][]float64, n int, seed uint64, extreme func(k int, sums []float64) bool) []Test {
	hits := make([]bool, Flips*n)
	multiply(columns, Flips, signMatrix(^seed), func(i int, sums []float64) {
		for k := range n {
			hits[i*n+k] = extreme(k, sums)
		}
	})
	counts := make([]int, n)
	for pattern := range slices.Chunk(hits, n) {
		for k, hit := range pattern {
			if hit {
				counts[k]++
			}
		}
	}
	tests := make([]Test, n)
	for k, b := range counts {
		tests[k].P = float64(b+1) / (Flips + 1)
	}
	return tests
}

// threshold returns the least absolute sum that is as extreme as the observed.
func threshold(ds []float64) float64 {
	var size float64
	for _, d := range ds {
		size += math.Abs(d)
	}
	return math.Abs(Sum(ds)) - float64(tolerance*size)
}

// The limits of the exact tests.
const (
	mostEnumerated = 14         // differences whose sign patterns are all listed
	finestUnit     = 20         // parts of the smallest difference tried as the unit
	mostWork       = 20_000_000 // steps of a convolution
)

func exactSignFlip(column []float64) (float64, bool) {
	least := threshold(column)
	if least <= 0 {
		return 1, true
	}
	var sizes []float64
	for _, d := range column {
		if d != 0 {
			sizes = append(sizes, math.Abs(d))
		}
	}
	slices.Sort(sizes)
	for parts := 1.0; parts <= finestUnit; parts++ {
		unit := sizes[0] / parts
		steps, total := multiples(sizes, unit)
		// The sum is as extreme when the flipped differences hold at most this much.
		most := (total - int(math.Round(math.Abs(Sum(column))/unit))) / 2
		if steps != nil && total == len(steps) {
			return 2 * binomialTail(most, total), true
		} else if steps != nil && most <= mostWork/len(steps) {
			return 2 * subsetTail(steps, most), true
		}
	}
	if len(sizes) > mostEnumerated {
		return 0, false
	}
	return enumerate(sizes, 0, least), true
}

// multiples returns the sizes in units and their total, or nil if one is not whole.
func multiples(sizes []float64, unit float64) (steps []int, total int) {
	for _, size := range sizes {
		n := math.Round(size / unit)
		if n > 1000 || math.Abs(size/unit-n) > 1e-7 {
			return nil, 0
		}
		steps, total = append(steps, int(n)), total+int(n)
	}
	return steps, total
}

// binomialTail returns the chance of at most k heads in n fair tosses.
func binomialTail(k, n int) float64 {
	term, sum, exponent := 1.0, 1.0, -n
	for i := range k {
		term = term * float64(n-i) / float64(i+1)
		if sum += term; sum > 0x1p500 {
			term, sum, exponent = math.Ldexp(term, -500), math.Ldexp(sum, -500), exponent+500
		}
	}
	return math.Ldexp(sum, exponent)
}

// subsetTail returns the chance that a random subset of steps sums to at most k.
func subsetTail(steps []int, k int) float64 {
	chance := make([]float64, k+1)
	chance[0] = 1
	for _, step := range steps {
		for s := k; s >= 0; s-- {
			if s >= step {
				chance[s] += chance[s-step]
			}
			chance[s] /= 2
		}
	}
	return Sum(chance)
}

// enumerate returns the share of sign patterns that take sum to least or beyond.
func enumerate(sizes []float64, sum, least float64) float64 {
	if len(sizes) > 0 {
		return (enumerate(sizes[1:], sum+sizes[0], least) + enumerate(sizes[1:], sum-sizes[0], least)) / 2
	}
	if math.Abs(sum) >= least {
		return 1
	}
	return 0
}

// Holm returns the p-values adjusted by Holm's step-down method, which keeps the
// chance of any false rejection in the family at or below the level used.
func Holm(ps []float64) []float64 {
	order := make([]int, len(ps))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(ps[i], ps[j]) })
	adjusted, highest := make([]float64, len(ps)), 0.0
	for rank, i := range order {
		highest = max(highest, min(1, float64(len(ps)-rank)*ps[i]))
		adjusted[i] = highest
	}
	return adjusted
}
