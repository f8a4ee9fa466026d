package program

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
)

// A report is what a CLI printed about one run.
type report struct {
	session string                 // the conversation's ID, if the program chose it
	total   schema.Opt[schema.USD] // what it says the conversation has cost
	added   schema.USD             // or what this run has
	failure string                 // the error that it ended on
	denied  []denial
}

// A denial is a tool call that the program would not run.
type denial struct {
	Tool  string                   `json:"tool_name"`
	Input struct{ Command string } `json:"tool_input"`
}

// An event is a line of JSON from any of the CLIs.
type event struct {
	Type  string
	Error struct {
		Name, Message string
		Data          struct{ Message string }
	}

	// Claude Code's.
	IsError bool                   `json:"is_error"`
	Result  string                 `json:"result"`
	Total   schema.Opt[schema.USD] `json:"total_cost_usd"`
	Denials []denial               `json:"permission_denials"`

	Thread string `json:"thread_id"` // Codex's
	Status string // Gemini CLI's

	// OpenCode's.
	Session string `json:"sessionID"`
	Part    struct{ Cost schema.USD }
}

func (c cli) report(output sandbox.Output) (r report) {
	for line := range strings.Lines(output.String()) {
		var e event
		// A field that has changed its type leaves the others readable.
		if _ = json.Unmarshal([]byte(line), &e); e.Type != "" {
			c.read(&r, e)
		}
	}
	return r
}

func (r *report) readClaude(e event) {
	if e.Type != "result" {
		return
	}
	if r.total, r.denied = e.Total, e.Denials; e.IsError {
		r.failure = "an error: " + e.Result
	}
}

func (r *report) readCodex(e event) {
	switch e.Type {
	case "thread.started":
		r.session = e.Thread
	case "turn.failed":
		r.failure = "a failed turn: " + e.Error.Message
	}
}

func (r *report) readGemini(e event) {
	if e.Type == "result" && e.Status == "error" {
		r.failure = "an error: " + e.Error.Message
	}
}

func (r *report) readOpenCode(e event) {
	if r.session == "" {
		r.session = e.Session
	}
	switch e.Type {
	case "step_finish":
		r.added, r.failure = r.added.Add(e.Part.Cost), ""
	case "error":
		r.failure = fmt.Sprintf("%s: %s", e.Error.Name, e.Error.Data.Message)
	}
}
