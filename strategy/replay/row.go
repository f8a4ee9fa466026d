package replay

import (
	"fmt"
	"slices"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/internal/ladders"
)

// A row holds one task's cells. Its results repeat what every fold reads of them, in
// an eighth of the space, so that many tasks stay in the processor's cache.
type row struct {
	task    *strategy.Task
	cells   []metrics.MatrixCell
	results []ladders.Cell

	priced   bool // every cell is known and has a cost
	measured bool // and none is imputed or free
}

func (s *study) newRow(t int, cells []metrics.MatrixCell) row {
	r := row{&s.tasks[t], cells, make([]ladders.Cell, len(cells)), true, true}
	for i := range cells {
		c := &cells[i]
		r.results[i] = ladders.Cell{Cost: costOf(&c.Attempt), Accepted: s.check.Accepts(c.Attempt), Passed: c.Passed}
		r.priced = r.priced && priced(c)
		r.measured = r.measured && r.priced && c.Observed() && !r.results[i].Cost.IsZero()
	}
	return r
}

func priced(c *metrics.MatrixCell) bool { return c.Known && c.Cost.OK() }

func (r *row) solvable() bool {
	return slices.ContainsFunc(r.results, func(c ladders.Cell) bool { return c.Passed })
}

// covers reports whether those columns all have a result and a cost.
func (r *row) covers(columns []int) bool {
	return r.priced || !slices.ContainsFunc(columns, func(column int) bool { return !priced(&r.cells[column]) })
}

// index makes the rows of the fully observed tasks, which no imputation changes.
func (s *study) index() error {
	s.columns = map[string]int{}
	for column, model := range s.observed.Models {
		s.columns[model.Name] = column
	}
	s.full = make([]row, len(s.observed.Cells))
	for t, cells := range s.observed.Cells {
		full := true
		for i := range cells {
			c := &cells[i]
			if full = full && c.Known; costOf(&c.Attempt).Nanos() < 0 {
				return fmt.Errorf("the cost of %s on %s, %v, is negative", c.Model, s.observed.Tasks[t].Name, c.Cost)
			}
		}
		if s.gaps = s.gaps || !full; full {
			s.full[t] = s.newRow(t, cells)
		}
	}
	return nil
}

// rowOf returns the row of a task, given its cells in some matrix.
func (s *study) rowOf(t int, cells []metrics.MatrixCell) *row {
	if s.full[t].cells != nil {
		return &s.full[t]
	}
	return new(s.newRow(t, cells))
}

// rowsOf takes a matrix of all the tasks.
func (s *study) rowsOf(m *metrics.OutcomeMatrix) []row {
	if !s.gaps {
		return s.full
	}
	rows := make([]row, len(m.Cells))
	for t, cells := range m.Cells {
		rows[t] = *s.rowOf(t, cells)
	}
	return rows
}

// gather returns the rows of the scored tasks at those positions. It copies their results
// side by side, since one strategy after another will pass over them.
func (s *study) gather(rows []row, positions []int) []row {
	some, results := make([]row, len(positions)), make([]ladders.Cell, 0, len(positions)*len(s.columns))
	for i, at := range positions {
		some[i] = rows[s.scored[at]]
		results = append(results, some[i].results...)
		some[i].results = results[i*len(s.columns):]
	}
	return some
}

// meanCosts returns the observed matrix's [metrics.OutcomeMatrix.MeanCosts] on some tasks,
// if every cell of them counts towards that.
func (s *study) meanCosts(tasks []int) (map[string]schema.USD, bool) {
	totals := make([]schema.USD, len(s.columns))
	for _, t := range tasks {
		if !s.full[t].measured {
			return nil, false
		}
		for column, c := range s.full[t].results {
			totals[column] = totals[column].Add(c.Cost)
		}
	}
	means := make(map[string]schema.USD, len(totals))
	for model, column := range s.columns {
		means[model] = totals[column].Scale(1 / float64(len(tasks)))
	}
	return means, true
}
