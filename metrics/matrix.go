package metrics

import (
	"slices"

	"github.com/assay-eval/assay/schema"
)

// OutcomeMatrix holds one result for each task and model, which is what a routing
// strategy is replayed on. Build it with [NewOutcomeMatrix].
type OutcomeMatrix struct {
	// Protocol is how the rows were read. Its Cost is the basis that was used.
	Protocol schema.Protocol

	Tasks  []schema.Task  // in order of name
	Models []MatrixModel  // in order of name
	Cells  [][]MatrixCell // by task, then model

	// Spend is the cost of every row, whether or not it became a cell.
	Spend schema.Opt[schema.USD]

	Warnings      []string // the texts of CodedWarnings
	CodedWarnings schema.Warnings
}

// MatrixModel is a column of an [OutcomeMatrix].
type MatrixModel struct {
	Name  string
	Model schema.Model

	// Usage sums the first replicates of all its arms, to show its token mix.
	Usage schema.Usage
}

// MatrixCell is what is known of one model on one task.
type MatrixCell struct {
	// Attempt is set if Known. Its ImputedFrom tells an imputed result from an
	// observed one.
	schema.Attempt
	Known bool

	// Censored says that the model ran and a limit cut it short, which is not an
	// observation. CensoredCost is what it had spent by then.
	Censored     bool
	CensoredCost schema.Opt[schema.USD]
}

// Observed reports whether the cell holds the result of a real attempt.
func (c MatrixCell) Observed() bool { return c.Known && c.ImputedFrom == "" }

// CellCounts is a census of cells. Censored ones are also among the imputed or
// the unknown.
type CellCounts struct {
	Real     int `json:"real"`
	Imputed  int `json:"imputed"`
	Unknown  int `json:"unknown"`
	Censored int `json:"censored"`
}

// Count returns the census of those models' cells, or of all if none is named.
func (m *OutcomeMatrix) Count(models ...string) CellCounts {
	var counts CellCounts
	for column, model := range m.Models {
		if len(models) > 0 && !slices.Contains(models, model.Name) {
			continue
		}
		for _, cells := range m.Cells {
			counts.add(&cells[column])
		}
	}
	return counts
}

func (n *CellCounts) add(c *MatrixCell) {
	switch {
	case !c.Known:
		n.Unknown++
	case c.ImputedFrom != "":
		n.Imputed++
	default:
		n.Real++
	}
	if c.Censored {
		n.Censored++
	}
}

// Select returns the matrix of the tasks whose index keep accepts. It shares its
// cells with m.
func (m *OutcomeMatrix) Select(keep func(task int) bool) *OutcomeMatrix {
	part := &OutcomeMatrix{Protocol: m.Protocol, Models: m.Models}
	part.Tasks, part.Cells = slices.Grow(part.Tasks, len(m.Tasks)), slices.Grow(part.Cells, len(m.Tasks))
	for t := range m.Tasks {
		if keep(t) {
			part.Tasks, part.Cells = append(part.Tasks, m.Tasks[t]), append(part.Cells, m.Cells[t])
		}
	}
	return part
}

// MeanCosts returns the mean observed cost of each model that has one.
func (m *OutcomeMatrix) MeanCosts() map[string]schema.USD {
	totals, counts := make([]schema.USD, len(m.Models)), make([]int, len(m.Models))
	for _, cells := range m.Cells {
		for column := range m.Models {
			if cost, ok := cells[column].measuredCost(); ok {
				totals[column], counts[column] = totals[column].Add(cost), counts[column]+1
			}
		}
	}
	means := make(map[string]schema.USD, len(m.Models))
	for column, model := range m.Models {
		if counts[column] > 0 {
			means[model.Name] = totals[column].Scale(1 / float64(counts[column]))
		}
	}
	return means
}

// measuredCost is that of an observed cell. One that did no work is not a measurement of $0.
func (c *MatrixCell) measuredCost() (schema.USD, bool) {
	cost, ok := c.Cost.Get()
	return cost, ok && c.Known && c.ImputedFrom == "" && !matrixIdle(c.Calls, c.Cost)
}

// observedCosts lists a model's costs, of one outcome if passed is set.
func (m *OutcomeMatrix) observedCosts(column int, passed *bool) []schema.USD {
	costs := make([]schema.USD, 0, len(m.Cells))
	for _, cells := range m.Cells {
		c := &cells[column]
		if cost, ok := c.measuredCost(); ok && (passed == nil || *passed == c.Passed) {
			costs = append(costs, cost)
		}
	}
	return costs
}

func matrixIdle(calls schema.Opt[int], cost schema.Opt[schema.USD]) bool {
	return calls == schema.Some(0) && cost == schema.Some(schema.USD{})
}
