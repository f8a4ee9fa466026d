package wire

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// emptyText is the part that closes many streams, and that the API refuses to take back.
var emptyText = regexp.MustCompile(`^\s*\{\s*"text"\s*:\s*""\s*\}\s*$`)

type gemini struct {
	*reply
	parts []json.RawMessage // as they were sent, since any may carry a signature
}

// whole also reads a list of chunks, which is a stream that did not ask for events.
func (r *gemini) whole(data []byte) error {
	var chunks []json.RawMessage
	if json.Unmarshal(data, &chunks) != nil {
		chunks = []json.RawMessage{data}
	}
	for _, chunk := range chunks {
		if _, err := r.event(chunk); err != nil {
			return err
		}
	}
	return nil
}

func (r *gemini) event(data []byte) (last bool, err error) {
	var chunk struct {
		ModelVersion         string
		UsageMetadata, Error json.RawMessage
		PromptFeedback       struct{ BlockReason string }
		Candidates           []struct {
			FinishReason string
			Content      struct{ Parts []json.RawMessage }
		}
	}
	if err := json.Unmarshal(data, &chunk); err != nil {
		return false, err
	}
	if r.resolved = cmp.Or(chunk.ModelVersion, r.resolved); present(chunk.Error) {
		r.problem = data
	}
	if reason := chunk.PromptFeedback.BlockReason; reason != "" {
		r.finish, r.refusal, r.complete = reason, "the prompt was blocked for "+reason, true
	}
	for _, candidate := range chunk.Candidates {
		r.begun = true
		if candidate.FinishReason != "FINISH_REASON_UNSPECIFIED" {
			r.finish = cmp.Or(candidate.FinishReason, r.finish)
		}
		for _, part := range candidate.Content.Parts {
			// Streams often close with a part that holds nothing at all.
			if !emptyText.Match(part) && present(part) {
				r.parts = append(r.parts, part)
			}
		}
	}
	if present(chunk.UsageMetadata) && r.finish != "" {
		r.usage, r.complete = chunk.UsageMetadata, true
	}
	return false, nil
}

func (r *gemini) message() (m agent.Message, err error) {
	m.Role = agent.Assistant
	for _, raw := range r.parts {
		var part struct {
			Text         string
			Thought      bool
			FunctionCall *struct {
				ID, Name string
				Args     arguments
			}
		}
		if err := json.Unmarshal(raw, &part); err != nil {
			return m, err
		}
		switch call := part.FunctionCall; {
		case call != nil:
			id := cmp.Or(call.ID, LocalID+r.callID("", m.Calls))
			m.Calls = append(m.Calls, agent.ToolCall{ID: id, Name: call.Name, Arguments: cmp.Or(string(call.Args), "{}")})
		case part.Thought:
			m.Reasoning += part.Text
		default:
			m.Text += part.Text
		}
	}
	if len(r.parts) > 0 {
		m.State, err = Encode(r.parts)
	}
	return m, err
}

// count takes a count that is left out for zero, as the API's encoding does.
func (r *gemini) count(c *counts) schema.Usage {
	cached, thoughts := c.get("cachedContentTokenCount").Or(0), c.get("thoughtsTokenCount").Or(0)
	u := schema.Usage{
		Input: c.get("promptTokenCount").Or(0) - cached + c.get("toolUsePromptTokenCount").Or(0), CacheRead: cached,
		Output: c.get("candidatesTokenCount").Or(0) + thoughts, Reasoning: schema.Some(thoughts),
	}
	// A total that is not the sum shows a miscount, so it is left to be warned of.
	if c.leaves["totalTokenCount"] == json.Number(strconv.FormatInt(u.Total(), 10)) {
		c.skip("totalTokenCount")
	}
	return u
}
