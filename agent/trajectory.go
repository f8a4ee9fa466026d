package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/assay-eval/assay/internal/atif"
	"github.com/assay-eval/assay/schema"
)

// A trajectory is an attempt's conversation, as it is being written.
type trajectory struct {
	atif.Trajectory
	systems map[string]bool       // the system prompts that it holds
	notes   map[string]bool       // and the notes
	pending map[string]*atif.Step // the replies whose tool calls await results, by the call's ID
}

func newTrajectory(row schema.Row) *trajectory {
	t := &trajectory{systems: map[string]bool{}, notes: map[string]bool{}, pending: map[string]*atif.Step{}}
	t.Version, t.Session, t.Steps = atif.Version, row.ID, []*atif.Step{}
	t.Agent = atif.Agent{Name: row.Agent.Name, Version: row.Agent.Version, Model: row.Model.Name}
	if row.Model.StandIn {
		t.note("The model is a scripted stand-in, and this says nothing of any real one.")
	}
	return t
}

// introduce records a request's system prompt if that is new, and the first tools
// that are offered.
func (t *trajectory) introduce(req Request) {
	if req.System != "" && !t.systems[req.System] {
		t.systems[req.System] = true
		t.add("system", req.System)
	}
	if t.Agent.Tools != nil {
		return
	}
	for _, tool := range req.Tools {
		definition := map[string]any{"type": tool.Native, "name": tool.Name}
		if tool.Native == "" {
			function := map[string]any{"name": tool.Name, "description": tool.Description, "parameters": tool.Parameters}
			definition = map[string]any{"type": "function", "function": function}
		}
		t.Agent.Tools = append(t.Agent.Tools, definition)
	}
}

// follow records what a request adds to its conversation: all that comes after the
// model's last turn. It is how we learn what another agent's tools returned.
func (t *trajectory) follow(req Request) {
	t.introduce(req)
	from := len(req.Messages)
	for from > 0 && req.Messages[from-1].Role != Assistant {
		from--
	}
	for _, m := range req.Messages[from:] {
		for _, r := range m.Results {
			if step := t.pending[r.CallID]; step != nil {
				step.Observation.Results = append(step.Observation.Results, atif.Result{CallID: r.CallID, Content: r.Content})
				delete(t.pending, r.CallID)
			} else { // ATIF has no place for a result without its call
				t.add("user", r.Content)
			}
		}
		if m.Text != "" {
			t.add("user", m.Text)
		}
	}
}

// note adds a note, once.
func (t *trajectory) note(s string) {
	if !t.notes[s] {
		t.notes[s], t.Notes = true, strings.TrimSpace(t.Notes+"\n"+s)
	}
}

func (t *trajectory) add(source, message string) *atif.Step {
	now := time.Now().UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano)
	step := &atif.Step{ID: len(t.Steps) + 1, Time: now, Source: source, Message: atif.Text(message)}
	t.Steps = append(t.Steps, step)
	return step
}

// addReply records a reply and the call that brought it.
func (t *trajectory) addReply(m Message, call schema.Call, effort string) *atif.Step {
	step := t.add("agent", m.Text)
	step.Model, step.Reasoning = cmp.Or(call.Resolved, call.Model), atif.Text(m.Reasoning)
	if effort != "" {
		step.Effort = effort
	}
	for _, c := range m.Calls {
		step.Calls = append(step.Calls, atif.Call{ID: c.ID, Name: c.Name, Arguments: argumentsObject(c.Arguments)})
		t.pending[c.ID] = step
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
	err := enc.Encode(&t.Trajectory)
	return out.Bytes(), err
}
