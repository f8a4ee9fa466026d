package calibrate

import (
	"maps"
	"slices"

	"github.com/assay-eval/assay/schema"
)

// Signal is one way in which permissive attempts may tell the panel's policies
// apart. If none does, more replicates will not either.
type Signal struct {
	// Name is "first-submit" (the share of attempts that passed at once),
	// "eventual-success" (that passed at all), "repair-cost" (the share of spend
	// that came after a rejection) or "feedback-use" (the share of attempts that
	// passed, among those rejected once).
	Name string `json:"name"`

	Shares    map[string]float64 `json:"shares"` // by policy, where it is defined
	Gap       float64            `json:"gap"`    // between the highest and the lowest
	Separates bool               `json:"separates"`
}

// minRejected is the fewest rejected attempts from which a rate of recovery is
// read. One lucky repair would otherwise count as separation.
const minRejected = 5

func rejectedOnce(r schema.Row) bool { return submissionsOf(r) > 0 && !passedFirstTime(r) }

func separation(byPolicy map[string]sample, minGap float64) []Signal {
	measures := []struct {
		name string
		of   func(sample) (float64, bool)
	}{
		{"first-submit", func(s sample) (float64, bool) { return share(s.count(passedFirstTime), s.attempts()), true }},
		{"eventual-success", func(s sample) (float64, bool) { return share(s.successes(), s.attempts()), true }},
		{"repair-cost", repairShare},
		{"feedback-use", func(s sample) (float64, bool) {
			rejected := s.count(rejectedOnce)
			return share(s.successes()-s.count(passedFirstTime), rejected), rejected >= minRejected
		}},
	}
	var signals []Signal
	for _, m := range measures {
		signal := Signal{Name: m.name, Shares: map[string]float64{}}
		for policy, s := range byPolicy {
			if value, ok := m.of(s); ok {
				signal.Shares[policy] = value
			}
		}
		if values := slices.Collect(maps.Values(signal.Shares)); len(values) > 1 {
			signal.Gap = slices.Max(values) - slices.Min(values)
			signal.Separates = reaches(signal.Gap, minGap)
		}
		signals = append(signals, signal)
	}
	return signals
}

// repairShare compares repair with a policy's own spend, so that a difference
// in list price alone is no separation.
func repairShare(s sample) (float64, bool) {
	var total, repair schema.USD
	for _, r := range s {
		if !scored(r) {
			continue
		}
		spend := spendOf(r).Or(schema.USD{})
		total = total.Add(spend)
		if rejectedOnce(r) {
			if len(r.Checkpoints) == 0 || !r.Checkpoints[0].Spend.OK() {
				return 0, false
			}
			repair = repair.Add(spend.Sub(r.Checkpoints[0].Spend.Or(spend)))
		}
	}
	return repair.Dollars() / total.Dollars(), !total.IsZero()
}
