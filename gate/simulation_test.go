package gate_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/schema"
)

// draw makes one suite. A task has a difficulty and a size, and each arm runs it
// afresh: the arms then disagree on about one task in ten, and costs have a
// long tail. The router's costs are multiplied by factor.
func draw(random *rand.Rand, tasks int, factor float64, baselines []string) []schema.Episode {
	var episodes []schema.Episode
	for task := range tasks {
		chance := []float64{0.99, 0.99, 0.99, 0.99, 0.99, 0.99, 0.99, 0.7, 0.3, 0.01}[random.IntN(10)]
		size := math.Exp(0.7 * random.NormFloat64())
		run := func(factor float64) outcome {
			o := outcome{passed: random.Float64() < chance, sessions: 1}
			for o.sessions < 4 && random.Float64() > chance {
				o.sessions++
			}
			o.dollars = factor * size * float64(o.sessions) * math.Exp(0.4*random.NormFloat64())
			return o
		}
		episodes = append(episodes, episode("router", task, run(factor)))
		for _, name := range baselines {
			episodes = append(episodes, episode(name, task, run(1)))
		}
	}
	return episodes
}

func TestErrorRatesBySimulation(t *testing.T) {
	if testing.Short() {
		t.Skip("it judges 1,000 suites")
	}
	both := quick().Baselines
	for _, c := range []struct {
		name        string
		tasks       int
		factor      float64
		baselines   []string
		strict      bool
		least, most float64
	}{
		{"no better, 100 tasks, one baseline", 100, 1, both[:1], false, 0, 0.05},
		{"no better, 500 tasks, one baseline", 500, 1, both[:1], false, 0, 0.05},
		{"no better, 500 tasks", 500, 1, both, false, 0, 0.05},
		{"half the cost, 500 tasks", 500, 0.5, both, false, 0.8, 1},
		{"half the cost, 500 tasks, strict", 500, 0.5, both, true, 0, 0.2}, // which is why that is not the default
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			const suites = 200
			criteria, random, passes := quick(), rand.New(rand.NewPCG(1, 2)), 0
			criteria.Baselines, criteria.Strict = c.baselines, c.strict
			for range suites {
				if judge(t, draw(random, c.tasks, c.factor, c.baselines), criteria).Verdict == gate.Pass {
					passes++
				}
			}
			t.Logf("%d of %d suites pass", passes, suites)
			if rate := float64(passes) / suites; rate < c.least || rate > c.most {
				t.Errorf("the share that passes is %g, want %g to %g", rate, c.least, c.most)
			}
		})
	}
}
