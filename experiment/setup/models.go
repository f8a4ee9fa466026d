package setup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/assay-eval/assay/agent/program"
	"github.com/assay-eval/assay/experiment/internal/vendors"
	"github.com/assay-eval/assay/schema"
)

// A provider is a service as people and catalogues name it.
type provider struct {
	api, baseURL, keyEnv string // for its [[models]] block; a vendor's own needs only api
	liteLLM, openRouter  string // the prefixes of its models in those catalogues
}

var providers = map[string]provider{
	"anthropic":   {api: "anthropic", liteLLM: "anthropic", openRouter: "anthropic"},
	"gemini":      {api: "gemini", liteLLM: "gemini", openRouter: "google"},
	"google":      {api: "gemini", liteLLM: "gemini", openRouter: "google"},
	"openai":      {api: "openai", liteLLM: "openai", openRouter: "openai"},
	"openai-chat": {api: "openai-chat", liteLLM: "openai", openRouter: "openai"},
	"openrouter":  {api: "openai-chat", baseURL: "https://openrouter.ai/api/v1", keyEnv: "OPENROUTER_API_KEY", liteLLM: "openrouter"},
	"deepseek":    {api: "openai-chat", baseURL: "https://api.deepseek.com", keyEnv: "DEEPSEEK_API_KEY", liteLLM: "deepseek"},
}

type model struct {
	provider
	service, name string
}

func parseModels(names []string) (models []model, err error) {
	for _, text := range names {
		service, name, _ := strings.Cut(strings.TrimSpace(text), "/")
		service = strings.ToLower(service)
		p, known := providers[service]
		switch {
		case !known || name == "" || strings.ContainsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }):
			return nil, fmt.Errorf("%q is not a model written as PROVIDER/MODEL, where PROVIDER is one of %s; "+
				"for another service, use openai-chat and give its Options.BaseURL", text, strings.Join(slices.Sorted(maps.Keys(providers)), ", "))
		case slices.ContainsFunc(models, func(m model) bool { return m.name == name }):
			return nil, fmt.Errorf("the model %q is given twice", name)
		}
		models = append(models, model{p, service, name})
	}
	return models, nil
}

func (m model) key() string { return cmp.Or(m.keyEnv, vendors.ByProvider[m.api].KeyEnv) }

// checkAccess refuses an agent or an address that a run would refuse.
func checkAccess(models []model, opts Options) error {
	if err := vendors.CheckBaseURL(opts.BaseURL); err != nil {
		return fmt.Errorf("the base URL: %w", err)
	}
	if opts.Agent == "" {
		return nil
	}
	agent := program.Config{CLI: opts.Agent, Version: "any"} // so that it need not be installed yet
	for _, m := range models {
		if _, err := agent.Identity(schema.Model{API: m.api}); err != nil {
			return fmt.Errorf("the agent for %s/%s: %w", m.service, m.name, err)
		}
	}
	return nil
}

func (m model) block(opts Options) string {
	text := fmt.Sprintf("\n[[models]]\nprovider    = %q\nmodel       = %s\n", m.api, literal(m.name))
	if address := cmp.Or(opts.BaseURL, m.baseURL); address == "" {
		text += "# The key is read from " + m.key() + ".\n"
	} else {
		text += fmt.Sprintf("base_url    = %s\napi_key_env = %q\n", literal(address), m.key())
	}
	if opts.Agent != "" {
		text += "[models.agent]\ncli = " + literal(opts.Agent) + "\n"
	}
	return text
}

// listings returns what catalogues may call the model, the surest first. LiteLLM
// leaves the prefix off a vendor's own models.
func (m model) listings() []string {
	prefixed := "litellm:" + m.liteLLM + "/" + m.name
	switch {
	case m.service == "openrouter":
		return []string{"openrouter:" + m.name, prefixed}
	case m.baseURL != "":
		return []string{prefixed}
	}
	return []string{prefixed, "litellm:" + m.name, "openrouter:" + m.openRouter + "/" + m.name}
}
