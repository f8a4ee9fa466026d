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
	imputer, err := NewImputer(m, order, opts)
	if err != nil {
		return nil, err
	}
	filled := *m
	filled.Cells = slices.Clone(m.Cells)
	for t, cells := range m.Cells {
		if slices.ContainsFunc(cells, func(c MatrixCell) bool { return !c.Observed() }) {
			filled.Cells[t] = slices.Clone(cells)
			imputer.Fill(filled.Cells[t])
		}
	}
	return &filled, nil
}

// An Imputer is [Impute] and [OutcomeMatrix.Bounds] for a matrix that is too large to
// copy. It works on one task at a time, and is not safe for concurrent use.
type Imputer struct {
	order    []string
	costs    imputeCosts
	extremes func(best bool) extremeCosts
}

// NewImputer takes what [Impute] does.
func NewImputer(m *OutcomeMatrix, order []string, opts ImputeOptions) (*Imputer, error) {
	columns := m.imputeColumns(order)
	if len(order) != len(m.Models) || len(slices.Compact(slices.Sorted(slices.Values(columns)))) != len(m.Models) {
		return nil, fmt.Errorf("the order %q must list each of the %d models once", order, len(m.Models))
	}
	return &Imputer{slices.Clone(order), imputeCosts{m, columns, opts.CostByOutcome, map[imputeKey]schema.Opt[schema.USD]{}}, cached(m.extremeCosts)}, nil
}

// Fill imputes, in place, a copy of one task's cells.
func (im *Imputer) Fill(cells []MatrixCell) {
	weakestPass, strongestFail := imputeBracket(cells, im.costs.columns)
	for rank, column := range im.costs.columns {
		c := &cells[column]
		if c.Observed() {
			continue
		}
		c.Attempt, c.Known = schema.Attempt{}, false
		if pass, fail := rank > weakestPass, rank < strongestFail; pass != fail {
			from := strongestFail
			if pass {
				from = weakestPass
			}
			c.Known, c.Model, c.Passed, c.Cost, c.ImputedFrom = true, im.order[rank], pass, im.costs.of(rank, pass), im.order[from]
		}
	}
}

// Bound moves the imputed cells that [Imputer.Fill] made to their best or their worst.
func (im *Imputer) Bound(cells []MatrixCell, best bool) { im.extremes(best).apply(cells) }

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
	key := imputeKey{rank, passed && c.byOutcome}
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
	bound, extremes := *m, m.extremeCosts(best)
	bound.Cells = make([][]MatrixCell, len(m.Cells))
	for t := range m.Cells {
		bound.Cells[t] = slices.Clone(m.Cells[t])
		extremes.apply(bound.Cells[t])
	}
	return &bound
}

// extremeCosts holds the lowest cost seen for each model, or else the highest.
type extremeCosts struct {
	best     bool
	byColumn []schema.Opt[schema.USD]
}

func (m *OutcomeMatrix) extremeCosts(best bool) extremeCosts {
	x := extremeCosts{best, make([]schema.Opt[schema.USD], len(m.Models))}
	for column := range m.Models {
		if costs := m.observedCosts(column, nil); len(costs) > 0 {
			x.byColumn[column] = schema.Some(x.among(costs...))
		}
	}
	return x
}

func (x extremeCosts) among(costs ...schema.USD) schema.USD {
	if x.best {
		return slices.MinFunc(costs, schema.USD.Compare)
	}
	return slices.MaxFunc(costs, schema.USD.Compare)
}

func (x extremeCosts) apply(cells []MatrixCell) {
	for column := range cells {
		c := &cells[column]
		if !c.Known || c.Observed() {
			continue
		}
		c.Passed = x.best
		if own, ok := c.Cost.Get(); ok { // it may be a neighbour's, beyond this model's range
			c.Cost = schema.Some(x.among(own, x.byColumn[column].Or(own), c.CensoredCost.Or(own)))
		}
	}
}
