package strategy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay-eval/assay/schema"
)

// A [Driver] wraps these errors when a strategy misbehaves.
var (
	ErrUnknownModel = errors.New("unknown model")
	ErrNeverStops   = errors.New("the strategy does not stop")
)

// minAttemptLimit is the least that Driver.MaxAttempts defaults to.
const minAttemptLimit = 32

// Driver walks a strategy through one task at a time. Replay and live runs both
// use it, so they ask the strategy the same questions.
type Driver struct {
	Name     string // of the strategy, for episodes and errors
	Strategy Strategy
	Models   []string // the candidates, cheapest first

	// MaxAttempts is the most attempts that a strategy may ask for on one task.
	// The default is four for each model, and at least 32.
	MaxAttempts int
}

// Run asks the strategy for a model and calls attempt with it, until an attempt
// is accepted or the strategy stops. Attempt runs the model and checks its work,
// or looks the result up; Run fills in the result's Model. An attempt with no
// Accepted is accepted if it passed.
//
// An error names the strategy and the task, and wraps its cause. The episode
// then still holds all that was paid for: the overhead, the earlier attempts, and
// the one that went wrong if it came with a cost or usage. That one has no
// outcome, so do not score such an episode.
//
// Run leaves the episode's CacheAware cost, which a gate needs, to the caller. If
// the attempts' costs are as billed, it is [schema.Episode.Cost].
func (d Driver) Run(ctx context.Context, task Task, attempt func(ctx context.Context, model string) (schema.Attempt, error)) (schema.Episode, error) {
	episode := schema.Episode{Task: task.Name, Strategy: d.Name, Attempts: []schema.Attempt{}}
	for !episode.Accepted() {
		decision, err := d.Next(ctx, task, episode.Attempts)
		episode.Overhead = episode.Overhead.Add(decision.Overhead)
		if err != nil || decision.Model == "" {
			return episode, err
		}
		result, err := attempt(ctx, decision.Model)
		result.Model = decision.Model
		if err != nil {
			result.Passed, result.Accepted = false, schema.Opt[bool]{}
		}
		if err == nil || result.Cost.OK() || result.Usage.OK() {
			episode.Attempts = append(episode.Attempts, result)
		}
		if err != nil {
			return episode, d.wrap(task, fmt.Errorf("model %q: %w", decision.Model, err))
		}
	}
	return episode, nil
}

// Next is one step of [Driver.Run], for a router whose attempts run elsewhere.
// It stops once an attempt is accepted, and otherwise returns the strategy's
// decision after checking it.
func (d Driver) Next(ctx context.Context, task Task, attempts []schema.Attempt) (Decision, error) {
	switch {
	case d.Strategy == nil:
		return Decision{}, d.wrap(task, errors.New("the strategy is nil"))
	case len(d.Models) == 0:
		return Decision{}, d.wrap(task, errNoModels)
	case ctx.Err() != nil:
		return Decision{}, d.wrap(task, context.Cause(ctx))
	case schema.Episode{Attempts: attempts}.Accepted():
		return Decision{Reason: "the task is solved"}, nil
	}
	decision, err := d.Strategy.Next(ctx, d.request(task, attempts))
	if err == nil {
		err = d.check(decision, len(attempts))
	}
	if err != nil {
		return Decision{Overhead: schema.Nanos(max(decision.Overhead.Nanos(), 0))}, d.wrap(task, err)
	}
	return decision, nil
}

// request copies what it hands over, so that a strategy that sorts its models
// cannot change what the next one sees.
func (d Driver) request(task Task, attempts []schema.Attempt) Request {
	task.Labels = maps.Clone(task.Labels)
	req := Request{Task: task, Models: slices.Clone(d.Models), Attempts: slices.Clone(attempts)}
	for i, a := range attempts {
		req.Attempts[i] = a.ForStrategy()
	}
	return req
}

func (d Driver) check(decision Decision, made int) error {
	limit := d.MaxAttempts
	if limit <= 0 {
		limit = max(4*len(d.Models), minAttemptLimit)
	}
	switch {
	case decision.Overhead.Nanos() < 0:
		return fmt.Errorf("the decision's overhead, %v, is negative", decision.Overhead)
	case decision.Model == "":
		return nil
	case !slices.Contains(d.Models, decision.Model):
		return unknownModel(decision.Model, d.Models)
	case made >= limit:
		return fmt.Errorf("%w: it asked for another attempt after %d; return a Decision with no model, or raise MaxAttempts", ErrNeverStops, made)
	}
	return nil
}

func (d Driver) wrap(task Task, err error) error {
	return fmt.Errorf("strategy %q on task %q: %w", d.Name, task.Name, err)
}

func unknownModel(model string, candidates []string) error {
	return fmt.Errorf("%w %q: the candidates are %s", ErrUnknownModel, model, strings.Join(candidates, ", "))
}
