package experiment_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier/audit"
)

const onHost = "\n[sandbox]\nimages = { \"debian:12-slim\" = \"host\" }\n"

// runLocal runs the experiment in real sandboxes.
func (l *lab) runLocal(ctx context.Context, settings string) experiment.Summary {
	l.Helper()
	summary, err := l.try(ctx, settings, localOptions(l))
	l.must(err)
	return summary
}

func (l *lab) recordedUsage() (total schema.Usage) {
	for _, r := range l.ledger().Rows {
		total = total.Add(r.Usage.Or(schema.Usage{}))
	}
	return total
}

// crowd is how many attempts run at once.
func crowd() int {
	if testing.Short() {
		return 4
	}
	return 64
}

func TestSixtyFourWorkersNeverPassTheWall(t *testing.T) {
	l := newLab(t, 1)
	// Every call costs its whole worst case, and many are in flight together.
	p := newProvider(t, func(ctx context.Context, q question) answer {
		a := solve(ctx, q)
		a.Usage.Output = 5
		return a
	}, func(context.Context) { time.Sleep(50 * time.Millisecond) })
	// There is money for five calls of 5 cents for every four workers, and 2 cents over.
	cents := crowd() / 4 * 25
	got := l.runLocal(t.Context(), fmt.Sprintf("workers = %d\nreplicates = 200\npreflight = false\nmax_usd = %de-2", crowd(), cents+2)+onHost+model("cheap", p.at()))
	if want := usd(0.01).Scale(float64(cents)); p.cents() != want || got.Spent != want || !errors.Is(got.Stopped, spend.ErrWall) || l.recordedUsage() != p.usage() {
		t.Errorf("the provider billed %v: %+v", p.cents(), got)
	}
	for _, r := range l.ledger().Rows {
		if r.Stop != schema.StopPassed && r.Stop != schema.StopSpendWall {
			t.Errorf("an attempt ended with %s: %s", r.Stop, r.Detail)
		}
	}
}

func TestRunWithOneReservationToSpareFinishes(t *testing.T) {
	l := newLab(t, 1)
	p := newProvider(t, solve, nil)
	// An attempt costs 2 cents and a reservation is 5, so they cannot all hold one.
	n := crowd()
	got := l.runLocal(t.Context(), fmt.Sprintf("workers = %d\nreplicates = %[1]d\npreflight = false\nmax_usd = %de-2", n, 2*n+5)+onHost+model("cheap", p.at()))
	if want := usd(0.02).Scale(float64(n)); !got.Finished() || got.Attempts != n || p.cents() != want || got.Spent != want {
		t.Errorf("the provider billed %v: %+v", p.cents(), got)
	}
	r := l.ledger().Rows[0]
	if r.Sandbox.Kind != "namespace" || r.Task.Image.IsZero() || !strings.Contains(string(l.read(r.Diff)), "b/done") || !strings.Contains(string(l.read(r.Trajectory)), "ATIF") {
		t.Errorf("got %+v", r)
	}
}

func TestArtifactsAreKeptOnRequest(t *testing.T) {
	l := newLab(t, 1)
	l.write("tasks/t0/task.toml", `artifacts = [{ source = "/app/done", destination = "results/done" }]`)
	settings := "preflight = false" + onHost + model("cheap", newProvider(t, solve, nil).at())
	l.runLocal(t.Context(), settings)
	l.runLocal(t.Context(), "keep_artifacts = true\nreplicates = 2\n"+settings)
	kept, err := os.ReadDir(l.out + "/artifacts")
	l.must(err)
	if name := l.ledger().Rows[1].ID + ".tar"; len(kept) != 1 || !strings.Contains(string(l.read("artifacts/"+name)), "results/done") {
		t.Errorf("kept %v, want %s with the file", kept, name)
	}
}

func TestBrokenTasksAreLeftOutBeforeAnyCall(t *testing.T) {
	l := newLab(t, 3)
	l.write("tasks/t1/solution/solve.sh", "true\n")
	l.write("tasks/t2/tests/test.sh", "echo 1 > /logs/verifier/reward.txt\n")
	p := newProvider(t, solve, nil)
	got := l.runLocal(t.Context(), onHost+model("cheap", p.at()))
	if !got.Finished() || len(got.Broken) != 2 || got.Broken["t1"] == "" || p.cents() != usd(0.02) || !strings.Contains(string(l.read("run.log")), "left out") {
		t.Errorf("got %+v", got)
	}

	l = newLab(t, 2)
	for _, name := range []string{"t0", "t1"} {
		l.write("tasks/"+name+"/tests/test.sh", "absent-downloader; echo 0 > /logs/verifier/reward.txt\n")
	}
	if _, err := l.try(t.Context(), onHost+model("cheap", p.at()), localOptions(l)); !errors.Is(err, audit.ErrHarness) || p.cents() != usd(0.02) {
		t.Errorf("got %v", err)
	}
}

// Tests that download their tools would otherwise fail every model of an offline run.
func TestTasksAreCheckedUnderTheRunsNetworkPolicy(t *testing.T) {
	for network, broken := range map[bool]int{false: 1, true: 0} {
		l := newLab(t, 2)
		p := newProvider(t, solve, nil)
		download := ": </dev/tcp/" + strings.Replace(p.Listener.Addr().String(), ":", "/", 1)
		l.write("tasks/t1/tests/test.sh", "if ("+download+") && [ -e done ]; then echo 1; else echo 0; fi >/logs/verifier/reward.txt\n")
		got := l.runLocal(t.Context(), onHost+fmt.Sprintf("network = %t\n", network)+model("cheap", p.at()))
		if !got.Finished() || len(got.Broken) != broken || got.Attempts != 2-broken {
			t.Errorf("with network = %t: %+v", network, got)
		}
	}
}

func TestMissingKeyOrAdapterIsFoundFirst(t *testing.T) {
	l := newLab(t, 1)
	t.Setenv("LAB_KEY", "")
	_, err := l.try(t.Context(), onHost+model("cheap", `api_key_env = "LAB_KEY"`)+strings.Replace(model("dear"), "openai-chat", "acme", 1), localOptions(l))
	wantError(t, err, "models[1]: api_key_env", "LAB_KEY is not set", `models[2]: provider: "acme" is unknown`)
}

func TestInterruptionIsCleanAndResumable(t *testing.T) {
	l := newLab(t, 1)
	ctx, interrupt := context.WithCancel(t.Context())
	var calls atomic.Int32
	p := newProvider(t, solve, func(request context.Context) {
		// The second worker starts only once a call has been answered.
		if n := calls.Add(1); n > 1 && ctx.Err() == nil {
			if n == 3 {
				interrupt()
			}
			<-request.Done()
		}
	})
	settings := "workers = 2\nreplicates = 3\npreflight = false" + onHost + model("cheap", p.at())
	got := l.runLocal(ctx, settings)
	rows := l.ledger().Rows
	if !errors.Is(got.Stopped, context.Canceled) || got.Unsettled != usd(0.1) || len(rows) != 2 || rows[0].Stop != schema.StopInterrupted {
		t.Fatalf("got %+v", got)
	}
	if got := l.runLocal(t.Context(), settings); !got.Finished() || got.Spent != usd(0.17) {
		t.Errorf("got %+v", got)
	}
}

func TestTimedOutAttemptKeepsItsUsage(t *testing.T) {
	l := newLab(t, 1)
	l.write("tasks/t0/task.toml", "[agent]\ntimeout_sec = 0.3\n")
	p := newProvider(t, func(context.Context, question) answer {
		return answer{Command: "sleep 60", Usage: schema.Usage{Input: 7, Output: 2}}
	}, nil)
	got := l.runLocal(t.Context(), "reruns = 0\npreflight = false"+onHost+model("cheap", p.at()))
	if r := l.ledger().Rows[0]; r.Stop != schema.StopWallClock || got.Finished() || l.recordedUsage() != p.usage() {
		t.Errorf("got %+v", r)
	}
}

const judgedRubric = `
[[rubric.criteria]]
name = "made"
weight = 0.8
command = "test -e done"

[[rubric.criteria]]
name = "tidy"
weight = 0.2
judge = "Is it tidy?"
files = ["done"]
`

func TestJudgeIsUnderTheWallAndBookedApart(t *testing.T) {
	l := newLab(t, 1)
	l.must(os.RemoveAll(l.dir + "/tasks/t0/tests"))
	l.write("tasks/t0/task.toml", judgedRubric)
	p := newProvider(t, func(ctx context.Context, q question) answer {
		if q.Model == "dear" {
			return answer{Text: "SCORE: 1", Usage: schema.Usage{Output: 3}}
		}
		return solve(ctx, q)
	}, nil)
	_, err := loadPlan(l.experiment(model("cheap")))
	wantError(t, err, "add a [judge] table")

	settings := onHost + model("cheap", p.at()) + strings.Replace(model("dear", p.at()), "[[models]]", "[judge]", 1)
	// The attempt's 2 cents leave no room for the judge's worst case of 20.
	got := l.runLocal(t.Context(), "max_usd = 0.21"+settings)
	if r := l.ledger().Rows[0]; r.Stop != schema.StopSpendWall || got.Spent != usd(0.02) {
		t.Fatalf("got %+v", r)
	}
	got = l.runLocal(t.Context(), "max_usd = 1"+settings)
	if r := l.ledger().Rows[1]; !r.Passed || r.Cost.Judge != usd(0.12) || r.Cost.List != schema.Some(usd(0.02)) || got.Spent != usd(0.16) {
		t.Errorf("got %+v", r)
	}
	_, err = l.try(t.Context(), settings+"effort = \"low\"", localOptions(l))
	wantError(t, err, "judge.effort")
}

func TestUnpricedJudgeIsNotFree(t *testing.T) {
	l := newLab(t, 1)
	l.must(os.RemoveAll(l.dir + "/tasks/t0/tests"))
	l.write("tasks/t0/task.toml", judgedRubric)
	p := newProvider(t, func(ctx context.Context, q question) answer {
		if q.Model == "embed" { // which has no rate for cache reads
			return answer{Text: "SCORE: 1", Usage: schema.Usage{CacheRead: 300}}
		}
		return solve(ctx, q)
	}, nil)
	got := l.runLocal(t.Context(), "preflight = false"+onHost+model("cheap", p.at())+strings.Replace(model("embed", p.at()), "[[models]]", "[judge]", 1))
	if r := l.ledger().Rows[0]; !r.Passed || r.Cost.Unsettled != usd(0.03) || got.Spent != l.accounted() {
		t.Errorf("the wall counts %v, and the row %+v", got.Spent, r.Cost)
	}
}

func TestJudgeSharesItsProvidersLimit(t *testing.T) {
	l := newLab(t, 1)
	l.must(os.RemoveAll(l.dir + "/tasks/t0/tests"))
	l.write("tasks/t0/task.toml", judgedRubric)
	var calls atomic.Int32
	limited := newProvider(t, func(ctx context.Context, q question) answer {
		if calls.Add(1) > 1 {
			t.Error("two calls at once")
		}
		defer calls.Add(-1)
		if time.Sleep(100 * time.Millisecond); q.Model == "dear" {
			return answer{Text: "SCORE: 1", Usage: schema.Usage{Output: 1}}
		}
		return solve(ctx, q)
	}, nil)
	judge := strings.Replace(model("dear", limited.at()), "[[models]]", "[judge]", 1)
	models := model("cheap", limited.at(), "concurrency = 1") + model("mid", newProvider(t, solve, nil).at())
	if got := l.runLocal(t.Context(), "replicates = 3\nworkers = 6\npreflight = false"+onHost+models+judge); !got.Finished() {
		t.Errorf("got %+v", got)
	}
}
