package interop

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	anthropicsdk "github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	openaisdk "github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// The adapters link no SDK, so each vendor's own says here what a streamed request
// must look like. A new release of one that needs another header fails this test.
func TestAdaptersSendWhatTheVendorsSDKsSend(t *testing.T) {
	type envelope struct {
		Method, Target string
		Header         map[string][]string
	}
	seen := make(chan envelope, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- envelope{r.Method, r.RequestURI, r.Header}
		w.Header().Set("Content-Type", "text/event-stream")
	}))
	defer server.Close()
	ctx, base := t.Context(), server.URL+"/gateway"
	openAI := []openaioption.RequestOption{openaioption.WithBaseURL(base), openaioption.WithAPIKey(key)}
	for api, sendWithSDK := range map[string]func() error{
		"openai-chat": func() error {
			chats := openaisdk.NewChatCompletionService(openAI...)
			return chats.NewStreaming(ctx, openaisdk.ChatCompletionNewParams{Model: "m"}).Close()
		},
		"openai": func() error {
			responder := responses.NewResponseService(openAI...)
			return responder.NewStreaming(ctx, responses.ResponseNewParams{Model: "m"}).Close()
		},
		"anthropic": func() error {
			// The SDK takes a key in this header, which the API documents, or as a bearer token.
			messages := anthropicsdk.NewMessageService(anthropicoption.WithBaseURL(base), anthropicoption.WithHeader("X-Api-Key", key))
			return messages.NewStreaming(ctx, anthropicsdk.MessageNewParams{Model: "m", MaxTokens: 9}).Close()
		},
		"gemini": func() error {
			options := genai.HTTPOptions{BaseURL: base, APIVersion: "v1beta"}
			google, err := genai.NewClient(ctx, &genai.ClientConfig{Backend: genai.BackendGeminiAPI, APIKey: key, HTTPOptions: options})
			if err == nil {
				for _, err = range google.Models.GenerateContentStream(ctx, "m", genai.Text("hi"), nil) {
					break
				}
			}
			return err
		},
	} {
		if err := sendWithSDK(); err != nil {
			t.Fatalf("%s: %v", api, err)
		}
		want := <-seen
		client, err := constructors[api](schema.Model{Name: "m"}, agent.Endpoint{BaseURL: base, APIKey: key})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := client.Complete(ctx, agent.Request{MaxOutputTokens: 9}); err == nil {
			t.Errorf("%s took an empty stream for a reply", api)
		}
		if diff := cmp.Diff(want, <-seen, cmpopts.IgnoreMapEntries(describesTheClient)); diff != "" {
			t.Errorf("%s (-SDK +adapter):\n%s", api, diff)
		}
	}
}

// describesTheClient reports a header that says nothing of the request.
func describesTheClient(name string, _ []string) bool {
	switch name {
	case "User-Agent", "X-Goog-Api-Client", "Connection", "Content-Length":
		return true
	}
	return strings.HasPrefix(name, "X-Stainless-")
}
