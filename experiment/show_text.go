package experiment

import (
	"fmt"
	"io"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// How much [Shown.Write] prints.
const (
	listedAttempts = 60
	listedTasks    = 20
	messageLines   = 12
	outputLines    = 6 // of a command, or of a grading before the last
	diffLines      = 200
	lineRunes      = 400
)

// Write prints it for a terminal, with long lists and texts shortened. Whatever a model or
// a test wrote stays text. Next is left to the caller, who knows how to ask for each.
func (s *Shown) Write(w io.Writer) error { return s.write(w, false) }

// WriteAll is [Shown.Write] with nothing shortened.
func (s *Shown) WriteAll(w io.Writer) error { return s.write(w, true) }

// A showPage is the text of a [Shown], as it is being written.
type showPage struct {
	strings.Builder
	whole bool
}

func (s *Shown) write(w io.Writer, whole bool) error {
	p := &showPage{whole: whole}
	p.attempts(s)
	if s.Attempt != nil {
		p.evidence(*s.Attempt, *s.Evidence)
	}
	p.tasks(s)
	_, err := io.WriteString(w, p.String())
	return err
}

// say writes one line.
func (p *showPage) say(format string, args ...any) {
	p.WriteString(table.Plain(fmt.Sprintf(format, args...)) + "\n")
}

// heading starts a block.
func (p *showPage) heading(format string, args ...any) {
	p.WriteString("\n")
	p.say(format, args...)
}

// quote writes stored text behind a margin, so that none of it can pass for ours. Unless
// most is zero, it keeps that many lines, from both ends.
func (p *showPage) quote(margin, text string, most int) {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	shorten := !p.whole && most > 0
	if cut := len(lines) - most; shorten && cut > 1 {
		lines[most/2] = fmt.Sprintf("[%d lines not shown]", cut)
		lines = append(lines[:most/2+1], lines[most/2+cut:]...)
	}
	for _, line := range lines {
		if runes := []rune(line); shorten && len(runes) > lineRunes {
			line = fmt.Sprintf("%s [%d characters not shown]", string(runes[:lineRunes]), len(runes)-lineRunes)
		}
		p.WriteString(strings.TrimRight(margin+table.Visible(line), " ") + "\n")
	}
}

func (p *showPage) attempts(s *Shown) {
	listed := s.Attempts
	p.say("%s, counted under the %s protocol.", words.Count(len(listed), "attempt"), s.Protocol)
	if !p.whole && len(listed) > listedAttempts {
		listed = where(listed, func(a AttemptSummary) bool { return !a.succeeded() && a.Void == "" })
		p.say("%d did not pass, of which %d are listed.", len(listed), min(len(listed), listedAttempts))
		listed = listed[:min(len(listed), listedAttempts)]
	}
	if len(listed) == 0 {
		return
	}
	t := table.New("TASK", "POLICY", "ATTEMPT", "RESULT", "WHY IT STOPPED", "COST", "STEPS", "SUBMISSIONS")
	for _, a := range listed {
		t.Add(a.Task, words.Policy(a.Policy, a.StandIn), a.numbered(), a.Result, a.Why, a.dollars(), orDash(a.Steps), orDash(a.Submissions))
	}
	p.WriteString("\n" + t.Text())
}

func orDash(n schema.Opt[int]) string {
	if !n.OK() {
		return "-"
	}
	return n.String()
}

func (a AttemptSummary) dollars() string {
	if cost, ok := a.Cost.Get(); ok {
		return words.Dollars(cost.Dollars())
	}
	return "unpriced"
}

func (a AttemptSummary) numbered() string {
	text := fmt.Sprint(a.Number)
	if a.Rerun > 0 {
		text += " (retry)"
	}
	if a.Phase != "" {
		text += " (" + a.Phase + ")"
	}
	return text
}

func (p *showPage) tasks(s *Shown) {
	fine, unlisted := 0, 0
	for i, d := range s.Tasks {
		switch {
		case d.Suspect == SuspectNone && len(s.Tasks) > 1:
			fine++
		case i >= listedTasks && !p.whole:
			unlisted++
		default:
			p.heading("Task %s: %d passed, %d failed, %d not counted.", d.Task, d.Passed, d.Failed, d.NotCounted)
			p.say("  %s", d.Sentence)
		}
	}
	if unlisted > 0 {
		p.heading("Not described: %s with an attempt that did not pass.", words.Count(unlisted, "more task"))
	}
	if fine > 0 {
		p.heading("No attempt failed at %d of the %d tasks.", fine, len(s.Tasks))
	}
	for _, k := range s.Skipped {
		p.heading("Task %s could not run: %s", k.Name, k.Reason)
	}
}

func (p *showPage) evidence(a AttemptSummary, e Evidence) {
	p.heading("Attempt %d of %s at %s: %s (replicate %d, ID %s).", a.Number, words.Policy(a.Policy, a.StandIn), a.Task, a.Result, a.Replicate, a.ID)
	if a.Why != a.Result {
		p.say("It %s.", a.Why)
	}
	if a.Detail != "" {
		p.quote("  | ", a.Detail, messageLines)
	}
	if a.Void != "" {
		p.say("It was retired: %s", a.Void)
	}
	if e.Diff != "" {
		p.heading("What it changed")
		p.quote("  | ", e.Diff, diffLines)
	} else {
		p.heading("No change to the task's files is on record.")
	}
	if len(e.Gradings) == 0 && a.Submissions == schema.Some(0) {
		p.heading("It submitted nothing, so no test ran.")
	}
	for _, g := range e.Gradings {
		p.grading(g, g.Submission == e.Gradings[len(e.Gradings)-1].Submission)
	}
	// The conversation comes last, since an agent program opens it with pages of its own prompts.
	if len(e.Turns) > 0 {
		p.heading("What it did")
	}
	for _, turn := range e.Turns {
		p.turn(turn)
	}
	if len(e.Notes) > 0 {
		p.heading("Notes")
		p.quote("  ", strings.Join(e.Notes, "\n"), 0)
	}
}

func (p *showPage) turn(t Turn) {
	most := messageLines
	switch t.Kind {
	case TurnVerdict:
		p.say("  %s", t.Text)
		return
	case TurnOutput:
		p.quote("    > ", t.Text, outputLines)
		return
	case TurnCommand:
		p.say("  Step %d, %s:", t.Step, t.Tool)
	case TurnAgent:
		p.say("  Step %d, it said:", t.Step)
	case TurnUser:
		p.say("  It was told:")
		most = diffLines // the instruction is what the tests must be held to
	default:
		p.say("  System:")
		most = outputLines
	}
	p.quote("    | ", t.Text, most)
}

func (p *showPage) grading(g agent.Grading, last bool) {
	p.heading("%s", g)
	if g.Rubric != nil {
		p.quote("  ", criteria(*g.Rubric).Text(), 0)
	}
	switch output, stored := g.Output.Get(); {
	case !stored:
	case strings.TrimSpace(output) == "":
		p.say("  Nothing was printed.")
	case last:
		p.quote("  | ", output, 0)
	default:
		p.quote("  | ", output, outputLines)
	}
}

func criteria(r schema.Rubric) *table.Table {
	t := table.New("CRITERION", "WEIGHT", "SCORE", "")
	for _, c := range r.Criteria {
		var traits []string
		if c.Blocker {
			traits = append(traits, "a blocker")
		}
		if c.Judged {
			traits = append(traits, "model-judged")
		}
		t.Add(c.Name, fmt.Sprintf("%.3g", c.Weight), words.Percent(c.Score), strings.Join(traits, ", "))
	}
	for _, g := range r.Gates {
		t.Add(g.Name, "-", map[bool]string{true: "passed", false: "failed"}[g.Passed], "a gate")
	}
	return t
}
