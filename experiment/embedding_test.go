package experiment_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/remote"
)

func TestEmbeddingCallsAreUnderTheWall(t *testing.T) {
	l := newLab(t, 3)
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in struct{ Input []string }
		_ = json.NewDecoder(r.Body).Decode(&in)
		var data []any
		for i := range in.Input {
			data = append(data, map[string]any{"index": i, "embedding": []float64{1, 0}})
		}
		requests.Add(1)
		_ = json.NewEncoder(w).Encode(map[string]any{"data": data, "usage": map[string]int{"prompt_tokens": 10, "total_tokens": 10}})
	}))
	defer server.Close()

	embedder, err := remote.New(remote.Config{BaseURL: server.URL, Model: "embed", Price: schema.Some(usd(100))})
	l.must(err)
	history := strategy.History{Models: []string{"free"}, Rank: []string{"free"}}
	for i := range 4 {
		past := strategy.Task{Name: fmt.Sprint("past", i), Text: fmt.Sprint("text ", i)}
		history.Records = append(history.Records, strategy.Record{Task: past, Results: []schema.Attempt{{Model: "free", Passed: true, Cost: schema.Some(usd(0))}}})
	}
	knn, err := strategy.TrainKNN(t.Context(), history, strategy.TextOptions{Embedder: embedder})
	l.must(err)
	var saved bytes.Buffer
	l.must(strategy.Save(&saved, strategy.Saved{Name: "knn", Strategy: strategy.Pick{Predictor: knn}, Models: history.Models}))
	l.write("router.json", saved.String())
	requests.Store(0)

	live := fmt.Sprintf("\n[collect]\nmode = \"live\"\nstrategy = \"router.json\"\nembedder = { model = \"embed\", base_url = %q }%s", server.URL, model("free"))
	if got := l.run("max_usd = 0"+live, &puppet{}); !errors.Is(got.Stopped, spend.ErrWall) || requests.Load() != 0 {
		t.Fatalf("with no money, %d requests were sent: %+v", requests.Load(), got)
	}
	// Ten tokens at $100 a million, for each of three tasks.
	if got := l.run("max_usd = 1"+live, &puppet{}); !got.Finished() || got.Spent != usd(0.003) || l.ledger().Episodes[0].Overhead != usd(0.001) {
		t.Errorf("got %+v", got)
	}
	if got := l.run("max_usd = 1"+live, &puppet{}); got.Spent != usd(0.003) || requests.Load() != 3 {
		t.Errorf("after a restart: %+v", got)
	}
}
