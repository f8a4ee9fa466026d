package agent

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"github.com/assay-eval/assay/internal/atif"
	"github.com/assay-eval/assay/schema"
)

// A trajectory is an attempt's conversation, as it is being written.
type trajectory atif.Trajectory

func newTrajectory(row schema.Row, tools []Tool) *trajectory {
	t := &trajectory{
		Version: atif.Version, Session: row.ID,
		Agent: atif.Agent{Name: row.Agent.Name, Version: row.Agent.Version, Model: row.Model.Name},
	}
	for _, tool := range tools {
		definition := map[string]any{"type": tool.Native, "name": tool.Name}
		if tool.Native == "" {
			function := map[string]any{"name": tool.Name, "description": tool.Description, "parameters": tool.Parameters}
			definition = map[string]any{"type": "function", "function": function}
		}
		t.Agent.Tools = append(t.Agent.Tools, definition)
	}
	if row.Model.StandIn {
		t.note("The model is a scripted stand-in, and this says nothing of any real one.")
	}
	return t
}

func (t *trajectory) note(s string) { t.Notes = strings.TrimSpace(t.Notes + "\n" + s) }

func (t *trajectory) add(source, message string) *atif.Step {
	now := time.Now().UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano)
	step := &atif.Step{ID: len(t.Steps) + 1, Time: now, Source: source, Message: atif.Text(message)}
	t.Steps = append(t.Steps, step)
	return step
}

// addReply records a reply and the call that brought it.
func (t *trajectory) addReply(m Message, call schema.Call, effort string) *atif.Step {
	step := t.add("agent", m.Text)
	step.Model, step.Reasoning = call.Resolved, atif.Text(m.Reasoning)
	if effort != "" {
		step.Effort = effort
	}
	for _, c := range m.Calls {
		step.Calls = append(step.Calls, atif.Call{ID: c.ID, Name: c.Name, Arguments: argumentsObject(c.Arguments)})
	}
	u := call.Usage.Or(schema.Usage{})
	step.Metrics = atif.Metrics{Prompt: schema.Some(u.Prompt()), Output: schema.Some(u.Output), Cached: schema.Some(u.CacheRead), Cost: call.List}
	step.Metrics.Extra.Reasoning = u.Reasoning
	if written := u.CacheWrite + u.CacheWriteLong; written > 0 {
		step.Metrics.Extra.CacheWrite = schema.Some(written)
	}
	return step
}

// argumentsObject wraps arguments that are not the object that ATIF requires.
func argumentsObject(arguments string) json.RawMessage {
	raw := []byte(strings.ToValidUTF8(strings.TrimSpace(arguments), "\uFFFD"))
	if !bytes.HasPrefix(raw, []byte("{")) || !json.Valid(raw) {
		raw, _ = json.Marshal(map[string]string{"unparsed": arguments}) // plain data
	}
	return raw
}

// encode closes the trajectory with the row's totals, which include what failed
// calls were billed.
func (t *trajectory) encode(row schema.Row) (json.RawMessage, error) {
	u := row.Usage.Or(schema.Usage{})
	t.Final = atif.Totals{Prompt: schema.Some(u.Prompt()), Output: schema.Some(u.Output), Cached: schema.Some(u.CacheRead), Cost: row.Cost.List, Steps: len(t.Steps)}
	t.Extra = map[string]any{"task": row.Task.Name, "replicate": row.Replicate, "stop": row.Stop, "passed": row.Passed}
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	err := enc.Encode(t)
	return out.Bytes(), err
}
