package strategy_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

func ExampleDriver_Run() {
	driver := strategy.Driver{Name: "price-cascade", Strategy: strategy.Ladder{}, Models: []string{"small", "medium", "large"}}
	episode, err := driver.Run(context.Background(), strategy.Task{Name: "fix-parser"},
		func(_ context.Context, model string) (schema.Attempt, error) {
			// A router runs the model here, and verifies its work.
			fmt.Println("trying", model)
			return schema.Attempt{Passed: model == "medium", Cost: schema.Some(schema.Dollars(0.25))}, nil
		})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(episode.Passed(), episode.Cost())
	// Output:
	// trying small
	// trying medium
	// true $0.50
}

// A router loads the ladder that "assay route --save" wrote.
func ExampleLoad() {
	ctx, file := context.Background(), new(bytes.Buffer)
	if err := strategy.Save(file, strategy.Saved{Name: "best-ladder", Strategy: strategy.Ladder{}, Models: []string{"small", "large"}}); err != nil {
		log.Fatal(err)
	}
	runAgentAndTests := func(_ context.Context, model string) (accepted bool, cost schema.USD) {
		return model == "large", schema.Dollars(0.25)
	}

	saved, err := strategy.Load(file, strategy.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	episode, err := saved.Driver().Run(ctx, strategy.Task{Name: "PAY-412", Text: "Reject a duplicate invoice number"},
		func(ctx context.Context, model string) (schema.Attempt, error) {
			accepted, cost := runAgentAndTests(ctx, model)
			return schema.Attempt{Accepted: schema.Some(accepted), Ungraded: true, Cost: schema.Some(cost)}, nil
		})
	fmt.Println(episode.Accepted(), episode.Cost(), err)
	// Output: true $0.50 <nil>
}

// A kNN pick opens a ladder, and the trained whole is saved for a router to load.
func ExampleCascade() {
	ctx := context.Background()
	past := strategy.History{Models: []string{"small", "large"}}
	for text, easy := range map[string]bool{"typo in the guide": true, "deadlock in the scheduler": false} {
		past.Records = append(past.Records, strategy.Record{
			Task:    strategy.Task{Text: text},
			Results: []schema.Attempt{{Model: "small", Passed: easy}, {Model: "large", Passed: true}},
		})
	}
	knn, err := strategy.TrainKNN(ctx, past, strategy.TextOptions{K: 1})
	if err != nil {
		log.Fatal(err)
	}
	policy := strategy.Cascade{First: strategy.Pick{Predictor: knn, Threshold: 0.6}, Then: strategy.SessionCascade()}

	var file bytes.Buffer
	if err := strategy.Save(&file, strategy.Saved{Name: "knn", Strategy: policy, Models: past.Models}); err != nil {
		log.Fatal(err)
	}
	saved, err := strategy.Load(&file, strategy.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	decision, err := saved.Driver().Next(ctx, strategy.Task{Text: "another deadlock"}, nil)
	fmt.Println(decision.Model, err)
	// Output: large <nil>
}
