package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/assay-eval/assay/internal/swebench"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
)

// verdicts is the verifier's report on a lane.
type verdicts struct {
	path     string
	resolved map[string]bool
	caveats  schema.Warnings
}

func readVerdicts(path string) (verdicts, error) {
	v := verdicts{path: path, resolved: map[string]bool{}}
	rows, err := importer.Read(importer.Options{OnWarning: func(w schema.Warning) {
		if w.Code == "infrastructure_suspected" {
			v.caveats = append(v.caveats, w)
		}
	}}, path)
	if err != nil {
		return v, err
	}
	for _, row := range rows {
		if !schema.Canary().Outcome(row).Scored() {
			return v, fmt.Errorf("%s: %q was not graded (%s), which is no failure of the model: verify it again",
				path, row.Task.Name, cmp.Or(row.Detail, row.Void, "it "+row.Stop.Words()))
		}
		if _, twice := v.resolved[row.Task.Name]; twice {
			return v, fmt.Errorf("%s: it grades %q twice", path, row.Task.Name)
		}
		v.resolved[row.Task.Name] = row.Passed
	}
	return v, nil
}

// check demands that the report is of these predictions, and of all of them.
func (v verdicts) check(predictions []swebench.Prediction) error {
	others := maps.Clone(v.resolved)
	for _, p := range predictions {
		// The harness may skip an empty patch, which is then unresolved.
		switch passed, graded := v.resolved[p.Task]; {
		case !graded && !p.Empty():
			return fmt.Errorf("%s: it has no result for %q", v.path, p.Task)
		case passed && p.Empty():
			return fmt.Errorf("%s: it resolves %q, whose patch is empty, so it graded other predictions", v.path, p.Task)
		}
		delete(others, p.Task)
	}
	if len(others) > 0 {
		return fmt.Errorf("%s: it grades %q, which the lane did not run", v.path, slices.Min(slices.Collect(maps.Keys(others))))
	}
	return nil
}
