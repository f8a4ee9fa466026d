package experiment

import (
	"context"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

// An Attempter runs one attempt. [Local] is the usual one; another can put a
// different agent, or a different machine, behind the same wall and ledger. It
// is safe for concurrent use.
type Attempter interface {
	// Attempt reserves through the meter before it spends anything: call by call,
	// or Job.Worst at once where the calls are made out of the meter's reach. A
	// reservation that it leaves unsettled is charged in full.
	//
	// A fault is best reported as the row's Stop. After an error with no Stop, the
	// run makes an excluded row from what the meter saw.
	Attempt(ctx context.Context, job Job, meter agent.Meter) (Result, error)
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
	Plan  *Plan
	Run   string // the label of the run's sandboxes
	Cache string // a folder in which to keep evidence between resumes
}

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

	// Prices lists the job's model and judge.
	Prices *pricing.Sheet `json:"prices"`

	// Worst is the most that the attempt can cost, unless calls fail after they
	// were billed. It is missing when no limit bounds the attempt.
	Worst schema.Opt[schema.USD] `json:"worst,omitzero"`
}

// Access says which model to call and where. Its API is the provider's name in
// an experiment file.
type Access struct {
	Model     schema.Model `json:"model"`
	BaseURL   string       `json:"base_url,omitzero"`
	APIKeyEnv string       `json:"api_key_env,omitzero"` // the variable that holds the key
}

// Result is what came of a [Job].
type Result struct {
	// Row holds what was observed. The run adds which cell it belongs to, its
	// identities, its list price and its provenance.
	Row schema.Row `json:"row"`

	Trajectory []byte `json:"trajectory,omitempty"` // JSON, in the ATIF format
	Diff       []byte `json:"diff,omitempty"`
}
