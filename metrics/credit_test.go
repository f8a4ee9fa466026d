package metrics_test

import (
	"math"
	"testing"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// scoredRuns returns a policy's rows with those scores, in tasks of k runs.
func scoredRuns(policy string, k int, scores ...float64) (rows []schema.Row) {
	for i, score := range scores {
		row := attemptRow(policy, string(rune('a'+i/k)), score == 1, 1)
		row.Replicate, row.Score = i%k, schema.Some(score)
		rows = append(rows, row)
	}
	return rows
}

func TestCredit(t *testing.T) {
	// Task means are 1, 0.75, 0.25 and 0; the two run slots score 0.55 and 0.45.
	rows := scoredRuns("m", 2, 1, 1, 1, 0.5, 0.2, 0.3, 0, 0)
	c := scoreUnder(t, rows, schema.RubricGraded(), metrics.Options{NormalRunToRun: true}).Policies[0].Credit
	half := 1.96 * math.Sqrt(0.625/3/4)
	equal(t, "score", c.Score, metrics.Estimate{Value: 0.5, Low: 0.5 - half, High: 0.5 + half})
	equal(t, "run to run", c.RunToRun.Or(metrics.Estimate{}), metrics.Estimate{Value: 0.5, Low: 0.5 - 1.96*0.05, High: 0.5 + 1.96*0.05})
	equal(t, "shares", []float64{c.BestOfK, c.FullCredit, c.WithinTaskSD.Or(0)}, []float64{2.3 / 4, 3.0 / 8, 0.6 / math.Sqrt2 / 4})
	equal(t, "counts", []int{c.K, c.AnyFull, c.AllFull}, []int{2, 2, 1})

	// Five slots with a deviation of 0.1, and t = 2.776 on four degrees of freedom.
	c = scoreUnder(t, scoredRuns("m", 5, 0.4, 0.4, 0.5, 0.6, 0.6), schema.RubricGraded(), metrics.Options{}).Policies[0].Credit
	equal(t, "Student's t", math.Round((c.RunToRun.Or(metrics.Estimate{}).High-0.5)/(0.1/math.Sqrt(5))*1000), 2776)
}

func TestCreditLostToBlockersAndGates(t *testing.T) {
	rubric := func(blocker float64, gate bool) *schema.Rubric {
		return &schema.Rubric{
			Criteria: []schema.Criterion{{Name: "main", Weight: 0.8, Score: 1}, {Name: "safe", Weight: 0.2, Score: blocker, Blocker: true}},
			Gates:    []schema.Gate{{Name: "tests untouched", Passed: gate}}, BlockerCap: 0.5,
		}
	}
	rows := edited(scoredRuns("m", 2, 1, 0.5, 0, 0), func(i int, r *schema.Row) {
		r.Rubric = []*schema.Rubric{rubric(1, true), rubric(0, true), rubric(1, false), rubric(0, false)}[i]
	})
	r := scoreUnder(t, rows, schema.RubricGraded(), metrics.Options{})
	b, g := r.Policies[0].Credit.Blockers, r.Policies[0].Credit.Gates
	equal(t, "blockers", []float64{float64(b.Runs), b.MeanLoss.Or(0), b.Score}, []float64{1, 0.3, 0.3 / 4})
	equal(t, "gates", []float64{float64(g.Runs), g.MeanLoss.Or(0), g.Score}, []float64{2, 0.9, 1.8 / 4})
	mentions(t, r, "Credit lost to blockers and gates", "52.5")
}

func TestTasksThatAllAgreeLeaveTheScoreUncertain(t *testing.T) {
	var rows []schema.Row
	for _, task := range []string{"a", "b", "c", "d"} {
		rows = append(rows, schema.Row{Task: schema.Task{Name: task}, Policy: "m", Passed: true, Stop: schema.StopPassed})
	}
	// With no failure, Wilson's lower bound is n / (n + z²).
	if got := mustScore(t, rows, metrics.Options{}).Policies[0].Credit.Score; got.Value != 1 || math.Abs(got.Low-4/7.841459) > 1e-6 {
		t.Errorf("got %v", got)
	}
}
