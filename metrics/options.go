package metrics

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// Variant is a way of charging attempts, and so a kind of CPSC. Every variant
// charges a success what it cost.
type Variant string

// The variants.
const (
	ReferenceBudget Variant = "reference_budget" // a failure is charged the task's budget B_t
	Realized        Variant = "realized"         // a failure is charged what it cost
	Escalation      Variant = "escalation"       // a failure is charged its cost plus the replacement cost R_t
	RoutingPolicy   Variant = "routing_policy"   // an episode is charged everything that it bought
)

// Method is a way of making an interval from resamples.
type Method string

// The methods.
const (
	// Cautious allows for a failure, or a dear task, that a sample of this size
	// could have missed. The other two know only the tasks that they are shown,
	// and cover far too little when failures are rare.
	Cautious    Method = "cautious"
	Studentized Method = "studentized" // bootstrap-t on the log scale
	Percentile  Method = "percentile"  // too narrow on a few dozen tasks

	// Sequential marks the intervals of a [Race]. It is no option: set Options.Race.
	Sequential Method = "sequential"

	// NoIntervals skips resampling, for callers who score many variations and
	// want only the ranking. Costs are then unbounded on both sides.
	NoIntervals Method = "none"
)

const (
	defaultFloor = 0.9
	defaultLevel = 0.95
	minLevel     = 0.5
	maxLevel     = 0.9999
	minResamples = 100
	maxResamples = 1_000_000

	// slack keeps rounding from putting a rate of exactly 90% below 90%.
	slack = 1e-9
)

// Options are the choices of an analysis. The zero value is a good default.
type Options struct {
	// Variant ranks the policies. The default is ReferenceBudget if every task
	// has a budget that was calibrated or declared, and otherwise Realized.
	Variant Variant

	// Basket weighs the tasks. The default is the weights that a calibration
	// declared; failing that, category x pressure band if every task has both;
	// and otherwise equal weights.
	Basket *Basket

	// MinBudget and MaxBudget, if set, keep only the basket's tasks whose budget B_t
	// is within them, ends included. That is another basket, and is named as one.
	MinBudget, MaxBudget schema.Opt[schema.USD]

	// CacheStart, if it is CacheCold or CacheWarm, keeps only the attempts that started so.
	CacheStart CacheCondition

	// Floor is the solve rate that a policy must reach to be recommended. The
	// default is 0.9, or none with a FailureCost.
	Floor schema.Opt[float64]

	// FailureCost is what an unsolved task costs, as when a person takes over. If it
	// is set, the policy to recommend is the [BestBuy] among those that are eligible.
	FailureCost schema.USD

	// Current names the policy in use, and Volume is the tasks in a month. Together
	// they ask for [Savings].
	Current string
	Volume  int

	// Extension says when a result is too close to call at its sample size.
	Extension ExtensionRule

	Interval  Method  // the default is Cautious
	Level     float64 // of every interval, from 0.5 to 0.9999; the default is 0.95
	Resamples int     // from 100 to a million; the default is 10,000
	Seed      uint64

	// NormalRunToRun uses 1.96 in run-to-run intervals, as ExpertCrowd-SWE does,
	// in place of Student's t.
	NormalRunToRun bool

	// Phases are the calibration phases whose rows count. By default rows with
	// no phase count if there are any, and several phases are an error.
	Phases []string

	// Only, if set, names the policies to read, by label or as a result names
	// them. Without names tasks to skip.
	Only, Without []string

	// Suspect names tasks that may be broken. They count, and the result says
	// whether the winner survives without them.
	Suspect []string

	// Slices asks for the result again for each value of a task attribute:
	// "category", "pressure", "size", "budget", "task" or a key of the rows' Labels. Join
	// attributes with "+", as in "category+pressure", to cross them.
	Slices []string

	// OmitCells leaves each policy's Cells out of a result. On many tasks they are most
	// of its size, and only [Result.WriteDetails] prints them.
	OmitCells bool

	// Progress, if unfinished, marks the result as provisional. For a run's folder
	// it comes from experiment.ReadProgress.
	Progress Progress

	// Skipped lists the tasks of the suite that could not run, for the result to show
	// its coverage. For a run's folder it comes from experiment.ReadSkipped.
	Skipped []schema.Skip

	// Race says that the rows were bought by a race. A score then has the race's
	// intervals and verdict, equal weights, and by default its floor and level. For a
	// run's folder it comes from experiment.ReadRace.
	Race *Race

	// Rules recomputes a stored result under the rules that made it. Leave it
	// unset for anything else.
	Rules Rules
}

// Validate says what is wrong with the options, as every call that takes them does.
func (o Options) Validate() error {
	switch floor := o.floor(); {
	case !slices.Contains([]Variant{"", ReferenceBudget, Realized, Escalation, RoutingPolicy}, o.Variant):
		return fmt.Errorf("unknown variant %q: use reference_budget, realized or escalation", o.Variant)
	case !slices.Contains([]Method{"", Cautious, Studentized, Percentile, NoIntervals}, o.Interval):
		return fmt.Errorf("unknown interval method %q: use cautious, studentized, percentile or none", o.Interval)
	case !slices.Contains([]CacheCondition{"", CacheCold, CacheWarm}, o.CacheStart):
		return fmt.Errorf("Options.CacheStart is %q: use cold or warm", o.CacheStart)
	case !(floor >= 0 && floor <= 1):
		return fmt.Errorf("the floor is %v: give a solve rate from 0 to 1, such as 0.9 for 90%%", floor)
	case !(o.level() >= minLevel && o.level() <= maxLevel):
		return fmt.Errorf("Options.Level is %v: give a confidence level from %v to %v, such as 0.95 for 95%%", o.Level, minLevel, maxLevel)
	case o.rules() < Rules1 || o.rules() > CurrentRules:
		return fmt.Errorf("the rules have version %d, and this release knows 1 to %d: upgrade Assay", o.Rules, CurrentRules)
	case o.Resamples != 0 && (o.Resamples < minResamples || o.Resamples > maxResamples):
		return fmt.Errorf("%d resamples: give from %d to %d", o.Resamples, minResamples, maxResamples)
	}
	return errors.Join(o.Extension.validate(), o.Basket.Validate(), o.Race.validate(), o.validateSaving())
}

// floor has no default once failures have a price, since it stands in for one.
func (o Options) floor() float64 {
	if !o.FailureCost.IsZero() {
		return o.Floor.Or(0)
	}
	return o.Floor.Or(defaultFloor)
}

func (o Options) level() stat.Level { return stat.Level(cmp.Or(o.Level, defaultLevel)) }

func (o Options) method() Method {
	if o.rules() == Rules1 {
		return cmp.Or(o.Interval, Studentized)
	}
	return cmp.Or(o.Interval, Cautious)
}

func (o Options) bootstrap() stat.Bootstrap {
	return stat.Bootstrap{Seed: o.Seed, Resamples: o.Resamples, Level: o.level(), Percentile: o.Interval == Percentile}
}
