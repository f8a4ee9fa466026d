package report_test

import (
	"strings"
	"testing"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/experiment/report"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func calibrated(t *testing.T) ([]schema.Row, *calibrate.Result) {
	rows := runFolder(t, 6, "ok")
	usd := func(d float64) schema.Opt[schema.USD] { return schema.Some(schema.Dollars(d)) }
	for i := range rows {
		rows[i].Calibration = &schema.Calibration{Budget: usd(2), Replacement: usd(3), ReplacementLow: usd(2.5)}
	}
	ranking, err := metrics.Score(rows, schema.RepairLoop(), metrics.Options{Interval: metrics.NoIntervals})
	check(t, err)
	return rows, &calibrate.Result{
		Status: calibrate.Complete, Ranking: ranking, Warnings: []string{"the rows do not name this plan"},
		Plan:          calibrate.Plan{Panel: calibrate.Panel{Anchor: "steady"}},
		SubmissionCap: &calibrate.Cap{Value: 2}, StepGuards: []calibrate.Cap{{Value: 32}},
		Tasks:  []calibrate.TaskResult{{Task: schema.Task{Name: "t1"}, Weak: []string{"its budget failed the check"}}},
		Cells:  []calibrate.Cell{{Category: "code", Band: "low", Tasks: []string{"t1"}, Missing: 3}},
		Funnel: []calibrate.Stage{{Name: "authored", Remaining: 7}, {Name: "ceiling", Remaining: 6, Rejected: map[string]string{"t7": "too hard"}}},
		Stability: &calibrate.Stability{
			Labels:  []string{"budget-sensitive"},
			Factors: []calibrate.Factor{{Name: "anchor", Verdict: calibrate.Undetermined}, {Name: "budget", Verdict: calibrate.Sensitive}},
		},
	}
}

func TestCalibration(t *testing.T) {
	rows, result := calibrated(t)
	contains(t, render(t, rows, report.Options{Calibration: result}),
		">Reference budget<", ">Replacement cost<", "Per success, reference-budget", "Per success, realized", "Per success, escalation",
		"$3.00<small>$2.50 or more", "t7 left at ceiling: too hard.", "the rows do not name this plan",
		"The recommendation is budget-sensitive. The rows cannot tell whether the answer survives a change of anchor.",
		"The anchor is steady. An attempt may make 2 submissions and take 32 steps.", "code/low (1 of 4)", "t1 is a weak-confidence task")
}

func TestLabelsAreNotLentToAnotherRanking(t *testing.T) {
	rows, result := calibrated(t)
	for name, scoring := range map[string]metrics.Options{
		"variant": {Variant: metrics.Realized},
		"floor":   {Floor: schema.Some(0.5)},
		"only":    {Only: []string{"steady"}},
		"without": {Without: []string{rows[0].Task.Name}},
	} {
		page := render(t, rows, report.Options{Calibration: result, Scoring: scoring})
		if contains(t, page, "Rank stability is left out"); strings.Contains(page, "budget-sensitive") {
			t.Errorf("%s: the page has the calibration's label", name)
		}
	}
}

func TestAnUnfinishedCalibrationSaysSo(t *testing.T) {
	rows, _ := calibrated(t)
	result := &calibrate.Result{Status: calibrate.Incomplete, Reason: "the scoring phase lacks 9 scored attempts"}
	contains(t, render(t, rows, report.Options{Calibration: result}), "<li>the calibration is incomplete: the scoring phase lacks 9")
}

func TestBudgetsThatStandInsSetAreOwnedUpTo(t *testing.T) {
	rows, result := calibrated(t)
	result.StandIn = true
	contains(t, render(t, rows, report.Options{Calibration: result}), `<p class="notice">Scripted stand-ins`)
}

func TestATruncatedAttemptShowsOnlyTheStepsThatCount(t *testing.T) {
	rows, _ := calibrated(t)
	for i, r := range rows {
		if !r.Passed {
			rows[i].Steps = schema.Some(0)
		}
	}
	page := render(t, rows, report.Options{})
	if contains(t, page, "the frozen policy stops it where this ends", "echo steady"); strings.Contains(page, "echo hopeless") {
		t.Error("the page shows a step after the cap")
	}
}
