package openai

import (
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// The request is built and never sent.
func TestOpenAIItselfGetsItsOwnFields(t *testing.T) {
	client, err := NewChat(schema.Model{Name: "m", MaxOutputTokens: 7}, agent.Endpoint{APIKey: "unused"})
	if err != nil {
		t.Fatal(err)
	}
	body, err := client.(*chat).body(agent.Request{})
	if err != nil || body["max_completion_tokens"] != int64(7) || body["max_tokens"] != nil || body["service_tier"] != "default" {
		t.Errorf("got %v, %v", body, err)
	}
}
