package metrics

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// capabilityZ is Shunt's rounding of the 95% normal quantile. Its confidence
// gate compares a width with a fixed limit, so the rounding is part of the rule.
const capabilityZ = 1.96

// CapabilityOptions configures [RankCapability].
type CapabilityOptions struct {
	// Prices orders the models by price, in any one unit. The default is each
	// model's mean observed cost.
	Prices map[string]schema.USD

	// Control is the model that is expected to rank highest.
	Control string

	// MinDisagreements is on how many tasks two models must differ for the pair to
	// count. By default one task that both ran is enough; Shunt's code asks for 8.
	MinDisagreements int

	// The confidence gate. A model's rank is measured if it has MinCells observed
	// cells (20 by default), a Wilson interval no wider than MaxWidth (0.35) and
	// MinPeers pairs that count (2, or 1 if there are only two models).
	MinCells int
	MaxWidth float64
	MinPeers int
}

// CapabilityRank is a strict order of models, weakest first.
type CapabilityRank struct {
	Models []ModelEvidence
	Bands  []CapabilityBand

	// Finding, if set, says that the top of the rank is not the control model.
	Finding string
}

// ModelEvidence is what stands behind a model's place in the rank.
type ModelEvidence struct {
	Model string `json:"model"`

	// Measured is false if the model failed the confidence gate and was placed by price,
	// as far as its clear wins and losses allow.
	Measured bool `json:"measured"`

	// Copeland is how many of its Peers it beats, less how many beat it.
	Copeland int `json:"copeland"`
	Peers    int `json:"peers"`

	Passes   int                    `json:"passes"`
	PassRate Estimate               `json:"pass_rate"` // over its real cells, whichever tasks they are on
	Cells    CellCounts             `json:"cells"`
	Price    schema.Opt[schema.USD] `json:"price"`

	// Wins and Losses count, for each other model, the tasks that both ran and
	// only this one, or only the other, passed.
	Wins   map[string]int `json:"wins"`
	Losses map[string]int `json:"losses"`
}

// CapabilityBand is a run of the rank in which each model's interval overlaps the next's.
type CapabilityBand struct {
	Models    []string               `json:"models"`
	MinPrice  schema.Opt[schema.USD] `json:"min_price"`
	MaxPrice  schema.Opt[schema.USD] `json:"max_price"`
	MinRate   Estimate               `json:"min_pass_rate"`
	MaxRate   Estimate               `json:"max_pass_rate"`
	TaskShare float64                `json:"task_share"` // of all tasks, those whose weakest solver is here
}

// Order returns the models' names, weakest first.
func (r CapabilityRank) Order() []string {
	order := make([]string, len(r.Models))
	for i := range r.Models {
		order[i] = r.Models[i].Model
	}
	return order
}

// RankCapability orders models by Copeland score over the tasks that each pair
// both ran. Raw pass rates would misplace a strong model that ran only on hard
// tasks. Ties go by pass rate, then price, then name. A model that fails the
// confidence gate goes in above as many models as are priced no higher, but under
// the default gate never above one that clearly beats it, nor below one that it
// clearly beats. Imputed and censored cells play no part.
func RankCapability(m *OutcomeMatrix, opts CapabilityOptions) CapabilityRank {
	if opts.Prices == nil {
		opts.Prices = m.MeanCosts()
	}
	evidence := capabilityEvidence(m, opts)
	slices.SortFunc(evidence, func(a, b ModelEvidence) int {
		return cmp.Or(a.price().Compare(b.price()), strings.Compare(a.Model, b.Model))
	})
	rank := CapabilityRank{Models: slices.DeleteFunc(slices.Clone(evidence), func(e ModelEvidence) bool { return !e.Measured })}
	slices.SortStableFunc(rank.Models, func(a, b ModelEvidence) int {
		return cmp.Or(cmp.Compare(a.Copeland, b.Copeland), cmp.Compare(a.PassRate.Value, b.PassRate.Value))
	})
	for _, e := range evidence {
		if e.Measured {
			continue
		}
		slot := len(filter(rank.Models, func(placed ModelEvidence) bool { return !e.price().Less(placed.price()) }))
		if opts.defaultGate() {
			slot = e.withinEvidence(slot, rank.Models)
		}
		rank.Models = slices.Insert(rank.Models, slot, e)
	}
	rank.Bands = capabilityBands(m, rank)
	rank.Finding = rank.against(opts.Control)
	return rank
}

// against says so if the top of the rank is not the control model. It calls no model the
// strongest whose place rests on a price.
func (r CapabilityRank) against(control string) string {
	if len(r.Models) == 0 || control == "" {
		return ""
	}
	switch top := r.Models[len(r.Models)-1]; {
	case top.Model == control:
		return ""
	case !top.Measured || slices.ContainsFunc(r.Models, func(e ModelEvidence) bool { return e.Model == control && !e.Measured }):
		return fmt.Sprintf("%s is placed above the control model %s, though there are too few tasks to rank them by strength", top.Model, control)
	default:
		return fmt.Sprintf("the strongest model is %s, not the control model %s", top.Model, control)
	}
}

func (o CapabilityOptions) defaultGate() bool {
	return o.MinDisagreements == 0 && o.MinCells == 0 && o.MaxWidth == 0 && o.MinPeers == 0
}

// withinEvidence moves a slot that price chose as far as clear results demand.
// Imputing along an order that they contradict would run backwards.
func (e ModelEvidence) withinEvidence(slot int, placed []ModelEvidence) int {
	for i, other := range placed {
		if i >= slot && e.clearlyBeats(other) {
			slot = i + 1
		}
	}
	if above := slices.IndexFunc(placed, func(other ModelEvidence) bool { return other.clearlyBeats(e) }); above >= 0 {
		return min(slot, above)
	}
	return slot
}

// clearlyBeats is McNemar's test, one-sided at 5%: five tasks to none will do.
func (e ModelEvidence) clearlyBeats(other ModelEvidence) bool {
	wins, losses := float64(e.Wins[other.Model]), float64(e.Losses[other.Model])
	return wins-losses-1 > 1.645*math.Sqrt(wins+losses)
}

// price puts a model with no price above all the others.
func (e ModelEvidence) price() schema.USD { return e.Price.Or(schema.Nanos(math.MaxInt64)) }

func capabilityEvidence(m *OutcomeMatrix, opts CapabilityOptions) []ModelEvidence {
	passed, failed, counts := capabilityOutcomes(m)
	evidence := make([]ModelEvidence, len(m.Models))
	minPeers := cmp.Or(opts.MinPeers, max(1, min(2, len(m.Models)-1)))
	for a, model := range m.Models {
		e := ModelEvidence{Model: model.Name, Cells: counts[a], Wins: map[string]int{}, Losses: map[string]int{}}
		if price, ok := opts.Prices[e.Model]; ok {
			e.Price = schema.Some(price)
		}
		for b, other := range m.Models {
			wins, losses := passed[a].shared(failed[b]), failed[a].shared(passed[b])
			if a == b || wins+losses+passed[a].shared(passed[b])+failed[a].shared(failed[b]) == 0 {
				continue
			}
			e.Wins[other.Name], e.Losses[other.Name] = wins, losses
			if wins+losses >= opts.MinDisagreements {
				e.Peers++
				e.Copeland += cmp.Compare(wins, losses)
			}
		}
		e.Passes = passed[a].shared(passed[a])
		e.PassRate = capabilityWilson(e.Passes, e.Cells.Real)
		e.Measured = e.Cells.Real >= cmp.Or(opts.MinCells, 20) && e.Peers >= minPeers &&
			e.PassRate.High-e.PassRate.Low <= cmp.Or(opts.MaxWidth, 0.35)
		evidence[a] = e
	}
	return evidence
}

func capabilityWilson(successes, trials int) Estimate {
	return Estimate(stat.Wilson(float64(successes)/float64(max(trials, 1)), float64(trials), capabilityZ))
}

func capabilityBands(m *OutcomeMatrix, rank CapabilityRank) []CapabilityBand {
	solves := map[string]int{}
	for _, model := range m.Crossovers(rank.Order()) {
		solves[model]++
	}
	var bands []CapabilityBand
	for i, e := range rank.Models {
		if i == 0 || e.PassRate.Low > rank.Models[i-1].PassRate.High || e.PassRate.High < rank.Models[i-1].PassRate.Low {
			bands = append(bands, CapabilityBand{MinRate: e.PassRate, MaxRate: e.PassRate})
		}
		band := &bands[len(bands)-1]
		band.Models = append(band.Models, e.Model)
		band.TaskShare += float64(solves[e.Model]) / float64(max(len(m.Tasks), 1))
		if e.PassRate.Value < band.MinRate.Value {
			band.MinRate = e.PassRate
		}
		if e.PassRate.Value > band.MaxRate.Value {
			band.MaxRate = e.PassRate
		}
		if price, ok := e.Price.Get(); ok && !band.MinPrice.Or(price).Less(price) {
			band.MinPrice = e.Price
		}
		if price, ok := e.Price.Get(); ok && !price.Less(band.MaxPrice.Or(price)) {
			band.MaxPrice = e.Price
		}
	}
	return bands
}
