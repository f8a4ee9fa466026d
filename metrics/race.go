package metrics

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/internal/race"
	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// RaceRules say what a race must show before it stops. Fix them before the first
// result. The zero value is a good default.
type RaceRules struct {
	// Floor is the solve rate that the best policy must reach, 0.9 by default.
	Floor schema.Opt[float64] `json:"floor"`

	// Alpha bounds the chance that a settled answer is outside the margins, 0.05 by
	// default.
	Alpha float64 `json:"alpha"`

	// An answer may cost CostMargin more than the best (0.1, a tenth, by default), and
	// solve FloorMargin less than the floor (0.03, three points).
	CostMargin  schema.Opt[float64] `json:"cost_margin"`
	FloorMargin schema.Opt[float64] `json:"floor_margin"`
}

// Filled returns the rules with their defaults, or says what is wrong with them.
func (r RaceRules) Filled() (RaceRules, error) {
	floor, alpha, cost, points := r.Floor.Or(defaultFloor), cmp.Or(r.Alpha, 0.05), r.CostMargin.Or(0.1), r.FloorMargin.Or(0.03)
	switch {
	case !(floor >= 0 && floor <= 1):
		return r, fmt.Errorf("the floor is %v: give a solve rate from 0 to 1, such as 0.9 for 90%%", floor)
	case !(alpha >= 0.0001 && alpha <= 0.5):
		return r, fmt.Errorf("alpha is %v: give a chance from 0.0001 to 0.5, such as 0.05", alpha)
	case !(cost >= 0 && cost <= 1):
		return r, fmt.Errorf("the cost margin is %v: give a fraction from 0 to 1, such as 0.1 for 10%%", cost)
	case !(points >= 0 && points <= 0.5):
		return r, fmt.Errorf("the floor margin is %v: give a fraction from 0 to 0.5, such as 0.03 for three points", points)
	}
	return RaceRules{schema.Some(floor), alpha, schema.Some(cost), schema.Some(points)}, nil
}

// A Race buys results only until the cheapest policy that reaches a floor is known.
// Its intervals hold however often they are read, so it can stop on them. Tasks
// weigh the same.
type Race struct {
	Rules RaceRules `json:"rules"`

	// Tasks are in the order of the race, which must be a random one. A policy's
	// results count up to its first gap in it, so finishing early gains nothing.
	Tasks    []string  `json:"tasks"`
	Entrants []Entrant `json:"entrants"`

	// Places is how many policies Alpha is shared among: by default the entrants and
	// SparePlaces more. A newcomer that takes a spare place moves nobody's intervals.
	Places int `json:"places,omitzero"`

	// Tries is how many excluded attempts make the race go on without a replicate,
	// 3 by default. Those that end a whole run, such as the spend wall or a bad key, do not count.
	Tries int `json:"tries,omitzero"`
}

// SparePlaces is how many newcomers a [Race] has room for by default.
const SparePlaces = 2

// An Entrant is a policy in a race.
type Entrant struct {
	Name       string `json:"name"`                // its rows' label
	Replicates int    `json:"replicates,omitzero"` // on each task; zero means 1
}

// Stand says where the race stands, given the rows so far, which may be none.
func (r *Race) Stand(rows []schema.Row, protocol schema.Protocol) (*Standing, error) {
	s, err := collectSlice(rows, protocol, Options{Race: r})
	if errors.Is(err, ErrNoRows) {
		return r.standing(r.start(0)), nil
	} else if err != nil {
		return nil, err
	}
	return s.standing, nil
}

func (r *Race) validate() error {
	if r == nil {
		return nil
	}
	names := mapped(r.Entrants, func(e Entrant) string { return e.Name })
	repeats := func(names []string) bool {
		return len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names)
	}
	switch {
	case len(r.Tasks) == 0 || len(names) == 0:
		return errors.New("a race needs Tasks and Entrants")
	case repeats(r.Tasks) || repeats(names):
		return errors.New("a race names a task or an entrant twice")
	case r.Places < 0 || r.Tries < 0 || slices.ContainsFunc(r.Entrants, func(e Entrant) bool { return e.Replicates < 0 }):
		return errors.New("a race's Places, Tries and Replicates must not be negative")
	}
	_, err := r.Rules.Filled()
	return err
}

func (r *Race) places() int { return cmp.Or(r.Places, len(r.Entrants)+SparePlaces) }

// racing returns the options with their race fitted to the rest. Its intervals hold
// whenever it stopped, so they serve another floor or level, or fewer policies or tasks.
func (o Options) racing() (Options, error) {
	if o.Race == nil {
		return o, nil
	}
	if b := o.Basket; b != nil && (len(b.Axes) > 0 || len(b.Weights) > 0) {
		return o, errors.New("a race weighs its tasks equally, so its rows cannot be scored under a basket")
	}
	if o.MinBudget.OK() || o.MaxBudget.OK() || o.CacheStart != "" {
		return o, errors.New("a race's verdict rests on all its rows, so they cannot be filtered by budget or by cache")
	}
	r := *o.Race
	r.Rules.Floor, r.Places = cmp.Or(o.Floor, r.Rules.Floor), r.places()
	if o.Level != 0 {
		r.Rules.Alpha = 1 - o.Level
	}
	r.Tasks = slices.DeleteFunc(slices.Clone(r.Tasks), func(name string) bool { return slices.Contains(o.Without, name) })
	o.Race, o.Basket = &r, &Basket{}
	return o, nil
}

// start returns the race before its first result.
func (r *Race) start(failure float64) *race.Race {
	rules, _ := r.Rules.Filled() // they have been checked
	return race.New(race.Rules{
		Floor: rules.Floor.Or(0), Alpha: rules.Alpha, CostMargin: rules.CostMargin.Or(0), FloorMargin: rules.FloorMargin.Or(0),
		Places: r.places(), Failure: failure,
	}, len(r.Entrants), len(r.Tasks))
}

// leastFailure returns the least that an unseen failure is charged.
func (s *Sample) leastFailure() float64 {
	var least float64
	for _, p := range s.policies {
		if p.uncharged(s.variant) == "" {
			o := outcomesOf(p.scoredCells(), s.variant)
			least = max(least, o.Budget+o.Replacement)
		}
	}
	return least
}

// runRace gives the sample its standing, if its options have a race.
func (s *Sample) runRace() error {
	r := s.opts.Race
	if r == nil {
		return nil
	}
	if len(s.opts.Only) > 0 { // r is the sample's own copy
		r.Entrants = slices.DeleteFunc(slices.Clone(r.Entrants), func(e Entrant) bool {
			return !slices.ContainsFunc(s.policies, func(p *policy) bool { return p.label == e.Name })
		})
	}
	s.warn("stopped_early", "a race chose when to stop buying these rows, so these intervals and tests are surer than they should be")
	state, place := r.start(s.leastFailure()), map[string]int{}
	for i, name := range r.Tasks {
		place[name] = i
	}
	policies := make([]*policy, len(r.Entrants))
	for _, p := range s.policies {
		i := slices.IndexFunc(r.Entrants, func(e Entrant) bool { return e.Name == p.label })
		switch {
		case len(p.scoredCells()) == 0: // its faults are no reason to go on without it
			continue
		case i < 0:
			s.notes = append(s.notes, p.name+" is not in the race.")
			continue
		case policies[i] != nil:
			return fmt.Errorf("the race has rows of two policies that are both labelled %q", p.label)
		case p.unpriced != "":
			return fmt.Errorf("%s cannot be raced on cost: %s", p.name, p.unpriced)
		}
		policies[i] = p
		for _, c := range p.cells {
			switch t, raced := place[c.task.Name]; {
			case !raced || !c.complete(max(1, r.Entrants[i].Replicates), cmp.Or(r.Tries, 3)):
			case len(c.scored) == 0:
				state.Skip(i, t)
			default:
				state.Record(i, t, c.result(s.variant))
			}
		}
	}
	s.standing = r.standing(state)
	s.raced = func(p *policy, c *cell) bool {
		i := slices.IndexFunc(policies, func(q *policy) bool { return q != nil && q.name == p.name })
		t, raced := place[c.task.Name]
		return i >= 0 && raced && t < state.Reached(i)
	}
	return nil
}

func (c *cell) result(v Variant) stat.Result {
	return stat.Result{Charge: c.charge(v), Solved: c.rate()}
}

// stopsOfTheRun end a whole run, and say nothing of the task that met them.
var stopsOfTheRun = []schema.Stop{schema.StopInterrupted, schema.StopSpendWall, schema.StopCredentials, schema.StopQuota, schema.StopModelMismatch}

// complete reports whether so many replicates have a result, or have had their tries.
func (c *cell) complete(replicates, tries int) bool {
	failed := map[int]int{}
	for _, a := range c.excluded() {
		if a.void == "" && !slices.Contains(stopsOfTheRun, a.stop) {
			failed[a.replicate]++
		}
	}
	counted := slices.Concat(c.scored, c.superseded())
	for _, a := range counted {
		delete(failed, a.replicate)
	}
	done := len(counted)
	for _, n := range failed {
		if n >= tries {
			done++
		}
	}
	return done >= replicates
}
