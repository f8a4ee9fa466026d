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

// scripted answers each request with the next reply, and then solves the task.
func scripted(api string, replies ...agenttest.Reply) *agenttest.Server {
	replies = append(replies, agenttest.Reply{Calls: []agent.ToolCall{adapters[api].solve}}, agenttest.Reply{})
	return agenttest.NewServer(func(r agenttest.Request) agenttest.Reply { return replies[min(r.Number, len(replies))-1] })
}

func verbatim(status int, body string, events ...string) agenttest.Reply {
	return agenttest.Reply{Verbatim: &agenttest.Verbatim{Status: status, Body: body, Events: events}}
}

func TestWhoseFailureItIs(t *testing.T) {
	var (
		empty     = agenttest.Reply{Text: " \n", Reasoning: "Hm."}
		work      = agenttest.Reply{Calls: []agent.ToolCall{{Name: "bash", Arguments: `{"command":"true"}`}}}
		broken    = verbatim(400, `{"error":{"code":"tool_use_failed","message":"Failed to call a function."}}`)
		overflow  = verbatim(400, `{"error":{"message":"The input (9001 tokens) is longer than the model's context length (8192 tokens)."}}`)
		limited   = verbatim(0, "", `{"type":"error","error":{"code":429,"type":"rate_limit_error"}}`)
		cutByHost = verbatim(0, "", `{"choices":[{"delta":{"content":"I"},"finish_reason":"network_error"}],"usage":{"prompt_tokens":9,"completion_tokens":1}}`)
	)
	for name, c := range map[string]struct {
		api                string
		replies            []agenttest.Reply
		stop               schema.Stop
		steps, submissions int
		unsettled          bool
	}{
		"an empty reply":              {"gemini", []agenttest.Reply{empty}, schema.StopPassed, 3, 1, false},
		"three of them":               {"anthropic", []agenttest.Reply{empty, empty, empty}, schema.StopMalformed, 3, 0, false},
		"a call the server rejects":   {"openai-chat", []agenttest.Reply{broken, broken, work, broken}, schema.StopPassed, 3, 1, true},
		"three in a row":              {"openai-chat", []agenttest.Reply{broken, broken, broken}, schema.StopMalformed, 0, 0, true},
		"an overflow":                 {"openai-chat", []agenttest.Reply{work, overflow}, schema.StopContextLimit, 1, 0, false},
		"an unknown finish":           {"openai-chat", []agenttest.Reply{cutByHost}, schema.StopPassed, 2, 1, false},
		"a rate limit with no output": {"openai", []agenttest.Reply{limited, limited}, schema.StopPassed, 2, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			result, _, err := attempt(t, c.api, scripted(c.api, c.replies...))
			r := result.Row
			if r.Stop != c.stop || r.Steps.Or(-1) != c.steps || r.Submissions.Or(-1) != c.submissions || r.Cost.Unsettled.IsZero() == c.unsettled {
				t.Errorf("stop %s after %v steps and %v submissions, with %v unsettled: %v", r.Stop, r.Steps, r.Submissions, r.Cost.Unsettled, err)
			}
		})
	}
}

func TestACutOffThoughtGoesBackToAServerThatWantsIt(t *testing.T) {
	result, _, err := attempt(t, "openai-chat", agenttest.NewServer(func(r agenttest.Request) agenttest.Reply {
		switch {
		case r.Step == 1:
			return verbatim(0, "", `{"choices":[{"delta":{"reasoning_content":"First"},"finish_reason":"length"}],"usage":{"prompt_tokens":9,"completion_tokens":256}}`)
		case !bytes.Contains(r.Body, []byte(`"reasoning_content":"First"`)):
			return verbatim(400, `{"error":{"message":"The reasoning_content in the thinking mode must be passed back to the API."}}`)
		case r.Step == 2:
			return agenttest.Reply{Calls: []agent.ToolCall{adapters["openai-chat"].solve}}
		}
		return agenttest.Reply{}
	}))
	if !result.Row.Passed {
		t.Errorf("stop %s: %v", result.Row.Stop, err)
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
