package wire

import (
	"cmp"
	"strings"

	"github.com/assay-eval/assay/schema"
)

// At reports whether the endpoint is in that domain.
func (c *Conn) At(domain string) bool {
	return strings.HasSuffix("."+strings.ToLower(c.Base.Hostname()), "."+domain)
}

// AtOpenAI reports whether OpenAI's own rules hold for requests, as at Azure.
func (c *Conn) AtOpenAI() bool { return c.At(openAIHost) || c.At("azure.com") }

// AtOpenRouter reports whether the model is reached through OpenRouter's Chat API.
func (c *Conn) AtOpenRouter(m schema.Model) bool {
	return m.API == Chat && (strings.EqualFold(m.Gateway, "openrouter") || c.At("openrouter.ai"))
}

// RouterHeader has OpenRouter say who served a call, when it is "enabled".
const RouterHeader = "X-OpenRouter-Metadata"

// Pins returns the request fields that keep a call at list prices and on the
// model's route. A request that names no tier takes its account's, which may cost
// double.
func (c *Conn) Pins(m schema.Model) Object {
	switch {
	case c.At(openAIHost):
		return Object{"service_tier": "default"}
	case c.At(anthropicHost) && m.API == Messages:
		return Object{"service_tier": "standard_only"}
	case !c.AtOpenRouter(m):
		return Object{}
	}
	provider := Object{"allow_fallbacks": false, "require_parameters": true}
	if route := cmp.Or(m.Route, m.Upstream); route != "" {
		provider["only"] = []string{route}
	}
	return Object{"provider": provider, "plugins": []Object{{"id": "context-compression", "enabled": false}}}
}

// ChatLimit returns one of the two names of a Chat request's output limit. Try
// the newer at OpenAI, whose reasoning models refuse the older, and the older
// elsewhere, since most other servers silently ignore the newer.
func ChatLimit(newer bool) string {
	if newer {
		return "max_completion_tokens"
	}
	return "max_tokens"
}
