package calibrate_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func TestApplyGivesTheCalibrationsOwnRanking(t *testing.T) {
	plan := scoringPlan()
	plan.Scoring.Permissive = true
	result, in := mustCollect(t, plan, when("scoring/*/cheap", outOf(9, 10, passes(0.01, 4), passes(0.01, 1, 1, 2))...))
	rows, notes, err := result.Policy.Apply(append(in.Rows, passes(0.01, 1).row("cheap", "elsewhere")))
	if err != nil {
		t.Fatal(err)
	}
	scores, err := metrics.Score(rows, schema.RepairLoop(), metrics.Options{Interval: metrics.NoIntervals})
	if err != nil {
		t.Fatal(err)
	}
	near(t, "CPSC", scores.Policies[0].CPSC.ReferenceBudget.Or(metrics.Estimate{}).Value, 0.04+0.10/9)
	same(t, "notes", notes, []string{
		"left out 54 rows of the calibration's own phases",
		"left out tasks that the frozen calibration lacks: elsewhere",
		"60 rows ran under other limits, and their results under the frozen calibration are identified by truncation",
	})
}

func TestStandInsMarkAPolicyOnlyIfTheySetIt(t *testing.T) {
	frozen, in := mustCollect(t, scoringPlan(), nil)
	firstIn(in.Rows, calibrate.PhaseScoring).Model.StandIn = true
	result, err := calibrate.Analyze(scoringPlan(), in)
	if err != nil || !result.StandIn || result.Policy.ID() != frozen.Policy.ID() {
		t.Fatalf("a scripted candidate moved the policy (error %v)", err)
	}
	firstIn(in.Rows, calibrate.PhasePermissive).Model.StandIn = true
	if result, err = calibrate.Analyze(scoringPlan(), in); err != nil {
		t.Fatal(err)
	}
	_, notes, err := result.Policy.Apply(in.Rows)
	if err != nil || !strings.Contains(strings.Join(notes, "\n"), "scripted stand-ins set these caps") {
		t.Errorf("notes %q, error %v", notes, err)
	}
}

func TestApplyRefuses(t *testing.T) {
	result, in := mustCollect(t, pilotPlan(), nil)
	result.Policy.Tasks[0].Task.Digest = schema.Digest([]byte("old"))
	row := passes(0.01, 2, 2).row("cheap", "a")
	oneShot, _ := calibrate.Truncate(row, limits(1, 20, 0.1))
	revised := row
	revised.Task.Digest = schema.Digest([]byte("new"))
	for want, rows := range map[string][]schema.Row{
		"rerun required":          {oneShot},
		"under reprice in":        {sheetAt("2027-01-01", func(string) float64 { return 2 }).PriceRow(row)},
		"revised task":            {revised},
		"no row is a scoring att": in.Rows,
	} {
		_, _, err := result.Policy.Apply(rows)
		wantError(t, err, want)
		same(t, "matches ErrRerunRequired", errors.Is(err, calibrate.ErrRerunRequired), want == "rerun required")
	}
}

func TestTimeoutThatTheFrozenPolicyWouldHaveCappedCountsInPlaceOfItsRerun(t *testing.T) {
	result, _ := mustCollect(t, pilotPlan(), nil)
	slow, rerun := fails(0.001, 30).row("cheap", "a"), passes(0.001, 3).row("cheap", "a")
	slow.Stop, rerun.Rerun = schema.StopWallClock, 1
	rows, _, err := result.Policy.Apply([]schema.Row{rerun, slow})
	if err != nil || len(rows) != 1 || rows[0].Stop != schema.StopStepCap {
		t.Errorf("rows %+v, error %v; want the one step-cap failure", rows, err)
	}
}

func TestPolicyFormatV1(t *testing.T) {
	const fixture = "testdata/policy-v1.json"
	policy, err := calibrate.LoadFrozen(fixture)
	if err != nil {
		t.Fatal(err)
	}
	a, _ := policy.Task("a")
	same(t, "limits", a.Limits, limits(2, 20, 0.1))
	same(t, "the policy on its rows", a.Calibration.Policy, policy.ID().String())

	data, _ := os.ReadFile(fixture)
	load := func(data []byte) error {
		path := filepath.Join(t.TempDir(), "policy.json")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := calibrate.LoadFrozen(path)
		return err
	}
	if err := load(slices.Concat([]byte("\xef\xbb\xbf"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")))); err != nil {
		t.Errorf("saved on Windows: %v", err)
	}
	edited := load(bytes.Replace(data, []byte(`"budget": 0.1`), []byte(`"budget": 0.2`), 1))
	wantError(t, edited, "policy.json", "changed after it was frozen")
	same(t, "matches ErrEdited", errors.Is(edited, calibrate.ErrEdited), true)
	wantError(t, load(bytes.Replace(data, []byte(`"version": 1`), []byte(`"version": 2`), 1)), "upgrade")
	wantError(t, load([]byte(`{"version": 1}`)), "not a frozen calibration")
	wantError(t, load(data[:100]), "not valid JSON")

	// A later release's field survives, and the policy's ID with it.
	policy.Unknown = json.RawMessage(`{"later": [1]}`)
	later, _ := json.Marshal(policy)
	var read calibrate.Frozen
	if err := json.Unmarshal(later, &read); err != nil || read.ID() != policy.ID() || read.Unknown == nil {
		t.Errorf("unknown %s, error %v", read.Unknown, err)
	}
}

func TestResultFormatV1(t *testing.T) {
	data, err := os.ReadFile("testdata/calibration-v1.json")
	var result calibrate.Result
	if err == nil {
		err = json.Unmarshal(data, &result)
	}
	if err != nil {
		t.Fatal(err)
	}
	same(t, "labels", result.Stability.Labels, []string{"budget-sensitive", "price-sensitive"})
	same(t, "R_t", result.Tasks[0].Anchors[0].Replacement.Value, usd(0.08))
	same(t, "recommended", result.Ranking.Recommendation.Policy, "cheap")
	// Rows name their plan by this ID for good.
	if id, err := result.Plan.ID(); err != nil || id != result.PlanID {
		t.Errorf("the plan's ID is now %v, and was %v (error %v)", id, result.PlanID, err)
	}
}

func TestResultSurvivesARoundTrip(t *testing.T) {
	result, _ := mustCollect(t, scoringPlan(), nil)
	first, _ := json.Marshal(result)
	var read calibrate.Result
	if err := json.Unmarshal(first, &read); err != nil {
		t.Fatal(err)
	}
	second, _ := json.Marshal(&read)
	same(t, "bytes", string(second), string(first))
	same(t, "text", read.String(), result.String())
}
