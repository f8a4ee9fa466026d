package metrics

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/words"
)

// judgeGain gives the verdict on a change in which more is better.
func judgeGain(gain Estimate, margin float64) Verdict {
	margin += slack
	switch {
	case gain.Low >= -margin && gain.High <= margin:
		return Unchanged
	case gain.High < 0 && gain.Value < -margin:
		return Regressed
	case gain.Low > 0 && gain.Value > margin:
		return Improved
	}
	return CannotTell
}

// A finding is the verdict on one measure, with its evidence in words.
type finding struct {
	verdict    Verdict
	looksWorse bool // by more than the margin, whether or not beyond chance
	text       string
}

// decide lets either measure make a regression. A gain on one is an improvement
// unless the other looks worse, and only both together make Unchanged.
func (p *PolicyDrift) decide(m Margins) {
	findings := []finding{p.SolveRate.finding(BySolveRate, m)}
	if p.Score != nil {
		findings[0] = p.Score.finding(ByScore, m)
	}
	if p.Cost != nil {
		findings = append(findings, p.Cost.finding(m))
	}
	some := func(v Verdict) bool {
		return slices.ContainsFunc(findings, func(f finding) bool { return f.verdict == v })
	}
	switch {
	case some(Regressed):
		p.Verdict = Regressed
	case some(Improved) && !slices.ContainsFunc(findings, func(f finding) bool { return f.looksWorse }):
		p.Verdict = Improved
	case some(CannotTell):
		p.Verdict = CannotTell
	default:
		p.Verdict = Unchanged
	}
	p.Reason = strings.Join(mapped(findings, func(f finding) string { return f.text }), ", and ")
}

func (r *RateDrift) finding(measure Measure, m Margins) finding {
	return finding{r.Verdict, r.Difference.Value < -m.SolveRate.Or(0)-slack, fmt.Sprintf("the %s went from %s to %s (%s points)",
		measure.title(), words.Percent(r.Old), words.Percent(r.New), words.Span(r.Difference.Low, r.Difference.High, points))}
}

func (c *CostDrift) finding(m Margins) finding {
	ratio, ok := c.Ratio.Get()
	if !ok {
		return finding{c.Verdict, c.Old.OK() && c.New.Or(math.Inf(1)) > c.Old.Or(0), "costs have no ratio, since " + c.Unavailable}
	}
	return finding{c.Verdict, ratio.Value > 1+m.Cost.Or(0)+slack, fmt.Sprintf("a success went from %s to %s (ratio %s)",
		show(c.Old, words.Dollars), show(c.New, words.Dollars), words.Span(ratio.Low, ratio.High, times))}
}

func (d *Drift) conclude() {
	for _, d.Verdict = range []Verdict{Regressed, CannotTell, Improved, Unchanged} {
		deciding := filter(d.Policies, func(p PolicyDrift) bool { return p.Verdict == d.Verdict })
		if len(deciding) > 0 {
			reasons := mapped(deciding, func(p PolicyDrift) string { return "for " + p.shownName() + ", " + p.Reason })
			d.Sentence = d.Progress.qualify(d.Verdict.title() + ": " + inBrief(reasons) + ".")
			return
		}
	}
}

// inBrief joins the first few reasons, and counts the rest.
func inBrief(reasons []string) string {
	const most = 3
	if n := len(reasons); n > most {
		reasons = append(reasons[:most:most], fmt.Sprintf("and likewise for %d more", n-most))
	}
	return strings.Join(reasons, "; ")
}
