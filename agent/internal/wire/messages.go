package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// messageFields is a message, or the part of one that an event changes.
type messageFields struct {
	Model       string
	Content     []json.RawMessage
	Usage       map[string]json.RawMessage
	StopReason  string                       `json:"stop_reason"`
	StopDetails struct{ Explanation string } `json:"stop_details"`
}

// A block is one piece of content as it started, and what deltas have added.
type block struct {
	index                            int
	start                            json.RawMessage
	text, thinking, signature, input []byte
}

type messages struct {
	*reply
	blocks  []*block
	running map[string]json.RawMessage // the usage so far
	counted bool                       // it has the output, not the first event's stand-in
}

func (r *messages) whole(data []byte) error {
	var m messageFields
	if err := json.Unmarshal(data, &m); err != nil {
		return err
	}
	r.update(m)
	r.counted = true
	return r.end()
}

func (r *messages) event(data []byte) (last bool, err error) {
	var event struct {
		Type    string
		Index   int
		Error   json.RawMessage
		Block   json.RawMessage `json:"content_block"`
		Message messageFields
		Usage   map[string]json.RawMessage
		Delta   struct {
			messageFields
			Text, Thinking, Signature string
			PartialJSON               string `json:"partial_json"`
		}
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return false, err
	}
	switch d := event.Delta; {
	case event.Type == "error" || present(event.Error):
		r.problem = data
	case event.Type == "message_start":
		r.update(event.Message)
	case event.Type == "content_block_start":
		r.blocks, r.begun = append(r.blocks, &block{index: event.Index, start: event.Block}), true
	case event.Type == "content_block_delta":
		i := slices.IndexFunc(r.blocks, func(b *block) bool { return b.index == event.Index })
		if i < 0 {
			return false, fmt.Errorf("the stream adds to block %d, which it never started", event.Index)
		}
		b := r.blocks[i]
		b.text, b.thinking = append(b.text, d.Text...), append(b.thinking, d.Thinking...)
		b.signature, b.input = append(b.signature, d.Signature...), append(b.input, d.PartialJSON...)
	case event.Type == "message_delta":
		d.Usage, r.counted = event.Usage, present(event.Usage["output_tokens"])
		r.update(d.messageFields)
	case event.Type == "message_stop":
		return true, r.end()
	}
	return false, nil
}

func (r *messages) update(m messageFields) {
	r.resolved, r.finish = cmp.Or(m.Model, r.resolved), cmp.Or(m.StopReason, r.finish)
	if m.StopReason == "refusal" {
		r.refusal = m.StopDetails.Explanation
	}
	for i, start := range m.Content {
		r.blocks, r.begun = append(r.blocks, &block{index: i, start: start}), true
	}
	// Counts are cumulative, and an event leaves out those that it does not change.
	if r.running == nil {
		r.running = map[string]json.RawMessage{}
	}
	for name, value := range m.Usage {
		if present(value) {
			r.running[name] = value
		}
	}
}

func (r *messages) end() (err error) {
	if r.complete = r.finish != ""; r.complete && r.counted {
		r.usage, err = Encode(r.running)
	}
	return err
}

// blockFields is what is read of a block.
type blockFields struct {
	Type, Text, Thinking, Signature, ID, Name string
	Input                                     arguments
}

func (b *block) fields() (f blockFields, err error) {
	err = json.Unmarshal(b.start, &f)
	f.Text, f.Thinking, f.Signature = f.Text+string(b.text), f.Thinking+string(b.thinking), f.Signature+string(b.signature)
	f.Input = cmp.Or(arguments(b.input), f.Input)
	return f, err
}

func (r *messages) message() (agent.Message, error) {
	m := agent.Message{Role: agent.Assistant}
	// The API sends blank text, and refuses it back, except where it holds the
	// place of a later thought: to drop that would edit a signed turn.
	var state, blanks []any
	for _, b := range r.blocks {
		f, err := b.fields()
		if err != nil {
			return m, err
		}
		var own any = b.start
		switch f.Type {
		case "text":
			own = Object{"type": "text", "text": cmp.Or(f.Text, " ")}
			if strings.TrimSpace(f.Text) == "" {
				blanks = append(blanks, own)
				continue
			}
			m.Text += f.Text
		case "thinking":
			m.Reasoning += f.Thinking
			own = Object{"type": "thinking", "thinking": f.Thinking, "signature": f.Signature}
			fallthrough
		case "redacted_thinking":
			state = append(state, blanks...)
		case "tool_use":
			use := agent.ToolCall{ID: r.callID(f.ID, m.Calls), Name: f.Name, Arguments: string(f.Input)}
			m.Calls = append(m.Calls, use)
			own = Object{"type": "tool_use", "id": use.ID, "name": use.Name, "input": Arguments(use.Arguments)}
		}
		state, blanks = append(state, own), nil
	}
	if m.Text == "" && len(m.Calls) == 0 {
		state = append(state, Object{"type": "text", "text": Blank})
	}
	var err error
	m.State, err = Encode(state)
	return m, err
}

// count reads Anthropic's classes, which already do not overlap.
func (r *messages) count(c *counts) schema.Usage {
	u := schema.Usage{Input: c.get("input_tokens").Or(0), Output: c.need("output_tokens"), Reasoning: c.get("output_tokens_details.thinking_tokens")}
	read := c.get("cache_read_input_tokens")
	u.CacheRead, c.cacheHidden = read.Or(0), !read.OK()
	u.CacheWrite, u.CacheWriteLong = c.writes(c.get("cache_creation_input_tokens").Or(0))
	// A compaction is billed, and is left out of the counts above.
	for i := 0; ; i++ {
		at := fmt.Sprintf("iterations.%d.", i)
		switch c.word(at + "type") {
		case "":
			return u
		case "message":
			c.skip(at)
		case "compaction":
			u.Input, u.Output = u.Input+c.get(at+"input_tokens").Or(0), u.Output+c.get(at+"output_tokens").Or(0)
			u.CacheRead += c.get(at + "cache_read_input_tokens").Or(0)
			long := c.get(at + "cache_creation.ephemeral_1h_input_tokens").Or(0)
			u.CacheWrite, u.CacheWriteLong = u.CacheWrite+c.get(at+"cache_creation_input_tokens").Or(0)-long, u.CacheWriteLong+long
			c.skip(at)
		}
	}
}
