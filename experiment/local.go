package experiment

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/proxy"
	"github.com/assay-eval/assay/agent/scripted"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

// Local runs attempts on this machine, through [agent.Run]. Keys come from this
// process's environment. Do not change or copy it once it is in use.
type Local struct {
	Backends

	// Tasks returns the package of a job's task. One with another digest is refused.
	Tasks func(context.Context, schema.Task) (*task.Task, error)

	Dir    string       // where the relative paths of images start
	Logger *slog.Logger // nil means silence

	mu        sync.Mutex
	providers map[string]sandbox.Provider
	rooms     map[string]*room // by kind, as providers are
	clients   map[string]agent.ModelClient
	slots     sync.Map // of semaphores, by provider
	programs  sync.Map
	warned    sync.Map
}

// Attempt implements [Attempter].
func (l *Local) Attempt(ctx context.Context, job Job, meter spend.Meter) (Result, error) {
	attempt, boxes, err := l.assemble(ctx, job, meter)
	if err != nil {
		return Result{}, err
	}
	leave, err := l.enterRoom(ctx, job.Sandbox.Kind)
	if err != nil {
		return Result{}, err
	}
	defer leave()
	started := time.Now().UTC()
	if attempt.Sandbox, err = boxes.Start(ctx, attempt.Task); err != nil {
		if ctx.Err() != nil {
			return Result{}, context.Cause(ctx)
		}
		row := metered(schema.Row{Stop: schema.StopSandboxFault, Detail: err.Error(), Started: started, Finished: time.Now().UTC()}, nil)
		return Result{Row: row}, err
	}
	attempt.Check = l.runnableCheck(job, attempt.Sandbox)
	defer func() {
		if err := attempt.Sandbox.Close(context.WithoutCancel(ctx)); err != nil {
			l.log().Warn("a sandbox was not removed; the next start will try again", "code", "cleanup_failed", "task", job.Task.Name, "error", err)
		}
	}()
	result, err := agent.Run(ctx, attempt)
	l.describe(ctx, &result.Row, attempt.Sandbox, boxes.Spec(attempt.Task).Limits, boxes.RulesFor(attempt.Task))
	return Result{Row: result.Row, Trajectory: result.Trajectory, Diff: result.Diff, Artifacts: result.Artifacts, Gradings: result.Gradings}, err
}

// assemble makes all of an attempt but its sandbox.
func (l *Local) assemble(ctx context.Context, job Job, meter spend.Meter) (a agent.Attempt, boxes verifier.Sandboxes, err error) {
	a = agent.Attempt{
		ID: job.ID, Replicate: job.Replicate, Seed: job.Seed, Scaffold: job.Scaffold, Limits: job.Limits,
		StepDiffs: job.StepDiffs, KeepArtifacts: job.KeepArtifacts, Secrets: job.secrets(),
	}
	if l.Tasks == nil {
		return a, boxes, errors.New("the attempter has no Tasks")
	}
	if a.Task, err = l.Tasks(ctx, job.Task); err != nil {
		return a, boxes, err
	}
	if a.Task.Digest != job.Task.Digest { // a worker has only the package's files
		if a.Task, err = a.Task.With(job.Sandbox.variables()); err != nil {
			return a, boxes, err
		}
	}
	if a.Task.Digest != job.Task.Digest {
		return a, boxes, fmt.Errorf("task %q has the digest %s here, and the job asks for %s", job.Task.Name, a.Task.Digest.Short(), job.Task.Digest.Short())
	}
	if boxes, err = l.sandboxes(ctx, job.Sandbox, job.Run); err != nil {
		return a, boxes, err
	}
	if a.Verifier, err = l.grader(job, boxes, meter); err != nil {
		return a, boxes, err
	}
	if a.Agent, err = l.agent(job.Agent, job.Model); err != nil {
		return a, boxes, err
	}
	if mounter, ok := a.Agent.(agent.Mounter); ok {
		boxes.Mounts = mounter.Mounts()
	}
	if job.Agent.isProgram() {
		// The proxy is its one way out, whatever the task asks for.
		a.Caller, boxes.Network = l.clientless(job, job.Model, meter), false
		return a, boxes, nil
	}
	a.Caller, err = l.caller(job, job.Model, meter)
	return a, boxes, err
}

// grader returns the verifier of a job.
func (l *Local) grader(job Job, boxes verifier.Sandboxes, meter spend.Meter) (verifier.Verifier, error) {
	if job.Verifier != nil {
		return l.verifier(job.Verifier)
	}
	opts := verifier.Options{Sandboxes: boxes}
	if job.Judge != nil {
		caller, err := l.caller(job, *job.Judge, judgeMeter(meter))
		if err != nil {
			return nil, err
		}
		key, err := readKey(job.Judge.APIKeyEnv)
		if err != nil {
			return nil, err
		}
		opts.Judge, opts.Proxy = modelJudge{caller}, proxy.ForTests(proxy.Options{
			Model: caller.Model, Endpoint: agent.Endpoint{BaseURL: job.Judge.BaseURL, APIKey: key},
			Prices: caller.Prices, Meter: caller.Meter, Retry: caller.Retry, Logger: caller.Logger,
		})
	}
	return verifier.New(opts), nil
}

// agent is [Backends.agent], but finds each program once.
func (l *Local) agent(other *OtherAgent, access Access) (agent.Agent, error) {
	if !other.isProgram() {
		return l.Backends.agent(other, access)
	}
	key := fmt.Sprint(*other.Program, other.Identity, access.BaseURL, access.APIKeyEnv)
	find, _ := l.programs.LoadOrStore(key, sync.OnceValues(func() (agent.Agent, error) { return l.Backends.agent(other, access) }))
	found, err := find.(func() (agent.Agent, error))()
	if err != nil {
		l.programs.Delete(key) // a worker may outlive the fault
	}
	return found, err
}

func (l *Local) log() *slog.Logger { return cmp.Or(l.Logger, slog.New(slog.DiscardHandler)) }

func (l *Local) caller(job Job, access Access, meter spend.Meter) (agent.Caller, error) {
	caller := l.clientless(job, access, meter)
	client, err := l.client(access)
	caller.Client = client
	return caller, err
}

func (l *Local) clientless(job Job, access Access, meter spend.Meter) agent.Caller {
	return agent.Caller{Model: access.Model, Prices: job.Prices, Meter: l.throttled(access, meter), Retry: job.Retry, Logger: l.log()}
}

// client returns one client for each model, so that its connections are reused.
func (l *Local) client(access Access) (agent.ModelClient, error) {
	if access.Model.API == scriptedProvider {
		standIn := scripted.Model{Name: access.Model.Name}
		err := json.Unmarshal(access.Model.Sampling, &standIn)
		return standIn, err
	}
	name, err := json.Marshal(access)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if client, ok := l.clients[string(name)]; ok {
		return client, nil
	}
	adapter, err := l.adapter(access.Model.API)
	if err != nil {
		return nil, err
	}
	key, err := readKey(access.APIKeyEnv)
	if err != nil {
		return nil, err
	}
	client, err := adapter(access.Model, agent.Endpoint{BaseURL: access.BaseURL, APIKey: key})
	if err != nil {
		return nil, err
	}
	if l.clients == nil {
		l.clients = map[string]agent.ModelClient{}
	}
	l.clients[string(name)] = client
	return client, nil
}

func (l *Local) sandboxes(ctx context.Context, c SandboxConfig, run string) (verifier.Sandboxes, error) {
	boxes := verifier.Sandboxes{Images: c.Sources(l.Dir), Network: c.Network, Pids: c.Pids, StrictLimits: c.StrictLimits, Run: run}
	boxes.Rules = cmp.Or(c.Rules, schema.RulesIsolated)
	if l.Sandboxes == nil {
		return boxes, errors.New("the program has no sandbox back end: set Backends.Sandboxes")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.providers[c.Kind] == nil {
		provider, err := l.Sandboxes(ctx, c.Kind)
		if err != nil {
			return boxes, err
		}
		if l.providers == nil {
			l.providers, l.rooms = map[string]sandbox.Provider{}, map[string]*room{}
		}
		l.providers[c.Kind], l.rooms[c.Kind] = provider, newRoom(provider)
	}
	boxes.Provider = l.providers[c.Kind]
	return boxes, nil
}

// describe records what the sandbox really was.
func (l *Local) describe(ctx context.Context, row *schema.Row, box sandbox.Sandbox, asked sandbox.Limits, rules schema.Rules) {
	describer, ok := box.(sandbox.Describer)
	if !ok {
		return
	}
	info := describer.Describe()
	got := info.Enforced
	if rules == schema.RulesConnected && !info.SharesNetwork {
		rules = schema.RulesIsolated // all that this back end can do
	}
	row.Sandbox = &schema.Sandbox{
		Kind: info.Kind, Network: info.Network, AllowedHosts: info.AllowedHosts, Rules: rules,
		MemoryMB: got.MemoryMB, Pids: got.Pids, CPUs: got.CPUs, StorageMB: got.StorageMB,
	}
	l.warnOfSharedPorts(ctx, box, info)
	row.Task.Image, _ = schema.ParseID(info.ImageDigest) // one that is not a digest is unknown
	if asked.MemoryMB > 0 && got.MemoryMB == 0 || asked.Pids > 0 && got.Pids == 0 || asked.CPUs > 0 && got.CPUs == 0 || asked.StorageMB > got.StorageMB {
		if _, given := l.warned.LoadOrStore(info.Kind, true); !given {
			l.log().Warn("this host does not grant every memory, process, CPU and storage limit that the tasks ask for; each row records what was enforced", "code", "limits_unenforced")
		}
	}
}
