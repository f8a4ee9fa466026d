package pricing

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/assay-eval/assay/schema"
)

const defaultTolerance = 0.05

// ReconcileOptions says what [Reconcile] compares, and how closely.
type ReconcileOptions struct {
	// Tolerance is the largest gap that passes, as a share of the amount charged.
	// If it is missing, it is 0.05.
	Tolerance schema.Opt[float64]

	// Billed is the provider's total for these rows, as on its invoice.
	Billed schema.Opt[schema.USD]
}

// Reconciliation is how well the accounts of some rows agree.
type Reconciliation struct {
	Tolerance float64 `json:"tolerance"`

	// Policies holds list price against the gateway's charge, for each policy
	// that has rows with both, in order of name.
	Policies []Gap `json:"policies"`

	// Billed holds all the spend on record against the billed total, if any.
	Billed *Gap `json:"billed,omitzero"`
}

// Gap compares an amount that was computed with one that was charged.
type Gap struct {
	Name    string `json:"name"`
	Rows    int    `json:"rows"`    // that were compared
	Missing int    `json:"missing"` // that lack an amount, and were not

	Computed schema.USD `json:"computed_usd"`
	Charged  schema.USD `json:"charged_usd"`

	// Unsettled is the most that calls whose usage never arrived may add to a
	// billed total.
	Unsettled schema.USD `json:"unsettled_usd,omitzero"`

	// Share is (Computed - Charged) / Charged, and missing if only Charged is zero.
	Share schema.Opt[float64] `json:"share"`

	// Beyond says that the totals differ by more than the tolerance. CallsBeyond
	// counts the single calls that do, which may cancel out in the totals.
	Beyond      bool `json:"beyond"`
	CallsBeyond int  `json:"calls_beyond,omitzero"`
}

// OK reports whether every total is within the tolerance.
func (r Reconciliation) OK() bool {
	return !slices.ContainsFunc(r.Policies, func(g Gap) bool { return g.Beyond }) && (r.Billed == nil || !r.Billed.Beyond)
}

// Reconcile compares the rows' list prices with the gateway's charges, and
// their recorded spend, judges included, with a billed total. Every row counts,
// since excluded attempts are paid for too.
func Reconcile(rows []schema.Row, opts ReconcileOptions) (Reconciliation, error) {
	result := Reconciliation{Tolerance: opts.Tolerance.Or(defaultTolerance), Policies: []Gap{}}
	if !(result.Tolerance >= 0 && result.Tolerance <= 1) {
		return Reconciliation{}, fmt.Errorf("the tolerance %v is not a share from 0 to 1, such as 0.05 for 5%%", result.Tolerance)
	}
	policies := map[string]Gap{}
	for _, row := range rows {
		g := policies[row.Label()]
		g.addRow(row, result.Tolerance)
		policies[row.Label()] = g
	}
	for _, name := range slices.Sorted(maps.Keys(policies)) {
		if g := policies[name]; g.Rows > 0 {
			g.Name = name
			g.judge(result.Tolerance)
			result.Policies = append(result.Policies, g)
		}
	}
	if billed, ok := opts.Billed.Get(); ok {
		if billed.Nanos() < 0 {
			return Reconciliation{}, fmt.Errorf("the billed total %v is negative", billed)
		}
		result.Billed = againstBill(rows, billed)
		result.Billed.judge(result.Tolerance)
	}
	return result, nil
}

func (g *Gap) addRow(row schema.Row, tolerance float64) {
	var zero schema.USD
	if row.Cost.List.OK() && row.Cost.Gateway.OK() {
		g.Rows++
		g.Computed, g.Charged = g.Computed.Add(row.Cost.List.Or(zero)), g.Charged.Add(row.Cost.Gateway.Or(zero))
	} else {
		g.Missing++
	}
	for _, call := range row.Calls {
		if call.List.OK() && call.Gateway.OK() && beyond(call.List.Or(zero), call.Gateway.Or(zero), tolerance) {
			g.CallsBeyond++
		}
	}
}

func againstBill(rows []schema.Row, billed schema.USD) *Gap {
	g := &Gap{Name: "billed total", Charged: billed}
	for _, row := range rows {
		spend, ok := cmp.Or(row.Cost.Gateway, row.Cost.Recorded, row.Cost.List).Get()
		if ok {
			g.Rows++
		} else {
			g.Missing++
		}
		g.Computed, g.Unsettled = g.Computed.Add(spend).Add(row.Cost.Judge), g.Unsettled.Add(row.Cost.Unsettled)
	}
	return g
}

func (g *Gap) judge(tolerance float64) {
	switch difference := g.Computed.Sub(g.Charged); {
	case difference.IsZero():
		g.Share = schema.Some(0.0)
	case !g.Charged.IsZero():
		g.Share = schema.Some(float64(difference.Nanos()) / float64(g.Charged.Nanos()))
	}
	// The true spend is somewhere from Computed up by Unsettled.
	nearest := larger(g.Computed, g.Charged)
	if most := g.Computed.Add(g.Unsettled); most.Less(nearest) {
		nearest = most
	}
	g.Beyond = beyond(nearest, g.Charged, tolerance)
}

func beyond(computed, charged schema.USD, tolerance float64) bool {
	return math.Abs(float64(computed.Sub(charged).Nanos())) > float64(charged.Scale(tolerance).Nanos())
}
