package report_test

import (
	"html"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/experiment/report"
	"github.com/assay-eval/assay/internal/stream"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func sampleOf(t *testing.T, rows ...[]schema.Row) *metrics.Sample {
	s, err := metrics.Collect(stream.Of(slices.Concat(rows...)), schema.RepairLoop(), metrics.Options{Resamples: 500})
	check(t, err)
	return s
}

// textOf returns the text of the element with that ID, up to a closing tag.
func textOf(page, id, closing string) string {
	inner := between(between(page, `id="`+id+`"`, closing)+closing, ">", closing)
	return html.UnescapeString(strings.Join(strings.Fields(markup.ReplaceAllString(inner, " ")), " "))
}

func TestTheFirstScreenClaimsNoMoreThanTheFiguresHold(t *testing.T) {
	always, mostly := strings.Repeat("P ", 60), strings.Repeat("P P P F ", 15)
	against := metrics.Options{Current: "large", Volume: 1000}
	for name, c := range map[string]struct {
		small, large    string
		price           float64 // of small, against $1
		scoring         metrics.Options
		use, save, sure string
	}{
		"clear":           {always, always, 0.1, against, "use? small It solves 100%", "About $900 a month At", "Settled: it is the cheapest"},
		"no policy named": {always, always, 0.1, metrics.Options{}, "use? small It", "About 90% against the runner-up A success of small costs 0.1× as much as one of large", "Settled: it"},
		"no policy named, and a worse choice": {mostly, always, 0.1, metrics.Options{Floor: schema.Some(0.5)},
			"use? small It", "About 86.7% against the runner-up, but with worse results", "Settled: it"},
		"no policy named, and failures priced": {always, always, 0.1, metrics.Options{FailureCost: schema.Dollars(5)}, "use? small It", "what you use today", "Settled: it"},
		// A success costs $0.20 at one end, and $1.33 at the other.
		"no policy named, and a frontier": {strings.Repeat("P F ", 30), mostly, 0.1, metrics.Options{},
			"depends on the solve rate", "About 85% by taking the cheapest, but with worse results", "Settled that none"},
		"already in use": {always, always, 0.1, metrics.Options{Current: "small", Volume: 9}, "use? small It", "Nothing: you already use it", "Settled: it"},
		// Wilson's interval for 6 of 6 starts at 61%.
		"few tasks": {"P P P P P P", "P P P P P P", 0.1, against, "use? small It", "interval", "It may solve as few as 61% of tasks, under the 90%"},
		"a tie":     {always, always, 1, metrics.Options{}, "leads so far", "what you use today", "Not settled On 60 tasks, it cannot be told apart from"},
		"cheaper and worse": {mostly, always, 0.1, metrics.Options{Current: "large", Volume: 1000, Floor: schema.Some(0.5)},
			"use? small It solves 75%", "About $900 a month, but it solves fewer tasks", "Settled: it"},
		"a dearer choice": {mostly, always, 0.1, metrics.Options{Current: "small", Volume: 1000}, "use? large It", "it costs about $900 a month more", "only one that qualifies"},
		"a near miss":     {strings.Repeat("P P P P P F ", 10), always, 0.1, against, "use? large It", "Nothing", "small might yet qualify and win"},
		"a frontier": {strings.Repeat("P F ", 30), mostly, 0.1, against,
			"75% at $1.33: large 50% at $0.200: small", "No move is recommended", "Settled that none solves 90%"},
	} {
		t.Run(name, func(t *testing.T) {
			page := render(t, slices.Concat(outcomes("small", c.price, c.small), outcomes("large", 1, c.large)), report.Options{Scoring: c.scoring})
			for id, want := range map[string]string{"use": c.use, "save": c.save, "sure": c.sure} {
				if got := textOf(page, id, "</div>"); !strings.Contains(got, want) {
					t.Errorf("%q lacks %q", got, want)
				}
			}
		})
	}
}

// The pair is made in the order of its names, and told with the better one first.
func TestAPairIsToldFromItsLeader(t *testing.T) {
	page := render(t, slices.Concat(outcomes("a", 2, strings.Repeat("P F ", 30)), outcomes("b", 1, strings.Repeat("P ", 60))), report.Options{})
	contains(t, textOf(page, "pairs", "</section>"), "Settled: b is cheaper per success than a, and solves more.", "A success of b costs 0.25× as much",
		"The solve rate of b is 50 points above that of a (+", "Of 60 shared tasks, it did better on 30 and worse on 0.")
}

func TestNotesDoNotDrownWarnings(t *testing.T) {
	result := &calibrate.Result{Status: calibrate.Complete}
	for _, task := range strings.Fields("a b c d") {
		result.CodedWarnings = append(result.CodedWarnings, schema.Warning{Code: "tests_visible", Text: task + " shows its tests"})
	}
	result.CodedWarnings = append(result.CodedWarnings, schema.Warning{Code: "sources_disagree", Text: "look into this"})
	result.Warnings = result.CodedWarnings.Texts()
	page := render(t, outcomes("m", 1, "P P"), report.Options{Calibration: result})
	if got := between(page, `<ul class="warnings">`, "</ul>"); !strings.Contains(got, "look into this") || strings.Contains(got, "shows its tests") {
		t.Errorf("the warnings are %s", got)
	}
	contains(t, textOf(page, "asides", "</details>"), "a shows its tests (and 3 more of this kind)")
}

func TestAnEarlierRun(t *testing.T) {
	earlier := sampleOf(t, outcomes("m", 1, strings.Repeat("P ", 40)))
	page := render(t, outcomes("m", 1, strings.Repeat("P F ", 20)), report.Options{Earlier: earlier})
	contains(t, textOf(page, "changed", "</div>"), "Worse", "from 100% to 50%")
	contains(t, textOf(page, "changes", "</section>"), "m Worse 40 50% from 100% -50.0", "$2.00 from $1.00 2×", "t1 m 1/1 0/1")
	err := report.Write(t.Context(), new(strings.Builder), outcomes("other", 1, "P"), schema.RepairLoop(), report.Options{Earlier: earlier})
	if err == nil || !strings.Contains(err.Error(), "namesake") {
		t.Errorf("with no policy in common, the error is %v", err)
	}
}

func TestAnEarlierRunOfSeveralPolicies(t *testing.T) {
	steady := outcomes("steady", 1, strings.Repeat("P ", 9))
	earlier := sampleOf(t, steady, outcomes("m", 1, strings.Repeat("P ", 9)))
	page := render(t, append(outcomes("m", 1, strings.Repeat("F ", 9)), steady...), report.Options{Earlier: earlier})
	contains(t, textOf(page, "changed", "</div>"), "Worse: m Cannot tell: steady")
	if got := textOf(page, "changes", "</section>"); !strings.Contains(got, "in the old results") || strings.Contains(got, "in the new results") {
		t.Errorf("only the earlier run's warnings belong in %q", got)
	}
}

func TestARace(t *testing.T) {
	rows := slices.Concat(outcomes("good", 0.1, strings.Repeat("P ", 200)), outcomes("bad", 1, strings.Repeat("F ", 30)))
	race := &metrics.Race{Entrants: []metrics.Entrant{{Name: "good"}, {Name: "bad"}}}
	for _, r := range rows[:200] {
		race.Tasks = append(race.Tasks, r.Task.Name)
	}
	for i := range rows {
		rows[i].Limits.USD = schema.Some(schema.Dollars(1))
	}
	page := render(t, rows, report.Options{Scoring: metrics.Options{Race: race}})
	if strings.Contains(page, "unavailable: .") {
		t.Error("a variant is unavailable for no reason")
	}
	contains(t, textOf(page, "sure", "</div>"), "Settled by the race")
	contains(t, textOf(page, "race", "</section>"), "good won 200 100%", "floor 30 0%")
}

func TestAgentProgramsAreNamed(t *testing.T) {
	rows := slices.Concat(outcomes("m", 1, "P P"), outcomes("n", 2, "P P"))
	for i := range rows {
		rows[i].Agent = schema.Agent{Name: "loop"}
	}
	if strings.Contains(render(t, rows, report.Options{}), `id="agents"`) {
		t.Error("one plain loop has a section")
	}
	for i := range rows[:2] {
		rows[i].Policy, rows[i].Agent = "mine", schema.Agent{Name: "codex", Version: "0.9", Tools: "program"}
	}
	page := render(t, rows, report.Options{})
	contains(t, textOf(page, "use", "</div>"), "It is m, run by codex 0.9.")
	contains(t, textOf(page, "agents", "</section>"), "mine codex 0.9 m n loop n")
}

// The dearest model is the weakest, and the other two are equal but for their price.
func TestStrengthIsNeverPrice(t *testing.T) {
	strong := strings.Repeat("P P P F ", 10)
	page := render(t, slices.Concat(outcomes("a", 1, strong), outcomes("b", 2, strong), outcomes("c", 3, strings.Repeat("P F F F ", 10))), report.Options{})
	contains(t, textOf(page, "capability", "</table>"), "a 1 30/40", "b 1 30/40", "c 3 10/40")
}
