package replay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/replay"
)

func assuming(accept, reject, dollars float64, s strategy.Strategy) replay.Options {
	return replay.Options{
		FalseAccept: schema.Some(accept), FalseReject: schema.Some(reject), CheckCost: schema.Dollars(dollars),
		Only: []string{"always-cheap"}, Strategies: own("mine", s),
	}
}

func ladder(models string) strategy.Ladder { return strategy.Ladder{Models: strings.Split(models, "")} }

func TestAnAssumedCheckByHand(t *testing.T) {
	// a's right answers stand 9 times in 10, and its wrong ones 1 in 4. Solved:
	// 1 + 0.9 + 0.75 + 0. b is reached 0.1 + 0.1 + 0.75 + 0.75 times, at $2, and
	// a and its check cost $1.50 each time. b is last, so it is not checked.
	r := evaluate(t, grid("PP", "PF", "FP", "FF"), assuming(0.25, 0.1, 0.5, ladder("ab")))
	s := summary(t, r, "mine")
	equal(t, "totals", s.Totals, totals(3, 9.4))
	near(t, "expected passes", s.ExpectedPasses.Or(0), 2.65, 1e-9)
	near(t, "pass rate", s.PassRate.Value, 2.65/4, 1e-9)
	near(t, "sessions", s.SessionsMean, 5.7/4, 1e-9)
	near(t, "cost per success", s.CPSC.RoutingPolicy.Or(metrics.Estimate{}).Value, 9.4/2.65, 1e-9)
	near(t, "against b", s.Versus.PassRate.Value, 0.65/4, 1e-9)
	equal(t, "overhead", s.Overhead, schema.Dollars(2))
	equal(t, "cache-aware", s.CacheAware, s.Cost)
	equal(t, "a single model", summary(t, r, "always-cheap").Totals, totals(2, 4))
	equal(t, "the oracle", summary(t, r, "oracle").Totals, totals(3, 5))
	equal(t, "source", r.Check.Source, replay.AssumedCheck)
}

// fickle is no ladder: it pays to decide, reads what it has spent, and repeats a model.
var fickle = strategy.Func(func(_ context.Context, req strategy.Request) (strategy.Decision, error) {
	d := strategy.Decision{Overhead: schema.Dollars(0.25)}
	if spent := (schema.Episode{Attempts: req.Attempts}).Cost().Or(schema.USD{}).Dollars(); spent < 6 {
		d.Model = string("abac"[(int(req.Task.Name[2])+len(req.Attempts))%4])
	}
	return d, nil
})

// byEveryVerdict runs the live driver under each of the 8 sets of verdicts.
func byEveryVerdict(t tester, tasks []string, accept, reject float64) (passes, dollars float64) {
	driver := strategy.Driver{Strategy: fickle, Models: []string{"a", "b", "c"}}
	for i, outcomes := range tasks {
		for verdicts := range 8 {
			chance := 1.0
			for m, outcome := range outcomes {
				p := map[rune]float64{'P': 1 - reject, 'F': accept}[outcome]
				chance *= []float64{1 - p, p}[verdicts>>m&1]
			}
			e, err := driver.Run(context.Background(), strategy.Task{Name: taskName(i)}, func(_ context.Context, model string) (schema.Attempt, error) {
				m := model[0] - 'a'
				return schema.Attempt{Passed: outcomes[m] == 'P', Accepted: schema.Some(verdicts>>m&1 == 1), Cost: schema.Some(schema.Dollars(float64(int(1) << m)))}, nil
			})
			if err != nil {
				t.Fatal(err)
			}
			if dollars += chance * e.Cost().Or(schema.USD{}).Dollars(); e.Passed() {
				passes += chance
			}
		}
	}
	return passes, dollars
}

func someTasks(t *rapid.T) []string {
	return rapid.SliceOfN(rapid.StringMatching(`[PF]{3}`), 2, 8).Draw(t, "tasks")
}

func TestExpectedValuesHoldForAnyStrategy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rate := rapid.SampledFrom([]float64{0, 0.2, 0.7, 1})
		tasks, accept, reject := someTasks(t), rate.Draw(t, "accept"), rate.Draw(t, "reject")
		s := summary(t, evaluate(t, grid(tasks...), assuming(accept, reject, 0, fickle)), "mine")
		passes, dollars := byEveryVerdict(t, tasks, accept, reject)
		near(t, "passes", s.ExpectedPasses.Or(float64(s.Passes)), passes, 1e-7)
		near(t, "cost", s.Cost.Dollars(), dollars, 1e-7)
	})
}

func asJSON(t tester, r *replay.Result) string {
	data, err := json.Marshal([]any{r, r.Episodes()})
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheTwoEndsOfFalseAccepts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := grid(someTasks(t)...)
		equal(t, "at 0%", asJSON(t, evaluate(t, rows, replay.Options{FalseAccept: schema.Some(0.0)})), asJSON(t, evaluate(t, rows, replay.Options{})))

		rungs := rapid.Permutation([]string{"a", "b", "c"}).Draw(t, "rungs")
		opts := assuming(1, 0, 0, strategy.Ladder{Models: rungs, Tries: rapid.IntRange(1, 2).Draw(t, "tries")})
		opts.Baseline = rungs[0]
		r := evaluate(t, rows, opts)
		got, want := summary(t, r, "mine"), summary(t, r, rungs[0])
		equal(t, "at 100%", fmt.Sprint(got.Totals, got.Drawn, got.CPSC, got.SessionsMean), fmt.Sprint(want.Totals, want.Drawn, want.CPSC, want.SessionsMean))
	})
}

func TestEpisodesAreOneDrawAndIntervalsHoldItsNoise(t *testing.T) {
	// Every task is the same, so all the variation is the check's.
	const n, seeds = 100, 200
	rows, opts := grid(slices.Repeat([]string{"FP"}, n)...), assuming(0.3, 0, 0.5, ladder("ab"))
	opts.Folds = 2
	var passes, covered float64
	for seed := range uint64(seeds) {
		opts.Seed = seed
		s := summary(t, evaluate(t, rows, opts), "mine")
		drawn := s.Drawn.Or(replay.Totals{})
		equal(t, "expected", s.Totals, totals(70, 290))
		equal(t, "drawn", drawn, totals(drawn.Passes, 1.5*n+2*float64(drawn.Passes)))
		equal(t, "b runs after a rejection", len(s.Episodes[0].Attempts) == 2, !s.Episodes[0].Attempts[0].Accepted.Or(true))
		if passes += float64(drawn.Passes); s.MeanCost.Contains(drawn.Cost.Dollars() / n) {
			covered++
		}
	}
	near(t, "mean passes", passes/seeds, 70, 0.015) // three standard errors
	near(t, "coverage", covered/seeds, 0.95, 0.04)

	want := asJSON(t, evaluate(t, rows, opts))
	slices.Reverse(rows)
	equal(t, "the same in any order", asJSON(t, evaluate(t, rows, opts)) == want, true)
}

// checked gives the rows of grid their verdicts: y, n or a dot for none.
func checked(rows []schema.Row, verdicts string) []schema.Row {
	for i, verdict := range strings.ReplaceAll(verdicts, " ", "") {
		if verdict != '.' {
			rows[i].Accepted = schema.Some(verdict == 'y')
		}
	}
	return rows
}

func TestRecordedVerdicts(t *testing.T) {
	// a's right answer is replaced by a wrong one on t1, and its wrong one stands on t2.
	opts := replay.Options{Only: []string{"always-cheap"}, Strategies: own("mine", ladder("ab"))}
	rows := checked(grid("PP", "PF", "FP", "FP"), "yy nn yy nn")
	r := evaluate(t, rows, opts)
	s := summary(t, r, "mine")
	equal(t, "totals", s.Totals, totals(2, 8))
	equal(t, "nothing is drawn", s.Drawn.OK(), false)
	equal(t, "the false accept", fmt.Sprint(s.Episodes[2].Accepted(), s.Episodes[2].Passed()), "true false")
	equal(t, "check", r.Check, replay.Check{Source: replay.RecordedCheck, Check: strategy.Check{FalseAccept: 1.0 / 3, FalseReject: 0.4}, Verdicts: 8})

	opts.FalseAccept = schema.Some(0.0)
	r = evaluate(t, rows, opts)
	equal(t, "replaced", summary(t, r, "mine").Totals, totals(4, 8))
	warned(t, r, "replace the check's recorded verdicts on 8 cells")
	equal(t, "the rows are untouched", rows[2].Accepted, schema.Some(false))

	// One of two recorded wrong answers was accepted, so t2's is half the time.
	opts.FalseAccept = schema.Opt[float64]{}
	r = evaluate(t, checked(grid("FP", "FP", "FP"), "yy ny .y"), opts)
	near(t, "with one missing", summary(t, r, "mine").ExpectedPasses.Or(0), 1.5, 1e-9)
	warned(t, r, "1 of 6 cells are imputed or have no verdict")

	warned(t, evaluate(t, checked(grid("FP", "PP"), ".y yy"), opts), "false accepts are unknown")
	warned(t, evaluate(t, checked(grid("FP", "PP", "F."), "ny yy y"), opts), "accepted a wrong answer on 1 of the tasks that are left out")
}

func TestBreakEvenByHand(t *testing.T) {
	// At $10 a failure, b alone costs $8 and a alone $14. The ladder costs $4, plus $2
	// for a's wrong answer if it is rejected and $10 if not, plus $2 for each right
	// answer rejected, plus four checks: 6 + 8 fa + 6 fr + 4 c.
	rows, above := grid("PP", "PP", "PP", "FP"), func(l replay.Limit) string { return fmt.Sprintf("%s %.6f", l.When, l.Value.Or(-1)) }
	for _, c := range []struct {
		opts replay.Options
		want string
	}{
		{assuming(0, 0, 0, ladder("ab")), "b false: above 0.250000, above 0.333333, above 0.500000"},
		{assuming(0.1, 0, 0.2, ladder("ab")), "b false: above 0.150000, above 0.066667, above 0.300000"},
		{assuming(0.5, 0, 0, ladder("ab")), "b true: above 0.250000, already 0.000000, already 0.000000"},
		{assuming(0, 0, 0, ladder("a")), "b true: already 0.000000, already 0.000000, already 0.000000"},
		{assuming(0, 0, 0, ladder("b")), "b false: never -1.000000, never -1.000000, never -1.000000"},
	} {
		b := summary(t, evaluate(t, rows, c.opts), "mine").BreakEven
		equal(t, "break-even", fmt.Sprintf("%s %v: %s, %s, %s", b.Model, b.Beaten, above(b.FalseAccept), above(b.FalseReject), above(b.CheckCost)), c.want)
	}

	// At $3 a alone is the better single model, for $7, and the ladder costs 6 + fa.
	opts := assuming(0, 0, 0, ladder("ab"))
	opts.FailureCost = schema.Dollars(3)
	b := summary(t, evaluate(t, rows, opts), "mine").BreakEven
	equal(t, "at $3", fmt.Sprint(b.Model, " ", b.FalseAccept.When), "a never")
}

func TestTheLeadIsLostAtTheBreakEven(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tasks, opts := someTasks(t), assuming(0.3, 0.1, 0.1, fickle)
		opts.FailureCost = schema.Dollars(30)
		b := summary(t, evaluate(t, grid(tasks...), opts), "mine").BreakEven
		if b.FalseAccept.When != replay.Above {
			equal(t, "beaten", b.Beaten, b.FalseAccept.When == replay.Already)
			return
		}
		opts.FalseAccept, opts.Baseline = b.FalseAccept.Value, b.Model
		r := evaluate(t, grid(tasks...), opts)
		total := func(s replay.Summary) float64 { return s.CacheAware.Dollars() - 30*s.ExpectedPasses.Or(0) }
		near(t, "total", total(summary(t, r, "mine")), total(summary(t, r, b.Model)), 1e-5)
	})
}

func TestSavingsAndTheRecommendation(t *testing.T) {
	// Of 4 tasks b solves all for $8. The ladder solves 3.9 for $4 + 0.9 x $2.
	rows, opts := grid(slices.Repeat([]string{"PP", "PP", "PP", "FP"}, 100)...), assuming(0.1, 0, 0, ladder("ab"))
	opts.Current, opts.Volume, opts.Resamples = "b", 1000, 400
	r := evaluate(t, rows, opts)
	mine := r.Savings.Policies[len(r.Savings.Policies)-1]
	near(t, "saving", mine.Monthly.Or(metrics.Estimate{}).Value, 550, 1e-9)
	near(t, "unsolved", mine.Unsolved.Or(metrics.Estimate{}).Value, 25, 1e-9)
	equal(t, "with no failure cost", r.Recommendation == nil && r.Savings.Choice == nil, true)

	for dollars, want := range map[float64]string{0.5: "recommended a", 6: "recommended mine", 21: "cannot_tell mine", 500: "recommended b"} {
		opts.FailureCost = schema.Dollars(dollars)
		best := evaluate(t, rows, opts).Recommendation
		equal(t, fmt.Sprint("at $", dollars), fmt.Sprint(best.Verdict, " ", best.Policy), want)
	}
}

func TestAModelSavesExactlyNothingAgainstItself(t *testing.T) {
	// The first rung always passes, so a ladder also does just what a does.
	r := evaluate(t, grid(slices.Repeat([]string{"PP"}, 10)...), replay.Options{Current: "a", Volume: 100, Only: []string{"always-cheap", "price-cascade", "best-ladder"}})
	certain := map[string]bool{}
	for _, p := range r.Savings.Policies {
		certain[p.Policy] = p.Monthly == schema.Some(metrics.Estimate{}) && p.Unsolved == p.Monthly
	}
	equal(t, "certain", fmt.Sprint(certain), "map[always-cheap:true always-frontier:false best-ladder:true price-cascade:false]")
	equal(t, "sentence", r.Savings.Sentence, "a is itself the best ladder, so there is no move to make.")
}

func TestBadChecksAndSavingsAreRefused(t *testing.T) {
	for want, opts := range map[string]replay.Options{
		"false-accept rate is 20":          {FalseAccept: schema.Some(20.0)},
		"false-reject rate is -0.1":        {FalseReject: schema.Some(-0.1)},
		"is negative":                      {CheckCost: schema.Dollars(-1)},
		"cannot be negative":               {FailureCost: schema.Dollars(-1)},
		"needs both":                       {Current: "a"},
		"neither a model nor a strategy":   {Current: "oracle", Volume: 1},
		"needs a task's text, and no task": {Current: "knn", Volume: 1},
	} {
		if _, err := replay.Evaluate(t.Context(), grid("PP", "FP"), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyMayNameAStrategyOfOnesOwn(t *testing.T) {
	r := evaluate(t, grid("PP", "PF", "FP", "FF"), replay.Options{Only: []string{"mine"}, Strategies: own("mine", ladder("ab"))})
	equal(t, "the oracle, the baseline and it", len(r.Strategies), 3)
	equal(t, "totals", summary(t, r, "mine").Totals, totals(3, 8))
}

func TestHiddenFeedbackIsNamedUnderAnotherCheck(t *testing.T) {
	rows := grid("PP", "PF", "FP", "FF")
	warned := func(opts replay.Options) bool { return evaluate(t, rows, opts).CodedWarnings.Has("hidden_feedback") }
	equal(t, "one submission", warned(assuming(0.2, 0, 0, ladder("ab"))), false)
	rows[0].Submissions = schema.Some(2)
	equal(t, "two", warned(assuming(0.2, 0, 0, ladder("ab"))), true)
	equal(t, "two, and the hidden tests are the check", warned(assuming(0, 0, 0, ladder("ab"))), false)
}
