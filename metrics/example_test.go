package metrics_test

import (
	"fmt"
	"log"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// results returns made-up rows of two policies on 30 tasks. The small model
// costs about a tenth as much, and fails one task in fifteen.
func results() []schema.Row {
	var rows []schema.Row
	for t := range 30 {
		add := func(model string, cost float64, stop schema.Stop) {
			rows = append(rows, schema.Row{
				Task: schema.Task{Name: fmt.Sprint("task-", t)}, Model: schema.Model{Name: model},
				Passed: stop == schema.StopPassed, Stop: stop,
				Cost: schema.Cost{Recorded: schema.Some(schema.Dollars(cost))},
			})
		}
		add("large", 0.20+0.05*float64(t%4), schema.StopPassed)
		if t%15 == 0 {
			add("small", 0.08, schema.StopStepCap)
		} else {
			add("small", 0.01+0.01*float64(t%3), schema.StopPassed)
		}
	}
	return rows
}

func ExampleScore() {
	result, err := metrics.Score(results(), schema.RepairLoop(), metrics.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Recommendation)
	// Output:
	// Use small: it costs $0.0264 per success (95% interval $0.0186 to $0.0534) with 93.3% solved, and is the cheapest of 2 eligible policies in 100% of resamples.
}
