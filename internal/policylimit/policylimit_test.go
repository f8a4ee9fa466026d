package policylimit_test

import (
	"testing"

	"github.com/assay-eval/assay/internal/policylimit"
)

func TestOnlyPoliciesThatShareTasksGetTheHigherLimit(t *testing.T) {
	for name, c := range map[string]struct{ policies, tasks, cells, want int }{
		"a full grid":           {2000, 500, 1_000_000, 5000},
		"a tenth of a grid":     {2000, 500, 100_000, 5000},
		"an ID for each row":    {2000, 4, 2000, 1000},
		"a time for a few rows": {2000, 500, 8500, 1000},
		"nothing":               {0, 0, 0, 1000},
	} {
		if got := policylimit.For(c.policies, c.tasks, c.cells); got != c.want {
			t.Errorf("%s: the limit is %d, want %d", name, got, c.want)
		}
	}
}
