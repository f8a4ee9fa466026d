package stat

import "math"

// Sum adds xs in order.
func Sum(xs []float64) float64 {
	var sum float64
	for _, x := range xs {
		sum += x
	}
	return sum
}

// Product returns the element-wise product of xs and ys.
func Product(xs, ys []float64) []float64 {
	out := make([]float64, len(xs))
	for i, x := range xs {
		out[i] = x * ys[i]
	}
	return out
}

// dot is the sum of the [Product].
func dot(xs, ys []float64) (sum float64) {
	for i, x := range xs {
		sum += float64(x * ys[i])
	}
	return sum
}

// Mean returns the weighted mean of xs. Nil weights are equal.
func Mean(xs, weights []float64) float64 {
	if weights == nil {
		return Sum(xs) / float64(len(xs))
	}
	return dot(xs, weights) / Sum(weights)
}

// Variance returns the sample variance of two or more values, dividing by n-1.
func Variance(xs []float64) float64 { return covariance(xs, xs) }

func covariance(xs, ys []float64) float64 {
	mx, my := Mean(xs, nil), Mean(ys, nil)
	var sum float64
	for i, x := range xs {
		sum += float64((x - mx) * (ys[i] - my))
	}
	return sum / float64(len(xs)-1)
}

// StandardError returns that of the weighted mean of two or more values.
func StandardError(xs, weights []float64) float64 {
	mean, total, n := Mean(xs, weights), Sum(weights), float64(len(xs))
	var sum float64
	for i, x := range xs {
		d := weights[i] * (x - mean) / total
		sum += float64(d * d)
	}
	return math.Sqrt(sum * n / (n - 1))
}

// Correlation returns Pearson's r, or false if either side does not vary.
func Correlation(xs, ys []float64) (float64, bool) {
	if constant(xs) || constant(ys) {
		return 0, false
	}
	r := covariance(xs, ys) / math.Sqrt(Variance(xs)*Variance(ys))
	return max(-1, min(1, r)), !math.IsNaN(r)
}

func constant(xs []float64) bool {
	for _, x := range xs {
		if x != xs[0] {
			return false
		}
	}
	return true
}

// Quantile returns the value at index ceil((n-1)q) of sorted, so the answer is
// always an observed value.
func Quantile(sorted []float64, q float64) float64 {
	// The slack keeps a product such as 20 x 0.95 from rounding past 19.
	return sorted[int(math.Ceil(float64(float64(len(sorted)-1)*q)-1e-9))]
}

// Percentiles returns the values at index floor(tail n) from each end of xs,
// which it reorders. Infinities are kept.
func Percentiles(xs []float64, tail float64) (low, high float64) {
	return lowest(xs, tail), highest(xs, tail)
}

func lowest(xs []float64, tail float64) float64 { return nth(xs, int(tail*float64(len(xs)))) }

func highest(xs []float64, tail float64) float64 {
	return nth(xs, len(xs)-1-int(tail*float64(len(xs))))
}

// narrow returns the part of xs, which it reorders, that holds the kth value, and that
// value's place in it. A bound lies far out in a tail. Setting the tail apart first
// takes one pass whose branches are easy to predict, which those of a quickselect are not.
func narrow(xs []float64, k int) ([]float64, int) {
	const sampled, margin = 128, 6
	fromEnd := min(k, len(xs)-1-k)
	if len(xs) < 8*sampled || fromEnd > len(xs)/8 {
		return xs, k
	}
	sign := 1.0 // turns the upper tail into the lower
	if fromEnd < k {
		sign = -1
	}
	var sample [sampled]float64
	for i, stride := 0, len(xs)/sampled; i < sampled; i++ {
		sample[i] = sign * xs[i*stride]
	}
	edge, n := nth(sample[:], fromEnd*sampled/len(xs)+margin), 0
	for i, x := range xs {
		if sign*x <= edge {
			xs[i], xs[n] = xs[n], x
			n++
		}
	}
	switch {
	case n <= fromEnd:
		return xs, k
	case sign < 0:
		return xs[:n], n - 1 - fromEnd
	}
	return xs[:n], k
}

// nth returns the value that sorting would put at index k, by quickselect.
func nth(xs []float64, k int) float64 {
	xs, k = narrow(xs, k)
	for lo, hi := 0, len(xs)-1; lo < hi; {
		// Of three candidates, the pivot is the one nearest the wanted end.
		pivot := min(xs[lo], xs[k], xs[(lo+hi)/2])
		if k-lo > hi-k {
			pivot = max(xs[hi], xs[k], xs[(lo+hi)/2])
		}
		i, j := lo, hi
		for i <= j {
			for xs[i] < pivot {
				i++
			}
			for xs[j] > pivot {
				j--
			}
			if i <= j {
				xs[i], xs[j] = xs[j], xs[i]
				i, j = i+1, j-1
			}
		}
		if k <= j {
			hi = j
		} else if k >= i {
			lo = i
		} else {
			break
		}
	}
	return xs[k]
}

// Difference returns xs minus ys, element by element.
func Difference(xs, ys []float64) []float64 {
	out := make([]float64, len(xs))
	for i, x := range xs {
		out[i] = x - ys[i]
	}
	return out
}
