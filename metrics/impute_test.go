package metrics_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func imputed(t interface{ Fatal(...any) }, m *metrics.OutcomeMatrix, order []string, opts metrics.ImputeOptions) *metrics.OutcomeMatrix {
	filled, err := metrics.Impute(m, order, opts)
	if err != nil {
		t.Fatal(err)
	}
	return filled
}

func TestImputeOutcomes(t *testing.T) {
	order := []string{"a", "b", "c", "d"}
	m := matrixOf(t, matrixRows(".P..", "..F.", "F..P", "P.F.", "FFFC", "FPCP"), metrics.MatrixOptions{})
	filled := imputed(t, m, order, metrics.ImputeOptions{})
	if diff := cmp.Diff([]string{".Ppp", "ffF.", "F..P", "P.Fp", "FFF.", "FPpP"}, matrixPicture(filled)); diff != "" {
		t.Error(diff)
	}
	if pass, fail := filled.Cells[0][3].ImputedFrom, filled.Cells[1][0].ImputedFrom; pass != "b" || fail != "c" {
		t.Errorf("imputed from %q and %q, want b and c", pass, fail)
	}
	if got, want := filled.Count(), (metrics.CellCounts{Real: 12, Imputed: 6, Unknown: 6, Censored: 2}); got != want {
		t.Errorf("counts %+v, want %+v", got, want)
	}
	v := filled.Violations(order)
	if rate, _ := v.Rate.Get(); !slices.Equal(v.Tasks, []string{"t003"}) || v.Checked != 4 || v.Testable != 2 || rate.Value != 0.25 {
		t.Errorf("violations %+v", v)
	}
	if got := filled.Crossovers(order); !slices.Equal(got, []string{"b", "", "d", "a", "", "b"}) {
		t.Errorf("crossovers %q", got)
	}
	for _, bad := range [][]string{{"a", "b", "c"}, {"a", "b", "c", "c"}, {"a", "b", "c", "z"}} {
		if _, err := metrics.Impute(m, bad, metrics.ImputeOptions{}); err == nil {
			t.Errorf("the order %q was accepted", bad)
		}
	}
}

func TestImputeCostsAndBounds(t *testing.T) {
	// b costs $2.00, 2.01, 2.02 and 2.03; its censored row's 2.04 counts only at worst.
	// c has never passed, and b and d are equally near to it.
	m := matrixOf(t, matrixRows("FFFP", "FFFP", "FFFP", "FP..", "PC.."), metrics.MatrixOptions{})
	order := []string{"a", "b", "c", "d"}
	plain, byOutcome := imputed(t, m, order, metrics.ImputeOptions{}), imputed(t, m, order, metrics.ImputeOptions{CostByOutcome: true})
	best, worst := plain.Bounds()
	for name, c := range map[string]struct {
		cell    metrics.MatrixCell
		passed  bool
		dollars float64
	}{
		"median":           {plain.Cells[4][1], true, 2.015},
		"by outcome":       {byOutcome.Cells[4][1], true, 2.03},
		"weaker neighbour": {byOutcome.Cells[4][2], true, 2.03},
		"best":             {best.Cells[4][1], true, 2},
		"worst":            {worst.Cells[4][1], false, 2.04},
		"observed, worst":  {worst.Cells[4][0], true, 1.04},
	} {
		if c.cell.Passed != c.passed || c.cell.Cost != schema.Some(schema.Dollars(c.dollars)) {
			t.Errorf("%s: passed %v at %v, want %v at $%v", name, c.cell.Passed, c.cell.Cost, c.passed, c.dollars)
		}
	}
}

func TestAnImputerWorksOnOneTask(t *testing.T) {
	// b costs $2.00, 2.01 and 2.02 where it ran.
	m := matrixOf(t, matrixRows("FF", "FP", "FP", "P."), metrics.MatrixOptions{})
	imputer, err := metrics.NewImputer(m, []string{"a", "b"}, metrics.ImputeOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		bounds []bool
		passed bool
		cost   float64
	}{"filled": {nil, true, 2.01}, "best": {[]bool{true}, true, 2.00}, "worst": {[]bool{false}, false, 2.02}} {
		cells := slices.Clone(m.Cells[3])
		imputer.Fill(cells)
		for _, best := range c.bounds {
			imputer.Bound(cells, best)
		}
		equal(t, name, cells[1].Attempt, schema.Attempt{Model: "b", Passed: c.passed, Cost: someUSD(c.cost), ImputedFrom: "a"})
	}
	equal(t, "the matrix's own cell is known", m.Cells[3][1].Known, false)
}

func TestImputeIsIdempotentAndIgnoresOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tasks := rapid.SliceOfN(rapid.StringMatching(`[PFC.]{4}`), 0, 12).Draw(t, "tasks")
		rows := matrixRows(append(tasks, "FFPP")...)
		opts := metrics.ImputeOptions{CostByOutcome: rapid.Bool().Draw(t, "by outcome")}
		gate := metrics.CapabilityOptions{MinCells: 2, MaxWidth: 1}
		m := matrixOf(t, rows, metrics.MatrixOptions{})
		order := metrics.RankCapability(m, gate).Order()
		once := imputed(t, m, order, opts)
		again := matrixOf(t, rapid.Permutation(rows).Draw(t, "rows"), metrics.MatrixOptions{})
		if !reflect.DeepEqual(m, again) {
			t.Fatal("the order of rows matters, or Impute changed its input")
		}
		if !reflect.DeepEqual(once, imputed(t, once, metrics.RankCapability(once, gate).Order(), opts)) {
			t.Fatal("a second imputation changed the matrix")
		}
		for task, cells := range m.Cells {
			for model, c := range cells {
				if c.Known && c != once.Cells[task][model] {
					t.Fatalf("an observed cell became %+v", once.Cells[task][model])
				}
			}
		}
	})
}

func ExampleImpute() {
	var rows []schema.Row
	add := func(task, model string, passed bool, dollars float64) {
		rows = append(rows, schema.Row{
			Task: schema.Task{Name: task}, Model: schema.Model{Name: model},
			Passed: passed, Stop: map[bool]schema.Stop{true: schema.StopPassed, false: schema.StopFailed}[passed],
			Cost: schema.Cost{Recorded: schema.Some(schema.Dollars(dollars))},
		})
	}
	add("easy", "small", true, 0.02)
	add("hard", "small", false, 0.03)
	add("hard", "large", true, 0.5)

	m, err := metrics.NewOutcomeMatrix(rows, schema.Routing(), metrics.MatrixOptions{})
	if err != nil {
		panic(err)
	}
	order := metrics.RankCapability(m, metrics.CapabilityOptions{}).Order()
	filled, err := metrics.Impute(m, order, metrics.ImputeOptions{})
	if err != nil {
		panic(err)
	}
	c := filled.Cells[0][0] // "large" is first by name
	fmt.Println(order, c.Passed, c.Cost, "implied by", c.ImputedFrom)
	// Output: [small large] true $0.50 implied by small
}

func TestTheWorstBoundCoversWhatACensoredAttemptSpent(t *testing.T) {
	rows := matrixRows("CF", "PP", "PP")
	rows[0].Cost.Recorded = schema.Some(schema.Dollars(40)) // it ran into its cap; the model's others cost about $1
	filled, err := metrics.Impute(matrixOf(t, rows, metrics.MatrixOptions{}), []string{"a", "b"}, metrics.ImputeOptions{})
	if err != nil {
		t.Fatal(err)
	}
	best, worst := filled.Bounds()
	got := []schema.Opt[schema.USD]{best.Cells[0][0].Cost, filled.Cells[0][0].Cost, worst.Cells[0][0].Cost}
	want := []schema.Opt[schema.USD]{schema.Some(schema.Dollars(1.01)), schema.Some(schema.Dollars(1.015)), schema.Some(schema.Dollars(40))}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
