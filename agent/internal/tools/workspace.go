package tools

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/assay-eval/assay/sandbox"
)

const (
	// maxArgument is well below Linux's limit of 128 KiB on one argument.
	maxArgument = 64 << 10
	maxFile     = 8 << 20
	maxPath     = 4096
)

// Workspace is the sandbox that tools act on, and their limits.
type Workspace struct {
	Sandbox interface {
		Exec(context.Context, sandbox.Command) (sandbox.Result, error)
	}
	Timeout   time.Duration // for one command
	MaxOutput int           // bytes of one reply
}

// bash runs a script in a new shell.
func (w *Workspace) bash(ctx context.Context, script string, cmd sandbox.Command) (sandbox.Result, error) {
	if strings.ContainsRune(script, 0) {
		return sandbox.Result{}, failure("A command cannot hold a NUL byte.")
	}
	cmd.Args = []string{"bash", "-c", script}
	if len(script) > maxArgument {
		cmd.Args[2], cmd.Stdin = `eval "$(cat)"`, strings.NewReader(script)
	}
	return w.Sandbox.Exec(ctx, cmd)
}

// shell runs a script and reports its output and how it ended.
func (w *Workspace) shell(ctx context.Context, script string) (string, error) {
	res, err := w.bash(ctx, script, sandbox.Command{Timeout: w.Timeout, MaxOutput: w.MaxOutput, Combined: true})
	if err != nil {
		return "", err
	}
	output := endLine(text(res.Stdout.String()))
	if res.TimedOut {
		return fmt.Sprintf("%s[stopped: still running after %v]", output, w.Timeout), nil
	}
	return fmt.Sprintf("%s[exit status %d]", output, res.ExitCode), nil
}

// helper runs a fixed script on the model's arguments and returns its output.
// A script that fails gives the model its complaint.
func (w *Workspace) helper(ctx context.Context, cmd sandbox.Command, script string, args ...string) (sandbox.Output, error) {
	for _, arg := range args {
		if len(arg) > maxPath || strings.ContainsRune(arg, 0) {
			return sandbox.Output{}, failure("A path or pattern is too long or holds a NUL byte.")
		}
	}
	cmd.Args, cmd.Timeout = append([]string{"bash", "-c", script, "bash"}, args...), w.Timeout
	res, err := w.Sandbox.Exec(ctx, cmd)
	switch {
	case err != nil:
		return res.Stdout, err
	case res.TimedOut:
		return res.Stdout, failf("Stopped: still running after %v.", w.Timeout)
	case res.ExitCode != 0:
		return res.Stdout, failf("%s[exit status %d]", res.Stderr, res.ExitCode)
	}
	return res.Stdout, nil
}

// list is helper for a script whose output is the model's reply.
func (w *Workspace) list(ctx context.Context, script string, args ...string) (string, error) {
	out, err := w.helper(ctx, sandbox.Command{MaxOutput: w.MaxOutput}, script, args...)
	if len(out.Head) == 0 {
		return "Nothing was found.", err
	}
	return text(out.String()), err
}

func (w *Workspace) read(ctx context.Context, path string) (string, error) {
	out, err := w.helper(ctx, sandbox.Command{MaxOutput: maxFile}, fmt.Sprintf(`head -c %d < "$1"`, maxFile+1), path)
	if err == nil && out.Omitted > 0 {
		err = failf("%s is larger than %d MiB. Use the shell.", path, maxFile>>20)
	}
	return out.String(), err
}

func (w *Workspace) write(ctx context.Context, path, content string) error {
	const script = `mkdir -p -- "$(dirname -- "$1")" && cat > "$1"`
	_, err := w.helper(ctx, sandbox.Command{Stdin: strings.NewReader(content)}, script, path)
	return err
}

// clip keeps the two ends of a long reply, as the sandbox does for commands.
func (w *Workspace) clip(s string) string {
	if over := len(s) - w.MaxOutput; over > 0 {
		head := w.MaxOutput / 2
		s = sandbox.Output{Head: []byte(s[:head]), Tail: []byte(s[head+over:]), Omitted: int64(over)}.String()
	}
	return text(s)
}

// text makes bytes fit for a JSON request.
func text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
