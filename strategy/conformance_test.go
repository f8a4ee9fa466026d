package strategy_test

import (
	"testing"

	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/strategytest"
)

func TestReferenceStrategiesConform(t *testing.T) {
	past := twoTopics()
	knn := must(strategy.TrainKNN(t.Context(), past, strategy.TextOptions{K: 3}))
	difficulty := must(strategy.TrainDifficulty(t.Context(), past, strategy.TextOptions{}))
	for name, s := range map[string]strategy.Strategy{
		"cheapest":        strategy.Cheapest{},
		"frontier":        strategy.Frontier{},
		"random":          strategy.Random{Seed: 7},
		"ladder":          strategy.Ladder{},
		"session cascade": strategy.SessionCascade(),
		"pick":            strategy.Pick{Predictor: difficulty, Threshold: 0.6},
		"defer":           strategy.Defer{Predictor: knn, Threshold: 0.6},
		"branch":          strategy.Branch{Predictor: knn, Threshold: 0.6, Easy: strategy.Cheapest{}, Hard: strategy.Frontier{}},
		"cascade":         strategy.Cascade{First: strategy.Pick{Predictor: knn, Threshold: 0.6}, Then: strategy.SessionCascade()},
		"bandit":          must(strategy.TrainBandit(t.Context(), past, strategy.BanditOptions{})),
	} {
		t.Run(name, func(t *testing.T) {
			strategytest.Run(t, strategytest.Config{Strategy: s, Models: past.Models, Tasks: []strategy.Task{past.Records[0].Task, past.Records[1].Task}})
		})
	}
}
