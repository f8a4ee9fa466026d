package replay

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/strategy"
)

// ladders searches all the tasks, and sets each ladder on that frontier beside
// what aiming for its solve rate gave out of fold.
func (s *study) ladders(ctx context.Context, r *run) (*Ladders, error) {
	frontier, err := s.newFold(s.whole, s.opts.Seed).frontier(ctx)
	if err != nil {
		return nil, err
	}
	l := &Ladders{Target: s.opts.Search.Aim(frontier), Choices: choices(r.ladders)}
	if l.Best, l.Reached = frontier.Reaching(l.Target); !l.Reached {
		s.warn("target_not_reached", "no ladder reaches the target solve rate of %s, so best-ladder is the one that solves most", words.Percent(l.Target))
	}
	l.Frontier = make([]FrontierPoint, len(frontier.Ladders))
	err = each(len(l.Frontier), runtime.GOMAXPROCS(0), func(i int) error {
		heldOut, err := s.aimFor(ctx, frontier.Ladders[i].SolveRate(), r.ladders)
		l.Frontier[i] = FrontierPoint{frontier.Ladders[i], heldOut.totals()}
		return err
	})
	return l, err
}

// aimFor returns what the folds' ladders for a solve rate do on their held-out tasks.
func (s *study) aimFor(ctx context.Context, rate float64, folds []searchedFold) (heldOut tally, err error) {
	for _, f := range folds {
		chosen, _ := f.frontier.Reaching(rate)
		driver := strategy.Driver{Name: bestLadder, Strategy: strategy.Ladder{Models: chosen.Models}, Models: chosen.Models}
		paths, err := s.play(ctx, driver, f.heldOut, false)
		if err != nil {
			return heldOut, err
		}
		heldOut.add(s.tally(paths))
	}
	return heldOut, nil
}

func choices(folds []searchedFold) []LadderChoice {
	var all []LadderChoice
	for _, f := range folds {
		if at := slices.IndexFunc(all, func(c LadderChoice) bool { return slices.Equal(c.Models, f.chosen) }); at >= 0 {
			all[at].Folds++
		} else {
			all = append(all, LadderChoice{slices.Clone(f.chosen), 1})
		}
	}
	slices.SortFunc(all, func(a, b LadderChoice) int { return cmp.Or(b.Folds-a.Folds, slices.Compare(a.Models, b.Models)) })
	return all
}
