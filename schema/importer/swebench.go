package importer

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/assay-eval/assay/schema"
)

// readRunReport reads the report of a whole SWE-bench run, which the harness
// names MODEL.RUN.json.
func (r *reader) readRunReport(in *input) error {
	var report struct {
		Count      schema.Opt[int] `json:"resolved_instances"`
		Resolved   []string        `json:"resolved_ids"`
		Unresolved []string        `json:"unresolved_ids"`
		Empty      []string        `json:"empty_patch_ids"`
		Submitted  []string        `json:"submitted_ids"`
		Errors     []string        `json:"error_ids"`
		Incomplete []string        `json:"incomplete_ids"`
	}
	if err := in.decode(&report); err != nil {
		return err
	}
	if n := len(report.Resolved); report.Count.Or(n) != n {
		return fmt.Errorf("%s: resolved_instances is %v, but resolved_ids lists %d", in.path, report.Count, n)
	}
	rows := map[string]schema.Row{}
	// A later list says more about an instance than an earlier one.
	for _, list := range []struct {
		ids    []string
		stop   schema.Stop
		detail string
	}{
		{report.Submitted, schema.StopFailed, ""},
		{report.Unresolved, schema.StopFailed, ""},
		{report.Empty, schema.StopFailed, "empty patch"},
		{report.Resolved, schema.StopPassed, ""},
		{report.Incomplete, schema.StopInterrupted, "listed in incomplete_ids"},
		{report.Errors, schema.StopVerifierFault, "listed in error_ids"},
	} {
		for _, id := range list.ids {
			rows[id] = schema.Row{Passed: list.stop == schema.StopPassed, Stop: list.stop, Detail: list.detail}
		}
	}
	for _, id := range slices.Concat(report.Unresolved, report.Empty) {
		if rows[id].Passed {
			return fmt.Errorf("%s: %q is listed as both resolved and not", in.path, id)
		}
	}
	r.holdVerdicts(rows, r.policyName(in.path), in.path)
	return nil
}

// readInstanceReports reads an object of instances: the harness's report.json
// for one, or a leaderboard's details with each one's cost.
func (r *reader) readInstanceReports(in *input) error {
	var reports map[string]struct {
		Resolved schema.Opt[bool]       `json:"resolved"`
		Cost     schema.Opt[schema.USD] `json:"cost"`
		Calls    schema.Opt[int]        `json:"api_calls"`
	}
	if err := in.decode(&reports); err != nil {
		return err
	}
	rows := map[string]schema.Row{}
	for id, report := range reports {
		passed, graded := report.Resolved.Get()
		row := schema.Row{Passed: passed, Stop: stopOf(passed), Steps: report.Calls, Cost: schema.Cost{Recorded: report.Cost}}
		if !graded {
			row.Stop, row.Detail = schema.StopVerifierFault, "the report has no verdict"
		}
		rows[id] = row
	}
	r.holdVerdicts(rows, r.reportPolicy(in.path, rows), in.path)
	return nil
}

// reportPolicy names the policy of one instance's report after its folder. The
// harness's RUN/MODEL/INSTANCE/report.json gets the name of its run's report.
func (r *reader) reportPolicy(path string, rows map[string]schema.Row) string {
	if len(rows) > 1 {
		return r.policyName(path)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		dir = filepath.Dir(path)
	}
	if _, ownFolder := rows[filepath.Base(dir)]; !ownFolder {
		return r.policyName(dir + ".json")
	}
	model := filepath.Dir(dir)
	return filepath.Base(model) + "." + filepath.Base(filepath.Dir(model))
}

func (r *reader) holdVerdicts(rows map[string]schema.Row, policy, path string) {
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		row := rows[id]
		row.Task.Name, row.Model.Name, row.Provenance.Source = id, policy, "swebench"
		r.hold(&r.verdicts, row, path)
	}
}
