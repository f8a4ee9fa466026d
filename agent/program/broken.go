package program

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
)

// activity is what the proxy saw of a run. It tells a program that worked from one
// that is broken, which the exit status alone does not.
type activity struct {
	// These hold for the whole attempt.
	drove     bool // the attempt's own model has replied
	toolCalls int
	denied    int // of those calls, by the program

	replies int
	last    agent.Response // of the attempt's own model
	other   string         // another model that replied
	failure error          // of the last request that got no reply
}

// observe books an exchange, and returns its error or one of our own.
func (w *worker) observe(ex agent.Exchange, err error) error {
	seen := &w.seen
	if err != nil {
		seen.failure = err
		return err
	}
	if w.lacksHelper && slices.ContainsFunc(ex.Request.Tools, func(t agent.Tool) bool { return t.Name == codexScriptTool }) {
		return &agent.StopError{Stop: schema.StopHarnessFault, Cause: fmt.Errorf(
			"codex can run no command of this model without %s beside it: install the whole package", codexHelper)}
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
	w.seen.denied += len(said.denied)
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
	case seen.denied > 0 && seen.denied >= seen.toolCalls:
		return fmt.Errorf("%s did no work: its own permission rules refused every one of the model's tool calls%s", w.Name(), example(said.denied))
	default:
		return nil
	}
	detail := fmt.Sprintf("exit status %d", res.ExitCode)
	if words := cmp.Or(said.failure, lastWords(res.Stderr), lastWords(res.Stdout)); words != "" {
		detail += fmt.Sprintf(", after %.500q", words)
	}
	return fmt.Errorf("%s is broken: %s (%s)", w.Name(), why, detail)
}

func example(denied []denial) string {
	if len(denied) == 0 {
		return ""
	}
	return fmt.Sprintf(", such as %.200q", strings.TrimSpace(denied[0].Tool+" "+denied[0].Input.Command))
}

func lastWords(output sandbox.Output) string {
	text := strings.TrimSpace(output.String())
	return strings.ToValidUTF8(text[max(0, len(text)-400):], "")
}
