package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/assay-eval/assay/sandbox"
)

// shellOutput is one element of a shell_call_output's list.
type shellOutput struct {
	Stdout  string         `json:"stdout"`
	Stderr  string         `json:"stderr"`
	Outcome map[string]any `json:"outcome"`
}

// shellAction replies with the JSON list that the Responses API expects.
func shellAction(ctx context.Context, w *Workspace, a struct {
	Commands  []string `json:"commands"`
	TimeoutMS int64    `json:"timeout_ms"`
	MaxOutput int      `json:"max_output_length"`
}) (string, error) {
	if len(a.Commands) == 0 {
		return "", missing("commands")
	}
	limits := sandbox.Command{Timeout: w.Timeout, MaxOutput: w.MaxOutput}
	if a.TimeoutMS > 0 && a.TimeoutMS < w.Timeout.Milliseconds() {
		limits.Timeout = time.Duration(a.TimeoutMS) * time.Millisecond
	}
	if a.MaxOutput > 0 {
		limits.MaxOutput = min(a.MaxOutput, w.MaxOutput)
	}
	var outputs []shellOutput
	for _, command := range a.Commands {
		res, err := w.bash(ctx, command, limits)
		if err != nil {
			return "", err
		}
		outcome := map[string]any{"type": "exit", "exit_code": res.ExitCode}
		if res.TimedOut {
			outcome = map[string]any{"type": "timeout"}
		}
		outputs = append(outputs, shellOutput{text(res.Stdout.String()), text(res.Stderr.String()), outcome})
	}
	reply, err := json.Marshal(outputs)
	return string(reply), err
}

func patchOperation(ctx context.Context, w *Workspace, a struct {
	Type string `json:"type"`
	Path string `json:"path"`
	Diff string `json:"diff"`
}) (string, error) {
	if a.Path == "" {
		return "", missing("path")
	}
	var content string
	var err error
	switch a.Type {
	case "delete_file":
		_, err := w.helper(ctx, sandbox.Command{}, `rm -- "$1"`, a.Path)
		return "Deleted " + a.Path + ".", err
	case "create_file":
		content, err = createdBy(a.Diff)
	case "update_file":
		if content, err = w.read(ctx, a.Path); err == nil {
			content, err = patch(content, a.Diff)
		}
	default:
		err = malformed(fmt.Sprintf("There is no operation %q.", a.Type))
	}
	if err != nil {
		return "", err
	}
	return "Wrote " + a.Path + ".", w.write(ctx, a.Path, content)
}
