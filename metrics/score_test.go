package metrics_test

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay-eval/assay/internal/stream"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// ShallowSWE's worked example: 90% solved at $0.04, against a budget of $0.20.
func TestPaperExample(t *testing.T) {
	rows := edited(runs("m", 0.04, "PPPPPPPPPF"), func(_ int, r *schema.Row) {
		r.Calibration = &schema.Calibration{Budget: someUSD(0.20)}
	})
	r := mustScore(t, rows, metrics.Options{})
	p := r.Policies[0]
	equal(t, "variant", r.Variant, metrics.ReferenceBudget)
	equal(t, "CPSC", math.Round(1e4*valueOf(p.CPSC.ReferenceBudget))/1e4, 0.0622)
	equal(t, "its parts", []float64{p.WorkCost.Or(0), p.ReliabilityTax.Or(0)}, []float64{0.04, 0.1 / 0.9 * 0.20})
	equal(t, "exactly 90% is eligible", r.Recommendation.Verdict, metrics.Recommended)
	equal(t, "one task bounds nothing", p.CPSC.ReferenceBudget.Or(metrics.Estimate{}).High, math.Inf(1))
}

func TestRankingIsTheScoreWithoutItsDiagnostics(t *testing.T) {
	rows := slices.Concat(runs("dear", 2, "PF PP"), runs("cheap", 0.5, "PF FF"))
	s, err := metrics.Collect(stream.Of(rows), schema.RepairLoop(), metrics.Options{})
	if err != nil {
		t.Fatal(err)
	}
	ranking, scored := s.Ranking(), s.Score().Policies
	equal(t, "policies", len(ranking), 2)
	for i, want := range []struct {
		name        string
		spend, cpsc float64
	}{{"cheap", 2, 2}, {"dear", 8, 8.0 / 3}} {
		p := ranking[i]
		equal(t, "figures", []any{p.Name, p.Rank, p.Spend, valueOf(p.CPSC.Realized)}, []any{want.name, i + 1, someUSD(want.spend), want.cpsc})
		equal(t, "intervals", []any{p.CPSC, p.SolveRate}, []any{scored[i].CPSC, scored[i].SolveRate})
	}
}

// calibratedRows are two tasks. The first has a pass at $1 and a failure at $3,
// with B_t $10 and R_t $2; the second has one pass at $2.
func calibratedRows() []schema.Row {
	rows := []schema.Row{attemptRow("m", "a", true, 1), attemptRow("m", "a", false, 3), attemptRow("m", "b", true, 2)}
	return edited(rows, func(_ int, r *schema.Row) {
		r.Calibration = &schema.Calibration{Budget: someUSD(10), Replacement: someUSD(2), ProposalAttempts: 4, CheckAttempts: 2, ConfirmAttempts: 8}
	})
}

func TestVariantsAreRatiosOfTaskMeans(t *testing.T) {
	r := mustScore(t, calibratedRows(), metrics.Options{})
	p := r.Policies[0]
	equal(t, "CPSC", []float64{valueOf(p.CPSC.ReferenceBudget), valueOf(p.CPSC.Realized), valueOf(p.CPSC.Escalation)},
		[]float64{(5.5 + 2) / 1.5, (2 + 2) / 1.5, (3 + 2) / 1.5})
	equal(t, "solve rate", valueOf(p.SolveRate), 0.75)
	equal(t, "spend", p.Spend, someUSD(6))
	equal(t, "failures", []schema.Opt[schema.USD]{p.Diagnostics.FailureSpend, p.Diagnostics.FailureCharge}, []schema.Opt[schema.USD]{someUSD(3), someUSD(10)})
	a := p.Cells[0]
	equal(t, "cell", []float64{a.Charge.Or(0), a.CPSC.Or(0), a.Contribution.Or(0), a.SuccessShare.Or(0)}, []float64{5.5, 11, 5.5 / 1.5, 1.0 / 3})
	equal(t, "task", r.Tasks[0], metrics.Task{Name: "a", Weight: 0.5, Budget: someUSD(10), BudgetAttempts: 6, Replacement: someUSD(2), ReplacementAttempts: 8})
}

func TestBudgetIsTheDollarLimitUntilCalibrated(t *testing.T) {
	rows := runs("m", 1, "P F")
	r := mustScore(t, rows, metrics.Options{})
	equal(t, "variant with no limit", r.Variant, metrics.Realized)
	mentions(t, r.Policies[0].Unavailable, "reference budget", "replacement cost")
	_, err := metrics.Score(rows, schema.RepairLoop(), metrics.Options{Variant: metrics.Escalation})
	mentions(t, err, "cannot rank by escalation", "replacement cost")

	r = mustScore(t, edited(rows, func(_ int, r *schema.Row) { r.Limits.USD = someUSD(4) }), metrics.Options{})
	equal(t, "CPSC", valueOf(r.Policies[0].CPSC.ReferenceBudget), 5)
	equal(t, "labelled", r.Tasks[0].BudgetIsLimit, true)
	mentions(t, r, "the reference budget is not calibrated")
}

func TestReplacementIntervalWidensEscalation(t *testing.T) {
	// Four alike tasks leave no sampling error. Each has a mean charge of 1 + 2/2, so
	// errors in R_t of +4 and -1 move the total of 8 by 2 x 4/2 and 2 x 1/2.
	escalation := func(low, high schema.Opt[schema.USD]) metrics.Estimate {
		rows := edited(runs("m", 1, "PF PF PF PF"), func(_ int, r *schema.Row) {
			r.Calibration = &schema.Calibration{Replacement: someUSD(2), ReplacementLow: low, ReplacementHigh: high}
		})
		return mustScore(t, rows, metrics.Options{Interval: metrics.Studentized}).Policies[0].CPSC.Escalation.Or(metrics.Estimate{})
	}
	var none schema.Opt[schema.USD]
	equal(t, "no interval", escalation(none, none), metrics.Estimate{Value: 4, Low: 4, High: 4})
	equal(t, "an interval", escalation(someUSD(1), someUSD(6)), metrics.Estimate{Value: 4, Low: 4 / 1.125, High: 4 * 1.5})
	equal(t, "no upper bound", escalation(someUSD(1), none).High, math.Inf(1))
}

func TestNoSuccessesIsAnAnswer(t *testing.T) {
	r := mustScore(t, slices.Concat(runs("never", 1, "F F"), runs("broken", 1, "X X"), runs("once", 1, "P")), metrics.Options{})
	never := named(t, r, "never")
	equal(t, "reason", never.Unavailable[metrics.Realized], "no verified successes")
	equal(t, "spend stays visible", never.Spend, someUSD(2))
	equal(t, "reason", named(t, r, "broken").Ineligible, "no scored attempts")
	data, err := json.Marshal(r)
	equal(t, "error", err, nil)
	mentions(t, string(data), `"realized":null`, `"high":null`)
}

func TestProtocols(t *testing.T) {
	rows := edited(runs("m", 1, "FPCWXPPPPP"), func(i int, r *schema.Row) {
		r.Cost.Recorded, r.Finished = someUSD(2), time.Unix(int64(100-i), 0) // the first replicate is the latest
	})
	for _, c := range []struct {
		protocol schema.Protocol
		counts   []int // attempts, successes, excluded, superseded
		spend    []float64
	}{
		{schema.RepairLoop(), []int{8, 6, 2, 0}, []float64{8, 2}},
		{schema.RubricGraded(), []int{5, 4, 3, 2}, []float64{5, 5}},
		{schema.Routing(), []int{1, 0, 3, 6}, []float64{14, 6}},
	} {
		r := scoreUnder(t, rows, c.protocol, metrics.Options{})
		p := r.Policies[0]
		equal(t, r.Protocol, []int{p.Attempts, p.Successes, p.Excluded, p.Superseded}, c.counts)
		equal(t, r.Protocol, []float64{p.Spend.Or(schema.USD{}).Dollars(), p.OtherSpend.Dollars()}, c.spend)
	}
	for outcomes, want := range map[string]string{"P X": "refuses such a run", "PP P": "allows one", "P -": "no scored attempt on t01"} {
		_, err := metrics.Score(slices.Concat(runs("m", 1, outcomes), runs("n", 1, "P C")), schema.Canary(), metrics.Options{})
		mentions(t, err, want)
	}
}

func TestOneCostBasis(t *testing.T) {
	tokens := schema.Some(schema.Usage{Input: 5})
	with := func(cost schema.Cost, usage schema.Opt[schema.Usage]) *metrics.Result {
		rows := edited(runs("a", 1, "P P"), func(_ int, r *schema.Row) { r.Cost.Recorded, r.Usage = someUSD(3), tokens })
		other := runs("b", 2, "P P")
		other[0].Cost, other[0].Usage = cost, usage
		return mustScore(t, append(rows, other...), metrics.Options{})
	}

	r := with(schema.Cost{Recorded: someUSD(2), Unpriced: "no tokens"}, schema.Opt[schema.Usage]{})
	equal(t, "a cost with no tokens", r.CostBasis, schema.RecordedCost)
	equal(t, "the other policy follows", named(t, r, "a").Spend, someUSD(6))
	mentions(t, r.Notes, "as recorded")

	// A missing rate must be named, and the policy neither ranked nor called free.
	r = with(schema.Cost{Recorded: someUSD(2), Unpriced: "no cache-read rate for b"}, tokens)
	b := named(t, r, "b")
	equal(t, "a sheet that lacks a rate", r.CostBasis, schema.ListPrice)
	equal(t, "unranked", []any{b.Rank, b.Spend.OK(), b.CPSC.Realized.OK(), b.Eligible}, []any{0, false, false, false})
	mentions(t, r.Warnings, "b is not ranked", "1 of 2", "no cache-read rate for b")

	equal(t, "a blank cost", named(t, with(schema.Cost{}, schema.Opt[schema.Usage]{}), "b").Rank, 0)

	rows := edited(runs("a", 1, "P P"), func(i int, r *schema.Row) { r.Cost.Sheet = schema.Digest([]byte{byte(i)}) })
	mentions(t, mustScore(t, rows, metrics.Options{}).Warnings, "2 price sheets")
}

func TestIdentitiesAreNeverPooled(t *testing.T) {
	x, y := schema.Digest([]byte("x")), schema.Digest([]byte("y"))
	rows := edited(runs("m", 1, "PF PF"), func(i int, r *schema.Row) { r.PolicyID = []schema.ID{x, y}[i%2] })
	r := mustScore(t, rows, metrics.Options{})
	equal(t, "successes", []int{named(t, r, "m@"+x.Short()).Successes, named(t, r, "m@"+y.Short()).Successes}, []int{2, 0})
	mentions(t, r.Warnings, "2 identities")
	equal(t, "only one", mustScore(t, rows, metrics.Options{Only: []string{"m@" + y.Short()}}).Policies[0].ID, y)

	// Rows that a resumed run replaced belong with their replacements, and conflict with nothing.
	edited(rows, func(_ int, r *schema.Row) {
		if r.PolicyID == y {
			r.Void, r.Limits.Steps, r.Task.Digest = "replaced", 5, y
		}
	})
	equal(t, "exclusions", named(t, mustScore(t, rows, metrics.Options{}), "m").Exclusions, map[string]int{"replaced": 2})

	rows = edited(runs("m", 1, "PF"), func(i int, r *schema.Row) {
		r.Agent.Version, r.Task.Verifier = string(rune('a'+i)), []schema.ID{x, y}[i]
	})
	mentions(t, mustScore(t, rows, metrics.Options{}).Warnings, "differ in agent version", "the verifier differs")
}

func TestUnequalCaps(t *testing.T) {
	rows := edited(slices.Concat(runs("a", 1, "P"), runs("b", 1, "P")), func(i int, r *schema.Row) { r.Limits.Steps = 10 * (i + 1) })
	_, err := metrics.Score(rows, schema.RepairLoop(), metrics.Options{})
	mentions(t, err, "10 steps", "20 steps", "not pooled")
	mentions(t, scoreUnder(t, rows, schema.Routing(), metrics.Options{}).Warnings, "caps differ")
	rows[0].Limits = schema.Limits{}
	mentions(t, mustScore(t, rows, metrics.Options{}).Warnings, "only some record their caps")
	rows[0].Limits.Submissions, rows[0].PolicyID = 3, schema.Digest(nil) // so it had no step cap
	_, err = metrics.Score(rows, schema.RepairLoop(), metrics.Options{})
	mentions(t, err, "not pooled")
}

func TestPhasesAreNotPooledUnasked(t *testing.T) {
	rows := edited(runs("m", 1, "PFF"), func(i int, r *schema.Row) { r.Phase = []string{"", "permissive", "confirm"}[i] })
	r := mustScore(t, rows, metrics.Options{})
	equal(t, "attempts", r.Policies[0].Attempts, 1)
	mentions(t, r.Warnings, "2 rows", "permissive")
	_, err := metrics.Score(rows[1:], schema.RepairLoop(), metrics.Options{})
	mentions(t, err, "several phases", "confirm")
	equal(t, "attempts", mustScore(t, rows, metrics.Options{Phases: []string{"confirm", "permissive"}}).Policies[0].Attempts, 2)
}

func TestBadRowsAreRefused(t *testing.T) {
	id := func(s string) schema.ID { return schema.Digest([]byte(s)) }
	for want, edit := range map[string]func(i int, r *schema.Row){
		"is negative":       func(_ int, r *schema.Row) { r.Cost.List = someUSD(-1) },
		"not from 0 to 1":   func(_ int, r *schema.Row) { r.Score = schema.Some(math.NaN()) },
		"no task":           func(_ int, r *schema.Row) { r.Task.Name = "" },
		"no model":          func(_ int, r *schema.Row) { r.Model.Name = "" },
		"no stop reason":    func(_ int, r *schema.Row) { r.Stop = "" },
		"outcome that it":   func(_ int, r *schema.Row) { r.Passed = false },
		"count or duration": func(_ int, r *schema.Row) { r.Seconds = schema.Some(math.Inf(1)) },
		"its rubric": func(_ int, r *schema.Row) {
			r.Rubric = &schema.Rubric{Criteria: []schema.Criterion{{Weight: 1, Score: math.NaN()}}}
		},
		"repeats":              func(_ int, r *schema.Row) { r.Replicate, r.ID = 0, "same" },
		"its reference budget": func(i int, r *schema.Row) { r.Calibration = &schema.Calibration{Budget: someUSD(float64(i + 1))} },
		"its category":         func(i int, r *schema.Row) { r.Task.Category = strings.Repeat("x", i+1) },
		"different versions":   func(i int, r *schema.Row) { r.PolicyID, r.Task.Digest = id("p"), id(strings.Repeat("x", i)) },
	} {
		rows := edited(runs("m", 1, "PP"), func(i int, r *schema.Row) { r.Origin = schema.Origin{File: "rows.csv", Line: i + 2} })
		_, err := metrics.Score(edited(rows, edit), schema.RepairLoop(), metrics.Options{})
		mentions(t, err, want, "rows.csv:2")
	}
	_, err := metrics.Score(nil, schema.RepairLoop(), metrics.Options{})
	mentions(t, err, "no rows")
	_, err = metrics.Score(runs("m", 1, "P"), schema.Protocol{}, metrics.Options{})
	mentions(t, err, "protocol")
	broken := errors.New("cut off")
	_, err = metrics.Collect(func(yield func(schema.Row, error) bool) { yield(schema.Row{}, broken) }, schema.RepairLoop(), metrics.Options{})
	equal(t, "the stream's error", errors.Is(err, broken), true)
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, opts := range map[string]metrics.Options{
		"unknown variant":  {Variant: "cheap"},
		"episodes give":    {Variant: metrics.RoutingPolicy},
		"unknown interval": {Interval: "bca"},
		"0.9 for 90%":      {Floor: schema.Some(90.0)},
		"5 resamples":      {Resamples: 5},
		"extension rule":   {Extension: metrics.ExtensionRule{Replicates: -1}},
		`policy "n"`:       {Only: []string{"n"}},
		`task "t9"`:        {Without: []string{"t9"}},
		`phase "x"`:        {Phases: []string{"x"}},
		`slice by "repo"`:  {Slices: []string{"repo"}},
	} {
		_, err := metrics.Score(runs("m", 1, "P"), schema.RepairLoop(), opts)
		mentions(t, err, want)
	}
}

func TestDiagnostics(t *testing.T) {
	rows := edited(runs("m", 1, "PPPC"), func(i int, r *schema.Row) {
		r.Submissions, r.Steps = schema.Some([]int{1, 1, 3, 2}[i]), schema.Some(10*(i+1))
		r.Usage = schema.Some(schema.Usage{Input: 10, CacheRead: 15, Output: 5})
		r.Cost.Gateway, r.Cost.Judge, r.Cost.Overrun = someUSD(0.8), schema.Dollars(0.5), schema.Dollars(0.01)
	})
	p := mustScore(t, rows, metrics.Options{}).Policies[0]
	d := p.Diagnostics
	equal(t, "first submit", valueOf(d.FirstSubmit), 0.5)
	equal(t, "successes at", d.SuccessesAt, map[int]int{1: 2, 3: 1})
	equal(t, "submissions to success", d.SubmissionsToSuccess.Mean, 5.0/3)
	equal(t, "steps", *d.Steps, metrics.Summary{N: 4, Mean: 25, P25: 20, Median: 30, P75: 40, P95: 40, Max: 40})
	equal(t, "unrecorded", d.Turns, nil)
	equal(t, "stops", d.Stops, map[schema.Stop]int{schema.StopPassed: 3, schema.StopStepCap: 1})
	equal(t, "cap hits", d.CapHits, 1)
	equal(t, "tokens per success", d.TokensPerSuccess.Or(0), 40)
	equal(t, "gateway gap", d.Gateway.Gap.Or(0), 0.25)
	equal(t, "steps and score", d.StepsAndScore.Or(0), -15/math.Sqrt(500*0.75))
	equal(t, "booked apart", []schema.USD{p.JudgeSpend, d.Overrun}, []schema.USD{schema.Dollars(2), schema.Dollars(0.04)})
	equal(t, "CPSC has no judge in it", valueOf(p.CPSC.Realized), 4.0/3)
}

func TestEpisodes(t *testing.T) {
	attempt := func(passed bool, cost float64) schema.Attempt {
		return schema.Attempt{Model: "m", Passed: passed, Cost: someUSD(cost)}
	}
	episodes := []schema.Episode{
		{Task: "a", Strategy: "cascade", Attempts: []schema.Attempt{attempt(false, 1), attempt(true, 4)}, Overhead: schema.Dollars(0.5), CacheAware: someUSD(3)},
		{Task: "b", Strategy: "cascade", Attempts: []schema.Attempt{attempt(false, 1)}, Replayed: true},
	}
	for _, want := range []float64{6.5, 4} { // plain until every episode is cache-aware
		s, err := metrics.CollectEpisodes(episodes, metrics.Options{})
		if err != nil {
			t.Fatal(err)
		}
		r := s.Score()
		equal(t, "CPSC", valueOf(r.Policies[0].CPSC.RoutingPolicy), want)
		mentions(t, r, "routing-policy", "perfect verifier")
		episodes[1].CacheAware = someUSD(1)
	}
}

func TestPolicyOf(t *testing.T) {
	rows := slices.Concat(runs("a", 1, "PXXP P"), runs("b", 1, "P"))
	for i := range rows {
		rows[i].PolicyID = schema.Digest([]byte("now"))
	}
	rows[2].Void, rows[2].PolicyID = "replaced", schema.Digest([]byte("before"))
	rows[3].Phase = "pilot"
	s, err := metrics.Collect(stream.Of(rows), schema.RepairLoop(), metrics.Options{Only: []string{"a"}, Without: []string{"t01"}})
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"a", "a", "a", "", "", ""} {
		name, ok := s.PolicyOf(rows[i])
		equal(t, "name and selection", []any{i, name, ok}, []any{i, want, want != ""})
	}
}
