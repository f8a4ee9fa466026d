package assay_test

import (
	"fmt"
	"log"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
)

// The file holds scripted stand-ins' results, which say nothing of real models.
func Example() {
	rows, err := importer.Read(importer.Options{}, "examples/strategy/results.csv")
	if err != nil {
		log.Fatal(err)
	}
	result, err := metrics.Score(rows, schema.RepairLoop(), metrics.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Recommendation.Verdict, result.Recommendation.Policy)
	// Output: recommended stand-in-large
}
