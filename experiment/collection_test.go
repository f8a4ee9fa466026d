package experiment_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

func TestGridOrderIsSeeded(t *testing.T) {
	order := func(seed int) (names []string) {
		p := &puppet{}
		newLab(t, 6).run(fmt.Sprint("workers = 1\nreplicates = 2\nseed = ", seed, model("cheap"), model("dear")), p)
		for _, j := range p.jobs {
			names = append(names, fmt.Sprint(j.Replicate, j.Task.Name, j.Model.Model.Name))
		}
		return names
	}
	first := order(1)
	if len(first) != 24 || slices.IsSorted(first) || !slices.Equal(first, order(1)) || slices.Equal(first, order(2)) {
		t.Errorf("got %v", first)
	}
}

func TestFaultsAreRerunABoundedNumberOfTimesAndStayOnRecord(t *testing.T) {
	l := newLab(t, 1)
	if got := l.run(model("cheap"), always(schema.StopVerifierFault)); got.Attempts != 3 || got.Finished() || got.Stopped != nil {
		t.Fatalf("got %+v", got)
	}
	if got := l.run(model("cheap"), always(schema.StopSubmissionCap)); got.Attempts != 1 || !got.Finished() {
		t.Fatalf("got %+v", got)
	}
	for i, r := range l.ledger().Rows {
		if r.Rerun != i || r.Void != "" || r.Cost.List != schema.Some(usd(0.01)) {
			t.Errorf("row %d: %+v", i, r)
		}
	}
	if got := l.run(model("cheap"), &puppet{}); got.Attempts != 0 {
		t.Error("a failure was given a second chance")
	}
}

func TestProtocolDecidesWhatIsRerun(t *testing.T) {
	for protocol, want := range map[string]int{"repair-loop": 1, "routing": 1, "rubric": 2} {
		settings := fmt.Sprintf("reruns = 1\nprotocol = %q%s", protocol, model("cheap"))
		if got := newLab(t, 1).run(settings, always(schema.StopStepCap)); got.Attempts != want {
			t.Errorf("%s: %d attempts, want %d", protocol, got.Attempts, want)
		}
	}
}

func TestAbortDrainsTheAttemptsUnderWay(t *testing.T) {
	for _, stop := range []schema.Stop{schema.StopCredentials, schema.StopQuota} {
		synctest.Test(t, func(t *testing.T) {
			l := newLab(t, 1)
			got := l.run("workers = 4\nreplicates = 20"+model("cheap"), &puppet{stop: func(j experiment.Job) schema.Stop {
				if time.Sleep(time.Second); j.Replicate == 0 {
					return stop
				}
				time.Sleep(time.Second)
				return schema.StopPassed
			}})
			if !errors.Is(got.Stopped, experiment.ErrAborted) || got.Attempts != 4 || len(l.scored()) != 3 {
				t.Errorf("%s: %+v", stop, got)
			}
		})
	}
}

func TestStartFailuresAbortAndDoNotBlockTheResume(t *testing.T) {
	l, settings := newLab(t, 8), "workers = 1"+model("cheap")
	p := &puppet{unstarted: func(experiment.Job) bool { return true }}
	if got := l.run(settings, p); !errors.Is(got.Stopped, experiment.ErrAborted) || got.Attempts != 5 {
		t.Fatalf("got %+v", got)
	}
	bad := []string{p.jobs[0].Task.Name, p.jobs[4].Task.Name}
	got := l.run(settings, &puppet{unstarted: func(j experiment.Job) bool { return slices.Contains(bad, j.Task.Name) }})
	if got.Done != 6 {
		t.Errorf("got %+v", got)
	}
}

func TestProviderLimitHoldsUpNoOtherProvider(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		now, peak := map[string]int{}, map[string]int{}
		count := func(url string, n int) {
			mu.Lock()
			defer mu.Unlock()
			for _, key := range []string{url, "all"} {
				now[key] += n
				peak[key] = max(peak[key], now[key])
			}
		}
		const slow, fast = "http://127.0.0.1:1", "http://127.0.0.1:2"
		settings := "workers = 8\nreplicates = 12" + model("cheap", `base_url = "`+slow+`"`, "concurrency = 2") +
			model("mid", `base_url = "`+slow+`/"`) + model("dear", `base_url = "`+fast+`"`)
		start := time.Now()
		newLab(t, 1).run(settings, &puppet{stop: func(j experiment.Job) schema.Stop {
			count(j.Model.BaseURL[:len(slow)], 1)
			defer count(j.Model.BaseURL[:len(slow)], -1)
			time.Sleep(time.Second)
			return schema.StopPassed
		}})
		// 24 attempts two at a time take 12 s, and the other 12 delay them 2 s at most.
		if peak[slow] != 2 || peak["all"] != 8 || time.Since(start) > 14*time.Second {
			t.Errorf("peaks %v after %v", peak, time.Since(start))
		}
	})
}

func TestLostAttemptIsChargedItsReservation(t *testing.T) {
	l, lost := newLab(t, 1), false
	got := l.run("max_usd = 1\n[limits]\nsteps = 4"+model("cheap"), attempterFunc(func(ctx context.Context, j experiment.Job, m spend.Meter) (experiment.Result, error) {
		if lost {
			return (&puppet{}).Attempt(ctx, j, m)
		}
		lost = true
		_, err := m.Reserve(ctx, j.Worst.Or(schema.USD{}))
		return experiment.Result{}, errors.Join(err, errors.New("the worker went away"))
	}))
	rows := l.ledger().Rows
	if !got.Finished() || got.Spent != usd(0.21) || got.Unsettled != usd(0.2) || len(rows) != 2 {
		t.Fatalf("got %+v", got)
	}
	if r := rows[0]; r.Stop != schema.StopHarnessFault || r.Cost.Unsettled != usd(0.2) || r.Detail != "the worker went away" {
		t.Errorf("got %+v", r)
	}
}

func TestRowIsOnDiskBeforeItIsAnnounced(t *testing.T) {
	l := newLab(t, 5)
	_, err := l.try(t.Context(), model("cheap"), experiment.Options{Attempter: &puppet{}, Progress: func(s experiment.Summary) {
		if n := len(l.scored()); n < s.Done {
			t.Errorf("%d announced, %d stored", s.Done, n)
		}
	}})
	l.must(err)
}

func TestUnwritableFolderStopsTheRunAndKeepsThePaidRow(t *testing.T) {
	l := newLab(t, 5)
	got := l.run("workers = 1"+model("cheap"), &puppet{stop: func(experiment.Job) schema.Stop {
		_ = os.Remove(filepath.Join(l.out, "trajectories"))
		return schema.StopPassed
	}})
	if wantError(t, got.Stopped, "no more calls"); got.Spent != usd(0.01) || len(l.scored()) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestPhasesShareOneWall(t *testing.T) {
	l := newLab(t, 1)
	run, err := experiment.Open(t.Context(), l.plan("max_usd = 0.06"+model("cheap")), l.out, experiment.Options{Attempter: &puppet{}})
	l.must(err)
	defer run.Close()
	for i, phase := range []string{"pilot", "pilot", "confirm", "extend"} {
		cell := experiment.Cell{Task: "t0", Policy: "cheap", Phase: phase, Cohort: "a", Limits: schema.Limits{Steps: len(phase)}, Pressure: "low"}
		got, err := run.Cells(t.Context(), []experiment.Cell{cell})
		if err != nil || got.Finished() != (i < 3) || got.Spent != usd([]float64{0.01, 0.01, 0.02, 0.02}[i]) {
			t.Errorf("phase %d: %+v, %v", i, got, err)
		}
	}
	if r := l.ledger().Rows[1]; r.Phase != "confirm" || r.Cohort != "a" || r.Limits.Steps != 7 || r.Task.Pressure != "low" {
		t.Errorf("got %+v", r)
	}
	for want, cells := range map[string][]experiment.Cell{
		`no task "t9"`:  {{Task: "t9", Policy: "cheap"}},
		`no policy "x"`: {{Task: "t0", Policy: "x"}},
		"listed twice":  {{Task: "t0", Policy: "cheap"}, {Task: "t0", Policy: "cheap"}},
	} {
		_, err := run.Cells(t.Context(), cells)
		wantError(t, err, want)
	}
}

func TestProvenance(t *testing.T) {
	l := newLab(t, 1)
	l.run(model("cheap")+model("free")+model("mid", `base_url = "http://127.0.0.1:1"`)+model("dear", `billing = "free"`), &puppet{})
	want := map[string]string{"cheap": "paid paid hosted", "free": "free free hosted", "mid": "paid  local", "dear": "free free hosted"}
	for _, r := range l.ledger().Rows {
		p := r.Provenance
		if got := fmt.Sprintf("%s %s %s", p.Billing, p.Channel, p.Serving); got != want[r.Policy] || p.Runner != "assay" || p.LatencySource == "" {
			t.Errorf("%s: %+v", r.Policy, p)
		}
	}
}

func TestPaidAttemptsThatAllEndInFaultsAbortTheRun(t *testing.T) {
	settings := "workers = 1\nreplicates = 10" + model("cheap")
	// Five cells, each tried three times, of a possible hundred.
	got := newLab(t, 10).run(settings, always(schema.StopVerifierFault))
	if wantError(t, got.Stopped, "the last could not be graded"); !errors.Is(got.Stopped, experiment.ErrAborted) || got.Spent != usd(0.15) {
		t.Errorf("got %+v", got)
	}

	// On a resume, all that is left is the ten cells of one bad task.
	l, oneBad := newLab(t, 4), &puppet{stop: func(j experiment.Job) schema.Stop {
		if j.Task.Name == "t0" {
			return schema.StopVerifierFault
		}
		return schema.StopPassed
	}}
	for range 2 {
		if got := l.run(settings, oneBad); got.Stopped != nil || got.Done != 30 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestFreeTierIsBilledOnlyIfTheProviderSaysSo(t *testing.T) {
	for gateway, channel := range map[schema.Opt[schema.USD]]schema.Billing{{}: schema.BillingFree, schema.Some(usd(0.02)): schema.BillingPaid} {
		l := newLab(t, 1)
		got := l.run(model("cheap", `billing = "free"`), attempterFunc(func(ctx context.Context, j experiment.Job, m spend.Meter) (experiment.Result, error) {
			result, err := (&puppet{}).Attempt(ctx, j, m)
			result.Row.Cost.Gateway = gateway
			return result, err
		}))
		r := l.ledger().Rows[0]
		flagged := slices.ContainsFunc(schema.Check([]schema.Row{r}), func(f *schema.Fault) bool { return f.Kind == schema.FaultFreeBilled })
		if r.Provenance.Channel != channel || flagged != gateway.OK() || r.Cost.List != schema.Some(usd(0.01)) || got.Spent != usd(0.01) {
			t.Errorf("charged %v: the channel is %q, the cost %+v, and flagged is %t", gateway, r.Provenance.Channel, r.Cost, flagged)
		}
	}
}

func TestFeeOfAnAttemptThatLeftNoRowIsOnRecord(t *testing.T) {
	l := newLab(t, 1)
	got := l.run("reruns = 0"+model("cheap"), attempterFunc(func(ctx context.Context, j experiment.Job, m spend.Meter) (experiment.Result, error) {
		_, err := flatFee{}.Attempt(ctx, j, m)
		return experiment.Result{}, errors.Join(err, errors.New("the agent crashed"))
	}))
	if cost := l.ledger().Rows[0].Cost; got.Spent != usd(0.1) || cost.Unsettled != usd(0.1) {
		t.Errorf("the wall counts %v, and the row %+v", got.Spent, cost)
	}
}

func TestFreeTierStaysFreeInARebuiltRow(t *testing.T) {
	l, settings := newLab(t, 1), model("cheap", `billing = "free"`)
	l.run(settings, &puppet{})
	l.must(os.Remove(filepath.Join(l.out, "ledger.jsonl")))
	l.run(settings, &puppet{})
	if r := l.ledger().Rows[0]; r.Stop != schema.StopInterrupted || r.Cost.Recorded != schema.Some(usd(0)) || r.Cost.List != schema.Some(usd(0.01)) {
		t.Errorf("got %s and %+v", r.Stop, r.Cost)
	}
}
