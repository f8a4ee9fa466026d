package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/replay"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// serve takes a strategy through a file, as main does.
func serve(t *testing.T, saved strategy.Saved) string {
	var file bytes.Buffer
	path := filepath.Join(t.TempDir(), "strategy.json")
	if err := strategy.Save(&file, saved); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(handler(must(load(path))))
	t.Cleanup(server.Close)
	return server.URL + "/next"
}

func post(t *testing.T, url, body string) (int, []byte) {
	resp, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.StatusCode, must(io.ReadAll(resp.Body))
}

func TestLiveAndReplayMakeTheSameDecisions(t *testing.T) {
	rows := must(importer.Read(importer.Options{}, "../strategy/results.csv"))
	tasks := must(replay.ReadTasks("../strategy/tasks.json"))
	opts := replay.Options{Tasks: tasks, Splits: 1, Resamples: 1}
	all := must(replay.Evaluate(context.Background(), rows, opts))
	byName := map[string]strategy.Task{}
	for _, task := range tasks {
		byName[task.Name] = task
	}
	for _, name := range replay.Names() {
		saved := must(all.Train(t.Context(), name))
		opts.Only, opts.Strategies = []string{"oracle"}, []replay.Entry{{Name: "shipped", Trainer: strategy.Fixed(saved.Strategy)}}
		replayed, _ := must(replay.Evaluate(t.Context(), rows, opts)).Strategy("shipped")
		if len(replayed.Episodes) != 60 {
			t.Fatalf("%s: %d episodes", name, len(replayed.Episodes))
		}
		url := serve(t, saved)
		for _, episode := range replayed.Episodes {
			for i, want := range append(episode.Attempts, schema.Attempt{}) { // the last decision is to stop
				_, answer := post(t, url, string(must(json.Marshal(question{byName[episode.Task], episode.Attempts[:i]}))))
				var got strategy.Decision
				if err := json.Unmarshal(answer, &got); err != nil || got.Model != want.Model {
					t.Fatalf("%s on %s, decision %d: live %s, replayed %q", name, episode.Task, i+1, answer, want.Model)
				}
			}
		}
	}
}

func TestBadQuestions(t *testing.T) {
	url := serve(t, strategy.Saved{Strategy: strategy.Ladder{}, Models: []string{"small"}})
	for _, body := range []string{"", `{"atempts": []}`, `{"attempts": [{"model": "huge"}]}`, strings.Repeat(" ", maxBody) + "{}"} {
		if status, answer := post(t, url, body); status != http.StatusBadRequest {
			t.Errorf("%.40q: status %d, %s", body, status, answer)
		}
	}
}
