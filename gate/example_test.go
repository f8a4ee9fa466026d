package gate_test

import (
	"fmt"
	"log"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/schema"
)

func ExampleFromEpisodes() {
	var episodes []schema.Episode
	for task := range 60 {
		for strategy, dollars := range map[string]float64{"mine": 0.10, "always-frontier": 0.50, "price-cascade": 0.20} {
			cost := schema.Some(schema.Dollars(dollars))
			episodes = append(episodes, schema.Episode{
				Task: fmt.Sprint("task-", task), Strategy: strategy, CacheAware: cost,
				Attempts: []schema.Attempt{{Model: "some-model", Passed: true, Cost: cost}},
			})
		}
	}
	result, err := gate.FromEpisodes(episodes, gate.DefaultCriteria("mine"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Verdict)
	for _, c := range result.Comparisons {
		fmt.Println(c.Baseline, c.Axes[0].Axis, c.Axes[0].Delta)
	}
	// Output:
	// PASS
	// always-frontier cost -0.8
	// price-cascade cost -0.5
}

func ExampleCanary() {
	off := []gate.Run{{Task: "a", Resolved: true, Tokens: schema.Some[int64](1000)}}
	on := []gate.Run{{Task: "a", Resolved: true, Tokens: schema.Some[int64](700)}}
	on[0].GovernanceTokens = 400

	result, err := gate.Canary(off, on, gate.CanaryOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %v%% gross, %v%% net\n", result.Verdict, result.Gross.Tokens, result.Net.Tokens)
	// Output: pass_through: 30% gross, -10% net
}
