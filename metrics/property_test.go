package metrics_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// anyRows draws small ragged result sets, with ties, faults and free attempts.
func anyRows(t *rapid.T) []schema.Row {
	stops := []schema.Stop{schema.StopPassed, schema.StopPassed, schema.StopPassed, schema.StopFailed, schema.StopStepCap, schema.StopQuota}
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) schema.Row {
		task, stop := rapid.IntRange(0, 5).Draw(t, "task"), rapid.SampledFrom(stops).Draw(t, "stop")
		row := attemptRow(rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "policy"), fmt.Sprint("t", task),
			stop == schema.StopPassed, float64(rapid.IntRange(0, 999).Draw(t, "cost"))/1000)
		row.Stop, row.Replicate = stop, rapid.IntRange(0, 2).Draw(t, "replicate")
		row.Score, row.Seconds = schema.Some(float64(rapid.IntRange(0, 7).Draw(t, "score"))/7), schema.Some(rapid.Float64Range(0, 100).Draw(t, "seconds"))
		row.Task.Category, row.Task.Pressure = fmt.Sprint(task%2), fmt.Sprint(task/4)
		r := 0.1 * float64(task+1)
		row.Calibration = &schema.Calibration{Budget: someUSD(3 * r), Replacement: someUSD(r), ReplacementLow: someUSD(r / 2), ReplacementHigh: someUSD(2 * r)}
		return row
	}), rapid.IntRange(1, 40).Draw(t, "least"), 60).Draw(t, "rows")
}

func anyOptions(t *rapid.T) metrics.Options {
	return metrics.Options{
		Variant:  rapid.SampledFrom([]metrics.Variant{metrics.ReferenceBudget, metrics.Realized, metrics.Escalation}).Draw(t, "variant"),
		Interval: rapid.SampledFrom([]metrics.Method{metrics.Studentized, metrics.Percentile, metrics.NoIntervals}).Draw(t, "interval"),
		Floor:    schema.Some(0.5), Resamples: 520, Seed: rapid.Uint64().Draw(t, "seed"), Slices: []string{"category"}, Suspect: []string{"t1"},
	}
}

// everything returns all that the package can say of the rows, in every format.
func everything(t failer, rows []schema.Row, protocol schema.Protocol, opts metrics.Options) []byte {
	type report interface {
		Write(io.Writer, metrics.Format) error
	}
	var out bytes.Buffer
	result := scoreUnder(t, rows, protocol, opts)
	reports := []report{result}
	if c, err := metrics.Compare(rows, protocol, opts, metrics.Family{}); err == nil {
		reports = append(reports, c)
	}
	if o, err := metrics.Plan(rows, protocol, opts, metrics.Goal{Tasks: 20}); err == nil {
		reports = append(reports, o)
	}
	for _, format := range []metrics.Format{metrics.Text, metrics.Markdown, metrics.CSV} {
		equal(t, "error", result.WriteDetails(&out, format), nil)
		for _, r := range reports {
			equal(t, "error", r.Write(&out, format), nil)
		}
	}
	equal(t, "error", json.NewEncoder(&out).Encode(reports), nil) // which refuses NaN and infinity
	if bytes.Contains(out.Bytes(), []byte("NaN")) || bytes.Contains(out.Bytes(), []byte("Inf")) {
		t.Fatalf("a figure is not a number:\n%s", &out)
	}
	return out.Bytes()
}

func TestOrderAndGOMAXPROCSNeverChangeAByte(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	latest := schema.RubricGraded()
	latest.Latest = 2
	rapid.Check(t, func(t *rapid.T) {
		rows, opts := anyRows(t), anyOptions(t)
		protocol := rapid.SampledFrom([]schema.Protocol{schema.RepairLoop(), latest, schema.Routing()}).Draw(t, "protocol")
		before, _ := json.Marshal([]any{rows, opts})
		runtime.GOMAXPROCS(1)
		first := everything(t, rows, protocol, opts)
		runtime.GOMAXPROCS(5)
		if second := everything(t, rapid.Permutation(rows).Draw(t, "order"), protocol, opts); !bytes.Equal(first, second) {
			equal(t, "output", string(second), string(first))
		}
		if after, _ := json.Marshal([]any{rows, opts}); !bytes.Equal(before, after) {
			t.Fatalf("the input was changed")
		}
	})
}

func TestDecompositionIdentities(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := anyRows(t)
		r := mustScore(t, rows, anyOptions(t))
		var chances float64
		for _, p := range r.Policies {
			cost, ok := p.CPSC.Of(r.Variant).Get()
			if !ok {
				continue
			}
			var contributions, shares float64
			for _, c := range p.Cells {
				contributions, shares = contributions+c.Contribution.Or(0), shares+c.SuccessShare.Or(0)
			}
			equal(t, "sums", []float64{p.WorkCost.Or(0) + p.ReliabilityTax.Or(0), contributions, shares}, []float64{cost.Value, cost.Value, 1})
			equal(t, "the interval holds the value", cost.Contains(cost.Value), true)
			chances += p.ProbCheapest.Or(0)
		}
		if r.Recommendation.ProbCheapest.OK() {
			equal(t, "chances", chances, 1)
		}

		// ShallowSWE's equations of sections 8.2 to 8.4, on one task.
		one := mustScore(t, slices.DeleteFunc(slices.Clone(rows), func(r schema.Row) bool { return r.Task != rows[0].Task }), metrics.Options{})
		for _, p := range one.Policies {
			if d := p.Diagnostics; p.Successes > 0 && p.Successes < p.Attempts {
				odds, task := (1-valueOf(p.SolveRate))/valueOf(p.SolveRate), one.Tasks[0]
				work, failed := d.SuccessCost.Mean, d.FailureCost.Mean
				equal(t, "variants", []float64{valueOf(p.CPSC.ReferenceBudget), valueOf(p.CPSC.Realized), valueOf(p.CPSC.Escalation)}, []float64{
					work + odds*task.Budget.Or(schema.USD{}).Dollars(), work + odds*failed, work + odds*(failed+task.Replacement.Or(schema.USD{}).Dollars()),
				})
			}
		}
	})
}

func TestScalingPricesScalesCPSC(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, opts, k := anyRows(t), anyOptions(t), float64(rapid.IntRange(2, 1000).Draw(t, "factor"))
		before := mustScore(t, rows, opts)
		after := mustScore(t, edited(rows, func(_ int, r *schema.Row) {
			c := r.Calibration
			for _, amount := range []*schema.Opt[schema.USD]{&r.Cost.List, &c.Budget, &c.Replacement, &c.ReplacementLow, &c.ReplacementHigh} {
				*amount = schema.Some(amount.Or(schema.USD{}).Scale(k))
			}
		}), opts)
		equal(t, "verdict", after.Recommendation.Verdict, before.Recommendation.Verdict)
		for _, p := range before.Policies {
			q := named(t, after, p.Name)
			equal(t, "rank", q.Rank, p.Rank)
			for _, v := range []metrics.Variant{metrics.ReferenceBudget, metrics.Realized, metrics.Escalation} {
				e, f := p.CPSC.Of(v).Or(metrics.Estimate{}), q.CPSC.Of(v).Or(metrics.Estimate{})
				equal(t, "value", f.Value, k*e.Value)
				if math.Abs(f.Low-k*e.Low) > 1e-6*f.Low || math.Abs(1/f.High-1/(k*e.High)) > 1e-6/f.High {
					t.Fatalf("%s: %v times %v is not %v", v, k, e, f)
				}
			}
		}
	})
}
