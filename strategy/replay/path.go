package replay

import (
	"context"
	"math"
	"slices"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

// A path is the attempts that a strategy makes on a task while each is rejected.
// A strategy is asked again only after a rejection, so under any check its episode
// is the start of this one path. That makes expected values exact.
type path struct {
	attempts []schema.Attempt
	deciding []schema.USD // before each attempt, and last for the decision to stop

	// repeats says which attempts are of a model that was already tried. Such a one
	// gives the same answer, which the check rejects again.
	repeats []bool
}

// A walker follows one strategy through the tasks of a matrix.
type walker struct {
	*study
	driver strategy.Driver
	matrix *metrics.OutcomeMatrix
	whole  bool // go on past an attempt that the check is sure to accept

	// A Ladder tries the same models on every task, so its decisions are kept. Each costs
	// as much as all the attempts before it, and a price cascade may make hundreds.
	sameOnEveryTask bool
	decisions       []strategy.Decision

	attempts, rejected []schema.Attempt // of the task in hand, as they were and as the strategy sees them
	tried              []bool           // by column
}

func (w *walker) next(ctx context.Context, t int) (strategy.Decision, error) {
	if made := len(w.rejected); made < len(w.decisions) && ctx.Err() == nil {
		return w.decisions[made], nil
	}
	decision, err := w.driver.Next(ctx, w.tasks[t], w.rejected)
	if err == nil && w.sameOnEveryTask {
		w.decisions = append(w.decisions, decision)
	}
	return decision, err
}

// walk looks each attempt up in the matrix. A strategy that fails after an attempt that
// the check is sure to accept, where no episode can go, is taken to stop there.
func (w *walker) walk(ctx context.Context, t int) (p path, err error) {
	w.attempts, w.rejected = w.attempts[:0], w.rejected[:0]
	clear(w.tried)
	p.deciding, p.repeats = make([]schema.USD, 0, len(w.decisions)+1), make([]bool, 0, len(w.decisions))
	for sure := false; w.whole || !sure; {
		decision, err := w.next(ctx, t)
		if err != nil && (!sure || ctx.Err() != nil) {
			return p, err
		}
		if p.deciding = append(p.deciding, decision.Overhead); decision.Model == "" {
			break
		}
		column := w.columns[decision.Model]
		a := w.matrix.Cells[t][column].Attempt
		p.repeats, w.tried[column] = append(p.repeats, w.tried[column]), true
		w.attempts, sure = append(w.attempts, a), sure || w.check.Accepts(a) == 1
		a.Accepted = schema.Some(false)
		w.rejected = append(w.rejected, a)
	}
	if p.attempts = slices.Clone(w.attempts); len(p.deciding) == len(p.attempts) {
		p.deciding = append(p.deciding, schema.USD{})
	}
	return p, nil
}

// play walks the scored tasks at those positions. Unless whole is set, a path stops at
// an attempt that the check is sure to accept.
func (s *study) play(ctx context.Context, driver strategy.Driver, m *metrics.OutcomeMatrix, positions []int, whole bool) ([]path, error) {
	whole = whole || !s.check.Cost.IsZero() // which attempt is the last decides which are checked
	w := walker{study: s, driver: driver, matrix: m, whole: whole, tried: make([]bool, len(m.Models))}
	_, w.sameOnEveryTask = driver.Strategy.(strategy.Ladder)
	paths := make([]path, len(positions))
	for i, at := range positions {
		var err error
		if paths[i], err = w.walk(ctx, s.scored[at]); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// once is the path of a single attempt.
func once(a schema.Attempt) path {
	return path{[]schema.Attempt{a}, make([]schema.USD, 2), []bool{false}}
}

// An ending is one way that an episode may go. Its last attempt is handed over.
type ending struct {
	chance   float64
	attempts []schema.Attempt
	overhead schema.USD // of deciding and checking

	// These are of the attempts alone.
	spent, spentWithCache schema.USD
}

// advance takes an ending from before the path's ith decision to after it.
func (s *study) advance(e *ending, p path, i int) {
	if e.overhead = e.overhead.Add(p.deciding[i]); i < len(p.attempts)-1 {
		e.overhead = e.overhead.Add(s.check.Cost)
	}
	if i < len(p.attempts) {
		e.attempts = p.attempts[:i+1]
		e.spent, e.spentWithCache = e.spent.Add(costOf(p.attempts[i])), e.spentWithCache.Add(s.cacheAwareAt(p.attempts, i))
	}
}

func (e ending) passed() float64 {
	return float64(one(len(e.attempts) > 0 && e.attempts[len(e.attempts)-1].Passed))
}

func (e ending) cost() schema.USD { return e.overhead.Add(e.spent) }

func (e ending) cacheAware() schema.USD { return e.overhead.Add(e.spentWithCache) }

func (e ending) dollars() float64 { return e.cost().Dollars() }

func (e ending) cacheAwareDollars() float64 { return e.cacheAware().Dollars() }

func (e ending) sessions() float64 { return float64(len(e.attempts)) }

// An outcome is every ending that a task may have. Unless chance decides a
// verdict, there is one.
type outcome []ending

func (s *study) outcome(p path) (o outcome) {
	var e ending
	reached := 1.0
	for i := 0; i < len(p.attempts) && reached > 0; i++ {
		s.advance(&e, p, i)
		moot := i == len(p.attempts)-1 && p.deciding[i+1].IsZero()
		if accepted := s.check.Accepts(p.attempts[i]); accepted > 0 && !moot && !p.repeats[i] {
			e.chance, reached = reached*accepted, reached*(1-accepted)
			o = append(o, e)
		}
	}
	if reached > 0 {
		s.advance(&e, p, len(p.attempts))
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

// draw returns the episode that the seed's verdicts give.
func (s *study) draw(p path, task, name string) schema.Episode {
	var e ending
	attempts := []schema.Attempt{}
	for i := range p.deciding {
		if s.advance(&e, p, i); i < len(p.attempts) {
			attempts = append(attempts, p.attempts[i])
			if attempts[i].Accepted = s.verdict(task, attempts[i]); attempts[i].WasAccepted() {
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
	return tally{int64(math.Round(o.mean(ending.passed) * 1e9)), o.meanUSD(ending.cost)}
}

func (s *study) tally(paths []path) (t tally) {
	for _, p := range paths {
		t.add(s.outcome(p).tally())
	}
	return t
}

func (t *tally) add(other tally) {
	t.billionths, t.cost = t.billionths+other.billionths, t.cost.Add(other.cost)
}

func (t tally) passes() float64 { return float64(t.billionths) / 1e9 }

func (t tally) totals() Totals { return Totals{rounded(t.passes()), t.cost} }

func rounded(x float64) int { return int(math.Round(x)) }
