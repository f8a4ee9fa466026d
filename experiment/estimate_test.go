package experiment_test

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/schema"
)

func (l *lab) preview(settings string, opts experiment.Options) experiment.Preview {
	l.Helper()
	v, err := l.plan(settings).PreviewWith(l.out, opts)
	l.must(err)
	return v
}

func holds(e experiment.Estimate, amount schema.USD) bool {
	return e.Expected.OK() && !amount.Less(e.Low.Or(amount)) && !e.High.Or(amount).Less(amount)
}

func TestTheExpectedCostRestsOnTheBestEvidence(t *testing.T) {
	pilot := newLab(t, 12)
	pilot.run(model("mid"), &puppet{}) // two cents an attempt
	l := newLab(t, 12)
	want := func(settings string, opts experiment.Options, dollars float64, basis experiment.Basis) {
		t.Helper()
		v := l.preview(settings, opts)
		if v.Expected != schema.Some(usd(dollars)) || v.Policies[0].Basis != basis || !holds(v.Estimate, usd(dollars)) || v.Worst.Or(usd(0)).Less(v.High.Or(usd(0))) {
			t.Errorf("want $%v from %s: %v", dollars, basis, v)
		}
	}
	want(model("mid"), experiment.Options{}, 12*20*5*0.02, experiment.BasisTypical) // twenty calls of five tokens
	want(model("mid", "typical_usd = 0.5"), experiment.Options{}, 6, experiment.BasisStated)
	want(model("mid", "typical_usd = 0.5"), experiment.Options{From: pilot.ledger().Rows}, 0.24, experiment.BasisResults)
	l.run(model("mid"), &puppet{})
	want("replicates = 3"+model("mid", "typical_usd = 0.5"), experiment.Options{From: pilot.ledger().Rows}, 0.48, experiment.BasisFolder)

	_, err := newLab(t, 1).plan(model("dear")).PreviewWith("", experiment.Options{From: pilot.ledger().Rows})
	wantError(t, err, "Options.From has no scored attempt")
}

func TestALaddersExpectedCostIsCalledAnUpperFigure(t *testing.T) {
	v := newLab(t, 4).preview("[collect]\nmode = \"ladder\""+model("cheap", "typical_usd = 0.25")+model("dear", "typical_usd = 1"), experiment.Options{})
	if v.Expected != schema.Some(usd(5)) || !v.Upper || usd(1).Less(v.Low.Or(usd(9))) || !strings.Contains(v.String(), "up to $5") {
		t.Errorf("got %v", v)
	}
}

func TestTheTimeLeftFollowsThePace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, left := newLab(t, 10), map[int]time.Duration{}
		_, err := l.try(t.Context(), "workers = 1"+talkers("cheap"), experiment.Options{
			Attempter: gambler{pace: time.Second}, // 100 seconds an attempt
			Progress:  func(s experiment.Summary) { left[s.Done] = s.TimeLeft.Or(-1) },
		})
		if err != nil || left[0] != -1 || left[10] != 0 || left[4] < 600*time.Second || left[4] > 750*time.Second {
			t.Errorf("got %v, %v", left, err)
		}
	})
}

var runsFlag = flag.Int("runs", 20, "how many runs to project for each case")

// Each run is stopped after a tenth. What it would have spent is known from its seed.
func TestTheProjectedRangeHoldsTheFinalSpend(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes many runs")
	}
	runs := *runsFlag
	for name, g := range map[string]gambler{
		"steady": {byTask: 0.3, sigma: 0.2}, "heavy tails": {byTask: 1.2, sigma: 0.9}, "runaways": {sigma: 0.5, runaways: 0.02},
	} {
		for _, workers := range []int{1, 16} {
			t.Run(fmt.Sprintf("%s/%d workers", name, workers), func(t *testing.T) {
				t.Parallel()
				l, held, width := newLab(t, 100), 0, 0.0
				plan := l.plan(fmt.Sprint("workers = ", workers, talkers("cheap", "dear")))
				for seed := range runs {
					g := g
					g.seed, g.pace = uint64(seed), time.Second
					projected := projectAtATenth(t, plan, g)
					if holds(projected, g.total(plan)) {
						held++
					}
					width += projected.High.Or(usd(0)).Dollars() / projected.Low.Or(usd(0)).Dollars() / float64(runs)
				}
				t.Logf("held %d of %d; the top is %.1f times the bottom", held, runs, width)
				if held < runs*9/10 {
					t.Fail()
				}
			})
		}
	}
}

func (g gambler) total(plan *experiment.Plan) (total schema.USD) {
	for _, cell := range plan.Cells() {
		size, _ := g.draw(cell.Task, cell.Policy, cell.Replicate)
		total = total.Add(usd(map[string]float64{"cheap": 0.01, "dear": 0.04}[cell.Policy]).Scale(2 * float64(size)))
	}
	return total
}

func projectAtATenth(t *testing.T, plan *experiment.Plan, g gambler) (projected experiment.Estimate) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		run, err := experiment.Open(ctx, plan, t.TempDir(), experiment.Options{Attempter: g, Progress: func(s experiment.Summary) {
			if s.Done*10 >= s.Planned && ctx.Err() == nil {
				projected = s.Projected
				stop()
			}
		}})
		if err != nil {
			t.Fatal(err)
		}
		defer run.Close()
		if _, err := run.Collect(ctx); err != nil {
			t.Fatal(err)
		}
	})
	return projected
}
