// Package pilottest gives tests a small calibration that runs the real repair
// loop, wall and ledger in milliseconds, on any system. Only the sandbox is
// hollow: a submission passes once the task's reference solution has been sent.
package pilottest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/scripted"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/calibration"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

const planFile = `experiment = "experiment.toml"
[panel]
anchor = "large"
floor = ["small"]
candidates = ["small", "large"]
[admission]
attempts = 0
[permissive]
proposal = 2
check = 1
floor = 3
[budget]
bands = [0.5, 1]
[confirmation]
attempts = 2
[scoring]
replicates = 2
extend_to = 0
permissive = true
resamples = 200
`

const experimentFile = `tasks = ["tasks/*"]
prices = "prices.json"
max_usd = 100
models = [
  { provider = "scripted", model = "small", skill = 0.4, context_limit = 100000, verbosity = 0.2 },
  { provider = "scripted", model = "large", skill = 1.0, context_limit = 100000, verbosity = 0.2 },
  { provider = "scripted", model = "other", skill = 1.0, context_limit = 100000, verbosity = 0.4 },
]
`

const prices = `{"version": 1, "date": "2026-01-01", "models": {
"small": {"input": 1, "output": 5, "cache_read": 0.1},
"large": {"input": 5, "output": 25, "cache_read": 0.5},
"other": {"input": 5, "output": 25, "cache_read": 0.5}}}`

// Suite is a folder with plan.toml, experiment.toml, prices.json and tasks.
type Suite struct {
	TB  testing.TB
	Dir string

	// Broken is what the pre-flight check reports.
	Broken map[string]string
}

// New writes a suite of that many tasks, two to a category.
func New(tb testing.TB, tasks int) *Suite {
	files := fstest.MapFS{}
	add := func(name, text string) { files[name] = &fstest.MapFile{Data: []byte(text)} }
	add("plan.toml", planFile)
	add("experiment.toml", experimentFile)
	add("prices.json", prices)
	for i := range tasks {
		dir := fmt.Sprintf("tasks/t%d/", i)
		add(dir+"task.toml", fmt.Sprintf("[metadata]\ncategory = \"kind%d\"\n", i/2))
		add(dir+"instruction.md", "Make the file named done.\n")
		add(dir+"environment/Dockerfile", "FROM host\nWORKDIR /app\n")
		add(dir+"solution/solve.sh", "touch done\n")
		add(dir+"tests/test.sh", "if [ -e /app/done ]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n")
	}
	s := &Suite{TB: tb, Dir: tb.TempDir()}
	s.Must(os.CopyFS(s.Dir, files))
	return s
}

// Must ends the test on an error.
func (s *Suite) Must(err error) {
	s.TB.Helper()
	if err != nil {
		s.TB.Fatal(err)
	}
}

// Path returns the path of a slash-separated name in the suite's folder.
func (s *Suite) Path(name string) string { return filepath.Join(s.Dir, filepath.FromSlash(name)) }

// Read returns the text of a file in the suite's folder.
func (s *Suite) Read(name string) string {
	s.TB.Helper()
	data, err := os.ReadFile(s.Path(name))
	s.Must(err)
	return string(data)
}

// Write replaces a file in the suite's folder.
func (s *Suite) Write(name, text string) {
	s.TB.Helper()
	s.Must(os.WriteFile(s.Path(name), []byte(text), 0o600))
}

// Edit replaces each occurrence of a text that the file must hold.
func (s *Suite) Edit(name, from, to string) {
	s.TB.Helper()
	text := s.Read(name)
	if !strings.Contains(text, from) {
		s.TB.Fatalf("%s does not hold %q", name, from)
	}
	s.Write(name, strings.ReplaceAll(text, from, to))
}

// Run calibrates into a subfolder of the suite's.
func (s *Suite) Run(ctx context.Context, out string, progress func(experiment.Summary)) (calibration.Outcome, error) {
	config, err := calibration.Load(s.Path("plan.toml"))
	if err != nil {
		return calibration.Outcome{}, err
	}
	plan, err := config.Prepare()
	if err != nil {
		return calibration.Outcome{}, err
	}
	opts := experiment.Options{Attempter: attempter{plan, s.Broken}, Progress: progress}
	return calibration.Run(ctx, config, plan, s.Path(out), calibration.Options{Options: opts})
}

type attempter struct {
	plan   *experiment.Plan
	broken map[string]string
}

func (a attempter) Prepare(context.Context, experiment.Preparation) (map[string]string, error) {
	return a.broken, nil
}

func (a attempter) Attempt(ctx context.Context, job experiment.Job, meter spend.Meter) (experiment.Result, error) {
	model := scripted.Model{Name: job.Model.Model.Name}
	if err := json.Unmarshal(job.Model.Model.Sampling, &model); err != nil {
		return experiment.Result{}, err
	}
	attempt := agent.Attempt{
		ID: job.ID, Replicate: job.Replicate, Seed: job.Seed, Limits: job.Limits,
		Caller: agent.Caller{Client: model, Model: job.Model.Model, Prices: job.Prices, Meter: meter},
	}
	for _, t := range a.plan.Tasks {
		if t.Name == job.Task.Name {
			Hollow(&attempt, t)
		}
	}
	result, err := agent.Run(ctx, attempt)
	return experiment.Result{Row: result.Row, Trajectory: result.Trajectory}, err
}

// Hollow gives an attempt its task, with a hollow sandbox and its verifier.
func Hollow(a *agent.Attempt, t *task.Task) {
	reference, _ := t.Reference()
	command, _ := t.Command(reference) // a suite's tasks all have one
	box := &hollow{solution: command}
	a.Task, a.Sandbox, a.Verifier = t, box, box
}

type hollow struct {
	solution string
	solved   bool
}

func (h *hollow) Exec(_ context.Context, c sandbox.Command) (sandbox.Result, error) {
	h.solved = h.solved || strings.Contains(strings.Join(c.Args, " "), h.solution)
	return sandbox.Result{}, nil
}

func (h *hollow) Verify(context.Context, verifier.Submission) (verifier.Verdict, error) {
	return verifier.Verdict{Passed: h.solved, Feedback: verifier.Unsatisfied}, nil
}

func (*hollow) CopyIn(context.Context, string, io.Reader) error  { return errors.ErrUnsupported }
func (*hollow) CopyOut(context.Context, string, io.Writer) error { return errors.ErrUnsupported }
func (*hollow) Close(context.Context) error                      { return nil }
