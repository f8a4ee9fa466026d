package gate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/schema"
)

// outcome is one task's result: whether it passed, in how many sessions, and
// at what cost in all.
type outcome struct {
	passed   bool
	sessions int
	dollars  float64
}

func episode(strategy string, task int, o outcome) schema.Episode {
	e := schema.Episode{Task: fmt.Sprintf("t%03d", task), Strategy: strategy, CacheAware: schema.Some(schema.Dollars(o.dollars))}
	for range o.sessions {
		e.Attempts = append(e.Attempts, schema.Attempt{Model: "m", Cost: schema.Some(schema.Dollars(o.dollars / float64(o.sessions)))})
	}
	e.Attempts[o.sessions-1].Passed = o.passed
	return e
}

// plain passes four tasks in five, in one session, at $1 or $3.
func plain(task int) outcome { return outcome{task%5 != 0, 1, float64(1 + task%2*2)} }

func scaled(factor float64) func(int) outcome {
	return func(task int) outcome {
		o := plain(task)
		o.dollars *= factor
		return o
	}
}

// against returns the router's episodes, then those of two plain baselines.
func against(tasks int, router func(int) outcome) []schema.Episode {
	var episodes []schema.Episode
	for task := range tasks {
		episodes = append(episodes, episode("router", task, router(task)))
	}
	for task := range tasks {
		episodes = append(episodes, episode("always-frontier", task, plain(task)), episode("price-cascade", task, plain(task)))
	}
	return episodes
}

func quick() gate.Criteria {
	c := gate.DefaultCriteria("router")
	c.Resamples = 1000
	return c
}

func judge(t interface{ Fatal(...any) }, episodes []schema.Episode, c gate.Criteria) gate.Result {
	r, err := gate.FromEpisodes(episodes, c)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestVerdictsFromEpisodes(t *testing.T) {
	cheap := func(change func(task int, o *outcome)) func(int) outcome {
		return func(task int) outcome {
			o := scaled(0.5)(task)
			change(task, &o)
			return o
		}
	}
	for name, c := range map[string]struct {
		tasks  int
		router func(int) outcome
		want   gate.Verdict
		reason string
	}{
		"half the cost":         {100, scaled(0.5), gate.Pass, "better on cost"},
		"the same":              {100, plain, gate.Fail, "better on no axis"},
		"exactly the tolerance": {100, scaled(0.95), gate.Fail, "better on no axis"},
		"dearer":                {100, scaled(1.06), gate.Fail, "worse on cost"},
		// With no discordant task, the score bound is -z²/(n+z²), and z is 1.645.
		"three tasks that agree": {3, scaled(0.1), gate.Inconclusive, "not shown to be within the margin"},
		"51 tasks that agree":    {51, scaled(0.5), gate.Inconclusive, "not shown to be within the margin"},
		"52 tasks that agree":    {52, scaled(0.5), gate.Pass, "better on cost"},
		"cheap but far worse": {100, cheap(func(task int, o *outcome) { o.passed = task%2 == 0 && o.passed }),
			gate.Fail, "lower by more than the margin"},
		"cheap and four points worse": {100, cheap(func(task int, o *outcome) { o.passed = task > 4 && o.passed }),
			gate.Inconclusive, "not shown to be within the margin"},
		"cheap with more sessions": {100, cheap(func(_ int, o *outcome) { o.sessions = 2 }),
			gate.Fail, "worse on sessions_mean, sessions_p95"},
		"cheap with suspiciously many sessions": {200, cheap(func(task int, o *outcome) { o.sessions += 2 * min(1, task/193) }),
			gate.Inconclusive, "may be worse on sessions_mean"},
		"better quality alone": {100, func(task int) outcome { return outcome{true, 1, plain(task).dollars} },
			gate.Fail, "better on no axis"},
	} {
		t.Run(name, func(t *testing.T) {
			r := judge(t, against(c.tasks, c.router), quick())
			if r.Verdict != c.want || !strings.Contains(r.Reason, c.reason) {
				t.Errorf("got %s (%s), want %s (%s)", r.Verdict, r.Reason, c.want, c.reason)
			}
		})
	}
}

func TestAxesByHand(t *testing.T) {
	// Of 40 tasks, 38 take one session at $1, one takes two at $1 and one takes
	// nine at $41. The mean cost is 2 and its variance (39 + 39²)/40 = 39. Index
	// floor(0.95 x 40) = 38 holds the two sessions.
	episodes := against(40, func(task int) outcome {
		return map[bool]outcome{true: {true, 9, 41}, false: {true, 1 + task/39, 1}}[task == 0]
	})
	episodes[0].CacheAware = schema.Some(schema.Dollars(21))
	got := map[gate.Axis][3]float64{}
	for _, a := range judge(t, episodes, quick()).Comparisons[0].Axes {
		got[a.Axis] = [3]float64{a.Router, a.Baseline, a.Delta.Or(-1)}
	}
	want := map[gate.Axis][3]float64{
		gate.Cost:         {60, 80, -0.25},
		gate.MeanSessions: {1.225, 1, 0.225},
		gate.P95Sessions:  {2, 1, 1},
		gate.CostCV:       {3.122499, 0.5, 5.244998},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLosingToOneBaselineFails(t *testing.T) {
	episodes := against(100, scaled(0.5))
	for i, e := range episodes {
		if e.Strategy == "price-cascade" {
			episodes[i].CacheAware = schema.Some(e.CacheAware.Or(schema.USD{}).Scale(0.25))
		}
	}
	r := judge(t, episodes, quick())
	if r.Verdict != gate.Fail || r.Comparisons[0].Verdict != gate.Pass {
		t.Errorf("got %s: %+v", r.Verdict, r.Comparisons)
	}
}

func TestAnOpenAxisIsACaveatUnlessStrict(t *testing.T) {
	episodes := against(200, func(task int) outcome {
		o := scaled(0.5)(task)
		o.sessions += task / 194 // 3% of tasks, which may reach the 95th percentile
		return o
	})
	c := quick()
	if r := judge(t, episodes, c); r.Verdict != gate.Pass || !strings.Contains(fmt.Sprint(r.Caveats), "sessions_p95 could still be higher by 100%") {
		t.Errorf("got %s, with %q", r.Verdict, r.Caveats)
	}
	c.Strict = true
	if r := judge(t, episodes, c); r.Verdict != gate.Inconclusive {
		t.Errorf("strict: got %s", r.Verdict)
	}
}

func TestUnfitEvidenceIsUntested(t *testing.T) {
	impute := func(n int) func([]schema.Episode) []schema.Episode {
		return func(episodes []schema.Episode) []schema.Episode {
			for i := range n {
				episodes[100+2*i].Attempts[0].ImputedFrom = "weaker"
			}
			return episodes
		}
	}
	for name, c := range map[string]struct {
		spoil             func([]schema.Episode) []schema.Episode
		want, provisional gate.Verdict
		reason            string
	}{
		"exactly at the floor": {impute(10), gate.Pass, "", "better"},
		"below the floor":      {impute(11), gate.Untested, gate.Pass, "always-frontier is measured on 89 of 100"},
		"a dodged task":        {func(e []schema.Episode) []schema.Episode { return e[1:] }, gate.Untested, "", "router has no episode for t000"},
		"a missing total": {func(e []schema.Episode) []schema.Episode {
			e[1].CacheAware = schema.Opt[schema.USD]{}
			return e
		}, gate.Untested, "", "router has costs but no cache-aware total (Episode.CacheAware) for t001"},
		"a missing attempt cost": {func(e []schema.Episode) []schema.Episode {
			e[2].Attempts[0].Cost = schema.Opt[schema.USD]{}
			return e
		}, gate.Untested, "", "router has no recorded cost for t002"},
	} {
		t.Run(name, func(t *testing.T) {
			r := judge(t, c.spoil(against(100, scaled(0.5))), quick())
			if r.Verdict != c.want || r.Provisional != c.provisional || !strings.Contains(r.Reason, c.reason) {
				t.Errorf("got %s, provisionally %q: %s", r.Verdict, r.Provisional, r.Reason)
			}
		})
	}
}

func TestBadEpisodesAndCriteria(t *testing.T) {
	good := against(3, plain)
	percent, unknownAxis := quick(), quick()
	percent.Tolerance, unknownAxis.Axes = 5, []gate.Axis{"latency"}
	for want, c := range map[string]struct {
		episodes []schema.Episode
		criteria gate.Criteria
	}{
		"two episodes":          {append(against(3, plain), good[0]), quick()},
		"negative cost":         {against(3, scaled(-1)), quick()},
		`no strategy "router"`:  {good[3:], quick()},
		"tolerance: must be":    {good, percent},
		`axes: "latency"`:       {good, unknownAxis},
		"is the router":         {good, gate.DefaultCriteria("Price-Cascade")},
		"router: name the stra": {good, gate.Criteria{}},
	} {
		if _, err := gate.FromEpisodes(c.episodes, c.criteria); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEpisodeOrderNeverMatters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		episodes := against(rapid.IntRange(1, 20).Draw(t, "tasks"), func(int) outcome {
			return outcome{random.IntN(2) == 0, 1 + random.IntN(3), random.Float64()}
		})
		later := episode("router", 0, outcome{true, 1, 99})
		later.Replicate = 1
		episodes = append(episodes, later)
		shuffled := rapid.Permutation(episodes).Draw(t, "order")
		given := slices.Clone(shuffled)
		if diff := cmp.Diff(judge(t, episodes, quick()), judge(t, shuffled, quick())) + cmp.Diff(given, shuffled); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestARouterThatLooksDearerDoesNotPass(t *testing.T) {
	// It halves the sessions and is a tenth cheaper on 98 tasks, but two cost $40
	// more: $260 against $200. One resample in eight holds neither of those two.
	episodes := against(100, func(task int) outcome {
		o := scaled(0.9)(task)
		if task < 2 {
			o.dollars += 40
		}
		return o
	})
	for i := 100; i < len(episodes); i++ {
		o := plain((i - 100) / 2)
		o.sessions = 2
		episodes[i] = episode(episodes[i].Strategy, (i-100)/2, o)
	}
	r := judge(t, episodes, quick())
	if cost := r.Comparisons[0].Axes[0]; cost.Delta != schema.Some(0.3) || cost.Low.Or(0) >= 0 || r.Verdict != gate.Inconclusive || !strings.Contains(r.Reason, "may be worse on cost") {
		t.Errorf("got %s (%s) with %+v", r.Verdict, r.Reason, cost)
	}
}

func TestSolvingNothingCheaplyDoesNotPass(t *testing.T) {
	episodes := against(100, scaled(0.1))
	for i := range episodes {
		episodes[i].Attempts[0].Passed = false
	}
	if r := judge(t, episodes, quick()); r.Verdict != gate.Inconclusive || !strings.Contains(r.Reason, "no verified successes") {
		t.Errorf("got %s (%s)", r.Verdict, r.Reason)
	}
}

func TestATotalOfZeroOverPaidAttemptsIsMissing(t *testing.T) {
	episodes := against(100, plain)
	for i := range 50 {
		episodes[i].CacheAware = schema.Some(schema.USD{})
	}
	if r := judge(t, episodes, quick()); r.Verdict != gate.Untested || !strings.Contains(r.Reason, "no recorded cost") {
		t.Errorf("got %s (%s)", r.Verdict, r.Reason)
	}
}

func TestAPassSaysWhatWasImputed(t *testing.T) {
	episodes := against(100, scaled(0.5))
	episodes[1].Attempts[0].ImputedFrom = "weaker"
	if r := judge(t, episodes, quick()); r.Verdict != gate.Pass || !strings.Contains(fmt.Sprint(r.Caveats), "router rests on imputed attempts for 1 task,") {
		t.Errorf("got %s with %q", r.Verdict, r.Caveats)
	}
}
