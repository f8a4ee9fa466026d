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

func chain(models []string) string { return strings.Join(models, " → ") }

// ladder returns the score of the best ladder, if that is more than one model.
func (r *routing) ladder() (metrics.Policy, bool) {
	if r == nil || r.Ladders == nil || len(r.Ladders.Best.Models) < 2 {
		return metrics.Policy{}, false
	}
	return r.strategies.Policy(bestLadder)
}

// checkName says what the ladders escalated on.
func (r *routing) checkName() string {
	switch c := r.Check; c.Source {
	case replay.RecordedCheck:
		return "the check's recorded verdicts"
	case replay.AssumedCheck:
		return fmt.Sprintf("a check that accepts %s of wrong answers and rejects %s of right ones", words.Percent(c.FalseAccept), words.Percent(c.FalseReject))
	}
	return "a perfect check"
}

// ladderSentences speaks up only when a real ladder beats the recommended policy.
func (f *findings) ladderSentences() []string {
	s, _ := f.routing.ladder()
	cost, solved := s.CPSC.RoutingPolicy.Get()
	rate, _ := s.SolveRate.Get()
	if !solved || !f.ladderLeads(cost, rate) {
		return nil
	}
	sentences := []string{fmt.Sprintf("With %s, a ladder of models (%s) solves %s (%s) for %s per success (%s), replayed out of fold on %s.",
		f.routing.checkName(), chain(f.routing.Ladders.Best.Models), words.Percent(rate.Value), words.Span(rate.Low, rate.High, words.Percent),
		words.Dollars(cost.Value), words.Span(cost.Low, cost.High, words.Dollars), words.Count(s.Tasks, "task"))}
	if f.ladderSaving != nil {
		sentences[0] += " " + f.ladderSaving.Choice.Sentence
	}
	sentences = append(sentences, f.routing.breakEven())
	if slices.ContainsFunc(f.routing.warnings(), func(w schema.Warning) bool { return w.Code.NeedsAction() }) {
		sentences = append(sentences, `Before you rely on it, read the warnings under "Ladders of models".`)
	}
	return sentences
}

// warnings leaves out the one about stand-ins, which heads the page.
func (r *routing) warnings() schema.Warnings {
	return slices.DeleteFunc(r.CodedWarnings.Fold(), func(w schema.Warning) bool { return w.Code == "stand_ins" })
}

// ladderLeads charges the policy's failures what they cost, as a ladder's are. If
// failures have a price, the ladder must lead at the low end of its solve rate.
func (f *findings) ladderLeads(cost, rate metrics.Estimate) bool {
	best, _ := f.score.Policy(f.score.Recommendation.Policy)
	if price, ok := best.CostWithFailures.Get(); ok {
		return float64(cost.Value*rate.Value)+float64(f.score.FailureCost.Dollars()*(1-rate.Low)) < price
	}
	return cost.High < best.CPSC.Realized.Or(metrics.Estimate{Value: math.Inf(1)}).Value
}

// breakEven is for a routing that has a ladder.
func (r *routing) breakEven() string {
	s, _ := r.Strategy(bestLadder)
	text := s.BreakEven.Describe("the ladder")
	if r.rounds > 1 {
		text += " That is on the first replicate."
	}
	return text
}

func (f *findings) frontier() section {
	s := section{ID: "frontier", Title: "Cost and quality"}
	policies, ladders := f.policyData(), f.ladderData()
	if len(policies) < 2 {
		return s
	}
	// The line alone stands for the searches, whose marks would crowd out the policies' names.
	marked := slices.Concat(policies, slices.DeleteFunc(slices.Clone(ladders), func(d datum) bool { return d.name == "" }))
	s.add(block{
		Scatter: newScatter(marked, axes{x: "mean cost of a task", y: "solve rate", unit: "$"},
			trace{policies, "single", "the frontier of single policies"}, trace{ladders, "ladder", "ladders, on tasks that they were not chosen on"}),
		Text: "Up and to the left is better. Upright lines are " + f.score.Confidence() + " intervals of the solve rate. A point with a number is named in the list below.",
	})
	if f.routing != nil {
		f.addLadders(&s)
	} else if f.noRouting != "" {
		s.say("No ladders are shown: %s.", f.reword(f.noRouting))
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
		d := datum{x: cost, rate: rate.Value, low: rate.Low, high: rate.High, name: f.briefName(p.Name), class: "single"}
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
	if f.endings[path.Base(name)] > 1 {
		return name
	}
	return path.Base(name)
}

// meanCost is the basket-weighted cost of an attempt.
func meanCost(p metrics.Policy) (float64, bool) {
	if realized, ok := cmp.Or(p.CPSC.Realized, p.CPSC.RoutingPolicy).Get(); ok {
		return realized.Value * p.SolveRate.Or(metrics.Estimate{}).Value, true
	}
	spend, ok := p.Spend.Get()
	return spend.Dollars() / float64(max(p.Attempts, 1)), ok && p.Attempts > 0
}

// ladderData is empty unless the ladders share the ranking's cost basis.
func (f *findings) ladderData() (data []datum) {
	if f.routing == nil || f.routing.Protocol.Cost != f.score.CostBasis {
		return nil
	}
	add := func(p metrics.Policy, name, class string) *datum {
		cost, _ := meanCost(p)
		rate := p.SolveRate.Or(metrics.Estimate{}).Value
		data = append(data, datum{x: cost, rate: rate, low: rate, high: rate, class: class,
			title: fmt.Sprintf("%s: %s solved at %s a task", name, words.Percent(rate), words.Dollars(cost))})
		return &data[len(data)-1]
	}
	for _, s := range f.routing.searches {
		add(s.Policy, "a search for the solve rate of "+chain(s.models), "ladder")
	}
	if s, ok := f.routing.ladder(); ok {
		add(s, bestLadder, "chosen").name = bestLadder
	}
	return data
}

func (f *findings) addLadders(s *section) {
	r := f.routing
	notes := slices.Concat(r.Assumptions, f.texts(r.warnings()))
	if r.Ladders != nil && len(r.Ladders.Best.Models) == 1 {
		notes = slices.Insert(notes, 0, fmt.Sprintf("No ladder does better than %s alone.", r.Ladders.Best.Models[0]))
	} else if r.Ladders != nil {
		notes = slices.Insert(notes, 0, r.breakEven())
	}
	if r.Strategies[0].Drawn.OK() {
		notes = append(notes, "Where chance decides the check's verdict, these figures are of one seeded draw. assay route gives expected values.")
	}
	s.add(block{Heading: "Ladders of models", Table: f.strategyGrid(), List: notes, Text: fmt.Sprintf(
		"A ladder tries models in turn until its check accepts an answer. These are replayed on %s of the tasks that have a result for every model (%d of %d), "+
			"under the %s protocol, at %s, with the ranking's weights.",
		words.Count(r.rounds, "replicate"), r.strategies.Policies[0].Tasks, len(f.score.Tasks), r.Protocol.Name, basisName(r.Protocol.Cost))})
	if len(r.searches) == 0 {
		return
	}
	g := newGrid("Ladder", "Solve rate in sample", "Solved out of fold", "Solve rate out of fold", "Cost out of fold")
	for _, p := range r.searches {
		g.add(text(chain(p.models)), number(p.target, words.Percent), solved(p.Policy), estimate(p.SolveRate, words.Percent), money(p.Spend))
	}
	s.add(block{Heading: "Every ladder on the frontier", Folded: true, Table: g,
		Text: "These were found on the first replicate, which flatters them. The out-of-fold figures are those of a search that aims at that solve rate."})
}

func (f *findings) strategyGrid() *grid {
	r := f.routing
	g := newGrid("Strategy", "Solved", "Solve rate", "Spend", "Per success", "Attempts a task", "Measured, not imputed")
	for _, st := range r.Strategies {
		p, _ := r.strategies.Policy(st.Name)
		model, ok := f.shown(p)
		if !ok {
			continue
		}
		name := text(st.Name)
		switch name.Sub = model; {
		case st.Name == bestLadder && model == "":
			name.Sub = "a search out of fold; on all tasks it finds " + chain(r.Ladders.Best.Models)
		case st.Name == "oracle":
			name.Sub = "a bound that no router can reach"
		}
		count := r.attempts[st.Name]
		g.add(name, solved(p), estimate(p.SolveRate, words.Percent), money(p.Spend), estimate(p.CPSC.RoutingPolicy, words.Dollars),
			number(float64(count.all)/float64(p.Attempts), plain), number(1-float64(count.imputed)/float64(max(count.all, 1)), words.Percent))
	}
	return g
}
