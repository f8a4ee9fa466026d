package anthropic

import (
	"encoding/json"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

// response reads a message whose stream reached its final event.
func (c *client) response(call *wire.Call, req agent.Request, final sdk.Message) (agent.Response, error) {
	r := agent.Response{Resolved: final.Model, Usage: c.count(final.Usage)}
	// Only the message's own JSON has the last event's counts merged in.
	var raw struct{ Usage json.RawMessage }
	if json.Unmarshal([]byte(final.RawJSON()), &raw) == nil {
		r.RawUsage = raw.Usage
	}
	switch final.StopReason {
	case sdk.StopReasonEndTurn, sdk.StopReasonToolUse, sdk.StopReasonStopSequence:
	case sdk.StopReasonMaxTokens:
		r.Truncated = true
	case sdk.StopReasonRefusal:
		return r, call.Stopped(agent.Refusal, "a refusal "+final.StopDetails.Explanation)
	case sdk.StopReasonModelContextWindowExceeded:
		return r, call.Stopped(agent.ContextOverflow, string(final.StopReason))
	default:
		return r, call.Stopped(agent.Transient, string(final.StopReason))
	}

	m := agent.Message{Role: agent.Assistant}
	var blocks []any
	answered := false
	for i, block := range final.Content {
		var own any = json.RawMessage(block.RawJSON())
		switch block.Type {
		case "text":
			if strings.TrimSpace(block.Text) == "" {
				continue // the API sends such blocks, and refuses them
			}
			m.Text, answered = m.Text+block.Text, true
		case "thinking":
			m.Reasoning += block.Thinking
		case "tool_use":
			use := agent.ToolCall{ID: wire.CallID(block.ID, req, i), Name: block.Name, Arguments: string(block.Input)}
			m.Calls, answered = append(m.Calls, use), true
			own = wire.Object{"type": "tool_use", "id": use.ID, "name": use.Name, "input": wire.Arguments(use.Arguments)}
		}
		blocks = append(blocks, own)
	}
	if !answered {
		blocks = append(blocks, wire.Object{"type": "text", "text": wire.Blank})
	}
	var err error
	if m.State, err = wire.Encode(blocks); err != nil {
		return r, call.Fail(err)
	}
	r.Message, r.Malformed = m, final.StopReason == sdk.StopReasonToolUse && len(m.Calls) == 0
	return r, nil
}

// count reads Anthropic's classes, which already do not overlap.
func (c *client) count(u sdk.Usage) schema.Opt[schema.Usage] {
	usage := schema.Usage{Input: u.InputTokens, CacheRead: u.CacheReadInputTokens, Output: u.OutputTokens}
	// Only the first event splits writes by lifetime. What it leaves out has the
	// lifetime that was asked for.
	usage.CacheWrite, usage.CacheWriteLong = u.CacheCreation.Ephemeral5mInputTokens, u.CacheCreation.Ephemeral1hInputTokens
	rest := max(u.CacheCreationInputTokens-usage.CacheWrite-usage.CacheWriteLong, 0)
	if c.model.CachePolicy == wire.CacheLong {
		usage.CacheWriteLong += rest
	} else {
		usage.CacheWrite += rest
	}
	if u.OutputTokensDetails.JSON.ThinkingTokens.Valid() {
		usage.Reasoning = schema.Some(min(u.OutputTokensDetails.ThinkingTokens, usage.Output))
	}
	return wire.Counted(usage)
}
