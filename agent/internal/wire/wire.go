// Package wire is what the adapters and the proxy share: one guarded way to send a
// request, the reading of replies, usage and errors in four formats, and the
// merging of a user's request settings.
//
// It links no vendor's SDK. Their types drop the fields that they do not know from
// a reply that must be sent back, and their streams hide whether the last event
// came, so they could only carry our bytes, at twice the command's size. The tests
// in package interop hold our requests equal to theirs.
package wire

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/assay-eval/assay/agent"
)

// The APIs, named as in schema.Model.
const (
	Chat      = "openai-chat"
	Responses = "openai"
	Messages  = "anthropic"
	Gemini    = "gemini"
)

// The vendors' own hosts.
const (
	openAIHost    = "api.openai.com"
	anthropicHost = "api.anthropic.com"
)

var apis = map[string]struct {
	url                  string
	keyHeader, keyPrefix string
	format               func(*reply) format
}{
	Chat:      {"https://" + openAIHost + "/v1", "Authorization", "Bearer ", func(r *reply) format { return &chat{reply: r} }},
	Responses: {"https://" + openAIHost + "/v1", "Authorization", "Bearer ", func(r *reply) format { return &responses{reply: r} }},
	Messages:  {"https://" + anthropicHost, "X-Api-Key", "", func(r *reply) format { return &messages{reply: r} }},
	Gemini:    {"https://generativelanguage.googleapis.com", "X-Goog-Api-Key", "", func(r *reply) format { return &gemini{reply: r} }},
}

// Conn is a checked endpoint.
type Conn struct {
	Base *url.URL

	// The key is held in closures, where printing a client cannot reach it.
	authorize func(http.Header)
	redact    func(string) string
	next      http.RoundTripper

	warned sync.Map // the codes of the warnings given
}

// Connect checks an endpoint for one of the APIs. It sends nothing.
func Connect(name string, e agent.Endpoint) (*Conn, error) {
	api, known := apis[name]
	if !known {
		return nil, fmt.Errorf("there is no API named %q", name)
	}
	// The address is left out of these errors, since it may hold a secret.
	base, err := url.Parse(strings.TrimRight(cmp.Or(strings.TrimSpace(e.BaseURL), api.url), "/"))
	switch {
	case err != nil || base.Hostname() == "" || (base.Scheme != "http" && base.Scheme != "https"):
		return nil, fmt.Errorf("base_url: it is not an address such as %s", api.url)
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, errors.New("base_url: it may hold no password, query or fragment; give the key separately")
	}
	key := strings.TrimSpace(e.APIKey)
	switch {
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errors.New("the API key holds a space or a character that no key has; copy it again")
	case key == "" && strings.TrimSpace(e.BaseURL) == "":
		return nil, fmt.Errorf("%s needs an API key", base.Host)
	}
	c := &Conn{Base: base, next: e.Transport}
	if c.next == nil {
		c.next = newTransport(base)
	}
	c.authorize = func(h http.Header) {
		if h.Del(api.keyHeader); key != "" {
			h.Set(api.keyHeader, api.keyPrefix+key)
		}
	}
	c.redact = func(s string) string {
		if key == "" {
			return s
		}
		return strings.ReplaceAll(s, key, "[key]")
	}
	return c, nil
}

func newTransport(base *url.URL) http.RoundTripper {
	t := &http.Transport{ForceAttemptHTTP2: true}
	if standard, ok := http.DefaultTransport.(*http.Transport); ok {
		t = standard.Clone()
	}
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 256, 256
	if base.Scheme == "http" {
		t.Proxy = nil // only a TLS tunnel hides the key from a proxy
		// llama.cpp closes a connection after a stream without saying so, which
		// fails the next request. Without TLS a new connection costs next to nothing.
		t.DisableKeepAlives = true
	}
	return t
}

// Redact removes the key from a server's words.
func (c *Conn) Redact(s string) string { return c.redact(s) }
