package evidence

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
)

// Folder is a canary's evidence, in MARGINAL's layout: manifest.json and, for
// the lanes "baseline" and "marginal", LANE_predictions.ndjson,
// LANE_metrics.ndjson and the verifier's results.
type Folder struct {
	Dir string

	// TaskSets is the file that [Freeze] makes. Empty means canary.json in Dir or
	// one of the two folders above it, if it is there.
	TaskSets string

	// OffReport and OnReport are the verifier's results, in either of SWE-bench's
	// layouts. Empty means verifier_LANE.json or verifier_LANE.jsonl in Dir.
	OffReport, OnReport string
}

// Canary validates the folder, joins each lane's telemetry with the verifier's
// results, and compares the lanes. A task that the verifier could not grade
// refuses the whole run.
func Canary(f Folder, opts gate.CanaryOptions) (gate.CanaryResult, error) {
	m, err := readManifest(filepath.Join(f.Dir, "manifest.json"))
	if err != nil {
		return gate.CanaryResult{}, err
	}
	off, err := f.lane("baseline", f.OffReport, m)
	if err != nil {
		return gate.CanaryResult{}, err
	}
	on, err := f.lane("marginal", f.OnReport, m)
	if err != nil {
		return gate.CanaryResult{}, err
	}
	r, err := gate.Canary(off, on, opts)
	if err != nil {
		return r, fmt.Errorf("%s: %w", f.Dir, err)
	}
	if m.TaskSet == "smoke" {
		r.Warn(smokeCaveat())
	}
	return r, nil
}

// ReadMerged reads a lane that is already merged: JSON lines of telemetry, each
// with the verifier's "resolved".
func ReadMerged(path string) ([]gate.Run, error) { return readTelemetry(path, true) }

// telemetry is one line of a lane. Its Resolved hides that of Run.
type telemetry struct {
	gate.Run
	Resolved    json.RawMessage  `json:"resolved"`
	USDMeasured schema.Opt[bool] `json:"usd_measured"`
}

func readTelemetry(path string, merged bool) ([]gate.Run, error) {
	lines, err := readLines(path, func(t *telemetry, line []byte) error {
		switch resolved := string(t.Resolved); {
		case merged && resolved != "true" && resolved != "false":
			return errors.New(`"resolved" must be true or false`)
		case !merged && resolved != "":
			return errors.New(`"resolved" may come only from the verifier: remove it from the metrics`)
		}
		return cmp.Or(t.Validate(), checkOverhead(line))
	})
	runs := make([]gate.Run, len(lines))
	for i, t := range lines {
		runs[i] = t.Run
		runs[i].Resolved = string(t.Resolved) == "true"
		if !t.USDMeasured.Or(true) {
			runs[i].USD = schema.Opt[schema.USD]{}
		}
	}
	return runs, err
}

// checkOverhead refuses a figure that was not measured. It would be read as zero,
// and so as a saving or as a safe stop.
func checkOverhead(line []byte) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(line, &fields); err != nil {
		return err
	}
	for _, key := range []string{"governance_tokens", "governance_usd", "governance_latency_ms", "reviewed_stops", "false_stops"} {
		if string(fields[key]) == "null" {
			return fmt.Errorf("%s is null, and a verdict cannot rest on a guess: write what was measured, or 0 for none", key)
		}
	}
	return nil
}

type prediction struct {
	Task  string             `json:"instance_id"`
	Model string             `json:"model_name_or_path"`
	Patch schema.Opt[string] `json:"model_patch"`
}

func (m manifest) checkPrediction(p *prediction, _ []byte) error {
	if p.Model != m.Model {
		return fmt.Errorf("model_name_or_path is %q, and the manifest's model is %q", p.Model, m.Model)
	}
	if !p.Patch.OK() {
		return errors.New(`model_patch is missing: write "" for a task with no patch`)
	}
	return nil
}

func (f Folder) lane(name, report string, m manifest) ([]gate.Run, error) {
	predictionsPath, metricsPath := filepath.Join(f.Dir, name+"_predictions.ndjson"), filepath.Join(f.Dir, name+"_metrics.ndjson")
	predictions, err := readLines(predictionsPath, m.checkPrediction)
	if err != nil {
		return nil, err
	}
	runs, err := readTelemetry(metricsPath, false)
	if err != nil {
		return nil, err
	}
	var predicted, measured []string
	for _, p := range predictions {
		predicted = append(predicted, p.Task)
	}
	for _, r := range runs {
		measured = append(measured, r.Task)
	}
	if err := m.checkTasks(predicted, f.TaskSets); err != nil {
		return nil, fmt.Errorf("%s: %w", predictionsPath, err)
	}
	if err := sameOrder(measured, predicted); err != nil {
		return nil, fmt.Errorf("%s: it does not follow the predictions: %w", metricsPath, err)
	}
	if report == "" {
		if report = filepath.Join(f.Dir, "verifier_"+name+".json"); !exists(report) && exists(report+"l") {
			report += "l"
		}
	}
	return runs, grade(runs, predictions, report)
}

// grade sets each run's Resolved from the verifier's report.
func grade(runs []gate.Run, predictions []prediction, report string) error {
	resolved, err := readReport(report)
	if err != nil {
		return err
	}
	for i, p := range predictions {
		passed, graded := resolved[p.Task]
		// The harness may skip an empty patch, which is then unresolved.
		switch empty := strings.TrimSpace(p.Patch.Or("")) == ""; {
		case !graded && !empty:
			return fmt.Errorf("%s: it has no result for %q", report, p.Task)
		case passed && empty:
			return fmt.Errorf("%s: it resolves %q, whose patch is empty, so it graded other predictions", report, p.Task)
		}
		runs[i].Resolved = passed
		delete(resolved, p.Task)
	}
	if len(resolved) > 0 {
		return fmt.Errorf("%s: it grades %q, which the lane did not run", report, slices.Min(slices.Collect(maps.Keys(resolved))))
	}
	return nil
}

func readReport(path string) (map[string]bool, error) {
	rows, err := importer.Read(importer.Options{}, path)
	if err != nil {
		return nil, err
	}
	resolved := map[string]bool{}
	for _, row := range rows {
		if !schema.Canary().Outcome(row).Scored() {
			return nil, fmt.Errorf("%s: %q was not graded (%s), which is no failure of the model: verify it again",
				path, row.Task.Name, cmp.Or(row.Detail, row.Void, string(row.Stop)))
		}
		if _, twice := resolved[row.Task.Name]; twice {
			return nil, fmt.Errorf("%s: it grades %q twice", path, row.Task.Name)
		}
		resolved[row.Task.Name] = row.Passed
	}
	return resolved, nil
}
