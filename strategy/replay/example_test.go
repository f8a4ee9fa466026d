package replay_test

import (
	"context"
	"fmt"
	"log"

	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/replay"
)

func ExampleEvaluate() {
	// Made-up results of three models, which cost $1, $2 and $4, on six tasks.
	// Real rows come from package importer.
	rows := grid("PPP", "PFP", "PFP", "FPP", "FPP", "FFF")

	result, err := replay.Evaluate(context.Background(), rows, replay.Options{
		Folds:      6,
		Only:       []string{"best-ladder"},
		Strategies: []replay.Entry{{Name: "skip-b", Trainer: strategy.Fixed(strategy.Ladder{Models: []string{"a", "c"}})}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range result.Strategies {
		fmt.Println(s.Name, "solves", s.Passes, "for", s.Cost)
	}
	fmt.Println("ship", result.Ladders.Best.Models)
	// Output:
	// oracle solves 5 for $8.00
	// always-frontier solves 5 for $24.00
	// best-ladder solves 5 for $12.00
	// skip-b solves 5 for $18.00
	// ship [a b]
}
