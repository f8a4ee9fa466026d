// Package stat holds the statistics under Assay's estimators: a paired task
// bootstrap, score intervals and sign-flip tests.
//
// Every result has the same bits on every architecture and at any GOMAXPROCS.
// That is why products are wrapped in float64, which stops the compiler from
// fusing them into a sum, and why the package has its own [Log] and [Exp].
// Callers put tasks in a fixed order, such as by name.
package stat

// Z95 is the normal quantile of a two-sided 95% interval.
const Z95 = 1.959963984540054

// Level is the confidence level of an interval. Zero means 0.95.
type Level float64

func (l Level) usual() bool { return l == 0 || l == 0.95 }

// Tail returns the share of a distribution on each side of the interval.
func (l Level) Tail() float64 {
	if l.usual() {
		return 0.025
	}
	return settle((1 - float64(l)) / 2)
}

// Z returns the half-width of the interval on a standard normal variable.
func (l Level) Z() float64 {
	if l.usual() {
		return Z95
	}
	return NormalQuantile(1 - l.Tail())
}

// Student returns the half-width on Student's t with df degrees of freedom.
func (l Level) Student(df int) float64 { return StudentQuantile(1-l.Tail(), df) }

// Interval is an estimate and its bounds, either of which may be infinite.
// It converts to a metrics.Estimate.
type Interval struct{ Value, Low, High float64 }
