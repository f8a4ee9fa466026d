package experiment

import (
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

	// Pins holds the name in each model's first reply, by the model's identity.
	Pins map[string]string `json:"pins,omitempty"`

	// Progress is that of the last collection, and up to a second behind it.
	Progress metrics.Progress `json:"progress,omitzero"`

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
		return manifest{Version: manifestVersion, Run: newID()}, nil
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
	return m, nil
}

// advance returns the manifest for the plan, or how the plan would change the
// meaning of the book's rows.
func (m manifest) advance(plan *Plan, b *book) (manifest, error) {
	next := m
	next.Policies, next.Judge, next.Network = nil, nil, plan.config.Sandbox.Network
	next.Images = plan.config.Sandbox.Images
	for _, p := range plan.Policies {
		next.Policies = append(next.Policies, p.Name)
	}
	if plan.judge != nil {
		next.Judge = &plan.judge.Model
	}
	if !slices.ContainsFunc(b.rows, func(r schema.Row) bool { return observed(&r) }) {
		return next, nil
	}
	if found := append(m.differences(next), m.replaced(plan, b)...); len(found) > 0 {
		return m, errors.New(strings.Join(found, ", "))
	}
	return next, nil
}

// differences names the conditions of attempts that the next manifest changes.
func (m manifest) differences(next manifest) []string {
	found := stored.Differences("sandbox.network", m.Network, next.Network)
	for _, from := range slices.Sorted(maps.Keys(m.Images)) {
		found = append(found, stored.Differences(fmt.Sprintf("sandbox.images.%q", from), m.Images[from], next.Images[from])...)
	}
	if m.Judge != nil {
		found = append(found, stored.Differences("judge", m.Judge, next.Judge)...)
	}
	return found
}

// replaced describes a policy that has left the plan as another joined it, which
// is how a change of model or effort looks, since those make up its name.
func (m manifest) replaced(plan *Plan, b *book) []string {
	for i := range b.rows {
		row := &b.rows[i]
		if !observed(row) || plan.policies[row.Label()] != nil || !slices.Contains(m.Policies, row.Label()) {
			continue
		}
		for _, p := range plan.Policies {
			if !slices.Contains(m.Policies, p.Name) {
				how := "only its name differs"
				if p.PolicyID != row.PolicyID {
					how = p.differences(row.Model, row.Agent)
				}
				return []string{fmt.Sprintf("policy %q became %q: %s", row.Label(), p.Name, how)}
			}
		}
	}
	return nil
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
