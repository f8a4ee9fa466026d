package importer_test

import (
	"fmt"
	"log"

	"github.com/assay-eval/assay/schema/importer"
)

// The file has a title, semicolons and decimal commas, and one blank cost.
func ExampleRows() {
	for row, err := range importer.Rows(importer.Options{}, "testdata/pilot.csv") {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(row.Origin, row.Task.Name, row.Label(), row.Stop, row.Cost.Recorded)
	}
	// Output:
	// testdata/pilot.csv:3 rollup small passed $0.02
	// testdata/pilot.csv:4 rollup large failed missing
}
