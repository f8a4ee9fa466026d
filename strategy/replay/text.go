package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// String returns the main findings as tables for a terminal. Warnings are not
// among them. The layout may change between releases; the JSON form does not.
func (r *Result) String() string {
	return render(r.heading, r.strategyTable, r.bestModelTable, r.ladderText, r.breakEvenTable, r.sweepTable, r.imputationText, r.rankTable,
		func(p *table.Page) { p.Say(r.Assumptions...) }) + r.advice()
}

// Details returns the tables that [Result.String] leaves out: each strategy's
// diagnostics, the capability bands and the whole ladder frontier.
func (r *Result) Details() string {
	return render(r.diagnosticTable, r.spreadTable, r.bandTable, r.frontierTable)
}

func render(sections ...func(*table.Page)) string {
	var p table.Page
	for _, add := range sections {
		add(&p)
	}
	return p.String()
}

func (r *Result) heading(p *table.Page) {
	kept, finding := "kept", ""
	if r.Tasks.UnsolvableExcluded {
		kept = "excluded"
	}
	if r.Finding != "" {
		finding = "FINDING: " + r.Finding + "."
	}
	var check string
	if r.Check.Source == AssumedCheck || r.Check.Source == RecordedCheck {
		check = fmt.Sprintf("The check is %s, with %s. Passes are the tasks truly solved.", r.Check.Source, r.Check.rates())
	}
	if r.Check.random() {
		check += " Figures are expected values over the check's errors, with counts rounded; episodes are one draw of them."
	}
	spaced := strings.NewReplacer("_", " ").Replace
	p.Say(
		fmt.Sprintf("Protocol %s, on %s cost. %s, ordered by %s.", r.Protocol.Name, spaced(string(r.Protocol.Cost)), words.Count(len(r.Models), "model"), spaced(r.OrderedBy)),
		fmt.Sprintf("%d of %d tasks scored out of fold (%d folds, split 1 of %d, seed %d); %d unsolvable, %s. Intervals are %s.",
			r.Tasks.Scored, r.Tasks.Total, r.Folds, r.Splits, r.Seed, r.Tasks.Unsolvable, kept, words.Level(r.Level)),
		check, finding)
}

func (r *Result) strategyTable(p *table.Page) {
	t := table.New("strategy", "passes", "cost", "cost per success", "points vs "+r.Baseline, "cost ratio", "sessions", "pareto", "imputed")
	for _, s := range r.Strategies {
		var mark string
		if s.Name == oracle {
			mark = "bound"
		} else if s.Pareto {
			mark = "yes"
		}
		gain, ratio := "", ""
		if s.Name != r.Baseline {
			gain, ratio = interval(s.Versus.PassRate, points), optInterval(s.Versus.CostRatio, hundredths, "-")
		}
		t.Add(s.Name, s.Passes, dollars(s.Cost), perSuccess(s), gain, ratio, hundredths(s.SessionsMean), mark, words.Percent(1-s.Imputed.MeasuredShare))
	}
	p.Table("", t)
}

// bestModelTable is there because the dearest model is often not the best, and a
// saving against it then flatters every router.
func (r *Result) bestModelTable(p *table.Page) {
	best := r.BestModel
	title := fmt.Sprintf("The best single model, picked with hindsight, is %s: it solves %s.", best.Name, solvedFor(best.Totals))
	if baseline, _ := r.Strategy(r.Baseline); baseline.Totals == best.Totals {
		p.Say(title + " The baseline does the same.")
		return
	}
	t := table.New("strategy", "points vs "+best.Name, "cost ratio")
	for _, s := range r.Strategies {
		t.Add(s.Name, interval(s.VersusBestModel.PassRate, points), optInterval(s.VersusBestModel.CostRatio, hundredths, "-"))
	}
	p.Table(title, t)
}

func (r *Result) ladderText(p *table.Page) {
	s, ok := r.Strategy(bestLadder)
	if !ok || r.Ladders == nil {
		return
	}
	same, all := 0, 0
	for _, choice := range r.Ladders.Choices {
		if all += choice.Folds; slices.Equal(choice.Models, r.Ladders.Best.Models) {
			same = choice.Folds
		}
	}
	p.Say(
		fmt.Sprintf("Best ladder for a %s solve rate: %s (chosen by %d of %d training folds).", words.Percent(r.Ladders.Target), rungs(r.Ladders.Best.Models), same, all),
		fmt.Sprintf("Out of fold, the search solved a mean of %.1f tasks (%d to %d across splits) for %s (%s to %s).",
			s.Splits.MeanPasses, s.Splits.MinPasses, s.Splits.MaxPasses, dollars(s.Splits.MeanCost), dollars(s.Splits.MinCost), dollars(s.Splits.MaxCost)))
}

func (r *Result) sweepTable(p *table.Page) {
	if len(r.Sweep) == 0 {
		return
	}
	t := table.New(r.Sweep[0].Name+" at threshold", "passes", "pass rate", "cost", "cost per success", "measured")
	for _, s := range r.Sweep {
		t.Add(s.Threshold, s.Passes, interval(s.PassRate, words.Percent), dollars(s.Cost), perSuccess(s.Summary), words.Percent(s.Imputed.MeasuredShare))
	}
	p.Table("", t)
}

func (r *Result) imputationText(p *table.Page) {
	violations, flipped := "No task has two observed models, so monotonicity is unchecked.", ""
	if rate, ok := r.Violations.Rate.Get(); ok {
		violations = fmt.Sprintf("A model failed where a weaker one passed on %d of %d tasks: %s.", len(r.Violations.Tasks), r.Violations.Checked, interval(rate, words.Percent))
	}
	var names []string
	bounds := table.New("strategy", "imputed passes", "imputed cost", "at best", "at worst")
	imputed := false
	for _, s := range r.Strategies {
		if s.Sensitivity != nil && len(s.Sensitivity.Flips) > 0 {
			names = append(names, s.Name)
		}
		if i := s.Imputed; i.Best != i.Worst || i.Attempts > 0 {
			bounds.Add(s.Name, i.Passes, dollars(i.Cost), solvedFor(i.Best), solvedFor(i.Worst))
			imputed = true
		}
	}
	if len(names) > 0 {
		flipped = fmt.Sprintf("Without those tasks, the comparison with %s changes side for: %s.", r.Baseline, strings.Join(names, ", "))
	}
	c := r.Cells
	p.Say(fmt.Sprintf("Cells: %d real, %d imputed, %d unknown; %d were censored.", c.Real, c.Imputed, c.Unknown, c.Censored), violations, flipped)
	if imputed {
		p.Table("", bounds)
	}
}

func (r *Result) rankTable(p *table.Page) {
	order, first := "rank, weakest first", "weakest solver of"
	if slices.ContainsFunc(r.Evidence, func(e metrics.ModelEvidence) bool { return !e.Measured }) {
		order, first = "assumed order", "first solver of"
		p.Say("Too few tasks to rank every model by strength. Those marked \"by price\" are placed by what they cost, which says nothing of what they can do.")
	}
	t := table.New(order, "copeland", "pass rate", "real", "imputed", "unknown", first, "best there")
	for i, stratum := range r.Strata {
		winners := cmp.Or(strings.Join(stratum.Winners[:min(2, len(stratum.Winners))], ", "), "-")
		if more := len(stratum.Winners) - 2; more > 0 {
			winners += fmt.Sprintf(" and %d more", more)
		}
		if i >= len(r.Evidence) {
			t.Add("(unsolvable)", "", "", "", "", "", stratum.Tasks, winners)
			continue
		}
		e, score := r.Evidence[i], "by price"
		if e.Measured {
			score = fmt.Sprintf("%+d", e.Copeland)
		}
		t.Add(e.Model, score, interval(e.PassRate, words.Percent), e.Cells.Real, e.Cells.Imputed, e.Cells.Unknown, stratum.Tasks, winners)
	}
	p.Table("", t)
}

func (r *Result) diagnosticTable(p *table.Page) {
	t := table.New("strategy", "pass rate", "cache-aware", "with context", "reward", "regret", "accuracy", "p95 sessions", "cost cv")
	for _, s := range r.Strategies {
		context, cv := "-", "-"
		if n := len(s.Context); n > 0 {
			context = optDollars(s.Context[n-1].Cost)
		}
		if v, ok := s.CostCV.Get(); ok {
			cv = hundredths(v)
		}
		t.Add(s.Name, interval(s.PassRate, words.Percent), dollars(s.CacheAware), context, hundredths(s.Reward),
			interval(s.Regret, hundredths), words.Percent(s.Accuracy), s.SessionsP95, cv)
	}
	p.Table("", t)
}

func (r *Result) spreadTable(p *table.Page) {
	t := table.New(fmt.Sprintf("over %d splits", r.Splits), "mean passes", "range", "mean cost", "range")
	for _, s := range r.Strategies {
		p := s.Splits
		t.Add(s.Name, fmt.Sprintf("%.1f", p.MeanPasses), fmt.Sprintf("%d to %d", p.MinPasses, p.MaxPasses), dollars(p.MeanCost), dollars(p.MinCost)+" to "+dollars(p.MaxCost))
	}
	p.Table("", t)
}

func (r *Result) bandTable(p *table.Page) {
	t := table.New("band", "pass rates", "prices", "weakest solver of", "models")
	for i, b := range r.Bands {
		t.Add(i+1, words.Percent(b.MinRate.Value)+" to "+words.Percent(b.MaxRate.Value), optDollars(b.MinPrice)+" to "+optDollars(b.MaxPrice), words.Percent(b.TaskShare), strings.Join(b.Models, ", "))
	}
	p.Table("", t)
}

func (r *Result) frontierTable(p *table.Page) {
	if r.Ladders == nil {
		return
	}
	t := table.New("in sample", "out of fold", "ladder")
	for _, p := range r.Ladders.Frontier {
		t.Add(solvedFor(Totals{p.Passes, p.Cost}), solvedFor(p.HeldOut), rungs(p.Models))
	}
	p.Table("", t)
}

func rungs(models []string) string { return strings.Join(models, " > ") }

func solvedFor(t Totals) string { return fmt.Sprintf("%d for %s", t.Passes, dollars(t.Cost)) }

func dollars(u schema.USD) string { return words.Dollars(u.Dollars()) }

func optDollars(amount schema.Opt[schema.USD]) string {
	if u, ok := amount.Get(); ok {
		return dollars(u)
	}
	return "-"
}

func perSuccess(s Summary) string {
	return optInterval(s.CPSC.RoutingPolicy, words.Dollars, "no verified successes")
}

func points(share float64) string { return fmt.Sprintf("%+.1f", 100*share) }

func hundredths(x float64) string { return fmt.Sprintf("%.2f", x) }

func interval(e metrics.Estimate, format func(float64) string) string {
	return fmt.Sprintf("%s (%s)", format(e.Value), words.Span(e.Low, e.High, format))
}

func optInterval(o schema.Opt[metrics.Estimate], format func(float64) string, missing string) string {
	if e, ok := o.Get(); ok {
		return interval(e, format)
	}
	return missing
}
