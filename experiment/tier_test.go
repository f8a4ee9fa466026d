package experiment_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// longPrompt is a model that counts so many tokens in any prompt.
type longPrompt int64

func (n longPrompt) Complete(context.Context, agent.Request) (agent.Response, error) {
	return agent.Response{Usage: schema.Some(schema.Usage{Input: int64(n), Output: 5})}, nil
}

func (n longPrompt) Attempt(ctx context.Context, job experiment.Job, meter spend.Meter) (experiment.Result, error) {
	reply, calls, err := agent.Caller{Client: n, Model: job.Model.Model, Prices: job.Prices, Meter: meter}.Call(ctx, agent.Request{})
	if err != nil {
		return experiment.Result{}, err
	}
	return experiment.Result{Row: schema.Row{Stop: schema.StopPassed, Passed: true, Calls: calls, Usage: reply.Usage}}, nil
}

func TestLongPromptsAreReservedAndSettledAtTheirTier(t *testing.T) {
	// An empty request is bounded by its framing alone. A call costs 5 cents up to
	// the threshold, and 50 above it.
	const bound = 1024
	for _, c := range []struct {
		threshold, prompt int64
		limit, spent      float64
	}{
		{threshold: bound, prompt: bound, limit: 0.45, spent: 0.05},
		{threshold: bound - 1, prompt: bound, limit: 0.45, spent: 0}, // never sent
		{threshold: bound - 1, prompt: bound, limit: 0.5, spent: 0.5},
		{threshold: bound - 1, prompt: bound - 1, limit: 0.5, spent: 0.05},
	} {
		l := newLab(t, 1)
		l.write("prices.json", fmt.Sprintf(`{"version": 1, "date": "2026-01-01", "models": {"cheap": {"input": 0, "output": 10000,
			"tiers": [{"above": %d, "input": 0, "output": 100000}]}}}`, c.threshold))
		got := l.run(fmt.Sprint("max_usd = ", c.limit, model("cheap")), longPrompt(c.prompt))
		listed := l.ledger().Rows[0].Cost.List
		if got.Spent != usd(c.spent) || listed != schema.Some(got.Spent) || errors.Is(got.Stopped, spend.ErrWall) != (c.spent == 0) {
			t.Errorf("%+v: got %+v, and the row costs %v", c, got, listed)
		}
	}
}
