package solve

import (
	"context"
	"fmt"
	"strings"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

// Baseline is the check's verdict on the files before any work.
type Baseline struct {
	// Passed means that the check cannot tell whether the ticket was done, only that
	// nothing else broke.
	Passed bool   `json:"passed"`
	Output string `json:"output,omitzero"` // its last lines
}

// collect runs the use's episode, or what is left of it.
func (u use) collect(ctx context.Context, plan *experiment.Plan, check string, opts experiment.Options) (r Result, err error) {
	opts.Refresh = true // an edit to the experiment must not strand an unfinished use
	run, err := experiment.Open(ctx, plan, u.folder, opts)
	if err != nil {
		return r, err
	}
	defer run.Close()
	if r.Before, err = baseline(ctx, run, plan.Tasks[0], check); err != nil {
		return r, err
	}
	summary, err := run.Collect(ctx)
	r.Folder, r.Episodes, r.Spent, r.Finished = u.folder, u.episodes, summary.Spent, summary.Finished()
	if err != nil {
		return r, err
	}
	contents, err := ledger.Read(u.folder)
	switch {
	case err != nil:
	case r.Finished:
		r.Episode = &contents.Episodes[len(contents.Episodes)-1]
	default:
		r.Stopped = whyStopped(summary, contents.Rows)
	}
	return r, err
}

func whyStopped(s experiment.Summary, rows []schema.Row) string {
	if s.Stopped != nil || len(rows) == 0 {
		return fmt.Sprint(s.Stopped)
	}
	last := rows[len(rows)-1]
	return fmt.Sprintf("%s %s: %s", last.Label(), last.Stop.Words(), last.Detail)
}

// baseline builds the image and runs the check once, before anything is spent: a
// check that cannot start would reject every rung, the dearest too.
func baseline(ctx context.Context, run *experiment.Run, t *task.Task, check string) (Baseline, error) {
	box, err := run.StartSandbox(ctx, t.Name)
	if err != nil {
		return Baseline{}, fmt.Errorf("the checkout's sandbox cannot be made (Options.Image and Options.Setup say how): %w", err)
	}
	defer box.Close(context.WithoutCancel(ctx))
	v, err := verifier.Command(check).Verify(ctx, verifier.Submission{Task: t, Sandbox: box})
	lines := strings.Split(strings.TrimSpace(v.Output), "\n")
	b := Baseline{Passed: v.Passed, Output: strings.Join(lines[max(len(lines)-baselineLines, 0):], "\n")}
	if v.ExitCode == 126 || v.ExitCode == 127 {
		err = fmt.Errorf("the check cannot be started in the sandbox, so nothing was spent; correct Options.Check, or install what it needs with Options.Image or Options.Setup: %s", b.Output)
	}
	return b, err
}

const baselineLines = 20
