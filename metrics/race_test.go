package metrics_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/internal/refdata"
	"github.com/assay-eval/assay/internal/stream"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
)

// A racer costs the same on every task, and its outcomes repeat: 1 is a pass.
type racer struct {
	name     string
	cost     float64
	outcomes string
}

func raceOf(floor float64, tasks int, field ...racer) *metrics.Race {
	r := &metrics.Race{Rules: metrics.RaceRules{Floor: schema.Some(floor)}, Places: 8}
	for t := range tasks {
		r.Tasks = append(r.Tasks, fmt.Sprint("t", t))
	}
	for _, p := range field {
		r.Entrants = append(r.Entrants, metrics.Entrant{Name: p.name})
	}
	return r
}

func stand(t *testing.T, r *metrics.Race, rows []schema.Row) *metrics.Standing {
	t.Helper()
	s, err := r.Stand(rows, schema.RepairLoop())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// finish buys what the race asks for, and shows each standing to watch.
func finish(t *testing.T, r *metrics.Race, rows []schema.Row, watch func(*metrics.Standing), field ...racer) (*metrics.Standing, []schema.Row) {
	t.Helper()
	for {
		s := stand(t, r, rows)
		if watch != nil {
			watch(s)
		}
		if s.Over() {
			return s, rows
		}
		for _, cell := range s.Next {
			p := field[slices.IndexFunc(field, func(p racer) bool { return p.name == cell.Policy })]
			rows = append(rows, attemptRow(p.name, cell.Task, p.outcomes[slices.Index(r.Tasks, cell.Task)%len(p.outcomes)] == '1', p.cost))
		}
	}
}

func TestEachWayThatARaceEnds(t *testing.T) {
	for _, c := range []struct {
		floor   float64
		tasks   int
		field   []racer
		verdict metrics.Verdict
		best    string
		says    string
	}{
		{0, 200, []racer{{"dear", 10, "1"}, {"cheap", 1, "1"}}, metrics.Winner, "cheap", "Use cheap, which solves 100%"},
		{0, 400, []racer{{"a", 1, "1"}, {"b", 1, "1"}}, metrics.AnyOf, "a b", "Use any of a and b"},
		{0.9, 200, []racer{{"a", 1, "10"}, {"b", 2, "0"}}, metrics.NoneEligible, "", "No policy reaches the 90% floor, with 95% confidence"},
		{0.9, 20, []racer{{"a", 1, "1"}, {"b", 1.2, "1"}}, metrics.OutOfTasks, "a", "per success. It is not shown to reach the floor. With more tasks, b (by up to"},
		{0.9, 20, []racer{{"a", 1, "11110"}}, metrics.OutOfTasks, "", "not all are shown to be below it"},
		{0, 3, []racer{{"a", 1, "1"}, {"b", 9, "1"}}, metrics.OutOfTasks, "a", "per success. With more tasks, b may prove cheaper."},
		{0, 200, []racer{{"free", 0, "10"}, {"paid", 1, "1"}}, metrics.Winner, "free", "$0"},
	} {
		s, _ := finish(t, raceOf(c.floor, c.tasks, c.field...), nil, nil, c.field...)
		if s.Verdict != c.verdict || strings.Join(s.Best, " ") != c.best || !strings.Contains(s.Sentence, c.says) {
			t.Errorf("%v: got %s %v: %s", c.field, s.Verdict, s.Best, s)
		}
	}
}

func TestAPausedPolicyComesBackWhenItsBeaterFalls(t *testing.T) {
	field := []racer{{"fades", 1, strings.Repeat("1", 15) + strings.Repeat("0", 185)}, {"steady", 50, "1"}}
	var outs []string
	s, _ := finish(t, raceOf(0.8, 200, field...), nil, func(s *metrics.Standing) { outs = append(outs, s.Runners[1].Out) }, field...)
	equal(t, "why steady was out", slices.Compact(outs), []string{"", "dearer than fades", ""})
	equal(t, "the end", []string{s.Best[0], s.Runners[0].Out}, []string{"steady", "below the 80% floor"})
}

func TestOnlyWhatSettlesANewcomerIsBought(t *testing.T) {
	field := []racer{{"cheap", 1, "1110"}, {"dear", 3, "1"}, {"new", 20, "1"}}
	_, before := finish(t, raceOf(0.5, 300, field[:2]...), nil, nil, field...)
	s, after := finish(t, raceOf(0.5, 300, field...), before, nil, field...)
	bought := after[len(before):]
	if s.Best[0] != "cheap" || len(bought) != 10 || slices.ContainsFunc(bought, func(r schema.Row) bool { return r.Label() != "new" }) {
		t.Errorf("%d more rows were bought: %s", len(bought), s)
	}
}

func TestResultsBeyondAGapDoNotCount(t *testing.T) {
	r := raceOf(0, 30, racer{name: "a"})
	var rows []schema.Row
	for _, task := range slices.Delete(slices.Clone(r.Tasks), 2, 3) {
		rows = append(rows, attemptRow("a", task, true, 1))
	}
	fault := func(stop schema.Stop, rerun int) schema.Row {
		row := attemptRow("a", "t2", false, 1)
		row.Stop, row.Rerun = stop, rerun
		return row
	}
	rows = append(rows, fault(schema.StopInterrupted, 0), fault(schema.StopProviderFault, 1), fault(schema.StopProviderFault, 2))
	s := stand(t, r, rows)
	equal(t, "tasks", s.Runners[0].Tasks, 2)
	equal(t, "next", s.Next, []metrics.RaceCell{{Policy: "a", Task: "t2"}})
	equal(t, "attempts scored", mustScore(t, rows, metrics.Options{Race: r}).Policies[0].Attempts, 2)
	equal(t, "tasks after a third fault", stand(t, r, append(rows, fault(schema.StopProviderFault, 3))).Runners[0].Tasks, 30)
}

func TestAScoreOfARaceHasItsIntervalsAndVerdict(t *testing.T) {
	field := []racer{{"cheap", 1, "1110"}, {"dear", 30, "1"}}
	r := raceOf(0.5, 300, field...)
	s, rows := finish(t, r, nil, nil, field...)
	result := mustScore(t, rows, metrics.Options{Race: r})
	equal(t, "method", result.Interval, metrics.Sequential)
	equal(t, "verdict", []any{result.Recommendation.Verdict, result.Recommendation.Policy}, []any{metrics.Recommended, "cheap"})
	equal(t, "interval", named(t, result, "cheap").CPSC.Realized, s.Runners[0].CPSC)
	equal(t, "the rival", named(t, result, "dear").Ineligible, "dearer than cheap")
	equal(t, "warnings", result.Warnings, nil)
	fixed := named(t, mustScore(t, rows, metrics.Options{}), "cheap").SolveRate.Or(metrics.Estimate{})
	if raced := s.Runners[0].SolveRate.Or(fixed); raced.Low >= fixed.Low || raced.High <= fixed.High {
		t.Errorf("the race's interval %v is no wider than a fixed sample's, %v", raced, fixed)
	}
}

func TestABadRaceIsRefused(t *testing.T) {
	unpriced := attemptRow("a", "t0", true, 1)
	unpriced.Cost = schema.Cost{}
	for want, edit := range map[string]func(*metrics.Race){
		"alpha is 5":        func(r *metrics.Race) { r.Rules.Alpha = 5 },
		"cost margin is 10": func(r *metrics.Race) { r.Rules.CostMargin = schema.Some(10.0) },
		"twice":             func(r *metrics.Race) { r.Tasks[1] = r.Tasks[0] },
		"needs Tasks":       func(r *metrics.Race) { r.Entrants = nil },
		"cannot be raced":   func(*metrics.Race) {},
	} {
		r := raceOf(0, 3, racer{name: "a"})
		edit(r)
		_, err := r.Stand([]schema.Row{unpriced}, schema.RepairLoop())
		mentions(t, err, want)
	}
}

func TestReferenceRaceOnSWEBench(t *testing.T) {
	sample, err := metrics.Collect(importer.Rows(importer.Options{}, refdata.Path(t, "swebench/bash-only.csv")), schema.RepairLoop(), metrics.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for floor, most := range map[float64]float64{0: 0.06, 0.5: 0.06, 0.6: 0.1, 0.7: 0.55} {
		r, err := sample.ReplayRace(metrics.RaceRules{Floor: schema.Some(floor)}, 200)
		if err != nil {
			t.Fatal(err)
		}
		share := r.MeanSpend.Dollars() / r.Grid.Dollars()
		t.Logf("floor %v: %.1f%% of %v; %.1f%% unsettled; %.1f%% within the margins; %v", floor, 100*share, r.Grid, 100*r.Unsettled, 100*r.WithinMargins, r.Winners)
		if share > most || r.WithinMargins < 0.95 {
			t.Errorf("at the floor %v: %v", floor, r)
		}
	}
}

func TestARacesScoreOnAwkwardRows(t *testing.T) {
	field := []racer{{"cheap", 1, "1"}, {"dear", 30, "1"}}
	r := raceOf(0, 300, field...)
	_, rows := finish(t, r, nil, nil, field...)
	rows = append(rows, attemptRow("cheap", "t10", true, 1), attemptRow("dear", "t10", true, 30))
	equal(t, "without a task", mustScore(t, rows, metrics.Options{Race: r, Without: []string{"t1"}}).Race.Verdict, metrics.Winner)

	if text := mustScore(t, rows[2:], metrics.Options{Race: r}).String(); !strings.Contains(text, "no leader yet") {
		t.Errorf("with no result on the first task: %s", text)
	}

	// The fault came before the first reply, and so has no pin.
	fault := attemptRow("cheap", "t0", false, 0)
	fault.Stop = schema.StopCredentials
	for i := range rows {
		rows[i].Provenance.Pin = rows[i].Model.Name + "-2026-01-01"
	}
	result := mustScore(t, append(rows, fault), metrics.Options{Race: r})
	equal(t, "with an unpinned fault", result.Race.Best, []string{"cheap"})

	equal(t, "the next cell after refused keys", stand(t, r, []schema.Row{fault, fault, fault}).Next[0], metrics.RaceCell{Policy: "cheap", Task: "t0"})
}

func TestAReplayLeavesOutAPilot(t *testing.T) {
	rows := []schema.Row{attemptRow("pilot", "t0", true, 20)}
	for _, task := range raceOf(0, 40).Tasks {
		rows = append(rows, attemptRow("cheap", task, true, 1), attemptRow("dear", task, true, 4))
	}
	sample, err := metrics.Collect(stream.Of(rows), schema.RepairLoop(), metrics.Options{})
	if err != nil {
		t.Fatal(err)
	}
	r, err := sample.ReplayRace(metrics.RaceRules{Floor: schema.Some(0.0)}, 5)
	if err != nil || r.MeanSpend != schema.Dollars(50) || !strings.Contains(fmt.Sprint(r.Warnings), "pilot is left out") {
		t.Errorf("got %v, %v", r, err)
	}
}
