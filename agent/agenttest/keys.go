package agenttest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent"
)

// bystander starts a server that no request may reach.
func bystander(t *testing.T) string {
	s := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("a request reached a server that was not configured: %s", r.URL)
	}))
	t.Cleanup(s.Close)
	return s.URL
}

func (c Config) environment(t *testing.T) {
	other := bystander(t)
	for _, name := range []string{"OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"} {
		t.Setenv(name, other)
	}
	for _, name := range []string{
		"OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN",
		"ANTHROPIC_PROFILE", "ANTHROPIC_WORKSPACE_ID", "GEMINI_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_GENAI_API_VERSION",
	} {
		t.Setenv(name, "ambient")
	}
	t.Setenv("GOOGLE_API_KEY", "")
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: ambient")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: ambient")
	t.Setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")

	f := c.start(t, always(Reply{}))
	f.must(t, question("With a key."))
	f.ModelClient = c.connect(t, agent.Endpoint{BaseURL: f.server.URL})
	f.must(t, question("With none."))
	for i, key := range []string{testKey, ""} {
		if r := f.requests()[i]; r.Key != key || strings.Contains(fmt.Sprint(r.Header), "ambient") {
			t.Errorf("configured with the key %q, the client sent %v", key, r.Header)
		}
	}
}

func (c Config) redirect(t *testing.T) {
	s := httptest.NewServer(http.RedirectHandler(bystander(t), http.StatusTemporaryRedirect))
	defer s.Close()
	_, err := c.connect(t, agent.Endpoint{BaseURL: s.URL, APIKey: testKey}).Complete(t.Context(), question("Hello."))
	if e := failure(t, err); e.Class != agent.Invalid || !e.Unbilled {
		t.Errorf("got %v, unbilled %t; want an unbilled invalid call", e, e.Unbilled)
	}
}

// unreachable fails the handshake, so the request is never written.
func (c Config) unreachable(t *testing.T) {
	endpoint := agent.Endpoint{BaseURL: strings.Replace(bystander(t), "http:", "https:", 1), APIKey: testKey}
	_, err := c.connect(t, endpoint).Complete(t.Context(), question("Hello."))
	if e := failure(t, err); !e.Unbilled {
		t.Errorf("a request that was never sent may have been billed: %v", e)
	}
}

func (c Config) keyIsNotPrinted(t *testing.T) {
	client := c.start(t, always(Reply{})).ModelClient
	if printed := fmt.Sprintf("%v %+v %#v", client, client, client); strings.Contains(printed, testKey) {
		t.Errorf("printing the client shows its key: %s", printed)
	}
}
