package experiment

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
)

const (
	defaultReplicates  = 1
	defaultWorkers     = 4
	defaultReruns      = 2
	defaultSubmissions = 3
	defaultSteps       = 100

	maxWorkers = 10_000
	maxCells   = 2_000_000
)

// Plan is an experiment whose files have been read and checked. It needs no key
// or sandbox, and its fields are for reading only.
type Plan struct {
	Tasks    []*task.Task
	Skipped  []schema.Skip // the tasks that cannot run, by name
	Policies []*Policy
	Sheet    *pricing.Sheet
	Protocol schema.Protocol
	Mode     Mode
	MaxUSD   schema.Opt[schema.USD]

	Warnings      []string // the texts of CodedWarnings
	CodedWarnings schema.Warnings

	config       Config
	choseRules   bool // or else a folder keeps its own
	reruns       int
	limits       schema.Limits
	retry        agent.Retry
	tasks        map[string]*task.Task
	terms        map[string]Cell // each task's cell, with no policy or replicate
	policies     map[string]*Policy
	judge        *Access
	judgeListing pricing.Listing
	sheetGateway string
	listings     map[string]pricing.Listing
	live         router // in live mode; it has no meter, so it is never run
}

// NewPlan reads the tasks, sheet and other files that the experiment names. Its
// error lists every fault that it found, each with its key.
func NewPlan(c Config) (*Plan, error) {
	c.Replicates, c.Workers = cmp.Or(c.Replicates, defaultReplicates), cmp.Or(c.Workers, defaultWorkers)
	choseRules := c.Sandbox.Rules != ""
	c.Sandbox.Rules = cmp.Or(c.Sandbox.Rules, schema.RulesConnected)
	p := &Plan{
		choseRules: choseRules, config: c, Mode: cmp.Or(c.Collect.Mode, Grid), reruns: or(c.Reruns, defaultReruns),
		tasks: map[string]*task.Task{}, terms: map[string]Cell{}, policies: map[string]*Policy{},
	}
	f := &faults{file: c.File}
	p.checkSettings(f)
	p.loadSheet(f)
	p.loadTasks(f)
	p.addPolicies(f)
	if err := f.err(); err != nil {
		return nil, err
	}
	if c.Policy != "" {
		p.freeze(f)
	}
	p.limitSubmissions()
	p.checkWhole(f)
	if err := f.err(); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Plan) warn(code schema.WarningCode, format string, args ...any) {
	w := schema.Warningf(code, format, args...)
	p.Warnings, p.CodedWarnings = append(p.Warnings, w.Text), append(p.CodedWarnings, w)
}

func (p *Plan) checkSettings(f *faults) {
	c := &p.config
	f.check(c.Replicates > 0 && c.Replicates <= maxCells, "replicates", "it must be from 1 to %d", maxCells)
	f.check(c.Workers > 0 && c.Workers <= maxWorkers, "workers", "it must be from 1 to %d", maxWorkers)
	f.check(p.reruns >= 0, "reruns", "it cannot be negative")
	p.MaxUSD = f.dollars("max_usd", c.MaxUSD)
	p.limits = schema.Limits{
		Submissions: or(c.Limits.Submissions, defaultSubmissions), Steps: or(c.Limits.Steps, defaultSteps),
		USD: f.dollars("limits.usd", c.Limits.USD),
	}
	f.check(p.limits.Submissions > 0, "limits.submissions", "it must be at least 1")
	f.check(p.limits.Steps > 0, "limits.steps", "it must be at least 1")
	f.check(p.limits.USD != schema.Some(schema.USD{}), "limits.usd", "it must be above zero: leave it out for no limit")
	f.check(c.Policy == "" || c.Limits == LimitsConfig{}, "limits", "a frozen policy sets the limits: remove this table")
	if c.Verifier != nil {
		f.add("Verifier", c.Verifier.Validate())
	}
	f.add("sandbox.rules", c.Sandbox.Rules.Validate())
	f.check(c.Sandbox.Pids >= 0, "sandbox.pids", "it cannot be negative")
	f.check(c.Retry.Tries >= 0, "retry.tries", "it cannot be negative")
	p.retry = agent.Retry{
		Tries: c.Retry.Tries, Backoff: f.duration("retry.backoff", c.Retry.Backoff),
		Silence: f.duration("retry.silence", c.Retry.Silence), Timeout: f.duration("retry.timeout", c.Retry.Timeout),
	}

	var err error
	p.Protocol, err = schema.ParseProtocol(cmp.Or(c.Protocol, schema.RepairLoop().Name))
	f.add("protocol", err)
	f.check(p.Protocol.Fault != schema.Fatal, "protocol", "under %q one fault would spoil the run for good: use another here, and score with it afterwards", c.Protocol)

	f.check(slices.Contains([]Mode{Grid, Race, Ladder, Adaptive, Live}, p.Mode), "collect.mode", `use "grid", "race", "ladder", "adaptive" or "live", not %q`, p.Mode)
	f.check(c.Collect.Full >= 0 && c.Collect.Full <= 1, "collect.full", "it must be a share from 0 to 1")
	f.check(c.Collect.Full == 0 || p.Mode == Ladder || p.Mode == Adaptive, "collect.full", `it needs mode = "ladder" or "adaptive"`)
	f.check(slices.Contains([]Tail{"", AnyFailed, AllFailed, Disputed}, c.Collect.Tail), "collect.tail", `use "any-failed", "all-failed" or "disputed", not %q`, c.Collect.Tail)
	f.check(c.Collect.Tail == "" || p.Mode == Adaptive, "collect.tail", `it needs mode = "adaptive"`)
	f.check((c.Collect.Strategy != "") == (p.Mode == Live), "collect.strategy", `it goes with mode = "live", and that mode needs it`)
	f.check(c.Collect.Embedder == nil || p.Mode == Live, "collect.embedder", `it needs mode = "live"`)
	p.checkRace(f)
}

func (p *Plan) loadSheet(f *faults) {
	if p.config.Prices == "" {
		f.check(false, "prices", "it is missing: name a price sheet, in which a free model has rates of 0")
		return
	}
	sheet, err := pricing.Load(p.config.path(p.config.Prices))
	if f.add("prices", err); err == nil {
		contents := sheet.Contents()
		p.Sheet, p.sheetGateway, p.listings = sheet, contents.Gateway, contents.Models
	}
}

// literal keeps the name of the experiment's folder from being read as a pattern.
var literal = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

// TaskPatterns returns Tasks as patterns for [task.Find], each starting at Dir.
func (c Config) TaskPatterns() []string {
	var patterns []string
	for _, pattern := range c.Tasks {
		if strings.ContainsAny(pattern, "[*?") && !filepath.IsAbs(pattern) {
			patterns = append(patterns, filepath.Join(literal.Replace(c.Dir), pattern))
		} else {
			patterns = append(patterns, c.path(pattern))
		}
	}
	return patterns
}

func (p *Plan) loadTasks(f *faults) {
	patterns := p.config.TaskPatterns()
	if len(patterns) == 0 {
		f.check(false, "tasks", `it is missing: list task packages, such as ["tasks/*"]`)
		return
	}
	p.Tasks = p.loadSuite(patterns, f)
	for _, t := range p.Tasks {
		p.tasks[t.Name], p.terms[t.Name] = t, Cell{Task: t.Name, Limits: p.limits}
		p.Warnings, p.CodedWarnings = append(p.Warnings, t.Warnings...), append(p.CodedWarnings, t.CodedWarnings...)
	}
}

// freeze takes the suite and each task's terms from the frozen policy.
func (p *Plan) freeze(f *faults) {
	frozen, err := calibrate.LoadFrozen(p.config.path(p.config.Policy))
	if f.add("policy", err); err != nil {
		return
	}
	f.check(frozen.Sheet.IsZero() || frozen.Sheet == p.Sheet.Digest(), "prices",
		"the policy was frozen under sheet %s, and this is sheet %s: use that one, or calibrate again", frozen.Sheet.Short(), p.Sheet.Digest().Short())
	p.Tasks = slices.DeleteFunc(p.Tasks, func(t *task.Task) bool {
		terms, ok := frozen.Task(t.Name)
		if !ok {
			p.warn("task_not_calibrated", "task %q is not in the frozen policy, and is left out", t.Name)
			delete(p.tasks, t.Name)
			delete(p.terms, t.Name)
			return true
		}
		f.check(terms.Task.Digest.IsZero() || terms.Task.Digest == t.Digest, "policy", "task %q has changed since it was calibrated", t.Name)
		p.terms[t.Name] = Cell{Task: t.Name, Limits: terms.Limits, Pressure: terms.Task.Pressure, Calibration: &terms.Calibration}
		return false
	})
	f.check(len(p.Tasks) > 0, "policy", "it holds none of the experiment's tasks")
}

// checkWhole finds what is wrong only with the parts together.
func (p *Plan) checkWhole(f *faults) {
	var cells int64
	for _, policy := range p.Policies {
		cells += int64(len(p.Tasks)) * int64(policy.replicates)
	}
	f.check(cells <= maxCells, "replicates", "the experiment has %d cells, and the limit is %d", cells, maxCells)
	for _, t := range p.Tasks {
		f.check(p.judge != nil || !t.Rubric.Judged() || p.config.Verifier != nil, "judge", "task %q has a model-judged criterion: add a [judge] table", t.Name)
	}
	if p.Mode == Adaptive {
		p.chooseFrontier(f)
	}
	if p.Mode == Live {
		var err error
		p.live, err = p.router(nil)
		f.add("collect", err)
	}
	if f.err() == nil {
		p.checkLadderCanStart()
	}
	paid := func(policy *Policy) bool { return policy.entitlement() == schema.BillingPaid }
	if !p.MaxUSD.OK() && (p.judge != nil || slices.ContainsFunc(p.Policies, paid)) {
		p.warn("no_spend_wall", "the experiment sets no max_usd, so nothing limits what the whole run spends")
	}
}

// Cells returns the full grid: every replicate of every policy on every task.
func (p *Plan) Cells() []Cell {
	cells := make([]Cell, 0, len(p.Tasks)*len(p.Policies))
	for _, t := range p.Tasks {
		for _, policy := range p.Policies {
			cells = policy.appendCells(cells, p.terms[t.Name])
		}
	}
	return cells
}

func (p *Plan) task(_ context.Context, want schema.Task) (*task.Task, error) {
	if t := p.tasks[want.Name]; t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("the experiment has no task %q", want.Name)
}

// job describes an attempt at the cell, all but its place in a run.
func (p *Plan) job(cell Cell) Job {
	c, policy, t := &p.config, p.policies[cell.Policy], p.tasks[cell.Task]
	job := Job{
		Task: p.record(t), Replicate: cell.Replicate, Seed: c.Seed + cell.tried, Limits: cell.Limits,
		Model: policy.access, Scaffold: policy.scaffold, Sandbox: c.Sandbox, StepDiffs: c.StepDiffs, KeepArtifacts: c.KeepArtifacts,
		Agent: policy.other, Verifier: c.Verifier, Retry: p.retry, Prices: policy.prices, Worst: p.worst(cell),
	}
	if !c.Ungraded {
		job.Check = p.check(cell.Task)
		job.OwnCheck = job.Check != "" && c.Check == nil
	}
	if isJudged(t) {
		job.Judge = p.judge
	}
	if t.CallsModel() {
		job.Prices = p.Sheet // the tests choose their model
	}
	return job
}
