package agenttest_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent/agenttest"
)

func post(t *testing.T, url, body string) (status int, kind, answer string) {
	t.Helper()
	res, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	data, _ := io.ReadAll(res.Body)
	return res.StatusCode, res.Header.Get("Content-Type"), string(data)
}

func TestAnUnreadableRequestGets400(t *testing.T) {
	server := agenttest.NewServer(func(r agenttest.Request) agenttest.Reply {
		t.Errorf("%s was passed on", r.Body)
		return agenttest.Reply{}
	})
	defer server.Close()
	for _, path := range []string{"/v1/chat/completions", "/v1/responses", "/v1/messages", "/v1beta/models/m:generateContent"} {
		for _, body := range []string{"", `{"model":`, "null", "[]", `{"messages":"hi"}`, `{"max_tokens":[1]}`, `{"stream":"yes"}`} {
			if status, kind, answer := post(t, server.URL+path, body); status != 400 || kind != "application/json" || !strings.Contains(answer, "cannot be read") {
				t.Errorf("%s with %q: %d %s %s", path, body, status, kind, answer)
			}
		}
	}
	if status, _, _ := post(t, server.URL+"/v1/embeddings", "{}"); status != 404 || len(server.Billed()) > 0 {
		t.Errorf("an unknown route got %d, and %d requests were billed", status, len(server.Billed()))
	}
}

func TestAChatStreamHasUsageOnlyOnRequest(t *testing.T) {
	server := agenttest.NewServer(func(agenttest.Request) agenttest.Reply { return agenttest.Reply{} })
	defer server.Close()
	for body, want := range map[string]bool{`{"stream":true}`: false, `{"stream":true,"stream_options":{"include_usage":true}}`: true} {
		if _, kind, answer := post(t, server.URL+"/chat/completions", body); kind != "text/event-stream" || strings.Contains(answer, "prompt_tokens") != want {
			t.Errorf("%s: %s %s", body, kind, answer)
		}
	}
}
