package replay

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/strategy"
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
	heldOut  []int // set on the first split
}

func (s *study) crossValidate(ctx context.Context) ([]*run, error) {
	runs := make([]*run, len(s.recipes))
	for i, r := range s.recipes {
		runs[i] = &run{recipe: r, paths: make([]path, len(s.scored)), splits: make([]tally, s.opts.Splits)}
	}
	err := each(s.opts.Splits*s.opts.Folds, runtime.GOMAXPROCS(0), func(job int) error {
		split := job / s.opts.Folds
		f, err := s.holdOut(split, job%s.opts.Folds)
		if err != nil || len(f.heldOut) == 0 {
			return err
		}
		for _, r := range runs {
			if err := r.playFold(ctx, f, split); err != nil {
				return err
			}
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

func (s *study) holdOut(split, part int) (*fold, error) {
	seed := stat.Mix(stat.Mix(s.opts.Seed) + uint64(split))
	folds := s.deal(seed)
	var heldOut []int
	for at, t := range s.scored {
		if folds[t] == part {
			heldOut = append(heldOut, at)
		}
	}
	training, err := s.fit(func(t int) bool { return folds[t] != part })
	if err != nil {
		return nil, err
	}
	return s.newFold(training, heldOut, seed), nil
}

func (r *run) playFold(ctx context.Context, f *fold, split int) error {
	trained, err := r.fit(ctx, f)
	if r.optional && errors.Is(err, strategy.ErrTooLittleHistory) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.skipped = err
		return nil
	} else if err != nil {
		return err
	}
	s := f.study
	driver := strategy.Driver{Name: r.name, Strategy: trained, Models: f.history.Models}
	paths, err := s.play(ctx, driver, s.whole.filled, f.heldOut, split == 0) // break-evens need whole paths
	if err != nil {
		return err
	}
	totals := s.tally(paths)
	bounds := [2]tally{totals, totals}
	for i := 0; split == 0 && i < len(s.bounds); i++ {
		extreme, err := s.play(ctx, driver, s.bounds[i], f.heldOut, false)
		if err != nil {
			return err
		}
		bounds[i] = s.tally(extreme)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.splits[split].add(totals)
	var firstHeldOut []int
	if split == 0 {
		firstHeldOut = f.heldOut
		r.bounds[0].add(bounds[0])
		r.bounds[1].add(bounds[1])
		for i, at := range f.heldOut {
			r.paths[at] = paths[i]
		}
	}
	if ladder, ok := trained.(strategy.Ladder); ok && r.name == bestLadder && f.ladders != nil {
		r.ladders = append(r.ladders, searchedFold{ladder.Models, *f.ladders, firstHeldOut})
	}
	return nil
}

// oracleRun takes each task's cheapest passing cell, or else its cheapest. It makes
// one attempt, so no check touches it.
func (s *study) oracleRun() *run {
	choose := func(m *metrics.OutcomeMatrix) []path {
		return s.once(m, func(cells []metrics.MatrixCell) (column int) {
			for i := range cells {
				c, best := &cells[i].Attempt, &cells[column].Attempt
				if c.Passed && !best.Passed || c.Passed == best.Passed && costOf(c).Less(costOf(best)) {
					column = i
				}
			}
			return column
		})
	}
	r := &run{recipe: recipe{name: oracle}, paths: choose(s.whole.filled)}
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
