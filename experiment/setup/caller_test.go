package setup_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/setup"
	"github.com/assay-eval/assay/schema"
)

func TestCallerHasItsKeyAndPrice(t *testing.T) {
	catalogue := filepath.Join(t.TempDir(), "models.json")
	if err := os.WriteFile(catalogue, []byte(`{"data": [{"id": "lab/small", "pricing": {"prompt": "0.000001", "completion": "0.000002"}}]}`), 0o644); err != nil {
		t.Fatal(err)
	}
	var got agent.Endpoint
	backends := experiment.Backends{Adapters: map[string]experiment.Adapter{"openai-chat": func(_ schema.Model, e agent.Endpoint) (agent.ModelClient, error) {
		got = e
		return nil, nil
	}}}
	t.Setenv("OPENROUTER_API_KEY", "")
	if _, _, err := setup.Caller(t.Context(), backends, "openrouter/lab/small", catalogue); err == nil || !strings.Contains(err.Error(), "OPENROUTER_API_KEY") {
		t.Errorf("with no key, the error is %v", err)
	}
	t.Setenv("OPENROUTER_API_KEY", "key")
	caller, _, err := setup.Caller(t.Context(), backends, "openrouter/lab/small", catalogue)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := caller.Prices.Lookup(caller.Model); err != nil || got.APIKey != "key" || got.BaseURL != "https://openrouter.ai/api/v1" {
		t.Errorf("%v, at %s", err, got.BaseURL)
	}
	for address, exposed := range map[string]bool{"https://llm.example.com/v1": false, "http://localhost:8000/v1": false, "HTTP://llm.example.com": true} {
		caller, warnings, err := setup.CallerAt(t.Context(), backends, "openrouter/lab/small", address, catalogue)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := caller.Prices.Lookup(caller.Model); err != nil || got.APIKey != "key" || got.BaseURL != address || warnings.Has("key_unencrypted") != exposed {
			t.Errorf("%s: %v, at %s, with %v", address, err, got.BaseURL, warnings)
		}
	}
	if _, _, err := setup.CallerAt(t.Context(), backends, "openrouter/lab/small", "https://me:secret@llm.example.com", catalogue); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("with a password in the address, the error is %v", err)
	}
}
