package temporal

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

var usd = schema.Dollars

// A lab has one task, one model, and a queue and store of its own on the server
// that the test has started. A call costs a cent, and its worst case is five.
type lab struct {
	testing.TB
	dir, out, task string
	options        Options
}

var queues atomic.Int64

func newLab(tb testing.TB) *lab {
	l := &lab{TB: tb, dir: tb.TempDir(), task: tasktest.Write(tb, "answer", nil)}
	l.out = filepath.Join(l.dir, "out")
	l.options = Options{Store: filepath.Join(l.dir, "store"), Queue: fmt.Sprint("queue-", queues.Add(1)), LostAfter: 20 * time.Second}
	l.must(os.WriteFile(filepath.Join(l.dir, "prices.json"),
		[]byte(`{"version": 1, "date": "2026-01-01", "models": {"m": {"input": 0, "output": 10000}}}`), 0o666))
	return l
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) connect() *Cluster {
	l.Helper()
	if os.Getenv("TEMPORAL_ADDRESS") == "" {
		l.Fatal("the test has started no server")
	}
	c, err := Connect(l.Context(), l.options)
	l.must(err)
	l.Cleanup(func() { c.Close() })
	return c
}

func (l *lab) workOptions(opts WorkOptions) WorkOptions {
	opts.Dir, opts.Workers = filepath.Join(l.dir, "workers"), cmp.Or(opts.Workers, 1)
	if opts.AllowKeys == nil {
		opts.AllowKeys = map[string][]string{"LAB_KEY": {"http://127.0.0.1:1"}}
	}
	return opts
}

// work starts a worker, and returns a function that stops it.
func (l *lab) work(opts WorkOptions) (stop func()) { return l.workThrough(l.connect(), opts) }

func (l *lab) workThrough(c *Cluster, opts WorkOptions) (stop func()) {
	done := make(chan error)
	ctx, cancel := context.WithCancel(context.Background())
	go func() { done <- c.Work(ctx, l.workOptions(opts)) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			l.Error(err)
		}
	})
	l.Cleanup(stop)
	return stop
}

// file writes the experiment, and returns its path.
func (l *lab) file(settings string) string {
	l.Helper()
	file := filepath.Join(l.dir, "experiment.toml")
	l.must(os.WriteFile(file, fmt.Appendf(nil, "tasks = [%q]\nprices = \"prices.json\"\n%s\n"+
		"[[models]]\nprovider = \"openai-chat\"\nmodel = \"m\"\nmax_output_tokens = 5\napi_key_env = \"LAB_KEY\"\nbase_url = \"http://127.0.0.1:1\"\n",
		l.task, settings), 0o666))
	return file
}

func (l *lab) plan(settings string) *experiment.Plan {
	l.Helper()
	config, err := experiment.Load(l.file(settings))
	l.must(err)
	plan, err := experiment.NewPlan(config)
	l.must(err)
	return plan
}

func (l *lab) try(ctx context.Context, plan *experiment.Plan, a experiment.Attempter) (experiment.Summary, error) {
	run, err := experiment.Open(ctx, plan, l.out, experiment.Options{Attempter: a})
	if err != nil {
		return experiment.Summary{}, err
	}
	defer run.Close()
	return run.Collect(ctx)
}

func (l *lab) run(ctx context.Context, settings string) experiment.Summary {
	l.Helper()
	c := l.connect()
	defer c.Close()
	summary, err := l.try(ctx, l.plan(settings), c)
	l.must(err)
	return summary
}

// rows describes each row as "stop list+unsettled".
func (l *lab) rows() string {
	l.Helper()
	contents, err := ledger.Read(l.out)
	l.must(err)
	var rows []string
	for _, r := range contents.Rows {
		rows = append(rows, fmt.Sprintf("%s %.2f+%.2f", r.Stop, r.Cost.List.Or(usd(0)).Dollars(), r.Cost.Unsettled.Dollars()))
	}
	return strings.Join(rows, ", ")
}

func (l *lab) wantRows(want string) {
	l.Helper()
	if got := l.rows(); got != want {
		l.Errorf("the rows are %q, want %q", got, want)
	}
}

// A spender is a stand-in for the loop that needs no sandbox and calls no server.
type spender struct {
	steps      int
	before     func(ctx context.Context, step int) // each call
	trajectory []byte
	gradings   []agent.Grading
	billed     atomic.Int64 // cents
}

func (s *spender) Attempt(ctx context.Context, job experiment.Job, meter spend.Meter) (experiment.Result, error) {
	caller := agent.Caller{Client: s, Model: job.Model.Model, Prices: job.Prices, Meter: meter}
	row := schema.Row{Stop: schema.StopPassed, Passed: true, Usage: schema.Sum[schema.Usage]()}
	for step := 1; step <= s.steps; step++ {
		if s.before != nil {
			s.before(ctx, step)
		}
		reply, calls, err := caller.Call(ctx, agent.Request{})
		if err != nil {
			return experiment.Result{}, err
		}
		calls[0].Step = step
		row.Calls, row.Usage, row.Steps = append(row.Calls, calls...), schema.Sum(row.Usage, reply.Usage), schema.Some(step)
	}
	return experiment.Result{Row: row, Trajectory: s.trajectory, Gradings: s.gradings}, nil
}

func (s *spender) Complete(context.Context, agent.Request) (agent.Response, error) {
	s.billed.Add(1)
	return agent.Response{Usage: schema.Some(schema.Usage{Output: 1})}, nil
}

func wantError(tb testing.TB, err error, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			tb.Errorf("got %v, want an error with %q", err, part)
		}
	}
}
