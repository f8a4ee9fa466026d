package setup_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/setup"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

// The prices are made up.
var catalogues = map[string]string{
	"/litellm": `{"big":{"litellm_provider":"anthropic","input_cost_per_token":3e-6,"output_cost_per_token":1.5e-5},
		"gemini/fast":{"litellm_provider":"gemini","input_cost_per_token":2e-6,"output_cost_per_token":4e-6},
		"fast":{"litellm_provider":"vertex_ai","input_cost_per_token":1e-6,"output_cost_per_token":1e-6}}`,
	"/openrouter": `{"data":[{"id":"openai/small","pricing":{"prompt":"0.0000005","completion":"0.000001"}},
		{"id":"maker/trial:free","pricing":{"prompt":"0","completion":"0"}}]}`,
}

func serve(t *testing.T) []string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, catalogues[r.URL.Path]) }))
	t.Cleanup(server.Close)
	return []string{server.URL + "/litellm?key=secret", server.URL + "/openrouter"}
}

func write(t *testing.T, opts setup.Options) (*setup.Setup, experiment.Config) {
	t.Helper()
	s, err := setup.New(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	paths, err := s.Write(filepath.Join(t.TempDir(), "new"))
	if err != nil {
		t.Fatal(err)
	}
	config, err := experiment.Load(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	return s, config
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestRealModelsArePricedFromCatalogues(t *testing.T) {
	s, config := write(t, setup.Options{Models: []string{"anthropic/big", "Google/fast", "openrouter/openai/small", "openai/small"}, Catalogues: serve(t)})
	equal(t, config.Models, []experiment.ModelConfig{
		{Provider: "anthropic", Model: "big"}, {Provider: "gemini", Model: "fast"},
		{Provider: "openai-chat", Model: "openai/small", BaseURL: "https://openrouter.ai/api/v1", APIKeyEnv: "OPENROUTER_API_KEY"},
		{Provider: "openai", Model: "small"},
	})
	equal(t, s.Keys, []string{"ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY", "OPENAI_API_KEY"})
	equal(t, []any{len(s.Warnings), s.Warnings.Has("price_of_gateway")}, []any{1, true})
	sheet, err := pricing.Load(filepath.Join(config.Dir, config.Prices))
	if err != nil {
		t.Fatal(err)
	}
	for name, input := range map[string]float64{"big": 3, "fast": 2, "openai/small": 0.5, "small": 0.5} {
		equal(t, sheet.Contents().Models[name].Input, schema.Dollars(input))
	}
	equal(t, strings.Contains(strings.Join(sheet.Contents().Sources, ""), "secret"), false)
}

func TestWithNoCatalogueNoRunCanStart(t *testing.T) {
	s, config := write(t, setup.Options{Models: []string{"openai/m"}})
	_, err := pricing.Load(filepath.Join(config.Dir, config.Prices))
	if !s.Warnings.Has("prices_blank") || err == nil || !strings.Contains(err.Error(), `"m".input: the rate is missing`) {
		t.Errorf("got %v and %v", s.Warnings, err)
	}
}

func TestTasksOfOnesOwn(t *testing.T) {
	opts := setup.Options{Tasks: []string{`mined/"a" <b>`}, Sandbox: "docker", Images: map[string]string{"go:1.26": `oci:C:\images`}}
	s, config := write(t, opts)
	equal(t, []any{config.Tasks, config.Sandbox.Kind, config.Sandbox.Images, len(config.Models)}, []any{opts.Tasks, "docker", opts.Images, 3})
	entries, err := os.ReadDir(config.Dir)
	equal(t, []any{len(entries), err}, []any{2, nil})
	if _, err := s.Write(config.Dir); err == nil {
		t.Error("the files were overwritten")
	}
}

func TestWhatCannotBeSetUp(t *testing.T) {
	sources := serve(t)
	for models, want := range map[string]string{
		"big":                         "PROVIDER/MODEL",
		"openai/":                     "PROVIDER/MODEL",
		"openai/a,openai-chat/a":      "given twice",
		"anthropic/bigger":            "litellm:bigger is in none of the catalogues",
		"openrouter/maker/trial:free": "is a free tier",
	} {
		_, err := setup.New(t.Context(), setup.Options{Models: strings.Split(models, ","), Catalogues: sources})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", models, err, want)
		}
	}
}

func TestAnAgentAndAGatewayGoInEveryBlock(t *testing.T) {
	const gateway = "https://llm.example.com/team"
	_, config := write(t, setup.Options{Models: []string{"anthropic/big", "openrouter/openai/small"}, Agent: "opencode", BaseURL: gateway})
	var got [][]string
	for _, m := range config.Models {
		got = append(got, []string{m.Model, m.BaseURL, m.APIKeyEnv, m.Agent.CLI})
	}
	equal(t, got, [][]string{{"big", gateway, "ANTHROPIC_API_KEY", "opencode"}, {"openai/small", gateway, "OPENROUTER_API_KEY", "opencode"}})
}

func TestAnAgentOrAGatewayThatCannotWork(t *testing.T) {
	models := []string{"anthropic/big", "openai/small"}
	for want, opts := range map[string]setup.Options{
		"is for real models":                       {Agent: "codex"},
		"use one of claude-code, codex":            {Models: models, Agent: "claude"},
		`claude-code cannot call the provider "op`: {Models: models, Agent: "claude-code"},
		"starts with":                              {Models: models, BaseURL: "llm.example.com"},
		"no user, password":                        {Models: models, BaseURL: "https://me:secret@llm.example.com"},
	} {
		if _, err := setup.New(t.Context(), opts); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
