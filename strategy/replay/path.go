package replay

import (
	"math"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy/internal/ladders"
)

// A path is the attempts that a strategy makes on a task while each is rejected.
// A strategy is asked again only after a rejection, so under any check its episode
// is the start of this one path. That makes expected values exact.
type path struct {
	*row // of the task
	*route
}

// A route is the decisions along a path, which many paths share.
type route struct {
	steps    []step
	stopping schema.USD // what the decision to stop cost
}

// A step is the decision to make an attempt.
type step struct {
	column   int
	deciding schema.USD

	// repeat says that the model was already tried. It gives the same answer, which
	// the check rejects again.
	repeat bool
}

func (p *path) result(i int) *ladders.Cell { return &p.results[p.steps[i].column] }

// deciding returns the cost of the decision before the ith attempt, or after the last.
func (p *path) deciding(i int) schema.USD {
	if i == len(p.steps) {
		return p.stopping
	}
	return p.steps[i].deciding
}

// An ending is one way that an episode may go. Its last attempt is handed over.
type ending struct {
	*path
	made     int // of the path's attempts
	chance   float64
	overhead schema.USD // of deciding and checking

	// These are of the attempts alone.
	spent, spentWithCache schema.USD
}

// advance takes an ending from before its path's ith decision to after it.
func (s *study) advance(e *ending, i int) {
	if e.overhead = e.overhead.Add(e.deciding(i)); i < len(e.steps)-1 {
		e.overhead = e.overhead.Add(s.check.Cost)
	}
	if i < len(e.steps) {
		e.made = i + 1
		e.spent, e.spentWithCache = e.spent.Add(e.result(i).Cost), e.spentWithCache.Add(s.cacheAwareAt(e.path, i))
	}
}

func (e ending) passed() float64 { return float64(one(e.made > 0 && e.result(e.made-1).Passed)) }

func (e ending) cost() schema.USD { return e.overhead.Add(e.spent) }

func (e ending) cacheAware() schema.USD { return e.overhead.Add(e.spentWithCache) }

func (e ending) dollars() float64 { return e.cost().Dollars() }

func (e ending) cacheAwareDollars() float64 { return e.cacheAware().Dollars() }

func (e ending) sessions() float64 { return float64(e.made) }

// An outcome is every ending that a task may have. Unless chance decides a
// verdict, there is one.
type outcome []ending

// appendOutcome appends the endings of a path.
func (s *study) appendOutcome(o outcome, p *path) outcome {
	e, reached := ending{path: p}, 1.0
	for i := 0; i < len(p.steps) && reached > 0; i++ {
		s.advance(&e, i)
		moot := i == len(p.steps)-1 && p.stopping.IsZero()
		if accepted := p.result(i).Accepted; accepted > 0 && !moot && !p.steps[i].repeat {
			e.chance, reached = reached*accepted, reached*(1-accepted)
			o = append(o, e)
		}
	}
	if reached > 0 {
		s.advance(&e, len(p.steps))
		e.chance = reached
		o = append(o, e)
	}
	return o
}

func (o outcome) mean(f func(ending) float64) (mean float64) {
	for _, e := range o {
		mean += float64(e.chance * f(e))
	}
	return mean
}

func (o outcome) meanUSD(f func(ending) schema.USD) (mean schema.USD) {
	for _, e := range o {
		mean = mean.Add(f(e).Scale(e.chance))
	}
	return mean
}

func (o outcome) variance(f func(ending) float64) float64 {
	if len(o) < 2 {
		return 0
	}
	mean := o.mean(f)
	return o.mean(func(e ending) float64 { return (f(e) - mean) * (f(e) - mean) })
}

// draw returns the episode that the seed's verdicts give. It appends to attempts, which is empty.
func (s *study) draw(p *path, task, name string, attempts []schema.Attempt) schema.Episode {
	e := ending{path: p}
	for i := range len(p.steps) + 1 {
		if s.advance(&e, i); i < len(p.steps) {
			attempts = s.appendAttempt(attempts, p.row, p.steps[i].column)
			a := &attempts[i]
			if a.Accepted = s.verdict(task, a); a.WasAccepted() {
				break
			}
		}
	}
	return schema.Episode{
		Task: task, Strategy: name, Attempts: attempts, Overhead: e.overhead, CacheAware: schema.Some(e.cacheAware()), Replayed: true,
	}
}

// A tally is expected passes and cost. It counts passes in whole billionths, so
// that its sums are the same in any order.
type tally struct {
	billionths int64
	cost       schema.USD
}

func (o outcome) tally() tally {
	if len(o) == 1 && o[0].chance == 1 { // there is nothing to round
		return tally{int64(o[0].passed()) * 1e9, o[0].cost()}
	}
	return tally{int64(math.Round(o.mean(ending.passed) * 1e9)), o.meanUSD(ending.cost)}
}

func (s *study) tally(paths []path) (t tally) {
	var o outcome
	for i := range paths {
		o = s.appendOutcome(o[:0], &paths[i])
		t.add(o.tally())
	}
	return t
}

func (t *tally) add(other tally) {
	t.billionths, t.cost = t.billionths+other.billionths, t.cost.Add(other.cost)
}

func (t tally) passes() float64 { return float64(t.billionths) / 1e9 }

func (t tally) totals() Totals { return Totals{rounded(t.passes()), t.cost} }

func rounded(x float64) int { return int(math.Round(x)) }
