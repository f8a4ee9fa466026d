// Package attemptertest holds an [experiment.Attempter] to its contract, on which the
// spend wall and the ledger rest.
package attemptertest

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

// Config describes the attempter under test. Every field is required.
type Config struct {
	Attempter experiment.Attempter

	// Experiment is a small grid that the attempter can finish, at a cost above zero.
	// The suite runs it several times, so use stand-ins or a loopback provider.
	Experiment experiment.Config
}

// Run runs the suite as subtests of t.
func Run(t *testing.T, c Config) {
	t.Run("ReservesAllThatItSpends", c.reserves)
	t.Run("StopsAtTheWall", c.stopsAtTheWall)
	t.Run("StopsWithItsContext", c.stopsWithItsContext)
}

type attempt func(context.Context, experiment.Job, spend.Meter) (experiment.Result, error)

// A watched attempter has each attempt go through a function of the suite's.
type watched struct {
	experiment.Attempter
	through attempt
}

func (w watched) Attempt(ctx context.Context, job experiment.Job, meter spend.Meter) (experiment.Result, error) {
	return w.through(ctx, job, meter)
}

func (w watched) Prepare(ctx context.Context, p experiment.Preparation) (map[string]string, error) {
	if preparer, ok := w.Attempter.(experiment.Preparer); ok {
		return preparer.Prepare(ctx, p)
	}
	return nil, nil
}

// collect runs the experiment, with several attempts at once.
func (c Config) collect(t *testing.T, through attempt) (experiment.Summary, []schema.Row) {
	t.Helper()
	c.Experiment.Workers, c.Experiment.Reruns = max(c.Experiment.Workers, 4), new(0)
	plan, err := experiment.NewPlan(c.Experiment)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	run, err := experiment.Open(t.Context(), plan, dir, experiment.Options{Attempter: watched{c.Attempter, through}})
	if err != nil {
		t.Fatal(err)
	}
	summary, err := run.Collect(t.Context())
	contents, errRead := ledger.Read(dir)
	if err := errors.Join(err, errRead, run.Close()); err != nil {
		t.Fatal(err)
	}
	return summary, contents.Rows
}

// A countingMeter knows how many of its reservations are open.
type countingMeter struct {
	spend.Meter
	open *atomic.Int64
}

func (m countingMeter) Reserve(ctx context.Context, worst schema.USD) (spend.Settle, error) {
	settle, err := m.Meter.Reserve(ctx, worst)
	if err != nil {
		return nil, err
	}
	m.open.Add(1)
	return func(call schema.Call, charge schema.USD) error {
		m.open.Add(-1)
		return settle(call, charge)
	}, nil
}

func (c Config) reserves(t *testing.T) {
	summary, rows := c.collect(t, func(ctx context.Context, job experiment.Job, meter spend.Meter) (experiment.Result, error) {
		counted := countingMeter{meter, new(atomic.Int64)}
		result, err := c.Attempter.Attempt(ctx, job, counted)
		if open := counted.open.Load(); open != 0 {
			t.Errorf("on %q its reservations outnumber its settlements by %d: settle each once", job.Task.Name, open)
		}
		if result.Trajectory != nil && !json.Valid(result.Trajectory) {
			t.Errorf("on %q its trajectory is not JSON", job.Task.Name)
		}
		return result, err
	})
	if summary.Spent.IsZero() || !summary.Unreserved.IsZero() {
		t.Errorf("it spent %v, and %v of that with no reservation", summary.Spent, summary.Unreserved)
	}
	for _, row := range rows {
		if !schema.RepairLoop().Outcome(row).Scored() || row.Passed != (row.Stop == schema.StopPassed) {
			t.Errorf("on %q it stopped with %q, and Passed is %v: %s", row.Task.Name, row.Stop, row.Passed, row.Detail)
		}
	}
}

func (c Config) stopsAtTheWall(t *testing.T) {
	c.Experiment.MaxUSD = new(1e-9)
	summary, rows := c.collect(t, c.Attempter.Attempt)
	if !summary.Spent.IsZero() || len(rows) == 0 {
		t.Errorf("with no money, it made %d rows and spent %v", len(rows), summary.Spent)
	}
	for _, row := range rows {
		if row.Stop != schema.StopSpendWall {
			t.Errorf("when the meter refused, it stopped with %q: return the meter's error, or %q", row.Stop, schema.StopSpendWall)
		}
	}
}

func (c Config) stopsWithItsContext(t *testing.T) {
	summary, _ := c.collect(t, func(ctx context.Context, job experiment.Job, meter spend.Meter) (experiment.Result, error) {
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		return c.Attempter.Attempt(ctx, job, meter)
	})
	if summary.Done > 0 {
		t.Errorf("%d attempts whose context had ended count as results: return the context's error", summary.Done)
	}
}
