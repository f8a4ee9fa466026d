// Package vendors holds what goes without saying for a vendor's own service, and
// what is asked of any other's address.
package vendors

import (
	"errors"
	"net/url"
)

// A Vendor has a host, and a variable that usually holds its key.
type Vendor struct{ Host, KeyEnv string }

// ByProvider is keyed by the provider's name in an experiment file.
var ByProvider = map[string]Vendor{
	"anthropic":   {"api.anthropic.com", "ANTHROPIC_API_KEY"},
	"gemini":      {"generativelanguage.googleapis.com", "GEMINI_API_KEY"},
	"openai":      {"api.openai.com", "OPENAI_API_KEY"},
	"openai-chat": {"api.openai.com", "OPENAI_API_KEY"},
}

// CheckBaseURL never quotes the address, which might hold a key.
func CheckBaseURL(address string) error {
	u, err := url.Parse(address)
	switch {
	case address == "":
		return nil
	case err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https"):
		return errors.New(`it is not an address that starts with "https://" or "http://"`)
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return errors.New("it may hold no user, password, query or fragment: put a key in the variable that api_key_env names")
	}
	return nil
}
