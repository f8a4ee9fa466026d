package calibrate_test

import (
	"slices"
	"testing"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/internal/refdata"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
)

// upstreamPlan is the default plan with the rules that ShallowSWE's code adds to its paper.
func upstreamPlan(bands int, confirmed []string) calibrate.Plan {
	p := calibrate.DefaultPlan()
	p.Panel = calibrate.Panel{
		Anchor: "development-anchor", Floor: []string{"development-floor_low", "development-floor_strong"},
		Candidates: []string{"development-candidate"},
	}
	p.Suite.TasksPerCell, p.Suite.KeepFailed, p.Admission.Attempts = 2, true, 0
	p.Pressure.Bands, p.Pressure.MeanOfFloor, p.Pressure.LowFrom, p.Pressure.MediumFrom = bands, true, 0.75, 0.25
	p.Caps.AnchorOnly, p.Caps.StepHeadroom = true, 1
	p.Confirmation.Successes, p.Confirmation.Tasks = 7, confirmed
	p.Scoring.Replicates, p.Scoring.ExtendTo = 2, 0
	return p
}

type publishedCap struct {
	Captured int `json:"captured_successes"`
}

type publishedPolicy struct {
	Selected struct {
		Submissions int `json:"verifier_submission_cap"`
		Steps       int `json:"agent_step_cap"`
	} `json:"selected_policy"`
	SubmissionCaps []publishedCap `json:"submission_cap_diagnostics"`
	StepCaps       []publishedCap `json:"step_cap_diagnostics"`
	Budgets        []struct {
		Task     string     `json:"task_id"`
		Proposed schema.USD `json:"proposal_budget_usd"`
		Selected schema.USD `json:"selected_budget_usd"`
		Bumps    int        `json:"budget_band_bumps"`
		Checked  bool       `json:"development_check_passed"`
		Table    []struct {
			Proposal float64 `json:"proposal_coverage"`
			Check    float64 `json:"development_check_coverage"`
		} `json:"coverage_table"`
	} `json:"task_budgets"`
	Pressure []struct {
		Mean float64 `json:"floor_first_submit_rate_mean"`
	} `json:"pressure_diagnostics"`
	Taxonomies struct {
		Two   struct{ Assignments map[string]string } `json:"two_band"`
		Three struct{ Assignments map[string]string } `json:"three_band"`
	} `json:"pressure_taxonomies"`
	Confirmations []struct {
		Task                string `json:"task_id"`
		Attempts, Successes int
		Minimum             int `json:"minimum_successes"`
		Confirmed           bool
	} `json:"confirmation_diagnostics"`
}

func rehearse(t *testing.T, bands int) (*calibrate.Result, publishedPolicy, []schema.Row) {
	var want publishedPolicy
	refdata.JSON(t, "shallowswe/rehearsal/stage4-policy.json", &want)
	rows, err := importer.Read(importer.Options{}, refdata.Path(t, "shallowswe/rehearsal/repair-loop-results.json"))
	if err != nil {
		t.Fatal(err)
	}
	var confirmed []string
	for _, c := range want.Confirmations {
		confirmed = append(confirmed, c.Task)
	}
	result, err := calibrate.Analyze(upstreamPlan(bands, confirmed), calibrate.Evidence{Rows: rows})
	if err != nil {
		t.Fatal(err)
	}
	if result.Status != calibrate.Complete || len(result.Tasks) != len(want.Budgets) {
		t.Fatal(result)
	}
	return result, want, rows
}

func TestRehearsalPolicy(t *testing.T) {
	result, want, _ := rehearse(t, 3)
	twoBands, _, _ := rehearse(t, 2)
	same(t, "K", result.SubmissionCap.Value, want.Selected.Submissions)
	same(t, "step cap", result.StepGuards[0].Value, want.Selected.Steps)
	for i, c := range want.SubmissionCaps {
		same(t, "kept by K", result.SubmissionCap.Kept[i], c.Captured)
	}
	for i, c := range want.StepCaps {
		same(t, "kept by the step cap", result.StepGuards[0].Kept[i], c.Captured)
	}
	for i, b := range want.Budgets {
		task := result.Tasks[i]
		budget := calibrate.Budget{Proposed: schema.Some(b.Proposed), Value: schema.Some(b.Selected), Increases: b.Bumps, Checked: b.Checked}
		for _, band := range b.Table {
			budget.Proposal, budget.Check = append(budget.Proposal, int(4*band.Proposal)), append(budget.Check, int(2*band.Check))
		}
		same(t, "task", task.Task.Name, b.Task)
		same(t, "budget", *task.Anchors[0].Budget, budget)
		near(t, "pressure", task.Pressure.Rate, want.Pressure[i].Mean)
		same(t, "of three bands", task.Pressure.Band, want.Taxonomies.Three.Assignments[b.Task])
		same(t, "of two bands", twoBands.Tasks[i].Pressure.Band, want.Taxonomies.Two.Assignments[b.Task])
	}
	for _, c := range want.Confirmations {
		a := result.Tasks[slices.IndexFunc(result.Tasks, func(t calibrate.TaskResult) bool { return t.Task.Name == c.Task })].Anchors[0]
		same(t, "confirmation", *a.Confirmation, calibrate.Trial{Attempts: c.Attempts, Successes: c.Successes, Needed: c.Minimum, Passed: c.Confirmed})
		near(t, "R_t", a.Replacement.Value.Dollars(), 1.0/6)
	}
}

func TestRehearsalPartialBasket(t *testing.T) {
	result, _, rows := rehearse(t, 2)
	var index struct {
		Models []struct {
			Coverage   float64 `json:"declared_coverage_weight"`
			Budget     float64 `json:"partial_basket_reference_budget_cpsc"`
			Realized   float64 `json:"partial_basket_realized_cpsc"`
			Escalation float64 `json:"partial_basket_escalation_cpsc"`
		}
	}
	refdata.JSON(t, "shallowswe/rehearsal/workload-index.json", &index)
	want, got, none := index.Models[0], result.Ranking.Policies[0], metrics.Estimate{}
	near(t, "coverage", result.Coverage, want.Coverage)
	near(t, "the candidate's coverage", got.Coverage, want.Coverage)
	near(t, "reference-budget CPSC", got.CPSC.ReferenceBudget.Or(none).Value, want.Budget)
	near(t, "realized CPSC", got.CPSC.Realized.Or(none).Value, want.Realized)

	// Only three tasks were confirmed, so there is no escalation CPSC. The published
	// one uses the fixed R_t that upstream wrote on its scoring rows.
	same(t, "has escalation CPSC", got.CPSC.Escalation.OK(), false)
	fixed := rows[len(rows)-1].Calibration.Replacement
	for i := range result.Policy.Tasks {
		frozen := &result.Policy.Tasks[i].Calibration
		frozen.Replacement, frozen.ReplacementLow, frozen.ReplacementHigh = fixed, fixed, fixed
	}
	applied, _, err := result.Policy.Apply(rows)
	if err != nil {
		t.Fatal(err)
	}
	scores, err := metrics.Score(applied, schema.RepairLoop(), metrics.Options{})
	if err != nil {
		t.Fatal(err)
	}
	near(t, "escalation CPSC", scores.Policies[0].CPSC.Escalation.Or(none).Value, want.Escalation)
}
