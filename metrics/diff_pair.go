package metrics

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// A differ is the older sample, set up to judge the newer one's attempts as well.
type differ struct {
	comparer
	margins Margins
	byName  map[string]*task
}

func newDiffer(before, after *Sample, margins Margins, policies int) differ {
	joint := *before
	df := differ{comparer{&joint}, margins, map[string]*task{}}
	for _, t := range before.tasks {
		df.byName[t.Name] = t
	}
	// Bonferroni's bound, over each policy's two intervals.
	df.opts.Level = 1 - (1-float64(before.opts.level()))/float64(2*policies)
	df.opts.Progress = before.opts.Progress.Add(after.opts.Progress)
	df.sheets, df.notes, df.warnings = slices.Clone(before.sheets), slices.Clone(before.notes), nil
	for _, sheet := range after.sheets {
		if !slices.Contains(df.sheets, sheet) {
			df.sheets = append(df.sheets, sheet)
		}
	}
	for _, note := range after.notes {
		if !slices.Contains(df.notes, note) {
			df.notes = append(df.notes, note)
		}
	}
	df.notes = append(df.notes, fmt.Sprintf("The level is raised so that all the intervals hold together at %s.", before.analysis().Confidence()))
	for i, side := range []*Sample{before, after} {
		for _, w := range side.warnings {
			df.warnings = append(df.warnings, schema.Warningf(w.Code, "in the %s results, %s", [...]string{"old", "new"}[i], w.Text))
		}
	}
	if before.variant != after.variant {
		df.variant = Realized
	}
	if before.basis != after.basis {
		df.basis = schema.RecordedCost
		df.notes = append(df.notes, "Only one side has list prices, so both are compared at recorded cost.")
	}
	return df
}

// adopt returns the policy on the older sample's tasks, at the common cost basis,
// with the names of the scored tasks that this leaves out.
func (df differ) adopt(p *policy) (adopted *policy, strangers []string) {
	adopted = &policy{identity: p.identity, name: p.name}
	for _, c := range p.scoredCells() {
		t := df.byName[c.task.Name]
		if t == nil {
			strangers = append(strangers, c.task.Name)
			continue
		}
		adopted.cells = append(adopted.cells, &cell{task: t, scored: mapped(c.scored, func(a *attempt) *attempt {
			if a.cost == a.costOn(df.basis) {
				return a
			}
			repriced := *a
			repriced.cost = a.costOn(df.basis)
			return &repriced
		})})
	}
	return adopted, strangers
}

// policies judges some pairs of an old policy and a new one. Those on the same tasks
// share their resamples.
func (df differ) policies(pairs [][2]*policy) []PolicyDrift {
	drifts, matches := make([]PolicyDrift, len(pairs)), make([]*match, len(pairs))
	var jobs []ratioJob
	for i, pair := range pairs {
		if drifts[i], matches[i] = df.pair(pair[0], pair[1]); matches[i].Tasks > 0 {
			drifts[i].Cost = df.cost(matches[i], &jobs)
		}
	}
	resample(jobs, df.pairIntervals)
	for _, group := range byTasks(matches, func(m *match) []*cell { return m.a }) {
		if group[0].Tasks > 0 {
			df.compareOutcomes(group)
		}
	}
	for i, pair := range pairs {
		df.judge(&drifts[i], matches[i], pair[1])
	}
	return drifts
}

// pair returns what needs no resamples.
func (df differ) pair(before, after *policy) (PolicyDrift, *match) {
	older, _ := df.adopt(before)
	newer, strangers := df.adopt(after)
	m := df.match(newer, older)
	return PolicyDrift{
		Name: after.name, StandIn: before.standIn || after.standIn, Tasks: m.Tasks,
		OnlyOld: m.OnlyB, OnlyNew: slices.Sorted(slices.Values(append(m.OnlyA, strangers...))),
		Flipped: flips(m), Changes: changes(m, df.basis),
	}, m
}

func (df differ) judge(p *PolicyDrift, m *match, after *policy) {
	if m.Tasks == 0 {
		p.Verdict, p.Reason = CannotTell, "no task is scored on both sides"
		return
	}
	p.SolveRate = df.rate(m, BySolveRate, m.SolveRate)
	if df.outcome() == ByScore {
		p.Score = df.rate(m, ByScore, m.Score)
	}
	p.decide(df.margins)
	if doubt := df.missedWork(m, after); doubt != "" && p.Verdict != Regressed {
		p.Verdict, p.Reason = CannotTell, doubt
	}
}

func flips(m *match) []Flip {
	flipped := []Flip{}
	for i, after := range m.a {
		before := m.b[i]
		if f := (Flip{after.task.Name, before.successes(), len(before.scored), after.successes(), len(after.scored)}); f.change() != 0 {
			flipped = append(flipped, f)
		}
	}
	slices.SortStableFunc(flipped, func(a, b Flip) int { return cmp.Compare(a.change(), b.change()) })
	return flipped
}

// missedWork says why the shared tasks cannot clear the policy, if so. Attempts
// that now run out of time or end in a fault may be the very regression.
func (df differ) missedWork(m *match, after *policy) string {
	if df.opts.Progress.Unfinished() {
		return "the run is unfinished"
	}
	var lost []string
	var weight float64
	for _, c := range after.cells {
		if _, wasScored := slices.BinarySearch(m.OnlyB, c.task.Name); wasScored {
			lost, weight = append(lost, c.task.Name), weight+df.byName[c.task.Name].Weight
		}
	}
	if weight <= df.margins.SolveRate.Or(0)*(weight+stat.Sum(mapped(m.b, (*cell).weight))) {
		return ""
	}
	return fmt.Sprintf("every new attempt is excluded on %s: %s", words.Count(len(lost), "task"), words.List(lost))
}

func (df differ) rate(m *match, measure Measure, d *Difference) *RateDrift {
	weights := mapped(m.a, (*cell).weight)
	return &RateDrift{
		Old: stat.Mean(mapped(m.b, measure.of), weights), New: stat.Mean(mapped(m.a, measure.of), weights),
		Difference: d.Difference, Verdict: judgeGain(d.Difference, df.margins.SolveRate.Or(0)),
	}
}

// cost adds a job, which gives the ratio and its verdict, if the two sides have one.
func (df differ) cost(m *match, jobs *[]ratioJob) *CostDrift {
	c := &CostDrift{Verdict: CannotTell}
	perSuccess := func(side string, cells []*cell) float64 {
		if why := whyUnpriced((&policy{cells: cells}).scored(), df.basis); why != "" {
			c.Unavailable = "the " + side + " results have " + why
			return math.NaN()
		}
		return ratioOf(cells, df.variant).Value()
	}
	before, after := perSuccess("old", m.b), perSuccess("new", m.a)
	c.Old, c.New = optional(before), optional(after)
	switch {
	case !slices.ContainsFunc(slices.Concat(m.a, m.b), (*cell).hasCost):
		return nil
	case c.Unavailable != "":
		return c
	case before == 0 || after == 0: // no ratio, but against nothing any price is sure
		c.Verdict, c.Unavailable = [...]Verdict{Improved, Unchanged, Regressed}[1+cmp.Compare(after, before)], "a side costs nothing"
		if math.IsInf(before+after, 1) {
			c.Verdict = CannotTell
		}
		return c
	}
	j, why := df.costRatioJob(m.a, m.b, func(ratio Estimate) {
		saving := Estimate{-stat.Log(ratio.Value), -stat.Log(ratio.High), -stat.Log(ratio.Low)}
		c.Ratio, c.Verdict = schema.Some(ratio), judgeGain(saving, stat.Log(1+df.margins.Cost.Or(0)))
	})
	if c.Unavailable = why; why == "" {
		*jobs = append(*jobs, j)
	}
	return c
}

func (c *cell) hasCost() bool {
	return slices.ContainsFunc(c.scored, func(a *attempt) bool { return a.list.ok() || a.recorded.ok() })
}
