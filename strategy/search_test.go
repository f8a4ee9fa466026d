package strategy_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

func TestLadderSearchByHand(t *testing.T) {
	// a solves 3 for $5, and b then 1 more for $4. c alone solves 4 for $15. The
	// last record is incomplete, and does not count.
	h := history("abc", record("", "", "PFP"), record("", "", "PFP"), record("", "", "PPF"),
		record("", "", "FPP"), record("", "", "FFp"), record("", "", "F.P"))
	frontier := must(strategy.LadderSearch{}.Frontier(t.Context(), h))
	got := fmt.Sprint(frontier.BestSingle)
	for _, l := range frontier.Ladders {
		got += fmt.Sprintf(", %v %d/%d %v", l.Models, l.Passes, l.Tasks, l.Cost)
	}
	if want := "0.8, [a] 3/5 $5.00, [a b] 4/5 $9.00, [a c] 5/5 $11.00"; got != want {
		t.Errorf("frontier %s, want %s", got, want)
	}
	for search, want := range map[strategy.LadderSearch]string{
		{}: "ab", {Target: 0.6}: "a", {Target: 0.81}: "ac", {MaxModels: 1}: "c", {MaxModels: 1, Target: 1}: "c",
	} {
		if got := strings.Join(must(search.Train(t.Context(), h)).(strategy.Ladder).Models, ""); got != want {
			t.Errorf("%+v found %s, want %s", search, got, want)
		}
	}
}

func TestLadderSearchRefuses(t *testing.T) {
	_, err := strategy.LadderSearch{Target: 80}.Train(t.Context(), twoTopics())
	wantError(t, err, "from 0 to 1")
	_, err = strategy.LadderSearch{MaxModels: 20}.Train(t.Context(), strategy.History{Models: make([]string, 40)})
	wantError(t, err, "at most 6 rungs")
	_, err = strategy.LadderSearch{}.Train(t.Context(), strategy.History{Models: make([]string, 1174)})
	wantError(t, err, "at most 2 rungs")
	refund := record("", "", "PP")
	refund.Results[1].Cost = schema.Some(schema.Dollars(-1))
	_, err = strategy.LadderSearch{}.Train(t.Context(), history("ab", refund))
	wantError(t, err, "cost of b on t0")
	if _, err = (strategy.LadderSearch{}).Train(t.Context(), history("ab", record("", "", "P."))); !errors.Is(err, strategy.ErrTooLittleHistory) {
		t.Errorf("with no complete record: %v", err)
	}
}

func playLadder(h strategy.History, rungs []string) (passes int, cost schema.USD) {
	for _, r := range h.Records {
		for _, model := range rungs {
			result := r.Results[model[0]-'a']
			if cost = cost.Add(result.Cost.Or(schema.USD{})); result.Passed {
				passes++
				break
			}
		}
	}
	return passes, cost
}

func TestLadderSearchMatchesTryingEveryOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := history("abcde")
		for _, outcomes := range rapid.SliceOfN(rapid.StringMatching(`[PFF]{5}`), 1, 70).Draw(t, "tasks") {
			r := record("", "", outcomes)
			for m := range r.Results {
				r.Results[m].Cost = schema.Some(schema.Nanos(rapid.Int64Range(0, 9).Draw(t, "cost")))
			}
			h.Records = append(h.Records, r)
		}
		depth := rapid.IntRange(1, 5).Draw(t, "depth")
		frontier := must(strategy.LadderSearch{MaxModels: depth}.Frontier(t.Context(), h))
		for i, l := range frontier.Ladders {
			if passes, cost := playLadder(h, l.Models); passes != l.Passes || cost != l.Cost || len(l.Models) > depth {
				t.Fatalf("%+v really solves %d for %v", l, passes, cost)
			}
			if i > 0 && (l.Passes <= frontier.Ladders[i-1].Passes || !frontier.Ladders[i-1].Cost.Less(l.Cost)) {
				t.Fatalf("the frontier holds a beaten ladder: %+v", frontier)
			}
		}
		var try func(rungs []string)
		try = func(rungs []string) {
			for _, model := range h.Models {
				if len(rungs) == depth || slices.Contains(rungs, model) {
					continue
				}
				longer := append(slices.Clip(rungs), model)
				passes, cost := playLadder(h, longer)
				if found, ok := frontier.Reaching(float64(passes) / float64(len(h.Records))); !ok || cost.Less(found.Cost) {
					t.Fatalf("%v solves %d for %v, and the search found %+v", longer, passes, cost, found)
				}
				try(longer)
			}
		}
		try(nil)
	})
}
