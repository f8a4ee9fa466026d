package importer

import (
	"net/url"
	"strings"

	"github.com/assay-eval/assay/internal/privatehost"
	"github.com/assay-eval/assay/schema"
)

// inspectServing says where a model ran, as far as an Inspect log shows: by its
// address if there is one, and otherwise by the provider that its name starts with.
func inspectServing(model, baseURL string) schema.Serving {
	if u, err := url.Parse(baseURL); err == nil && u.Hostname() != "" {
		if privatehost.Is(strings.ToLower(u.Hostname())) {
			return schema.ServingLocal
		}
		return schema.ServingHosted
	}
	switch provider, _, _ := strings.Cut(model, "/"); provider {
	case "anthropic", "azureai", "bedrock", "cf", "fireworks", "google", "grok", "groq", "mistral",
		"openai", "openrouter", "perplexity", "sambanova", "together":
		return schema.ServingHosted
	case "hf", "llama-cpp-python", "mockllm", "ollama", "sglang", "transformer_lens", "vllm":
		return schema.ServingLocal
	}
	return ""
}
