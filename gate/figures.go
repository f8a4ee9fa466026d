package gate

import (
	"fmt"
	"math"
	"slices"
	"strings"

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

func percent(share float64) string { return fmt.Sprintf("%g%%", round(100*share, 2)) }

// some lists the first few names, so that a message stays short.
func some(names []string) string {
	const shown = 3
	names = slices.Sorted(slices.Values(names))
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
