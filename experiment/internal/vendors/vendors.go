// Package vendors holds what goes without saying for a vendor's own service.
package vendors

// A Vendor has a host, and a variable that usually holds its key.
type Vendor struct{ Host, KeyEnv string }

// ByProvider is keyed by the provider's name in an experiment file.
var ByProvider = map[string]Vendor{
	"anthropic":   {"api.anthropic.com", "ANTHROPIC_API_KEY"},
	"gemini":      {"generativelanguage.googleapis.com", "GEMINI_API_KEY"},
	"openai":      {"api.openai.com", "OPENAI_API_KEY"},
	"openai-chat": {"api.openai.com", "OPENAI_API_KEY"},
}
