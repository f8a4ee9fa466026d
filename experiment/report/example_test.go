package report_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/assay-eval/assay/experiment/report"
	"github.com/assay-eval/assay/schema"
)

func ExampleWrite() {
	rows := []schema.Row{{
		Task: schema.Task{Name: "rotate-logs"}, Policy: "mine", Passed: true, Stop: schema.StopPassed,
		Cost: schema.Cost{Recorded: schema.Some(schema.Dollars(0.04))},
	}}
	var page strings.Builder // or a file
	if err := report.Write(context.Background(), &page, rows, schema.RepairLoop(), report.Options{Title: "First try"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Contains(page.String(), "<h1>First try</h1>"))
	// Output: true
}
