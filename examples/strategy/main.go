// Strategy evaluates a strategy of your own beside the built-in ones.
//
//	go run ./examples/strategy examples/strategy/results.csv examples/strategy/tasks.json
//
// Those two files are made up, and their models are stand-ins that say nothing of
// any real one.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"github.com/assay-eval/assay/schema/importer"
	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/replay"
)

// skipByRepo climbs the price ladder, but passes over the models that have seldom
// solved a task in the same repository.
type skipByRepo struct {
	hopeless map[pairing]bool
}

type pairing struct{ repo, model string }

// Next is all that a strategy needs. It sees the task and the attempts already
// paid for, in a replay as in a live router.
func (s skipByRepo) Next(ctx context.Context, req strategy.Request) (strategy.Decision, error) {
	rungs := slices.DeleteFunc(slices.Clone(req.Models), func(model string) bool {
		return s.hopeless[pairing{req.Task.Labels["repo"], model}]
	})
	// With no rungs left, a Ladder climbs all of the request's models.
	return strategy.Ladder{Models: rungs}.Next(ctx, req)
}

// train is called for each fold, with a history that lacks the tasks to be routed.
func train(_ context.Context, h strategy.History) (strategy.Strategy, error) {
	runs, passes := map[pairing]int{}, map[pairing]int{}
	for _, record := range h.Records {
		for _, result := range record.Results {
			if result.ImputedFrom != "" {
				continue
			}
			p := pairing{record.Task.Labels["repo"], result.Model}
			runs[p]++
			if result.Passed {
				passes[p]++
			}
		}
	}
	s := skipByRepo{map[pairing]bool{}}
	for p, n := range runs {
		s.hopeless[p] = n >= 5 && 4*passes[p] < n
	}
	return s, nil
}

func evaluate(ctx context.Context, w io.Writer, resultsPath, tasksPath string) error {
	rows, err := importer.Read(importer.Options{}, resultsPath)
	if err != nil {
		return err
	}
	tasks, err := replay.ReadTasks(tasksPath)
	if err != nil {
		return err
	}
	result, err := replay.Evaluate(ctx, rows, replay.Options{
		Tasks:      tasks,
		Strategies: []replay.Entry{{Name: "skip-by-repo", Trainer: strategy.TrainerFunc(train)}},
		Only:       []string{"always-frontier", "best-ladder"},
		Baseline:   "price-cascade",
	})
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		log.Print(warning)
	}
	_, err = fmt.Fprint(w, result)
	return err
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: strategy RESULTS TASKS.json")
	}
	if err := evaluate(context.Background(), os.Stdout, os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}
