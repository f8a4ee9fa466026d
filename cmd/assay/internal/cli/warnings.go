package cli

import (
	"fmt"
	"slices"
	"sync"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// warn writes a warning that has no code, and so needs action.
func (e Env) warn(text string) { e.warnOf(schema.Warning{Text: text}) }

// warnOf writes each warning on a line of standard error, with those that need action first.
func (e Env) warnOf(warnings ...schema.Warning) {
	for _, urgent := range []bool{true, false} {
		for _, w := range warnings {
			if w.Code.NeedsAction() == urgent && !e.notes.hide(w.Code) {
				fmt.Fprintln(e.Stderr, labelOf(w.Code)+table.Plain(e.flags.translate(w.Text)))
			}
		}
	}
}

func labelOf(code schema.WarningCode) string {
	if code.NeedsAction() {
		return "warning: "
	}
	return "note: "
}

// notes are the warnings that need no action. A command shows the first of each code and
// counts the rest, so that they cannot drown those that do.
type notes struct {
	mu     sync.Mutex
	shown  []schema.WarningCode
	hidden int
}

// hide reports whether a warning of this code is a note like one that has been shown.
func (n *notes) hide(code schema.WarningCode) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case slices.Contains(n.shown, code):
		n.hidden++
		return true
	case !code.NeedsAction():
		n.shown = append(n.shown, code)
	}
	return false
}

// sayHiddenNotes ends a command.
func (e Env) sayHiddenNotes() {
	e.notes.mu.Lock()
	defer e.notes.mu.Unlock()
	if e.notes.hidden > 0 {
		fmt.Fprintf(e.Stderr, "not shown: %s of the same kind\n", words.Count(e.notes.hidden, "more note"))
	}
}
