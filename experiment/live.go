package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
	"github.com/assay-eval/assay/strategy"
)

// livePhase is the phase of the rows that a strategy asked for. Their cohort is
// the strategy's name and the attempt's place in its episode.
const livePhase = "live"

func liveCohort(strategy string, place int) string { return fmt.Sprintf("%s/%d", strategy, place) }

// chosenBy reports whether the strategy asked for the row.
func chosenBy(row *schema.Row, strategy string) bool {
	return row.Phase == livePhase && row.Cohort[:max(strings.LastIndexByte(row.Cohort, '/'), 0)] == strategy
}

// A learner is a strategy that improves with what it has paid for.
type learner interface {
	Learn(strategy.Task, schema.Attempt)
}

// errUnfilled ends an episode whose attempt has no result yet.
var errUnfilled = errors.New("the attempt has no result")

// Route is [Run.Collect] for a live strategy. It adds an episode to the ledger
// for each replicate of each task that has none under the driver's name. The
// driver's models are policies' names, and by default all of them, cheapest first.
//
// An episode that was cut short keeps the attempts that it has paid for, and the
// strategy chooses the rest. A name that has rows cannot be given other models. A
// strategy that pays for its decisions should do so through [Run.Meter].
func (r *Run) Route(ctx context.Context, d strategy.Driver) (Summary, error) {
	return r.route(ctx, router{Driver: d})
}

func (r *Run) route(ctx context.Context, d router) (Summary, error) {
	if len(d.Models) == 0 {
		d.Models = r.plan.cheapestFirst()
	}
	if err := r.plan.checkDriver(d.Driver); err != nil {
		return Summary{}, err
	}
	return r.collect(ctx, r.plan.scope(Live, d), func(c *collection) { c.episodes(ctx, d) })
}

// finished reads the folder's episodes.
func (r *Run) finished() ([]schema.Episode, error) {
	contents, err := ledger.Read(r.dir)
	return contents.Episodes, err
}

func (p *Plan) checkDriver(d strategy.Driver) error {
	if d.Name == "" || d.Strategy == nil {
		return errors.New("a live run needs a strategy and its name")
	}
	for _, name := range d.Models {
		if p.policies[name] == nil {
			return fmt.Errorf("strategy %q chooses among %q, and no [[models]] block has the name %q", d.Name, d.Models, name)
		}
	}
	return nil
}

func (c *collection) episodes(ctx context.Context, d router) {
	episodes, err := c.finished()
	c.halt(err)
	ended := map[cellKey]bool{}
	for _, e := range episodes {
		if e.Strategy == d.Name && c.plan.tasks[e.Task] != nil {
			ended[Cell{Task: e.Task, Replicate: e.Replicate}.key()] = true
			c.teach(d, e)
		}
	}
	draws := c.plan.draws(c.Tasks(), c.plan.config.Replicates)
	planned := len(draws)
	draws = slices.DeleteFunc(draws, func(cell Cell) bool { return ended[cell.key()] })
	c.begin(planned, len(draws), func() workLeft {
		left, err := c.plan.leftLive(c.book, d, draws)
		left.unknown = left.unknown || err != nil // the episode itself reports the error
		return left
	})

	each(ctx, c, c.plan.config.Workers, draws, func(cell Cell) {
		switch err := c.episode(ctx, d, cell); {
		case err == nil:
			c.done()
		case errors.Is(err, errUnfilled):
		case errors.Is(err, spend.ErrWall):
			c.halt(err)
		case !c.halted(ctx):
			c.halt(fmt.Errorf("%w: %w", ErrAborted, err))
		}
	})
}

// episode walks the strategy through one replicate of one task, and records it.
func (c *collection) episode(ctx context.Context, d router, cell Cell) error {
	if c.halted(ctx) {
		return errUnfilled
	}
	made, tried := 0, map[string]uint64{}
	cell.Phase, cell.Labels = livePhase, d.labels()
	e, err := c.resumed(d.Driver, cell).Run(ctx, c.plan.routed(cell.Task), func(ctx context.Context, model string) (schema.Attempt, error) {
		made++
		cell.Policy, cell.Cohort = model, liveCohort(d.Name, made)
		cell.tried = tried[model]
		tried[model]++
		row, ok := c.fill(ctx, cell)
		if !ok {
			return schema.Attempt{}, errUnfilled
		}
		return asAttempt(row), nil
	})
	if err != nil {
		return err
	}
	// What was billed has the cache's effect in it already.
	e.Replicate, e.CacheAware = cell.Replicate, e.Cost()
	if err := c.ledger.AppendEpisode(e); err != nil {
		c.wall.Shut(fmt.Errorf("an episode cannot be recorded, so no more calls are made: %w", err))
		return err
	}
	c.teach(d, e)
	return nil
}

// resumed holds the strategy to the attempts that it has paid for in the cell's
// episode. One that draws lots, or has learnt since, could otherwise choose again,
// and leave a failure and its cost out of its episode.
func (c *collection) resumed(d strategy.Driver, cell Cell) strategy.Driver {
	free := d.Strategy
	d.Strategy = strategy.Func(func(ctx context.Context, req strategy.Request) (strategy.Decision, error) {
		decision, err := free.Next(ctx, req) // asked even so, for what deciding costs
		cell.Cohort = liveCohort(d.Name, len(req.Attempts)+1)
		for _, cell.Policy = range d.Models {
			if _, paid := c.book.filled(cell); paid {
				decision.Model = cell.Policy
				break
			}
		}
		return decision, err
	})
	return d
}

func (c *collection) teach(d router, e schema.Episode) {
	if l, ok := d.Strategy.(learner); ok {
		for _, attempt := range e.Attempts {
			l.Learn(c.plan.routed(e.Task), attempt.ForStrategy())
		}
	}
}

// routed returns what a strategy may know of a task.
func (p *Plan) routed(name string) strategy.Task {
	t := p.tasks[name]
	labels := map[string]string{}
	for key, value := range t.Metadata {
		if text, ok := value.(string); ok {
			labels[key] = text
		}
	}
	if pressure := cmp.Or(p.terms[name].Pressure, labels["pressure"]); pressure != "" {
		labels["pressure"] = pressure
	}
	return strategy.Task{Name: name, Text: t.Instruction, Labels: labels}
}
