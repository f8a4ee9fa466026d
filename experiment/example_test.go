package experiment_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// A plan says what a run could cost, with no key or sandbox.
func ExamplePlan_Preview() {
	config, err := experiment.Load("../examples/starter/experiment.toml")
	if err != nil {
		log.Fatal(err)
	}
	plan, err := experiment.NewPlan(config)
	if err != nil {
		log.Fatal(err)
	}
	preview, err := plan.Preview("")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(preview.Attempts, "attempts, for at most", preview.AtMost)
	// Output: 54 attempts, for at most $25.00
}

// flatFee is another agent: it pays ten cents for each attempt, and passes.
type flatFee struct{}

func (flatFee) Attempt(ctx context.Context, _ experiment.Job, meter spend.Meter) (experiment.Result, error) {
	fee := schema.Dollars(0.10)
	settle, err := meter.Reserve(ctx, fee)
	if err != nil {
		return experiment.Result{}, err
	}
	row := schema.Row{Passed: true, Stop: schema.StopPassed, Cost: schema.Cost{Recorded: schema.Some(fee)}}
	return experiment.Result{Row: row}, settle(schema.Call{Step: 1, Gateway: schema.Some(fee)}, fee)
}

// The wall stops a run, and a higher one lets it go on from there.
func ExampleRun_Collect() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	for _, limit := range []float64{0.45, 1} {
		plan, err := experiment.NewPlan(experiment.Config{
			Dir: "../examples/starter", Tasks: []string{"tasks"}, Prices: "prices.json", MaxUSD: &limit,
			Models: []experiment.ModelConfig{{Provider: "scripted", Model: "stand-in-small"}},
		})
		if err != nil {
			log.Fatal(err)
		}
		run, err := experiment.Open(context.Background(), plan, filepath.Join(dir, "run"), experiment.Options{Attempter: flatFee{}})
		if err != nil {
			log.Fatal(err)
		}
		summary, err := run.Collect(context.Background())
		if run.Close(); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d of %d done, %v spent\n", summary.Done, summary.Planned, summary.Spent)
	}
	// Output:
	// 4 of 6 done, $0.40 spent
	// 6 of 6 done, $0.60 spent
}
