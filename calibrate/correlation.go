package calibrate

import (
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// Correlation is Pearson's r between two properties of the accepted tasks.
type Correlation struct {
	// The properties are "pressure" (one minus the probes' first-submit rate),
	// "log budget", and scope: "size" (small, medium, large as 1, 2, 3) if every
	// task declares one, or else "anchor steps" (the mean, in permissive attempts).
	X string `json:"x"`
	Y string `json:"y"`

	// R is missing with fewer than three tasks, or if a property never varies.
	R     schema.Opt[float64] `json:"r"`
	Tasks int                 `json:"tasks"`
}

func (c *calibration) correlations(tasks []*TaskResult) []Correlation {
	var pressure, budget, size, steps []float64
	for _, t := range tasks {
		pressure = append(pressure, 1-t.Pressure.Rate)
		budget = append(budget, stat.Log(t.Anchors[0].Budget.Value.Or(schema.USD{}).Dollars()))
		size = append(size, float64(1+slices.Index([]string{"small", "medium", "large"}, strings.ToLower(t.Task.Size))))
		var taken []float64
		for _, r := range c.permissiveRows(t.Task.Name, c.plan.Panel.Anchor) {
			if n, ok := r.Steps.Get(); ok && scored(r) {
				taken = append(taken, float64(n))
			}
		}
		steps = append(steps, stat.Mean(taken, nil))
	}
	scope, scopeName := size, "size"
	if slices.Contains(size, 0) {
		scope, scopeName = steps, "anchor steps"
	}
	between := func(xName, yName string, x, y []float64) Correlation {
		result := Correlation{X: xName, Y: yName, Tasks: len(tasks)}
		if r, ok := stat.Correlation(x, y); ok && len(tasks) >= 3 {
			result.R = schema.Some(r)
		}
		return result
	}
	return []Correlation{
		between("pressure", "log budget", pressure, budget),
		between("pressure", scopeName, pressure, scope),
		between("log budget", scopeName, budget, scope),
	}
}
