package schema_test

import (
	"fmt"

	"github.com/assay-eval/assay/schema"
)

func ExampleProtocol_Outcome() {
	row := schema.Row{Stop: schema.StopStepCap}
	for _, p := range []schema.Protocol{schema.RepairLoop(), schema.RubricGraded(), schema.Routing()} {
		fmt.Println(p.Name, p.Outcome(row))
	}
	// Output:
	// repair-loop failure
	// rubric excluded
	// routing censored
}

func ExampleSum() {
	dime := schema.Some(schema.Dollars(0.10))
	var unknown schema.Opt[schema.USD]
	fmt.Println(schema.Sum(dime, dime, dime))
	fmt.Println(schema.Sum(dime, unknown))
	// Output:
	// $0.30
	// missing
}
