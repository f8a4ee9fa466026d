package experiment

import (
	"time"

	"github.com/assay-eval/assay/schema"
)

// A projector follows a collection, to say what it will have cost and when it will
// end. The collection's mutex guards it.
type projector struct {
	left     func() workLeft
	underWay map[string]tally // by policy

	began       time.Time
	doneAtFirst int
	total       Estimate
	due         int // the count of attempts at which to estimate again
}

// begin announces the collection, which has so many of its planned units still open.
// Left returns the cells that it has yet to fill, whenever it is called.
func (c *collection) begin(planned, open int, left func() workLeft) {
	c.announceRefresh(left)
	c.update(func(s *Summary) {
		s.Planned, s.Done = planned, planned-open
		c.projector.left, c.projector.began, c.projector.doneAtFirst = left, time.Now(), s.Done
	})
}

// track counts an attempt as under way until end is called, with the calls that it pays for.
func (c *collection) track(policy string) (pay func(schema.Call), end func()) {
	var paid float64
	count := func(attempts int, dollars float64) {
		was := c.projector.underWay[policy]
		c.projector.underWay[policy] = tally{was.attempts + attempts, max(0, was.dollars+dollars)}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	count(1, 0)
	pay = func(call schema.Call) {
		c.mu.Lock()
		defer c.mu.Unlock()
		dollars := recorded(call).Or(schema.USD{}).Add(call.Unsettled).Dollars()
		paid += dollars
		count(0, dollars)
	}
	return pay, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		count(-1, -paid)
	}
}

// project returns the summary with its outlook. The caller holds c.mu.
func (c *collection) project() Summary {
	p, s := &c.projector, c.summary
	switch {
	case p.left == nil:
		return s
	case s.Finished():
		s.Projected, s.TimeLeft = exactly(s.Spent), schema.Some(time.Duration(0))
		return s
	case s.Done > p.doneAtFirst:
		s.TimeLeft = schema.Some(time.Duration(float64(time.Since(p.began)) * float64(s.Planned-s.Done) / float64(s.Done-p.doneAtFirst)))
	}
	if s.Attempts >= p.due {
		// An estimate reads every row and cell, so a large run makes only some hundreds.
		left, e := p.left(), c.book.estimator(c.from)
		e.underWay = p.underWay
		p.total = e.total(s.Spent, left)
		p.due = s.Attempts + 1 + min(s.Attempts/4, (s.Attempts+len(left.sure)+len(left.maybe))/100)
	}
	s.Projected, s.MaxUSD = p.total.atLeast(s.Spent), c.plan.MaxUSD
	return s
}

// total returns what will have been spent once the work is done. The attempts under way
// are both in the work and, in part, in what is spent.
func (e estimator) total(spent schema.USD, left workLeft) Estimate {
	ended := spent
	for _, t := range e.underWay {
		ended = ended.Sub(schema.Dollars(t.dollars))
	}
	rest, _ := e.estimate(left)
	return rest.add(exactly(ended)).atLeast(spent)
}

func (e Estimate) atLeast(floor schema.USD) Estimate {
	for _, amount := range []*schema.Opt[schema.USD]{&e.Expected, &e.Low, &e.High} {
		if usd, ok := amount.Get(); ok {
			*amount = schema.Some(larger(usd, floor))
		}
	}
	return e
}
