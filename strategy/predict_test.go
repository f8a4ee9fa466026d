package strategy_test

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

func wantForecast(t *testing.T, p strategy.Predictor, task strategy.Task, want map[string]float64) strategy.Forecast {
	t.Helper()
	got := must(p.Predict(t.Context(), task))
	if diff := cmp.Diff(want, got.Pass, cmpopts.EquateApprox(0, 1e-6), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%+v: %s", task, diff)
	}
	return got
}

func TestKNNWeighsObservedVotesByCosine(t *testing.T) {
	vectors := lookup{"query": {2, 0}, "same": {1, 0}, "near": {4, 3}, "far": {3, 4}, "farther": {1, 9}, "opposite": {-1, 0}}
	h := history("abc",
		record("same", "", "PFp"), record("near", "", "FPp"), record("far", "", "P.P"),
		record("farther", "", "FFF"), record("opposite", "", "FFF"), record("", "", "FFF"))
	knn := must(strategy.TrainKNN(t.Context(), h, strategy.TextOptions{Embedder: vectors, K: 3, MinSamples: 2}))
	// The cosines are 1, 0.8 and 0.6, and c has only one observed vote.
	got := wantForecast(t, knn, strategy.Task{Text: "query"}, map[string]float64{"a": 1.6 / 2.4, "b": 0.8 / 1.8})
	if got.Overhead != schema.Dollars(0.01) {
		t.Errorf("overhead %v", got.Overhead)
	}
	if got := wantForecast(t, knn, strategy.Task{Text: " "}, nil); !got.Overhead.IsZero() {
		t.Error("a task with no text was embedded")
	}
}

func TestBadEmbeddingsAreErrors(t *testing.T) {
	vectors := lookup{"ok": {1, 0}, "long": {1, 0, 0}, "nan": {float32(math.NaN()), 1}}
	knn := must(strategy.TrainKNN(t.Context(), history("a", record("ok", "", "P")), strategy.TextOptions{Embedder: vectors}))
	for text, want := range map[string]string{"long": "the others have 2", "nan": "not finite", "absent": "0 dimensions"} {
		got, err := knn.Predict(t.Context(), strategy.Task{Text: text})
		if wantError(t, err, `embedder "lookup"`, want); got.Overhead.IsZero() {
			t.Errorf("%s: the failed call's cost was lost", text)
		}
	}
	if _, err := strategy.TrainKNN(t.Context(), history("a", record("", "", "P")), strategy.TextOptions{}); !errors.Is(err, strategy.ErrTooLittleHistory) {
		t.Errorf("with no text: %v", err)
	}
}

func TestLexicalSplitsIdentifiers(t *testing.T) {
	texts := []string{"parseHeader in the io_utils.py", "PY utils, IO: header parse", "deadlock", "修复死锁", "死锁修复", "caf\u00e9", "cafe\u0301"}
	v := must(strategy.Lexical{}.Embed(t.Context(), texts)).Vectors
	if !cmp.Equal(v[0], v[1]) || cmp.Equal(v[0], v[2]) || !cmp.Equal(v[3], v[4]) || !cmp.Equal(v[5], v[6]) {
		t.Error("the vectors do not follow the texts' words")
	}
}

func TestTextPredictorsLearnAPlantedSignal(t *testing.T) {
	knn := must(strategy.TrainKNN(t.Context(), twoTopics(), strategy.TextOptions{}))
	difficulty := must(strategy.TrainDifficulty(t.Context(), twoTopics(), strategy.TextOptions{}))
	for _, p := range []strategy.Predictor{knn, difficulty} {
		for text, want := range map[string]string{"another readme typo": "a", "the scheduler has a deadlock": "c"} {
			if got := walk(t, strategy.Pick{Predictor: p, Threshold: 0.6}, strategy.Task{Text: text}, ""); got != want {
				t.Errorf("%T on %q picked %s, want %s", p, text, got, want)
			}
		}
	}
}

func TestByLabel(t *testing.T) {
	h := history("a",
		record("", "easy", "P"), record("", "1.4", "F"), record("", "2", "P"), record("", "Medium", "F"),
		record("", "4", "F"), record("", "docs", "P"), record("", "", "F"))
	for _, c := range []struct {
		label string
		k     int
		band  float64
		want  map[string]float64
	}{
		{" EASY", 1, 0, map[string]float64{"a": 1}},
		{"1", 2, 0, map[string]float64{"a": 0.5}},
		{"1", 3, 0, map[string]float64{"a": 0.5}}, // both tasks at 2 tie for third
		{"9", 99, 0, map[string]float64{"a": 0.4}},
		{"1.7", 1, 0.5, map[string]float64{"a": 1.0 / 3}},
		{"3", 1, 0.5, nil},
		{"docs", 5, 0, map[string]float64{"a": 1}},
		{"unheard of", 5, 0, nil},
		{"", 5, 0, nil},
	} {
		p := must(strategy.TrainByLabel(h, strategy.LabelOptions{
			Key: "difficulty", Levels: []string{"easy", "medium"}, K: c.k, Band: c.band, MinSamples: 1, Cost: schema.Dollars(1),
		}))
		got := wantForecast(t, p, strategy.Task{Labels: map[string]string{"difficulty": c.label}}, c.want)
		if got.Overhead.IsZero() != (c.label == "") {
			t.Errorf("label %q cost %v", c.label, got.Overhead)
		}
	}
}

func TestBanditFindsTheBestReward(t *testing.T) {
	var records []strategy.Record
	for range 300 {
		records = append(records, record("", "easy", "PPPPPP"), record("", "hard", "FFPFFP"))
	}
	// At gamma 0.1, a earns 0.9 on an easy task, and c 0.7 on a hard one.
	bandit := must(strategy.TrainBandit(t.Context(), history("abcdef", records...), strategy.BanditOptions{Label: "difficulty"}))
	for label, want := range map[string]string{"easy": "a", "hard": "c"} {
		right := 0
		for i := range 100 {
			if walk(t, bandit, strategy.Task{Name: fmt.Sprint(i), Labels: map[string]string{"difficulty": label}}, "") == want {
				right++
			}
		}
		if right < 90 {
			t.Errorf("%s: %s was picked %d times in 100", label, want, right)
		}
	}
}

func TestBanditLearnsLiveFromVerifiedOutcomesOnly(t *testing.T) {
	bandit := must(strategy.NewBandit(strategy.BanditOptions{}))
	req := strategy.Request{Models: letters("ab")}
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() {
			bandit.Learn(req.Task, schema.Attempt{Model: "a"})
			bandit.Learn(req.Task, schema.Attempt{Model: "b", Passed: true})
			for range 100 {
				bandit.Learn(req.Task, schema.Attempt{Model: "a", Passed: true, ImputedFrom: "b"})
				bandit.Learn(req.Task, schema.Attempt{Model: "b", ImputedFrom: "a"})
			}
			must(bandit.Next(t.Context(), req))
		})
	}
	wg.Wait()
	if d := must(bandit.Next(t.Context(), req)); d.Model != "b" {
		t.Errorf("picked %s", d.Model)
	}
}
