package strategy_test

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

// A tried is one order of models, scored from the definition.
type tried struct {
	rungs         []string
	passes, nanos float64
}

func everyOrder(h strategy.History, below []string, depth int) (all []tried) {
	for _, model := range h.Models {
		if len(below) == depth || slices.Contains(below, model) {
			continue
		}
		l := tried{rungs: append(slices.Clip(below), model)}
		for _, r := range h.Records {
			reached := 1.0
			for i, rung := range l.rungs {
				a, kept := r.Results[rung[0]-'a'], 1.0
				l.nanos += reached * float64(a.Cost.Or(schema.USD{}).Nanos())
				if i < len(l.rungs)-1 {
					kept, l.nanos = h.Check.Accepts(a), l.nanos+reached*float64(h.Check.Cost.Nanos())
				}
				if a.Passed {
					l.passes += reached * kept
				}
				reached *= 1 - kept
			}
		}
		all = append(append(all, l), everyOrder(h, l.rungs, depth)...)
	}
	return all
}

// exhaustiveFrontier keeps, of equal ladders, the shortest, then the one with the
// cheapest models, and then the one that leaves the dearer models for later.
func exhaustiveFrontier(h strategy.History, depth int) (frontier []tried) {
	backwards := func(l tried) []string {
		rungs := slices.Clone(l.rungs)
		slices.Reverse(rungs)
		return rungs
	}
	all := everyOrder(h, nil, depth)
	slices.SortFunc(all, func(a, b tried) int {
		if c := cmp.Or(cmp.Compare(a.nanos, b.nanos), cmp.Compare(b.passes, a.passes), len(a.rungs)-len(b.rungs)); c != 0 {
			return c
		}
		return cmp.Or(slices.Compare(slices.Sorted(slices.Values(a.rungs)), slices.Sorted(slices.Values(b.rungs))), slices.Compare(backwards(b), backwards(a)))
	})
	for _, l := range all {
		if len(frontier) == 0 || l.passes > frontier[len(frontier)-1].passes {
			frontier = append(frontier, l)
		}
	}
	return frontier
}

// tiedHistory has few different costs, models that copy another, and rates that are
// quarters. Every sum is then exact, and equal ladders are common.
func tiedHistory(t *rapid.T, models string) strategy.History {
	const unit = 256 // four rungs of quarters leave whole nanodollars
	h, rate := history(models), rapid.SampledFrom([]float64{0, 0, 0, 0.25, 0.5, 1})
	h.Check = strategy.Check{FalseAccept: rate.Draw(t, "accept"), FalseReject: rate.Draw(t, "reject"), Cost: schema.Nanos(int64(4 * unit * rate.Draw(t, "check")))}
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	costs, recorded := rapid.SampledFrom([]int64{1, 2, 3, 1000}).Draw(t, "costs"), rate.Draw(t, "share with a verdict")
	least, copies := rapid.Int64Range(0, 1).Draw(t, "least cost"), rapid.IntRange(0, 2).Draw(t, "copies")
	for range rapid.OneOf(rapid.IntRange(1, 8), rapid.IntRange(60, 70)).Draw(t, "tasks") {
		var r strategy.Record
		for m, model := range h.Models {
			a := schema.Attempt{Passed: random.IntN(len(models)+4) < m+2, Cost: schema.Some(schema.Nanos(unit * (least + random.Int64N(costs))))}
			if random.Float64() < recorded {
				a.Accepted = schema.Some(a.Passed != (random.IntN(4) == 0))
			}
			if m >= 2 && m < 2+copies {
				a = r.Results[m-2]
			}
			a.Model = model
			r.Results = append(r.Results, a)
		}
		h.Records = append(h.Records, r)
	}
	return h
}

func TestPruningKeepsTheVeryLaddersOfAnExhaustiveSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		depth := rapid.SampledFrom([]int{3, 3, 3, 2, 4, 1}).Draw(t, "depth")
		h := tiedHistory(t, "abcdefghijkl"[:rapid.IntRange(1, 18-3*max(depth, 2)).Draw(t, "models")])
		var got []tried
		for _, l := range must(strategy.LadderSearch{MaxModels: depth}.Frontier(t.Context(), h)).Ladders {
			got = append(got, tried{l.Models, l.ExpectedPasses.Or(float64(l.Passes)), float64(l.Cost.Nanos())})
		}
		if diff := gocmp.Diff(exhaustiveFrontier(h, depth), got, gocmp.AllowUnexported(tried{})); diff != "" {
			t.Fatalf("the frontier differs (-exhaustive +search):\n%s", diff)
		}
	})
}

func TestLadderSearchStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (strategy.LadderSearch{}).Frontier(ctx, twoTopics()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
