package replay

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/internal/ladders"
)

// A run is one strategy's out-of-fold play.
type run struct {
	recipe
	paths  []path // of the first split, by position in study.scored
	splits []tally
	bounds [2]tally // best and worst, on the first split

	mu      sync.Mutex
	ladders []searchedFold // for best-ladder
	skipped error
}

// searchedFold is what best-ladder found on one fold.
type searchedFold struct {
	chosen   []string
	frontier strategy.LadderFrontier
	heldOut  []row // set on the first split
}

func (s *study) crossValidate(ctx context.Context) ([]*run, error) {
	runs := make([]*run, len(s.recipes))
	for i, r := range s.recipes {
		runs[i] = &run{recipe: r, paths: make([]path, len(s.scored)), splits: make([]tally, s.opts.Splits)}
	}
	dealer := &dealer{study: s}
	err := each(s.opts.Splits*s.opts.Folds, runtime.GOMAXPROCS(0), func(job int) error {
		split, part := job/s.opts.Folds, job%s.opts.Folds
		f, err := s.holdOut(dealer, split, part)
		if err != nil || len(f.heldOut) == 0 {
			return err
		}
		for _, r := range runs {
			if err := r.playFold(ctx, f, split); err != nil {
				return err
			}
		}
		if split == 0 && !s.onlyEpisodes {
			s.frontiers[part] = f.ladders
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(runs, func(r *run) bool {
		if r.skipped != nil {
			s.warn("strategy_left_out", "%s is left out: a training fold had too few tasks with what it needs", r.name)
		}
		return r.skipped != nil
	}), nil
}

func (s *study) holdOut(dealer *dealer, split, part int) (*fold, error) {
	deal := dealer.deal(split)
	heldOut := make([]int, 0, len(s.tasks)/s.opts.Folds+1)
	for at, t := range s.scored {
		if deal.folds[t] == part {
			heldOut = append(heldOut, at)
		}
	}
	training, err := s.fit(func(t int) bool { return deal.folds[t] != part })
	if err != nil {
		return nil, err
	}
	f := s.newFold(training, deal.seed)
	f.heldOut, f.draws, f.key = heldOut, deal.draws, s.gather(s.key, heldOut)
	if split == 0 {
		f.ladders = s.frontiers[part]
		for _, rows := range s.bounds {
			f.bounds = append(f.bounds, s.gather(rows, heldOut))
		}
	}
	return f, nil
}

// A player returns a fitted strategy's paths on some rows, as [study.play] does.
type player func(rows []row, whole bool) ([]path, error)

// player fits the strategy on a fold. It also returns the strategy, unless a picker stands in.
func (r recipe) player(ctx context.Context, f *fold) (player, strategy.Strategy, error) {
	if r.picker != nil {
		pick := r.picker(f)
		return func(rows []row, _ bool) ([]path, error) { return pick.paths(f, rows), context.Cause(ctx) }, nil, nil
	}
	trained, err := r.fit(ctx, f)
	driver := strategy.Driver{Name: r.name, Strategy: trained, Models: f.models}
	return func(rows []row, whole bool) ([]path, error) { return f.study.play(ctx, driver, rows, whole) }, trained, err
}

func (r *run) playFold(ctx context.Context, f *fold, split int) error {
	play, trained, err := r.player(ctx, f)
	if r.optional && errors.Is(err, strategy.ErrTooLittleHistory) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.skipped = err
		return nil
	} else if err != nil {
		return err
	}
	s := f.study
	paths, err := play(f.key, split == 0 && !s.onlyEpisodes) // break-evens need whole paths
	if err != nil {
		return err
	}
	for i := 0; split == 0 && i < len(paths); i++ {
		at := f.heldOut[i] // no other fold has it
		r.paths[at] = path{&s.key[s.scored[at]], paths[i].route}
	}
	if s.onlyEpisodes {
		return nil
	}
	totals := s.tally(paths)
	bounds := [2]tally{totals, totals}
	for i, rows := range f.bounds {
		extreme, err := play(rows, false)
		if err != nil {
			return err
		}
		bounds[i] = s.tally(extreme)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.splits[split].add(totals)
	var firstHeldOut []row
	if split == 0 {
		firstHeldOut = f.key
		r.bounds[0].add(bounds[0])
		r.bounds[1].add(bounds[1])
	}
	if ladder, ok := trained.(strategy.Ladder); ok && r.name == bestLadder && f.ladders != nil {
		r.ladders = append(r.ladders, searchedFold{ladder.Models, *f.ladders, firstHeldOut})
	}
	return nil
}

// oracleRun takes each task's cheapest passing cell, or else its cheapest. It makes
// one attempt, so no check touches it.
func (s *study) oracleRun() *run {
	choose := func(rows []row) []path {
		return s.once(rows, func(results []ladders.Cell) (column int) {
			for i, c := range results {
				if best := results[column]; c.Passed && !best.Passed || c.Passed == best.Passed && c.Cost.Less(best.Cost) {
					column = i
				}
			}
			return column
		})
	}
	r := &run{recipe: recipe{name: oracle}, paths: choose(s.key)}
	totals := s.tally(r.paths)
	r.splits, r.bounds = []tally{totals}, [2]tally{totals, totals}
	for i, m := range s.bounds {
		r.bounds[i] = s.tally(choose(m))
	}
	return r
}

// each runs jobs 0 to n-1, and starts none after one fails. Jobs start in order,
// so the error that it returns, the lowest job's, does not depend on timing.
func each(n, workers int, do func(job int) error) error {
	var next atomic.Int64
	var stop atomic.Bool
	var mu sync.Mutex
	var failure error
	failed := n
	var wg sync.WaitGroup
	for range min(n, workers) {
		wg.Go(func() {
			for !stop.Load() {
				job := int(next.Add(1) - 1)
				if job >= n {
					return
				}
				if err := do(job); err != nil {
					stop.Store(true)
					mu.Lock()
					if job < failed {
						failed, failure = job, err
					}
					mu.Unlock()
				}
			}
		})
	}
	wg.Wait()
	return failure
}
