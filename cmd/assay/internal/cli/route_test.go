package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/assay-eval/assay/cmd/assay/internal/cli"
	"github.com/assay-eval/assay/internal/refdata"
)

func TestRouteWithARemoteEmbedder(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer secret" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"data": [{"index": 0, "embedding": [1, 2]}], "usage": {"prompt_tokens": 1000}}`)
	}))
	defer server.Close()
	t.Setenv("STAND_IN_KEY", "secret")
	const example = "../../../../examples/strategy/"
	var stdout, stderr strings.Builder
	args := []string{
		"route", example + "results.csv", "--tasks", example + "tasks.json", "--strategies", "knn", "--json",
		"--embed-url", server.URL, "--embed-model", "stand-in", "--embed-price", "10", "--embed-key-env", "STAND_IN_KEY",
	}
	status := cli.Main(t.Context(), args, cli.Env{Stdout: &stdout, Stderr: &stderr})
	// The 60 tasks have 12 texts between them, at a cent each.
	if status != 0 || !strings.Contains(stderr.String(), "embeddings cost $0.12") || !strings.Contains(stdout.String(), `"overhead_usd": 0.6,`) {
		t.Errorf("status %d, %s%.2000s", status, &stderr, &stdout)
	}

	status = cli.Main(t.Context(), append(args, "--embed-max-usd", "0.02"), cli.Env{Stdout: io.Discard, Stderr: &stderr})
	if status != 2 || !strings.Contains(stderr.String(), "on embeddings): raise --embed-max-usd") {
		t.Errorf("with a limit: status %d, %s", status, &stderr)
	}
}

// BenchmarkRoute times the whole command on 17 models and 500 tasks. The baseline
// reads the same file and replays one fixed strategy once.
func BenchmarkRoute(b *testing.B) {
	results := refdata.Path(b, "swebench/bash-only.csv")
	for _, c := range []struct {
		name  string
		flags []string
	}{
		{"baseline", []string{"--strategies", "always-frontier", "--splits", "1", "--resamples", "1"}},
		{"default", nil},
		{"with-text", []string{"--tasks", refdata.Path(b, "swebench/tasks.json")}},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if status := cli.Main(b.Context(), append([]string{"route", results}, c.flags...), cli.Env{Stdout: io.Discard, Stderr: io.Discard}); status != 0 {
					b.Fatalf("exit status %d", status)
				}
			}
		})
	}
}
