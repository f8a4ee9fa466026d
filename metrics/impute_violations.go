package metrics

import "github.com/assay-eval/assay/schema"

// Violations says how often the assumption behind [Impute] is seen to be wrong.
type Violations struct {
	// Tasks are those on which a model failed and a weaker one passed.
	Tasks []string `json:"tasks"`

	// Checked counts the tasks with two or more observed models.
	Checked int `json:"checked"`

	// Rate is missing if no task could be checked.
	Rate schema.Opt[Estimate] `json:"rate"`

	// Testable counts the tasks on which a model ran although a weaker one had
	// passed. Only those can show a violation, and collecting by ladder gives none.
	Testable int `json:"testable"`
}

// Violations checks the observed cells against an order of models, weakest first.
func (m *OutcomeMatrix) Violations(order []string) Violations {
	columns := m.imputeColumns(order)
	v := Violations{Tasks: []string{}}
	for t, cells := range m.Cells {
		weakestPass, strongestFail := imputeBracket(cells, columns)
		observed, strongest := 0, -1
		for rank, column := range columns {
			if cells[column].Observed() {
				observed, strongest = observed+1, rank
			}
		}
		if observed >= 2 {
			v.Checked++
		}
		if strongest > weakestPass {
			v.Testable++
		}
		if strongestFail > weakestPass {
			v.Tasks = append(v.Tasks, m.Tasks[t].Name)
		}
	}
	if v.Checked > 0 {
		v.Rate = schema.Some(capabilityWilson(len(v.Tasks), v.Checked))
	}
	return v
}

// Crossovers returns, for each task, the weakest model in the order that was seen
// to pass it, or "" if none was.
func (m *OutcomeMatrix) Crossovers(order []string) []string {
	columns := m.imputeColumns(order)
	models := make([]string, len(m.Cells))
	for t, cells := range m.Cells {
		if rank, _ := imputeBracket(cells, columns); rank < len(columns) {
			models[t] = m.Models[columns[rank]].Name
		}
	}
	return models
}
