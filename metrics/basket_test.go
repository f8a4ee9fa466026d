package metrics_test

import (
	"math"
	"testing"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// basketRows are four solved tasks that cost $1, $2, $3 and $4.
func basketRows() []schema.Row {
	return edited(runs("m", 0, "P P P P"), func(i int, r *schema.Row) {
		r.Task.Category, r.Task.Pressure = []string{"code", "code", "code", "data"}[i], []string{"low", "low", "high", "low"}[i]
		r.Labels, r.Cost.List = map[string]string{"repo": []string{"x", "y", "y", "y"}[i]}, someUSD(float64(i+1))
	})
}

func TestBaskets(t *testing.T) {
	bands := map[string]float64{"low": 1, "high": 1}
	for name, c := range map[string]struct {
		basket         *metrics.Basket
		weights        []float64
		cpsc, coverage float64
		short          []metrics.Shortfall
	}{
		"default":  {nil, []float64{0.125, 0.125, 0.25, 0.5}, 3.125, 1, nil},
		"equal":    {&metrics.Basket{}, []float64{0.25, 0.25, 0.25, 0.25}, 2.5, 1, nil},
		"by label": {&metrics.Basket{Axes: []metrics.Axis{{By: "repo", Weights: map[string]float64{"x": 70, "y": 30}}}}, []float64{0.7, 0.1, 0.1, 0.1}, 1.6, 1, nil},
		"by task": {
			&metrics.Basket{Weights: map[string]float64{"t00": 1, "t03": 2, "later": 1}}, []float64{0.25, 0.5}, 3, 0.75,
			[]metrics.Shortfall{{Cell: "later", Target: 1, Weight: 0.25}},
		},
		"declared cells": {
			&metrics.Basket{Axes: []metrics.Axis{{By: "category"}, {By: "pressure", Weights: bands}}, TasksPerCell: 2},
			[]float64{0.125, 0.125, 0.125, 0.125}, 2.5, 0.5,
			[]metrics.Shortfall{{"code/high", 1, 2, 0.125}, {"data/high", 0, 2, 0.25}, {"data/low", 1, 2, 0.125}},
		},
	} {
		r := mustScore(t, basketRows(), metrics.Options{Basket: c.basket})
		var weights []float64
		for _, task := range r.Tasks {
			weights = append(weights, task.Weight)
		}
		equal(t, name, weights, c.weights)
		equal(t, name, []float64{valueOf(r.Policies[0].CPSC.Realized), r.Policies[0].Coverage, r.Coverage}, []float64{c.cpsc, c.coverage, c.coverage})
		equal(t, name, r.Underfilled, c.short)
	}
}

func TestCalibratedWeights(t *testing.T) {
	r := mustScore(t, edited(basketRows(), func(i int, r *schema.Row) {
		r.Calibration = &schema.Calibration{Weight: schema.Some([]float64{0.5, 0.1, 0.1, 0.1}[i])}
	}), metrics.Options{})
	equal(t, "CPSC and coverage", []float64{valueOf(r.Policies[0].CPSC.Realized), r.Coverage}, []float64{1.4 / 0.8, 0.8})
	mentions(t, r.Warnings, "partial basket", "80%")
}

func TestBadBaskets(t *testing.T) {
	for want, basket := range map[string]metrics.Basket{
		"more than the 2":    {Axes: []metrics.Axis{{By: "category"}}, TasksPerCell: 2},
		`declares only "c`:   {Axes: []metrics.Axis{{By: "category", Weights: map[string]float64{"code": 1}}}},
		"t00 has none":       {Axes: []metrics.Axis{{By: "size"}}},
		"names no attribute": {Axes: []metrics.Axis{{}}},
		"weight NaN":         {Weights: map[string]float64{"t00": math.NaN()}},
		"sum to 0":           {Weights: map[string]float64{"t00": 0}},
		"no weight to any":   {Weights: map[string]float64{"typo": 1}},
		"one or the other":   {Weights: map[string]float64{"t00": 1}, TasksPerCell: 1},
	} {
		_, err := metrics.Score(basketRows(), schema.RepairLoop(), metrics.Options{Basket: &basket})
		mentions(t, err, want)
	}
}

func TestSlicesKeepRelativeWeights(t *testing.T) {
	got := map[string][]float64{}
	for _, s := range mustScore(t, basketRows(), metrics.Options{Slices: []string{"category", "repo+pressure"}}).Slices {
		got[s.Value] = []float64{s.Weight, valueOf(s.Policies[0].CPSC.Realized), s.Policies[0].Coverage}
	}
	equal(t, "slices", got, map[string][]float64{
		"code": {0.5, 2.25, 1}, "data": {0.5, 4, 1}, "x+low": {0.125, 1, 1}, "y+high": {0.25, 3, 1}, "y+low": {0.625, 3.6, 1},
	})
}
