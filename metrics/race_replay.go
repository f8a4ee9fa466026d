package metrics

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"

	"github.com/assay-eval/assay/internal/policylimit"
	"github.com/assay-eval/assay/internal/race"
	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// RaceReplay says what a [Race] would have spent on some recorded results.
type RaceReplay struct {
	Analysis

	Rules  RaceRules `json:"rules"`
	Orders int       `json:"orders"`

	// Grid is what all the scored attempts cost, and GridBest the cheapest policy that
	// reaches the floor on them, if any does.
	Grid     schema.USD `json:"grid_usd"`
	GridBest string     `json:"grid_best,omitzero"`

	MeanSpend schema.USD `json:"mean_spend_usd"`
	MostSpend schema.USD `json:"most_spend_usd"`

	// These are shares of the orders: those that ran out of tasks, that named no
	// policy, and whose answer is within the margins of the grid's.
	Unsettled     float64 `json:"unsettled_share"`
	NoAnswer      float64 `json:"no_answer_share"`
	WithinMargins float64 `json:"within_margins_share"`

	// Winners counts the first policy of each answer, settled or not, most often first.
	Winners []WinnerShare `json:"winners"`
}

// WinnerShare is how often a replayed race named one policy.
type WinnerShare struct {
	Name  string  `json:"name"`
	Share float64 `json:"share"`
}

const mostOrders = 100_000

// mostPolicies is how many of the sample's policies a race or a diff takes.
func (s *Sample) mostPolicies() int {
	cells := 0
	for _, p := range s.policies {
		cells += len(p.cells)
	}
	return policylimit.For(len(s.policies), len(s.tasks), cells)
}

// ReplayRace races the sample's priced policies over so many random orders of its
// tasks, buying one cell of each wanted policy at a time. The rules' floor counts,
// and not the options'. It takes up to 5,000 policies, or 1,000 if they share few tasks.
func (s *Sample) ReplayRace(rules RaceRules, orders int) (*RaceReplay, error) {
	rules, err := rules.Filled()
	if err != nil {
		return nil, err
	}
	if orders < 1 || orders > mostOrders {
		return nil, fmt.Errorf("%d orders: give from 1 to %d", orders, mostOrders)
	}
	if most := s.mostPolicies(); len(s.policies) > most {
		return nil, fmt.Errorf("%d policies are more than the %d that can be raced: choose some with Options.Only", len(s.policies), most)
	}
	g := &grid{Sample: s, race: Race{Rules: rules, Tasks: make([]string, len(s.tasks))}, failure: s.leastFailure()}
	r := &RaceReplay{Analysis: s.analysis().sequential(rules), Rules: rules, Orders: orders, Winners: []WinnerShare{}}
	most := slices.Max(mapped(s.policies, func(p *policy) int { return len(p.scoredCells()) }))
	for _, p := range s.policies {
		why := p.uncharged(s.variant)
		if n := len(p.scoredCells()); n < min(race.WarmUp, most) {
			why = cmp.Or(why, "it has results on only "+words.Count(n, "task"))
		}
		if why != "" {
			r.Warn(schema.Warningf("not_raced", "%s is left out of the race: %s", p.name, why))
		} else if r.Grid = r.Grid.Add(g.enter(p)); len(p.scoredCells()) < len(s.tasks) {
			r.Notes = append(r.Notes, fmt.Sprintf("%s has results on %d of %d tasks, and is raced on those.", p.name, len(p.scoredCells()), len(s.tasks)))
		}
	}
	if len(g.cells) == 0 {
		return nil, errors.New("no policy has costs to race on")
	}
	if names := s.standIns(); len(names) > 0 {
		r.Notes = append(r.Notes, "Stand-ins are scripted, and say nothing about any real model: "+words.List(names)+".")
	}
	r.add(g, g.playAll(orders))
	return r, nil
}

// A grid is a sample laid out for replay.
type grid struct {
	*Sample
	race    Race
	failure float64

	// By entrant:
	cells        [][]*cell // and then by task; nil where nothing was scored
	costs, rates []float64
}

// enter adds a policy, and returns what it spent.
func (g *grid) enter(p *policy) (spent schema.USD) {
	cells := make([]*cell, len(g.tasks))
	var charged, solved float64
	for _, c := range p.scoredCells() {
		cells[slices.Index(g.tasks, c.task)] = c
		charged, solved, spent = charged+c.charge(g.variant), solved+c.rate(), spent.Add(c.paid())
	}
	g.race.Entrants, g.cells = append(g.race.Entrants, Entrant{Name: p.name}), append(g.cells, cells)
	g.costs, g.rates = append(g.costs, charged/solved), append(g.rates, solved/float64(len(p.scoredCells())))
	return spent
}

func (c *cell) paid() (sum schema.USD) {
	for _, a := range c.scored {
		sum = sum.Add(a.cost.orZero())
	}
	return sum
}

// A lap is one replayed race.
type lap struct {
	end   race.Standing
	spent schema.USD
}

func (g *grid) playAll(orders int) []lap {
	laps, workers := make([]lap, orders), runtime.GOMAXPROCS(0)
	var playing sync.WaitGroup
	for w := range workers {
		playing.Go(func() {
			for i := w; i < orders; i += workers {
				laps[i] = g.play(rand.New(rand.NewPCG(g.opts.Seed, uint64(i))).Perm(len(g.tasks)))
			}
		})
	}
	playing.Wait()
	return laps
}

func (g *grid) play(order []int) (l lap) {
	state := g.race.start(g.failure)
	for l.end = state.Stand(); len(l.end.Wanted) > 0; l.end = state.Stand() {
		for _, i := range l.end.Wanted {
			t := state.Reached(i)
			if c := g.cells[i][order[t]]; c == nil {
				state.Skip(i, t)
			} else {
				state.Record(i, t, c.result(g.variant))
				l.spent = l.spent.Add(c.paid())
			}
		}
	}
	return l
}

// best returns the cheapest entrant that reaches the floor on the whole grid, or -1.
func (g *grid) best() int {
	best := -1
	for i, rate := range g.rates {
		if rate > 0 && rate+slack >= g.race.Rules.Floor.Or(0) && (best < 0 || g.costs[i] < g.costs[best]) {
			best = i
		}
	}
	return best
}

// agrees reports whether an answer is within the margins of the grid's.
func (g *grid) agrees(answer []int) bool {
	rules, best := g.race.Rules, g.best()
	outside := func(i int) bool {
		return g.rates[i]+slack < rules.Floor.Or(0)-rules.FloorMargin.Or(0) || best >= 0 && !sameCost(g.costs[best]*(1+rules.CostMargin.Or(0)), g.costs[i])
	}
	return (len(answer) > 0 || best < 0) && !slices.ContainsFunc(answer, outside)
}

func (r *RaceReplay) add(g *grid, laps []lap) {
	if best := g.best(); best >= 0 {
		r.GridBest = g.race.Entrants[best].Name
	}
	share := func(counts func(lap, []int) bool) float64 {
		n := len(filter(laps, func(l lap) bool { _, answer := verdictOf(l.end); return counts(l, answer) }))
		return float64(n) / float64(len(laps))
	}
	r.Unsettled = share(func(l lap, _ []int) bool { return !l.end.Settled })
	r.NoAnswer = share(func(_ lap, answer []int) bool { return len(answer) == 0 })
	r.WithinMargins = share(func(_ lap, answer []int) bool { return g.agrees(answer) })
	for i, e := range g.race.Entrants {
		if won := share(func(_ lap, answer []int) bool { return len(answer) > 0 && answer[0] == i }); won > 0 {
			r.Winners = append(r.Winners, WinnerShare{e.Name, won})
		}
	}
	slices.SortStableFunc(r.Winners, func(a, b WinnerShare) int { return cmp.Compare(b.Share, a.Share) })
	var total float64
	for _, l := range laps {
		if total += l.spent.Dollars(); r.MostSpend.Less(l.spent) {
			r.MostSpend = l.spent
		}
	}
	r.MeanSpend = schema.Dollars(total / float64(len(laps)))
}

// String returns the replay as [Text], without its Warnings.
func (r *RaceReplay) String() string { return render(Text, r.summary) }

// Write writes the replay. As CSV it has a line for each winner.
func (r *RaceReplay) Write(w io.Writer, f Format) error {
	return write(w, f, r.summary, func() *table.Table {
		t := table.New("name", "share", "mean_spend_usd", "grid_usd", "unsettled_share")
		for _, winner := range r.Winners {
			t.Add(winner.Name, exact(schema.Some(winner.Share)), exactUSD(schema.Some(r.MeanSpend)), exactUSD(schema.Some(r.Grid)), exact(schema.Some(r.Unsettled)))
		}
		return t
	})
}

func (r *RaceReplay) summary(p *table.Page) {
	t := table.New("Answer", "Share of orders")
	for _, w := range r.Winners {
		t.Add(w.Name, words.Percent(w.Share))
	}
	if r.NoAnswer > 0 {
		t.Add("(none reaches the "+words.Percent(r.Rules.Floor.Or(0))+" floor)", words.Percent(r.NoAnswer))
	}
	p.Table("", t)
	r.footer(p)
	part := ""
	if !r.Grid.IsZero() {
		part = ", or " + words.Percent(r.MeanSpend.Dollars()/r.Grid.Dollars()) + ","
	}
	p.Say(fmt.Sprintf("Over %s, a race spends %s on average%s of the grid's %s, and at most %s. It runs out of tasks in %s of them. "+
		"Its answer is within the margins of the grid's (%s) in %s.",
		words.Count(r.Orders, "order"), words.Dollars(r.MeanSpend.Dollars()), part, words.Dollars(r.Grid.Dollars()), words.Dollars(r.MostSpend.Dollars()),
		words.Percent(r.Unsettled), cmp.Or(r.GridBest, "that none reaches the floor"), words.Percent(r.WithinMargins)))
}
