package experiment

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// String returns the preview as "assay run --dry-run" prints it.
func (v Preview) String() string {
	t := table.New("policy", "done", "to run", "expected", "worst case")
	var own []string
	apart := 0
	for _, p := range v.Policies {
		apart += p.Apart
		t.Add(words.Policy(p.Name, p.StandIn), p.Done, p.Attempts, p.amount(), cents(p.Worst))
		if p.Replicates != v.Replicates {
			own = append(own, fmt.Sprintf(", and %d for %s", p.Replicates, table.Plain(p.Name)))
		}
	}
	var b strings.Builder
	fmt.Fprintf(&b, "Mode %s. Tasks: %d. Replicates: %d%s.\n\n%s\n", v.Mode, len(v.Tasks), v.Replicates, strings.Join(own, ""), t.Text())
	if apart > 0 {
		fmt.Fprintf(&b, "Not counted as done: %s in the folder. A live strategy's attempts serve that strategy alone, and it uses no others.\n", words.Count(apart, "attempt"))
	}
	if n := len(v.Skipped); n > 0 {
		fmt.Fprintf(&b, "Left out: %d of %d tasks.\n", n, n+len(v.Tasks))
	}
	for _, s := range v.Skipped {
		fmt.Fprintf(&b, "  %s: %s\n", table.Plain(s.Name), table.Plain(s.Reason))
	}
	if v.Refresh != nil {
		fmt.Fprintf(&b, "Refresh: %s.\n", table.Plain(v.Refresh.String()))
	}
	fmt.Fprintf(&b, "Attempts to run: %d. Worst case: %s.\n", v.Attempts, cents(v.Worst))
	b.WriteString(v.expectation())
	limit, ok := v.MaxUSD.Get()
	if !ok {
		fmt.Fprintf(&b, "Spent: %v, with no max_usd.\n", words.Dollars(v.Spent.Dollars()))
		return b.String()
	}
	fmt.Fprintf(&b, "Spent: %v of max_usd %v. The run will spend at most %s more.\n", words.Dollars(v.Spent.Dollars()), limit, cents(v.AtMost))
	if expected, ok := v.Expected.Get(); ok && v.Attempts > 0 && limit.Less(v.Spent.Add(expected)) {
		b.WriteString("That is less than the expected cost, so the run may stop unfinished.\n")
	}
	return b.String()
}

// expectation gives the expected cost, and what it rests on.
func (v Preview) expectation() string {
	switch {
	case v.Attempts == 0:
		return ""
	case !v.Expected.OK():
		return "Expected cost: unknown, since the strategy may ask for any attempts.\n"
	}
	text := "Expected cost: " + v.Text() + ".\n"
	if v.Upper {
		text += "  This is an upper figure: it counts every attempt that may still be needed.\n"
	}
	if v.Mode == Race && v.Upper {
		text += "  A race mostly stops far short of it. \"assay race\" shows how far, on recorded results.\n"
	}
	names := map[Basis][]string{}
	for _, p := range v.Policies {
		if p.Attempts > 0 {
			names[p.Basis] = append(names[p.Basis], table.Plain(p.Name))
		}
	}
	for _, basis := range slices.Sorted(maps.Keys(names)) {
		text += fmt.Sprintf("  For %s, it is %s.\n", words.List(names[basis]), basis.text())
	}
	return text
}

func (b Basis) text() string {
	switch b {
	case BasisFolder:
		return "from the folder's rows"
	case BasisRetired:
		return "from the folder's rows, the retired ones included"
	case BasisResults:
		return "from the other results that were given"
	case BasisStated:
		return "from typical_usd"
	}
	return fmt.Sprintf("a guess: up to %d calls an attempt, each of %d prompt tokens, 90%% cached, and %d of output", typicalCalls, typicalPrompt, typicalOutput)
}

// Text returns the expected cost with its range. It is not String, which the structs
// that embed an Estimate would take for their own.
func (e Estimate) Text() string {
	low, high := e.Low.Or(schema.USD{}), e.High.Or(schema.USD{})
	if !e.Expected.OK() || low == high {
		return e.amount()
	}
	return fmt.Sprintf("%s (%s)", e.amount(), words.Span(low.Dollars(), high.Dollars(), words.Dollars))
}

func (e Estimate) amount() string {
	switch usd, ok := e.Expected.Get(); {
	case !ok:
		return "unknown"
	case e.Upper:
		return "up to " + words.Dollars(usd.Dollars())
	default:
		return words.Dollars(usd.Dollars())
	}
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
