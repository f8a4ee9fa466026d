package metrics

import (
	"cmp"
	"math"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// Forecast is what attempts will really cost, with reruns and judges at the
// pilot's rate. High is the top of a 95% prediction interval. Both are missing
// for an unpriced policy, and High for a pilot of one task.
type Forecast struct {
	Expected schema.Opt[schema.USD] `json:"expected_usd"`
	High     schema.Opt[schema.USD] `json:"high_usd"`
}

// PlannedRun is the outlook for a run of a given size.
type PlannedRun struct {
	Tasks      int                 `json:"tasks"`
	Replicates int                 `json:"replicates"`
	Power      schema.Opt[float64] `json:"power"` // to reach the target

	Forecast                     // of all policies
	Policies map[string]Forecast `json:"policies"`
}

func (s planner) plannedRun(goal Goal) *PlannedRun {
	var cells []*cell
	for _, p := range s.policies {
		cells = append(cells, p.scoredCells()...)
	}
	zero := schema.Some(schema.USD{})
	run := &PlannedRun{
		Tasks: cmp.Or(goal.Tasks, len(s.tasks)), Replicates: cmp.Or(goal.Replicates, usualRuns(cells), 1),
		Forecast: Forecast{zero, zero}, Policies: map[string]Forecast{},
	}
	for _, p := range s.policies {
		run.Policies[p.name] = p.forecast(run.Tasks, run.Replicates, s.opts.level())
		run.Forecast = run.add(run.Policies[p.name])
	}
	return run
}

// add sums the highs too, since the tasks that are dear for one policy tend to
// be dear for all.
func (f Forecast) add(g Forecast) Forecast {
	return Forecast{schema.Sum(f.Expected, g.Expected), schema.Sum(f.High, g.High)}
}

func (p *policy) forecast(tasks, replicates int, level stat.Level) Forecast {
	cells := p.scoredCells()
	if len(cells) == 0 || p.unpriced != "" {
		return Forecast{}
	}
	var overhead schema.USD
	for _, c := range p.cells {
		for _, a := range c.excluded() {
			overhead = overhead.Add(a.cost.orZero()).Add(a.judge)
		}
	}
	reruns := overhead.Dollars() / float64(len(p.scored()))
	costs := mapped(cells, func(c *cell) float64 {
		return reruns + c.mean(func(a *attempt) float64 { return costOf(a) + a.judge.Dollars() })
	})
	each := stat.Mean(costs, nil)
	f := Forecast{Expected: schema.Some(schema.Dollars(each * float64(tasks) * float64(replicates)))}
	if n := len(costs); n > 1 {
		// Both the pilot's mean and the new run's own draw of tasks are uncertain, and
		// fewer replicates than the pilot's average less. Costs are skewed, hence the log.
		fewer := max(1, float64(usualRuns(cells))/float64(replicates))
		spread := math.Sqrt(stat.Variance(costs)*(1/float64(n)+fewer/float64(tasks))) / max(each, slack)
		f.High = schema.Some(f.Expected.Or(schema.USD{}).Scale(stat.Exp(min(level.Student(n-1)*spread, 100))))
	}
	return f
}
