package replay

import (
	"context"
	"slices"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/internal/ladders"
)

// A walker follows one strategy through tasks.
type walker struct {
	*study
	driver strategy.Driver
	whole  bool // go on past an attempt that the check is sure to accept

	steps    []step            // of the task in hand
	rejected []schema.Attempt  // its attempts, as the strategy sees them
	tried    []bool            // by column
	routes   map[[2]int]*route // the latest of each length and first column
}

// walk also reports whether the strategy chose to stop. One that fails after an attempt
// that the check is sure to accept, where no episode can go, is taken to end there.
func (w *walker) walk(ctx context.Context, r *row) (_ *route, stopped bool, _ error) {
	w.steps, w.rejected = w.steps[:0], w.rejected[:0]
	clear(w.tried)
	for sure := false; w.whole || !sure; {
		if n := len(w.steps); n > 0 {
			w.rejected = w.appendAttempt(w.rejected, r, w.steps[n-1].column)
			w.rejected[n-1].Accepted = schema.Some(false)
		}
		decision, err := w.driver.Next(ctx, w.tasks[r.task], w.rejected)
		if err != nil && (!sure || ctx.Err() != nil) {
			return nil, false, err
		}
		if decision.Model == "" {
			return w.route(decision.Overhead), err == nil, nil
		}
		column := w.columns[decision.Model]
		w.steps, w.tried[column] = append(w.steps, step{column, decision.Overhead, w.tried[column]}), true
		sure = sure || r.results[column].Accepted == 1
	}
	return w.route(schema.USD{}), false, nil
}

// route returns that of the steps in hand, which other tasks may share.
func (w *walker) route(stopping schema.USD) *route {
	key := [2]int{len(w.steps)}
	if len(w.steps) > 0 {
		key[1] = w.steps[0].column
	}
	r := w.routes[key]
	if r == nil || r.stopping != stopping || !slices.Equal(r.steps, w.steps) {
		r = &route{slices.Clone(w.steps), stopping}
		w.routes[key] = r
	}
	return r
}

// play walks the tasks of some rows. Unless whole is set, a path may stop at any attempt
// from the first that the check is sure to accept.
func (s *study) play(ctx context.Context, driver strategy.Driver, rows []row, whole bool) ([]path, error) {
	// A decision costs as much as all the attempts before it, and a price cascade may make
	// hundreds. So one task's route serves the next, if it can and goes far enough.
	sameOnEveryTask := false
	switch driver.Strategy.(type) {
	case strategy.Ladder, strategy.Cheapest, strategy.Frontier:
		sameOnEveryTask = true
	}
	whole = whole || !s.check.Cost.IsZero() // which attempt is the last decides which are checked
	w := walker{study: s, driver: driver, whole: whole, tried: make([]bool, len(s.columns)), routes: map[[2]int]*route{}}
	paths := make([]path, len(rows))
	var latest *route
	var stopped bool
	for i := range rows {
		serves := sameOnEveryTask && (stopped || !whole && latest != nil && latest.sureOn(&rows[i]))
		if !serves {
			var err error
			if latest, stopped, err = w.walk(ctx, &rows[i]); err != nil {
				return nil, err
			}
		}
		paths[i] = path{&rows[i], latest}
	}
	return paths, nil
}

func (r *route) sureOn(task *row) bool {
	return slices.ContainsFunc(r.steps, func(s step) bool { return task.results[s.column].Accepted == 1 })
}

// once returns the paths of a single attempt on each scored task, in the column that pick gives.
func (s *study) once(rows []row, pick func([]ladders.Cell) int) []path {
	paths, routes := make([]path, len(s.scored)), s.singleRoutes()
	for at, t := range s.scored {
		paths[at] = path{&rows[t], &routes[pick(rows[t].results)]}
	}
	return paths
}

// singleRoutes returns, by column, the route of one attempt.
func (s *study) singleRoutes() []route {
	routes := make([]route, len(s.columns))
	for column := range routes {
		routes[column].steps = []step{{column: column}}
	}
	return routes
}
