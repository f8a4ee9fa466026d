package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay-eval/assay/schema"
)

func (r *reader) hold(rows *[]schema.Row, row schema.Row, path string) {
	row.Origin.File = path
	cleanNames(&row)
	*rows = append(*rows, row)
	r.records++
}

type attemptKey struct{ policy, task string }

// join gives each trajectory its report's verdict, and emits both kinds of row.
func (r *reader) join() error {
	verdicts, err := distinct(r.verdicts)
	if err != nil {
		return err
	}
	policies, err := pairPolicies(verdicts, r.trajectories)
	if err != nil {
		return err
	}
	attempts := map[attemptKey][]*schema.Row{}
	for i := range r.trajectories {
		t := &r.trajectories[i]
		attempts[attemptKey{t.Label(), t.Task.Name}] = append(attempts[attemptKey{t.Label(), t.Task.Name}], t)
	}
	var alone []schema.Row
	for _, v := range verdicts {
		of, paired := policies[v.Label()]
		switch found := attempts[attemptKey{of.Label(), v.Task.Name}]; {
		case len(found) > 1:
			return fmt.Errorf("%s: its verdict on %q could be for %s or %s: read one run's trajectories with its report at a time",
				v.Origin, v.Task.Name, found[0].Origin, found[1].Origin)
		case len(found) == 1:
			grade(found[0], v)
		default:
			if paired {
				v.Policy, v.Model, v.Agent = of.Policy, of.Model, of.Agent
			}
			alone = append(alone, v)
		}
	}
	for _, row := range slices.Concat(r.trajectories, alone) {
		if row.Detail == ungraded {
			r.warn("trajectory_ungraded", "a trajectory holds no verdict, and is left unscored: give its SWE-bench report with it, or its Harbor job's folder")
		}
		if err := r.emit(&row, unnumbered, nil); err != nil {
			return err
		}
	}
	return nil
}

// grade keeps the trajectory's own reason for stopping, unless it passed, or
// was graded after it reached its time limit.
func grade(row *schema.Row, verdict schema.Row) {
	if row.Stop == schema.StopWallClock && verdict.Stop == schema.StopFailed {
		row.Stop = verdict.Stop
	}
	if verdict.Passed || row.Detail == ungraded {
		row.Passed, row.Stop, row.Detail = verdict.Passed, verdict.Stop, verdict.Detail
	}
}

// distinct drops the verdict that a run's report and an instance's both give.
func distinct(verdicts []schema.Row) (kept []schema.Row, err error) {
	first := map[attemptKey]schema.Row{}
	for _, v := range verdicts {
		key := attemptKey{v.Label(), v.Task.Name}
		other, seen := first[key]
		if !seen {
			first[key], kept = v, append(kept, v)
		} else if other.Passed != v.Passed {
			return nil, fmt.Errorf("%s and %s disagree on whether %q was resolved", other.Origin, v.Origin, v.Task.Name)
		}
	}
	return kept, nil
}

// pairPolicies returns a trajectory of the policy that each report graded: the
// one whose model starts the report's name, or the only one for the only report.
func pairPolicies(verdicts, trajectories []schema.Row) (map[string]schema.Row, error) {
	reports, policies, paired := byLabel(verdicts), byLabel(trajectories), map[string]schema.Row{}
	for _, label := range slices.Sorted(maps.Keys(policies)) {
		t := policies[label]
		var graders []string
		for _, report := range slices.Sorted(maps.Keys(reports)) {
			run, named := strings.CutPrefix(report+".", strings.ReplaceAll(t.Model.Name, "/", "__")+".")
			if named && strings.Count(run, ".") <= 1 || len(reports) == 1 && len(policies) == 1 {
				graders = append(graders, report)
			}
		}
		for _, report := range graders {
			if other, taken := paired[report]; taken || len(graders) > 1 {
				return nil, fmt.Errorf("cannot tell which of the reports %q graded the trajectories of %s: read one run's trajectories with its report at a time",
					graders, cmp.Or(other.Policy, label))
			}
			paired[report] = t
		}
	}
	return paired, nil
}

func byLabel(rows []schema.Row) map[string]schema.Row {
	labels := map[string]schema.Row{}
	for _, row := range rows {
		labels[row.Label()] = row
	}
	return labels
}
