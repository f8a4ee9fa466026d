package report_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/experiment/report"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// withTwin returns a run whose policies have identities, and the rows of another
// policy labelled "steady". The identities are a model's, a policy's or both.
func withTwin(t *testing.T, identify func(r *schema.Row, id schema.ID)) (rows, twin []schema.Row) {
	rows, twin = runFolder(t, 3, "ok"), runFolder(t, 3, "from the twin")[:6]
	for i := range rows {
		identify(&rows[i], schema.Digest([]byte(rows[i].Label())))
	}
	for i := range twin {
		identify(&twin[i], schema.Digest([]byte("twin")))
	}
	return rows, twin
}

func TestSelectingRowsIsLikeGivingOnlyThose(t *testing.T) {
	id, shared := schema.Digest([]byte("steady")).Short(), schema.Digest(nil)
	for name, c := range map[string]struct {
		identify func(*schema.Row, schema.ID)
		only     string
	}{
		"policy": {func(r *schema.Row, id schema.ID) { r.PolicyID = id }, "steady@" + id},
		"model":  {func(r *schema.Row, id schema.ID) { r.ModelID = id }, "steady@" + id},
		"both":   {func(r *schema.Row, id schema.ID) { r.PolicyID, r.ModelID = shared, id }, "steady@" + shared.Short() + "/" + id},
	} {
		t.Run(name, func(t *testing.T) {
			rows, twin := withTwin(t, c.identify)
			all := slices.Concat(rows, twin)
			page := render(t, all, report.Options{Scoring: metrics.Options{Only: []string{c.only, hostile, "hopeless"}}})
			if page != render(t, rows, report.Options{}) {
				t.Error("the page differs from that of the selected rows")
			}
			if n := strings.Count(render(t, all, report.Options{}), "from the twin"); n != len(twin) {
				t.Errorf("with every row selected, the page has %d of the twin's %d trajectories", n, len(twin))
			}
		})
	}
}

func TestThePhaseIsChosenAmongTheSelectedRows(t *testing.T) {
	rows := runFolder(t, 3, "ok")
	for i := range rows[:6] {
		rows[i].Phase = "scoring"
	}
	contains(t, render(t, rows, report.Options{Scoring: metrics.Options{Only: []string{"steady"}}}), "echo steady", "Reconciliation")
}
