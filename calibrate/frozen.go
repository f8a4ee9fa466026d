package calibrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/internal/jsonfile"
	"github.com/assay-eval/assay/internal/textfile"
	"github.com/assay-eval/assay/internal/versioned"
	"github.com/assay-eval/assay/schema"
)

const (
	frozenVersion = 1
	maxFrozenSize = 64 << 20
)

// ErrEdited is matched by the error for a stored [Frozen] whose values were changed.
var ErrEdited = errors.New("the calibration was changed after it was frozen")

// Frozen is what a calibration freezes: the suite, and for each task the limits
// to run under and the charges to score with. Stored keys, and the fields that hold
// them, call it "policy"; everywhere else a policy is a model and its set-up.
type Frozen struct {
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
	Tasks       []FrozenTask `json:"tasks"`       // by name

	// Unknown holds the stored fields that this version does not know.
	Unknown json.RawMessage `json:"-"`
}

// FrozenTask is what a calibration froze for one task.
type FrozenTask struct {
	Task        schema.Task        `json:"task"`
	Limits      schema.Limits      `json:"limits"`
	Calibration schema.Calibration `json:"calibration"`
}

// LoadFrozen reads a frozen calibration file of up to 64 MiB, and refuses one whose
// values were changed after it was written.
func LoadFrozen(path string) (*Frozen, error) {
	data, err := textfile.Read(path, maxFrozenSize)
	if err != nil {
		return nil, err
	}
	var p Frozen
	if err := jsonfile.Decode(path, data, &p); err != nil {
		return nil, err
	}
	return &p, nil
}

// Task returns the terms of the named task, and whether it is in the suite.
// Its Calibration names this calibration, ready to be put on a row.
func (p *Frozen) Task(name string) (FrozenTask, bool) {
	t, ok := p.stamped()[name]
	return t, ok
}

// stamped returns the tasks by name, with the calibration's provenance on each.
func (p *Frozen) stamped() map[string]FrozenTask {
	id := p.ID().String()
	tasks := make(map[string]FrozenTask, len(p.Tasks))
	for _, t := range p.Tasks {
		t.Calibration.Policy, t.Calibration.Plan = id, p.Plan
		t.Calibration.Sheet, t.Calibration.Anchors = p.Sheet.String(), slices.Clone(p.Anchors)
		tasks[t.Task.Name] = t
	}
	return tasks
}

// frozenFields is Frozen without its methods.
type frozenFields Frozen

type storedFrozen struct {
	Version int       `json:"version"`
	ID      schema.ID `json:"id,omitzero"`
	frozenFields
}

// ID identifies the calibration by its values. It is zero if they cannot be encoded.
func (p *Frozen) ID() schema.ID {
	data, err := versioned.Marshal(storedFrozen{Version: frozenVersion, frozenFields: frozenFields(*p)}, p.Unknown)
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

// MarshalJSON writes the calibration with its format's version and its ID.
func (p *Frozen) MarshalJSON() ([]byte, error) {
	return versioned.Marshal(storedFrozen{frozenVersion, p.ID(), frozenFields(*p)}, p.Unknown)
}

// UnmarshalJSON reads a frozen calibration, and checks it against its ID.
func (p *Frozen) UnmarshalJSON(data []byte) error {
	var stored storedFrozen
	unknown, err := versioned.Unmarshal(data, &stored)
	if err := versioned.CheckVersion("frozen calibration", stored.Version, frozenVersion, err); err != nil {
		return err
	}
	if stored.ID.IsZero() {
		return errors.New(`this is not a frozen calibration: it has no "id"; use the policy.json that "assay calibrate" writes`)
	}
	*p = Frozen(stored.frozenFields)
	p.Unknown = unknown
	if p.ID() != stored.ID {
		return fmt.Errorf("%w: its values do not match its id; restore the file, or calibrate again", ErrEdited)
	}
	return nil
}
