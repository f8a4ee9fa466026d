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
	// Use small: it costs $0.0264 per success (95% interval $0.0202 to $0.0441) with 93.3% solved, and is the cheapest of 2 eligible policies in 100% of resamples.
}

func ExampleCollect() {
	// Any iterator will do, such as importer.Rows or ledger.Rows.
	stream := func(yield func(schema.Row, error) bool) {
		for _, row := range results() {
			if !yield(row, nil) {
				return
			}
		}
	}
	sample, err := metrics.Collect(stream, schema.RepairLoop(), metrics.Options{Floor: schema.Some(0.95)})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range sample.Score().Policies {
		cost, _ := p.CPSC.Realized.Get()
		fmt.Printf("%s: $%.4f, eligible: %v\n", p.Name, cost.Value, p.Eligible)
	}
	// Output:
	// small: $0.0264, eligible: false
	// large: $0.2717, eligible: true
}

func ExampleCompare() {
	c, err := metrics.Compare(results(), schema.RepairLoop(), metrics.Options{}, metrics.Family{Against: "large"})
	if err != nil {
		log.Fatal(err)
	}
	pair := c.Pairs[0]
	fmt.Printf("%s loses %d of %d tasks (p = %v) at %.3f times the cost per success\n",
		pair.A, pair.SolveRate.Losses, pair.Tasks, pair.SolveRate.Holm, pair.Cost.Ratio.Value)
	// Output: small loses 2 of 30 tasks (p = 0.5) at 0.097 times the cost per success
}

func ExamplePlan() {
	outlook, err := metrics.Plan(results(), schema.RepairLoop(), metrics.Options{}, metrics.Goal{Tasks: 300, Replicates: 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("expect to spend", outlook.Run.Expected)
	// Output: expect to spend $177.80
}

func ExampleWilson() {
	fmt.Println(metrics.Wilson(81, 263))
	// Output: 0.308 [0.2553, 0.3662]
}

// Bootstrap gives an interval to a figure that Assay does not compute: here, the
// share of tasks on which one policy was quicker than another.
func ExampleBootstrap() {
	type seconds struct{ small, large float64 }
	tasks := []seconds{{40, 95}, {35, 60}, {120, 80}, {22, 41}, {50, 77}, {31, 90}, {64, 58}, {18, 36}, {45, 70}, {27, 52}}
	quicker, err := metrics.Bootstrap(tasks, func(drawn []seconds) (share float64) {
		for _, t := range drawn {
			if t.small < t.large {
				share += 1 / float64(len(drawn))
			}
		}
		return share
	}, metrics.Options{Level: 0.9})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(quicker)
	// Output: 0.8 [0.5, 1]
}
