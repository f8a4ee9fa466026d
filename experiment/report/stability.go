package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
)

// stability returns the calibration's findings if they are about the ranking on
// this page, and otherwise nil.
func (f *findings) stability() *calibrate.Stability {
	c := f.calibration
	if c == nil || c.Ranking == nil || c.Ranking.Variant != f.score.Variant || c.Ranking.Floor != f.score.Floor {
		return nil
	}
	same := func(a, b metrics.Policy) bool {
		x, _ := a.CPSC.Of(f.score.Variant).Get()
		y, _ := b.CPSC.Of(f.score.Variant).Get()
		return a.Name == b.Name && a.Attempts == b.Attempts && a.Eligible == b.Eligible && math.Abs(x.Value-y.Value) <= 1e-9*x.Value
	}
	if !slices.EqualFunc(c.Ranking.Policies, f.score.Policies, same) {
		return nil
	}
	return c.Stability
}

func stable(s *calibrate.Stability) bool {
	return len(s.Labels) == 0 && !slices.ContainsFunc(s.Factors, func(f calibrate.Factor) bool { return f.Verdict == calibrate.Undetermined })
}

// stabilitySentence names what is undetermined too, or silence would read as stable.
func stabilitySentence(s *calibrate.Stability) string {
	var sentences, open []string
	if len(s.Labels) > 0 {
		sentences = append(sentences, "The recommendation is "+words.List(s.Labels)+".")
	}
	for _, factor := range s.Factors {
		if factor.Verdict == calibrate.Undetermined {
			open = append(open, factor.Name)
		}
	}
	if len(open) > 0 {
		sentences = append(sentences, "The rows cannot tell whether the answer survives a change of "+words.List(open)+".")
	}
	return cmp.Or(strings.Join(sentences, " "), "The answer is the same in every stability scenario.")
}

func addStability(s *section, stability *calibrate.Stability) {
	g := newGrid("If we change the", "The recommendation is")
	for _, factor := range stability.Factors {
		g.add(text(factor.Name), text(string(factor.Verdict)))
	}
	s.add(block{Heading: "Rank stability", Table: g,
		Text: "Scenarios compare point estimates. Undetermined means that the answer depends on attempts that nobody observed."})
	g = newGrid("Factor", "Scenario", "Evidence", "Verdict", "Could be recommended", "Notes")
	for _, sc := range stability.Scenarios {
		var possible []string
		for _, name := range sc.Possible {
			possible = append(possible, cmp.Or(name, "none eligible"))
		}
		g.add(text(sc.Factor), text(sc.Name), text(string(sc.Identification)), text(string(sc.Verdict)),
			text(strings.Join(possible, " or ")), text(strings.Join(sc.Notes, "; ")))
	}
	s.add(block{Heading: "Every scenario", Folded: true, Table: g})
}
