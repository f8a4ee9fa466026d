package cli_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/cmd/assay/internal/cli"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/schema"
)

// duplicateFinder is a stand-in for a judge.
type duplicateFinder struct{}

func (duplicateFinder) Complete(context.Context, agent.Request) (agent.Response, error) {
	return agent.Response{Message: agent.Message{Text: `{"labels": [{"id": 1, "verdict": "duplicate"}]}`}, Usage: schema.Some(schema.Usage{Input: 1000})}, nil
}

func TestAuditsJudgeAndEmbedderShareOneLimit(t *testing.T) {
	if _, err := openSandboxes(); err != nil {
		t.Skip(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req struct{ Input []string }
		_ = json.NewDecoder(r.Body).Decode(&req) // a bad request gets no vectors
		var data []any
		for i := range req.Input {
			data = append(data, map[string]any{"index": i, "embedding": []int{1, 0}})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"data": data, "usage": map[string]int{"prompt_tokens": 10}})
	}))
	defer server.Close()
	write := func(text string) string {
		path := filepath.Join(t.TempDir(), "file.json")
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return path
	}
	t.Setenv("OPENROUTER_API_KEY", "made-up")
	linked := backends
	linked.Adapters = map[string]experiment.Adapter{"openai-chat": func(_ schema.Model, e agent.Endpoint) (agent.ModelClient, error) {
		if e.BaseURL != server.URL {
			t.Errorf("the judge is at %q", e.BaseURL)
		}
		return duplicateFinder{}, nil
	}}
	args := []string{
		"audit", tasktest.Write(t, "t", nil), "--no-cache", "--repeats", "1", "--corpus", write(`{"id": "theirs", "prompt": "Store the result."}`),
		"--embed-url", server.URL, "--embed-model", "stand-in", "--embed-price", "100", "--base-url", server.URL,
		"--judge", "openrouter/lab/stand-in", "--catalogue", write(`{"data": [{"id": "lab/stand-in", "pricing": {"prompt": "0.000001", "completion": "0.000002"}}]}`),
	}
	for _, c := range []struct {
		limit  string
		status int
		want   string
	}{
		{"1", 1, "The judge and the embedder cost $0.003."}, // two requests of 10 tokens at $100 a million, and 1,000 tokens at $1
		{"0.01", 3, `unfinished: the judge "lab/stand-in"`},
		{"0", 3, `unfinished: the embedder "stand-in"`},
		{"-1", 2, "give a number of dollars"},
	} {
		var out strings.Builder
		status := cli.Main(t.Context(), append(args, "--max-usd", c.limit), cli.Env{Stdout: &out, Stderr: &out, Backends: linked})
		if status != c.status || !strings.Contains(out.String(), c.want) {
			t.Errorf("within $%s: status %d, want %d and %q:\n%s", c.limit, status, c.status, c.want, &out)
		}
	}
}
