package experiment

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-eval/assay/experiment/internal/stored"
	"github.com/assay-eval/assay/internal/textfile"
	"github.com/assay-eval/assay/internal/versioned"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
)

// SheetFile is the name of the copy of the price sheet in a run's folder.
const SheetFile = "sheet.json"

// The other files of a run's folder, beside its ledger.
const (
	manifestFile  = "run.json"
	spendFile     = "spend.jsonl"
	logFile       = "run.log"
	trajectoryDir = "trajectories"
	diffDir       = "diffs"
	gradingDir    = "gradings"
	artifactDir   = "artifacts"
	preflightDir  = "preflight"
)

const (
	manifestVersion = 1
	maxManifest     = 16 << 20
)

// manifest holds what a run's rows depend on and do not show.
type manifest struct {
	Version  int               `json:"version"`
	Run      string            `json:"run"`
	Policies []string          `json:"policies"` // as of the last start
	Judge    *schema.Model     `json:"judge,omitzero"`
	Network  bool              `json:"network,omitzero"`
	Images   map[string]string `json:"images,omitempty"`
	Rules    schema.Rules      `json:"rules,omitzero"` // a folder that has none began under the isolated ones

	// Skipped lists the tasks that the last start left out.
	Skipped []schema.Skip `json:"skipped,omitempty"`

	// Pins holds the name in each model's first reply, by the model's identity.
	Pins map[string]string `json:"pins,omitempty"`

	// Progress is that of the last collection, and up to a second behind it.
	Progress metrics.Progress `json:"progress,omitzero"`

	// Race is the last that was run here, and Racing says that no other mode has finished since.
	Race   *metrics.Race `json:"race,omitzero"`
	Racing bool          `json:"racing,omitzero"`

	unknown json.RawMessage
}

// readManifest returns the folder's manifest, or a new run's.
func readManifest(dir string) (manifest, error) {
	path := filepath.Join(dir, manifestFile)
	data, err := textfile.Read(path, maxManifest)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Join(dir, SheetFile)); err == nil {
			return manifest{}, fmt.Errorf("%s holds a %s and no %s, so it is not a run's folder: use a new one", dir, SheetFile, manifestFile)
		}
		return manifest{Version: manifestVersion, Run: newID(), Rules: schema.RulesConnected}, nil
	} else if err != nil {
		return manifest{}, err
	}
	var m manifest
	m.unknown, err = versioned.Unmarshal(data, &m)
	if err := versioned.CheckVersion("run manifest", m.Version, manifestVersion, err); err != nil {
		return manifest{}, fmt.Errorf("%s: %w", path, err)
	}
	if m.Run == "" {
		return manifest{}, fmt.Errorf(`%s: this is not an Assay run manifest: it has no "run"`, path)
	}
	m.Rules = cmp.Or(m.Rules, schema.RulesIsolated)
	return m, nil
}

// under returns the manifest with the plan's settings.
func (m manifest) under(plan *Plan) manifest {
	m.Policies, m.Judge, m.Network = nil, nil, plan.config.Sandbox.Network
	m.Images, m.Rules = plan.config.Sandbox.Images, plan.config.Sandbox.Rules
	for _, p := range plan.Policies {
		m.Policies = append(m.Policies, p.Name)
	}
	if plan.judge != nil {
		m.Judge = &plan.judge.Model
	}
	return m
}

// check says how the book's plan would change the meaning of its rows, or to refresh
// those rows sets them aside.
func (m manifest) check(b *book) error {
	if !b.anyObserved() {
		return nil
	}
	if err := b.checkSkipped(); err != nil {
		return err
	}
	for _, c := range m.differences(m.under(b.plan)) {
		if err := b.outdateUnder(c); err != nil {
			return err
		}
	}
	return m.checkReplaced(b)
}

// differences returns the conditions of attempts that the next manifest changes.
func (m manifest) differences(next manifest) []condition {
	found := []condition{{stored.Differences("sandbox.network", m.Network, next.Network), asksForNetwork}, changeOfRules(m.Rules, next.Rules)}
	for _, from := range slices.Sorted(maps.Keys(m.Images)) {
		changes := stored.Differences(fmt.Sprintf("sandbox.images.%q", from), m.Images[from], next.Images[from])
		found = append(found, condition{changes, func(t *task.Task) bool { return mayUseImage(t, from) }})
	}
	if m.Judge != nil {
		found = append(found, condition{stored.Differences("judge", m.Judge, next.Judge), isJudged})
	}
	return slices.DeleteFunc(found, func(c condition) bool { return len(c.changes) == 0 })
}

// checkReplaced refuses a policy that has left the plan as another joined it, which is
// how a change of model or effort looks, since those make up its name. A refresh lets
// the old one's rows stand, for they are still true of it. It never buys a policy again
// for a new name.
func (m manifest) checkReplaced(b *book) (refusal error) {
	seen := map[string]bool{}
	for i := range b.rows {
		row := &b.rows[i]
		if !observed(row) || seen[row.Label()] || b.plan.policies[row.Label()] != nil || !slices.Contains(m.Policies, row.Label()) {
			continue
		}
		seen[row.Label()] = true
		for _, p := range b.plan.Policies {
			switch {
			case slices.Contains(m.Policies, p.Name):
			case p.PolicyID == row.PolicyID:
				return fmt.Errorf("policy %q became %q: only its name differs", row.Label(), p.Name)
			case refusal == nil:
				refusal = b.mayRetire(row, fmt.Errorf("policy %q became %q: %s", row.Label(), p.Name, p.differences(row.Model, row.Agent)))
			}
		}
	}
	return refusal
}

func (m manifest) write(dir string) error {
	data, err := versioned.Marshal(m, m.unknown)
	if err != nil {
		return err
	}
	return stored.Replace(filepath.Join(dir, manifestFile), append(data, '\n'))
}

// sandboxLabel differs between copies of one run's folder, so that resuming one
// never sweeps away the live sandboxes of another.
func (m manifest) sandboxLabel(dir string) (string, error) {
	path, err := filepath.Abs(dir)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	return schema.Digest([]byte(m.Run)).Short() + schema.Digest([]byte(path)).Short(), err
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }
