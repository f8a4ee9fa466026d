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
	cells *[]metrics.MatrixCell // of the task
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

func (p *path) attempt(i int) *schema.Attempt { return &(*p.cells)[p.steps[i].column].Attempt }

// deciding returns the cost of the decision before the ith attempt, or after the last.
func (p *path) deciding(i int) schema.USD {
	if i == len(p.steps) {
		return p.stopping
	}
	return p.steps[i].deciding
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
	decisions       []step

	steps    []step            // of the task in hand
	rejected []schema.Attempt  // its first attempts, as the strategy sees them
	tried    []bool            // by column
	routes   map[[2]int]*route // the latest of each length and first column
}

// noColumn is that of the decision to stop.
const noColumn = -1

func (w *walker) next(ctx context.Context, t int) (step, error) {
	if made := len(w.steps); made < len(w.decisions) && (made > 0 || ctx.Err() == nil) {
		return w.decisions[made], nil
	}
	for _, s := range w.steps[len(w.rejected):] {
		w.rejected = append(w.rejected, w.matrix.Cells[t][s.column].Attempt)
		w.rejected[len(w.rejected)-1].Accepted = schema.Some(false)
	}
	decision, err := w.driver.Next(ctx, w.tasks[t], w.rejected)
	next := step{column: noColumn, deciding: decision.Overhead}
	if decision.Model != "" {
		next.column = w.columns[decision.Model]
		next.repeat = w.tried[next.column]
	}
	if err == nil && w.sameOnEveryTask {
		w.decisions = append(w.decisions, next)
	}
	return next, err
}

// walk looks each attempt up in the matrix. A strategy that fails after an attempt that
// the check is sure to accept, where no episode can go, is taken to stop there.
func (w *walker) walk(ctx context.Context, t int) (path, error) {
	var stopping schema.USD
	w.steps, w.rejected = w.steps[:0], w.rejected[:0]
	clear(w.tried)
	for sure := false; w.whole || !sure; {
		next, err := w.next(ctx, t)
		if err != nil && (!sure || ctx.Err() != nil) {
			return path{}, err
		}
		if next.column == noColumn {
			stopping = next.deciding
			break
		}
		w.steps, w.tried[next.column] = append(w.steps, next), true
		sure = sure || w.check.Accepts(w.matrix.Cells[t][next.column].Attempt) == 1
	}
	key := [2]int{len(w.steps)}
	if len(w.steps) > 0 {
		key[1] = w.steps[0].column
	}
	r := w.routes[key]
	if r == nil || r.stopping != stopping || !slices.Equal(r.steps, w.steps) {
		r = &route{slices.Clone(w.steps), stopping}
		w.routes[key] = r
	}
	return path{&w.matrix.Cells[t], r}, nil
}

// play walks the scored tasks at those positions. Unless whole is set, a path stops at
// an attempt that the check is sure to accept.
func (s *study) play(ctx context.Context, driver strategy.Driver, m *metrics.OutcomeMatrix, positions []int, whole bool) ([]path, error) {
	whole = whole || !s.check.Cost.IsZero() // which attempt is the last decides which are checked
	w := walker{study: s, driver: driver, matrix: m, whole: whole, tried: make([]bool, len(m.Models)), routes: map[[2]int]*route{}}
	switch driver.Strategy.(type) {
	case strategy.Ladder, strategy.Cheapest, strategy.Frontier:
		w.sameOnEveryTask = true
	}
	paths := make([]path, len(positions))
	for i, at := range positions {
		var err error
		if paths[i], err = w.walk(ctx, s.scored[at]); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// once returns the paths of a single attempt on each scored task, in the column that pick gives.
func (s *study) once(m *metrics.OutcomeMatrix, pick func([]metrics.MatrixCell) int) []path {
	paths, routes := make([]path, len(s.scored)), make([]route, len(m.Models))
	for column := range routes {
		routes[column].steps = []step{{column: column}}
	}
	for at, t := range s.scored {
		paths[at] = path{&m.Cells[t], &routes[pick(m.Cells[t])]}
	}
	return paths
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
		e.spent, e.spentWithCache = e.spent.Add(costOf(e.attempt(i))), e.spentWithCache.Add(s.cacheAwareAt(e.path, i))
	}
}

func (e ending) passed() float64 { return float64(one(e.made > 0 && e.attempt(e.made-1).Passed)) }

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
		if accepted := s.check.Accepts(*p.attempt(i)); accepted > 0 && !moot && !p.steps[i].repeat {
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
			attempts = append(attempts, *p.attempt(i))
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
