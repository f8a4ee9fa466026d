package metrics

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/schema"
)

// Goal is what a future run should decide, and its size if that is settled.
type Goal struct {
	// A and B are the policies to tell apart. Each defaults to the pilot's best
	// other policy on the measure; for cost, eligible ones come first.
	A, B    string
	Measure Measure // the default is ByCost

	// Gap is the smallest difference worth detecting: 0.05 is five points of solve
	// rate or score, or one policy being 5% cheaper than the other. The default is
	// the gap that the pilot shows.
	Gap float64

	Power float64 // the chance of detecting it; the default is 0.8
	Alpha float64 // the chance of a false difference; the default is 0.05

	// Comparisons is how many pairs will share Alpha. The default is 1.
	Comparisons int

	// Tasks and Replicates size a planned run of all the pilot's policies. If only
	// one is set, the other is the pilot's.
	Tasks, Replicates int
}

// Outlook says what a future run needs and will cost. It marshals to the JSON
// that "assay plan --json" prints, and prints as that command's text.
type Outlook struct {
	Analysis

	// Target and Designs are empty for a pilot of one policy.
	Target  *Target  `json:"target,omitempty"`
	Designs []Design `json:"designs,omitempty"` // that reach the target, by replicates

	Run      *PlannedRun `json:"run,omitempty"` // if the goal gives a size
	StandIns []string    `json:"stand_ins,omitempty"`
}

// Target is a [Goal] with its defaults filled in, and what the pilot shows.
type Target struct {
	A           string  `json:"a"`
	B           string  `json:"b"`
	Measure     Measure `json:"measure"`
	Gap         float64 `json:"gap"`
	Power       float64 `json:"power"`
	Alpha       float64 `json:"alpha"`
	Comparisons int     `json:"comparisons"`
	PilotTasks  int     `json:"pilot_tasks"` // that A and B share
	PilotGap    float64 `json:"pilot_gap"`
}

// Design is a run of the two policies on tasks like the pilot's.
type Design struct {
	Tasks      int     `json:"tasks"`
	Replicates int     `json:"replicates"`
	Power      float64 `json:"power"` // of the test that [Compare] makes

	// The pilot measures the variance only roughly. These are the tasks needed at
	// the ends of its 95% interval.
	TasksLow  int `json:"tasks_low"`
	TasksHigh int `json:"tasks_high"`

	Forecast
}

// The bounds of a plan.
const (
	mostTasks      = 10_000_000
	mostReplicates = 10_000
)

// Plan says, from a pilot's rows, what it takes to reach the goal. It is
// [Collect] and then [Sample.Plan].
func Plan(rows []schema.Row, protocol schema.Protocol, opts Options, goal Goal) (*Outlook, error) {
	s, err := collectSlice(rows, protocol, opts)
	if err != nil {
		return nil, err
	}
	return s.Plan(goal)
}

// Plan takes the sample as a pilot, and returns the tasks, replicates and
// dollars needed to detect a gap, and the cost of a planned run.
func (s *Sample) Plan(goal Goal) (*Outlook, error) { return planner{comparer{s}}.plan(goal) }

// A planner sizes a run for a comparer's tests.
type planner struct{ comparer }

func (s planner) plan(goal Goal) (*Outlook, error) {
	if err := goal.validate(); err != nil {
		return nil, err
	}
	o := &Outlook{Analysis: s.analysis(), StandIns: s.standIns()}
	if goal.Tasks > 0 || goal.Replicates > 0 {
		o.Run = s.plannedRun(goal)
	}
	// A size alone asks for a forecast, which needs no pair of policies.
	sizeOnly := o.Run != nil && goal == Goal{Tasks: goal.Tasks, Replicates: goal.Replicates}
	if err := s.design(o, goal); err != nil && !sizeOnly {
		return nil, err
	}
	return o, nil
}

func (g Goal) validate() error {
	switch {
	case !slices.Contains([]Measure{"", BySolveRate, ByScore, ByCost}, g.Measure):
		return fmt.Errorf("unknown measure %q: use cost, solve_rate or score", g.Measure)
	case !(g.Gap >= 0 && g.Gap < 1):
		return fmt.Errorf("the gap is %v: give a fraction below 1, such as 0.05 for five points or 5%% cheaper", g.Gap)
	case g.Power != 0 && !(g.Power >= 0.5 && g.Power <= 0.9999):
		return fmt.Errorf("the power is %v: give a chance from 0.5 to 0.9999, such as 0.8", g.Power)
	case g.Alpha != 0 && !(g.Alpha >= 0.0001 && g.Alpha <= 0.5):
		return fmt.Errorf("alpha is %v: give a chance from 0.0001 to 0.5, such as 0.05", g.Alpha)
	case g.Comparisons < 0 || g.Comparisons > mostCompared*mostCompared:
		return fmt.Errorf("%d comparisons: give from 1 to %d", g.Comparisons, mostCompared*mostCompared)
	case g.Tasks < 0 || g.Tasks > mostTasks || g.Replicates < 0 || g.Replicates > mostReplicates:
		return fmt.Errorf("%d tasks and %d replicates: give up to %d and %d", g.Tasks, g.Replicates, mostTasks, mostReplicates)
	case g.A != "" && g.A == g.B:
		return fmt.Errorf("both policies are %s", g.A)
	}
	return nil
}

// design adds the target and the designs that reach it, unless it fails.
func (s planner) design(o *Outlook, goal Goal) error {
	t := Target{
		Measure: cmp.Or(goal.Measure, ByCost), Power: cmp.Or(goal.Power, 0.8),
		Alpha: cmp.Or(goal.Alpha, alpha), Comparisons: cmp.Or(goal.Comparisons, 1),
	}
	pair, err := s.contenders(goal, t.Measure)
	if err != nil {
		return err
	}
	m := s.match(pair[0], pair[1])
	if t.PilotGap, err = s.pilotGap(m, t.Measure); err != nil {
		return fmt.Errorf("cannot plan for %s and %s: %w", m.A, m.B, err)
	}
	t.A, t.B, t.PilotTasks, t.Gap = m.A, m.B, m.Tasks, cmp.Or(goal.Gap, t.PilotGap)
	if t.Gap < slack {
		return fmt.Errorf("the pilot shows no gap between %s and %s: give the gap to detect", t.A, t.B)
	}
	model := s.fit(m, t)
	var designs []Design
	for _, r := range s.replicateChoices(model) {
		test := model.simulated(t, r, model.trial(t, r, 1).needed(t.Power))
		d := Design{Replicates: r, Tasks: test.needed(t.Power)}
		if d.Tasks >= mostTasks {
			return fmt.Errorf("a gap of %.3g needs more than %d tasks: give a larger one", t.Gap, mostTasks)
		}
		d.Power = test.power(d.Tasks)
		d.TasksLow = min(d.Tasks, model.trial(t, r, model.low).needed(t.Power))
		d.TasksHigh = max(d.Tasks, model.trial(t, r, model.high).needed(t.Power))
		d.Forecast = pair[0].forecast(d.Tasks, r, s.opts.level()).add(pair[1].forecast(d.Tasks, r, s.opts.level()))
		designs = append(designs, d)
	}
	o.Target, o.Designs = &t, designs
	if goal.Gap == 0 {
		o.Notes = append(o.Notes, "The gap is the pilot's own, which tends to overstate that between leaders: plan for the smallest that matters.")
	}
	if !model.replicated {
		o.Notes = append(o.Notes, "The pilot lacks replicates, so it cannot say what more of them would buy.")
	}
	if run := o.Run; run != nil {
		run.Power = schema.Some(model.simulated(t, s.counted(run.Replicates), run.Tasks).power(run.Tasks))
	}
	return nil
}

// contenders returns the two policies that the goal is about.
func (s planner) contenders(goal Goal, m Measure) (pair [2]*policy, err error) {
	order := s.best(m)
	if m == ByCost {
		points := *s.Sample
		points.opts.Interval = NoIntervals
		eligible := mapped(filter(ranker{&points}.rank(), func(e *entry) bool { return e.Eligible }), func(e *entry) *policy { return e.of })
		order = append(eligible, order...)
	}
	for i, name := range []string{goal.A, goal.B} {
		if name != "" {
			if pair[i], err = s.policy(name); err != nil {
				return pair, err
			}
		}
	}
	for i := range pair {
		if next := slices.IndexFunc(order, func(p *policy) bool { return p != pair[1-i] }); pair[i] == nil && next >= 0 {
			pair[i] = order[next]
		}
	}
	if pair[0] == nil || pair[1] == nil {
		return pair, errors.New("the pilot has fewer than two policies with a " + m.title() +
			": choose another measure, or give only tasks and replicates to forecast a run's cost")
	}
	return pair, nil
}

// counted returns how many of r replicates the protocol scores.
func (s planner) counted(r int) int {
	switch s.protocol.Replicates {
	case schema.FirstReplicate, schema.OneReplicate:
		return 1
	case schema.LatestReplicates:
		return min(r, s.protocol.Latest)
	}
	return r
}

func (s planner) replicateChoices(model *noise) []int {
	if !model.replicated {
		return []int{1}
	}
	return slices.Compact(mapped([]int{1, 2, 3, 5, 10}, s.counted))
}
