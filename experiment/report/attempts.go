package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay-eval/assay/internal/atif"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

const (
	attemptsBudget    = 3 << 20  // bytes of the page that trajectories may fill
	leastShare        = 600      // bytes that an attempt's heading and path need
	maxTrajectoryFile = 64 << 20 // bytes
)

// attemptIndex holds the attempts of each cell of the heat map, for the script.
type attemptIndex map[string][]attempt

type attempt struct {
	Heading string `json:"heading"`
	Note    string `json:"note"`
	Turns   []turn `json:"turns"`
}

// A turn is who spoke, and what they said.
type turn [2]string

func cellKey(policy int, task string) string {
	return fmt.Sprintf("%d-%s", policy, schema.Digest([]byte(task)).Short())
}

// attempts gives each trajectory an equal share of the budget.
func (f *findings) attempts() attemptIndex {
	rows := slices.DeleteFunc(slices.Clone(f.rows), func(r schema.Row) bool { return r.Trajectory == "" || r.Origin.File == "" })
	slices.SortFunc(rows, func(a, b schema.Row) int {
		return cmp.Or(cmp.Compare(a.Replicate, b.Replicate), cmp.Compare(a.Rerun, b.Rerun), cmp.Compare(a.ID, b.ID))
	})
	rows = rows[:min(len(rows), attemptsBudget/leastShare)]
	index := attemptIndex{}
	for _, r := range rows {
		name, _ := f.sample.PolicyOf(r)
		key := cellKey(slices.IndexFunc(f.score.Policies, func(p metrics.Policy) bool { return p.Name == name }), r.Task.Name)
		index[key] = append(index[key], f.attempt(r, attemptsBudget/len(rows)))
	}
	return index
}

func (f *findings) attempt(r schema.Row, share int) attempt {
	a := attempt{Heading: fmt.Sprintf("Replicate %d: %s (%s)", r.Replicate, f.protocol.Outcome(r), shorten(cmp.Or(r.Void, string(r.Stop)), 80))}
	if cost, ok := f.score.CostBasis.Of(r).Get(); ok {
		a.Heading += ", " + words.Dollars(cost.Dollars())
	}
	if c, _ := f.sample.Charge(r); c.Of(f.score.Variant).OK() && c.Of(f.score.Variant) != c.Realized {
		a.Heading += ", charged " + words.Dollars(c.Of(f.score.Variant).Or(schema.USD{}).Dollars())
	}
	if steps, ok := r.Steps.Get(); ok {
		a.Heading += ", " + words.Count(steps, "step")
	}
	path := shorten(r.Trajectory, 160)
	t, err := readTrajectory(filepath.Dir(r.Origin.File), r.Trajectory)
	if err != nil {
		a.Note = path + " is missing from the run's folder, or is not a trajectory."
		return a
	}
	if steps, ok := r.Steps.Get(); ok && r.Calibration != nil && !r.Passed && t.stopAfter(steps) {
		a.Note = "It ran under looser limits and went on, but the frozen policy stops it where this ends. "
	}
	var cut bool
	if a.Turns, cut = fit(t.turns(), share-leastShare); cut {
		a.Note += "Shortened to keep this page small. "
	}
	if a.Note != "" {
		a.Note += "The whole of it is in " + path + "."
	}
	return a
}

// fit shortens each turn, and then drops those in the middle, until the JSON
// fits in that many bytes.
func fit(turns []turn, bytes int) (kept []turn, cut bool) {
	kept = slices.Clone(turns)
	for most := 1 << 16; len(kept) > 0; most /= 2 {
		if data, _ := json.Marshal(kept); len(data) <= bytes {
			break
		}
		cut = true
		if most < 200 {
			keep := len(kept) / 3
			if kept = slices.Concat(kept[:keep], []turn{{"…", "turns left out"}}, kept[len(kept)-keep:]); keep < 2 {
				return nil, true
			}
			continue
		}
		for i := range kept {
			kept[i][1] = shorten(kept[i][1], most)
		}
	}
	return kept, cut
}

type trajectory atif.Trajectory

// readTrajectory opens nothing outside dir, whatever a row says.
func readTrajectory(dir, name string) (*trajectory, error) {
	file, err := os.OpenInRoot(dir, filepath.FromSlash(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var t trajectory
	err = json.NewDecoder(io.LimitReader(file, maxTrajectoryFile)).Decode(&t)
	t.Steps = slices.DeleteFunc(t.Steps, func(step *atif.Step) bool { return step == nil })
	return &t, err
}

// stopAfter drops the model's later steps, and reports whether there were any.
func (t *trajectory) stopAfter(steps int) bool {
	for i, step := range t.Steps {
		if step.Source != "agent" {
			continue
		}
		if steps--; steps < 0 {
			t.Steps = t.Steps[:i]
			return true
		}
	}
	return false
}

func (t *trajectory) turns() (turns []turn) {
	for _, step := range t.Steps {
		if step.Message != "" {
			turns = append(turns, turn{shorten(step.Source, 40), string(step.Message)})
		}
		for _, call := range step.Calls {
			var arguments map[string]any
			_ = json.Unmarshal(call.Arguments, &arguments) // anything but a lone command is shown as it is
			command, ok := arguments["command"].(string)
			if !ok || len(arguments) > 1 {
				command = string(call.Arguments)
			}
			turns = append(turns, turn{shorten(call.Name, 40), command})
		}
		for _, result := range step.Observation.Results {
			turns = append(turns, turn{"output", result.Content})
		}
	}
	return turns
}
