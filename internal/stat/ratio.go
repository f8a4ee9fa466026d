package stat

import (
	"math"
	"slices"
)

// Ratio is the statistic sum(Num) / sum(Den), such as cost per success. Both
// hold one non-negative value for each task, already weighted.
type Ratio struct{ Num, Den []float64 }

// Value returns the ratio, which is infinite when Den sums to zero.
func (r Ratio) Value() float64 { return Divide(Sum(r.Num), Sum(r.Den)) }

// Divide returns num/den, or infinity when den is zero: nothing succeeded.
func Divide(num, den float64) float64 {
	if den == 0 {
		return math.Inf(1)
	}
	return num / den
}

// Ratios returns an interval for each of some ratios over the same tasks.
// It is a bootstrap-t interval of the ratio's logarithm, on neither side narrower
// than Student's. A resample with no success counts as infinite; when a tail is
// full of such, or of zeros, there is no logarithm to studentize and the interval
// is the percentile one. One task gives [0, +Inf].
func (b Bootstrap) Ratios(ratios []Ratio) []Interval {
	intervals, _ := b.RatiosAndMeans(ratios, nil)
	return intervals
}

// RatiosAndMeans is [Bootstrap.Ratios] and the unweighted [Bootstrap.Means], of the
// same tasks. It draws the resamples once for both.
func (b Bootstrap) RatiosAndMeans(ratios []Ratio, columns [][]float64) (ofRatios, means []Interval) {
	var stats []statistic
	for _, r := range ratios {
		stats = append(stats, &resampled{quotient: quotient{r.Num, r.Den}})
	}
	all := b.intervals(append(stats, meansOf(columns, nil)...))
	return all[:len(ratios)], all[len(ratios):]
}

// RatiosOfRatios is [Bootstrap.Ratios] for pair[0] / pair[1], resampled in
// pairs. Both ratios of a pair must be positive and finite.
func (b Bootstrap) RatiosOfRatios(pairs [][2]Ratio) []Interval {
	stats := make([]statistic, len(pairs))
	for i, p := range pairs {
		stats[i] = &resampled{quotient: quotient{p[0].Num, p[0].Den, p[1].Den, p[1].Num}}
	}
	return b.intervals(stats)
}

// A quotient is the product of its even columns' sums over the product of its
// odd columns' sums. It has two or four columns.
type quotient [][]float64

// columns returns what must be summed to get the quotient and, if studentized,
// its standard error.
func (q quotient) columns(studentized bool) [][]float64 {
	columns := slices.Clone(q)
	for i := 0; studentized && i < len(q); i++ {
		for j := range i + 1 {
			columns = append(columns, Product(q[i], q[j]))
		}
	}
	return columns
}

// value returns the quotient, or NaN if a resample leaves it without a direction.
func (q quotient) value(sums []float64) float64 {
	if len(q) == 2 {
		return Divide(sums[0], sums[1])
	}
	return Divide(sums[0], sums[1]) / Divide(sums[3], sums[2])
}

// spread returns the delta-method standard error of the quotient's logarithm.
func (q quotient) spread(sums []float64) float64 {
	if len(q) == 2 { // the loop below, written out for the case that runs most
		x, y := 1/sums[0], -1/sums[1]
		cross := float64(x * sums[3])
		return math.Sqrt(max(0, float64(x*float64(x*sums[2]))+float64(y*(cross+cross+float64(y*sums[4])))))
	}
	var slope [4]float64
	var variance float64
	products := sums[len(q):]
	for i := range q {
		slope[i] = float64(1-2*(i%2)) / sums[i]
		var cross float64
		for j := range i {
			cross += float64(slope[j] * products[j])
		}
		variance += float64(slope[i] * (cross + cross + float64(slope[i]*products[i])))
		products = products[i+1:]
	}
	return math.Sqrt(max(0, variance))
}

// A resample that misses the one task that differs from the rest has almost no
// spread, and dividing by it would put a bound at millions of dollars. So no
// resample's standard error counts as less than this share of the sample's.
const leastSpread = 1.0 / 3

// noSpread is a standard error that rounding alone can produce.
const noSpread = 1e-7

// resampled is a quotient and its resampled values.
type resampled struct {
	quotient
	observed    float64
	se          float64 // zero when the interval is not studentized
	values, tee []float64
}

// studentWidth returns the half-width of Student's interval on n tasks, in the
// standard errors that spread gives. Resamples cannot hold a kind of task that
// the sample missed, so on few tasks the bootstrap alone is too sure.
func (b Bootstrap) studentWidth(n int) float64 {
	if n < 2 {
		return math.Inf(1)
	}
	return b.Level.Student(n-1) * math.Sqrt(float64(n)/float64(n-1))
}

func (r *resampled) start(b Bootstrap) [][]float64 {
	columns := r.columns(!b.Percentile)
	sums := make([]float64, len(columns))
	for c, column := range columns {
		sums[c] = Sum(column)
	}
	r.observed, r.values = r.value(sums), make([]float64, b.N())
	if !b.Percentile && hasLog(r.observed) {
		if se := r.spread(sums); se > noSpread {
			r.se, r.tee = se, make([]float64, b.N())
		}
	}
	return columns
}

func hasLog(x float64) bool { return x > 0 && !math.IsInf(x, 1) }

func (r *resampled) record(i int, sums []float64) {
	v := r.value(sums)
	if math.IsNaN(v) { // it could be anything, so it counts against each bound in turn
		v = Divide(float64(i%2), float64(1-i%2))
	}
	r.values[i] = v
	switch {
	case r.se == 0:
	case hasLog(v):
		r.tee[i] = Log(v/r.observed) / max(r.spread(sums), leastSpread*r.se)
	default:
		r.tee[i] = Log(v)
	}
}

func (r *resampled) interval(b Bootstrap) Interval {
	v, least, tail := r.observed, b.studentWidth(len(r.quotient[0])), b.Level.Tail()
	if len(r.quotient[0]) < 2 {
		return Interval{v, 0, math.Inf(1)}
	}
	if r.se > 0 {
		if low, high := Percentiles(r.tee, tail); !math.IsInf(low, 0) && !math.IsInf(high, 0) {
			return Interval{v, v * Exp(-max(high, least)*r.se), v * Exp(max(-low, least)*r.se)}
		}
	}
	low, high := Percentiles(r.values, tail)
	return Interval{v, min(v, low), max(v, high)}
}

// Means returns a percentile interval for the weighted mean of each column.
// Nil weights are equal, and others are positive. One task gives infinite bounds.
func (b Bootstrap) Means(columns [][]float64, weights []float64) []Interval {
	return b.intervals(meansOf(columns, weights))
}

type resampledMean struct{ column, weights, values []float64 }

func meansOf(columns [][]float64, weights []float64) (means []statistic) {
	for _, column := range columns {
		if weights == nil {
			weights = slices.Repeat([]float64{1}, len(column))
		}
		means = append(means, &resampledMean{column: column, weights: weights})
	}
	return means
}

func (m *resampledMean) start(b Bootstrap) [][]float64 {
	m.values = make([]float64, b.N())
	return [][]float64{Product(m.column, m.weights), m.weights}
}

func (m *resampledMean) record(i int, sums []float64) { m.values[i] = Divide(sums[0], sums[1]) }

func (m *resampledMean) interval(b Bootstrap) Interval {
	mean, low, high := Mean(m.column, m.weights), math.Inf(-1), math.Inf(1)
	if len(m.column) > 1 {
		low, high = Percentiles(m.values, b.Level.Tail())
	}
	return Interval{mean, min(mean, low), max(mean, high)}
}

// Any returns an interval for a statistic of n tasks that is given the tasks
// drawn. Unless b.Percentile is set, the percentiles are moved out to where a
// mean's would give Student's interval (Hesterberg's expanded percentiles).
func (b Bootstrap) Any(n int, statistic func(counts []int32) float64) (low, high float64) {
	if n < 2 {
		return math.Inf(-1), math.Inf(1)
	}
	counts, values := make([]int32, n), make([]float64, b.N())
	for i := range values {
		b.Counts(i, counts)
		if values[i] = statistic(counts); math.IsNaN(values[i]) { // it could be anything
			values[i] = math.Inf(1 - 2*(i%2))
		}
	}
	if b.Percentile {
		return Percentiles(values, b.Level.Tail())
	}
	return Percentiles(values, NormalCDF(-b.studentWidth(n)))
}
