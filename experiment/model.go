package experiment

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/assay-eval/assay/agent/scripted"
	"github.com/assay-eval/assay/experiment/internal/vendors"
	"github.com/assay-eval/assay/internal/privatehost"
	"github.com/assay-eval/assay/schema"
)

// ModelConfig is one [[models]] block. See [schema.Model] for the fields that
// make up a model's identity.
type ModelConfig struct {
	Name     string `toml:"name"`     // of the policy; "model[effort]" by default
	Provider string `toml:"provider"` // a key of Backends.Adapters, or "scripted"
	Model    string `toml:"model"`

	BaseURL string `toml:"base_url"`

	// APIKeyEnv names the variable that holds the key. With no BaseURL, it is the
	// vendor's usual one by default.
	APIKeyEnv string `toml:"api_key_env"`

	// Concurrency limits the attempts, and the calls, at a time of all the models
	// that share this base URL, a judge included.
	Concurrency int `toml:"concurrency"`

	Effort          string         `toml:"effort"`
	MaxOutputTokens int64          `toml:"max_output_tokens"` // 8192 by default, and 32,000 for a program
	ContextLimit    int64          `toml:"context_limit"`
	Sampling        map[string]any `toml:"sampling"`
	CachePolicy     string         `toml:"cache_policy"`
	Resolved        string         `toml:"resolved"`
	Gateway         string         `toml:"gateway"` // from BaseURL by default
	Upstream        string         `toml:"upstream"`
	Route           string         `toml:"route"`
	Variant         string         `toml:"variant"`

	// Serves makes the block a router's endpoint, and lists the models that may answer.
	Serves []string `toml:"serves"`

	Billing schema.Billing `toml:"billing"` // from the price sheet by default
	Serving schema.Serving `toml:"serving"` // from BaseURL by default

	// Replicates replaces the experiment's for this model, in a grid, a race or an
	// adaptive collection.
	Replicates *int `toml:"replicates"`

	// Frontier keeps the model to the tail of an adaptive collection. If no block sets
	// it, the dearest model is the frontier.
	Frontier bool `toml:"frontier"`

	// TypicalUSD is the expected cost of an attempt, until there are rows to go by.
	TypicalUSD *float64 `toml:"typical_usd"`

	// Agent replaces the experiment's for this model.
	Agent *AgentConfig `toml:"agent"`

	// These describe a [scripted.Model].
	Skill     *float64          `toml:"skill"` // 1 by default
	Verbosity float64           `toml:"verbosity"`
	Uncached  bool              `toml:"uncached"`
	Script    []scripted.Action `toml:"script"`
}

const (
	scriptedProvider = "scripted"
	defaultMaxOutput = 8192
	programMaxOutput = 32_000 // the least that Claude Code asks for
)

// access checks the block under its key, and returns the model that it describes.
func (m *ModelConfig) access(key string, f *faults) Access {
	f.check(m.Provider != "", key+".provider", `it is missing: use "openai-chat", "openai", "anthropic", "gemini" or "scripted"`)
	f.check(m.Model != "", key+".model", "it is missing")
	f.check(m.MaxOutputTokens >= 0, key+".max_output_tokens", "it cannot be negative")
	f.check(m.ContextLimit >= 0, key+".context_limit", "it cannot be negative")
	f.check(m.Concurrency >= 0, key+".concurrency", "it cannot be negative")
	f.check(m.Billing == "" || m.Billing == schema.BillingPaid || m.Billing == schema.BillingFree, key+".billing", `use "paid" or "free"`)
	f.check(m.Serving == "" || m.Serving == schema.ServingHosted || m.Serving == schema.ServingLocal, key+".serving", `use "hosted" or "local"`)
	f.add(key+".api_key_env", checkKeyEnv(m.APIKeyEnv))
	f.add(key+".base_url", vendors.CheckBaseURL(m.BaseURL))

	a := Access{BaseURL: m.BaseURL, APIKeyEnv: m.APIKeyEnv, Concurrency: m.Concurrency, Model: schema.Model{
		Name: m.Model, API: m.Provider, Resolved: m.Resolved, Effort: m.Effort,
		Gateway: cmp.Or(m.Gateway, m.gateway()), Upstream: m.Upstream, Route: m.Route, Variant: m.Variant,
		ContextLimit: m.ContextLimit, MaxOutputTokens: cmp.Or(m.MaxOutputTokens, defaultMaxOutput), CachePolicy: m.CachePolicy,
		Serves: slices.Compact(slices.Sorted(slices.Values(m.Serves))),
	}}
	if m.Serves != nil {
		f.check(len(m.Serves) > 0 && !slices.Contains(m.Serves, ""), key+".serves", "list the names of the models that the router may answer with")
		f.check(m.Resolved == "", key+".resolved", "a router answers with several models: list them in serves alone")
		f.check(m.Provider != scriptedProvider, key+".serves", "a scripted model is no router")
	}
	if m.Provider == scriptedProvider {
		f.check(m.Sampling == nil && m.BaseURL == "" && m.APIKeyEnv == "", key, "a scripted model takes no sampling, base_url or api_key_env")
		identity, err := m.standIn().Identity()
		f.add(key, err)
		a.Model.Sampling, a.Model.StandIn = identity.Sampling, true
		return a
	}
	f.check(m.Skill == nil && m.Verbosity == 0 && !m.Uncached && m.Script == nil, key, "only a scripted model takes skill, verbosity, uncached or script")
	if len(m.Sampling) > 0 {
		var err error
		a.Model.Sampling, err = json.Marshal(m.Sampling)
		f.add(key+".sampling", err)
	}
	if vendor := vendors.ByProvider[m.Provider]; m.BaseURL == "" || m.host() == vendor.Host {
		f.check(!m.plainText(), key+".base_url", `this service needs "https://": the key would travel unencrypted`)
		a.APIKeyEnv = cmp.Or(a.APIKeyEnv, vendor.KeyEnv)
	}
	return a
}

// address names the provider, so that models at one share its concurrency.
func (a Access) address() string {
	vendor := cmp.Or(vendors.ByProvider[a.Model.API].Host, a.Model.API)
	if u, err := url.Parse(a.BaseURL); a.BaseURL == "" || err == nil && strings.EqualFold(u.Host, vendor) {
		return vendor
	}
	return strings.TrimRight(a.BaseURL, "/")
}

func (m *ModelConfig) standIn() scripted.Model {
	s := scripted.Model{Name: m.Model, Verbosity: m.Verbosity, Uncached: m.Uncached, Script: m.Script}
	if m.Skill != nil || len(m.Script) == 0 {
		s.Skill = or(m.Skill, 1)
	}
	return s
}

func (m *ModelConfig) host() string {
	u, err := url.Parse(m.BaseURL)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}

func (m *ModelConfig) plainText() bool { return strings.HasPrefix(strings.ToLower(m.BaseURL), "http:") }

// gateway names a public service other than the vendor's, since two services may
// give one name to different models. The address of a machine of one's own can
// change, and is no part of an identity.
func (m *ModelConfig) gateway() string {
	host := m.host()
	if _, err := netip.ParseAddr(host); err == nil || privatehost.Is(host) || host == vendors.ByProvider[m.Provider].Host {
		return ""
	}
	if host == "openrouter.ai" || strings.HasSuffix(host, ".openrouter.ai") {
		return "openrouter"
	}
	return host
}

func (m *ModelConfig) serving() schema.Serving {
	if m.Provider == scriptedProvider || privatehost.Is(m.host()) {
		return cmp.Or(m.Serving, schema.ServingLocal)
	}
	return cmp.Or(m.Serving, schema.ServingHosted)
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	keyLike      = regexp.MustCompile(`[a-z].*[A-Z0-9]|[A-Z0-9].*[a-z]`)
)

// checkKeyEnv never quotes the name, which might be a key pasted in its place.
func checkKeyEnv(name string) error {
	if name == "" || variableName.MatchString(name) && (len(name) < 30 || !keyLike.MatchString(name)) {
		return nil
	}
	return errors.New(`it must be the name of an environment variable, such as "OPENAI_API_KEY", and never the key itself`)
}

// readKey returns the key that a variable holds, or none if none is named.
func readKey(variable string) (string, error) {
	key := strings.TrimSpace(os.Getenv(variable))
	if variable != "" && key == "" {
		return "", fmt.Errorf("api_key_env: the environment variable %s is not set", variable)
	}
	return key, nil
}
