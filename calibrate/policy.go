package calibrate

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/assay-eval/assay/internal/jsonfile"
	"github.com/assay-eval/assay/internal/textfile"
	"github.com/assay-eval/assay/internal/versioned"
	"github.com/assay-eval/assay/schema"
)

const (
	policyVersion = 1
	maxPolicySize = 64 << 20
)

// Policy is what a calibration freezes: the suite, and for each task the limits
// to run under and the charges to score with.
type Policy struct {
	Name  string    `json:"name,omitzero"`
	Plan  schema.ID `json:"plan"`
	Sheet schema.ID `json:"sheet,omitzero"` // the prices behind every amount; zero for recorded costs

	Anchors []string `json:"anchors"`           // the primary, then the others
	StandIn bool     `json:"stand_in,omitzero"` // scripted models set it

	// The declared basket has TasksPerCell tasks in each category and band.
	Categories   []string `json:"categories"`
	Bands        []string `json:"bands"`
	TasksPerCell int      `json:"tasks_per_cell"`

	Reliability float64      `json:"reliability"` // the solve rate that a recommendation needs
	Tasks       []PolicyTask `json:"tasks"`       // by name

	// Unknown holds the stored fields that this version does not know.
	Unknown json.RawMessage `json:"-"`
}

// PolicyTask is the frozen policy for one task.
type PolicyTask struct {
	Task        schema.Task        `json:"task"`
	Limits      schema.Limits      `json:"limits"`
	Calibration schema.Calibration `json:"calibration"`
}

// LoadPolicy reads a frozen policy file of up to 64 MiB, and refuses one whose
// values were changed after it was written.
func LoadPolicy(path string) (*Policy, error) {
	data, err := textfile.Read(path, maxPolicySize)
	if err != nil {
		return nil, err
	}
	var p Policy
	if err := jsonfile.Decode(path, data, &p); err != nil {
		return nil, err
	}
	return &p, nil
}

// Task returns the policy for the named task, and whether it is in the suite.
// Its Calibration names this policy, ready to be put on a row.
func (p *Policy) Task(name string) (PolicyTask, bool) {
	t, ok := p.stamped()[name]
	return t, ok
}

// stamped returns the tasks by name, with the policy's provenance on each.
func (p *Policy) stamped() map[string]PolicyTask {
	id := p.ID().String()
	tasks := make(map[string]PolicyTask, len(p.Tasks))
	for _, t := range p.Tasks {
		t.Calibration.Policy, t.Calibration.Plan = id, p.Plan
		t.Calibration.Sheet, t.Calibration.Anchors = p.Sheet.String(), slices.Clone(p.Anchors)
		tasks[t.Task.Name] = t
	}
	return tasks
}

// policyFields is Policy without its methods.
type policyFields Policy

type storedPolicy struct {
	Version int       `json:"version"`
	ID      schema.ID `json:"id,omitzero"`
	policyFields
}

// ID identifies the policy by its values. It is zero if they cannot be encoded.
func (p *Policy) ID() schema.ID {
	data, err := versioned.Marshal(storedPolicy{Version: policyVersion, policyFields: policyFields(*p)}, p.Unknown)
	// Sorted keys make the ID the same for a release that knows more fields.
	var tree any
	if err != nil || json.Unmarshal(data, &tree) != nil {
		return schema.ID{}
	}
	if data, err = json.Marshal(tree); err != nil {
		return schema.ID{}
	}
	return schema.Digest(data)
}

// MarshalJSON writes the policy with its format's version and its ID.
func (p *Policy) MarshalJSON() ([]byte, error) {
	return versioned.Marshal(storedPolicy{policyVersion, p.ID(), policyFields(*p)}, p.Unknown)
}

// UnmarshalJSON reads a policy, and checks it against its ID.
func (p *Policy) UnmarshalJSON(data []byte) error {
	var stored storedPolicy
	unknown, err := versioned.Unmarshal(data, &stored)
	if err := versioned.CheckVersion("frozen policy", stored.Version, policyVersion, err); err != nil {
		return err
	}
	if stored.ID.IsZero() {
		return errors.New(`this is not a frozen policy: it has no "id"; use the policy.json that "assay calibrate" writes`)
	}
	*p = Policy(stored.policyFields)
	p.Unknown = unknown
	if p.ID() != stored.ID {
		return errors.New("the policy was changed after it was frozen: its values do not match its id; restore the file, or calibrate again")
	}
	return nil
}
