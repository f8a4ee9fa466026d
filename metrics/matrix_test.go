package metrics_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func matrixRow(task, model string, passed bool, dollars float64) schema.Row {
	row := schema.Row{Task: schema.Task{Name: task}, Passed: passed, Stop: schema.StopFailed}
	row.Model.Name, row.Model.Effort, _ = strings.Cut(model, "/")
	if passed {
		row.Stop = schema.StopPassed
	}
	row.Cost.Recorded = schema.Some(schema.Dollars(dollars))
	return row
}

// matrixRows reads a task from each string and a model, a onwards, from each
// letter: P passed, F failed, C was censored and a dot never ran. The n-th model
// costs n dollars, and a cent more on each later task.
func matrixRows(tasks ...string) []schema.Row {
	var rows []schema.Row
	for t, outcomes := range tasks {
		for m, outcome := range outcomes {
			row := matrixRow(fmt.Sprintf("t%03d", t), string(rune('a'+m)), outcome == 'P', float64(m+1)+float64(t)/100)
			if outcome == 'C' {
				row.Stop = schema.StopStepCap
			}
			if outcome != '.' {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func matrixOf(t interface{ Fatal(...any) }, rows []schema.Row, opts metrics.MatrixOptions) *metrics.OutcomeMatrix {
	m, err := metrics.NewOutcomeMatrix(rows, schema.Routing(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// matrixPicture writes imputed outcomes in lower case, and unknown ones as dots.
func matrixPicture(m *metrics.OutcomeMatrix) []string {
	var tasks []string
	for _, cells := range m.Cells {
		line := ""
		for _, c := range cells {
			letter := map[bool]string{true: "P", false: "F"}[c.Passed]
			if !c.Known {
				letter = "."
			} else if !c.Observed() {
				letter = strings.ToLower(letter)
			}
			line += letter
		}
		tasks = append(tasks, line)
	}
	return tasks
}

func TestMatrixResolvesArms(t *testing.T) {
	rows := []schema.Row{
		matrixRow("1 named", "m/high", true, 1), matrixRow("1 named", "m/low", false, 1),
		matrixRow("2 default", "m/default", true, 1), matrixRow("2 default", "m/low", false, 1),
		matrixRow("3 sole", "m/low", false, 1),
		matrixRow("4 two others", "m/low", true, 1), matrixRow("4 two others", "m/max", true, 1),
	}
	m := matrixOf(t, rows, metrics.MatrixOptions{DefaultArms: map[string]string{"m": "high"}})
	if diff := cmp.Diff([]string{"P", "P", "F", "."}, matrixPicture(m)); diff != "" {
		t.Error(diff)
	}
	if !strings.Contains(fmt.Sprint(m.Warnings), "stands in for a model's default one in 1 cell") {
		t.Errorf("warnings %q", m.Warnings)
	}
	if m.Spend != schema.Some(schema.Dollars(7)) {
		t.Errorf("spend %v, want all seven rows'", m.Spend)
	}

	m = matrixOf(t, rows, metrics.MatrixOptions{})
	if len(m.Models) != 4 || m.Count("m[low]").Real != 4 || !strings.Contains(m.Warnings[0], "none is named as its default") {
		t.Errorf("with no default arm: %v, %q", m.Models, m.Warnings)
	}

	_, err := metrics.NewOutcomeMatrix(rows[:2], schema.Routing(), metrics.MatrixOptions{DefaultArms: map[string]string{"m": "hihg"}})
	if err == nil || !strings.Contains(err.Error(), "its arms are high, low") {
		t.Errorf("a misspelt arm gave %v", err)
	}
}

func TestMatrixChoosesOneRowForACell(t *testing.T) {
	for name, spoil := range map[string]func(loser, winner *schema.Row){
		"first replicate": func(loser, _ *schema.Row) { loser.Replicate = 1 },
		"scored":          func(loser, winner *schema.Row) { loser.Stop, winner.Replicate = schema.StopWallClock, 1 },
		"not void":        func(loser, _ *schema.Row) { loser.Void = "replaced" },
		"later":           func(_, winner *schema.Row) { winner.Finished = time.Unix(9, 0) },
		"a live strategy's first try": func(loser, winner *schema.Row) {
			winner.Cohort, winner.Started, winner.Finished = "sessions/1", time.Unix(1, 0), time.Unix(2, 0)
			loser.Cohort, loser.Started, loser.Finished = "sessions/2", time.Unix(3, 0), time.Unix(4, 0)
		},
		"did work": func(loser, _ *schema.Row) {
			loser.Steps, loser.Cost.Recorded = schema.Some(0), schema.Some(schema.USD{})
		},
		"identified before later": func(loser, winner *schema.Row) {
			loser.Finished, winner.Labels = time.Unix(9, 0), map[string]string{"arm_hash": "x"}
		},
	} {
		loser, winner := matrixRow("t", "m", false, 1), matrixRow("t", "m", true, 2)
		spoil(&loser, &winner)
		for _, rows := range [][]schema.Row{{loser, winner}, {winner, loser}} {
			if c := matrixOf(t, rows, metrics.MatrixOptions{}).Cells[0][0]; !c.Passed || c.Censored {
				t.Errorf("%s: chose %+v", name, c)
			}
		}
	}
}

func TestMatrixWarns(t *testing.T) {
	for want, change := range map[string]func(rows []schema.Row){
		"unequal identities": func(r []schema.Row) {
			r[0].PolicyID, r[2].PolicyID = schema.Digest([]byte{1}), schema.Digest([]byte{2})
		},
		"unequal caps": func(r []schema.Row) { r[0].Limits.Steps, r[1].Limits.Steps = 70, 250 },
		"different versions": func(r []schema.Row) {
			r[0].Task.Digest, r[1].Task.Digest = schema.Digest(nil), schema.Digest([]byte{1})
		},
		"1 row may be too low": func(r []schema.Row) { r[0].Cost.Unsettled = schema.Dollars(1) },
		"stand-ins":            func(r []schema.Row) { r[0].Model.StandIn = true },
		"b has no scored":      func(r []schema.Row) { r[1].Stop, r[3].Stop = schema.StopQuota, schema.StopQuota },
		"uses its list_price": func(r []schema.Row) {
			for i := range r {
				r[i].Cost.List = schema.Some(schema.Dollars(9))
			}
			r[0].Cost.Recorded = schema.Opt[schema.USD]{}
		},
	} {
		rows := matrixRows("PF", "FF")
		change(rows)
		m := matrixOf(t, rows, metrics.MatrixOptions{})
		if !strings.Contains(strings.Join(m.Warnings, "\n"), want) {
			t.Errorf("warnings %q lack %q", m.Warnings, want)
		}
		if want == "unequal identities" && len(m.Models) != 3 {
			t.Errorf("unequal identities were pooled: %v", m.Models)
		}
		if want == "uses its list_price" && m.Cells[1][1].Cost != schema.Some(schema.Dollars(9)) {
			t.Errorf("cost bases were mixed: %v", m.Cells[1][1].Cost)
		}
	}
}
