package stat

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) && got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestLogAndExp(t *testing.T) {
	for x := -700.0; x < 700; x += 0.37 {
		near(t, "Exp", Exp(x)/math.Exp(x), 1, 1e-12)
		near(t, "Log", Log(math.Exp(x)), x, 1e-15*(1+math.Abs(x)))
	}
	for _, x := range []float64{0, 1, math.Inf(1)} {
		near(t, "Log", Log(x), math.Log(x), 0)
		near(t, "Exp", Exp(-x), math.Exp(-x), 1e-15)
	}
}

func TestQuantilesMatchPrintedTables(t *testing.T) {
	for df, want := range map[int]float64{1: 12.706, 4: 2.776, 17: 2.110, 1_000_000: 1.960} {
		near(t, "t", StudentQuantile(0.975, df), want, 5e-4)
	}
	near(t, "z", NormalQuantile(0.8), 0.8416, 5e-5)
	near(t, "cdf", NormalCDF(Z95), 0.975, 1e-8)
}

func TestWilson(t *testing.T) {
	// Newcombe (1998), "Two-sided confidence intervals for the single proportion".
	for _, c := range [][4]float64{{81, 263, 0.2553, 0.3662}, {15, 148, 0.0624, 0.1605}, {0, 20, 0, 0.1611}, {29, 29, 0.8830, 1}} {
		in := Wilson(c[0]/c[1], c[1], Z95)
		near(t, "low", in.Low, c[2], 5e-5)
		near(t, "high", in.High, c[3], 5e-5)
	}
}

func TestPairedScore(t *testing.T) {
	// With no discordant task, the score equation gives n d² = z² |d| (1 - |d|).
	in, bound := PairedScore(0, 0, 20, Z95), Z95*Z95/(20+Z95*Z95)
	near(t, "low", in.Low, -bound, 1e-12)
	near(t, "high", in.High, bound, 1e-12)

	// Each bound must be where the score statistic, with the nuisance parameter
	// found by brute force, reaches z.
	const a, b, n = 1.0, 7.0, 21.0
	in = PairedScore(a, b, n, Z95)
	for _, d := range []float64{in.Low, in.High} {
		best, bestQ := math.Inf(-1), 0.0
		for q := 0.0; q < 1; q += 1e-5 {
			if l := a*math.Log(q+d) + b*math.Log(q) + (n-a-b)*math.Log(1-2*q-d); l > best {
				best, bestQ = l, q
			}
		}
		near(t, "score statistic", math.Abs(a-b-n*d)/math.Sqrt(n*(2*bestQ+d*(1-d))), Z95, 1e-3)
	}
	rates := PairedRates(slices.Concat([]float64{1}, slices.Repeat([]float64{-1}, 7), make([]float64, 13)), slices.Repeat([]float64{0.3}, 21), 0)
	near(t, "PairedRates low", rates.Low, in.Low, 1e-9)
	near(t, "PairedRates high", rates.High, in.High, 1e-9)
}

func TestClusteredRate(t *testing.T) {
	weights := slices.Repeat([]float64{1}, 20)
	agreeing := slices.Concat(slices.Repeat([]float64{1}, 15), make([]float64, 5))
	for _, attempts := range []int{20, 200} { // replicates that always agree add nothing
		near(t, "low", ClusteredRate(agreeing, weights, attempts, 0).Low, Wilson(0.75, 20, Z95).Low, 1e-12)
	}
	alike := ClusteredRate(slices.Repeat([]float64{0.75}, 20), weights, 80, 0)
	if alike.Low <= Wilson(0.75, 20, Z95).Low || alike.Low < 0 || alike.Low > Wilson(0.75, 80, Z95).Low {
		t.Errorf("alike tasks give %v, want between the intervals of 20 and 80 trials", alike)
	}
	perfect, slip := slices.Clone(weights), slices.Clone(weights)
	slip[0] = 2.0 / 3
	if p, s := ClusteredRate(perfect, weights, 60, 0), ClusteredRate(slip, weights, 60, 0); s.Low >= p.Low {
		t.Errorf("a failure raised the lower bound from %v to %v", p.Low, s.Low)
	}
}

func TestPercentilesAgreeWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.Float64Range(-1, 1), rapid.SampledFrom([]float64{0, 1, math.Inf(1), math.Inf(-1)}))
		xs := rapid.SliceOfN(value, rapid.IntRange(1, 200).Draw(t, "n"), 300).Draw(t, "xs")
		sorted, k := slices.Sorted(slices.Values(xs)), len(xs)/40
		if low, high := Percentiles(xs, 0.025); low != sorted[k] || high != sorted[len(xs)-1-k] {
			t.Fatalf("got %v and %v from %v", low, high, sorted)
		}
	})
}

func TestPercentilesOfManyAgreeWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		kinds, tail := rapid.IntRange(1, 5000).Draw(t, "kinds"), rapid.Float64Range(0, 0.25).Draw(t, "tail")
		xs := make([]float64, rapid.IntRange(1000, 2000).Draw(t, "n"))
		for i := range xs {
			xs[i] = 1 / float64(random.IntN(kinds)-kinds/2)
		}
		if rapid.Bool().Draw(t, "the values that narrow samples are the extremes") {
			for i := 0; i < len(xs); i += len(xs) / 128 {
				xs[i] = float64(random.IntN(1000) - 500)
			}
		}
		sorted, k := slices.Sorted(slices.Values(xs)), int(tail*float64(len(xs)))
		if low, high := Percentiles(xs, tail); low != sorted[k] || high != sorted[len(xs)-1-k] {
			t.Fatalf("got %v and %v, want %v and %v", low, high, sorted[k], sorted[len(xs)-1-k])
		}
	})
}

func randomColumns(random *rand.Rand, columns, tasks int) [][]float64 {
	out := make([][]float64, columns)
	for c := range out {
		for range tasks {
			out[c] = append(out[c], math.Exp(3*random.NormFloat64()))
		}
	}
	return out
}

func TestSumsAreThoseOfTheCounts(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	for _, tasks := range []int{1, 2, 7, 64} {
		columns, b := randomColumns(rand.New(rand.NewPCG(1, 1)), 13, tasks), Bootstrap{Seed: 5, Resamples: 1001}
		got := make([][]float64, b.N())
		b.Sums(columns, func(i int, sums []float64) { got[i] = slices.Clone(sums) })
		counts, drawn := make([]int32, tasks), make([]float64, tasks)
		for i, sums := range got {
			b.Counts(i, counts)
			for c, column := range columns {
				var want float64
				for task, n := range counts {
					want += float64(n) * column[task]
					drawn[task] += float64(n) / float64(len(columns)*b.N())
				}
				near(t, "sum", sums[c], want, 1e-12*slices.Max(column))
			}
		}
		near(t, "tasks drawn", Sum(drawn), float64(tasks), 1e-6)
		for _, mean := range drawn {
			near(t, "mean count", mean, 1, 0.15)
		}
	}
}

// TestStudentizedInterval recomputes the interval from its definition.
func TestStudentizedInterval(t *testing.T) {
	const tasks = 40
	columns, b := randomColumns(rand.New(rand.NewPCG(3, 3)), 4, tasks), Bootstrap{Seed: 1, Resamples: 2000}
	for _, signs := range [][]float64{{1, -1}, {1, -1, -1, 1}} {
		statistic := func(counts []int32) (logValue, se float64) {
			influence := make([]float64, tasks)
			for c, sign := range signs {
				var sum float64
				for task, n := range counts {
					sum += float64(n) * columns[c][task]
				}
				logValue += sign * math.Log(sum)
				for task := range counts {
					influence[task] += sign * columns[c][task] / sum
				}
			}
			for task, n := range counts {
				se += float64(n) * influence[task] * influence[task]
			}
			return logValue, math.Sqrt(se)
		}
		counts := slices.Repeat([]int32{1}, tasks)
		value, se := statistic(counts)
		var ts []float64
		for i := range b.N() {
			b.Counts(i, counts)
			v, s := statistic(counts)
			ts = append(ts, (v-value)/max(s, se/3))
		}
		slices.Sort(ts)
		got := b.Ratios([]Ratio{{columns[0], columns[1]}})[0]
		if len(signs) == 4 {
			got = b.RatiosOfRatios([][2]Ratio{{{columns[0], columns[1]}, {columns[2], columns[3]}}})[0]
		}
		student := 2.0226909 * math.Sqrt(40.0/39)
		near(t, "value", math.Log(got.Value), value, 1e-9)
		near(t, "low", math.Log(got.Low), value-max(ts[1949], student)*se, 1e-6)
		near(t, "high", math.Log(got.High), value+max(-ts[50], student)*se, 1e-6)
	}
}

func TestResamplesWithNoSuccessAreInfinite(t *testing.T) {
	// One success in ten tasks: 0.9^10 = 35% of resamples lack it, 7% hold it three
	// times or more, and 1.3% four times or more.
	r := Ratio{slices.Repeat([]float64{1}, 10), append(make([]float64, 9), 1)}
	for _, b := range []Bootstrap{{}, {Percentile: true}} {
		in := b.Ratios([]Ratio{r})[0]
		near(t, "value", in.Value, 10, 0)
		near(t, "low", in.Low, 10.0/3, 1e-9)
		near(t, "high", in.High, math.Inf(1), 0)
	}
}

func TestOneOddTaskKeepsTheIntervalSane(t *testing.T) {
	r := Ratio{slices.Repeat([]float64{0.01}, 30), slices.Repeat([]float64{1}, 30)}
	r.Num[0], r.Num[1], r.Den[0] = 0.1, 0.01001, 0
	if in := (Bootstrap{}).Ratios([]Ratio{r})[0]; in.High > 4*in.Value || in.High <= in.Value {
		t.Errorf("interval = %v, want its top within four times its value", in)
	}
}

func TestSignFlips(t *testing.T) {
	for _, c := range []struct {
		ds   []float64
		want float64
	}{
		{[]float64{0, 0}, 1},
		{[]float64{1, -1, 0}, 1},
		{[]float64{1, 1, 1, 1, 1, 0}, 2.0 / 32},
		{[]float64{1, 1, 1, 1, 1, 1, 1, -1}, 2 * 9.0 / 256},
		{[]float64{1.0 / 3, 1.0 / 3, 2.0 / 3, -1.0 / 3}, 2 * 4.0 / 16}, // flip none, or one third
		{[]float64{math.Pi, math.E, -1}, 2 * 2.0 / 8},
		{slices.Repeat([]float64{0.1}, 600), math.Ldexp(2, -600)},
	} {
		got := SignFlips([][]float64{c.ds}, 0)[0]
		near(t, "p", got.P/c.want, 1, 1e-12)
		if !got.Exact {
			t.Errorf("%v: the test is not exact", c.ds)
		}
	}
	// 1,100 of 2,000 is 4.45 standard deviations out, after the continuity correction.
	large := slices.Concat(slices.Repeat([]float64{1}, 1100), slices.Repeat([]float64{-1}, 900))
	near(t, "p", SignFlips([][]float64{large}, 0)[0].P/math.Erfc(99.5/math.Sqrt(1000)), 1, 0.03)
}

func TestMonteCarloTests(t *testing.T) {
	columns := randomColumns(rand.New(rand.NewPCG(4, 4)), 1, 60)
	if got := SignFlips(columns, 0)[0]; got.Exact || got.P != 1.0/(Flips+1) {
		t.Errorf("60 positive differences give %+v, want the least Monte Carlo p", got)
	}
	ds := make([]float64, 16)
	for i := range ds {
		ds[i] = math.Sin(float64(i)) + 0.2
	}
	near(t, "p", SignFlips([][]float64{ds}, 0)[0].P, enumerate(ds, 0, threshold(ds)), 0.012)

	// A is dearer on each of five tasks, so only no swap and all five are as extreme.
	ones := slices.Repeat([]float64{1}, 5)
	pair := [2]Ratio{{[]float64{2, 3, 4, 5, 6}, ones}, {ones, ones}}
	near(t, "p", Swaps([][2]Ratio{pair}, 0)[0].P, 2.0/32, 0.006)
	dear := Outcomes{Weights: ones, Costs: pair[0].Num, Charges: pair[0].Num, Rates: ones}
	cheap := Outcomes{Weights: ones, Costs: ones, Charges: ones, Rates: ones}
	near(t, "below", Bootstrap{}.Below([][2]Outcomes{{dear, cheap}}, false)[0], 0, 0)
	for _, cautious := range []bool{false, true} {
		near(t, "below itself", Bootstrap{}.Below([][2]Outcomes{{dear, dear}}, cautious)[0], 0.5, 0)
	}
}

func TestHolm(t *testing.T) {
	for i, got := range Holm([]float64{0.04, 0.01, 0.03, 0.005, 0.9}) {
		near(t, "adjusted p", got, []float64{0.09, 0.04, 0.09, 0.025, 0.9}[i], 1e-12)
	}
}
