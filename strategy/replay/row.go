package replay

import (
	"fmt"
	"slices"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy/internal/ladders"
)

// A row is one task. Its results hold what every fold reads of its cells, in an eighth
// of the space, so that many tasks stay in the processor's cache. Only they are imputed.
type row struct {
	task    int
	cells   []metrics.MatrixCell // as observed
	results []ladders.Cell
}

func lacksResult(c ladders.Cell) bool { return !c.Known }
func lacksPrice(c ladders.Cell) bool  { return !c.Known || !c.Costed }

func (r *row) solvable() bool {
	return slices.ContainsFunc(r.results, func(c ladders.Cell) bool { return c.Passed })
}

// cutShort reports whether a limit ended an attempt whose result is still unknown.
func (r *row) cutShort() bool {
	for column, c := range r.results {
		if !c.Known && r.cells[column].Censored {
			return true
		}
	}
	return false
}

// covers reports whether those columns all have a result and a cost.
func (r *row) covers(columns []int) bool {
	return !slices.ContainsFunc(columns, func(column int) bool { return lacksPrice(r.results[column]) })
}

func recordedCost(c *ladders.Cell) (cost schema.Opt[schema.USD]) {
	if c.Costed {
		cost = schema.Some(c.Cost)
	}
	return cost
}

// appendResults appends those of some cells.
func (s *study) appendResults(results []ladders.Cell, cells []metrics.MatrixCell) []ladders.Cell {
	for i := range cells {
		c := &cells[i]
		result := ladders.Cell{Cost: c.Cost.Or(schema.USD{}), Accepted: s.check.Accepts(c.Attempt), Passed: c.Passed, Known: c.Known, Costed: c.Cost.OK()}
		if c.ImputedFrom != "" {
			result.ImputedFrom = int32(s.columns[c.ImputedFrom] + 1)
		}
		results = append(results, result)
	}
	return results
}

// appendAttempt appends a known result in full.
func (s *study) appendAttempt(attempts []schema.Attempt, r *row, column int) []schema.Attempt {
	c, models := &r.results[column], s.observed.Models
	if c.ImputedFrom == 0 {
		return append(attempts, r.cells[column].Attempt)
	}
	return append(attempts, schema.Attempt{Model: models[column].Name, Passed: c.Passed, Cost: recordedCost(c), ImputedFrom: models[c.ImputedFrom-1].Name})
}

// index makes the rows of the observed matrix.
func (s *study) index() error {
	s.columns = map[string]int{}
	for column, model := range s.observed.Models {
		s.columns[model.Name] = column
	}
	s.rows = make([]row, len(s.tasks))
	results := make([]ladders.Cell, 0, len(s.tasks)*len(s.columns))
	for t, cells := range s.observed.Cells {
		results = s.appendResults(results[len(results):], cells)
		if at := slices.IndexFunc(results, func(c ladders.Cell) bool { return c.Cost.Nanos() < 0 }); at >= 0 {
			return fmt.Errorf("the cost of %s on %s, %v, is negative", cells[at].Model, s.tasks[t].Name, cells[at].Cost)
		}
		s.rows[t], s.gaps = row{t, cells, results}, s.gaps || slices.ContainsFunc(results, lacksResult)
	}
	return nil
}

// filled returns the rows of some tasks once fill has worked on the cells of each that has a gap.
func (s *study) filled(tasks []int, fill func([]metrics.MatrixCell)) []row {
	rows, results := make([]row, len(tasks)), make([]ladders.Cell, 0, len(tasks)*len(s.columns))
	var cells []metrics.MatrixCell
	for i, t := range tasks {
		if rows[i] = s.rows[t]; slices.ContainsFunc(rows[i].results, lacksResult) {
			cells = append(cells[:0], rows[i].cells...)
			fill(cells)
			results = s.appendResults(results[len(results):], cells)
			rows[i].results = results
		}
	}
	return rows
}

// cellCounts returns the census of each model's cells once they are imputed, and of all.
func (s *study) cellCounts() (byColumn []metrics.CellCounts, all metrics.CellCounts) {
	byColumn = make([]metrics.CellCounts, len(s.columns))
	for _, r := range s.key {
		for column, c := range r.results {
			n := &byColumn[column]
			switch {
			case c.ImputedFrom != 0:
				n.Imputed++
			case c.Known:
				n.Real++
				continue
			default:
				n.Unknown++
			}
			n.Censored += one(r.cells[column].Censored)
		}
	}
	for _, n := range byColumn {
		all = metrics.CellCounts{Real: all.Real + n.Real, Imputed: all.Imputed + n.Imputed, Unknown: all.Unknown + n.Unknown, Censored: all.Censored + n.Censored}
	}
	return byColumn, all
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
// unless an attempt was free, which may or may not be a measurement.
func (s *study) meanCosts(tasks []int) (map[string]schema.USD, bool) {
	totals, counts := make([]schema.USD, len(s.columns)), make([]int, len(s.columns))
	for _, t := range tasks {
		for column, c := range s.rows[t].results {
			if c.Costed && c.Cost.IsZero() {
				return nil, false
			}
			totals[column], counts[column] = totals[column].Add(c.Cost), counts[column]+one(c.Costed)
		}
	}
	means := make(map[string]schema.USD, len(totals))
	for model, column := range s.columns {
		if counts[column] > 0 {
			means[model] = totals[column].Scale(1 / float64(counts[column]))
		}
	}
	return means, true
}
