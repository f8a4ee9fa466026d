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

// Measure is something on which two policies can differ.
type Measure string

// The measures.
const (
	BySolveRate Measure = "solve_rate"
	ByScore     Measure = "score" // partial credit
	ByCost      Measure = "cost"  // the ranking CPSC
)

// alpha is the chance of any false difference that tiers allow.
const alpha = 0.05

// mostCompared is how many policies can be compared in all their pairs.
const mostCompared = 100

// Family is the comparisons that are made, and so adjusted for, together. The
// zero Family is all pairs. Declare it before looking at results.
type Family struct {
	// Against names a policy to compare each of the others with.
	Against string

	// IntervalsOnly leaves out the tests, which on many tasks take most of the time.
	// Every p is then 1, and there is no ProbCheaper and no tier.
	IntervalsOnly bool
}

// Comparison is paired comparisons of policies. It marshals to the JSON that
// "assay compare --json" prints, and prints as that command's text.
type Comparison struct {
	Analysis

	Against  string   `json:"against,omitzero"` // empty for all pairs
	Outcome  Measure  `json:"outcome"`          // ByScore if the protocol gives partial credit
	StandIns []string `json:"stand_ins,omitempty"`
	Pairs    []Pair   `json:"pairs"`

	// Tiers group policies from best Outcome to worst, and CostTiers from cheapest
	// to dearest. A tier ends at the first policy that is worse than the tier's
	// leader with a Holm-adjusted p of 0.05 or less. They need all pairs.
	Tiers     [][]string `json:"tiers,omitempty"`
	CostTiers [][]string `json:"cost_tiers,omitempty"`
}

// Pair compares policy A with policy B on the tasks that both are scored on.
// B is Family.Against, or else the one with the worse outcome.
type Pair struct {
	A     string   `json:"a"`
	B     string   `json:"b"`
	Tasks int      `json:"tasks"`
	OnlyA []string `json:"only_a,omitempty"` // unmatched tasks
	OnlyB []string `json:"only_b,omitempty"`

	// These are nil when they cannot be computed, and Unavailable says why.
	SolveRate   *Difference `json:"solve_rate"`
	Score       *Difference `json:"score"`
	Cost        *CostRatio  `json:"cost"`
	Unavailable string      `json:"unavailable,omitzero"`

	// Correlation is Pearson's r between the two policies' task scores.
	Correlation schema.Opt[float64] `json:"correlation"`
}

// Leader returns the policy that is shown to be the better on a measure, and whether
// either is. A measure is settled when its paired interval leaves out "no difference",
// which is also how a [Recommendation] tells policies apart. That holds for a pair
// that was chosen beforehand. To pick a pair out of many, go by its Holm-adjusted p.
func (p Pair) Leader(m Measure) (policy string, settled bool) {
	switch {
	case p.test(m) == nil:
	case m == ByCost:
		settled = !sameCost(1, p.Cost.Ratio.Low) || !sameCost(p.Cost.Ratio.High, 1)
	case m == ByScore:
		settled = p.Score.excludesZero()
	default:
		settled = p.SolveRate.excludesZero()
	}
	if !settled {
		return "", false
	}
	return p.better(m), true
}

func (d *Difference) excludesZero() bool {
	return d.Difference.Low > slack || d.Difference.High < -slack
}

// Difference is A's weighted mean minus B's.
type Difference struct {
	Difference Estimate `json:"difference"`

	// The tasks on which A's mean is above, equal to and below B's.
	Wins   int `json:"wins"`
	Ties   int `json:"ties"`
	Losses int `json:"losses"`

	Significance
}

// CostRatio is A's cost per success over B's.
type CostRatio struct {
	Ratio    Estimate `json:"ratio"`
	LogRatio Estimate `json:"log_ratio"`

	// ProbCheaper is the share of resamples in which A is the cheaper.
	ProbCheaper schema.Opt[float64] `json:"prob_cheaper"`

	Significance
}

// Significance is the two-sided result of exchanging A and B within tasks.
type Significance struct {
	P     float64 `json:"p"`
	Holm  float64 `json:"p_holm"` // adjusted over the family, for this measure
	Exact bool    `json:"exact"`  // otherwise P is from 20,000 random exchanges
}

// Compare aligns the policies in rows by task, and compares them in pairs. It is
// [Collect] and then [Sample.Compare].
func Compare(rows []schema.Row, protocol schema.Protocol, opts Options, family Family) (*Comparison, error) {
	s, err := collectSlice(rows, protocol, opts)
	if err != nil {
		return nil, err
	}
	return s.Compare(family)
}

// Compare compares the sample's policies in pairs, with replicates kept inside
// their task.
func (s *Sample) Compare(family Family) (*Comparison, error) { return comparer{s}.compare(family) }

// A comparer tests policies in pairs.
type comparer struct{ *Sample }

func (s comparer) compare(family Family) (*Comparison, error) {
	c := &Comparison{Analysis: s.analysis(), Against: family.Against, Outcome: s.outcome()}
	order := s.best(c.Outcome)
	matches, err := s.matches(order, family)
	if err != nil {
		return nil, err
	}
	for _, m := range matches {
		m.untested = family.IntervalsOnly
	}
	for _, group := range byTasks(matches, func(m *match) []*cell { return m.a }) {
		if group[0].Tasks > 0 {
			s.compareOutcomes(group)
			s.compareCosts(group)
		}
	}
	for _, measure := range []Measure{BySolveRate, ByScore, ByCost} {
		tests := filter(mapped(matches, func(m *match) *Significance { return m.test(measure) }), func(t *Significance) bool { return t != nil })
		for i, p := range stat.Holm(mapped(tests, func(t *Significance) float64 { return t.P })) {
			if tests[i].Holm = p; family.IntervalsOnly {
				*tests[i] = Significance{P: 1, Holm: 1}
			}
		}
	}
	c.Pairs = mapped(matches, func(m *match) Pair { return m.Pair })
	c.StandIns = s.standIns()
	if family.Against == "" && !family.IntervalsOnly {
		c.Tiers, c.CostTiers = tiers(order, c.Pairs, c.Outcome), tiers(s.best(ByCost), c.Pairs, ByCost)
	}
	return c, nil
}

func (s *Sample) outcome() Measure {
	if s.protocol.PartialCredit {
		return ByScore
	}
	return BySolveRate
}

func (m Measure) title() string {
	if m == ByCost {
		return "cost per success"
	}
	return strings.ReplaceAll(string(m), "_", " ")
}

// of returns the cell's mean of a measure other than cost.
func (m Measure) of(c *cell) float64 {
	if m == ByScore {
		return c.credit()
	}
	return c.rate()
}

// best returns the policies that have a value of the measure, best first.
func (s comparer) best(m Measure) []*policy {
	loss := map[*policy]float64{}
	for _, p := range s.policies {
		switch cells := p.scoredCells(); {
		case m != ByCost:
			loss[p] = -stat.Mean(mapped(cells, m.of), mapped(cells, (*cell).weight))
		case p.uncharged(s.variant) == "":
			loss[p] = ratioOf(cells, s.variant).Value()
		default:
			loss[p] = math.NaN()
		}
	}
	order := filter(s.policies, func(p *policy) bool { return optional(loss[p]).OK() })
	slices.SortStableFunc(order, func(p, q *policy) int { return cmp.Compare(loss[p], loss[q]) })
	return order
}

// A match is a pair while it is being compared.
type match struct {
	Pair
	a, b     []*cell // on the shared tasks
	untested bool    // only intervals are wanted
}

func (s comparer) matches(order []*policy, family Family) (matches []*match, err error) {
	if len(order) < 2 {
		return nil, fmt.Errorf("a comparison needs two policies with scored attempts, and the rows have %d; "+
			"runs of one model are one policy unless their rows name different policies", len(order))
	}
	if family.Against != "" {
		against, err := s.policy(family.Against)
		if err != nil {
			return nil, err
		}
		return mapped(filter(order, func(p *policy) bool { return p != against }), func(p *policy) *match { return s.match(p, against) }), nil
	}
	if len(order) > mostCompared {
		return nil, fmt.Errorf("%d policies are more than the %d that can be compared in all pairs: compare them against one", len(order), mostCompared)
	}
	for i, p := range order {
		for _, q := range order[i+1:] {
			matches = append(matches, s.match(p, q))
		}
	}
	return matches, nil
}

func (s comparer) match(p, q *policy) *match {
	m := &match{Pair: Pair{A: p.name, B: q.name}}
	m.a, m.b = shared(p, q)
	m.Tasks, m.OnlyA, m.OnlyB = len(m.a), unmatched(p, m.a), unmatched(q, m.b)
	for _, policy := range []*policy{q, p} {
		if why := policy.uncharged(s.variant); why != "" {
			m.Unavailable = policy.name + ": " + why
		}
	}
	if m.Tasks == 0 {
		m.Unavailable = "no shared tasks"
	}
	return m
}

// unmatched names the tasks of the policy's scored cells that are not in matched.
func unmatched(p *policy, matched []*cell) (names []string) {
	for _, c := range p.scoredCells() {
		if len(matched) > 0 && matched[0] == c {
			matched = matched[1:]
		} else {
			names = append(names, c.task.Name)
		}
	}
	return names
}

// test returns the pair's test of a measure, or nil.
func (p *Pair) test(m Measure) *Significance {
	switch {
	case m == BySolveRate && p.SolveRate != nil:
		return &p.SolveRate.Significance
	case m == ByScore && p.Score != nil:
		return &p.Score.Significance
	case m == ByCost && p.Cost != nil:
		return &p.Cost.Significance
	}
	return nil
}

// better returns the policy that leads on a measure that the pair has a test of.
func (p *Pair) better(m Measure) string {
	if m == BySolveRate && p.SolveRate.Difference.Value > 0 || m == ByScore && p.Score.Difference.Value > 0 || m == ByCost && p.Cost.Ratio.Value < 1 {
		return p.A
	}
	return p.B
}

func tiers(order []*policy, pairs []Pair, m Measure) (tiers [][]string) {
	beats := map[[2]string]bool{}
	for _, p := range pairs {
		if t := p.test(m); t != nil && t.Holm <= alpha {
			beats[[2]string{p.better(m), p.A}], beats[[2]string{p.better(m), p.B}] = true, true
		}
	}
	for _, p := range order {
		if len(tiers) == 0 || beats[[2]string{tiers[len(tiers)-1][0], p.name}] {
			tiers = append(tiers, nil)
		}
		tiers[len(tiers)-1] = append(tiers[len(tiers)-1], p.name)
	}
	return tiers
}
