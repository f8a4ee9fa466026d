package gate

import (
	"fmt"
	"strings"

	"github.com/assay-eval/assay/internal/words"
)

// compare judges the router against one baseline. axes follows c.Axes.
func (c Criteria) compare(baseline string, quality figures, axes []figures, intervals bool) Comparison {
	out := Comparison{Baseline: baseline, Quality: quality.difference(c.quality(quality.delta), intervals)}
	found := map[Finding][]string{}
	var mayBeBetter, mayBeWorse []string
	for i, f := range axes {
		name, delta := string(c.Axes[i]), f.delta.rounded()
		finding := c.axis(c.Axes[i], delta)
		out.Axes = append(out.Axes, AxisResult{c.Axes[i], f.difference(finding, intervals)})
		found[finding] = append(found[finding], name)
		if delta.low < -c.Tolerance {
			mayBeBetter = append(mayBeBetter, name)
		}
		if finding == Suspect || c.Strict && delta.high > c.Tolerance {
			mayBeWorse = append(mayBeWorse, name)
		}
	}
	verdict := func(v Verdict, reason string, axes ...string) Comparison {
		out.Verdict, out.Reason = v, strings.TrimSpace(reason+" "+strings.Join(axes, ", "))
		return out
	}
	// Quality is a precondition: no saving buys it back, and more of it is no win.
	switch {
	case out.Quality.Finding == Inferior:
		return verdict(Fail, "the pass rate is lower by more than the margin")
	case len(found[Worse]) > 0:
		return verdict(Fail, "it is worse on", found[Worse]...)
	case len(mayBeBetter) == 0:
		return verdict(Fail, "it is better on no axis")
	case quality.router == 0: // against a weak baseline, doing nothing would win
		return verdict(Inconclusive, "it has no verified successes")
	case out.Quality.Finding != NonInferior:
		return verdict(Inconclusive, "the pass rate is not shown to be within the margin")
	case len(mayBeWorse) > 0:
		return verdict(Inconclusive, "it may be worse on", mayBeWorse...)
	case len(found[Better]) == 0:
		return verdict(Inconclusive, "it is not shown to be better on", mayBeBetter...)
	}
	return verdict(Pass, "quality holds and it is better on", found[Better]...)
}

func (c Criteria) quality(delta span) Finding {
	switch delta = delta.rounded(); {
	case delta.low >= -c.QualityMargin:
		return NonInferior
	case delta.high < -c.QualityMargin:
		return Inferior
	}
	return Unclear
}

// axis gives cost no benefit of the doubt: a router that looks dearer must not
// pass because a few dear tasks widen the interval.
func (c Criteria) axis(axis Axis, delta span) Finding {
	switch {
	case delta.high < -c.Tolerance:
		return Better
	case delta.low > c.Tolerance:
		return Worse
	case delta.low >= -c.Tolerance && delta.high <= c.Tolerance:
		return Tie
	case delta.value > c.Tolerance && (delta.low > 0 || axis == Cost):
		return Suspect
	}
	return Unclear
}

// decide fills in the verdict. Clearing one baseline and losing to another is
// a failure, not an average.
func (r *Result) decide() {
	for _, c := range r.Coverage {
		if share := float64(c.Measured) / float64(c.Tasks); round(share, 9) < r.Criteria.CoverageFloor {
			r.Blockers = append(r.Blockers, fmt.Sprintf("%s is measured on %d of %d tasks, below the floor of %s",
				c.Arm, c.Measured, c.Tasks, words.Percent(r.Criteria.CoverageFloor)))
		}
	}
	for _, verdict := range []Verdict{Fail, Inconclusive, Pass} {
		if reasons := r.reasons(verdict); len(reasons) > 0 {
			r.Verdict, r.Reason = verdict, strings.Join(reasons, "; ")
			break
		}
	}
	if len(r.Blockers) > 0 {
		r.Provisional = r.Verdict
		r.Verdict, r.Reason = Untested, strings.Join(r.Blockers, "; ")
	}
}

func (r *Result) reasons(verdict Verdict) []string {
	var reasons []string
	for _, c := range r.Comparisons {
		if c.Verdict == verdict {
			reasons = append(reasons, fmt.Sprintf("against %s, %s", c.Baseline, c.Reason))
		}
	}
	return reasons
}
