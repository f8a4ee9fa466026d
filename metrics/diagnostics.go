package metrics

import (
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// Diagnostics describe a policy's scored attempts. A nil [Summary] means that no
// attempt recorded the measure.
type Diagnostics struct {
	// FirstSubmit is the weighted rate of passing at the first submission.
	FirstSubmit schema.Opt[Estimate] `json:"first_submit_rate"`

	// The cost of an attempt in dollars: of any, of a success, and of a failure.
	Cost        *Summary `json:"cost_usd,omitempty"`
	SuccessCost *Summary `json:"success_cost_usd,omitempty"`
	FailureCost *Summary `json:"failure_cost_usd,omitempty"`

	// FailureSpend is what the failures cost in all, and FailureCharge what the
	// ranking variant charges for them. Overrun is spend past dollar limits.
	FailureSpend  schema.Opt[schema.USD] `json:"failure_spend_usd"`
	FailureCharge schema.Opt[schema.USD] `json:"failure_charge_usd"`
	Overrun       schema.USD             `json:"overrun_usd,omitzero"`

	// Stops counts the reasons for stopping. CapHits are the failures that reached
	// a limit on submissions, steps, dollars, output or context.
	Stops   map[schema.Stop]int `json:"stops,omitempty"`
	CapHits int                 `json:"cap_hits"`

	// SuccessesAt counts successes by the submission that passed.
	SuccessesAt          map[int]int `json:"successes_at_submission,omitempty"`
	SubmissionsToSuccess *Summary    `json:"submissions_to_success,omitempty"`
	Submissions          *Summary    `json:"submissions,omitempty"`

	// Tokens is the total by class. TokensPerSuccess is weighted, like CPSC.
	Tokens           schema.Opt[schema.Usage] `json:"tokens"`
	TokensPerSuccess schema.Opt[float64]      `json:"tokens_per_success"`

	CrossRunCache CrossRunCache `json:"cross_run_cache,omitzero"`

	Steps       *Summary `json:"steps,omitempty"`
	Turns       *Summary `json:"turns,omitempty"`
	PeakContext *Summary `json:"peak_context,omitempty"`
	Seconds     *Summary `json:"seconds,omitempty"`
	CallSeconds *Summary `json:"call_seconds,omitempty"`

	// Timed is when those seconds were measured, since a provider's speed drifts. It is
	// empty unless every timing has a date.
	Timed Days `json:"timed,omitzero"`

	// StepsAndScore is Pearson's r between an attempt's steps and its credit.
	StepsAndScore schema.Opt[float64] `json:"steps_score_correlation"`

	// Gateway is nil if no attempt has both a list price and a gateway's charge.
	Gateway *GatewayGap `json:"gateway,omitempty"`

	// Check is nil if no attempt has the verdict of a visible check.
	Check *CheckErrors `json:"check,omitempty"`

	// Mix is set for a router's endpoint.
	Mix []Served `json:"mix,omitempty"`
}

// Summary describes a measure over the N attempts that recorded it. A quantile q
// is the value at index ceil((N-1)q), so it is always one that was observed.
type Summary struct {
	N      int     `json:"n"`
	Mean   float64 `json:"mean"`
	P25    float64 `json:"p25"`
	Median float64 `json:"median"`
	P75    float64 `json:"p75"`
	P95    float64 `json:"p95"`
	Max    float64 `json:"max"`
}

// GatewayGap sets list prices against the gateway's own charges, over the
// attempts that have both.
type GatewayGap struct {
	Attempts int                 `json:"attempts"`
	List     schema.USD          `json:"list_usd"`
	Charged  schema.USD          `json:"charged_usd"`
	Gap      schema.Opt[float64] `json:"gap"` // (List - Charged) / Charged
}

func (s ranker) diagnose(e *entry) Diagnostics {
	attempts := e.of.scored()
	if len(attempts) == 0 {
		return Diagnostics{}
	}
	passes := filter(attempts, (*attempt).passed)
	failures := filter(attempts, func(a *attempt) bool { return !a.passed() })
	measured := filter(attempts, func(a *attempt) bool { return a.measured })
	passCosts, failureCosts := sortedValues(passes, costOf), sortedValues(failures, costOf)
	d := Diagnostics{
		FirstSubmit: firstSubmitRate(e.cells, attempts, s.opts.level()),
		Cost:        summaryOf(merged(passCosts, failureCosts)), SuccessCost: summaryOf(passCosts), FailureCost: summaryOf(failureCosts),
		FailureSpend:         spend(failures),
		SubmissionsToSuccess: summarize(filter(measured, (*attempt).passed), effort(submissions)),
		Submissions:          summarize(measured, effort(submissions)),
		Steps:                summarize(measured, effort(steps)),
		Turns:                summarize(measured, effort(turns)),
		PeakContext:          summarize(measured, effort(peakContext)),
		Seconds:              summarize(measured, effort(seconds)),
		CallSeconds:          summarize(measured, effort(callSeconds)),
		Timed:                timedOn(measured),
		Tokens:               tokensOf(attempts),
		CrossRunCache:        crossRunCache(attempts),
		StepsAndScore:        stepsAndScore(measured),
		Gateway:              gatewayGap(attempts),
		Check:                checkErrors(e.cells, s.opts.level()),
		Mix:                  mix(attempts),
	}
	for run := range runs(attempts, func(a, b *attempt) bool { return a.stop == b.stop }) {
		d.Stops = increase(d.Stops, run[0].stop, len(run))
	}
	for _, a := range attempts {
		d.Overrun = d.Overrun.Add(a.overrun)
		if n := a.effort[submissions]; a.passed() && !math.IsNaN(n) {
			d.SuccessesAt = increment(d.SuccessesAt, int(n))
		}
	}
	d.CapHits = len(filter(failures, func(a *attempt) bool {
		return a.stop.Kind() == schema.KindCap || a.stop == schema.StopSubmissionCap || a.stop == schema.StopContextLimit
	}))
	if e.of.uncharged(s.variant) == "" {
		d.FailureCharge = schema.Some(failureCharge(e.cells, s.variant))
	}
	if d.Tokens.OK() {
		tokens := mapped(e.cells, func(c *cell) float64 {
			return c.mean(func(a *attempt) float64 { return float64(a.usage.Or(schema.Usage{}).Total()) })
		})
		d.TokensPerSuccess = optional(stat.Mean(tokens, mapped(e.cells, (*cell).weight)) / e.rate())
	}
	return d
}

func tokensOf(attempts []*attempt) schema.Opt[schema.Usage] {
	total := attempts[0].usage
	for i := 1; i < len(attempts) && total.OK(); i++ {
		total = schema.Sum(total, attempts[i].usage)
	}
	return total
}

func costOf(a *attempt) float64 {
	if a.cost.ok() {
		return a.cost.orZero().Dollars()
	}
	return math.NaN()
}

func effort(measure int) func(*attempt) float64 {
	return func(a *attempt) float64 { return a.effort[measure] }
}

// summarize describes the values of f that are not NaN.
func summarize(attempts []*attempt, f func(*attempt) float64) *Summary {
	return summaryOf(sortedValues(attempts, f))
}

func sortedValues(attempts []*attempt, f func(*attempt) float64) (xs []float64) {
	for i, a := range attempts {
		if x := f(a); !math.IsNaN(x) {
			if xs == nil {
				xs = make([]float64, 0, len(attempts)-i)
			}
			xs = append(xs, x)
		}
	}
	slices.Sort(xs)
	return xs
}

// merged returns the values of two sorted lists, in order.
func merged(xs, ys []float64) []float64 {
	all := make([]float64, 0, len(xs)+len(ys))
	for len(xs) > 0 && len(ys) > 0 {
		if ys[0] < xs[0] {
			xs, ys = ys, xs
		}
		all, xs = append(all, xs[0]), xs[1:]
	}
	return append(append(all, xs...), ys...)
}

// summaryOf describes sorted values.
func summaryOf(xs []float64) *Summary {
	if len(xs) == 0 {
		return nil
	}
	return &Summary{
		N: len(xs), Mean: stat.Mean(xs, nil), P25: stat.Quantile(xs, 0.25), Median: stat.Quantile(xs, 0.5),
		P75: stat.Quantile(xs, 0.75), P95: stat.Quantile(xs, 0.95), Max: xs[len(xs)-1],
	}
}

func firstSubmitRate(cells []*cell, attempts []*attempt, level stat.Level) schema.Opt[Estimate] {
	if slices.ContainsFunc(attempts, func(a *attempt) bool { return !a.firstPassed.OK() }) {
		return schema.Opt[Estimate]{}
	}
	rates := mapped(cells, func(c *cell) float64 {
		return c.mean(func(a *attempt) float64 { return indicator(a.firstPassed.Or(false)) })
	})
	return schema.Some(Estimate(stat.ClusteredRate(rates, mapped(cells, (*cell).weight), len(attempts), level)))
}

func failureCharge(cells []*cell, v Variant) (total schema.USD) {
	for _, c := range cells {
		for _, a := range c.scored {
			if !a.passed() {
				total = total.Add(c.task.charge(a, v))
			}
		}
	}
	return total
}

func stepsAndScore(attempts []*attempt) schema.Opt[float64] {
	known := filter(attempts, func(a *attempt) bool { return !math.IsNaN(a.effort[steps]) })
	return correlation(mapped(known, effort(steps)), mapped(known, func(a *attempt) float64 { return a.credit }))
}

func correlation(xs, ys []float64) schema.Opt[float64] {
	if r, ok := stat.Correlation(xs, ys); ok {
		return schema.Some(r)
	}
	return schema.Opt[float64]{}
}

func gatewayGap(attempts []*attempt) *GatewayGap {
	var g GatewayGap
	for _, a := range attempts {
		listed, hasList := a.list.opt().Get()
		if charged, ok := a.gateway.opt().Get(); ok && hasList {
			g.Attempts, g.List, g.Charged = g.Attempts+1, g.List.Add(listed), g.Charged.Add(charged)
		}
	}
	if g.Attempts == 0 {
		return nil
	}
	g.Gap = optional(g.List.Sub(g.Charged).Dollars() / g.Charged.Dollars())
	return &g
}
