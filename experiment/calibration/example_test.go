package calibration_test

import (
	"fmt"
	"log"

	"github.com/assay-eval/assay/experiment/calibration"
)

// Before it is run, a plan can say the most that it will ask for.
func ExampleLoad() {
	config, err := calibration.Load("testdata/plan-v1.toml")
	if err != nil {
		log.Fatal(err)
	}
	for _, a := range config.Allowances(36) {
		fmt.Println(a.Phase, a.Attempts)
	}
	// Output:
	// admission 1512
	// permissive 540
	// confirmation 576
	// scoring 1440
}
