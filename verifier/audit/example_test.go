package audit_test

import (
	"fmt"
	"log"

	"github.com/assay-eval/assay/verifier/audit"
)

func ExampleReadReport() {
	report, err := audit.ReadReport("testdata/audit-v1.json")
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range report.Tasks {
		fmt.Println(t.Name, t.Status)
	}
	fmt.Println("suspects:", report.Suspects())
	// Output:
	// right sound
	// wrong broken
	// suspects: [wrong]
}
