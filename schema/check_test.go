package schema_test

import (
	"math"
	"slices"
	"testing"

	"github.com/assay-eval/assay/schema"
)

func TestCheckFindsEachFault(t *testing.T) {
	dollars := func(d float64) schema.Opt[schema.USD] { return schema.Some(schema.Dollars(d)) }
	sound := schema.Row{
		Task: schema.Task{Name: "t", Digest: schema.Digest([]byte("t"))}, Model: schema.Model{Name: "m"}, PolicyID: schema.Digest([]byte("p")),
		Passed: true, Stop: schema.StopPassed, Steps: schema.Some(3), Cost: schema.Cost{Recorded: dollars(1)},
		Limits: schema.Limits{USD: dollars(2)}, Calibration: &schema.Calibration{Budget: dollars(2)},
	}
	other := schema.Digest([]byte("other"))
	for name, c := range map[string]struct {
		change func(*schema.Row)
		want   schema.FaultKind
	}{
		"a second replicate":  {func(*schema.Row) {}, ""},
		"duplicate":           {func(r *schema.Row) { r.Replicate = 0 }, schema.FaultDuplicate},
		"retry after a fault": {func(r *schema.Row) { r.Replicate, r.Passed, r.Stop, r.PolicyID = 0, false, schema.StopQuota, other }, ""},
		"replaced":            {func(r *schema.Row) { r.Replicate, r.Void, r.Task.Digest = 0, "stale", other }, ""},
		"paid elsewhere":      {func(r *schema.Row) { r.Cost.Recorded = dollars(0) }, schema.FaultUnbilled},
		"declared paid": {func(r *schema.Row) {
			r.Model.Name, r.Cost.Recorded, r.Provenance.Billing = "n", dollars(0), schema.BillingPaid
		}, schema.FaultUnbilled},
		"promotion":            {func(r *schema.Row) { r.Cost.Recorded, r.Provenance.Channel = dollars(0), schema.BillingFree }, ""},
		"missing cost":         {func(r *schema.Row) { r.Cost = schema.Cost{} }, ""},
		"free but billed":      {func(r *schema.Row) { r.Provenance.Billing = schema.BillingFree }, schema.FaultFreeBilled},
		"timing alone":         {func(r *schema.Row) { r.Seconds = schema.Some(1.0) }, schema.FaultUnlabelledTime},
		"timing and serving":   {func(r *schema.Row) { r.Seconds, r.Provenance.Serving = schema.Some(1.0), schema.ServingLocal }, ""},
		"pass at a cap":        {func(r *schema.Row) { r.Stop = schema.StopStepCap }, schema.FaultStopMismatch},
		"failure called pass":  {func(r *schema.Row) { r.Passed = false }, schema.FaultStopMismatch},
		"second budget":        {func(r *schema.Row) { r.Calibration, r.Limits.USD = &schema.Calibration{Budget: dollars(3)}, dollars(3) }, schema.FaultMixedBudgets},
		"second dollar limit":  {func(r *schema.Row) { r.Calibration, r.Limits.USD = nil, dollars(3) }, schema.FaultMixedBudgets},
		"limit of other phase": {func(r *schema.Row) { r.Calibration, r.Limits.USD, r.Phase = nil, dollars(3), "pilot" }, ""},
		"second policy":        {func(r *schema.Row) { r.PolicyID = other }, schema.FaultMixedIdentities},
		"changed task":         {func(r *schema.Row) { r.Task.Digest = other }, schema.FaultMixedIdentities},
		"unpriced":             {func(r *schema.Row) { r.Usage, r.Cost.Unpriced = schema.Some(schema.Usage{}), "no rate" }, schema.FaultUnpriced},
		"NaN score":            {func(r *schema.Row) { r.Score = schema.Some(math.NaN()) }, schema.FaultMalformed},
		"negative cost":        {func(r *schema.Row) { r.Cost.List = dollars(-1) }, schema.FaultMalformed},
		"unknown stop":         {func(r *schema.Row) { r.Stop = "bored" }, schema.FaultMalformed},
	} {
		second := sound
		second.Replicate, second.Origin = 1, schema.Origin{File: "r.csv", Line: 3}
		c.change(&second)
		faults := schema.Check([]schema.Row{sound, second})
		wrong := func(f *schema.Fault) bool { return f.Kind != c.want || f.Origin != second.Origin }
		if len(faults) != min(len(c.want), 1) || slices.ContainsFunc(faults, wrong) {
			t.Errorf("%s: got %v, want %q", name, faults, c.want)
		}
	}
}
