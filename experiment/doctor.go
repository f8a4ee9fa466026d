package experiment

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

// Diagnosis says whether a plan will run on this machine.
type Diagnosis struct {
	OK     bool       `json:"ok"`
	Checks []Check    `json:"checks"`
	Spent  schema.USD `json:"spent_usd"`
}

// Check is one part of a [Diagnosis].
type Check struct {
	Name   string `json:"name"` // "sandbox", "image …", "model …" or "judge"
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`

	// Changes says what to change in the experiment or its sheet. A check that is OK
	// may have some too.
	Changes []string `json:"changes,omitempty"`
}

// Doctor tries what a run of the plan needs: the sandbox, each image, and a short
// conversation with a tool call between each model and its agent. Its calls are made
// one at a time under a wall of the plan's MaxUSD, and it writes no folder. Of the
// options, it uses Backends and Logger. Its only error is the context's.
func Doctor(ctx context.Context, plan *Plan, opts Options) (*Diagnosis, error) {
	d := &doctor{plan: plan, local: &Local{Backends: opts.Backends, Logger: opts.Logger, Dir: plan.config.Dir}, wall: spend.New(plan.MaxUSD.Or(spend.NoLimit()))}
	checks := d.checkSandboxes(ctx)
	for _, policy := range plan.Policies {
		checks = append(checks, d.checkPolicy(ctx, policy))
	}
	if plan.judge != nil {
		checks = append(checks, d.checkJudge(ctx))
	}
	diagnosis := &Diagnosis{OK: true, Checks: checks, Spent: d.wall.Totals().Spent}
	for _, c := range checks {
		diagnosis.OK = diagnosis.OK && c.OK
	}
	return diagnosis, context.Cause(ctx)
}

type doctor struct {
	plan  *Plan
	local *Local
	wall  *spend.Wall
	sound *task.Task // one whose image works
}

func failed(name string, err error, changes ...string) Check {
	return Check{Name: name, Detail: err.Error(), Changes: changes}
}

func (d *doctor) checkSandboxes(ctx context.Context) []Check {
	boxes, err := d.local.sandboxes(ctx, d.plan.config.Sandbox, "doctor-"+newID())
	if err != nil {
		return []Check{failed("sandbox", err, "Set kind under [sandbox] to a back end that this machine has.")}
	}
	groups := byImage(d.plan.Tasks)
	checks := make([]Check, len(groups))
	var all errgroup.Group
	all.SetLimit(min(d.plan.config.Workers, runtime.GOMAXPROCS(0)))
	for i, tasks := range groups {
		all.Go(func() error {
			checks[i] = d.checkImage(ctx, boxes, tasks)
			return nil
		})
	}
	_ = all.Wait() // a failure is a check's result
	for i, c := range checks {
		if c.OK && d.sound == nil {
			d.sound = groups[i][0]
		}
	}
	kind := cmp.Or(d.plan.config.Sandbox.Kind, "default")
	return append([]Check{{Name: "sandbox", OK: true, Detail: "the " + kind + " back end is available"}}, checks...)
}

// byImage groups the tasks that name one ready image. Each build is tried.
func byImage(tasks []*task.Task) (groups [][]*task.Task) {
	place := map[string]int{}
	for _, t := range tasks {
		key := t.Environment.Image + "\x00" + t.Agent.User
		if i, seen := place[key]; seen && t.Environment.Image != "" {
			groups[i] = append(groups[i], t)
			continue
		}
		place[key], groups = len(groups), append(groups, []*task.Task{t})
	}
	return groups
}

func (d *doctor) checkImage(ctx context.Context, boxes verifier.Sandboxes, tasks []*task.Task) Check {
	t := tasks[0]
	name := "image " + cmp.Or(t.Environment.Image, "of "+t.Name)
	box, err := boxes.Start(ctx, t)
	if err != nil {
		return failed(name, err, `If the image cannot be pulled here, name another under [sandbox], as in images = { "NAME" = "host" }.`)
	}
	defer box.Close(context.WithoutCancel(ctx))
	res, err := box.Exec(ctx, sandbox.Command{Args: []string{"bash", "-c", ":"}, Timeout: time.Minute, Combined: true})
	if err == nil && res.ExitCode != 0 {
		err = fmt.Errorf("bash does not run in it (exit status %d): %s", res.ExitCode, res.Stdout)
	}
	if err != nil {
		return failed(name, err, "Install bash in the image.")
	}
	if forker, ok := box.(sandbox.Forker); ok {
		fork, err := forker.Fork(ctx, sandbox.ForkOptions{})
		if err != nil {
			return failed(name, fmt.Errorf("it cannot be copied for grading: %w", err))
		}
		defer fork.Close(context.WithoutCancel(ctx))
	} else if d.plan.terms[t.Name].Limits.Submissions != 1 {
		return Check{Name: name, Detail: "this sandbox cannot fork", Changes: []string{"Set submissions = 1 under [limits]."}}
	}
	return Check{Name: name, OK: true, Detail: "it starts and runs commands, for " + words.Count(len(tasks), "task")}
}

// String returns the diagnosis as "assay doctor" prints it.
func (d *Diagnosis) String() string {
	var b strings.Builder
	for _, c := range d.Checks {
		fmt.Fprintf(&b, "%-4s  %s: %s\n", map[bool]string{true: "ok", false: "FAIL"}[c.OK], table.Plain(c.Name), table.Plain(c.Detail))
		for _, change := range c.Changes {
			fmt.Fprintf(&b, "      → %s\n", table.Plain(change))
		}
	}
	verdict := map[bool]string{true: "The run should work.", false: "The run will not work as it is."}[d.OK]
	fmt.Fprintf(&b, "\n%s These checks cost %s.\n", verdict, words.Dollars(d.Spent.Dollars()))
	return b.String()
}
