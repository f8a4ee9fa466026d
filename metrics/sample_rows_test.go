package metrics_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/internal/stream"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// numbered returns a row on the task t, whose ID is its policy and replicate.
func numbered(policy string, replicate int, stop schema.Stop) schema.Row {
	return schema.Row{
		ID: fmt.Sprint(policy, replicate), Task: schema.Task{Name: "t"}, Model: schema.Model{Name: policy}, Replicate: replicate,
		Passed: stop == schema.StopPassed, Stop: stop, Cost: schema.Cost{Recorded: someUSD(1)}, Usage: schema.Some(schema.Usage{Output: 7}),
	}
}

func TestRoundsKeepALaddersReplicatesTogether(t *testing.T) {
	pass, fail := schema.StopPassed, schema.StopFailed
	for want, rows := range map[string][]schema.Row{
		"a1 b4 | a3 b9":    {numbered("a", 3, pass), numbered("a", 1, fail), numbered("b", 9, pass), numbered("b", 4, pass)},
		"a1 | a2 b2 | a3":  {numbered("a", 1, pass), numbered("a", 2, fail), numbered("a", 3, pass), numbered("b", 2, pass)},
		"a0 b0 | a1 | a2 ": {numbered("a", 0, pass), numbered("a", 1, fail), numbered("a", 2, pass), numbered("b", 0, pass), numbered("b", 1, schema.StopQuota)},
	} {
		sample, err := metrics.Collect(stream.Of(rows), schema.RepairLoop(), metrics.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var rounds []string
		for _, round := range sample.Rounds() {
			m, err := round.Matrix(schema.Routing(), metrics.MatrixOptions{})
			if err != nil {
				t.Fatal(err)
			}
			var ids []string
			for column, c := range m.Cells[0] {
				ids = append(ids, c.Row)
				equal(t, "the token mix, which is that of first replicates", m.Models[column].Usage.Output, 7)
			}
			rounds = append(rounds, strings.Join(ids, " "))
		}
		equal(t, "the rounds", strings.Join(rounds, " | "), strings.TrimSpace(want))
	}
}

func TestKeptYieldsTheSelectedRows(t *testing.T) {
	rows := []schema.Row{
		numbered("a", 0, schema.StopQuota), numbered("a", 1, schema.StopPassed), numbered("a", 2, schema.StopFailed), numbered("b", 0, schema.StopPassed),
	}
	sample, err := metrics.Collect(stream.Of(rows), schema.Routing(), metrics.Options{Only: []string{"a"}})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for k := range sample.Kept() {
		got = append(got, fmt.Sprintln(k.Policy, k.Task.Name, k.Scored, k.Credit))
	}
	equal(t, "the rows", got, []string{"a t true 1\n", "a t false 0\n", "a t false 0\n"})
}

func TestOneEpisodeWithNoCacheAwareCostMakesAllCostsPlain(t *testing.T) {
	episode := func(strategy, task string, withCache schema.Opt[schema.USD]) schema.Episode {
		return schema.Episode{Strategy: strategy, Task: task, CacheAware: withCache, Attempts: []schema.Attempt{{Passed: true, Cost: someUSD(5)}}}
	}
	for want, last := range map[float64]schema.Opt[schema.USD]{3: someUSD(2), 10: {}} {
		episodes := []schema.Episode{episode("left out", "t1", someUSD(4)), episode("s", "t1", someUSD(1)), episode("s", "t2", last)}
		sample, err := metrics.CollectEpisodeStream(slices.Values(episodes), metrics.Options{Only: []string{"s"}})
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "the spend", named(t, sample.Score(), "s").Spend, someUSD(want))
	}
}

func TestIntervalsOnlyChangesNoInterval(t *testing.T) {
	rows := slices.Concat(runs("a", 1, "PPF PPP FFP PPP"), runs("b", 2, "PPP FPP PPP FFF"), runs("c", 3, "PPP PFP PPP"))
	full := mustCompare(t, rows, schema.RepairLoop(), metrics.Options{}, "")
	quick, err := metrics.Compare(rows, schema.RepairLoop(), metrics.Options{}, metrics.Family{IntervalsOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	untested := metrics.Significance{P: 1, Holm: 1}
	for i, p := range quick.Pairs {
		want := full.Pairs[i]
		equal(t, "the intervals", []metrics.Estimate{p.SolveRate.Difference, p.Cost.Ratio}, []metrics.Estimate{want.SolveRate.Difference, want.Cost.Ratio})
		equal(t, "the tests", []metrics.Significance{p.SolveRate.Significance, p.Cost.Significance}, []metrics.Significance{untested, untested})
	}
	equal(t, "the pairs and tiers", []int{len(quick.Pairs), len(quick.Tiers)}, []int{3, 0})
}
