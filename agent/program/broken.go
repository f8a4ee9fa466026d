package program

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
)

// activity is what the proxy saw of a run. It tells a program that worked from one
// that is broken, which the exit status alone does not.
type activity struct {
	drove bool // the attempt's own model has replied, in this run or an earlier one

	replies   int
	toolCalls int
	last      agent.Response // of the attempt's own model
	other     string         // another model that replied
	failure   error          // of the last request that got no reply
	unrun     string         // a tool's result which shows that no command can run
}

// observe books an exchange, and returns its error or one of our own.
func (w *worker) observe(ex agent.Exchange, err error) error {
	seen := &w.seen
	if err != nil {
		seen.failure = err
		return err
	}
	seen.replies++
	seen.toolCalls += len(ex.Reply.Message.Calls)
	if model := ex.Calls[0].Model; model == "" {
		seen.drove, seen.last = true, ex.Reply
	} else if seen.other = model; !seen.drove && w.CLI != "" && len(ex.Request.Tools) > 0 {
		return w.mismatch() // before the rest of the work is paid for
	}
	return nil
}

func (w *worker) mismatch() error {
	return &agent.StopError{Stop: schema.StopModelMismatch, Cause: fmt.Errorf(
		"%s was to use %q, and worked with %q: name that model, if it is the one you mean", w.Name(), w.model.Name, w.seen.other)}
}

// judgeExit returns nil if the program's exit is a submission.
func (w *worker) judgeExit(res sandbox.Result, said report) error {
	seen := w.seen
	failed := res.ExitCode != 0 || said.failure != ""
	var why string
	switch {
	case seen.replies == 0 && seen.failure != nil:
		why = "none of its calls was answered: " + seen.failure.Error()
	case seen.replies == 0:
		why = "it made no call"
	case !seen.drove:
		return w.mismatch()
	case failed && seen.last.Truncated:
		return &agent.StopError{Stop: schema.StopOutputCap}
	case failed && seen.last.Malformed:
		return &agent.StopError{Stop: schema.StopMalformed}
	case failed:
		why = "it failed"
	case said.denied > 0 && said.denied >= seen.toolCalls:
		why = "it denied every one of its tool calls"
	case seen.unrun != "":
		why = "it cannot run commands: " + seen.unrun
	default:
		return nil
	}
	detail := fmt.Sprintf("exit status %d", res.ExitCode)
	if words := cmp.Or(said.failure, lastWords(res.Stderr), lastWords(res.Stdout)); words != "" {
		detail += fmt.Sprintf(", after %.500q", words)
	}
	return fmt.Errorf("%s is broken: %s (%s)", w.Name(), why, detail)
}

func lastWords(output sandbox.Output) string {
	text := strings.TrimSpace(output.String())
	return strings.ToValidUTF8(text[max(0, len(text)-400):], "")
}
