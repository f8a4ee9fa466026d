package strategy_test

import (
	"bytes"
	"context"
	"os"
	"strings"
	"testing"

	"github.com/assay-eval/assay/strategy"
)

func save(t *testing.T, s strategy.Saved) string {
	t.Helper()
	var b bytes.Buffer
	if err := strategy.Save(&b, s); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestSavedStrategiesDecideAlike(t *testing.T) {
	h := twoTopics()
	knn := must(strategy.TrainKNN(t.Context(), h, strategy.TextOptions{}))
	difficulty := must(strategy.TrainDifficulty(t.Context(), h, strategy.TextOptions{}))
	label := must(strategy.TrainByLabel(h, strategy.LabelOptions{Key: "difficulty", Levels: []string{"easy", "hard"}, Band: 0.5}))
	for _, s := range []strategy.Strategy{
		strategy.Cheapest{}, strategy.Frontier{}, strategy.Random{Seed: 1<<64 - 1},
		&strategy.Ladder{Models: letters("dbca"), Rungs: 3, Tries: 2},
		must(strategy.TrainBandit(t.Context(), h, strategy.BanditOptions{Label: "difficulty", Seed: 3})),
		strategy.Cascade{First: strategy.Pick{Predictor: knn, Threshold: 0.6, Abstain: true}, Picks: 2, Then: strategy.Ladder{Rungs: 1}},
		strategy.Cascade{First: strategy.Defer{Predictor: difficulty, Threshold: 0.5}},
		strategy.Branch{Predictor: label, Threshold: 0.5, Easy: strategy.Cheapest{}, Hard: strategy.Pick{Predictor: label, Threshold: 1, Order: letters("bed")}},
	} {
		text := save(t, strategy.Saved{Name: "n", Strategy: s, Models: h.Models})
		loaded := must(strategy.Load(strings.NewReader(text), strategy.LoadOptions{}))
		for _, r := range h.Records[:6] {
			if got, want := walk(t, loaded.Strategy, r.Task, ""), walk(t, s, r.Task, ""); got != want {
				t.Errorf("%T on %s: tried %s after loading, and %s before", s, r.Task.Name, got, want)
			}
		}
		if save(t, loaded) != text || strings.Contains(text, "readme") {
			t.Errorf("%T: saving again changed the file, or it holds a task's text", s)
		}
	}
}

func TestSavedStrategyNeedsItsEmbedder(t *testing.T) {
	vectors := lookup{"x": {1, 2, 3}, "y": {-1, 0, 0}}
	h := history("abcdef", record("x", "", "FP"), record("y", "", "PP"))
	knn := must(strategy.TrainKNN(t.Context(), h, strategy.TextOptions{Embedder: vectors, K: 1}))
	text := save(t, strategy.Saved{Strategy: strategy.Pick{Predictor: knn, Threshold: 1}, Models: h.Models})
	_, err := strategy.Load(strings.NewReader(text), strategy.LoadOptions{})
	wantError(t, err, `"lookup", and none was given`)
	_, err = strategy.Load(strings.NewReader(text), strategy.LoadOptions{Embedder: strategy.Lexical{}})
	wantError(t, err, `"lookup", not "lexical-v1"`)
	loaded := must(strategy.Load(strings.NewReader(text), strategy.LoadOptions{Embedder: vectors}))
	if got := walk(t, loaded.Strategy, strategy.Task{Text: "x"}, ""); got != "b" {
		t.Errorf("picked %s", got)
	}
}

// The fixture holds every kind of part, and stays as it is for good.
func TestOpensVersion1(t *testing.T) {
	loaded := must(strategy.Load(bytes.NewReader(must(os.ReadFile("testdata/strategy-v1.json"))), strategy.LoadOptions{}))
	hard := map[string]string{"difficulty": "hard"}
	for want, task := range map[string]strategy.Task{
		"abf":    {Text: "readme typo", Labels: map[string]string{"difficulty": "easy"}},
		"ccddff": {Text: "scheduler deadlock", Labels: hard},
		"aaccdd": {Text: "readme typo", Labels: hard},
	} {
		if got := walk(t, loaded.Strategy, task, ""); !strings.HasPrefix(got, want) {
			t.Errorf("%+v: tried %s, want %s", task, got, want)
		}
	}
}

func TestLoadKeepsUnknownFields(t *testing.T) {
	text := "\ufeff" + `{"version":1,"name":"n","models":["a"],"owner":"x","strategy":{"kind":"ladder","patience":2}}` + "\r\n"
	again := save(t, must(strategy.Load(strings.NewReader(text), strategy.LoadOptions{})))
	if !strings.Contains(again, `"owner":"x"`) || !strings.Contains(again, `"patience":2`) {
		t.Errorf("saved %s", again)
	}
}

func TestLoadRefusesDamage(t *testing.T) {
	file := func(part string) string { return `{"version":1,"models":["a"],"strategy":` + part + `}` }
	knn := func(rest string) string {
		return file(`{"kind":"pick","threshold":0.5,"predictor":{"kind":"knn","embedder":"lexical-v1","dims":2,` + rest + `}}`)
	}
	const votes = `"votes":{"models":["a"],"outcomes":["P"],"k":1,"min_samples":1}`
	for text, want := range map[string]string{
		"":                                       "not a saved strategy",
		`{"models":["a"]}`:                       `no "version"`,
		`{"version":2}`:                          "upgrade",
		file(`null`):                             "no strategy",
		file(`{"kind":"x"}`):                     `kind "x"`,
		file(`{"kind":"ladder","models":["z"]}`): `unknown model "z"`,
		file(`{"kind":"cascade"}`):               "missing",
		file(`{"kind":"bandit"}`):                "incomplete",
		file(`{"kind":"pick","threshold":2}`):    "threshold",
		file(strings.Repeat(`{"kind":"cascade","first":`, 40) + "{}" + strings.Repeat("}", 40)): "limit of 32",
		knn(votes): "incomplete",
		knn(votes + `,"vectors":[{"dims":"CQA=","values":"AACAPw=="}]`): "not 2 finite",
		knn(votes + `,"vectors":[{},{}]`):                               "outcomes for 1",
	} {
		_, err := strategy.Load(strings.NewReader(text), strategy.LoadOptions{})
		wantError(t, err, want)
	}
}

func TestSaveRefusesForeignParts(t *testing.T) {
	own := strategy.Func(func(context.Context, strategy.Request) (strategy.Decision, error) { return strategy.Decision{}, nil })
	loop := &strategy.Cascade{}
	loop.First, loop.Then = loop, loop
	for want, s := range map[string]strategy.Strategy{
		"strategy.Func is not a part": strategy.Cascade{First: own},
		"forecast is not a part":      strategy.Pick{Predictor: forecast{}},
		"limit of 32":                 loop,
	} {
		var b bytes.Buffer
		if wantError(t, strategy.Save(&b, strategy.Saved{Strategy: s, Models: letters("a")}), want); b.Len() > 0 {
			t.Errorf("wrote %q", &b)
		}
	}
}

func TestSaveRefusesWhatLoadWould(t *testing.T) {
	for want, s := range map[string]strategy.Strategy{
		`unknown model "huge"`: strategy.Ladder{Models: []string{"huge"}},
		"is missing":           strategy.Cascade{Then: strategy.Ladder{}},
		"the threshold is 60":  strategy.Branch{Threshold: 60, Predictor: &strategy.ByLabel{}},
	} {
		var b bytes.Buffer
		if err := strategy.Save(&b, strategy.Saved{Strategy: s, Models: []string{"small"}}); err == nil || !strings.Contains(err.Error(), want) || b.Len() > 0 {
			t.Errorf("got %v and %d bytes, want %q", err, b.Len(), want)
		}
	}
}

func TestLoadReadsAFileAsEditorsSaveIt(t *testing.T) {
	const text = "{\r\n\"version\": 1, \"models\": [\"a\"],\r\n\"strategy\": {\"kind\": \"ladder\", \"tries\": 2}}\r\n"
	wide := []byte{0xff, 0xfe}
	for _, c := range []byte(text) {
		wide = append(wide, c, 0)
	}
	saved, err := strategy.Load(bytes.NewReader(wide), strategy.LoadOptions{})
	if ladder, _ := saved.Strategy.(strategy.Ladder); err != nil || ladder.Tries != 2 {
		t.Errorf("UTF-16 gave %+v, %v", saved, err)
	}
	_, err = strategy.Load(strings.NewReader(strings.Replace(text, "2", `"two"`, 1)), strategy.LoadOptions{})
	if err == nil || !strings.Contains(err.Error(), "JSON:3: strategy.tries: expected a whole number") {
		t.Errorf("a bad value gave %v", err)
	}
}

func TestALostThresholdIsNotZero(t *testing.T) {
	const text = `{"version": 1, "models": ["a"], "strategy": {"kind": "pick", "threshold": null, "predictor": {}}}`
	if _, err := strategy.Load(strings.NewReader(text), strategy.LoadOptions{}); err == nil || !strings.Contains(err.Error(), "has no threshold") {
		t.Errorf("got %v", err)
	}
}
