package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// An answer is the top of the page.
type answer struct {
	Notice   string // that the figures are not of real models
	Cards    []card
	Warnings []string
	Ladder   string
	Sentence string // the recommendation in full
	Checks   []string
	Facts    []fact
	Notes    []string // the warnings that need no action
}

// A card answers one of the reader's questions. Its headline claims no more than its
// text holds, since some readers stop there.
type card struct {
	ID, Question, Headline, Text string

	List     []string
	Flags    string // of the command, that would give an answer
	Doubtful bool
}

type fact struct{ Value, Label string }

// maxChoices is how many policies of the frontier the first card lists.
const maxChoices = 5

func (f *findings) answer() answer {
	r := f.score
	a := answer{
		Cards: []card{f.choiceCard(), f.savingCard(), f.certaintyCard()}, Facts: f.facts(),
		Sentence: r.Recommendation.Sentence, Ladder: strings.Join(f.ladderSentences(), " "),
	}
	if f.drift != nil {
		a.Cards = append(a.Cards, f.driftCard())
	}
	if f.some(func(p metrics.Policy) bool { return p.StandIn }) || f.calibration != nil && f.calibration.StandIn {
		a.Notice = "Scripted stand-ins are behind these figures, which say nothing of any real model."
	}
	for _, reading := range f.readings() {
		if !reading.Changed {
			a.Checks = append(a.Checks, reading.name+", the answer stays the same.")
		}
	}
	if s := f.stability(); s != nil && stable(s) {
		a.Checks = append(a.Checks, stabilitySentence(s))
	}
	a.Warnings, a.Notes = f.warnings()
	return a
}

// warnings parts those that call for action from those that do not.
func (f *findings) warnings() (pressing, notes []string) {
	for _, w := range slices.Concat(f.calibrationWarnings(), f.score.CodedWarnings).Fold() {
		switch {
		case w.Code == "few_tasks": // it is among the doubts
		case w.Code.NeedsAction():
			pressing = append(pressing, f.reword(w.Text))
		default:
			notes = append(notes, f.reword(w.Text))
		}
	}
	return pressing, notes
}

func (f *findings) facts() []fact {
	r := f.score
	attempts, spend := 0, schema.Some(schema.USD{})
	for _, p := range r.Policies {
		attempts, spend = attempts+p.Attempts, schema.Sum(spend, p.Spend)
	}
	facts := []fact{
		counted(len(r.Policies), "policy", "policies"), counted(len(r.Tasks), "task", "tasks"),
		counted(attempts, "scored attempt", "scored attempts"),
	}
	if spend.OK() {
		facts = append(facts, fact{money(spend).Text, "at " + basisName(r.CostBasis)})
	}
	return facts
}

func counted(n int, one, many string) fact {
	if n == 1 {
		return fact{"1", one}
	}
	return fact{fmt.Sprint(n), many}
}

// leader returns the recommended policy, or else the frontier's most reliable, or else
// the first that was scored.
func (f *findings) leader() string {
	for _, i := range f.notableFirst() {
		if p := f.score.Policies[i]; p.Attempts > 0 {
			return p.Name
		}
	}
	return ""
}

// notableFirst returns the places in the ranking of the policies that the answer names,
// and then those of the rest.
func (f *findings) notableFirst() (places []int) {
	r := f.score
	names := []string{r.Recommendation.Policy}
	if r.Recommendation.Policy == "" && len(r.Frontier) > 0 {
		names[0] = r.Frontier[len(r.Frontier)-1].Name
	}
	if r.Savings != nil {
		names = append(names, r.Savings.Current)
	}
	names = append(names, f.runnerUp())
	for _, p := range slices.Backward(r.Frontier) {
		names = append(names, p.Name)
	}
	for _, p := range r.Policies {
		names = append(names, p.Name)
	}
	listed := make([]bool, len(r.Policies))
	for _, name := range names {
		if i, ok := f.place[name]; ok && !listed[i] {
			places, listed[i] = append(places, i), true
		}
	}
	return places
}

// runnerUp returns the cheapest eligible policy but the recommended one, if there is one.
func (f *findings) runnerUp() string {
	for _, p := range f.score.Policies {
		if p.Eligible && p.Name != f.score.Recommendation.Policy {
			return p.Name
		}
	}
	return ""
}

// undecided reports whether the recommended policy is only the one that leads.
func (f *findings) undecided() bool {
	best := f.score.Recommendation
	return best.Verdict == metrics.CannotTell || len(best.TiedIfCold) > 0 || f.score.Provisional
}

func (f *findings) choiceCard() card {
	c := card{ID: "use", Question: "What should we use?"}
	best, ok := f.score.Policy(f.score.Recommendation.Policy)
	if !ok {
		return f.frontierCard(c)
	}
	c.Headline = words.Policy(best.Name, best.StandIn)
	if c.Doubtful = f.undecided(); c.Doubtful {
		c.Headline += " leads so far"
	}
	rate := best.SolveRate.Or(metrics.Estimate{})
	c.Text = fmt.Sprintf("It solves %s of tasks (%s)", words.Percent(rate.Value), words.Span(rate.Low, rate.High, words.Percent))
	if cost, ok := best.CPSC.Of(f.score.Variant).Get(); ok {
		c.Text += fmt.Sprintf(", at %s per success (%s)", words.Dollars(cost.Value), words.Span(cost.Low, cost.High, words.Dollars))
	}
	c.Text += ". The ranges are " + f.score.Confidence() + " intervals."
	if price, ok := best.CostWithFailures.Get(); ok {
		c.Text += fmt.Sprintf(" With %s for each failure, a task costs %s.", words.Dollars(f.score.FailureCost.Dollars()), words.Dollars(price))
	}
	if agent := f.agents[best.Name]; agent.program {
		c.Text += fmt.Sprintf(" It is %s, run by %s.", agent.model, agent)
	}
	return c
}

// frontierCard is for results with no recommendation: what to use then depends on how
// many tasks must be solved.
func (f *findings) frontierCard(c card) card {
	r := f.score
	c.Doubtful = true
	if len(r.Frontier) == 0 {
		c.Headline, c.Text = "These results name no policy", r.Recommendation.Sentence
		return c
	}
	c.Headline = "That depends on the solve rate you need"
	c.Text = fmt.Sprintf("None qualifies at %s. The lowest cost per success at each lower rate:", words.Percent(r.Floor))
	shown := min(len(r.Frontier), maxChoices)
	if shown < len(r.Frontier) {
		c.Text = fmt.Sprintf("None qualifies at %s. The ranking marks the cheapest per success at %d lower rates, such as:", words.Percent(r.Floor), len(r.Frontier))
	}
	for i := shown - 1; i >= 0; i-- { // evenly spaced, with both ends
		p := r.Frontier[i*(len(r.Frontier)-1)/max(shown-1, 1)]
		c.List = append(c.List, fmt.Sprintf("%s at %s: %s", words.Percent(p.SolveRate.Value), words.Dollars(p.CPSC.Value), p.Name))
	}
	return c
}

func (f *findings) certaintyCard() card {
	r, best := f.score, f.score.Recommendation
	c := card{ID: "sure", Question: "How sure is that?", List: f.doubts()}
	c.Doubtful = len(c.List) > 0 || f.undecided()
	tasks := words.Count(len(r.Tasks), "task")
	switch {
	case r.Provisional:
		c.Headline, c.Text = "Provisional: the run is unfinished", fmt.Sprintf("%d of its %d cells are done, and the answer may change.", r.Progress.Done, r.Progress.Planned)
	case len(best.TiedIfCold) > 0:
		c.Headline = "Not settled: the caches were mixed"
		c.Text = fmt.Sprintf("Some attempts began with a warm cache. Had all begun cold, %s might be as cheap.", words.List(best.TiedIfCold))
	case r.Race != nil:
		c.Headline, c.Text = raceHeadline(r.Race), r.Race.Sentence
	case best.Verdict == metrics.CannotTell:
		c.Headline, c.Text = "Not settled", fmt.Sprintf("On %s, it cannot be told apart from %s. More tasks may settle it.", tasks, words.List(best.Tied))
	case best.Policy == "":
		c.Headline, c.Text = "Not settled", fmt.Sprintf("The figures are estimates from %s, and close ones may swap places.", tasks)
		if c.Doubtful = f.some(f.mayReachFloor) || len(r.Frontier) == 0; !c.Doubtful {
			c.Headline = "Settled that none solves " + words.Percent(r.Floor)
		}
	case f.runnerUp() == "":
		c.Headline, c.Text = "It is the only one that qualifies", fmt.Sprintf("On %s, there is no rival to compare its cost with.", tasks)
	default:
		c.Headline = "Settled: it is the cheapest"
		if c.Doubtful {
			c.Headline = "Settled on cost, but doubts remain"
		}
		c.Text = fmt.Sprintf("On %s, it is cheaper than every other policy that qualifies, at %s confidence.", tasks, r.Confidence())
	}
	return c
}

func (f *findings) mayReachFloor(p metrics.Policy) bool {
	return p.SolveRate.Or(metrics.Estimate{High: 1}).High >= f.score.Floor
}

// doubts lists what could overturn the answer, beside the rivals that it is tied with.
func (f *findings) doubts() (doubts []string) {
	r := f.score
	best, chosen := r.Policy(r.Recommendation.Policy)
	if low := best.SolveRate.Or(metrics.Estimate{}).Low; chosen && r.Race == nil && low < r.Floor {
		doubts = append(doubts, fmt.Sprintf("It may solve as few as %s of tasks, under the %s that a policy needs.", words.Percent(low), words.Percent(r.Floor)))
	}
	var outsiders []string
	for _, p := range r.Policies {
		dearer := chosen && p.Rank > best.Rank
		if price, ok := p.CostWithFailures.Get(); ok {
			dearer = chosen && price > best.CostWithFailures.Or(0)
		}
		if !p.Eligible && !dearer && p.Successes > 0 && f.mayReachFloor(p) {
			outsiders = append(outsiders, p.Name)
		}
	}
	if len(outsiders) > 0 && r.Race == nil {
		doubts = append(doubts, fmt.Sprintf("%s might yet qualify and win.", words.ListUpTo(outsiders, 2)))
	}
	for _, reading := range f.readings() {
		if reading.Changed {
			doubts = append(doubts, fmt.Sprintf("%s, the answer changes to %s.", reading.name, cmp.Or(reading.Winner, "no eligible policy")))
		}
	}
	if s := f.stability(); s != nil && !stable(s) {
		doubts = append(doubts, stabilitySentence(s))
	}
	if r.CodedWarnings.Has("few_tasks") {
		doubts = append(doubts, "With so few tasks, intervals are rough and the ranking may not hold on others.")
	}
	return doubts
}

// A reading is the answer when the rows are read in another way.
type reading struct {
	name string
	*metrics.Alternative
}

func (f *findings) readings() []reading {
	return slices.DeleteFunc([]reading{
		{"With excluded attempts counted as failures", f.score.ExcludedAsFailures}, {"Without the suspect tasks", f.score.WithoutSuspects},
	}, func(r reading) bool { return r.Alternative == nil })
}
