package gate

import (
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// span is an estimate with its bounds, any of which may be infinite.
type span struct{ value, low, high float64 }

func point(x float64) span { return span{x, x, x} }

// rounded makes a difference of exactly the tolerance a tie, whatever binary
// fractions made of it.
func (s span) rounded() span { return span{round(s.value, 6), round(s.low, 6), round(s.high, 6)} }

func round(x float64, decimals int) float64 {
	scale := math.Pow10(decimals)
	if x = math.Round(x*scale) / scale; x == 0 {
		return 0 // never negative zero
	}
	return x
}

func finite(x float64) schema.Opt[float64] {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return schema.Opt[float64]{}
	}
	return schema.Some(x)
}

// relative returns the change from baseline to router. Against a baseline of
// zero, anything more is infinitely worse.
func relative(router, baseline float64) float64 {
	if router == baseline {
		return 0
	}
	return (router - baseline) / baseline
}

// figures are a difference before the criteria judge it.
type figures struct {
	router, baseline float64
	delta            span
}

func (f figures) difference(finding Finding, intervals bool) Difference {
	delta := f.delta.rounded()
	d := Difference{Router: round(f.router, 6), Baseline: round(f.baseline, 6), Delta: finite(delta.value), Finding: finding}
	if intervals {
		d.Low, d.High = finite(delta.low), finite(delta.high)
	}
	return d
}

// some names the first few tasks, whatever order they came in.
func some(tasks []string) string { return words.ListUpTo(slices.Sorted(slices.Values(tasks)), 3) }
