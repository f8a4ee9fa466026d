package experiment

import (
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// Estimate is what some attempts are likely to cost, with their reruns and judges,
// if no wall stops them. The amounts are missing if a strategy may ask for any attempts.
type Estimate struct {
	Expected schema.Opt[schema.USD] `json:"expected_usd"`
	Low      schema.Opt[schema.USD] `json:"expected_low_usd"`
	High     schema.Opt[schema.USD] `json:"expected_high_usd"`

	// Upper says that Expected and High count attempts which may prove needless, as
	// on a ladder. Low leaves those out. In a race, only High counts the policies that are out.
	Upper bool `json:"expected_is_upper"`
}

func exactly(usd schema.USD) Estimate {
	return Estimate{Expected: schema.Some(usd), Low: schema.Some(usd), High: schema.Some(usd)}
}

// add sums the ends too, since the tasks that are dear for one policy tend to be dear
// for all.
func (e Estimate) add(f Estimate) Estimate {
	return Estimate{schema.Sum(e.Expected, f.Expected), schema.Sum(e.Low, f.Low), schema.Sum(e.High, f.High), e.Upper || f.Upper}
}

// Basis says what a policy's [Estimate] rests on.
type Basis string

// The bases.
const (
	BasisFolder  Basis = "folder"  // the folder's rows
	BasisRetired Basis = "retired" // the folder's rows, the retired ones included
	BasisResults Basis = "results" // Options.From
	BasisStated  Basis = "stated"  // the model's typical_usd
	BasisTypical Basis = "typical" // a typical attempt's tokens at the model's rates
)

// doubt is the factor by which a range is widened each way, for what the basis
// cannot show. These are judgements, not measurements.
func (b Basis) doubt() float64 {
	switch b {
	case BasisRetired, BasisResults:
		return 2
	case BasisStated:
		return 3
	case BasisTypical:
		return 10
	}
	return 1
}

const (
	estimateLevel stat.Level = 0.95

	// enoughTasks of a policy's own make the folder a better guide than other results.
	enoughTasks = 10
)

// An estimator prices the work that is left.
type estimator struct {
	plan                        *Plan
	standing, withRetired, from histories
	underWay                    map[string]tally // what unfinished attempts have spent, by policy
}

func (b *book) estimator(from histories) estimator {
	e := estimator{plan: b.plan, from: from}
	e.standing, e.withRetired = b.histories()
	return e
}

// guide returns the best evidence of what the policy's attempts cost.
func (e estimator) guide(policy string) (history, Basis) {
	own, basis := e.standing[policy], BasisFolder
	if h, ok := e.withRetired[policy]; ok {
		own, basis = h, BasisRetired
	}
	switch other := e.from[policy]; {
	case len(own.tasks) < min(len(other.tasks), enoughTasks):
		return other, BasisResults
	case own.attempts > 0:
		return own, basis
	case e.plan.policies[policy].typical.OK():
		return history{}, BasisStated
	}
	return history{}, BasisTypical
}

// estimate returns the cost of the work, and each policy's part.
func (e estimator) estimate(left workLeft) (total Estimate, parts map[string]Estimate) {
	if left.unknown {
		return Estimate{}, nil
	}
	total, parts = exactly(schema.USD{}), map[string]Estimate{}
	all, likely, sure := byPolicy(left.all()), byPolicy(slices.Concat(left.sure, left.maybe)), byPolicy(left.sure)
	for _, policy := range e.plan.Policies {
		name := policy.Name
		part := e.ofCells(name, likely[name])
		if part.Upper = len(sure[name]) < len(likely[name]); part.Upper {
			part.Low = e.ofCells(name, sure[name]).Low
		}
		if len(likely[name]) < len(all[name]) {
			part.High = e.ofCells(name, all[name]).High
		}
		total, parts[name] = total.add(part), part
	}
	return total, parts
}

func byPolicy(cells []Cell) map[string][]*Cell {
	groups := map[string][]*Cell{}
	for i := range cells {
		groups[cells[i].Policy] = append(groups[cells[i].Policy], &cells[i])
	}
	return groups
}

// A batch is the cells of a policy whose costs are foretold in one way.
type batch struct {
	tasks                map[string]bool
	low, expected, worst float64 // low is before any spread
}

func (b *batch) add(task string, finished, all, worst float64) {
	if b.tasks == nil {
		b.tasks = map[string]bool{}
	}
	b.tasks[task] = true
	b.low, b.expected, b.worst = b.low+min(finished, worst), b.expected+min(all, worst), b.worst+worst
}

// ofCells expects of a cell what its task has cost the policy before, or else what
// the policy's tasks have on average.
func (e estimator) ofCells(policy string, cells []*Cell) Estimate {
	h, basis := e.guide(policy)
	var known, unknown batch
	var spread stat.CostSpread
	mean, reruns, slow := 0.0, 0.0, 1.0
	if h.attempts > 0 {
		means := h.means()
		spread, mean, reruns = stat.SpreadOfCosts(means, e.underWay[policy].attempts), stat.Mean(means, nil), h.wasted/float64(h.attempts)
	}
	// Cheap attempts end first, so what the others have spent so far is shared among them.
	if basis == BasisFolder && mean > 0 {
		slow += e.underWay[policy].dollars / float64(mean*float64(h.attempts))
	}
	for _, cell := range cells {
		into, cost := &unknown, mean
		if past, ok := h.tasks[cell.Task]; ok {
			into, cost = &known, past.mean()
		} else if h.attempts == 0 {
			cost = e.plan.typical(*cell)
		}
		into.add(cell.Task, cost+reruns, float64(cost*slow)+reruns, e.most(*cell)+reruns)
	}
	return known.estimate(spread, len(known.tasks), basis).add(unknown.estimate(spread, len(h.tasks), basis))
}

// most bounds an attempt by its worst case, unless the folder has seen that passed.
func (e estimator) most(cell Cell) float64 {
	worst, bounded := e.plan.worst(cell).Get()
	if !bounded || e.standing[cell.Policy].dearest > worst.Dollars() {
		return math.Inf(1)
	}
	return worst.Dollars()
}

// estimate gives the batch its range, from the costs of so many tasks.
func (b batch) estimate(spread stat.CostSpread, seen int, basis Basis) Estimate {
	low, high := 1.0, 1.0
	if seen > 0 && len(b.tasks) > 0 {
		low, high = spread.Predict(seen, len(b.tasks), estimateLevel)
	}
	return Estimate{
		Expected: schema.Some(schema.Dollars(b.expected)),
		Low:      schema.Some(schema.Dollars(b.low * low / basis.doubt())),
		High:     schema.Some(schema.Dollars(min(b.expected*high*basis.doubt(), b.worst))),
	}
}
