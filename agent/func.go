package agent

import (
	"context"

	"github.com/assay-eval/assay/agent/internal/tools"
	"github.com/assay-eval/assay/schema"
)

// Func returns an agent that calls work for each message, as [Worker.Work] is
// called. To keep a conversation from one submission to the next, implement
// [Agent] instead.
func Func(identity schema.Agent, work func(ctx context.Context, s *Session, message string) error) Agent {
	return funcAgent{identity, work}
}

type funcAgent struct {
	identity schema.Agent
	work     func(context.Context, *Session, string) error
}

func (a funcAgent) Identity(schema.Model) (schema.Agent, error) { return a.identity, nil }

func (a funcAgent) Start(_ context.Context, s *Session) (Worker, error) {
	return WorkerFunc(func(ctx context.Context, message string) error { return a.work(ctx, s, message) }), nil
}

// BashTool returns the one tool of the default [Scaffold], for an agent of your
// own to offer. [Session.RunBash] answers its calls.
func BashTool() Tool { return prompts{Tools: tools.Bash()}.opening().Tools[0] }

// RunBash runs a call of [BashTool], with the default scaffold's limits on time and
// output. A call that cannot be read gets a result that says so. An error is the
// sandbox's fault, and ends the attempt if Work returns it.
func (s *Session) RunBash(ctx context.Context, call ToolCall) (ToolResult, error) {
	workspace := tools.Workspace{Sandbox: s, Timeout: defaultCommandTimeout, MaxOutput: defaultMaxOutput}
	res, err := tools.Bash().Call(ctx, &workspace, call.Name, call.Arguments)
	if err != nil {
		return ToolResult{}, &StopError{schema.StopSandboxFault, err}
	}
	return ToolResult{CallID: call.ID, Name: call.Name, Content: res.Content, IsError: res.Failed}, nil
}
