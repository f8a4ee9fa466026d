package stat

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Log is the natural logarithm. Unlike math.Log, its last bits are the same on
// every processor.
func Log(x float64) float64 {
	if !(x > 0) || math.IsInf(x, 1) {
		return math.Log(x)
	}
	m, e := x, 0
	if x < math.Sqrt2/2 || x >= math.Sqrt2 { // most resamples are near their sample
		if m, e = math.Frexp(x); m < math.Sqrt2/2 {
			m, e = m+m, e-1
		}
	}
	// log m = 2 atanh s, and |s| < 0.172 makes eleven terms enough.
	s := (m - 1) / (m + 1)
	s2 := float64(s * s)
	s4 := float64(s2 * s2)
	even := 1 + float64(s4*(1.0/5+float64(s4*(1.0/9+float64(s4*(1.0/13+float64(s4*(1.0/17+float64(s4*(1.0/21))))))))))
	odd := 1.0/3 + float64(s4*(1.0/7+float64(s4*(1.0/11+float64(s4*(1.0/15+float64(s4*(1.0/19))))))))
	return float64(float64(e)*math.Ln2) + float64((s+s)*(even+float64(s2*odd)))
}

// Exp is the exponential. Unlike math.Exp, its last bits are the same on every
// processor.
func Exp(x float64) float64 {
	if !(math.Abs(x) < 750) {
		return math.Exp(x)
	}
	k := math.Round(x / math.Ln2)
	r := x - float64(k*math.Ln2)
	sum := 1.0
	for i := 14.0; i > 0; i-- {
		sum = 1 + float64(sum*r)/i
	}
	return math.Ldexp(sum, int(k))
}

// NormalQuantile returns the p-quantile of the standard normal distribution.
func NormalQuantile(p float64) float64 { return settle(mathext.NormalQuantile(p)) }

// NormalCDF returns the chance that a standard normal variable is below x.
func NormalCDF(x float64) float64 { return settle(math.Erfc(-x/math.Sqrt2) / 2) }

// StudentQuantile returns the p-quantile, for p above a half, of Student's t
// with df degrees of freedom.
func StudentQuantile(p float64, df int) float64 {
	x := mathext.InvRegIncBeta(0.5, float64(df)/2, p+p-1)
	return settle(math.Sqrt(float64(df) * x / (1 - x)))
}

// settle rounds away the digits in which processors may disagree.
func settle(x float64) float64 { return math.Round(x*1e8) / 1e8 }
