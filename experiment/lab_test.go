package experiment_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

var usd = schema.Dollars

// A token of output costs a cent from cheap, two from mid and four from dear.
const testSheet = `{"version": 1, "date": "2026-01-01", "models": {
	"cheap": {"input": 0, "cache_read": 0, "output": 10000},
	"mid":   {"input": 0, "cache_read": 0, "output": 20000},
	"dear":  {"input": 0, "cache_read": 0, "output": 40000},
	"free":  {"input": 0, "cache_read": 0, "output": 0},
	"embed": {"input": 100, "output": 0}}}`

// A lab is a folder with an experiment and a run of it.
type lab struct {
	testing.TB
	dir, out string
}

// newLab writes tasks t0, t1 and so on, each solved by making the file /app/done.
func newLab(t testing.TB, tasks int) *lab {
	l := &lab{TB: t, dir: t.TempDir()}
	l.out = filepath.Join(l.dir, "out")
	l.write("prices.json", testSheet)
	for i := range tasks {
		l.addTask(fmt.Sprint("t", i))
	}
	return l
}

func (l *lab) addTask(name string) {
	for file, text := range map[string]string{
		"task.toml":              "[metadata]\ncategory = \"code\"\n",
		"instruction.md":         "Make the file named done. (" + name + ")\n",
		"environment/Dockerfile": "FROM debian:12-slim\nWORKDIR /app\n",
		"solution/solve.sh":      "#!/bin/bash\n: > /app/done\n",
		"tests/test.sh":          "#!/bin/bash\nif [ -e /app/done ]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n",
	} {
		l.write("tasks/"+name+"/"+file, text)
	}
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) write(name, text string) string {
	l.Helper()
	path := filepath.Join(l.dir, name)
	l.must(os.MkdirAll(filepath.Dir(path), 0o777))
	l.must(os.WriteFile(path, []byte(text), 0o666))
	return path
}

// model returns a block whose calls may have five tokens of output.
func model(name string, more ...string) string {
	return fmt.Sprintf("\n[[models]]\nprovider = \"openai-chat\"\nmodel = %q\nmax_output_tokens = 5\n%s\n", name, strings.Join(more, "\n"))
}

func (l *lab) experiment(settings string) string {
	return l.write("experiment.toml", "tasks = [\"tasks/*\"]\nprices = \"prices.json\"\n"+settings)
}

func loadPlan(path string) (*experiment.Plan, error) {
	config, err := experiment.Load(path)
	if err != nil {
		return nil, err
	}
	return experiment.NewPlan(config)
}

func (l *lab) plan(settings string) *experiment.Plan {
	l.Helper()
	plan, err := loadPlan(l.experiment(settings))
	l.must(err)
	return plan
}

func (l *lab) try(ctx context.Context, settings string, opts experiment.Options) (experiment.Summary, error) {
	l.Helper()
	run, err := experiment.Open(ctx, l.plan(settings), l.out, opts)
	if err != nil {
		return experiment.Summary{}, err
	}
	defer run.Close()
	return run.Collect(ctx)
}

func (l *lab) run(settings string, a experiment.Attempter) experiment.Summary {
	l.Helper()
	summary, err := l.try(l.Context(), settings, experiment.Options{Attempter: a})
	l.must(err)
	return summary
}

func (l *lab) ledger() ledger.Contents {
	l.Helper()
	contents, err := ledger.Read(l.out)
	l.must(err)
	return contents
}

// scored returns "task policy replicate" for each row that counts, sorted.
func (l *lab) scored() []string {
	var cells []string
	for _, r := range l.ledger().Rows {
		if schema.RepairLoop().Outcome(r).Scored() {
			cells = append(cells, fmt.Sprint(r.Task.Name, " ", r.Policy, " ", r.Replicate))
		}
	}
	slices.Sort(cells)
	return cells
}

// puppet is an attempter with no sandbox. It buys one token, through the meter,
// and stops as it is told to.
type puppet struct {
	stop      func(experiment.Job) schema.Stop // nil means that it passes
	unstarted func(experiment.Job) bool

	mu   sync.Mutex
	jobs []experiment.Job
}

func (p *puppet) Attempt(ctx context.Context, job experiment.Job, meter spend.Meter) (experiment.Result, error) {
	p.mu.Lock()
	p.jobs = append(p.jobs, job)
	p.mu.Unlock()
	if p.unstarted != nil && p.unstarted(job) {
		return experiment.Result{Row: schema.Row{Stop: schema.StopSandboxFault}}, nil
	}
	caller := agent.Caller{Client: oneToken{}, Model: job.Model.Model, Prices: job.Prices, Meter: meter}
	reply, calls, err := caller.Call(ctx, agent.Request{})
	if err != nil {
		return experiment.Result{}, err
	}
	row := schema.Row{Stop: schema.StopPassed, Calls: calls, Usage: reply.Usage, Steps: schema.Some(1), Cost: schema.Cost{Recorded: calls[0].List}}
	if p.stop != nil {
		row.Stop = p.stop(job)
	}
	row.Passed = row.Stop == schema.StopPassed
	return experiment.Result{Row: row, Trajectory: []byte("{}")}, nil
}

type oneToken struct{}

func (oneToken) Complete(context.Context, agent.Request) (agent.Response, error) {
	return agent.Response{Usage: schema.Some(schema.Usage{Output: 1})}, nil
}

func always(stop schema.Stop) *puppet {
	return &puppet{stop: func(experiment.Job) schema.Stop { return stop }}
}

type attempterFunc func(context.Context, experiment.Job, spend.Meter) (experiment.Result, error)

func (f attempterFunc) Attempt(ctx context.Context, job experiment.Job, meter spend.Meter) (experiment.Result, error) {
	return f(ctx, job, meter)
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}
