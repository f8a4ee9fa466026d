package report_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/assay-eval/assay/experiment/report"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier/audit"
)

func graded(policy string, task int, score, dollars float64) schema.Row {
	row := schema.Row{
		Task: schema.Task{Name: fmt.Sprint("t", task)}, Policy: policy, Score: schema.Some(score), Stop: schema.StopFailed,
		Cost: schema.Cost{Recorded: schema.Some(schema.Dollars(dollars))},
	}
	if score == 1 {
		row.Passed, row.Stop = true, schema.StopPassed
	}
	return row
}

// between returns the part of the page from one text to the next of another.
func between(page, from, to string) string {
	_, rest, _ := strings.Cut(page, from)
	part, _, _ := strings.Cut(rest, to)
	return part
}

func TestScoresAndSteps(t *testing.T) {
	var rows []schema.Row
	for i, score := range []float64{0, 0.01, 0.2, 0.39, 0.59999999999999987, 0.8, 0.999, 1, 1, 1} {
		slow, quick := graded("slow", i, score, 1), graded("quick", i, float64(i%2), 1)
		slow.Steps, quick.Steps = schema.Some(10*(i+1)), schema.Some(5-i%2)
		rows = append(rows, slow, quick)
	}
	excluded := graded("slow", 0, 0.5, 1)
	excluded.Replicate, excluded.Stop = 1, schema.StopQuota
	page := render(t, append(rows, excluded), report.Options{})
	slow := between(between(page, `id="scores"`, "</section>"), "<span>slow</span>", "\n")
	contains(t, slow, ">0: 10%<", ">under 0.2: 10%<", ">0.2 to under 0.4: 20%<", ">0.6 to under 0.8: 10%<", ">0.8 to under 1: 20%<", ">1, full credit: 30%<", "10 attempts")
	// The scores of slow sum to 5.999, and quick passes exactly when it takes fewer steps.
	contains(t, page, "slow: 60% at a median of 60 steps (40 to 80)", "Steps against score", ">-1.00<")
	if strings.Contains(render(t, runFolder(t, 2, "ok"), report.Options{}), `id="scores"`) {
		t.Error("passes and failures alone have a histogram")
	}
}

// Under low pressure, small solves all for less. Under high pressure it solves half, at
// $2 a success against $5. The middle model is beaten in both.
func TestFrontierOfEachCell(t *testing.T) {
	var rows []schema.Row
	for i := range 8 {
		easy := float64(1 - i/6)
		for _, row := range []schema.Row{graded("small", i, easy, 1), graded("middle", i, easy, 2), graded("large", i, 1, 5)} {
			row.Task.Category, row.Task.Pressure = "c++", []string{"low", "high"}[i/4]
			rows = append(rows, row)
		}
	}
	var got []string
	for line := range strings.Lines(between(between(render(t, rows, report.Options{}), "By category and pressure</h2>", "</table>"), "<tbody class=\"long\">\n", "</tbody>")) {
		cells := strings.Split(line, "<td")
		got = append(got, between(cells[1], ">", "<")+" "+between(cells[2], ">", "<")+" "+between(cells[5], ">", "<"))
	}
	if want := "[c&#43;&#43; / high small $2.00 c&#43;&#43; / high large $5.00 c&#43;&#43; / low small $1.00]"; fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
}

func audited() *audit.Report {
	review := func(who, decision, realism string) audit.Review {
		return audit.Review{Reviewer: who, Decision: decision, Ratings: []audit.Rating{{Topic: "realism", Rating: realism, Rationale: hostile}}}
	}
	return &audit.Report{
		Tasks: []audit.Task{
			{Name: "t0", Status: audit.Sound, Reviews: []audit.Review{review("r1", "accept", "pass"), review("r2", "accept", "pass"), review("r3", "revise", "revise")}},
			{Name: "t1", Status: audit.Sound, Digest: schema.Digest([]byte("old"))},
			{Name: "t2", Status: audit.Broken, Reviews: []audit.Review{review("r1", "reject", "reject")}},
		},
		Funnel: audit.Funnel{
			Considered: 4, Authored: 3, Accepted: 2, Unreviewed: 1, Rejected: map[audit.Stage]int{audit.StagePattern: 1, audit.StageConstruct: 1},
			Reasons: []audit.Rejection{{Name: "web", Stage: audit.StagePattern, Reason: "needs a browser"}, {Name: "t2", Stage: audit.StageConstruct, Reason: "a puzzle"}},
		},
	}
}

func TestRatingsAndFunnelOfAnAudit(t *testing.T) {
	var rows []schema.Row
	for i := range 4 {
		rows = append(rows, graded("m", i, 1, 1))
		rows[i].Task.Digest = schema.Digest([]byte("new"))
	}
	page := render(t, rows, report.Options{Audit: audited()})
	contains(t, page, ">pass: 2<", ">revise: 1<", ">reject: 1<", "4 reviews of 2 of the 3 audited tasks", "different decisions on 1.",
		"t2 left at construct: a puzzle.", "1 had no review", "does not cover t3.", "another version of t1 than", "Without the suspect tasks")
	var stages []string
	for line := range strings.Lines(between(between(page, "Candidate funnel", "</section>"), "long\">\n", "\n</ul>")) {
		stages = append(stages, between(line, "<span>", "<")+" "+between(line, "<b>", "<"))
	}
	if fmt.Sprint(stages) != "[considered 4 authoring 3 construct 2 quality 2]" || strings.Contains(page, "<img") {
		t.Errorf("the funnel is %v", stages)
	}
}

// Had it started cold, the $1 of warm could be $1 + 1.25 x 800/200.
func TestMixedCachesWithholdTheVerdict(t *testing.T) {
	var rows []schema.Row
	for i := range 40 {
		warm, cold := graded("warm", i, 1, 1), graded("cold", i, 1, 4)
		warm.Usage, cold.Usage = schema.Some(schema.Usage{Input: 200, CacheRead: 800}), schema.Some(schema.Usage{Input: 1000})
		warm.Calls = []schema.Call{{Step: 1, Usage: warm.Usage}}
		warm.Seconds, warm.Finished = schema.Some(1.0), time.Date(2026, 7, 1+i%2, 0, 0, 0, 0, time.UTC)
		rows = append(rows, warm, cold)
	}
	contains(t, render(t, rows, report.Options{}), "Not settled: the caches were mixed", "warm leads so far", "warm would cost at most $6.00 per success", ">2026-07-01 to 2026-07-02<")
}
