package metrics_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func capabilityTasks(counts map[string]int) []string {
	var tasks []string
	for outcomes, n := range counts {
		tasks = append(tasks, slices.Repeat([]string{outcomes}, n)...)
	}
	slices.Sort(tasks)
	return tasks
}

func capabilityOf(t *testing.T, counts map[string]int, opts metrics.CapabilityOptions) metrics.CapabilityRank {
	return metrics.RankCapability(matrixOf(t, matrixRows(capabilityTasks(counts)...), metrics.MatrixOptions{}), opts)
}

func TestCapabilityUsesSharedTasksNotRawRates(t *testing.T) {
	// c ran only on the 40 hard tasks, so it has the lowest raw rate, 50%.
	rank := capabilityOf(t, map[string]int{"PP.": 60, "FPP": 5, "FFP": 15, "FFF": 20}, metrics.CapabilityOptions{Control: "c"})
	top := rank.Models[2]
	if got := strings.Join(rank.Order(), ""); got != "abc" || rank.Finding != "" {
		t.Fatalf("order %s, finding %q", got, rank.Finding)
	}
	if top.Copeland != 2 || top.Wins["a"] != 20 || top.Wins["b"] != 15 || top.Losses["a"] != 0 || !top.Measured {
		t.Errorf("evidence %+v", top)
	}
	// Wilson for 20 of 40: 0.5 ± 1.96 × sqrt(0.25/40 + 1.96²/6400) / (1 + 1.96²/40).
	if math.Abs(top.PassRate.Low-0.35199) > 1e-5 {
		t.Errorf("pass rate %v", top.PassRate)
	}
}

func TestCapabilityOrder(t *testing.T) {
	prices := func(a, b, c float64) map[string]schema.USD {
		return map[string]schema.USD{"a": schema.Dollars(a), "b": schema.Dollars(b), "c": schema.Dollars(c)}
	}
	type options = metrics.CapabilityOptions
	for _, c := range []struct {
		name   string
		counts map[string]int
		opts   options
		want   string
	}{
		{"evidence beats price", map[string]int{"PPP": 30, "PPF": 5, "PFF": 5}, options{}, "cba"},
		{"too few cells", map[string]int{"PPP": 15, "PPF": 2, "PFF": 2}, options{MaxWidth: 1}, "abc"},
		{"too wide", map[string]int{"PPP": 10, "PPF": 1, "PFF": 1, "FFF": 10}, options{}, "abc"},
		{"too few peers", map[string]int{"PPP": 30, "PPF": 5, "PFF": 5}, options{MinDisagreements: 8}, "abc"},
		{"tie to pass rate", map[string]int{"PPP": 30, "FFF": 5, "P..": 4, ".P.": 2}, options{}, "cba"},
		{"tie to price", map[string]int{"PPP": 30}, options{Prices: prices(2, 3, 1)}, "cab"},
		{"tie to name", map[string]int{"PPP": 30}, options{Prices: prices(1, 1, 1)}, "abc"},
		{"slot by price", map[string]int{"P.P": 30, "P.F": 5, "FPF": 1}, options{}, "cba"},
		{"censored is no failure", map[string]int{"PPP": 30, "FPC": 9, "FFP": 1}, options{Prices: prices(3, 2, 1)}, "abc"},
	} {
		if got := strings.Join(capabilityOf(t, c.counts, c.opts).Order(), ""); got != c.want {
			t.Errorf("%s: order %s, want %s", c.name, got, c.want)
		}
	}
}

func TestCapabilityBandsAndFinding(t *testing.T) {
	rank := capabilityOf(t, map[string]int{"PPP": 20, "FPP": 60, "FFP": 5, "FFF": 15}, metrics.CapabilityOptions{Control: "b"})
	var got []string
	for _, b := range rank.Bands {
		got = append(got, fmt.Sprintf("%v %.2f-%.2f %.2f %v-%v", b.Models, b.MinRate.Value, b.MaxRate.Value, b.TaskShare, b.MinPrice, b.MaxPrice))
	}
	if want := []string{"[a] 0.20-0.20 0.20 $1.495-$1.495", "[b c] 0.80-0.85 0.65 $2.495-$3.495"}; !slices.Equal(got, want) {
		t.Errorf("bands %q, want %q", got, want)
	}
	if want := "the strongest model is c, not the control model b"; rank.Finding != want {
		t.Errorf("finding %q", rank.Finding)
	}
	few := capabilityOf(t, map[string]int{"PPP": 4, "PPF": 2}, metrics.CapabilityOptions{Control: "b"})
	equal(t, "on six tasks c is on top for its price alone", few.Finding,
		"c is placed above the control model b, though there are too few tasks to rank them by strength")
}

// The dearer model is the weaker: it solves 40% of the tasks that it ran. Ranked by
// price, it would be given every pass of the cheaper one on the rest.
func TestTwoModelsAreRankedByEvidence(t *testing.T) {
	for name, counts := range map[string]map[string]int{
		"through the gate":     {"PP": 16, "PF": 3, "FF": 21, "P.": 15},
		"too few for the gate": {"PP": 4, "PF": 5, "FF": 1, "P.": 5},
	} {
		m := matrixOf(t, matrixRows(capabilityTasks(counts)...), metrics.MatrixOptions{})
		order := metrics.RankCapability(m, metrics.CapabilityOptions{}).Order()
		equal(t, name, order, []string{"b", "a"})
		equal(t, name+": imputed", imputed(t, m, order, metrics.ImputeOptions{}).Count("b").Imputed, 0)
	}
	weak := capabilityOf(t, map[string]int{"PP": 4, "PF": 4, "FF": 2}, metrics.CapabilityOptions{})
	equal(t, "four tasks to none may be chance", weak.Order(), []string{"a", "b"})
}
