package gate_test

import (
	"math"
	"strings"
	"testing"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/schema"
)

func totals(name string, cost float64) gate.Summary {
	return gate.Summary{Strategy: name, Tasks: 100, PassRate: schema.Some(0.9), Axes: map[gate.Axis]float64{
		gate.Cost: cost, gate.MeanSessions: 1.2, gate.P95Sessions: 2, gate.CostCV: 0.7,
	}}
}

func TestVerdictsFromASummary(t *testing.T) {
	type table = []gate.Summary
	for name, c := range map[string]struct {
		change func(table, *gate.Census)
		want   gate.Verdict
		reason string
	}{
		"half the cost":              {func(table, *gate.Census) {}, gate.Pass, "against Always-Frontier"},
		"exactly 5% more is a tie":   {func(t table, _ *gate.Census) { t[0].Axes[gate.CostCV] = 0.735 }, gate.Pass, "better"},
		"more than 5% is worse":      {func(t table, _ *gate.Census) { t[0].Axes[gate.CostCV] = 0.7351 }, gate.Fail, "worse on cost_cv"},
		"exactly 5 points is enough": {func(t table, _ *gate.Census) { t[0].PassRate = schema.Some(0.85) }, gate.Pass, "better"},
		"more than 5 points is not":  {func(t table, _ *gate.Census) { t[0].PassRate = schema.Some(0.8499) }, gate.Fail, "margin"},
		"a zero baseline":            {func(t table, _ *gate.Census) { t[2].Axes[gate.CostCV] = 0 }, gate.Fail, "Price-Cascade, it is worse on cost_cv"},
		"three tasks": {func(t table, c *gate.Census) {
			t[0].Tasks, t[1].Tasks, t[2].Tasks = 3, 3, 3
			*c = gate.Census{Tasks: 3, RouterMeasured: 3, ControlMeasured: 3}
		}, gate.Inconclusive, "3 tasks are too few"},
		"a census of a few of the tasks": {func(_ table, c *gate.Census) { *c = gate.Census{Tasks: 5, RouterMeasured: 5, ControlMeasured: 5} },
			gate.Untested, "the census counts 5 tasks and the table 100"},
		"nothing solved": {func(t table, _ *gate.Census) {
			t[0].PassRate, t[1].PassRate, t[2].PassRate = schema.Some(0.0), schema.Some(0.04), schema.Some(0.04)
		}, gate.Inconclusive, "no verified successes"},
		"a missing cost":    {func(t table, _ *gate.Census) { delete(t[0].Axes, gate.Cost) }, gate.Untested, "router has no cost"},
		"a NaN":             {func(t table, _ *gate.Census) { t[1].Axes[gate.CostCV] = math.NaN() }, gate.Untested, "has no cost_cv"},
		"unequal task sets": {func(t table, _ *gate.Census) { t[1].Tasks = 99 }, gate.Untested, "covers 99 tasks"},
		"no census":         {func(_ table, c *gate.Census) { *c = gate.Census{} }, gate.Untested, "no census"},
		"below the floor":   {func(_ table, c *gate.Census) { c.ControlMeasured = 89 }, gate.Untested, "89 of 100"},
		"a flattering share": {func(_ table, c *gate.Census) { c.Claims.ControlCoverage = schema.Some(1.0) },
			gate.Untested, "claims control coverage of 1 but counts 90"},
		"a flattering flag": {func(_ table, c *gate.Census) {
			c.Claims.Floor, c.Claims.Tripped = schema.Some(0.95), schema.Some(false)
		}, gate.Untested, "counts contradict"},
	} {
		t.Run(name, func(t *testing.T) {
			lines := table{totals("router", 5), totals("Always-Frontier", 10), totals("Price-Cascade", 10)}
			census := gate.Census{Tasks: 100, RouterMeasured: 100, ControlMeasured: 90}
			c.change(lines, &census)
			r, err := gate.FromSummary(lines, census, quick())
			if err != nil || r.Verdict != c.want || !strings.Contains(r.Reason, c.reason) {
				t.Errorf("got %s (%s), %v; want %s (%s)", r.Verdict, r.Reason, err, c.want, c.reason)
			}
		})
	}
}

func TestImpossibleSummaries(t *testing.T) {
	baselines := []gate.Summary{totals("always-frontier", 1), totals("price-cascade", 1)}
	for want, c := range map[string]struct {
		extra  []gate.Summary
		census gate.Census
	}{
		"its cost is -1":       {extra: []gate.Summary{totals("router", -1)}},
		"more than once":       {extra: []gate.Summary{totals("router", 1), totals("router", 2)}},
		"cannot have measured": {[]gate.Summary{totals("router", 1)}, gate.Census{Tasks: 5, RouterMeasured: 6}},
	} {
		if _, err := gate.FromSummary(append(c.extra, baselines...), c.census, quick()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
