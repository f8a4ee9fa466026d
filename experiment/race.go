package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/experiment/internal/stored"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// ReadRace returns the race that bought the rows at a path, for [metrics.Options]. It
// is nil unless the path is a run's folder, or its ledger, that was run in [Race] mode and
// has not been finished in another since.
func ReadRace(path string) (*metrics.Race, error) {
	m, err := manifestAt(path)
	if err != nil || !m.Racing {
		return nil, err
	}
	return m.Race, nil
}

func (c CollectConfig) raceRules() metrics.RaceRules {
	given := func(x *float64) schema.Opt[float64] {
		if x == nil {
			return schema.Opt[float64]{}
		}
		return schema.Some(*x)
	}
	return metrics.RaceRules{Floor: given(c.Floor), Alpha: or(c.Alpha, 0), CostMargin: given(c.CostMargin), FloorMargin: given(c.FloorMargin)}
}

func (p *Plan) checkRace(f *faults) {
	c := p.config.Collect
	for _, key := range []struct {
		name  string
		value *float64
	}{{"floor", c.Floor}, {"alpha", c.Alpha}, {"cost_margin", c.CostMargin}, {"floor_margin", c.FloorMargin}} {
		f.check(key.value == nil || p.Mode == Race, "collect."+key.name, `it needs mode = "race"`)
	}
	f.check(or(c.Alpha, 1) != 0, "collect.alpha", "it must be above zero")
	_, err := c.raceRules().Filled()
	f.add("collect", err)
}

// race returns the plan's race over some tasks. It takes over from the folder's last
// one, if there is any. Once there are results, it refuses other rules or another
// order, since whoever may choose those after a look can choose the answer.
func (p *Plan) race(last *metrics.Race, b *book, tasks []string) (*metrics.Race, error) {
	r := &metrics.Race{Tries: p.reruns + 1}
	r.Rules, _ = p.config.Collect.raceRules().Filled() // the plan has checked them
	for _, cell := range p.draws(tasks, 1) {
		r.Tasks = append(r.Tasks, cell.Task)
	}
	for _, policy := range p.Policies {
		r.Entrants = append(r.Entrants, metrics.Entrant{Name: policy.Name, Replicates: policy.replicates})
	}
	r.Places = len(r.Entrants) + metrics.SparePlaces
	if last == nil || !b.anyObserved() {
		return r, nil
	}
	if len(r.Entrants) <= last.Places {
		r.Places = last.Places
	}
	changes := stored.Differences("collect", last.Rules, r.Rules)
	if !slices.Equal(among(last.Tasks, r.Tasks), among(r.Tasks, last.Tasks)) {
		changes = append(changes, "the seed gives the tasks another order")
	}
	if len(changes) > 0 {
		return nil, errors.New(strings.Join(changes, ", ") + ", and a race's terms are fixed before its first call")
	}
	return r, nil
}

// among returns the names that the others hold too, in their own order.
func among(names, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := slices.BinarySearch(others, name)
		return !found
	})
}

// A raceState is where a race stands by the book.
type raceState struct {
	*metrics.Standing
	left   workLeft // its sure cells are those to buy next, most wanted first
	filled int

	// faulted are the cells that the race has gone on without. As in a grid, each new
	// collection tries them again, so that an outage loses no task for good.
	faulted []Cell
}

func (b *book) stand(race *metrics.Race) (s raceState, err error) {
	if s.Standing, err = race.Stand(b.raced(), b.plan.Protocol); err != nil {
		return s, err
	}
	next := map[metrics.RaceCell]bool{}
	for _, c := range s.Next {
		next[c] = true
		s.left.sure = append(s.left.sure, b.missing(b.plan.raceCells(c))...)
	}
	unsettled := s.Verdict == metrics.Racing || s.Verdict == metrics.OutOfTasks
	for _, runner := range s.Runners {
		for i, task := range race.Tasks {
			c := metrics.RaceCell{Policy: runner.Name, Task: task}
			cells := b.plan.raceCells(c)
			missing := b.missing(cells)
			s.filled += len(cells) - len(missing)
			switch {
			case i < runner.Tasks && unsettled && runner.Out == "":
				s.faulted = append(s.faulted, missing...)
			case s.Over() || next[c] || i < runner.Tasks:
			case runner.Out == "":
				s.left.maybe = append(s.left.maybe, missing...)
			default:
				s.left.unlikely = append(s.left.unlikely, missing...)
			}
		}
	}
	return s, nil
}

func (p *Plan) raceCells(c metrics.RaceCell) []Cell {
	return p.policies[c.Policy].appendCells(nil, p.terms[c.Task].labelled(collectionLabel, string(Race)))
}

// raced returns the rows that may count in a race. They lose their pins, which the
// rows from before a model's first reply get only when the collection ends.
func (b *book) raced() (rows []schema.Row) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, row := range b.rows {
		if row.Void == "" && row.Phase == "" && b.plan.policies[row.Label()] != nil {
			row.Provenance.Pin = ""
			rows = append(rows, row)
		}
	}
	return rows
}

func (s raceState) stillIn() (names []string) {
	for _, runner := range s.Runners {
		if runner.Out == "" {
			names = append(names, runner.Name)
		}
	}
	return names
}

// runRace is [Run.Collect] for a race.
func (r *Run) runRace(ctx context.Context) (Summary, error) {
	r.manifestMu.Lock()
	last := r.manifest.Race
	r.manifestMu.Unlock()
	race, err := r.plan.race(last, r.book, r.Tasks())
	if err != nil {
		return Summary{}, changed(r.dir, err)
	}
	s := r.plan.scope(Race, router{})
	s.race = race
	return r.collect(ctx, s, func(c *collection) {
		(&racer{collection: c, race: race, started: map[cellKey]bool{}, busy: map[*provider]int{}, ended: make(chan Cell)}).run(ctx)
	})
}

// A racer keeps the workers on the cells that the race wants.
type racer struct {
	*collection
	race *metrics.Race

	started map[cellKey]bool
	running int
	busy    map[*provider]int
	ended   chan Cell
}

// run lets the attempts under way end even when the race is over: they are paid for in
// part, and if they open it again it goes on.
func (r *racer) run(ctx context.Context) {
	for first := true; ; first = false {
		if s, err := r.book.stand(r.race); err != nil {
			r.halt(fmt.Errorf("%w: %w", ErrAborted, err))
		} else {
			r.announce(s, first)
			r.start(ctx, slices.Concat(s.left.sure, s.faulted))
		}
		if r.running == 0 {
			return
		}
		r.await()
	}
}

// announce counts as planned what the policies that are still in may yet need.
func (r *racer) announce(s raceState, first bool) {
	open := len(s.left.sure) + len(s.left.maybe)
	if s.Over() {
		open = r.running
	}
	left := func() workLeft { return s.left }
	if first {
		r.begin(s.filled+open, open, left)
	}
	r.update(func(sum *Summary) {
		if in := s.stillIn(); !slices.Equal(in, sum.StillIn) {
			sum.StillIn, r.projector.due = in, 0
		}
		sum.Planned, sum.Done, r.projector.left = s.filled+open, s.filled, left
	})
}

// start queues nothing: a cell that had to wait might no longer be wanted.
func (r *racer) start(ctx context.Context, wanted []Cell) {
	for _, cell := range wanted {
		if r.running == r.plan.config.Workers || r.halted(ctx) {
			return
		}
		p := r.plan.policies[cell.Policy].provider
		if r.started[cell.key()] || r.busy[p] == p.limit {
			continue
		}
		r.started[cell.key()] = true
		r.running, r.busy[p] = r.running+1, r.busy[p]+1
		go func() {
			r.fill(ctx, cell)
			r.ended <- cell
		}()
	}
}

// await waits for an attempt to end, and takes in all others that have.
func (r *racer) await() {
	for cell := <-r.ended; ; {
		r.running--
		r.busy[r.plan.policies[cell.Policy].provider]--
		select {
		case cell = <-r.ended:
		default:
			return
		}
	}
}

// endRace records that another mode has finished, so that the rows no longer depend
// on when a race stopped.
func (r *Run) endRace() error {
	r.manifestMu.Lock()
	defer r.manifestMu.Unlock()
	if !r.manifest.Racing {
		return nil
	}
	r.manifest.Racing = false
	return r.manifest.write(r.dir)
}
