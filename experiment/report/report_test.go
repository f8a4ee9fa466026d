package report_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/experiment/report"
	"github.com/assay-eval/assay/schema"
)

const hostile = `</script><img src=x onerror="alert(1)"><!-- {{.Title}} & ' </svg>`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func render(t *testing.T, rows []schema.Row, opts report.Options) string {
	t.Helper()
	var page strings.Builder
	opts.Scoring.Resamples = 500
	check(t, report.Write(t.Context(), &page, rows, schema.RepairLoop(), opts))
	if page.Len() > 5e6 {
		t.Errorf("the page has %d bytes", page.Len())
	}
	return page.String()
}

// runFolder returns the rows of a run with two replicates, whose commands all
// print output. One policy solves everything for $0.20 a time, one for $1.80,
// and one nothing for $0.10.
func runFolder(t *testing.T, tasks int, output string) (rows []schema.Row) {
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, "gradings"), 0o700))
	check(t, os.WriteFile(filepath.Join(dir, "change.diff"), []byte("+fixed"), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "gradings", "one.json"), []byte(`{"version": 1, "gradings": [{"submission": 1, "exit_code": 1,
		"output": "FAIL TestRotate\n", "rubric": {"criteria": [{"name": "rotates", "weight": 2, "score": 0}]}}]}`), 0o600))
	for i, p := range []struct {
		name    string
		dollars float64
	}{{"steady", 0.2}, {hostile, 1.8}, {"hopeless", 0.1}} {
		trajectory, err := json.Marshal(map[string]any{"steps": []any{
			map[string]any{"source": "user", "message": "Fix it."},
			map[string]any{
				"source":      "agent",
				"tool_calls":  []any{map[string]any{"function_name": "bash", "arguments": map[string]any{"command": "echo " + p.name}}},
				"observation": map[string]any{"results": []any{map[string]any{"content": output}}},
			},
		}})
		check(t, err)
		name := fmt.Sprint(i, ".json")
		check(t, os.WriteFile(filepath.Join(dir, name), trajectory, 0o600))
		for n := range 2 * tasks {
			cost := schema.Some(schema.Dollars(p.dollars))
			row := schema.Row{
				Task: schema.Task{Name: fmt.Sprint(hostile, n/2)}, Model: schema.Model{Name: p.name}, Replicate: n % 2,
				Passed: true, Stop: schema.StopPassed, Steps: schema.Some(4), Submissions: schema.Some(1),
				Usage: schema.Some(schema.Usage{Input: 1500, Output: 500}), Cost: schema.Cost{List: cost, Recorded: cost, Gateway: schema.Some(schema.Dollars(0.2))},
				Trajectory: name, Diff: "change.diff", Origin: schema.Origin{File: filepath.Join(dir, "ledger.jsonl")},
			}
			if p.name == "hopeless" {
				row.Passed, row.Stop = false, schema.StopSubmissionCap
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func contains(t *testing.T, page string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestThePageShowsWhatTheRowsAllow(t *testing.T) {
	rows := runFolder(t, 12, hostile)
	fault := rows[0]
	fault.Replicate, fault.Passed, fault.Stop = 2, false, schema.StopProviderFault
	page := render(t, append(rows, fault), report.Options{})
	contains(t, page,
		`<p class="answer">Use steady: it costs $0.200 per success`,
		"<b>72</b> scored attempts", "<b>$50.40</b> at list price", // 24 x (0.2 + 1.8 + 0.1)
		"no verified successes", "The escalation variant is unavailable", "With excluded attempts counted as failures",
		"used all its submissions: 24", "met a fault of the provider: 1", "fresh input: 1.5k", "&#43;800.0%<small>beyond tolerance",
		`<td class="h1">9.00</td>`, "Of 36 task and model cells, 36 are measured")
	for _, unwanted := range []string{"<img", "NaN", "Inf", "B_t", "R_t", "submission_cap", "provider_fault", "ZgotmplZ", `id="calibration"`, filepath.Dir(rows[0].Origin.File)} {
		if strings.Contains(page, unwanted) {
			t.Errorf("the page has %q", unwanted)
		}
	}
}

func TestOneOfAThingIsSingular(t *testing.T) {
	contains(t, render(t, runFolder(t, 1, "ok")[:1], report.Options{}), "<b>1</b> policy<", "<b>1</b> task<")
}

func TestRowOrderNeverChangesAByte(t *testing.T) {
	rows := runFolder(t, 6, "ok")
	page := render(t, rows, report.Options{})
	slices.Reverse(rows)
	if render(t, rows, report.Options{}) != page {
		t.Error("the pages differ")
	}
}

func TestLongTrajectoriesAreShortenedAndSaySo(t *testing.T) {
	contains(t, render(t, runFolder(t, 12, strings.Repeat("<\x01é", 30000)+"the end"), report.Options{}), "Shortened to keep this page small", "the end")
}

func TestAnAttemptSaysWhatItDidAndDidNot(t *testing.T) {
	row := runFolder(t, 1, "ok")[0]
	row.Passed, row.Stop, row.Submissions, row.Diff = false, schema.StopStepCap, schema.Some(0), ""
	contains(t, between(render(t, []schema.Row{row}, report.Options{}), `id="attempts"`, "</script>"),
		"It submitted nothing, so no test ran.", "No change to the task's files is on record.",
		`[["it was told","Fix it."],["step 1, bash","echo steady"],["output","ok"]]`)
}

func TestATrajectoryOutsideTheRunIsNotRead(t *testing.T) {
	rows, other := runFolder(t, 3, "ok"), runFolder(t, 3, "private")
	path, err := filepath.Rel(filepath.Dir(rows[0].Origin.File), filepath.Join(filepath.Dir(other[0].Origin.File), "0.json"))
	check(t, err)
	rows[0].Trajectory = filepath.ToSlash(path)
	page := render(t, rows, report.Options{})
	if contains(t, page, "cannot be read"); strings.Contains(page, "private") {
		t.Error("the page holds a file from outside the run's folder")
	}
}

func TestThinResultsStillMakeAPage(t *testing.T) {
	bare := func(policy, task string, stop schema.Stop, cost schema.Opt[schema.USD]) schema.Row {
		return schema.Row{Task: schema.Task{Name: task}, Policy: policy, Passed: stop == schema.StopPassed, Stop: stop, Cost: schema.Cost{Recorded: cost}}
	}
	var unknown schema.Opt[schema.USD]
	free := schema.Some(schema.USD{})
	for name, rows := range map[string][]schema.Row{
		"one row":        {bare("a", "t", schema.StopPassed, free)},
		"no costs":       {bare("a", "t", schema.StopPassed, unknown), bare("b", "t", schema.StopFailed, unknown)},
		"all free":       {bare("a", "t", schema.StopPassed, free), bare("b", "t", schema.StopPassed, free)},
		"no shared task": {bare("a", "t", schema.StopFailed, free), bare("b", "u", schema.StopPassed, free)},
		"all excluded":   {bare("a", "t", schema.StopQuota, free), bare("b", "t", schema.StopQuota, free)},
	} {
		t.Run(name, func(t *testing.T) {
			page := render(t, rows, report.Options{})
			if contains(t, page, `id="ranking"`); strings.Contains(page, "NaN") || strings.Contains(page, "ZgotmplZ") {
				t.Error("the page has a figure that is no number")
			}
		})
	}
}
