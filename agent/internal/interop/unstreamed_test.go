package interop

import (
	"testing"

	anthropicsdk "github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	openaisdk "github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/schema"
)

// A user's program calls the SDKs directly, and most such calls do not stream.
func TestEachSDKReadsAnUnstreamedReply(t *testing.T) {
	server := agenttest.NewServer(func(r agenttest.Request) agenttest.Reply {
		if r.Stream {
			t.Errorf("%s was taken for a stream", r.API)
		}
		reply := agenttest.Bash("ls")
		reply.Text, reply.Usage = "Look.", schema.Some(schema.Usage{Input: 5, CacheRead: 20, Output: 7})
		return reply
	})
	defer server.Close()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check := func(text, arguments string, prompt, output int64) {
		t.Helper()
		if text != "Look." || arguments != `{"command":"ls"}` || prompt != 25 || output != 7 {
			t.Errorf("got %q and %s, with %d and %d tokens", text, arguments, prompt, output)
		}
	}

	chats := openaisdk.NewChatCompletionService(openaioption.WithBaseURL(server.URL))
	chat, err := chats.New(t.Context(), openaisdk.ChatCompletionNewParams{Model: "m"})
	must(err)
	check(chat.Choices[0].Message.Content, chat.Choices[0].Message.ToolCalls[0].Function.Arguments, chat.Usage.PromptTokens, chat.Usage.CompletionTokens)

	responder := responses.NewResponseService(openaioption.WithBaseURL(server.URL))
	response, err := responder.New(t.Context(), responses.ResponseNewParams{Model: "m"})
	must(err)
	check(response.OutputText(), response.Output[1].AsFunctionCall().Arguments, response.Usage.InputTokens, response.Usage.OutputTokens)

	messages := anthropicsdk.NewMessageService(anthropicoption.WithBaseURL(server.URL))
	message, err := messages.New(t.Context(), anthropicsdk.MessageNewParams{Model: "m", MaxTokens: 9})
	must(err)
	check(message.Content[0].Text, string(message.Content[1].Input), message.Usage.InputTokens+message.Usage.CacheReadInputTokens, message.Usage.OutputTokens)

	google, err := genai.NewClient(t.Context(), &genai.ClientConfig{Backend: genai.BackendGeminiAPI, APIKey: key, HTTPOptions: genai.HTTPOptions{BaseURL: server.URL}})
	must(err)
	content, err := google.Models.GenerateContent(t.Context(), "m", genai.Text("hi"), nil)
	must(err)
	parts := content.Candidates[0].Content.Parts
	check(parts[0].Text+parts[1].Text, `{"command":"`+content.FunctionCalls()[0].Args["command"].(string)+`"}`,
		int64(content.UsageMetadata.PromptTokenCount), int64(content.UsageMetadata.CandidatesTokenCount))
}
