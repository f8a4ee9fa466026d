package metrics_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// reran returns a policy's rows on one task, at $1 each. Each word is a
// replicate, and each letter an attempt at it. Besides the letters of runs, S met
// the spend wall, I was interrupted and V is a capped attempt that was made void.
func reran(replicates string) (rows []schema.Row) {
	for replicate, word := range strings.Fields(replicates) {
		rows = append(rows, edited(runs("m", 1, word), func(i int, r *schema.Row) {
			r.Replicate, r.Rerun = replicate, i
			switch word[i] {
			case 'S':
				r.Stop = schema.StopSpendWall
			case 'I':
				r.Stop = schema.StopInterrupted
			case 'V':
				r.Stop, r.Void = schema.StopStepCap, "the cap was raised"
			}
		})...)
	}
	return rows
}

func TestAReplicateCountsOnceAsAFailure(t *testing.T) {
	latestTwo := schema.RepairLoop()
	latestTwo.Replicates, latestTwo.Latest = schema.LatestReplicates, 2
	unnumbered := func(_ int, r *schema.Row) { r.Replicate, r.Rerun = 0, 0 }
	for name, c := range map[string]struct {
		rows     []schema.Row
		protocol schema.Protocol
		want     []float64 // solve rate and cost per success, if anything would count
	}{
		"resumed":                {reran("SP IP XXP VP"), schema.RepairLoop(), nil},
		"unfinished":             {reran("SP IP P S"), schema.RepairLoop(), []float64{0.75, 4.0 / 3}},
		"retried in vain":        {reran("XXX P"), schema.RepairLoop(), []float64{0.5, 2}},
		"a second chance":        {reran("WP P"), schema.RepairLoop(), []float64{0.5, 2}},
		"several chances":        {reran("IWWP P"), schema.RepairLoop(), []float64{0.5, 2}},
		"no numbers":             {edited(reran("P P X X"), unnumbered), schema.RepairLoop(), []float64{0.5, 2}},
		"other cohort":           {edited(reran("XP"), func(i int, r *schema.Row) { r.Cohort = "ab"[i:] }), schema.RepairLoop(), []float64{0.5, 2}},
		"the protocol is served": {reran("X P P"), latestTwo, nil},
		"the protocol's rule":    {reran("P P W"), latestTwo, []float64{0.5, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			r := scoreUnder(t, c.rows, c.protocol, metrics.Options{})
			var got []float64
			if alt := r.ExcludedAsFailures; alt != nil {
				got = []float64{alt.Policies[0].SolveRate.Or(0), alt.Policies[0].CPSC.Or(0)}
			}
			equal(t, "as failures", got, c.want)
			slices.Reverse(c.rows)
			equal(t, "in reverse", scoreUnder(t, c.rows, c.protocol, metrics.Options{}).ExcludedAsFailures, r.ExcludedAsFailures)
		})
	}
}

func TestExclusionsStayOnShowAfterTheirReruns(t *testing.T) {
	r := mustScore(t, reran("SP IP"), metrics.Options{})
	mentions(t, r, "1 was interrupted, 1 met the run's spending limit", "Other attempts took the place of all of these")
	if text := r.String(); strings.Contains(text, "if failures") || strings.Contains(text, "counted as failures") {
		t.Errorf("a complete run has a sensitivity figure:\n%s", text)
	}
}
