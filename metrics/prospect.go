package metrics

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/internal/words"
)

// Prospect is what a policy or a strategy spends and solves, task by task. It is
// what [NewSavings] and [BestBuy] compare.
type Prospect struct {
	Name    string
	StandIn bool
	Tasks   map[string]TaskProspect // by the task's name; empty if the policy has no price
}

// TaskProspect is the mean result of one try at a task.
type TaskProspect struct {
	Weight float64 // positive, and the same in every Prospect
	Cost   float64 // in dollars, whether or not the task is solved
	Solved float64 // from 0 to 1

	// CostSD and SolvedSD are for figures that are expected values and not means of
	// observations. They widen intervals by the noise that an observation would have.
	CostSD, SolvedSD float64
}

// Prospects returns each policy's results, in order of name. Costs are what was
// spent, whichever variant ranks.
func (s *Sample) Prospects() []Prospect { return mapped(s.policies, (*policy).prospect) }

func (p *policy) prospect() Prospect {
	pr := Prospect{Name: p.name, StandIn: p.standIn, Tasks: map[string]TaskProspect{}}
	if p.uncharged(Realized) != "" {
		return pr
	}
	for _, c := range p.scoredCells() {
		pr.Tasks[c.task.Name] = TaskProspect{Weight: c.weight(), Cost: c.charge(Realized), Solved: c.rate()}
	}
	return pr
}

func (p Prospect) shownName() string { return words.Policy(p.Name, p.StandIn) }

func (p Prospect) validate() error {
	for _, name := range sortedKeys(p.Tasks) {
		t := p.Tasks[name]
		if t.Weight == 0 || t.Solved > 1+slack || slices.ContainsFunc([]float64{t.Weight, t.Cost, t.Solved, t.CostSD, t.SolvedSD}, func(x float64) bool { return !isWeight(x) }) {
			return fmt.Errorf("%s on %s has %+v: give a positive weight, finite figures that are not negative, and a share solved of at most 1", p.Name, name, t)
		}
	}
	return nil
}

// on returns the outcomes of the named tasks, which the prospect must have.
func (p Prospect) on(tasks []string) (o stat.Outcomes) {
	for _, name := range tasks {
		t := p.Tasks[name]
		o.Weights, o.Costs, o.Rates = append(o.Weights, t.Weight), append(o.Costs, t.Cost), append(o.Rates, t.Solved)
	}
	return o
}

// means returns the cost of a task, and the share of tasks left unsolved.
func (p Prospect) means() (cost, unsolved float64) {
	o := p.on(sortedKeys(p.Tasks))
	return stat.Mean(o.Costs, o.Weights), max(0, 1-stat.Mean(o.Rates, o.Weights))
}

// withFailures returns the mean cost of a task when a failure costs that much more.
func (p Prospect) withFailures(failure float64) float64 {
	cost, unsolved := p.means()
	return cost + float64(failure*unsolved)
}

// A move is from one prospect to another, on the tasks that both have.
type move struct {
	from, to Prospect
	tasks    []string
	x, y     stat.Outcomes
}

func newMove(from, to Prospect) move {
	tasks := filter(sortedKeys(from.Tasks), func(name string) bool {
		_, ok := to.Tasks[name]
		return ok
	})
	return move{from, to, tasks, from.on(tasks), to.on(tasks)}
}

// noise returns the variance of a mean difference, given each side's deviation.
func (m move) noise(deviation func(TaskProspect) float64) (variance float64) {
	total := stat.Sum(m.x.Weights)
	for i, name := range m.tasks {
		w, a, b := m.x.Weights[i]/total, deviation(m.from.Tasks[name]), deviation(m.to.Tasks[name])
		variance += float64(w * w * (float64(a*a) + float64(b*b)))
	}
	return variance
}

// saving returns what the move saves on a task when a failure costs that much more.
func (m move) saving(failure float64, opts Options) stat.Interval {
	ds := stat.Differences(m.x, m.y, failure)
	in := stat.Interval{Value: stat.Mean(ds, m.x.Weights), Low: math.Inf(-1), High: math.Inf(1)}
	switch opts.method() {
	case NoIntervals:
	case Percentile:
		in = opts.bootstrap().Means([][]float64{ds}, m.x.Weights)[0]
	default:
		in = opts.bootstrap().Saving(m.x, m.y, failure)
	}
	return in.Widen(m.noise(func(t TaskProspect) float64 { return t.CostSD + float64(failure*t.SolvedSD) }), opts.level())
}

// unsolved returns how much the move adds to the share of tasks left unsolved.
func (m move) unsolved(level stat.Level) stat.Interval {
	in := stat.PairedRates(stat.Difference(m.x.Rates, m.y.Rates), m.x.Weights, level)
	in = in.Widen(m.noise(func(t TaskProspect) float64 { return t.SolvedSD }), level)
	return stat.Interval{Value: in.Value, Low: max(in.Low, -1), High: min(in.High, 1)}
}

// BestBuy recommends the prospect whose mean task costs least, once each one left
// unsolved is charged Options.FailureCost. As in a ranking, it cannot tell unless
// the paired interval shows every other to be dearer. Of equal prospects it takes
// the first. It applies no floor, and sets no CPSC.
func BestBuy(prospects []Prospect, opts Options) (Recommendation, error) {
	if err := validateProspects(prospects, opts); err != nil {
		return Recommendation{}, err
	}
	priced := filter(prospects, func(p Prospect) bool { return len(p.Tasks) > 0 })
	if len(priced) == 0 {
		return Recommendation{Verdict: NoneEligible, Sentence: "No policy is eligible: none has a price."}, nil
	}
	r := bestBuy(priced, opts)
	r.Sentence += "."
	return r, nil
}

func validateProspects(prospects []Prospect, opts Options) error {
	err := opts.Validate()
	for _, p := range prospects {
		err = cmp.Or(err, p.validate())
	}
	return err
}

// beats reports whether the paired interval shows the rival to be dearer, once failures are priced.
func (p Prospect) beats(rival Prospect, opts Options) bool {
	m := newMove(rival, p)
	return len(m.tasks) > 0 && m.saving(opts.FailureCost.Dollars(), opts).Low > 0
}

// bestBuy leaves the sentence open.
func bestBuy(prospects []Prospect, opts Options) Recommendation {
	failure := opts.FailureCost.Dollars()
	totals := mapped(prospects, func(p Prospect) float64 { return p.withFailures(failure) })
	at := slices.Index(totals, slices.Min(totals))
	best := prospects[at]
	r := Recommendation{Verdict: Recommended, Policy: best.Name, CostWithFailures: optional(totals[at])}
	for i, rival := range prospects {
		if i != at && !best.beats(rival, opts) {
			r.Verdict, r.Tied = CannotTell, append(r.Tied, rival.Name)
		}
	}
	cost, unsolved := best.means()
	figures := fmt.Sprintf("%s a task (%s of spend, and %s for each of the %s left unsolved)",
		words.Dollars(totals[at]), words.Dollars(cost), words.Dollars(failure), words.Percent(unsolved))
	if unsolved < slack {
		figures = words.Dollars(totals[at]) + " a task, with none left unsolved"
	}
	switch {
	case len(prospects) == 1:
		r.Sentence = fmt.Sprintf("Use %s, the only eligible policy: it costs %s", best.shownName(), figures)
	case r.Verdict == Recommended:
		r.Sentence = fmt.Sprintf("Use %s, the cheapest of %d once failures are priced: it costs %s", best.shownName(), len(prospects), figures)
	default:
		r.Sentence = fmt.Sprintf("Cannot tell %s apart from %s once failures are priced: the first leads at %s", best.shownName(), words.List(r.Tied), figures)
	}
	return r
}
