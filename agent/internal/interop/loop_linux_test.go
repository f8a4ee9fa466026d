package interop

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/agent/anthropic"
	"github.com/assay-eval/assay/agent/gemini"
	"github.com/assay-eval/assay/agent/internal/boxtest"
	"github.com/assay-eval/assay/agent/openai"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/schema"
)

// adapters holds each API's client, and the native call that writes the answer.
var adapters = map[string]struct {
	connect constructor
	solve   agent.ToolCall
}{
	"openai-chat": {openai.NewChat, agent.ToolCall{Name: "write", Arguments: `{"file_path":"answer.txt","content":"42"}`}},
	"openai":      {openai.NewResponses, agent.ToolCall{Name: "apply_patch", Arguments: `{"type":"create_file","path":"answer.txt","diff":"+42"}`}},
	"anthropic": {anthropic.New, agent.ToolCall{
		Name: "str_replace_based_edit_tool", Arguments: `{"command":"create","path":"answer.txt","file_text":"42"}`,
	}},
	"gemini": {gemini.New, agent.ToolCall{Name: "write_file", Arguments: `{"file_path":"answer.txt","content":"42"}`}},
}

// attempt runs the native scaffold against a server, and returns the log too.
func attempt(t *testing.T, api string, server *agenttest.Server) (agent.Result, string, error) {
	t.Cleanup(server.Close)
	c := caller(t, adapters[api].connect, agent.Endpoint{BaseURL: server.URL, APIKey: key})
	var log bytes.Buffer
	c.Model.API, c.Retry, c.Logger = api, agent.Retry{Backoff: 1}, slog.New(slog.NewTextHandler(&log, nil))
	task := tasktest.Load(t, nil)
	result, err := agent.Run(t.Context(), agent.Attempt{
		Task: task, Sandbox: boxtest.Start(t, task), Caller: c, Scaffold: agent.Scaffold{Native: true}, Limits: schema.Limits{Steps: 9},
	})
	return result, log.String(), err
}

func TestNoFaultFailsAModelOrHidesSpend(t *testing.T) {
	faults := []agenttest.Fault{
		agenttest.RateLimited, agenttest.ServerError, agenttest.ErrorBody, "", agenttest.CutStream, "",
		agenttest.ErrorEvent, "", agenttest.Overloaded, agenttest.DroppedConnection, "", "",
	}
	for api, adapter := range adapters {
		t.Run(api, func(t *testing.T) {
			server := agenttest.NewServer(func(r agenttest.Request) agenttest.Reply {
				reply := agenttest.Reply{Reasoning: "Hm.", Fault: faults[r.Number-1], Truncated: r.Step == 2}
				switch r.Step {
				case 3:
					reply.Calls = []agent.ToolCall{{Name: "no_such_tool", Arguments: "{}"}}
				case 4:
					reply.Calls = []agent.ToolCall{adapter.solve}
				}
				return reply
			})
			result, _, err := attempt(t, api, server)
			r := result.Row
			if err != nil || !r.Passed || r.Steps.Or(0) != 5 || r.Submissions.Or(0) != 2 || len(r.Calls) != len(faults) {
				t.Fatalf("stop %s after %v steps, %v submissions and %d calls: %v", r.Stop, r.Steps, r.Submissions, len(r.Calls), err)
			}
			billed := server.Billed()
			for _, call := range r.Calls {
				if !call.Usage.OK() && call.Unsettled.IsZero() {
					continue
				}
				// Every token costs a microdollar.
				if call.Usage.Or(billed[0]) != billed[0] || call.List.Or(call.Unsettled).Less(schema.Nanos(1000*billed[0].Total())) {
					t.Errorf("the server billed %+v for %+v", billed[0], call)
				}
				billed = billed[1:]
			}
			if len(billed) > 0 {
				t.Errorf("%d billed calls are not on record", len(billed))
			}
		})
	}
}

func TestAnEchoedKeyIsStoredNowhere(t *testing.T) {
	for api := range adapters {
		result, log, err := attempt(t, api, agenttest.NewServer(func(r agenttest.Request) agenttest.Reply {
			return agenttest.Reply{Fault: []agenttest.Fault{agenttest.Overloaded, agenttest.BadKey}[r.Number-1]}
		}))
		if result.Row.Stop != schema.StopCredentials {
			t.Fatalf("%s: stop %s, %v", api, result.Row.Stop, err)
		}
		stored, _ := json.Marshal([]any{result, log, err.Error()})
		if bytes.Contains(stored, []byte(key)) || !bytes.Contains(stored, []byte("No such key: [key]")) {
			t.Errorf("%s: %s", api, stored)
		}
	}
}
