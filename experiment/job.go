package experiment

import (
	"context"
	"errors"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

// An Attempter runs one attempt. [Local] is the usual one; another can put a
// different agent, or a different machine, behind the same wall and ledger. It
// is safe for concurrent use.
type Attempter interface {
	// Attempt reserves through the meter before it spends anything: call by call,
	// or in lump sums, such as Job.Worst, where the calls are made out of the
	// meter's reach. A lump sum is settled with a call that has no Step or Usage. A
	// reservation that is left unsettled is charged in full. What the row reports
	// beyond all that is counted afterwards, as its Cost.Unreserved.
	//
	// A fault is best reported as the row's Stop. After an error with no Stop, the
	// run makes an excluded row from what the meter saw.
	Attempt(ctx context.Context, job Job, meter spend.Meter) (Result, error)
}

// A Preparer is an [Attempter] that has work to do before anything is spent.
type Preparer interface {
	// Prepare checks that the plan can run, and removes the sandboxes that an
	// earlier process left under the run's label. It returns why each task that
	// must be left out is broken, by name.
	Prepare(context.Context, Preparation) (broken map[string]string, err error)
}

// Preparation is what a [Preparer] is given.
type Preparation struct {
	File  string // names the experiment in messages; it may be empty
	Tasks []*task.Task
	Run   string // the label of the run's sandboxes
	Cache string // a folder in which to keep evidence between resumes

	Needs Needs

	// Shared says that other work is under way with the same label, so that no
	// sandbox may be removed.
	Shared bool
}

// Needs is what a plan asks of a machine that runs its attempts. Like a [Job], it
// can be sent there as JSON.
type Needs struct {
	Models    []Access         `json:"models"`
	Agents    []*OtherAgent    `json:"agents,omitempty"` // of each model, and nil for a scaffold
	Verifier  *verifier.Custom `json:"verifier,omitzero"`
	Judge     *Access          `json:"judge,omitzero"`
	Sandbox   SandboxConfig    `json:"sandbox"`
	Preflight bool             `json:"preflight"` // grade each task before it is used
	Workers   int              `json:"workers"`   // attempts at a time, on all machines
}

// A Resumer is an [Attempter] whose attempts outlive the process that began them.
type Resumer interface {
	// Resume waits for an attempt that an earlier process left, and returns as
	// Attempt would have. It is called for all such attempts at once, before
	// Prepare. If the attempt cannot be found, its error matches [ErrLost].
	Resume(ctx context.Context, attempt Unfinished, meter spend.Meter) (Result, error)
}

// Unfinished is an attempt that has used its meter and has no row.
type Unfinished struct {
	ID, Run string // as in its [Job]
	Cache   string // as in the run's [Preparation]

	// Spent is what it has settled, and Unsettled the part of that for calls whose
	// usage never arrived.
	Spent, Unsettled schema.USD

	// Settle ends its latest reservation. It is nil if none is open.
	Settle spend.Settle
}

// ErrLost is matched by an [Attempter]'s error when the machine or process that
// ran the attempt is gone. The attempt is recorded as interrupted.
var ErrLost = errors.New("the attempt was lost")

// Job describes one attempt. It survives a round trip through JSON and holds no
// key and no path of the host, so it can be sent to another machine.
type Job struct {
	ID  string `json:"id"`  // of the row that it will become
	Run string `json:"run"` // the label for its sandboxes

	Task      schema.Task   `json:"task"`
	Replicate int           `json:"replicate"`
	Seed      uint64        `json:"seed,string"`
	Limits    schema.Limits `json:"limits"`

	Model     Access         `json:"model"`
	Judge     *Access        `json:"judge,omitzero"`
	Scaffold  agent.Scaffold `json:"scaffold"`
	Retry     agent.Retry    `json:"retry"`
	Sandbox   SandboxConfig  `json:"sandbox"`
	StepDiffs bool           `json:"step_diffs,omitzero"`

	// Agent, if set, works in place of Scaffold, and Verifier grades in place of the
	// task's own.
	Agent    *OtherAgent      `json:"agent,omitzero"`
	Verifier *verifier.Custom `json:"verifier,omitzero"`

	// Check is as in [agent.Attempt]. OwnCheck says that it is the task's own and not the
	// experiment's, so a sandbox that cannot run it may go without.
	Check    string `json:"check,omitzero"`
	OwnCheck bool   `json:"own_check,omitzero"`

	// KeepArtifacts asks for Result.Artifacts.
	KeepArtifacts bool `json:"keep_artifacts,omitzero"`

	// First says that the policy's other attempts wait for this one's first reply.
	// They start once a call or a lump sum is settled, or else when this one ends.
	First bool `json:"first,omitzero"`

	// Prices lists the job's model and judge, or for a program and for tests that
	// call a model, every model that they may call.
	Prices *pricing.Sheet `json:"prices"`

	// Worst is the most that the attempt can cost, unless calls fail after they
	// were billed. It is missing when no limit bounds the attempt.
	Worst schema.Opt[schema.USD] `json:"worst,omitzero"`
}

// Access says which model to call and where. Its API is the provider's name in
// an experiment file. In a [Job], its Resolved may be the name that the run pinned.
type Access struct {
	Model     schema.Model `json:"model"`
	BaseURL   string       `json:"base_url,omitzero"`
	APIKeyEnv string       `json:"api_key_env,omitzero"` // the variable that holds the key

	// Concurrency is the most calls at a time from one machine to this provider,
	// for all of its models together. Zero means no limit.
	Concurrency int `json:"concurrency,omitzero"`
}

// Result is what came of a [Job].
type Result struct {
	// Row holds what was observed. The run adds which cell it belongs to, its
	// identities, its list price and its provenance.
	Row schema.Row `json:"row"`

	// Judge names the model that answered as the judge, if the meter did not see.
	Judge string `json:"judge,omitzero"`

	Trajectory []byte `json:"trajectory,omitempty"` // JSON, in the ATIF format
	Diff       []byte `json:"diff,omitempty"`
	Artifacts  []byte `json:"artifacts,omitempty"` // a tar archive

	// Gradings are stored for people to read, and are never published.
	Gradings []agent.Grading `json:"gradings,omitempty"`
}
