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

// tail is the share of a distribution on each side of a 95% interval.
const tail = 0.025

// Interval is an estimate and its bounds, either of which may be infinite.
// It converts to a metrics.Estimate.
type Interval struct{ Value, Low, High float64 }
