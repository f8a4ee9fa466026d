package agent

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"github.com/assay-eval/assay/schema"
)

// The Agent Trajectory Interchange Format. Its readers reject a field that they
// do not know, so whatever is ours goes under "extra".
const atifVersion = "ATIF-v1.7"

type trajectory struct {
	Version string         `json:"schema_version"`
	Session string         `json:"session_id,omitzero"`
	Agent   atifAgent      `json:"agent"`
	Steps   []*atifStep    `json:"steps"`
	Notes   string         `json:"notes,omitzero"`
	Final   atifTotals     `json:"final_metrics"`
	Extra   map[string]any `json:"extra"`
}

type atifAgent struct {
	Name    string           `json:"name"`
	Version string           `json:"version"`
	Model   string           `json:"model_name"`
	Tools   []map[string]any `json:"tool_definitions"`
}

type atifStep struct {
	ID          int             `json:"step_id"`
	Time        time.Time       `json:"timestamp"`
	Source      string          `json:"source"`
	Model       string          `json:"model_name,omitzero"`
	Effort      string          `json:"reasoning_effort,omitzero"`
	Message     string          `json:"message"`
	Reasoning   string          `json:"reasoning_content,omitzero"`
	Calls       []atifCall      `json:"tool_calls,omitempty"`
	Observation atifObservation `json:"observation,omitzero"`
	Metrics     *atifMetrics    `json:"metrics,omitzero"`
	Extra       stepExtra       `json:"extra,omitzero"`
}

type stepExtra struct {
	Submission *schema.Checkpoint `json:"submission,omitzero"`
	Diff       string             `json:"diff,omitzero"`
	NotRun     string             `json:"not_run,omitzero"` // why the step's actions were not
}

type atifCall struct {
	ID        string          `json:"tool_call_id"`
	Name      string          `json:"function_name"`
	Arguments json.RawMessage `json:"arguments"`
}

type atifObservation struct {
	Results []atifResult `json:"results"`
}

type atifResult struct {
	CallID  string `json:"source_call_id"`
	Content string `json:"content"`
}

type atifMetrics struct {
	Prompt     int64                  `json:"prompt_tokens"` // cached ones included
	Completion int64                  `json:"completion_tokens"`
	Cached     int64                  `json:"cached_tokens"`
	Cost       schema.Opt[schema.USD] `json:"cost_usd,omitzero"`
	Extra      struct {
		CacheWrite int64             `json:"cache_creation_input_tokens,omitzero"`
		Reasoning  schema.Opt[int64] `json:"reasoning_tokens,omitzero"`
	} `json:"extra,omitzero"`
}

type atifTotals struct {
	Prompt     int64                  `json:"total_prompt_tokens"`
	Completion int64                  `json:"total_completion_tokens"`
	Cached     int64                  `json:"total_cached_tokens"`
	Cost       schema.Opt[schema.USD] `json:"total_cost_usd,omitzero"`
	Steps      int                    `json:"total_steps"`
}

func newTrajectory(row schema.Row, tools []Tool) *trajectory {
	t := &trajectory{
		Version: atifVersion, Session: row.ID,
		Agent: atifAgent{Name: row.Agent.Name, Version: row.Agent.Version, Model: row.Model.Name},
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

func (t *trajectory) add(source, message string) *atifStep {
	step := &atifStep{ID: len(t.Steps) + 1, Time: time.Now().UTC().Truncate(time.Microsecond), Source: source, Message: message}
	t.Steps = append(t.Steps, step)
	return step
}

// addReply records a reply and the call that brought it.
func (t *trajectory) addReply(m Message, call schema.Call, effort string) *atifStep {
	step := t.add("agent", m.Text)
	step.Model, step.Effort, step.Reasoning = call.Resolved, effort, m.Reasoning
	for _, c := range m.Calls {
		step.Calls = append(step.Calls, atifCall{c.ID, c.Name, argumentsObject(c.Arguments)})
	}
	u := call.Usage.Or(schema.Usage{})
	step.Metrics = &atifMetrics{Prompt: u.Prompt(), Completion: u.Output, Cached: u.CacheRead, Cost: call.List}
	step.Metrics.Extra.CacheWrite, step.Metrics.Extra.Reasoning = u.CacheWrite+u.CacheWriteLong, u.Reasoning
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
	t.Final = atifTotals{u.Prompt(), u.Output, u.CacheRead, row.Cost.List, len(t.Steps)}
	t.Extra = map[string]any{"task": row.Task.Name, "replicate": row.Replicate, "stop": row.Stop, "passed": row.Passed}
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	err := enc.Encode(t)
	return out.Bytes(), err
}
