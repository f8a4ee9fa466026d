package report_test

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/experiment/report"
	"github.com/assay-eval/assay/internal/stream"
	"github.com/assay-eval/assay/schema"
)

func TestAStreamGivesTheSamePage(t *testing.T) {
	rows := append(outcomes("large", 1, "PP PP PF FP PP"), outcomes("small", 0.1, "PP FP FF PC PF")...)
	var held, streamed strings.Builder
	check(t, report.Write(t.Context(), &held, rows, schema.RepairLoop(), report.Options{}))
	slices.Reverse(rows)
	check(t, report.WriteStream(t.Context(), &streamed, stream.Of(rows), schema.RepairLoop(), nil, report.Options{}))
	if held.String() != streamed.String() {
		t.Error("the pages differ")
	}

	var typo report.Options
	typo.Routing.Matrix.DefaultArms = map[string]string{"lrage": "high"}
	if err := report.WriteStream(t.Context(), io.Discard, stream.Of(rows), schema.RepairLoop(), nil, typo); err == nil || !strings.Contains(err.Error(), "large, small") {
		t.Errorf("a default arm of no model gives %v", err)
	}
}

// The idle model has no measured cost, so it is in no ladder. The search then has all
// six tasks, though only the four that the idle model ran are scored.
func TestALaddersSolveRateIsOverTheTasksThatItWasFoundOn(t *testing.T) {
	idle := outcomes("idle", 0, "P P P P . .")
	for i := range idle {
		idle[i].Steps = schema.Some(0)
	}
	rows := slices.Concat(idle, outcomes("large", 1, "F P F P F F"), outcomes("small", 0.1, "P F P F F F"))
	contains(t, routingRow(render(t, rows, report.Options{}), "small → large"), "66.7% 4/4")
}
