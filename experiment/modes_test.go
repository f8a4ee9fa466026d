package experiment_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

// graded passes cheap on t0, mid on t1 too, dear on t2 too and none on t3, and so
// on round. Attempts end in no fixed order.
func graded() *puppet {
	return &puppet{stop: func(j experiment.Job) schema.Stop {
		time.Sleep(rand.N(2 * time.Millisecond))
		var n int
		_, _ = fmt.Sscanf(j.Task.Name, "t%d", &n)
		if map[string]int{"cheap": 0, "mid": 1, "dear": 2}[j.Model.Model.Name] >= n%4 {
			return schema.StopPassed
		}
		return schema.StopSubmissionCap
	}}
}

var threeModels = "\n[limits]\nsteps = 1" + model("dear") + model("cheap") + model("mid")

const (
	ladder  = "\n[collect]\nmode = \"ladder\"\n"
	cascade = "\n[collect]\nmode = \"live\"\nstrategy = \"price-cascade\"\n"
)

func TestLadderStopsAtTheFirstPass(t *testing.T) {
	l := newLab(t, 4)
	got := l.run(ladder+threeModels, graded())
	want := []string{"t0 cheap 0", "t1 cheap 0", "t1 mid 0", "t2 cheap 0", "t2 dear 0", "t2 mid 0", "t3 cheap 0", "t3 dear 0", "t3 mid 0"}
	if diff := cmp.Diff(want, l.scored()); diff != "" || !got.Finished() || got.Spent != usd(0.18) {
		t.Errorf("got %+v\n%s", got, diff)
	}
	if got := l.run(threeModels, graded()); got.Attempts != 3 {
		t.Errorf("the grid took %d attempts to fill the ladder's three gaps", got.Attempts)
	}
}

func TestLadderCollectsTheSameCellsWithAnyWorkers(t *testing.T) {
	// A whole climb could cost 35 cents. Only the last wall lets every one start.
	limits := []float64{0.6, 0.34, 1.1, 9}
	if testing.Short() {
		limits = limits[:1]
	}
	for _, limit := range limits {
		var first []string
		for _, workers := range []int{1, 16} {
			l := newLab(t, 12)
			got := l.run(fmt.Sprint("replicates = 2\nworkers = ", workers, "\nmax_usd = ", limit, ladder, "full = 0.25", threeModels), graded())
			if got.Finished() != (limit == 9) || errors.Is(got.Stopped, spend.ErrWall) == got.Finished() || usd(limit).Less(got.Spent) {
				t.Errorf("$%v, %d workers: %+v", limit, workers, got)
			}
			if len(l.scored()) != got.Attempts || (got.Attempts == 0) != (limit == 0.34) {
				t.Errorf("$%v, %d workers: %d of %d attempts count", limit, workers, len(l.scored()), got.Attempts)
			}
			if workers == 1 {
				first = l.scored()
			} else if diff := cmp.Diff(first, l.scored()); diff != "" {
				t.Errorf("$%v:\n%s", limit, diff)
			}
		}
	}
}

func TestLadderMeasuresASubsetInFull(t *testing.T) {
	l := newLab(t, 10)
	l.run(ladder+"full = 0.3"+threeModels, &puppet{})
	counts := map[string]int{}
	for _, r := range l.ledger().Rows {
		counts[r.Labels["collection"]]++
	}
	if counts["ladder-full"] != 9 || counts["ladder"] != 7 {
		t.Errorf("got %v", counts)
	}
}

func TestLadderDoesNotClimbPastAFault(t *testing.T) {
	l := newLab(t, 1)
	if got := l.run("reruns = 0"+ladder+threeModels, always(schema.StopProviderFault)); got.Attempts != 1 || got.Finished() {
		t.Errorf("got %+v", got)
	}
}

func TestLiveStrategyYieldsEpisodesAndResumes(t *testing.T) {
	l := newLab(t, 4)
	// The dear model's 20 cents never fit, so two episodes are left half done.
	if got := l.run("workers = 1\nmax_usd = 0.19"+cascade+threeModels, graded()); !errors.Is(got.Stopped, spend.ErrWall) {
		t.Fatalf("got %+v", got)
	}
	if got := l.run("max_usd = 1"+cascade+threeModels, graded()); !got.Finished() || got.Spent != usd(0.18) {
		t.Fatalf("got %+v", got)
	}
	got := map[string]string{}
	for _, e := range l.ledger().Episodes {
		got[e.Task] += fmt.Sprint(e.Strategy, " ", len(e.Attempts), " ", e.Passed(), " ", e.CacheAware)
	}
	want := map[string]string{
		"t0": "price-cascade 1 true $0.01", "t1": "price-cascade 2 true $0.03",
		"t2": "price-cascade 3 true $0.07", "t3": "price-cascade 3 false $0.07",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestRouteBuysEachRetryAndAbortsOnABadStrategy(t *testing.T) {
	l, p := newLab(t, 1), always(schema.StopSubmissionCap)
	run, err := experiment.Open(t.Context(), l.plan(threeModels), l.out, experiment.Options{Attempter: p})
	l.must(err)
	defer run.Close()
	got, err := run.Route(t.Context(), strategy.Driver{Name: "twice", Models: []string{"mid"}, Strategy: strategy.Ladder{Tries: 2}})
	if err != nil || got.Attempts != 2 || !got.Finished() || p.jobs[0].Seed == p.jobs[1].Seed {
		t.Errorf("got %+v, %v", got, err)
	}
	got, err = run.Route(t.Context(), strategy.Driver{Name: "lost", Strategy: strategy.Func(func(context.Context, strategy.Request) (strategy.Decision, error) {
		return strategy.Decision{Model: "absent"}, nil
	})})
	if err != nil || !errors.Is(got.Stopped, strategy.ErrUnknownModel) || !strings.Contains(got.Stopped.Error(), "lost") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestResumedEpisodeKeepsWhatItPaidFor(t *testing.T) {
	l := newLab(t, 1)
	route := func(limit string, order ...string) experiment.Summary {
		run, err := experiment.Open(t.Context(), l.plan(limit+threeModels), l.out, experiment.Options{Attempter: &puppet{stop: func(j experiment.Job) schema.Stop {
			return map[string]schema.Stop{"cheap": schema.StopSubmissionCap, "dear": schema.StopPassed}[j.Model.Model.Name]
		}}})
		l.must(err)
		defer run.Close()
		got, err := run.Route(t.Context(), strategy.Driver{Name: "fickle", Strategy: strategy.Func(func(_ context.Context, req strategy.Request) (strategy.Decision, error) {
			return strategy.Decision{Model: order[len(req.Attempts)]}, nil
		})})
		l.must(err)
		return got
	}
	route("max_usd = 0.1", "cheap", "dear") // the wall stops it after the cheap failure
	got := route("", "dear", "dear")
	if e := l.ledger().Episodes; !got.Finished() || len(e) != 1 || len(e[0].Attempts) != 2 || e[0].CacheAware != schema.Some(usd(0.05)) {
		t.Errorf("got %+v", e)
	}
}

func TestOneNameIsOneStrategy(t *testing.T) {
	frontier := strings.Replace(cascade, "price-cascade", "always-frontier", 1) + model("cheap") + model("mid")
	l := newLab(t, 1)
	l.run(frontier, &puppet{})
	_, err := l.try(t.Context(), "replicates = 2"+frontier+model("dear"), experiment.Options{Attempter: &puppet{}})
	wantError(t, err, `strategy_models was "cheap, mid" and is "cheap, mid, dear"`)

	l = newLab(t, 1)
	saved := strings.Replace(cascade, "price-cascade", "router.json", 1) + threeModels
	save := func(s strategy.Strategy, lineEnd string) {
		var file strings.Builder
		l.must(strategy.Save(&file, strategy.Saved{Name: "mine", Strategy: s, Models: []string{"cheap", "dear"}}))
		l.write("router.json", strings.ReplaceAll(file.String(), "\n", lineEnd))
	}
	save(strategy.Cheapest{}, "\n")
	l.run(saved, &puppet{})
	save(strategy.Cheapest{}, "\r\n")
	l.run("replicates = 2"+saved, &puppet{})
	save(strategy.Frontier{}, "\n")
	_, err = l.plan("replicates = 3" + saved).Preview(l.out)
	wantError(t, err, "strategy_digest was")
}

func TestPreviewFollowsTheLiveStrategy(t *testing.T) {
	l := newLab(t, 1)
	l.run(cascade+threeModels, always(schema.StopSubmissionCap))
	l.run(strings.Replace(cascade, "price-cascade", "always-cheap", 1)+threeModels, &puppet{})
	var file strings.Builder
	l.must(strategy.Save(&file, strategy.Saved{Name: "mine", Strategy: strategy.Ladder{Tries: 3}, Models: []string{"cheap"}}))
	l.write("router.json", file.String())
	// An attempt could cost 5, 10 or 20 cents, and 8 of the 108 are spent.
	for name, want := range map[string]float64{"price-cascade": 0, "always-frontier": 0.2, "session-cascade": 0.7, "router.json": 1} {
		got, err := l.plan("max_usd = 1.08" + strings.Replace(cascade, "price-cascade", name, 1) + threeModels).Preview(l.out)
		if err != nil || got.AtMost != schema.Some(usd(want)) {
			t.Errorf("%s: at most %v, want %v; %v", name, got.AtMost, want, err)
		}
	}
}

func TestPreviewCountsALiveRunsAttemptsForItsStrategyAlone(t *testing.T) {
	l := newLab(t, 1)
	l.run(cascade+threeModels, &puppet{}) // the cheapest model passes
	for settings, want := range map[string]struct{ done, apart, toRun int }{
		cascade: {1, 0, 0},
		strings.Replace(cascade, "price-cascade", "always-cheap", 1): {0, 1, 1},
		"": {0, 1, 3},
	} {
		v, err := l.plan(settings + threeModels).Preview(l.out)
		l.must(err)
		done, apart := 0, 0
		for _, p := range v.Policies {
			done, apart = done+p.Done, apart+p.Apart
		}
		if done != want.done || apart != want.apart || v.Attempts != want.toRun || strings.Contains(v.String(), "Not counted as done: 1 attempt") != (apart > 0) {
			t.Errorf("%q: want %+v, got:\n%s", settings, want, v)
		}
	}
}
