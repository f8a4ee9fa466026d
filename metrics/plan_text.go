package metrics

import (
	"fmt"
	"io"
	"slices"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// String returns the outlook as [Text], without its Warnings.
func (o *Outlook) String() string { return render(Text, o.summary) }

// Write writes the outlook. As CSV it has a line for each design, and for each
// policy of the planned run and their total.
func (o *Outlook) Write(w io.Writer, f Format) error { return write(w, f, o.summary, o.sheet) }

func (o *Outlook) name(policy string) string {
	return words.Policy(policy, slices.Contains(o.StandIns, policy))
}

func (t *Target) describe(gap float64) string {
	if t.Measure == ByCost {
		return words.Percent(gap)
	}
	return fmt.Sprintf("%.3g points", 100*gap)
}

func (o *Outlook) summary(p *table.Page) {
	if t := o.Target; t != nil {
		level := fmt.Sprintf("%v", t.Alpha)
		if t.Comparisons > 1 {
			level += " over " + words.Count(t.Comparisons, "comparison")
		}
		p.Say(fmt.Sprintf("To detect a gap of %s in %s between %s and %s, with %s power at level %s:",
			t.describe(t.Gap), t.Measure.title(), o.name(t.A), o.name(t.B), words.Percent(t.Power), level))
		designs := table.New("Replicates", "Tasks", "Tasks, given the pilot's noise", "Power", "Expected cost", "High cost")
		for _, d := range o.Designs {
			designs.Add(d.Replicates, d.Tasks, fmt.Sprintf("%d to %d", d.TasksLow, d.TasksHigh), words.Percent(d.Power), showUSD(d.Expected), showUSD(d.High))
		}
		p.Table("", designs)
		p.Say(fmt.Sprintf("The pilot shows a gap of %s on %s.", t.describe(t.PilotGap), words.Count(t.PilotTasks, "shared task")))
	}
	if run := o.Run; run != nil {
		costs := table.New("Policy", "Expected cost", "High cost")
		for _, name := range sortedKeys(run.Policies) {
			costs.Add(o.name(name), showUSD(run.Policies[name].Expected), showUSD(run.Policies[name].High))
		}
		costs.Add("All", showUSD(run.Expected), showUSD(run.High))
		p.Table(fmt.Sprintf("A run of %s with %s", words.Count(run.Tasks, "task"), words.Count(run.Replicates, "replicate")), costs)
		if power, ok := run.Power.Get(); ok {
			p.Say("That run has " + words.Percent(power) + " power to detect the gap.")
		}
	}
	method := o.Analysis
	method.Interval = NoIntervals // a plan shows no interval on a cost per success
	method.footer(p)
}

func (o *Outlook) sheet() *table.Table {
	t := table.New("kind", "policy", "tasks", "replicates", "power", "tasks_low", "tasks_high", "expected_usd", "high_usd", "stand_in", "protocol", "cost_basis")
	add := func(f Forecast, cells ...any) {
		t.Add(append(cells, exactUSD(f.Expected), exactUSD(f.High), len(o.StandIns) > 0, o.Protocol, o.CostBasis)...)
	}
	for _, d := range o.Designs {
		add(d.Forecast, "design", o.Target.A+" and "+o.Target.B, d.Tasks, d.Replicates, exact(schema.Some(d.Power)), d.TasksLow, d.TasksHigh)
	}
	if run := o.Run; run != nil {
		for _, name := range sortedKeys(run.Policies) {
			add(run.Policies[name], "policy", name, run.Tasks, run.Replicates, "", "", "")
		}
		add(run.Forecast, "run", "", run.Tasks, run.Replicates, exact(run.Power), "", "")
	}
	return t
}
