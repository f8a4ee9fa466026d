package ledger_test

import (
	"fmt"
	"log"
	"os"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

func Example() {
	dir, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	w, err := ledger.Open(dir)
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()
	if err := w.Append(schema.Row{ID: "first", Stop: schema.StopStepCap}); err != nil {
		log.Fatal(err)
	}
	if err := w.Retire("the step cap was raised", "first"); err != nil {
		log.Fatal(err)
	}

	for row, err := range ledger.Rows(dir) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %s (%s)\n", row.ID, row.Stop, row.Void)
	}
	// Output: first: step_cap (the step cap was raised)
}
