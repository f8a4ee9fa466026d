package gate

import (
	"errors"
	"fmt"

	"github.com/assay-eval/assay/schema"
)

// Run is one task's result in one lane of a canary. Its JSON is MARGINAL's.
type Run struct {
	Task string `json:"instance_id"`

	// Resolved must come from the verifier, never from the agent's telemetry.
	Resolved bool `json:"resolved"`

	// What the agent used.
	Tokens        schema.Opt[int64]      `json:"tokens"`
	USD           schema.Opt[schema.USD] `json:"usd"`
	LatencyMS     schema.Opt[float64]    `json:"latency_ms"`
	ToolCalls     schema.Opt[int64]      `json:"tool_calls"`
	RepeatedCalls schema.Opt[int64]      `json:"repeated_calls"`

	Overhead

	// ReviewedStops counts the intervention's stops that were reviewed, and
	// FalseStops those among them that were wrong.
	ReviewedStops int `json:"reviewed_stops"`
	FalseStops    int `json:"false_stops"`
}

// Overhead is what the intervention itself used.
type Overhead struct {
	GovernanceTokens    int64      `json:"governance_tokens"`
	GovernanceUSD       schema.USD `json:"governance_usd"`
	GovernanceLatencyMS float64    `json:"governance_latency_ms"`
}

// Validate reports a figure that no run can have.
func (r Run) Validate() error {
	if r.Task == "" {
		return errors.New("a run names no task")
	}
	for _, f := range []struct {
		key   string
		value float64
	}{
		{"tokens", float64(r.Tokens.Or(0))},
		{"usd", r.USD.Or(schema.USD{}).Dollars()},
		{"latency_ms", r.LatencyMS.Or(0)},
		{"tool_calls", float64(r.ToolCalls.Or(0))},
		{"repeated_calls", float64(r.RepeatedCalls.Or(0))},
		{"governance_tokens", float64(r.GovernanceTokens)},
		{"governance_usd", r.GovernanceUSD.Dollars()},
		{"governance_latency_ms", r.GovernanceLatencyMS},
		{"reviewed_stops", float64(r.ReviewedStops)},
		{"false_stops", float64(r.FalseStops)},
	} {
		// The ceiling keeps totals exact, and far from overflow.
		if !(f.value >= 0 && f.value <= 1e12) {
			return fmt.Errorf("task %q: %s is %g, not between 0 and 1e12", r.Task, f.key, f.value)
		}
	}
	if r.FalseStops > r.ReviewedStops {
		return fmt.Errorf("task %q: false_stops exceeds reviewed_stops", r.Task)
	}
	return nil
}

// tokens is missing at zero too: no agent attempts a task without reading it,
// so a zero is telemetry that was lost.
func (r Run) tokens() schema.Opt[float64] {
	if r.Tokens.Or(0) == 0 {
		return schema.Opt[float64]{}
	}
	return count(r.Tokens)
}

func (r Run) dollars() schema.Opt[float64] {
	if usd, ok := r.USD.Get(); ok && r.tokens().OK() {
		return schema.Some(usd.Dollars())
	}
	return schema.Opt[float64]{}
}

func count(n schema.Opt[int64]) schema.Opt[float64] {
	if v, ok := n.Get(); ok {
		return schema.Some(float64(v))
	}
	return schema.Opt[float64]{}
}

// Measures holds one figure for each thing that a canary measures. A figure is
// missing if any task lacks it.
type Measures struct {
	Tokens        schema.Opt[float64] `json:"tokens"`
	USD           schema.Opt[float64] `json:"usd"`
	LatencyMS     schema.Opt[float64] `json:"latency_ms"`
	ToolCalls     schema.Opt[float64] `json:"tool_calls"`
	RepeatedCalls schema.Opt[float64] `json:"repeated_calls"`
}

func (r Run) measures() Measures {
	return Measures{r.tokens(), r.dollars(), r.LatencyMS, count(r.ToolCalls), count(r.RepeatedCalls)}
}

func (o Overhead) measures() Measures {
	return Measures{
		schema.Some(float64(o.GovernanceTokens)), schema.Some(o.GovernanceUSD.Dollars()),
		schema.Some(o.GovernanceLatencyMS), schema.Some(0.0), schema.Some(0.0),
	}
}

// combine applies f to each pair of figures. A missing or infinite one stays
// missing.
func (m Measures) combine(n Measures, f func(x, y float64) float64) Measures {
	apply := func(a, b schema.Opt[float64]) schema.Opt[float64] {
		if !a.OK() || !b.OK() {
			return schema.Opt[float64]{}
		}
		return finite(f(a.Or(0), b.Or(0)))
	}
	return Measures{
		apply(m.Tokens, n.Tokens), apply(m.USD, n.USD), apply(m.LatencyMS, n.LatencyMS),
		apply(m.ToolCalls, n.ToolCalls), apply(m.RepeatedCalls, n.RepeatedCalls),
	}
}

func (m Measures) plus(n Measures) Measures {
	return m.combine(n, func(x, y float64) float64 { return x + y })
}

func (m Measures) over(divisor float64) Measures {
	return m.combine(m, func(x, _ float64) float64 { return round(x/divisor, 9) })
}

// Lane is the totals of one side of a canary.
type Lane struct {
	Resolved      int `json:"resolved"`
	ReviewedStops int `json:"reviewed_stops"`
	FalseStops    int `json:"false_stops"`

	Agent       Measures `json:"agent"`
	Effective   Measures `json:"effective"`    // the agent's and the intervention's together
	PerResolved Measures `json:"per_resolved"` // Effective over Resolved
}

func sumLane(runs []Run) Lane {
	var l Lane
	agent, overhead := Overhead{}.measures(), Overhead{}.measures()
	for _, r := range runs {
		if r.Resolved {
			l.Resolved++
		}
		l.ReviewedStops += r.ReviewedStops
		l.FalseStops += r.FalseStops
		agent, overhead = agent.plus(r.measures()), overhead.plus(r.Overhead.measures())
	}
	l.Agent, l.Effective = agent.over(1), agent.plus(overhead).over(1)
	l.PerResolved = l.Effective.over(float64(l.Resolved))
	return l
}
