package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
)

const (
	maxPairwise     = 40 // policies whose every pair is compared
	maxMatrix       = 20 // policies in the table of ratios
	maxPrintedPairs = 45
)

// A duel says of one pair what is settled. [metrics.Pair.Leader] alone decides that,
// for the statement and for the shading alike.
type duel struct {
	Key       string // the two policies' places in the ranking, the lower first
	Statement string
	Figures   []string
}

// A chooser lets the reader pick the duel that is shown.
type chooser struct {
	Menus []menu // none if there is only one pair
	Shown duel
}

type menu struct {
	Label   string
	Options []numbered
	Chosen  int
}

// compare pairs all the policies or, if they are many, each with the leader and with
// the one in use.
func (f *findings) compare(current string) error {
	families := []metrics.Family{{IntervalsOnly: true}}
	if len(f.score.Policies) > maxPairwise {
		f.anchors = []string{f.leader()}
		if current != "" && current != f.anchors[0] {
			f.anchors = append(f.anchors, current)
		}
		families = nil
		for _, name := range f.anchors {
			families = append(families, metrics.Family{Against: name, IntervalsOnly: true})
		}
	}
	for i, family := range families {
		c, err := f.sample.Compare(family)
		if err != nil {
			return err
		}
		f.outcome = c.Outcome
		f.pairs = append(f.pairs, slices.DeleteFunc(c.Pairs, func(p metrics.Pair) bool { return i > 0 && p.A == f.anchors[0] })...)
	}
	return nil
}

// pair returns the comparison of two policies, in whichever order it was made.
func (f *findings) pair(a, b string) (metrics.Pair, bool) {
	for _, p := range f.pairs {
		if p.A == a && p.B == b || p.A == b && p.B == a {
			return p, true
		}
	}
	return metrics.Pair{}, false
}

func (f *findings) headToHead() section {
	s := section{ID: "pairs", Title: "Head to head"}
	if len(f.pairs) == 0 {
		return s
	}
	lead := fmt.Sprintf("A difference is settled when its %s interval, on the tasks that both policies ran, leaves out \"no difference\".", f.score.Confidence())
	if f.anchors != nil {
		lead += fmt.Sprintf(" With %d policies, each is compared with %s only.", len(f.score.Policies), words.List(f.anchors))
	}
	b := block{Text: lead, Chooser: f.chooser()}
	if len(f.pairs) == 1 {
		b.Chooser.Menus = nil
		s.add(b)
		return s
	}
	s.add(b)
	s.say("That rule is for a pair that you had in mind beforehand. If you search all %d pairs, some may look settled by chance. "+
		"The command assay compare allows for that.", len(f.pairs))
	if n := len(f.score.Policies); n <= maxMatrix {
		s.add(block{Class: "roomy", Heading: "Cost per success, row ÷ column", Table: f.ratioMatrix(),
			Text: "A bold, shaded cell is settled: blue where the row is cheaper, and orange where it is dearer."})
	}
	all := block{Heading: "All " + words.Count(len(f.pairs), "pair"), Folded: true}
	for _, p := range f.pairs {
		all.Duels = append(all.Duels, f.duel(p))
	}
	if len(f.pairs) > maxPrintedPairs {
		all.Class = "unprinted"
	}
	s.add(all)
	return s
}

// chooser starts at the leader and its likeliest rival.
func (f *findings) chooser() *chooser {
	first := f.leader()
	c := &chooser{Menus: []menu{{Label: "Compare", Chosen: f.place[first]}, {Label: "with"}}}
	for _, i := range f.notableFirst() {
		if p, ok := f.pair(first, f.score.Policies[i].Name); ok {
			c.Menus[1].Chosen, c.Shown = i, f.duel(p)
			break
		}
	}
	for i, p := range f.score.Policies {
		if p.Attempts == 0 {
			continue
		}
		c.Menus[1].Options = append(c.Menus[1].Options, numbered{i, p.Name})
		if f.anchors == nil || slices.Contains(f.anchors, p.Name) {
			c.Menus[0].Options = append(c.Menus[0].Options, numbered{i, p.Name})
		}
	}
	return c
}

func (f *findings) duel(p metrics.Pair) duel {
	a, b := f.place[p.A], f.place[p.B]
	d := duel{Key: fmt.Sprint(min(a, b), max(a, b)), Statement: f.statement(p), Figures: []string{costFigures(p)}}
	gap, measure := p.SolveRate, "solve rate"
	if f.outcome == metrics.ByScore {
		gap, measure = p.Score, "score"
	}
	if gap == nil {
		return d
	}
	ahead, by, wins, losses := p.A, gap.Difference, gap.Wins, gap.Losses
	if by.Value < 0 {
		ahead, by, wins, losses = p.B, metrics.Estimate{Value: -by.Value, Low: -by.High, High: -by.Low}, losses, wins
	}
	lead := plain(100*by.Value) + " points above"
	if plain(100*by.Value) == "0" {
		lead = "level with"
	}
	figures := fmt.Sprintf("The %s of %s is %s that of %s (%s points). Of %s, it did better on %d and worse on %d.", measure, ahead, lead, other(p, ahead),
		words.Span(by.Low, by.High, points), words.Count(p.Tasks, "shared task"), wins, losses)
	if unmatched := len(p.OnlyA) + len(p.OnlyB); unmatched > 0 {
		figures += fmt.Sprintf(" That leaves out %s that only one of them ran.", words.Count(unmatched, "task"))
	}
	d.Figures = append(d.Figures, figures)
	return d
}

func (f *findings) statement(p metrics.Pair) string {
	does := "solves more"
	if f.outcome == metrics.ByScore {
		does = "scores higher"
	}
	cheaper, onCost := p.Leader(metrics.ByCost)
	better, onOutcome := p.Leader(f.outcome)
	switch {
	case onCost && cheaper == better:
		return fmt.Sprintf("Settled: %s is cheaper per success than %s, and %s.", cheaper, other(p, cheaper), does)
	case onCost && onOutcome:
		return fmt.Sprintf("Settled: %s is cheaper per success, and %s %s.", cheaper, better, does)
	case onCost:
		return fmt.Sprintf("Partly settled: %s is cheaper per success than %s, but we cannot tell which %s.", cheaper, other(p, cheaper), does)
	case onOutcome:
		return fmt.Sprintf("Partly settled: %s %s than %s, but we cannot tell which is cheaper per success.", better, does, other(p, better))
	}
	return fmt.Sprintf("Not settled: we cannot tell which of %s and %s is cheaper per success, or which %s.", p.A, p.B, does)
}

func other(p metrics.Pair, name string) string {
	if name == p.A {
		return p.B
	}
	return p.A
}

// costFigures puts the cheaper policy first, as the statement does.
func costFigures(p metrics.Pair) string {
	if p.Cost == nil {
		return "Their costs have no ratio: " + strings.TrimSuffix(p.Unavailable, ".") + "."
	}
	cheaper, ratio := cheaperFirst(p)
	return fmt.Sprintf("A success of %s costs %s as much as one of %s (%s).", cheaper, times(ratio.Value), other(p, cheaper), words.Span(ratio.Low, ratio.High, times))
}

// cheaperFirst returns the policy that costs less per success, and its cost over the other's.
func cheaperFirst(p metrics.Pair) (string, metrics.Estimate) {
	ratio := p.Cost.Ratio
	if ratio.Value > 1 {
		return p.B, metrics.Estimate{Value: 1 / ratio.Value, Low: 1 / ratio.High, High: 1 / ratio.Low}
	}
	return p.A, ratio
}

func (f *findings) ratioMatrix() *grid {
	g := &grid{Head: []string{"Policy"}, Matrix: true}
	for i, a := range f.score.Policies {
		g.Head = append(g.Head, fmt.Sprint(i+1))
		row := []cell{text(fmt.Sprintf("%d. %s", i+1, shorten(a.Name, longestLabel)))}
		for _, b := range f.score.Policies {
			p, _ := f.pair(a.Name, b.Name)
			row = append(row, ratioCell(p, a.Name))
		}
		g.add(row...)
	}
	return g
}

func ratioCell(p metrics.Pair, row string) cell {
	if p.Cost == nil {
		return cell{}
	}
	ratio := p.Cost.Ratio.Value
	if row == p.B {
		ratio = 1 / ratio
	}
	out := cell{Text: fmt.Sprintf("%.2f", ratio)}
	if ratio >= 10 {
		out.Text = fmt.Sprintf("%.0f", ratio)
	}
	switch cheaper, settled := p.Leader(metrics.ByCost); {
	case cheaper == row:
		out.Class = "h3"
	case settled:
		out.Class = "h1"
	}
	return out
}
