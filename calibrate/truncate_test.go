package calibrate_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/schema"
)

func withoutCalls(r schema.Row) schema.Row {
	r.Calls = nil
	return r
}

// The attempt submits at steps 2, 4 and 6, spends $0.01 a step, and passes at last.
func TestTruncate(t *testing.T) {
	full := passes(0.01, 2, 2, 2).row("cheap", "a")
	under := func(l schema.Limits) schema.Row {
		r, _ := calibrate.Truncate(full, l)
		return r
	}
	wide := under(limits(5, 10, 1))
	for _, c := range []struct {
		name        string
		row         schema.Row
		to          schema.Limits
		how         calibrate.Identification
		stop        schema.Stop
		submissions int
		spend       float64 // negative for missing
	}{
		{"every limit is inclusive", wide, limits(3, 6, 0.06), calibrate.ByTruncation, schema.StopPassed, 3, 0.06},
		{"submission cap", wide, limits(2, 10, 1), calibrate.ByTruncation, schema.StopSubmissionCap, 2, 0.04},
		{"one shot", wide, limits(1, 10, 1), calibrate.ByTruncation, schema.StopFailed, 1, 0.02},
		{"step cap", wide, limits(5, 5, 1), calibrate.ByTruncation, schema.StopStepCap, 2, 0.05},
		{"the submission cap comes before the step cap", wide, limits(2, 4, 1), calibrate.ByTruncation, schema.StopSubmissionCap, 2, 0.04},
		{"the crossing call is billed and does not submit", wide, limits(5, 10, 0.055), calibrate.ByTruncation, schema.StopDollarCap, 2, 0.06},
		{"looser, but seen to its end", wide, schema.Limits{}, calibrate.ByCoverage, schema.StopPassed, 3, 0.06},
		{"more submissions, but no more steps", under(limits(2, 10, 1)), limits(3, 4, 1), calibrate.ByTruncation, schema.StopStepCap, 2, 0.04},
		{"more submissions", under(limits(2, 10, 1)), limits(3, 10, 1), calibrate.RerunRequired, schema.StopSubmissionCap, 2, 0.04},
		{"more steps", under(limits(5, 5, 1)), limits(5, 6, 1), calibrate.RerunRequired, schema.StopStepCap, 2, 0.05},
		{"more dollars for a reply that never ran", under(limits(5, 6, 0.055)), limits(5, 6, 0.06), calibrate.RerunRequired, schema.StopDollarCap, 2, 0.06},
		{"a few more dollars, still crossed", under(limits(5, 6, 0.052)), limits(5, 6, 0.058), calibrate.ByTruncation, schema.StopDollarCap, 2, 0.06},
		{"no calls, cut at a checkpoint", withoutCalls(wide), limits(2, 10, 1), calibrate.ByTruncation, schema.StopSubmissionCap, 2, 0.04},
		{"no calls, cut between two", withoutCalls(wide), limits(5, 5, 1), calibrate.ByTruncation, schema.StopStepCap, 2, -1},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, how := calibrate.Truncate(c.row, c.to)
			same(t, "identification", how, c.how)
			same(t, "stop", got.Stop, c.stop)
			same(t, "passed", got.Passed, c.stop == schema.StopPassed)
			same(t, "submissions", got.Submissions, schema.Some(c.submissions))
			same(t, "spend", got.Cost.List.Or(usd(-1)), usd(c.spend))
			same(t, "scored", schema.RepairLoop().Outcome(got).Scored(), c.how != calibrate.RerunRequired)
		})
	}
	same(t, "overrun", under(limits(5, 10, 0.055)).Cost.Overrun, usd(0.005))
}

func TestTruncateWillNotGuessAMissingTotal(t *testing.T) {
	bare := schema.Row{Passed: true, Stop: schema.StopPassed, Cost: schema.Cost{Recorded: schema.Some(usd(0.05))}}
	_, how := calibrate.Truncate(bare, schema.Limits{Steps: 10})
	same(t, "under a step cap", how, calibrate.RerunRequired)
	cut, how := calibrate.Truncate(bare, schema.Limits{USD: schema.Some(usd(0.04))})
	same(t, "under a budget", []any{how, cut.Stop, cut.Cost.Recorded.OK()}, []any{calibrate.ByTruncation, schema.StopDollarCap, false})
}

// A row with only totals and checkpoints knows less, and must never say otherwise.
func TestTotalsNeverContradictCalls(t *testing.T) {
	anyLimits := rapid.Custom(func(t *rapid.T) schema.Limits {
		return limits(rapid.IntRange(0, 5).Draw(t, "k"), rapid.IntRange(0, 14).Draw(t, "steps"), float64(rapid.IntRange(0, 28).Draw(t, "usd"))*0.005)
	})
	rapid.Check(t, func(t *rapid.T) {
		full := course{rapid.SliceOfN(rapid.IntRange(1, 3), 1, 4).Draw(t, "rounds"), 0.01, rapid.Bool().Draw(t, "passes")}.row("cheap", "a")
		for range 20 {
			ran, _ := calibrate.Truncate(full, anyLimits.Draw(t, "ran under"))
			to := anyLimits.Draw(t, "to")
			want, _ := calibrate.Truncate(full, to)
			got, how := calibrate.Truncate(withoutCalls(ran), to)
			if how == calibrate.RerunRequired {
				continue
			}
			if got.Passed != want.Passed || got.Cost.List.OK() && !got.Cost.List.Equal(want.Cost.List) {
				t.Fatalf("from totals: passed %v for %v; from calls: passed %v for %v", got.Passed, got.Cost.List, want.Passed, want.Cost.List)
			}
		}
	})
}
