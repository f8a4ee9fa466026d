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
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

// A run is one strategy's out-of-fold play.
type run struct {
	recipe
	episodes []schema.Episode // of the first split, by position in study.scored
	splits   []Totals
	bounds   [2]Totals // best and worst, on the first split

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

func (t *Totals) add(other Totals) {
	t.Passes, t.Cost = t.Passes+other.Passes, t.Cost.Add(other.Cost)
}

// totalsOf is for the episodes of scored tasks, whose every cell has a cost.
func totalsOf(episodes ...schema.Episode) (t Totals) {
	for i := range episodes {
		if episodes[i].Passed() {
			t.Passes++
		}
		t.Cost = t.Cost.Add(episodes[i].Cost().Or(schema.USD{}))
	}
	return t
}

func (s *study) crossValidate(ctx context.Context) ([]*run, error) {
	runs := make([]*run, len(s.recipes))
	for i, r := range s.recipes {
		runs[i] = &run{recipe: r, episodes: make([]schema.Episode, len(s.scored)), splits: make([]Totals, s.opts.Splits)}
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
	episodes, err := s.play(ctx, driver, s.whole.filled, f.heldOut)
	if err != nil {
		return err
	}
	totals := totalsOf(episodes...)
	bounds := [2]Totals{totals, totals}
	for i := 0; split == 0 && i < len(s.bounds); i++ {
		extreme, err := s.play(ctx, driver, s.bounds[i], f.heldOut)
		if err != nil {
			return err
		}
		bounds[i] = totalsOf(extreme...)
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
			r.episodes[at] = s.finish(episodes[i])
		}
	}
	if ladder, ok := trained.(strategy.Ladder); ok && r.name == bestLadder && f.ladders != nil {
		r.ladders = append(r.ladders, searchedFold{ladder.Models, *f.ladders, firstHeldOut})
	}
	return nil
}

// play looks each attempt up in the matrix.
func (s *study) play(ctx context.Context, driver strategy.Driver, m *metrics.OutcomeMatrix, positions []int) ([]schema.Episode, error) {
	episodes := make([]schema.Episode, len(positions))
	for i, at := range positions {
		t := s.scored[at]
		var err error
		episodes[i], err = driver.Run(ctx, s.tasks[t], func(_ context.Context, model string) (schema.Attempt, error) {
			return m.Cells[t][s.columns[model]].Attempt, nil
		})
		if err != nil {
			return nil, err
		}
	}
	return episodes, nil
}

// oracleRun takes each task's cheapest passing cell, or else its cheapest.
func (s *study) oracleRun() *run {
	choose := func(m *metrics.OutcomeMatrix) []schema.Episode {
		episodes := make([]schema.Episode, len(s.scored))
		for at, t := range s.scored {
			best := m.Cells[t][0].Attempt
			for _, c := range m.Cells[t] {
				if c.Passed && !best.Passed || c.Passed == best.Passed && costOf(c.Attempt).Less(costOf(best)) {
					best = c.Attempt
				}
			}
			episodes[at] = s.finish(schema.Episode{Task: s.tasks[t].Name, Strategy: oracle, Attempts: []schema.Attempt{best}})
		}
		return episodes
	}
	r := &run{recipe: recipe{name: oracle}, episodes: choose(s.whole.filled)}
	totals := totalsOf(r.episodes...)
	r.splits, r.bounds = []Totals{totals}, [2]Totals{totals, totals}
	for i, m := range s.bounds {
		r.bounds[i] = totalsOf(choose(m)...)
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
