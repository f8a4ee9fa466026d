package metrics

import (
	"cmp"
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// Score ranks the policies in rows by cost per success, and recommends one.
// It is [Collect] and then [Sample.Score].
func Score(rows []schema.Row, protocol schema.Protocol, opts Options) (*Result, error) {
	s, err := collectSlice(rows, protocol, opts)
	if err != nil {
		return nil, err
	}
	return s.Score(), nil
}

// Score ranks the sample's policies by cost per success, and recommends one.
func (s *Sample) Score() *Result { return ranker{s}.score() }

// Ranking returns the Policies of [Sample.Score] with their counts, spend, solve rates
// and costs per success, but no diagnostics. It recommends none, and so on many tasks
// takes a third of the time.
func (s *Sample) Ranking() []Policy {
	if s.standing != nil {
		return s.Score().Policies
	}
	return inParallel(ranker{s}.rank(), func(e *entry) Policy {
		s.addSpend(e)
		return e.Policy
	})
}

// A ranker works out each policy's cost per success, and what to recommend.
type ranker struct{ *Sample }

func (s ranker) score() *Result {
	if s.standing != nil {
		return s.scoreRace()
	}
	entries := s.rank()
	r := &Result{
		Analysis: s.analysis(), Floor: s.opts.floor(), Recommendation: s.recommend(entries),
		Tasks:    mapped(s.tasks, func(t *task) Task { return t.Task }),
		Coverage: s.share(s.weight()), Underfilled: slices.Clone(s.underfilled),
		Slices: s.slices(),
	}
	if s.opts.rules() != Rules1 {
		r.Frontier = frontierPolicies(entries, s.variant)
	}
	r.Policies = inParallel(entries, func(e *entry) Policy {
		if s.detail(e); !s.opts.OmitCells {
			e.Cells = s.cellResults(e)
		}
		return e.Policy
	})
	r.FailureCost, r.Savings = s.opts.FailureCost, s.savings(entries, r.Recommendation)
	r.Extensions = s.extensions(entries, r.Recommendation)
	r.ExcludedAsFailures = s.excludedAsFailures(r)
	r.WithoutSuspects = s.withoutSuspects(r)
	return r
}

// An entry is a policy's result while it is being made.
type entry struct {
	Policy
	of    *policy
	cells []*cell // the scored ones
	cost  float64 // the ranking CPSC, or infinity

	covered bool // it ran on enough of the basket to be set against the others
}

// price is what the recommendation goes by.
func (e *entry) price() float64 { return e.CostWithFailures.Or(e.cost) }

// rank returns each policy's counts, solve rate, costs and eligibility, in order.
func (s ranker) rank() []*entry {
	entries := inParallel(s.policies, s.tally)
	resample(slices.Concat(inParallel(entries, s.costJobs)...), s.costIntervals)
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(a.cost, b.cost) })
	for i, e := range entries {
		if i > 0 && sameCost(entries[i-1].cost, e.cost) {
			e.Rank = entries[i-1].Rank
		} else if !math.IsInf(e.cost, 1) {
			e.Rank = i + 1
		}
	}
	s.admit(entries)
	return entries
}

// sameCost reports whether two costs differ by no more than rounding.
func sameCost(lower, higher float64) bool { return higher <= lower*(1+slack) }

func (s ranker) tally(p *policy) *entry {
	e := &entry{of: p, cells: p.scoredCells(), cost: math.Inf(1)}
	e.Policy = Policy{Name: p.name, ID: p.id(), StandIn: p.standIn, Unpriced: p.unpriced, Tasks: len(e.cells)}
	for _, c := range p.cells {
		e.Attempts += len(c.scored)
		e.Successes += c.successes()
		e.Excluded += len(c.excluded())
		e.Superseded += len(c.superseded())
	}
	if len(e.cells) > 0 {
		weights := mapped(e.cells, (*cell).weight)
		e.Coverage = s.share(stat.Sum(weights))
		e.SolveRate = schema.Some(Estimate(stat.ClusteredRate(mapped(e.cells, (*cell).rate), weights, e.Attempts, s.opts.level())))
	}
	if !s.opts.FailureCost.IsZero() && p.uncharged(Realized) == "" {
		e.CostWithFailures = schema.Some(p.prospect().withFailures(s.opts.FailureCost.Dollars()))
	}
	return e
}

func (s ranker) costJobs(e *entry) (jobs []costJob) {
	for _, v := range s.variants {
		if j, ok := s.costJob(e, v); ok {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// costJob returns the job that fills in one variant, or records why there is none.
func (s ranker) costJob(e *entry, v Variant) (costJob, bool) {
	why := e.of.uncharged(v)
	if e.Attempts > 0 && e.Successes == 0 {
		why = noSuccesses
	}
	if why != "" {
		if e.Unavailable == nil {
			e.Unavailable = map[Variant]string{}
		}
		e.Unavailable[v] = why
		return costJob{}, false
	}
	outcomes := outcomesOf(e.cells, v)
	if v == s.variant {
		outcomes.Limit = loosestLimit(e.cells)
	}
	return costJob{e.cells, outcomes, func(c stat.Cost) {
		cost := Estimate(c.Interval)
		if v == Escalation {
			cost = withReplacementError(cost, e.cells, replacementSlopes(e.cells), s.opts.level())
		}
		*e.CPSC.field(v) = schema.Some(cost)
		if v == s.variant {
			e.cost, e.LimitBound = cost.Value, optional(c.AtLimit)
		}
	}}, true
}

func (s *Sample) addSpend(e *entry) {
	e.Spend = schema.Some(schema.USD{})
	for _, c := range e.of.cells {
		own, other := s.spent(c)
		e.Spend = schema.Sum(e.Spend, spend(own))
		for _, a := range other {
			e.OtherSpend = e.OtherSpend.Add(a.cost.orZero())
		}
		for _, a := range c.all() {
			e.JudgeSpend, e.Unsettled = e.JudgeSpend.Add(a.judge), e.Unsettled.Add(a.unsettled)
		}
		for _, a := range c.excluded() {
			e.Exclusions = increment(e.Exclusions, a.cause())
		}
	}
}

// detail adds what the ranking does not depend on.
func (s ranker) detail(e *entry) {
	if s.addSpend(e); e.Rank > 0 {
		successes := stat.Sum(ratioOf(e.cells, s.variant).Den)
		part := func(passed bool) schema.Opt[float64] {
			return schema.Some(stat.Sum(mapped(e.cells, func(c *cell) float64 {
				return c.weight() * c.mean(func(a *attempt) float64 {
					return float64(indicator(a.passed() == passed) * c.task.charge(a, s.variant).Dollars())
				})
			})) / successes)
		}
		e.WorkCost, e.ReliabilityTax = part(true), part(false)
	}
	e.Credit = s.credit(e.cells)
	e.Diagnostics = s.diagnose(e)
}

// spent divides a cell's attempts into those that Spend sums and the others.
func (s *Sample) spent(c *cell) (own, other []*attempt) {
	if s.protocol.Replicates == schema.FirstReplicate {
		return slices.Concat(c.scored, c.superseded()), c.excluded()
	}
	return c.scored, slices.Concat(c.superseded(), c.excluded())
}

func (s ranker) cellResults(e *entry) []Cell {
	charged, z := e.of.uncharged(s.variant) == "", s.opts.level().Z()
	successes := stat.Sum(mapped(e.cells, func(c *cell) float64 { return c.weight() * c.rate() }))
	return mapped(e.of.cells, func(c *cell) Cell {
		own, _ := s.spent(c)
		r := Cell{Task: c.task.Name, Attempts: len(c.scored), Successes: c.successes(), Excluded: len(c.excluded()), Spend: spend(own)}
		if r.Attempts == 0 {
			return r
		}
		r.SolveRate, r.Score = schema.Some(Estimate(stat.Wilson(c.rate(), float64(r.Attempts), z))), schema.Some(c.credit())
		r.SuccessShare = optional(c.weight() * c.rate() / successes)
		if charged {
			charge := c.charge(s.variant)
			r.Charge, r.CPSC = schema.Some(charge), optional(charge/c.rate())
			r.Contribution = optional(c.weight() * charge / successes)
		}
		return r
	})
}

func increment[K comparable](counts map[K]int, key K) map[K]int { return increase(counts, key, 1) }

func increase[K comparable](counts map[K]int, key K, by int) map[K]int {
	if counts == nil {
		counts = map[K]int{}
	}
	counts[key] += by
	return counts
}
