package evidence_test

import (
	"fmt"
	"log"

	"github.com/assay-eval/assay/gate/evidence"
)

func ExampleJudge() {
	record, err := evidence.Judge(evidence.Files{
		Evidence: []string{"testdata/summary.csv"},
		Census:   "testdata/census.json",
		Criteria: "testdata/criteria-v1.toml",
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range record.Comparisons {
		fmt.Printf("%s against %s: %s\n", c.Verdict, c.Baseline, c.Reason)
	}
	// Output:
	// PASS against always-frontier: quality holds and it is better on cost, cost_cv
	// PASS against price-cascade: quality holds and it is better on cost, sessions_mean, sessions_p95, cost_cv
}
