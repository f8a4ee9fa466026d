package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/agent"
)

// content is what a model wrote, whether it comes as a string or as parts.
type content struct{ text, reasoning, refusal string }

// contentPart is one part of any server's content.
type contentPart struct {
	Type, Text, Refusal string
	Thinking, Summary   content // Mistral's and Databricks's reasoning
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []contentPart
	err := json.Unmarshal(data, &parts)
	for _, p := range parts {
		if p.Type == "thinking" || p.Type == "reasoning" {
			c.reasoning += p.Text + p.Thinking.text + p.Summary.text
		} else {
			c.text += p.Text
		}
		c.refusal += p.Refusal
	}
	return err
}

// arguments are a call's, whether they come as a string of JSON or as an object.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(a))
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, data)
	*a = arguments(compact.String())
	return err
}

// separate cuts the arguments of several calls that a server ran together. It
// leaves whole anything but a series of objects.
func separate(joined string) []string {
	var each []string
	dec := json.NewDecoder(strings.NewReader(joined))
	for dec.More() {
		var one json.RawMessage
		if dec.Decode(&one) != nil || one[0] != '{' {
			return []string{joined}
		}
		if string(one) != "{}" { // some servers open a call with this
			each = append(each, string(one))
		}
	}
	if len(each) == 0 || strings.TrimSpace(joined[dec.InputOffset():]) != "" {
		return []string{joined}
	}
	return each
}

// LocalID marks the name that we give a Gemini call which came with none.
const LocalID = "local_"

// callID returns the server's name for the call that follows these. If it gave
// none, or gave it already, the name is ours and is unique in the conversation.
func (r *reply) callID(given string, earlier []agent.ToolCall) string {
	if given != "" && !slices.ContainsFunc(earlier, func(c agent.ToolCall) bool { return c.ID == given }) {
		return given
	}
	return fmt.Sprintf("call_%d_%d", r.turn, len(earlier))
}
