package metrics

import (
	"fmt"
	"slices"

	"github.com/assay-eval/assay/schema"
)

// ImputeOptions configures [Impute].
type ImputeOptions struct {
	// CostByOutcome takes the median among cells with the imputed outcome, as
	// Shunt's code does, and not among all of the model's cells.
	CostByOutcome bool
}

// Impute returns a matrix in which missing and censored cells are filled on the
// assumption that a model stronger than one that passed passes, and one weaker
// than one that failed fails. Order lists every model, weakest first.
//
// A cell that neither rule reaches, or that both do, stays unknown. An imputed
// cell names the observation behind it, and costs its model's median observed
// cost, or else that of the nearest model in the order, the weaker on a tie.
//
// Observed cells are never changed, and cells imputed earlier are worked out
// afresh. The result may share cells with m. It is for use in memory: nothing
// turns an imputed cell into a row.
func Impute(m *OutcomeMatrix, order []string, opts ImputeOptions) (*OutcomeMatrix, error) {
	columns := m.imputeColumns(order)
	if len(order) != len(m.Models) || len(slices.Compact(slices.Sorted(slices.Values(columns)))) != len(m.Models) {
		return nil, fmt.Errorf("the order %q must list each of the %d models once", order, len(m.Models))
	}
	costs := imputeCosts{m, columns, opts.CostByOutcome, map[imputeKey]schema.Opt[schema.USD]{}}
	filled := *m
	filled.Cells = slices.Clone(m.Cells)
	for t, cells := range m.Cells {
		if !slices.ContainsFunc(cells, func(c MatrixCell) bool { return !c.Observed() }) {
			continue
		}
		filled.Cells[t] = slices.Clone(cells)
		weakestPass, strongestFail := imputeBracket(cells, columns)
		for rank, column := range columns {
			if cells[column].Observed() {
				continue
			}
			c := MatrixCell{Censored: cells[column].Censored, CensoredCost: cells[column].CensoredCost}
			if pass, fail := rank > weakestPass, rank < strongestFail; pass != fail {
				from := strongestFail
				if pass {
					from = weakestPass
				}
				c.Known = true
				c.Attempt = schema.Attempt{Model: order[rank], Passed: pass, Cost: costs.of(rank, pass), ImputedFrom: order[from]}
			}
			filled.Cells[t][column] = c
		}
	}
	return &filled, nil
}

// imputeColumns returns the columns of those of the models that m has.
func (m *OutcomeMatrix) imputeColumns(order []string) []int {
	var columns []int
	for _, model := range order {
		if column := slices.IndexFunc(m.Models, func(c MatrixModel) bool { return c.Name == model }); column >= 0 {
			columns = append(columns, column)
		}
	}
	return columns
}

// imputeBracket returns the ranks of the weakest observed pass, or one past the
// top, and of the strongest observed failure, or -1.
func imputeBracket(cells []MatrixCell, columns []int) (weakestPass, strongestFail int) {
	weakestPass, strongestFail = len(columns), -1
	for rank, column := range columns {
		if c := &cells[column]; c.Observed() && c.Passed {
			weakestPass = min(weakestPass, rank)
		} else if c.Observed() {
			strongestFail = rank
		}
	}
	return weakestPass, strongestFail
}

type imputeKey struct {
	rank   int
	passed bool
}

// imputeCosts works out each median once.
type imputeCosts struct {
	matrix    *OutcomeMatrix
	columns   []int
	byOutcome bool
	known     map[imputeKey]schema.Opt[schema.USD]
}

func (c imputeCosts) of(rank int, passed bool) schema.Opt[schema.USD] {
	key := imputeKey{rank, passed}
	cost, ok := c.known[key]
	if ok {
		return cost
	}
	var outcome *bool
	if c.byOutcome {
		outcome = &passed
	}
	for distance := 0; distance < len(c.columns) && !cost.OK(); distance++ {
		for _, near := range []int{rank - distance, rank + distance} {
			if near >= 0 && near < len(c.columns) && !cost.OK() {
				cost = imputeMedian(c.matrix.observedCosts(c.columns[near], outcome))
			}
		}
	}
	c.known[key] = cost
	return cost
}

func imputeMedian(costs []schema.USD) schema.Opt[schema.USD] {
	n := len(costs)
	if n == 0 {
		return schema.Opt[schema.USD]{}
	}
	slices.SortFunc(costs, schema.USD.Compare)
	return schema.Some(costs[(n-1)/2].Add(costs[n/2]).Scale(0.5))
}

// Bounds returns the matrix at the two extremes of its imputed cells. In the
// best, each passes at the lowest cost seen for its model; in the worst, each
// fails at the highest, or at what it spent before it was censored if that is
// more. What holds in both does not rest on the imputation.
func (m *OutcomeMatrix) Bounds() (best, worst *OutcomeMatrix) {
	return m.imputeExtreme(true), m.imputeExtreme(false)
}

func (m *OutcomeMatrix) imputeExtreme(best bool) *OutcomeMatrix {
	extreme := slices.MaxFunc[[]schema.USD]
	if best {
		extreme = slices.MinFunc[[]schema.USD]
	}
	bound := *m
	bound.Cells = make([][]MatrixCell, len(m.Cells))
	for t := range m.Cells {
		bound.Cells[t] = slices.Clone(m.Cells[t])
	}
	for column := range m.Models {
		var cost schema.Opt[schema.USD]
		if costs := m.observedCosts(column, nil); len(costs) > 0 {
			cost = schema.Some(extreme(costs, schema.USD.Compare))
		}
		for _, cells := range bound.Cells {
			c := &cells[column]
			if !c.Known || c.Observed() {
				continue
			}
			c.Passed = best
			if own, ok := c.Cost.Get(); ok { // it may be a neighbour's, beyond this model's range
				c.Cost = schema.Some(extreme([]schema.USD{own, cost.Or(own), c.CensoredCost.Or(own)}, schema.USD.Compare))
			}
		}
	}
	return &bound
}
