package gemini

import (
	"bytes"
	"cmp"
	"encoding/json"

	"google.golang.org/genai"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

// A reply gathers a stream.
type reply struct {
	parts    []*genai.Part
	finish   genai.FinishReason
	blocked  genai.BlockedReason
	resolved string
	usage    *genai.GenerateContentResponseUsageMetadata // the final one only
}

func (r *reply) add(chunk *genai.GenerateContentResponse) {
	r.resolved = cmp.Or(chunk.ModelVersion, r.resolved)
	if chunk.PromptFeedback != nil {
		r.blocked = cmp.Or(chunk.PromptFeedback.BlockReason, r.blocked)
	}
	if len(chunk.Candidates) > 0 && chunk.Candidates[0] != nil {
		candidate := chunk.Candidates[0]
		if candidate.FinishReason != genai.FinishReasonUnspecified {
			r.finish = cmp.Or(candidate.FinishReason, r.finish)
		}
		if candidate.Content != nil {
			r.parts = append(r.parts, candidate.Content.Parts...)
		}
	}
	if chunk.UsageMetadata != nil && (r.finish != "" || r.blocked != "") {
		r.usage = chunk.UsageMetadata
	}
}

// end makes a response of the whole stream.
func (r *reply) end(call *wire.Call, req agent.Request, stream []byte) (agent.Response, error) {
	response := agent.Response{Resolved: r.resolved}
	state, rawUsage := verbatim(stream)
	if r.usage != nil {
		response.Usage, response.RawUsage = count(r.usage), rawUsage
	}
	if r.blocked != "" {
		return response, call.Stopped(agent.Refusal, "a blocked prompt: "+string(r.blocked))
	}
	if r.usage == nil {
		return response, call.Fail(nil)
	}
	switch r.finish {
	case genai.FinishReasonStop:
	case genai.FinishReasonMaxTokens, genai.FinishReasonContinuation:
		response.Truncated = true
	case genai.FinishReasonMalformedFunctionCall, genai.FinishReasonUnexpectedToolCall,
		genai.FinishReasonTooManyToolCalls, genai.FinishReasonMalformedResponse:
		response.Malformed = true
	case genai.FinishReasonSafety, genai.FinishReasonRecitation, genai.FinishReasonLanguage, genai.FinishReasonBlocklist,
		genai.FinishReasonProhibitedContent, genai.FinishReasonSPII, genai.FinishReasonEscalation, genai.FinishReasonModelArmor:
		return response, call.Stopped(agent.Refusal, string(r.finish))
	case genai.FinishReasonPupLimitedDisabled:
		return response, call.Stopped(agent.Credentials, string(r.finish))
	case genai.FinishReasonMissingThoughtSignature:
		return response, call.Stopped(agent.Invalid, string(r.finish))
	default:
		return response, call.Stopped(agent.Transient, string(r.finish))
	}
	response.Message = r.message(req)
	if len(state) > 0 {
		response.Message.State, _ = wire.Encode(state) // all of it was decoded from JSON
	}
	return response, nil
}

func (r *reply) message(req agent.Request) agent.Message {
	m := agent.Message{Role: agent.Assistant}
	for _, part := range r.parts {
		switch {
		case part == nil:
		case part.FunctionCall != nil:
			arguments, _ := wire.Encode(part.FunctionCall.Args) // they were decoded from JSON
			m.Calls = append(m.Calls, agent.ToolCall{
				ID:   cmp.Or(part.FunctionCall.ID, localID+wire.CallID("", req, len(m.Calls))),
				Name: part.FunctionCall.Name, Arguments: string(wire.Arguments(string(arguments))),
			})
		case part.Thought:
			m.Reasoning += part.Text
		default:
			m.Text += part.Text
		}
	}
	return m
}

// verbatim returns a stream's parts and last usage as they were sent. The SDK's
// types drop what they do not know, and the empty text that may carry a
// signature.
func verbatim(stream []byte) (parts []json.RawMessage, usage json.RawMessage) {
	for line := range bytes.Lines(stream) {
		var chunk struct {
			Candidates []struct {
				Content struct{ Parts []json.RawMessage }
			}
			UsageMetadata json.RawMessage
		}
		data, ok := bytes.CutPrefix(line, []byte("data:"))
		if !ok || json.Unmarshal(data, &chunk) != nil {
			continue
		}
		if wire.Present(chunk.UsageMetadata) {
			usage = chunk.UsageMetadata
		}
		if len(chunk.Candidates) == 0 {
			continue
		}
		for _, part := range chunk.Candidates[0].Content.Parts {
			// Streams often close with a part that holds nothing at all.
			if string(bytes.Join(bytes.Fields(part), nil)) != `{"text":""}` {
				parts = append(parts, part)
			}
		}
	}
	return parts, usage
}

// count puts a usage object into classes that do not overlap.
func count(u *genai.GenerateContentResponseUsageMetadata) schema.Opt[schema.Usage] {
	cached, thoughts := int64(u.CachedContentTokenCount), int64(u.ThoughtsTokenCount)
	return wire.Counted(schema.Usage{
		Input: int64(u.PromptTokenCount) - cached + int64(u.ToolUsePromptTokenCount), CacheRead: cached,
		Output: int64(u.CandidatesTokenCount) + thoughts, Reasoning: schema.Some(thoughts),
	})
}
