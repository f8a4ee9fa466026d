package experiment

import (
	"fmt"
	"strings"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// String returns the preview as "assay run --dry-run" prints it.
func (v Preview) String() string {
	t := table.New("policy", "done", "to run", "worst case")
	for _, p := range v.Policies {
		t.Add(words.Policy(p.Name, p.StandIn), p.Done, p.Attempts, cents(p.Worst))
	}
	var b strings.Builder
	fmt.Fprintf(&b, "Mode %s. Tasks: %d. Replicates: %d.\n\n%s\n", v.Mode, len(v.Tasks), v.Replicates, t.Text())
	fmt.Fprintf(&b, "Attempts to run: %d. Worst case: %s.\n", v.Attempts, cents(v.Worst))
	if limit, ok := v.MaxUSD.Get(); ok {
		fmt.Fprintf(&b, "Spent: %v of max_usd %v. The run will spend at most %s more.\n", v.Spent, limit, cents(v.AtMost))
	} else {
		fmt.Fprintf(&b, "Spent: %v, with no max_usd.\n", v.Spent)
	}
	return b.String()
}

// cents rounds up, since it shows upper bounds.
func cents(amount schema.Opt[schema.USD]) string {
	const cent = 10_000_000
	usd, ok := amount.Get()
	if !ok {
		return "unbounded"
	}
	return schema.Nanos(usd.Add(schema.Nanos(cent-1)).Nanos() / cent * cent).String()
}
