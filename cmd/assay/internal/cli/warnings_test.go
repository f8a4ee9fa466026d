package cli

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/assay-eval/assay/schema"
)

func TestNotesDoNotDrownWarnings(t *testing.T) {
	var stderr strings.Builder
	e := Env{Stderr: &stderr, flags: new(flagNames), notes: new(notes)}
	e.warnOf(schema.Warningf("summary_row", "a"), schema.Warningf("few_tasks", "b"), schema.Warningf("summary_row", "c"), schema.Warningf("few_tasks", "d"))
	log := slog.New(runLog{watch: e.watchRun(false)})
	for _, task := range []string{"e", "f", "g"} {
		log.Warn(task, "code", "task_finding", "finding", "tests_visible")
	}
	log.Warn("h", "code", "task_finding", "finding", "solution_visible")
	log.With("stop", schema.StopProviderFault).Warn("i", "code", "attempt_excluded", "cause", "503")
	slog.New(runLog{watch: e.watchRun(true)}).Warn("verbose", "code", "task_finding", "finding", "tests_visible")
	e.sayHiddenNotes()
	const want = `warning: b
warning: d
note: a
note: e
warning: h
warning: i (cause 503, it met a fault of the provider)
note: verbose
not shown: 3 more notes of the same kind
`
	if got := stderr.String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
