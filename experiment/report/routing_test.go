package report_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/assay-eval/assay/experiment/report"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// outcomes returns a model's rows. Each word is a task and each letter a replicate:
// P passed, F failed, C reached the step cap, and a dot never ran.
func outcomes(model string, dollars float64, words string) (rows []schema.Row) {
	stops := map[rune]schema.Stop{'P': schema.StopPassed, 'F': schema.StopFailed, 'C': schema.StopStepCap}
	for t, word := range strings.Fields(words) {
		for replicate, letter := range word {
			if letter != '.' {
				rows = append(rows, schema.Row{
					Task: schema.Task{Name: fmt.Sprint("t", t)}, Model: schema.Model{Name: model}, Replicate: replicate,
					Passed: letter == 'P', Stop: stops[letter], Cost: schema.Cost{Recorded: schema.Some(schema.Dollars(dollars))},
				})
			}
		}
	}
	return rows
}

var markup = regexp.MustCompile(`<[^>]*>`)

// routingRow returns the text of a strategy's line in the routing table, or "".
func routingRow(page, strategy string) string {
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, `<tr><td class="text"`) && strings.Contains(line, ">"+strategy+"<") {
			return strings.Join(strings.Fields(markup.ReplaceAllString(line, " ")), " ")
		}
	}
	return ""
}

func TestLaddersReadRowsAsTheRankingDoes(t *testing.T) {
	// The small model fails 6 of 18, two of them at its cap, so the cascade pays 18 x $0.10 + 6 x $1.
	small := outcomes("small", 0.1, "PPP PPP FPP PCP CFF PPF")
	page := render(t, append(outcomes("large", 1, "PPP PPP PPP PPP PPP PPP"), small...), report.Options{})
	contains(t, routingRow(page, "always-frontier"), "large 18/18 100%", "$18.00")
	contains(t, routingRow(page, "always-cheap"), "small 12/18 66.7%", "$1.80")
	contains(t, routingRow(page, "price-cascade"), "18/18 100%", "$7.80")

	// A ladder run has the large model only where the small one failed.
	page = render(t, append(outcomes("large", 1, "... ... P.. .P. PPP ..P"), small...), report.Options{})
	contains(t, routingRow(page, "price-cascade"), "18/18 100%", "$7.80")
	if row := routingRow(page, "always-frontier"); row != "" {
		t.Errorf("the ranking has 6/6 for large, and the routing table %s", row)
	}

	// With half the weight on t4, the small model's rate is (0 + 12/15) / 2.
	weights := map[string]float64{"t0": 1, "t1": 1, "t2": 1, "t3": 1, "t4": 5, "t5": 1}
	page = render(t, append(outcomes("large", 1, "PPP PPP PPP PPP PPP PPP"), small...), report.Options{Scoring: metrics.Options{Basket: &metrics.Basket{Weights: weights}}})
	contains(t, routingRow(page, "always-cheap"), "12/18 40%")
}

// Holding out t5, the search takes the cheaper model for perfect, and loses that task.
// That 5/6 is the search's, and must not be shown under the other model's name.
func TestASearchThatEndsOnOneModelIsNotShownAsThatModel(t *testing.T) {
	rows := append(outcomes("large", 1, "P P P P P P"), outcomes("small", 0.99, "P P P P P F")...)
	page := render(t, rows, report.Options{})
	if row := routingRow(page, "best-ladder"); row != "" {
		t.Errorf("the ranking has 6/6 for large, and the routing table %s", row)
	}
	contains(t, page, "No ladder does better than large alone")
}

// The ladder pays $0.10 on every task and $1 on a quarter of them, against $1 on each.
func TestALadderAtTheTopPointsToItsWarnings(t *testing.T) {
	small := outcomes("small", 0.1, strings.Repeat("F P P P ", 20))
	for first, warned := range map[string]bool{"P ": false, ". ": true} {
		top := between(render(t, append(outcomes("large", 1, first+strings.Repeat("P ", 79)), small...), report.Options{}), "<header>", "</header>")
		if contains(t, top, "Or try models in turn"); strings.Contains(top, "read the warnings") != warned {
			t.Errorf("with %q as the large model's first result, the page begins %s", first, top)
		}
	}
}

func TestAnUnfinishedRunIsMarked(t *testing.T) {
	page := render(t, runFolder(t, 3, "ok"), report.Options{Scoring: metrics.Options{Progress: metrics.Progress{Planned: 54, Done: 18}}})
	contains(t, page, `<p class="answer">Provisional, with 18 of 54 cells done.`, "steady leads so far", "Provisional: the run is unfinished")
}
