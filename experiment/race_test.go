package experiment_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

const racing = "\n[collect]\nmode = \"race\"\nfloor = 0.7\n"

// In this field cheap is far below the floor, and dear costs twice as much as mid.
var field = gambler{rates: map[string]float64{"cheap": 0.2, "mid": 0.95, "dear": 0.95}, byTask: 1, sigma: 0.2}

func (l *lab) standing() *metrics.Standing {
	l.Helper()
	race, err := experiment.ReadRace(l.out)
	l.must(err)
	s, err := race.Stand(l.ledger().Rows, schema.RepairLoop())
	l.must(err)
	return s
}

func (l *lab) wantWinner(name string) {
	l.Helper()
	if s := l.standing(); s.Verdict != metrics.Winner || s.Best[0] != name {
		l.Errorf("want %s to win: %v", name, s)
	}
}

func (l *lab) countOf(policy string) int {
	return len(slices.DeleteFunc(l.scored(), func(cell string) bool { return !strings.Contains(cell, " "+policy+" ") }))
}

func TestARaceStopsEarlyWithAnyNumberOfWorkers(t *testing.T) {
	for _, workers := range []string{"workers = 1", "workers = 32"} {
		synctest.Test(t, func(t *testing.T) {
			l, slow := newLab(t, 150), field
			slow.pace = time.Second // so cheap attempts end first
			var seen [][]string
			got, err := l.try(t.Context(), workers+racing+talkers("cheap", "mid", "dear"), experiment.Options{
				Attempter: slow, Progress: func(s experiment.Summary) { seen = append(seen, s.StillIn) },
			})
			l.must(err)
			l.wantWinner("mid")
			if !got.Finished() || got.Attempts > 450/3 || got.Done != got.Attempts {
				t.Errorf("%s: got %+v", workers, got)
			}
			if len(seen[1]) != 3 || !slices.Equal(seen[len(seen)-1], []string{"mid"}) {
				t.Errorf("%s: still in went from %q to %q", workers, seen[1], seen[len(seen)-1])
			}
			if again := l.run(racing+talkers("cheap", "mid", "dear"), field); again.Attempts != 0 || !again.Finished() {
				t.Errorf("%s: a finished race went on: %+v", workers, again)
			}
		})
	}
}

func TestARaceGoesOnAfterTheWall(t *testing.T) {
	l, models := newLab(t, 150), model("mid")+model("dear")
	got := l.run("max_usd = 0.6"+racing+models, &puppet{})
	if !errors.Is(got.Stopped, spend.ErrWall) || usd(0.6).Less(got.Spent) || l.standing().Over() {
		t.Fatalf("got %+v: %v", got, l.standing())
	}
	if progress, _ := experiment.ReadProgress(l.out); !progress.Unfinished() {
		t.Errorf("the folder is not provisional: %+v", progress)
	}
	l.run("max_usd = 0.6"+models, &puppet{})
	if race, _ := experiment.ReadRace(l.out); race == nil {
		t.Error("an unfinished grid ended the race")
	}
	l.run(racing+models, &puppet{})
	l.wantWinner("mid")
}

func TestANewcomerBuysOnlyWhatSettlesIt(t *testing.T) {
	l := newLab(t, 150)
	l.run(racing+talkers("cheap", "mid"), field)
	cheap, mid := l.countOf("cheap"), l.countOf("mid")
	got := l.run(racing+talkers("cheap", "mid", "dear"), field)
	l.wantWinner("mid")
	if l.countOf("cheap") != cheap || l.countOf("mid") != mid || got.Attempts != l.countOf("dear") || got.Attempts > mid {
		t.Errorf("cheap went from %d to %d rows and mid from %d to %d, in %d attempts", cheap, l.countOf("cheap"), mid, l.countOf("mid"), got.Attempts)
	}
}

func TestARacesTermsAreFixed(t *testing.T) {
	l, models := newLab(t, 40), talkers("mid", "dear")
	l.run(racing+models, field)
	for settings, want := range map[string]string{
		strings.Replace(racing, "0.7", "0.6", 1): "collect.floor",
		racing + "alpha = 0.1":                   "collect.alpha",
		racing + "cost_margin = 0":               "collect.cost_margin",
		"seed = 1" + racing:                      "another order",
	} {
		_, err := l.try(t.Context(), settings+models, experiment.Options{Attempter: field, Refresh: true})
		wantError(t, err, want, "fixed before its first call")
		_, err = l.plan(settings + models).Preview(l.out)
		wantError(t, err, want)
	}

	// The grid ends the race, but is no way round its terms.
	if got := l.run(models, field); got.Done != 80 {
		t.Errorf("got %+v", got)
	}
	if race, err := experiment.ReadRace(l.out); race != nil || err != nil {
		t.Errorf("a full grid is read as the race %+v, %v", race, err)
	}
	_, err := l.try(t.Context(), racing+"alpha = 0.1"+models, experiment.Options{Attempter: field})
	wantError(t, err, "collect.alpha")
}

func TestBadRaceSettingsAreNamed(t *testing.T) {
	l := newLab(t, 1)
	for settings, want := range map[string]string{
		"[collect]\nfloor = 0.5":                 `collect.floor: it needs mode = "race"`,
		"[collect]\nmode = \"race\"\nfloor = 90": "such as 0.9 for 90%",
		racing + "alpha = 0":                     "collect.alpha",
		racing + "floor_margin = 3":              "three points",
	} {
		_, err := loadPlan(l.experiment(settings + model("mid")))
		wantError(t, err, want)
	}
}

func TestARaceGoesOnWithoutACellThatOnlyFaults(t *testing.T) {
	l := newLab(t, 12)
	got := l.run(racing+model("mid")+model("dear"), &puppet{stop: func(job experiment.Job) schema.Stop {
		if job.Task.Name == "t3" {
			return schema.StopVerifierFault
		}
		return schema.StopPassed
	}})
	// Eleven passes in a row happen at a rate of 0.67 once in 82, too often to rule that out.
	if s := l.standing(); !got.Finished() || s.Verdict != metrics.OutOfTasks || s.Best[0] != "mid" || l.countOf("mid") != 11 {
		t.Errorf("got %+v: %v", got, s)
	}
	if l.run(racing+model("mid")+model("dear"), &puppet{}); l.countOf("mid") != 12 {
		t.Errorf("once the fault had passed, the rows were %q", l.scored())
	}
}

func TestARaceIsScoredByItsOwnIntervals(t *testing.T) {
	l := newLab(t, 150)
	run, err := experiment.Open(t.Context(), l.plan(racing+talkers("cheap", "mid", "dear")+"replicates = 2"), l.out, experiment.Options{Attempter: field})
	l.must(err)
	defer run.Close()
	_, err = run.Collect(t.Context())
	l.must(err)
	r, err := run.Score(metrics.Options{})
	l.must(err)
	if r.Interval != metrics.Sequential || r.Floor != 0.7 || r.Recommendation.Policy != "mid" || r.Recommendation.Verdict != metrics.Recommended || r.Provisional {
		t.Errorf("got %v", r)
	}
	if dear, _ := r.Policy("dear"); dear.Attempts != 2*r.Race.Runners[2].Tasks {
		t.Errorf("dear has %d attempts on %d tasks", dear.Attempts, r.Race.Runners[2].Tasks)
	}
	if r, err = run.Score(metrics.Options{Floor: schema.Some(0.95)}); err != nil || r.Recommendation.Verdict != metrics.CannotTell {
		t.Errorf("under a floor that it did not settle: %v, %v", r, err)
	}
	if r, err = run.Score(metrics.Options{Only: []string{"mid", "dear"}}); err != nil || len(r.Race.Runners) != 2 || r.Race.Verdict != metrics.Winner {
		t.Errorf("with two of its policies: %v, %v", r, err)
	}
	_, err = run.Score(metrics.Options{Basket: &metrics.Basket{Weights: map[string]float64{"t0": 1}}})
	wantError(t, err, "weighs its tasks equally")
}
