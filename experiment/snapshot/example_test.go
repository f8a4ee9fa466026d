package snapshot_test

import (
	"fmt"
	"log"

	"github.com/assay-eval/assay/experiment/snapshot"
)

// The snapshot here is the permanent fixture of the format: every later release
// must derive the same figures from its rows.
func ExampleVerify() {
	check, err := snapshot.Verify("testdata/snapshot-v1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(check.OK, check.Faults)
	fmt.Println(check.Manifest.Tier, check.Manifest.Rows)
	// Output:
	// true []
	// development 24
}
