package calibrate_test

import (
	"fmt"
	"log"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/schema"
)

// With no rows yet, the result lists the attempts of the first phase.
func ExampleAnalyze() {
	plan := calibrate.DefaultPlan()
	plan.Panel = calibrate.Panel{Anchor: "large", Floor: []string{"small"}}

	result, err := calibrate.Analyze(plan, calibrate.Evidence{Tasks: []schema.Task{{Name: "fix-typo", Category: "code"}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Status)
	fmt.Println(result.Reason)
	// Output:
	// incomplete
	// the admission phase lacks 16 scored attempts, the first being large on fix-typo
}

func ExampleTruncate() {
	dollars := func(d float64) schema.Opt[schema.USD] { return schema.Some(schema.Dollars(d)) }
	row := schema.Row{
		Passed: true, Stop: schema.StopPassed, Limits: schema.Limits{Submissions: 8},
		Steps: schema.Some(12), Submissions: schema.Some(3), Cost: schema.Cost{List: dollars(0.09)},
		Checkpoints: []schema.Checkpoint{
			{Submission: 1, Steps: 5, Spend: dollars(0.03)},
			{Submission: 2, Steps: 9, Spend: dollars(0.06)},
			{Submission: 3, Steps: 12, Spend: dollars(0.09), Passed: true},
		},
	}
	capped, how := calibrate.Truncate(row, schema.Limits{Submissions: 2})
	fmt.Println(capped.Stop, capped.Cost.List, how)

	// The capped row cannot say what a third submission would have done.
	_, how = calibrate.Truncate(capped, schema.Limits{Submissions: 3})
	fmt.Println(how)
	// Output:
	// submission_cap $0.06 identified by truncation
	// rerun required
}

func ExampleLoadPolicy() {
	policy, err := calibrate.LoadFrozen("testdata/policy-v1.json")
	if err != nil {
		log.Fatal(err)
	}
	task, _ := policy.Task("a")
	fmt.Println("K:", task.Limits.Submissions, "B_t:", task.Calibration.Budget, "R_t:", task.Calibration.Replacement)
	// Output: K: 2 B_t: $0.10 R_t: $0.08
}
