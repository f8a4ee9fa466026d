package experiment_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// A talker is an attempter with no sandbox. Each attempt makes three calls, which
// take a second each, to a stand-in server whose nth reply is given.
type talker struct {
	reply func(n int) (model string, output int64)

	mu              sync.Mutex
	calls, inFlight int
	billed          int64 // tokens of output
	beside          []int // the calls in flight when each was sent
}

func (k *talker) Complete(context.Context, agent.Request) (agent.Response, error) {
	k.mu.Lock()
	k.calls++
	model, output := k.reply(k.calls)
	k.billed, k.beside = k.billed+output, append(k.beside, k.inFlight)
	k.inFlight++
	k.mu.Unlock()
	time.Sleep(time.Second)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.inFlight--
	return agent.Response{Resolved: model, Usage: schema.Some(schema.Usage{Output: output})}, nil
}

func (k *talker) Attempt(ctx context.Context, job experiment.Job, meter spend.Meter) (experiment.Result, error) {
	caller := agent.Caller{Client: k, Model: job.Model.Model, Prices: job.Prices, Meter: meter}
	row := schema.Row{Stop: schema.StopPassed, Passed: true, Usage: schema.Sum[schema.Usage]()}
	for range 3 {
		reply, calls, err := caller.Call(ctx, agent.Request{})
		if err != nil {
			return experiment.Result{}, err
		}
		row.Calls, row.Usage = append(row.Calls, calls...), schema.Sum(row.Usage, reply.Usage)
		row.Provenance.Resolved = reply.Resolved
	}
	return experiment.Result{Row: row}, nil
}

// A call may cost 5 cents, and one that ignores its limit costs 50.
func TestAServerThatIgnoresTheOutputLimit(t *testing.T) {
	for _, c := range []struct{ from, wall, most int64 }{
		{from: 1, wall: 20, most: 50}, // the one call
		{from: 1, wall: 100, most: 100},
		{from: 1, wall: 2020, most: 2020},
		{from: 100, wall: 1000, most: 1000 + 32*45},
		{from: 100, wall: 3000, most: 3000}, // there was room for those in flight
	} {
		synctest.Test(t, func(t *testing.T) {
			k := &talker{reply: func(n int) (string, int64) {
				if int64(n) < c.from {
					return "", 5
				}
				return "", 50
			}}
			got := newLab(t, 1).run(fmt.Sprint("workers = 32\nreplicates = 200\nmax_usd = ", float64(c.wall)/100, model("cheap")), k)
			t.Logf("from call %d, %d cents were billed under a wall of %d", c.from, k.billed, c.wall)
			if k.billed > c.most || k.billed < c.wall-50 || got.Spent != usd(float64(k.billed)/100) || !errors.Is(got.Stopped, spend.ErrWall) {
				t.Errorf("%+v: %d cents were billed, and the summary is %+v", c, k.billed, got)
			}
		})
	}
}

func TestOneCallIsAnsweredBeforeTheOtherWorkersStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, start := &talker{reply: func(int) (string, int64) { return "", 1 }}, time.Now()
		newLab(t, 1).run("workers = 8\nreplicates = 8"+model("cheap"), k)
		// The others start after the first call, and not after the first attempt.
		if k.beside[1] != 0 || k.beside[8] != 7 || time.Since(start) != 4*time.Second {
			t.Errorf("the calls had %v beside them, and took %v", k.beside, time.Since(start))
		}
	})
}

func TestAnAttempterThatSkipsTheMeterIsStopped(t *testing.T) {
	for name, row := range map[string]schema.Row{
		"a recorded cost": {Stop: schema.StopFailed, Cost: schema.Cost{Recorded: schema.Some(usd(10))}},
		"a list price":    {Stop: schema.StopFailed, Cost: schema.Cost{List: schema.Some(usd(10))}},
		"tokens":          {Stop: schema.StopFailed, Usage: schema.Some(schema.Usage{Output: 1000})},
		"no stop":         {Steps: schema.Some(1), Cost: schema.Cost{Gateway: schema.Some(usd(10))}},
	} {
		l, log := newLab(t, 12), &bytes.Buffer{}
		var attempts atomic.Int64
		opts := experiment.Options{Logger: slog.New(slog.NewTextHandler(log, nil))}
		opts.Attempter = attempterFunc(func(context.Context, experiment.Job, spend.Meter) (experiment.Result, error) {
			attempts.Add(1)
			return experiment.Result{Row: row}, nil
		})
		for range 2 { // a resume frees no money
			got, err := l.try(t.Context(), "workers = 32\nmax_usd = 25"+model("cheap"), opts)
			if err != nil || attempts.Load() != 2 || got.Spent != usd(20) || got.Unreserved != usd(20) || !errors.Is(got.Stopped, spend.ErrWall) {
				t.Errorf("%s: after %d attempts, got %+v and %v", name, attempts.Load(), got, err)
			}
		}
		if cost := l.ledger().Rows[0].Cost; cost.Unreserved != usd(10) || cost.Unpriced != "" || strings.Count(log.String(), "unreserved_spend") != 1 {
			t.Errorf("%s: the row has %+v, and the log is\n%s", name, cost, log)
		}
	}
}

func TestALumpSumIsARecordedCost(t *testing.T) {
	silent := attempterFunc(func(ctx context.Context, _ experiment.Job, meter spend.Meter) (experiment.Result, error) {
		settle, err := meter.Reserve(ctx, usd(1))
		if err != nil {
			return experiment.Result{}, err
		}
		return experiment.Result{Row: schema.Row{Stop: schema.StopPassed, Passed: true}}, settle(schema.Call{}, usd(0.1))
	})
	for _, a := range []experiment.Attempter{flatFee{}, silent} {
		l := newLab(t, 2)
		got := l.run(model("cheap"), a)
		if cost := l.ledger().Rows[0].Cost; cost != (schema.Cost{Recorded: schema.Some(usd(0.1))}) || !got.Unreserved.IsZero() {
			t.Errorf("the row has %+v, and the summary is %+v", cost, got)
		}
		result, err := metrics.Score(l.ledger().Rows, schema.RepairLoop(), metrics.Options{})
		if l.must(err); result.Policies[0].Unpriced != "" || !strings.Contains(result.String(), "$0.10") {
			t.Errorf("got\n%v", result)
		}
	}
}
