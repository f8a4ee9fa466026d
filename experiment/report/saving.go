package report

import (
	"fmt"
	"math"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
)

// ladderSavings sets the best ladder against the current policy, on the episodes
// that the page scores. It returns nil if the page shows no such ladder.
func (f *findings) ladderSavings(opts metrics.Options) (*metrics.Savings, error) {
	if _, ok := f.routing.ladder(); !ok || opts.Current == "" || opts.Current == bestLadder || f.routing.Protocol.Cost != f.score.CostBasis {
		return nil, nil
	}
	var pair []metrics.Prospect
	for name, from := range map[string]*metrics.Sample{opts.Current: f.sample, bestLadder: f.routing.sample} {
		for _, p := range from.Prospects() {
			if p.Name == name {
				pair = append(pair, p)
			}
		}
	}
	return metrics.NewSavings(pair, metrics.Choice{Name: bestLadder}, opts)
}

// savingCard keeps the saving's interval and caveats with its figure.
func (f *findings) savingCard() card {
	c, s := card{ID: "save", Question: "What will it save?"}, f.score.Savings
	switch {
	case s != nil:
		c.Headline, c.Doubtful = f.savingHeadline(s)
		c.Text = s.Sentence
	case f.score.Race != nil:
		c.Headline, c.Text = "A race does not say", "It buys only the attempts that choosing takes. For a saving, give its leader and today's policy an ordinary run."
	default:
		return f.likelySaving(c)
	}
	return c
}

// likelySaving is for a reader who has not said what they use today. It sets the choice
// against its nearest rival or, with no choice, the two ends of the frontier against each other.
func (f *findings) likelySaving(c card) card {
	r := f.score
	c.Headline, c.Flags = "That depends on what you use today", "--current POLICY --volume TASKS"
	c.Text = "For dollars a month, name today's policy and your tasks in a month:"
	choice, rival := r.Recommendation.Policy, f.runnerUp()
	if choice == "" {
		c.Flags += " --floor RATE"
		c.Text = "For dollars a month, name today's policy, your tasks in a month and the solve rate that you need:"
		if len(r.Frontier) > 0 {
			choice, rival = r.Frontier[0].Name, f.leader()
		}
	}
	p, ok := f.pair(choice, rival)
	if !ok || p.Cost == nil {
		return c
	}
	c.Text = costFigures(p) + " " + c.Text
	cheaper, ratio := cheaperFirst(p)
	if cheaper != choice || ratio.Value >= 1 || !r.FailureCost.IsZero() { // with failures priced, cost per success does not decide
		return c
	}
	share := words.Percent(1-ratio.Value) + " against the runner-up"
	if choice != r.Recommendation.Policy {
		share = words.Percent(1-ratio.Value) + " by taking the cheapest"
	}
	_, settled := p.Leader(metrics.ByCost)
	switch better, _ := p.Leader(f.outcome); {
	case !settled:
		c.Headline, c.Doubtful = "Perhaps "+share+", but it could cost more", true
	case better == rival:
		c.Headline, c.Doubtful = "About "+share+", but with worse results", true
	default:
		c.Headline, c.Doubtful = "About "+share, f.undecided()
	}
	return c
}

func (f *findings) savingHeadline(s *metrics.Savings) (headline string, doubtful bool) {
	switch {
	case s.Current == f.score.Recommendation.Policy:
		return "Nothing: you already use it", false
	case s.Choice == nil:
		return "No move is recommended", true
	}
	saving, known := s.Choice.Monthly.Get()
	amount := words.Dollars(math.Abs(saving.Value))
	if math.Abs(saving.Value) >= 100 { // cents would be false precision
		amount = fmt.Sprintf("$%.0f", math.Abs(saving.Value))
	}
	switch {
	case !known:
		return "The saving is unknown", true
	case saving.Value <= 0:
		return "Nothing: it costs about " + amount + " a month more", true
	case saving.Low <= 0:
		return "Perhaps " + amount + " a month, but it could be a loss", true
	case s.FailureCost.IsZero() && s.Choice.Unsolved.Or(metrics.Estimate{}).Value > 0:
		return "About " + amount + " a month, but it solves fewer tasks", true
	}
	return "About " + amount + " a month", f.score.Provisional
}

func (f *findings) savings() section {
	s, all := section{ID: "savings", Title: "Monthly saving"}, f.score.Savings
	if all == nil {
		return s
	}
	priced := !all.FailureCost.IsZero()
	g := newGrid("Move to", "Shared tasks", "Spend saved", "Change in tasks unsolved")
	if priced {
		g.Head = append(g.Head, "Saved, at "+words.Dollars(all.FailureCost.Dollars())+" a failure")
	}
	add := func(name cell, m metrics.Saving) {
		g.add([]cell{
			name, whole(m.Tasks), estimate(m.Spend, words.SignedDollars), estimate(m.Unsolved, words.Change), estimate(m.Monthly, words.SignedDollars),
		}[:len(g.Head)]...)
	}
	for _, m := range all.Policies {
		p, _ := f.score.Policy(m.Policy)
		add(f.policyCell(p), m)
	}
	if f.ladderSaving != nil {
		name := text(bestLadder)
		name.Sub = "replayed out of fold, with " + f.routing.checkName()
		add(name, *f.ladderSaving.Choice)
	}
	s.add(block{Table: g, Text: fmt.Sprintf(
		"What leaving %s would change in an average month of %s like these, paired by task. Each %s interval stands alone, so the best line is flattered.",
		all.Current, words.Count(all.Volume, "task"), f.score.Confidence())})
	return s
}

// addFailureColumn adds to the ranking what a task costs with failures priced.
func (f *findings) addFailureColumn(g *grid) {
	g.Head = append(g.Head, "Per task, at "+words.Dollars(f.score.FailureCost.Dollars())+" a failure")
	for i, p := range f.score.Policies {
		g.Rows[i] = append(g.Rows[i], optional(p.CostWithFailures, words.Dollars))
	}
}
