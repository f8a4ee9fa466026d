package report

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy/replay"
)

const bestLadder = "best-ladder"

func chain(models []string) string { return strings.Join(models, " → ") }

// ladderSentence speaks up only when a real ladder beats the model that it is
// measured against.
func (f *findings) ladderSentence() string {
	if f.routing == nil || f.routing.Ladders == nil || len(f.routing.Ladders.Best.Models) < 2 {
		return ""
	}
	s, ok := f.routing.Strategy(bestLadder)
	cost, solved := s.CPSC.RoutingPolicy.Get()
	if !ok || !solved || cost.High >= f.score.Recommendation.CPSC.Or(metrics.Estimate{Value: math.Inf(1)}).Value {
		return ""
	}
	return fmt.Sprintf("If failures can be detected, a ladder of models (%s) solves %s (%s) for %s per success (%s), replayed out of fold on one replicate of %s.",
		chain(f.routing.Ladders.Best.Models), words.Percent(s.PassRate.Value), words.Span(s.PassRate.Low, s.PassRate.High, words.Percent),
		words.Dollars(cost.Value), words.Span(cost.Low, cost.High, words.Dollars), words.Count(f.routing.Tasks.Scored, "task"))
}

func (f *findings) frontier() section {
	s := section{ID: "frontier", Title: "Cost and quality"}
	policies, ladders := f.policyData(), f.ladderData()
	if len(policies) < 2 {
		return s
	}
	data := slices.Concat(policies, ladders)
	p := newPlot(data)
	p.join(policies, "single", "best single policies")
	p.join(ladders, "ladder", "ladders, out of fold")
	s.add(block{Scatter: p.finish(data), Text: "Up and to the left is better. Upright lines are " + f.score.Confidence() + " intervals of the solve rate."})
	if f.routing != nil {
		f.addLadders(&s)
	} else if f.noRouting != "" {
		s.say("No ladders are shown: %s.", f.noRouting)
	}
	return s
}

func (f *findings) policyData() (data []datum) {
	for _, p := range f.score.Policies {
		rate, _ := p.SolveRate.Get()
		cost, ok := meanCost(p)
		if !ok {
			continue
		}
		d := datum{cost: cost, rate: rate.Value, low: rate.Low, high: rate.High, name: f.briefName(p.Name), class: "single"}
		if p.Rank > 0 {
			d.short = fmt.Sprint("#", p.Rank)
		}
		if p.Name == f.score.Recommendation.Policy {
			d.class = "best"
		}
		d.title = fmt.Sprintf("%s: %s solved at %s a task", p.Name, words.Percent(d.rate), words.Dollars(cost))
		data = append(data, d)
	}
	return data
}

// briefName drops a gateway's prefix, as long as no other policy ends the same.
func (f *findings) briefName(name string) string {
	if f.some(func(p metrics.Policy) bool { return p.Name != name && path.Base(p.Name) == path.Base(name) }) {
		return name
	}
	return path.Base(name)
}

// meanCost is the basket-weighted cost of an attempt.
func meanCost(p metrics.Policy) (float64, bool) {
	if realized, ok := p.CPSC.Realized.Get(); ok {
		return realized.Value * p.SolveRate.Or(metrics.Estimate{}).Value, true
	}
	spend, ok := p.Spend.Get()
	return spend.Dollars() / float64(max(p.Attempts, 1)), ok && p.Attempts > 0
}

// ladderData is empty unless the ladders share the ranking's cost basis.
func (f *findings) ladderData() (data []datum) {
	if f.routing == nil || f.routing.Ladders == nil || f.routing.Protocol.Cost != f.score.CostBasis {
		return nil
	}
	tasks := float64(f.routing.Tasks.Scored)
	add := func(t replay.Totals, name, class string) *datum {
		cost, rate := t.Cost.Dollars()/tasks, float64(t.Passes)/tasks
		data = append(data, datum{cost: cost, rate: rate, low: rate, high: rate, class: class,
			title: fmt.Sprintf("%s: %s solved at %s a task", name, words.Percent(rate), words.Dollars(cost))})
		return &data[len(data)-1]
	}
	for _, point := range f.routing.Ladders.Frontier {
		add(point.HeldOut, "a search for the solve rate of "+chain(point.Models), "ladder")
	}
	if s, ok := f.routing.Strategy(bestLadder); ok {
		add(s.Totals, bestLadder, "chosen").name = bestLadder
	}
	return data
}

func (f *findings) addLadders(s *section) {
	r := f.routing
	g := newGrid("Strategy", "Solved", "Solve rate", "Cost", "Per success", "Sessions", "Attempts measured")
	for _, st := range r.Strategies {
		name := text(st.Name)
		if st.Name == bestLadder && r.Ladders != nil {
			name.Sub = chain(r.Ladders.Best.Models)
		} else if st.Name == "oracle" {
			name.Sub = "a bound that no router can reach"
		}
		g.add(name, whole(st.Passes), estimate(schema.Some(st.PassRate), words.Percent), money(schema.Some(st.Cost)),
			estimate(st.CPSC.RoutingPolicy, words.Dollars), number(st.SessionsMean, plain), number(st.Imputed.MeasuredShare, words.Percent))
	}
	s.add(block{Heading: "Routing", Table: g, List: slices.Concat(r.Assumptions, r.Warnings), Text: fmt.Sprintf(
		"A ladder tries models in turn until one passes. These are replayed on the first replicate of each task that has a result for every model (%d of %d), unweighted, at %s, with caps counted as unknown outcomes.",
		r.Tasks.Scored, r.Tasks.Total, basisName(r.Protocol.Cost))})
	if r.Ladders == nil {
		return
	}
	g = newGrid("Ladder", "Solved in sample", "Cost in sample", "Solved out of fold", "Cost out of fold")
	for _, p := range r.Ladders.Frontier {
		g.add(text(chain(p.Models)), whole(p.Passes), money(schema.Some(p.Cost)), whole(p.HeldOut.Passes), money(schema.Some(p.HeldOut.Cost)))
	}
	s.add(block{Heading: "Every ladder on the frontier", Folded: true, Table: g,
		Text: "In-sample figures flatter a ladder. The out-of-fold ones are those of a search that aims at its solve rate."})
}

func (f *findings) capability() section {
	s, r := section{ID: "capability", Title: "Capability"}, f.routing
	if r == nil {
		return s
	}
	b := newBars(plain, "tasks")
	for _, stratum := range r.Strata {
		b.add(cmp.Or(stratum.Model, "no model"), float64(stratum.Tasks))
	}
	s.add(block{Bars: b.laidOut(), Text: "Tasks by the weakest model that solves them, weakest model first."})
	c := r.Cells
	census := fmt.Sprintf("Of %d task and model cells, %d are measured, %d (%s) imputed and %d unknown.",
		c.Real+c.Imputed+c.Unknown, c.Real, c.Imputed, words.Percent(float64(c.Imputed)/float64(c.Real+c.Imputed+c.Unknown)), c.Unknown)
	if rate, ok := r.Violations.Rate.Get(); ok {
		census += fmt.Sprintf(" On %s of tasks (%s) a stronger model fails where a weaker one passes, which imputation assumes not to happen.",
			words.Percent(rate.Value), words.Span(rate.Low, rate.High, words.Percent))
	}
	s.say("%s", strings.TrimSpace(census+" "+r.Finding))
	if c.Imputed+c.Unknown > 0 {
		b = newBars(plain, "measured", "imputed", "unknown")
		for _, e := range r.Evidence {
			b.add(e.Model, float64(e.Cells.Real), float64(e.Cells.Imputed), float64(e.Cells.Unknown))
		}
		s.add(block{Bars: b.laidOut()})
	}
	return s
}
