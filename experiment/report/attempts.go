package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

const (
	attemptsBudget = 3 << 20 // bytes of the page that attempts may fill
	leastShare     = 600     // bytes that an attempt's heading and note need
)

// attemptIndex holds the attempts of each cell of the heat map, for the script.
type attemptIndex map[string][]attempt

type attempt struct {
	Heading string     `json:"heading"`
	Note    string     `json:"note"`
	Parts   []evidence `json:"parts"`
}

// evidence is one part of an attempt: a verdict, its diff or its trajectory.
type evidence struct {
	Heading string `json:"heading"`
	Turns   []turn `json:"turns"`
}

// A turn is a label, and the text under it.
type turn [2]string

func cellKey(policy int, task string) string {
	return fmt.Sprintf("%d-%s", policy, schema.Digest([]byte(task)).Short())
}

// attempts gives each attempt an equal share of the budget. Failures are what a reader
// comes for, so they are first in a cell, and the last to be left out.
func (f *findings) attempts() attemptIndex {
	rows := f.traced
	interest := func(r schema.Row) int {
		outcome := f.protocol.Outcome(r)
		return slices.Index([]bool{outcome == schema.Failure, outcome != schema.Success, true}, true)
	}
	slices.SortFunc(rows, func(a, b schema.Row) int {
		return cmp.Or(interest(a)-interest(b), cmp.Compare(a.Replicate, b.Replicate), cmp.Compare(a.Rerun, b.Rerun), cmp.Compare(a.ID, b.ID))
	})
	rows = rows[:min(len(rows), attemptsBudget/leastShare)]
	index := attemptIndex{}
	for _, r := range rows {
		name, _ := f.sample.PolicyOf(r)
		key := cellKey(f.place[name], r.Task.Name)
		index[key] = append(index[key], f.attempt(r, attemptsBudget/len(rows)))
	}
	return index
}

func (f *findings) attempt(r schema.Row, share int) attempt {
	e := experiment.ReadEvidence(r)
	a := attempt{Heading: f.heading(r), Note: shorten(strings.TrimSpace(r.Detail+" "+strings.Join(e.Notes, " ")), leastShare/2)}
	var cut bool
	if a.Parts, cut = fit(parts(r, e), share-leastShare); cut {
		a.Note += " Shortened to keep this page small: assay show has the whole of it."
	}
	return a
}

func (f *findings) heading(r schema.Row) string {
	var result string
	switch outcome := f.protocol.Outcome(r); {
	case r.Void != "":
		result = "Not counted: " + shorten(r.Void, 80)
	case outcome == schema.Success:
		result = "Passed"
	case outcome != schema.Failure:
		result = "Not counted: it " + shorten(r.Stop.Words(), 80)
	case r.Stop == schema.StopFailed:
		result = "Failed"
	default:
		result = "Failed: it " + shorten(r.Stop.Words(), 80)
	}
	facts := []string{fmt.Sprint("replicate ", r.Replicate)}
	if cost, ok := f.score.CostBasis.Of(r).Get(); ok {
		facts = append(facts, words.Dollars(cost.Dollars()))
	}
	if c, _ := f.sample.Charge(r); c.Of(f.score.Variant).OK() && c.Of(f.score.Variant) != c.Realized {
		facts = append(facts, "charged "+words.Dollars(c.Of(f.score.Variant).Or(schema.USD{}).Dollars()))
	}
	if steps, ok := r.Steps.Get(); ok {
		facts = append(facts, words.Count(steps, "step"))
	}
	return result + " (" + strings.Join(facts, ", ") + ")"
}

// parts puts first what best explains a failure: the last verdict, and what the tests printed.
func parts(r schema.Row, e experiment.Evidence) (parts []evidence) {
	if len(e.Gradings) == 0 && r.Submissions == schema.Some(0) {
		parts = append(parts, evidence{Heading: "It submitted nothing, so no test ran."})
	}
	for _, g := range slices.Backward(e.Gradings) {
		parts = append(parts, verdict(g))
	}
	if e.Diff != "" {
		parts = append(parts, evidence{"What it changed", []turn{{"", e.Diff}}})
	} else {
		parts = append(parts, evidence{Heading: "No change to the task's files is on record."})
	}
	did := evidence{Heading: "What it did"}
	for _, t := range e.Turns {
		did.Turns = append(did.Turns, turn{turnLabel(t), t.Text})
	}
	if len(did.Turns) > 0 {
		parts = append(parts, did)
	}
	return parts
}

func turnLabel(t experiment.Turn) string {
	switch t.Kind {
	case experiment.TurnUser:
		return "it was told"
	case experiment.TurnAgent:
		return fmt.Sprintf("step %d, it said", t.Step)
	case experiment.TurnCommand:
		return fmt.Sprintf("step %d, %s", t.Step, shorten(t.Tool, 40))
	}
	return string(t.Kind)
}

func verdict(g agent.Grading) evidence {
	e := evidence{Heading: shorten(g.String(), 300)}
	if g.Rubric != nil {
		e.Turns = append(e.Turns, turn{"criteria", criteria(*g.Rubric)})
	}
	if output, stored := g.Output.Get(); stored {
		e.Turns = append(e.Turns, turn{"test output", cmp.Or(strings.TrimRight(output, "\n"), "(nothing was printed)")})
	}
	return e
}

func criteria(r schema.Rubric) string {
	var lines []string
	for _, c := range r.Criteria {
		line := fmt.Sprintf("%s: %s, weight %.3g", c.Name, words.Percent(c.Score), c.Weight)
		if c.Blocker {
			line += ", a blocker"
		}
		if c.Judged {
			line += ", model-judged"
		}
		lines = append(lines, line)
	}
	for _, g := range r.Gates {
		lines = append(lines, g.Name+map[bool]string{true: ": passed", false: ": failed"}[g.Passed]+", a gate")
	}
	return strings.Join(lines, "\n")
}

// fit shortens each text, then drops the middle of the last part, and then that part,
// until the JSON fits in that many bytes.
func fit(parts []evidence, bytes int) (kept []evidence, cut bool) {
	for most := 1 << 16; len(parts) > 0; most /= 2 {
		if data, _ := json.Marshal(parts); len(data) <= bytes {
			break
		}
		cut = true
		switch last := &parts[len(parts)-1]; {
		case most >= 200:
			for _, part := range parts {
				for i := range part.Turns {
					part.Turns[i][1] = shorten(part.Turns[i][1], most)
				}
			}
		case len(last.Turns) >= 6:
			keep := len(last.Turns) / 3
			last.Turns = slices.Concat(last.Turns[:keep], []turn{{"…", "turns left out"}}, last.Turns[len(last.Turns)-keep:])
		default:
			parts = parts[:len(parts)-1]
		}
	}
	return parts, cut
}
