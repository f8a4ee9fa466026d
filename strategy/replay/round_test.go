package replay_test

import (
	"iter"
	"reflect"
	"slices"
	"testing"

	"github.com/assay-eval/assay/internal/stream"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy/replay"
)

func held(episodes iter.Seq[schema.Episode]) (all []schema.Episode) {
	for e := range episodes {
		e.Attempts = slices.Clone(e.Attempts)
		all = append(all, e)
	}
	return all
}

func TestARoundHasTheEpisodesOfAnEvaluation(t *testing.T) {
	first, second := grid("PPP", "FPP", "FFP", "PF.", "FPF", "FFF"), grid("FPP", "FFP", "PPP", "PPF")
	opts := replay.Options{Seed: 3, FalseAccept: schema.Some(0.3), OmitEpisodes: true}
	result := evaluate(t, first, opts)
	equal(t, "the episodes that were to be omitted", len(result.Episodes()), 0)
	for _, choice := range result.Ladders.Choices {
		clear(choice.Models) // a result is the caller's to change
	}
	other, err := metrics.ReadAttempts(stream.Of(second))
	if err != nil {
		t.Fatal(err)
	}
	opts.OmitEpisodes, opts.Sweep = false, replay.Sweep{Strategy: "best-ladder", Thresholds: []float64{0.3, 0.9}}
	for attempts, rows := range map[*metrics.Attempts][]schema.Row{nil: first, other: second} {
		round, err := result.Again(t.Context(), attempts, opts.Sweep)
		if err != nil {
			t.Fatal(err)
		}
		want := evaluate(t, rows, opts)
		if got := held(round.Episodes()); !reflect.DeepEqual(got, slices.Concat(want.Strategies[0].Episodes, want.Episodes())) {
			t.Errorf("the round's episodes are %+v", got)
		}
		for _, point := range want.Sweep {
			if got := held(round.Swept(point.Threshold)); !reflect.DeepEqual(got, point.Episodes) {
				t.Errorf("at %v the round's episodes are %+v", point.Threshold, got)
			}
		}
	}
}
