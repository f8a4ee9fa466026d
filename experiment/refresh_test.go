package experiment_test

import (
	"slices"
	"testing"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func TestARefreshBuysOnlyTheStaleRows(t *testing.T) {
	both := model("cheap") + model("dear")
	for name, c := range map[string]struct {
		edit     func(*lab)
		settings string
		rows     int
		dollars  float64
	}{
		"a task":             {func(l *lab) { l.write("tasks/t1/instruction.md", "Other words.\n") }, both, 2, 0.05},
		"one model's prompt": {func(*lab) {}, both + "[models.agent]\nsystem = \"Be brief.\"\n", 3, 0.12},
		"a limit":            {func(*lab) {}, "[limits]\nsubmissions = 1" + both, 6, 0.15},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, 3)
			l.run(both, &puppet{})
			c.edit(l)
			_, err := l.try(t.Context(), c.settings, experiment.Options{Attempter: &puppet{}})
			wantError(t, err, "Options.Refresh", "nothing was deleted")

			v := l.preview(c.settings, experiment.Options{Refresh: true})
			if v.Refresh.Rows != c.rows || v.Attempts != c.rows || v.Refresh.Expected != schema.Some(usd(c.dollars)) || len(l.scored()) != 6 {
				t.Errorf("the preview is %v", v)
			}
			run, err := experiment.Open(t.Context(), l.plan(c.settings), l.out, experiment.Options{Attempter: &puppet{}, Refresh: true})
			l.must(err)
			got, err := run.Collect(t.Context())
			l.must(err)
			r, err := run.Score(metrics.Options{})
			l.must(err)
			l.must(run.Close())
			if got.Attempts != c.rows || got.Spent != usd(0.15+c.dollars) || len(l.ledger().Rows) != 6+c.rows || len(l.scored()) != 6 {
				t.Errorf("got %+v, with %d rows", got, len(l.ledger().Rows))
			}
			if dear, ok := r.Policy("dear"); !ok || dear.Attempts != 3 || len(r.Policies) != 2 || len(r.Tasks) != 3 {
				t.Errorf("the score is %v", r)
			}
			if again := l.run(c.settings, &puppet{}); again.Attempts != 0 {
				t.Errorf("with no refresh it then made %d attempts", again.Attempts)
			}
		})
	}
}

func TestARefreshedRaceRunsItsStalePolicyAgain(t *testing.T) {
	l, both := newLab(t, 60), racing+model("mid")+model("dear")
	l.run(both, &puppet{})
	mid, dear := l.countOf("mid"), l.countOf("dear")
	got, err := l.try(t.Context(), both+"[models.agent]\nsystem = \"Be brief.\"\n", experiment.Options{Attempter: &puppet{}, Refresh: true})
	l.must(err)
	l.wantWinner("mid")
	if l.countOf("mid") != mid || got.Attempts != l.countOf("dear") || got.Attempts < dear-4 {
		t.Errorf("after %d and %d rows it made %d attempts", mid, dear, got.Attempts)
	}
}

func TestARefreshBuysNothingForANewNameOrPrice(t *testing.T) {
	l := newLab(t, 2)
	l.run(model("cheap"), &puppet{})
	refresh := experiment.Options{Attempter: &puppet{}, Refresh: true}
	_, err := l.try(t.Context(), model("cheap", `name = "other"`), refresh)
	wantError(t, err, "only its name differs")
	l.write("prices.json", `{"version": 1, "date": "2026-02-01", "models": {"cheap": {"input": 0, "output": 5000}}}`)
	_, err = l.try(t.Context(), model("cheap"), refresh)
	wantError(t, err, "score it with the new sheet")
	if want := []string{"t0 cheap 0", "t1 cheap 0"}; !slices.Equal(l.scored(), want) {
		t.Errorf("the rows are %q", l.scored())
	}
}

func TestARefreshRetiresNothingThatTheWallCannotReplace(t *testing.T) {
	l := newLab(t, 10)
	l.run(model("cheap"), &puppet{})
	_, err := l.try(t.Context(), "max_usd = 0.1\n[limits]\nsubmissions = 1"+model("cheap"), experiment.Options{Attempter: &puppet{}, Refresh: true})
	wantError(t, err, "10 stale rows", "nothing was retired")
	if again := l.run(model("cheap"), &puppet{}); again.Attempts != 0 {
		t.Errorf("with the edit undone it made %d attempts", again.Attempts)
	}
}
