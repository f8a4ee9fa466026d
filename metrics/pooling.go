package metrics

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// fewTasks is the number below which a bootstrap has too little to draw on.
const fewTasks = 10

// longName tells apart policies that share a label.
func (i identity) longName() string {
	if i.id().IsZero() {
		return i.label + "@unidentified"
	}
	return i.label + "@" + i.id().Short()
}

// fullName tells apart policies that share a long name.
func (i identity) fullName() string { return i.longName() + "/" + i.modelID.Short() }

// namePolicies names and sorts the policies.
func (s *Sample) namePolicies() {
	labels, longNames := map[string]int{}, map[string]int{}
	for _, p := range s.policies {
		labels[p.label]++
		longNames[p.longName()]++
	}
	for _, p := range s.policies {
		switch {
		case labels[p.label] == 1:
			p.name = p.label
		case longNames[p.longName()] == 1:
			p.name = p.longName()
		default:
			p.name = p.fullName()
		}
	}
	slices.SortFunc(s.policies, func(a, b *policy) int { return cmp.Compare(a.name, b.name) })
	for _, label := range sortedKeys(labels) {
		if n := labels[label]; n > 1 {
			s.warn("split_identities", "the rows labelled %s have %d identities, so they are scored apart", label, n)
		}
	}
}

// fillCells sorts each cell's attempts into scored, superseded and excluded.
func (s *Sample) fillCells() error {
	return cmp.Or(inParallel(s.policies, func(p *policy) error {
		for _, c := range p.cells {
			if err := c.fill(&s.protocol); err != nil {
				return err
			}
		}
		return nil
	})...)
}

func (c *cell) fill(p *schema.Protocol) error {
	all := c.scored
	if len(all) > 1 {
		sortByReplicate(all)
	}
	var excluded []*attempt
	for i, a := range all {
		switch {
		case a.outcome == schema.Fatal:
			return fmt.Errorf("%v ended with %s, and the %s protocol refuses such a run: run it again", a, a.cause(), p.Name)
		case !a.outcome.Scored():
			excluded = append(excluded, a)
		case i > 0 && a.repeats(all[i-1]):
			return fmt.Errorf("%v repeats %v: give each result once, since a copy would count as more evidence", a, all[i-1])
		}
	}
	if excluded != nil {
		c.scored, c.aside = filter(all, func(a *attempt) bool { return a.outcome.Scored() }), &aside{all: all, excluded: excluded}
	}
	if p.Replicates == schema.OneReplicate && len(c.scored) > 1 {
		return fmt.Errorf("%v is a second attempt after %v, and the %s protocol allows one", c.scored[1], c.scored[0], p.Name)
	}
	c.supersede(p)
	return nil
}

// quota returns the most attempts of a cell that the protocol scores.
func quota(p *schema.Protocol) int {
	switch p.Replicates {
	case schema.OneReplicate, schema.FirstReplicate:
		return 1
	case schema.LatestReplicates:
		return p.Latest
	}
	return math.MaxInt
}

// supersede sets aside the scored attempts beyond the protocol's quota.
func (c *cell) supersede(p *schema.Protocol) {
	n, most := len(c.scored), quota(p)
	if n <= most {
		return
	}
	if c.aside == nil {
		c.aside = &aside{all: c.scored}
	}
	if p.Replicates != schema.LatestReplicates {
		c.scored, c.aside.superseded = c.scored[:most], c.scored[most:]
		return
	}
	byTime := slices.Clone(c.scored)
	slices.SortStableFunc(byTime, func(a, b *attempt) int { return cmp.Compare(a.when, b.when) })
	c.aside.superseded, c.scored = byTime[:n-most], byTime[n-most:]
	sortByReplicate(c.scored)
}

// checkPolicies labels stand-ins, and warns of rows that only a label unites.
func (s *Sample) checkPolicies() error {
	var mixed []string
	fields := map[string]bool{}
	for i, differing := range inParallel(s.policies, (*policy).readSources) {
		if len(differing) > 0 {
			mixed = append(mixed, s.policies[i].name)
		}
		for _, field := range differing {
			fields[field] = true
		}
	}
	if standIns := s.standIns(); len(standIns) > 0 {
		s.note("Stand-ins are scripted, and say nothing about any real model: %s.", words.List(standIns))
	}
	if len(mixed) > 0 {
		s.warn("pooled_by_label", "rows with no identity are pooled by label although they differ in %s: %s", words.List(sortedKeys(fields)), words.List(mixed))
	}
	if n := len(s.tasks); n < fewTasks {
		s.warn("few_tasks", "with only %s, intervals are rough and the ranking may not hold on others", words.Count(n, "task"))
	}
	return nil
}

// checkStops warns of stop reasons that this release does not know. Protocols take
// them for faults, so a misspelt "fail" would otherwise raise a solve rate unseen.
func (s *Sample) checkStops() {
	var unknown unknownStops
	for _, p := range s.policies {
		for _, c := range p.cells {
			for _, a := range c.all() {
				unknown.add(a.stop, a.void, 1)
			}
		}
	}
	s.warnings = append(s.warnings, unknown.warnings()...)
}

// unknownStops counts rows by their stop reason.
type unknownStops map[schema.Stop]int

func (u *unknownStops) add(stop schema.Stop, void string, rows int) {
	if void == "" && stop.Kind() == schema.KindUnknown {
		*u = increase(*u, stop, rows)
	}
}

func (u unknownStops) warnings() []schema.Warning {
	if len(u) == 0 {
		return nil
	}
	found := mapped(sortedKeys(u), func(stop schema.Stop) string { return fmt.Sprintf("%q (%s)", stop, words.Count(u[stop], "row")) })
	return []schema.Warning{schema.Warningf("unknown_stop",
		"stop reasons that this release does not know are taken for faults, not for passes or failures: %s", words.List(found))}
}

// checkSources warns of a policy whose runs or files disagree.
func (s *Sample) checkSources() {
	s.warnings = append(s.warnings, sourceWarnings(inParallel(s.policies, func(p *policy) disagreement {
		return worstSource(p.name, func(yield func(observation) bool) {
			for _, c := range p.cells {
				for _, a := range c.all() {
					if a.outcome.Scored() && !yield(observation{a, a.passed(), a.cost}) {
						return
					}
				}
			}
		})
	}))...)
}

func (s *Sample) standIns() []string {
	return mapped(filter(s.policies, func(p *policy) bool { return p.standIn }), func(p *policy) string { return p.name })
}

// readSources labels a stand-in, and returns the fields in which the scored rows
// of an unidentified policy differ.
func (p *policy) readSources() (fields []string) {
	var attempts []*attempt // one for each stretch of a source
	for _, c := range p.cells {
		p.standIn = p.standIn || slices.ContainsFunc(c.all(), func(a *attempt) bool { return a.model.StandIn })
		for _, a := range c.scored {
			if len(attempts) == 0 || attempts[len(attempts)-1].source != a.source {
				attempts = append(attempts, a)
			}
		}
	}
	if !p.id().IsZero() {
		return nil
	}
	for i, name := range provenanceNames {
		if _, _, differ := conflict(attempts, func(a *attempt) string { return a.provenance()[i] }); differ {
			fields = append(fields, name)
		}
	}
	if _, _, differ := conflict(attempts, func(a *attempt) schema.ID { return a.agent.Prompt }); differ {
		fields = append(fields, "prompt")
	}
	return fields
}

// conflict returns the first attempt for which f is not zero, and then the first
// for which f is something else again.
func conflict[T comparable](attempts []*attempt, f func(*attempt) T) (first, other *attempt, found bool) {
	var zero, value T
	for _, a := range attempts {
		switch v := f(a); {
		case v == zero:
		case first == nil:
			first, value = a, v
		case v != value:
			return first, a, true
		}
	}
	return first, nil, false
}

// checkMissing applies the protocol's rule for a task that a policy lacks.
func (s *Sample) checkMissing() error {
	var partial []string
	for _, p := range s.policies {
		cells := p.scoredCells()
		if len(cells) == len(s.tasks) {
			continue
		}
		if s.protocol.Missing == schema.RefuseMissing {
			return fmt.Errorf("%s has no scored attempt on %s, and the %s protocol needs every task",
				p.name, words.List(s.lacking(cells)), s.protocol.Name)
		}
		partial = append(partial, fmt.Sprintf("%s (%d)", p.name, len(cells)))
	}
	if len(partial) > 0 && s.opts.Race == nil { // a race stops each at its own point
		s.warn("unequal_coverage", "of %s, some policies are scored on fewer, so their figures describe other work: %s",
			words.Count(len(s.tasks), "task"), words.List(partial))
		if s.protocol.Missing == schema.ImputeCell {
			s.note("Missing cells are left out here. Only the replay of routing strategies imputes them.")
		}
	}
	return nil
}

// lacking returns the names of the tasks that none of the cells is on.
func (s *Sample) lacking(cells []*cell) []string {
	var names []string
	for _, t := range s.tasks {
		if len(cells) > 0 && cells[0].task == t {
			cells = cells[1:]
		} else {
			names = append(names, t.Name)
		}
	}
	return names
}

func describeLimits(l schema.Limits) string {
	var parts []string
	if l.Submissions > 0 {
		parts = append(parts, words.Count(l.Submissions, "submission"))
	}
	if l.Steps > 0 {
		parts = append(parts, words.Count(l.Steps, "step"))
	}
	if usd := dollarLimit(l); usd.OK() {
		parts = append(parts, usd.String())
	}
	return cmp.Or(strings.Join(parts, ", "), "no caps")
}

// dollarLimit reads a limit of $0 as none, as schema.Limits defines it.
func dollarLimit(l schema.Limits) schema.Opt[schema.USD] {
	if l.USD.Or(schema.USD{}).IsZero() {
		return schema.Opt[schema.USD]{}
	}
	return l.USD
}
