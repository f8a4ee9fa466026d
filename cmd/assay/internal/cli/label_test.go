package cli_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/cmd/assay/internal/cli"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/schema"
)

// A middlingJudge is a stand-in that rates every task 3, in 100 tokens.
type middlingJudge struct{}

func (middlingJudge) Complete(context.Context, agent.Request) (agent.Response, error) {
	return agent.Response{Message: agent.Message{Text: "Difficulty: 3"}, Usage: schema.Some(schema.Usage{Output: 100})}, nil
}

func TestLabelThenRoute(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("OPENAI_API_KEY", "unused")
	for name, text := range map[string]string{
		"tasks.json":   `{"a": {"text": "one"}, "b": {"text": "two"}}`,
		"litellm.json": `{"j": {"litellm_provider": "openai", "input_cost_per_token": 0, "output_cost_per_token": 1e-4}}`,
		"results.csv":  "task,model,passed,cost\na,m,true,1\nb,m,true,1\na,n,true,2\nb,n,true,2\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	adapters := map[string]experiment.Adapter{"openai": func(_ schema.Model, e agent.Endpoint) (agent.ModelClient, error) {
		if e.BaseURL != "https://llm.example.com" || e.APIKey != "unused" {
			t.Errorf("the judge is at %q", e.BaseURL)
		}
		return middlingJudge{}, nil
	}}
	const label = "label tasks.json --judge openai/j --base-url https://llm.example.com --catalogue litellm.json "
	for _, c := range []struct {
		args, want string
		status     int
	}{
		{label + "--max-usd 1 --out tasks.json", "--out:", 2},
		{label + "--max-usd 0.1 --out l.jsonl", "0 of 2 tasks", 3},
		{label + "--max-usd 1 --out l.jsonl", "2 of 2 tasks are model-labelled by j. Spent: $0.02.", 0},
		{"route results.csv --tasks l.jsonl --strategies difficulty --resamples 10 --json", `"overhead_usd": 0.02`, 0},
	} {
		var out strings.Builder
		status := cli.Main(t.Context(), strings.Fields(c.args), cli.Env{Stdout: &out, Stderr: &out, Backends: experiment.Backends{Adapters: adapters}})
		if status != c.status || !strings.Contains(out.String(), c.want) {
			t.Errorf("%s: status %d, and %s", c.args, status, &out)
		}
	}
}
