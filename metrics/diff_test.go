package metrics_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func mustDiff(t failer, before, after []schema.Row, opts metrics.Options, margins metrics.Margins) *metrics.Drift {
	t.Helper()
	opts.Resamples = max(opts.Resamples, 1000)
	d, err := metrics.Diff(before, after, schema.RepairLoop(), opts, margins)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return d
}

// passing returns so many tasks of the policy m, of which the first few pass.
func passing(passes, tasks int, cost float64) []schema.Row {
	return runs("m", cost, tasksOf(passes, "P")+tasksOf(tasks-passes, "F"))
}

func TestDiffVerdicts(t *testing.T) {
	unpriced := func(rows []schema.Row) []schema.Row {
		return edited(rows, func(_ int, r *schema.Row) { r.Cost = schema.Cost{} })
	}
	for name, c := range map[string]struct {
		before, after []schema.Row
		want          metrics.Verdict
	}{
		"16 of 18, then 1":          {passing(16, 18, 1), passing(1, 18, 1), metrics.Regressed},
		"16 of 18, then none":       {passing(16, 18, 1), passing(0, 18, 1), metrics.Regressed},
		"1 of 18, then 16":          {passing(1, 18, 1), passing(16, 18, 1), metrics.Improved},
		"none of 18, then 16":       {passing(0, 18, 1), passing(16, 18, 1), metrics.Improved},
		"two tasks lost of 18":      {passing(16, 18, 1), passing(14, 18, 1), metrics.CannotTell},
		"the same 18":               {passing(18, 18, 1), passing(18, 18, 1), metrics.CannotTell},
		"one task":                  {passing(1, 1, 1), passing(0, 1, 1), metrics.CannotTell},
		"the same 200":              {passing(190, 200, 1), passing(190, 200, 1), metrics.Unchanged},
		"a sure but small fall":     {passing(950, 1000, 1), passing(930, 1000, 1.1), metrics.Unchanged},
		"a fall near the margin":    {passing(190, 200, 1), passing(182, 200, 1), metrics.CannotTell},
		"twice the cost":            {passing(36, 36, 1), passing(36, 36, 2), metrics.Regressed},
		"half the cost":             {passing(36, 36, 2), passing(36, 36, 1), metrics.Improved},
		"cheaper, and maybe worse":  {passing(36, 36, 4), passing(33, 36, 1), metrics.CannotTell},
		"cheaper, and worse":        {passing(36, 36, 9), passing(20, 36, 1), metrics.Regressed},
		"better, and far dearer":    {passing(20, 36, 1), passing(36, 36, 9), metrics.Regressed},
		"free, then paid":           {passing(200, 200, 0), passing(200, 200, 1), metrics.Regressed},
		"paid, then free":           {passing(200, 200, 1), passing(200, 200, 0), metrics.Improved},
		"free both times":           {passing(200, 200, 0), passing(200, 200, 0), metrics.Unchanged},
		"never priced":              {unpriced(passing(200, 200, 1)), unpriced(passing(200, 200, 1)), metrics.Unchanged},
		"no longer priced":          {passing(200, 200, 1), unpriced(passing(200, 200, 1)), metrics.CannotTell},
		"a tenth now time out":      {passing(200, 200, 1), runs("m", 1, tasksOf(180, "P")+tasksOf(20, "W")), metrics.CannotTell},
		"a subset was run":          {passing(400, 400, 1), passing(200, 200, 1), metrics.Unchanged},
		"every new attempt a fault": {passing(18, 18, 1), runs("m", 1, tasksOf(18, "X")), metrics.CannotTell},
	} {
		d := mustDiff(t, c.before, c.after, metrics.Options{}, metrics.Margins{})
		if _, err := json.Marshal(d); d.Verdict != c.want || err != nil || strings.Contains(d.String(), "NaN") {
			t.Errorf("%s: want %s, got %v\n%v", name, c.want, err, d)
		}
	}
}

func TestDiffMarginsAndUnfinishedRuns(t *testing.T) {
	same := passing(18, 18, 1)
	// With no task lost of 18, Tango's bound is z² / (18 + z²): 21.8 points at 97.5%.
	wide := metrics.Margins{SolveRate: schema.Some(0.22), Cost: schema.Some(2.0)}
	equal(t, "within wide margins", mustDiff(t, same, same, metrics.Options{}, wide).Verdict, metrics.Unchanged)
	unfinished := metrics.Options{Progress: metrics.Progress{Planned: 36, Done: 18}}
	equal(t, "unfinished", mustDiff(t, same, same, unfinished, wide).Verdict, metrics.CannotTell)
	equal(t, "unfinished and far worse", mustDiff(t, same, passing(1, 18, 1), unfinished, wide).Verdict, metrics.Regressed)
	wide.SolveRate = schema.Some(0.21)
	equal(t, "just outside them", mustDiff(t, same, same, metrics.Options{}, wide).Verdict, metrics.CannotTell)

	_, err := metrics.Diff(same, same, schema.RepairLoop(), metrics.Options{}, metrics.Margins{SolveRate: schema.Some(5.0)})
	mentions(t, err, "0.05 for five points")
	_, err = metrics.Diff(same, runs("other", 1, "P"), schema.RepairLoop(), metrics.Options{}, metrics.Margins{})
	equal(t, "no namesake", errors.Is(err, metrics.ErrNoNamesake), true)
}

func TestDiffPairsNamesakesAndSaysWhatChanged(t *testing.T) {
	setUp := func(version string, steps int, rows []schema.Row) []schema.Row {
		return edited(rows, func(_ int, r *schema.Row) {
			id := schema.Digest([]byte(version))
			r.PolicyID, r.Agent.Prompt, r.Provenance.Resolved, r.Limits.Steps = id, id, "m-"+version, steps
			if r.Task.Name == "t00" {
				r.Task.Verifier = id
			}
		})
	}
	before := slices.Concat(setUp("may", 50, runs("m", 1, "PP PP PF FF PP")), runs("dropped", 1, "- P"))
	after := slices.Concat(setUp("june", 20, runs("m", 3, "PF FF PF FP - PP")), runs("added", 1, "- P"))
	d := mustDiff(t, before, after, metrics.Options{}, metrics.Margins{})
	p := d.Policies[0]
	equal(t, "unpaired", [][]string{d.OnlyOld, d.OnlyNew, p.OnlyOld, p.OnlyNew}, [][]string{{"dropped"}, {"added"}, {"t04"}, {"t05"}})
	equal(t, "solve rate", []float64{p.SolveRate.Old, p.SolveRate.New, p.SolveRate.Difference.Value}, []float64{5.0 / 8, 3.0 / 8, -0.25})
	equal(t, "cost", []float64{p.Cost.Old.Or(0), p.Cost.New.Or(0), valueOf(p.Cost.Ratio)}, []float64{8.0 / 5, 24.0 / 3, 5})
	equal(t, "flipped", fmt.Sprint(p.Flipped), "[{t01 2 2 0 2} {t00 2 2 1 2} {t03 0 2 1 2}]")
	may, june := schema.Digest([]byte("may")).Short(), schema.Digest([]byte("june")).Short()
	equal(t, "changes", p.Changes, []metrics.Change{
		{What: "resolved model", Old: "m-may", New: "m-june", Tasks: 4}, {What: "prompt", Old: may, New: june, Tasks: 4},
		{What: "policy identity", Old: may, New: june, Tasks: 4}, {What: "caps", Old: "50 steps", New: "20 steps", Tasks: 4},
		{What: "verifier", Old: may, New: june, Tasks: 1},
	})
	mentions(t, d, "m fell on 2 tasks: t01 (2/2 to 0/2) and t00 (2/2 to 1/2).", "m-june")

	slices.Reverse(before)
	slices.Reverse(after)
	equal(t, "in another order", mustDiff(t, before, after, metrics.Options{}, metrics.Margins{}).String(), d.String())
}

func TestDiffComparesCostsOnOneFooting(t *testing.T) {
	listed := edited(passing(100, 200, 1), func(_ int, r *schema.Row) { r.Cost.List = someUSD(7) })
	recorded := edited(passing(100, 200, 1), func(_ int, r *schema.Row) { r.Cost.List = schema.Opt[schema.USD]{} })
	d := mustDiff(t, listed, recorded, metrics.Options{}, metrics.Margins{})
	equal(t, "one basis", []any{d.CostBasis, valueOf(d.Policies[0].Cost.Ratio)}, []any{schema.RecordedCost, 1.0})

	budgeted := func(dollars float64) []schema.Row {
		return edited(passing(100, 200, 1), func(_ int, r *schema.Row) { r.Calibration = &schema.Calibration{Budget: someUSD(dollars)} })
	}
	cost := mustDiff(t, budgeted(3), budgeted(30), metrics.Options{}, metrics.Margins{}).Policies[0].Cost
	equal(t, "the old budgets", []float64{cost.Old.Or(0), cost.New.Or(0)}, []float64{4, 4})
}

func TestDiffJudgesScoresUnderARubric(t *testing.T) {
	scoring := func(score float64) []schema.Row {
		return edited(passing(0, 30, 1), func(i int, r *schema.Row) { r.Score = schema.Some(score + float64(i%3)*score/10) })
	}
	d, err := metrics.Diff(scoring(0.8), scoring(0.5), schema.RubricGraded(), metrics.Options{Resamples: 1000}, metrics.Margins{})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "verdict", []any{d.Verdict, d.Policies[0].Score.Difference.Value}, []any{metrics.Regressed, -0.33})
}

// Two draws of one process must seldom be called a regression, and a process that
// got worse by just over a margin must seldom be called unchanged.
func TestDiffBySimulation(t *testing.T) {
	if os.Getenv("ASSAY_INTEGRATION") == "" {
		t.Skip("it compares thousands of suites: set ASSAY_INTEGRATION=1")
	}
	const suites = 1000
	same := func(p process) process { return p }
	for _, c := range []struct {
		name                        string
		tasks, replicates, policies int
		rate, sigma                 float64
		then                        func(process) process
		wrong                       metrics.Verdict
	}{
		{"half solved", 18, 1, 1, 0.5, 0.5, same, metrics.Regressed},
		{"many tasks", 100, 1, 1, 0.7, 0.5, same, metrics.Regressed},
		{"rare failures", 18, 1, 1, 0.95, 0.5, same, metrics.Regressed},
		{"very rare failures", 36, 3, 1, 0.99, 0.5, same, metrics.Regressed},
		{"few tasks", 5, 1, 1, 0.8, 0.5, same, metrics.Regressed},
		{"few tasks, with replicates", 4, 5, 1, 0.7, 0.5, same, metrics.Regressed},
		{"heavy tails", 18, 1, 1, 0.9, 2, same, metrics.Regressed},
		{"several policies", 18, 2, 6, 0.7, 1, same, metrics.Regressed},
		{"6 points worse", 200, 1, 1, 0.99, 0.1, func(p process) process { return p.worse(0.06, 1) }, metrics.Unchanged},
		{"21% dearer", 200, 1, 1, 0.99, 0.3, func(p process) process { return p.worse(0, 1.21) }, metrics.Unchanged},
	} {
		random, verdicts := rand.New(rand.NewPCG(14, uint64(c.tasks))), map[metrics.Verdict]int{}
		for range suites {
			var before, after []schema.Row
			for policy := range c.policies {
				p, name := newProcess(random, c.tasks, c.rate), fmt.Sprint(policy)
				before, after = append(before, p.draw(random, name, c.replicates, c.sigma)...), append(after, c.then(p).draw(random, name, c.replicates, c.sigma)...)
			}
			verdicts[mustDiff(t, before, after, metrics.Options{}, metrics.Margins{}).Verdict]++
		}
		if t.Logf("%s: %v", c.name, verdicts); verdicts[c.wrong] > suites/20 {
			t.Errorf("%s: %s in over 5%% of %d suites", c.name, c.wrong, suites)
		}
	}
}

func (p process) worse(points, times float64) (q process) {
	for t := range p.chances {
		q.chances, q.costs = append(q.chances, p.chances[t]-points), append(q.costs, p.costs[t]*times)
	}
	return q
}
