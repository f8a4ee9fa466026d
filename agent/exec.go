package agent

import (
	"context"
	"io"
	"math"
	"time"

	"github.com/assay-eval/assay/sandbox"
)

// Exec runs a command in the sandbox, even after the agent has removed its working
// folder: the command then gets an empty one, or starts at the root if something
// else has taken its place. For that, any Stdin must be an [io.ReaderAt].
func (s *Session) Exec(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
	res, err := s.Sandbox.Exec(ctx, cmd)
	described, ok := s.Sandbox.(sandbox.Describer)
	if err != nil || !ok || cmd.Dir != "" || res.ExitCode != 126 && res.ExitCode != 127 {
		return res, err
	}
	succeeds := func(script string) bool {
		args := []string{"bash", "-c", script, "bash", described.Describe().WorkDir}
		res, err := s.Sandbox.Exec(ctx, sandbox.Command{Args: args, Dir: "/", User: cmd.User, Timeout: time.Minute})
		return err == nil && res.ExitCode == 0
	}
	input, rereadable := cmd.Stdin.(io.ReaderAt)
	if cmd.Stdin != nil && !rereadable || !succeeds(`! cd -- "$1"`) {
		return res, nil
	}
	cmd.Stdin = nil
	// The command may have run, and itself removed the folder. Now it cannot start,
	// so if it ends the same way again, it had not.
	again, err := s.Sandbox.Exec(ctx, cmd)
	if err != nil || again.ExitCode != res.ExitCode || again.Stdout.String()+again.Stderr.String() != res.Stdout.String()+res.Stderr.String() {
		return res, err
	}
	if !succeeds(`mkdir -p -- "$1" && cd -- "$1"`) {
		cmd.Dir = "/"
	}
	if input != nil {
		cmd.Stdin = io.NewSectionReader(input, 0, math.MaxInt64)
	}
	return s.Sandbox.Exec(ctx, cmd)
}
