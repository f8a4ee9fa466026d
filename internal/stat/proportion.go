package stat

import "math"

// Wilson returns the score interval of a proportion p seen in n trials, where
// z is the normal quantile, such as [Z95]. With no trials it is [0, 1].
func Wilson(p, n, z float64) Interval {
	if n <= 0 {
		return Interval{p, 0, 1}
	}
	k := float64(z*z) / n
	centre := p + float64(k/2)
	half := math.Sqrt(float64(k*p*(1-p)) + float64(k*k/4))
	in := Interval{p, max(0, (centre-half)/(1+k)), min(1, (centre+half)/(1+k))}
	if p == 0 {
		in.Low = 0
	}
	if p == 1 {
		in.High = 1
	}
	return in
}

// ClusteredRate returns the weighted mean of per-task rates with a Wilson
// interval at its effective sample size, which lies between the number of tasks
// and the number of attempts. With one attempt for each of equally weighted
// tasks it is the plain Wilson interval.
func ClusteredRate(rates, weights []float64, attempts int, level Level) Interval {
	z := level.Z()
	p, total := Mean(rates, weights), Sum(weights)
	var spread, squares float64
	for t, rate := range rates {
		w := weights[t] / total
		d := float64(w * (rate - p))
		spread += float64(d * d)
		squares += float64(w * w)
	}
	// Near 0 or 1 the data cannot show how alike replicates are. The prior
	// stands for z²/2 more tasks whose replicates all agree.
	prior := float64(z * z / 2 * squares)
	n := (float64(p*(1-p)) + prior) / (spread + float64(prior*squares))
	return Wilson(p, min(n, float64(attempts)), z)
}

// PairedScore returns Tango's score interval for the difference between two
// proportions measured on the same n tasks: onlyA tasks passed under the first
// alone, onlyB under the second alone, and the difference is first minus
// second. It keeps its width when no task is discordant, where a bootstrap
// gives [0, 0]. z is the normal quantile, such as [Z95].
func PairedScore(onlyA, onlyB, n, z float64) Interval {
	if n <= 0 {
		return Interval{0, -1, 1}
	}
	rejects := func(d float64) bool {
		// q is the likeliest chance of "second alone" if the difference is d.
		b := float64((n+n-onlyA+onlyB)*d) - onlyA - onlyB
		c := float64(-onlyB * d * (1 - d))
		q := (math.Sqrt(max(0, float64(b*b)-float64(8*n*c))) - b) / (4 * n)
		variance := float64(n * (q + q + float64(d*(1-d))))
		gap := onlyA - onlyB - float64(n*d)
		return gap*gap > z*z*variance
	}
	value := (onlyA - onlyB) / n
	bound := func(outer float64) float64 {
		inner := value
		for range 60 {
			if mid := float64((inner + outer) / 2); rejects(mid) {
				outer = mid
			} else {
				inner = mid
			}
		}
		return inner
	}
	return Interval{value, bound(-1), bound(1)}
}

// PairedRates extends [PairedScore] to weighted tasks with replicates,
// given each task's difference of rates. It finds the counts of single attempts
// that have the same mean and the nearest variance that is no smaller.
func PairedRates(differences, weights []float64, level Level) Interval {
	total := Sum(weights)
	n := total * total / dot(weights, weights)
	mean := Mean(differences, weights)
	discordant := max(math.Abs(mean), Mean(Product(differences, differences), weights))
	in := PairedScore(float64(n*(discordant+mean)/2), float64(n*(discordant-mean)/2), n, level.Z())
	return Interval{mean, min(mean, in.Low), max(mean, in.High)}
}
