package gate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// FromEpisodes judges a router from its and its baselines' episodes on the
// same tasks. Every decision rests on a paired interval: a score interval for
// the pass rate, and a bootstrap of whole tasks for each axis. As the routing
// protocol has it, the first replicate of each task counts. Other strategies'
// episodes are ignored, and the order of episodes does not matter.
//
// A task that an arm lacks, or whose cost is missing, gives [Untested]. An
// error means bad criteria, an absent strategy or an impossible episode.
func FromEpisodes(episodes []schema.Episode, c Criteria) (Result, error) {
	names, err := c.arms(strategies(episodes))
	if err != nil {
		return Result{}, err
	}
	r := Result{Criteria: c}
	byTask := make([]map[string]schema.Episode, len(names))
	all := map[string]bool{}
	for i, name := range names {
		if byTask[i], err = r.firstReplicates(episodes, name); err != nil {
			return Result{}, err
		}
		for task := range byTask[i] {
			all[task] = true
		}
	}
	tasks := slices.Sorted(maps.Keys(all))
	r.Tasks = len(tasks)

	arms := make([]arm, len(names))
	for i, name := range names {
		arms[i] = r.admit(name, tasks, byTask[i])
	}
	if len(r.Blockers) == 0 {
		r.Comparisons = c.comparePaired(arms)
		r.noteOpenAxes()
	}
	r.decide()
	return r, nil
}

func strategies(episodes []schema.Episode) []string {
	seen := map[string]bool{}
	for _, e := range episodes {
		seen[e.Strategy] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

// firstReplicates returns one strategy's first episode on each task.
func (r *Result) firstReplicates(episodes []schema.Episode, strategy string) (map[string]schema.Episode, error) {
	type slot struct {
		task      string
		replicate int
	}
	first, seen := map[string]schema.Episode{}, map[slot]bool{}
	for _, e := range episodes {
		if e.Strategy != strategy {
			continue
		}
		if seen[slot{e.Task, e.Replicate}] {
			return nil, fmt.Errorf("strategy %q has two episodes for task %q, replicate %d", strategy, e.Task, e.Replicate)
		}
		if hasNegativeCost(e) {
			return nil, fmt.Errorf("strategy %q has a negative cost on task %q", strategy, e.Task)
		}
		seen[slot{e.Task, e.Replicate}] = true
		if kept, ok := first[e.Task]; !ok || e.Replicate < kept.Replicate {
			first[e.Task] = e
		}
	}
	if later := len(seen) - len(first); later > 0 {
		r.Warn(schema.Warningf("later_replicates_left_out", "only first replicates count, which leaves out %s of %s", words.Count(later, "episode"), strategy))
	}
	return first, nil
}

func hasNegativeCost(e schema.Episode) bool {
	var zero schema.USD
	return e.Overhead.Less(zero) || e.CacheAware.Or(zero).Less(zero) ||
		slices.ContainsFunc(e.Attempts, func(a schema.Attempt) bool { return a.Cost.Or(zero).Less(zero) })
}

// hasCost is false for a total of zero over attempts that were paid for, since no
// cache saves everything: the total was lost.
func hasCost(e schema.Episode) bool {
	total, totalled := e.CacheAware.Get()
	plain, priced := e.Cost().Get()
	return totalled && priced && (!total.IsZero() || plain.IsZero())
}

// admit turns a strategy's episodes into an arm, and records its coverage and
// whatever blocks a verdict. Dropping the tasks that an arm lacks would let it
// win by dodging the hard ones, and a missing cost would read as a saving.
func (r *Result) admit(name string, tasks []string, episodes map[string]schema.Episode) arm {
	a, coverage := arm{name: name}, Coverage{Arm: name, Tasks: len(tasks)}
	var absent, unpriced []string
	replayed, lack := false, "costs but no cache-aware total (Episode.CacheAware)"
	for _, task := range tasks {
		e, ok := episodes[task]
		if !ok {
			absent = append(absent, task)
			continue
		}
		if !hasCost(e) {
			unpriced = append(unpriced, task)
			if e.CacheAware.OK() || !e.Cost().OK() {
				lack = "no recorded cost"
			}
		}
		if e.Measured() {
			coverage.Measured++
		}
		replayed = replayed || e.Replayed && len(e.Attempts) > 1
		a.add(e)
	}
	if len(absent) > 0 {
		r.Blockers = append(r.Blockers, fmt.Sprintf("%s has no episode for %s", name, some(absent)))
	}
	if len(unpriced) > 0 {
		r.Blockers = append(r.Blockers, fmt.Sprintf("%s has %s for %s", name, lack, some(unpriced)))
	}
	if replayed {
		r.Warn(schema.Warningf("replayed_cascade", "%s is a replayed cascade, which assumes a free, perfect verifier and a fresh context for each attempt", name))
	}
	if imputed := len(tasks) - len(absent) - coverage.Measured; imputed > 0 {
		r.Warn(schema.Warningf("imputed_attempts", "%s rests on imputed attempts for %s, which the intervals take as observed", name, words.Count(imputed, "task")))
	}
	r.Coverage = append(r.Coverage, coverage)
	return a
}

// noteOpenAxes says what a pass leaves unproven.
func (r *Result) noteOpenAxes() {
	for _, c := range r.Comparisons {
		for _, a := range c.Axes {
			high, bounded := a.High.Get()
			if c.Verdict != Pass || a.Finding != Unclear || bounded && high <= r.Criteria.Tolerance {
				continue
			}
			by := "any amount"
			if bounded {
				by = words.Percent(high)
			}
			r.Warn(schema.Warningf("axis_unclear", "against %s, %s could still be higher by %s", c.Baseline, a.Axis, by))
		}
	}
}
