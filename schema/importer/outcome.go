package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/assay-eval/assay/schema"
)

// stopWords holds, folded, the words whose meaning is beyond doubt. "error" and
// "timeout" are not among them: some tools blame them on the model, and some on
// the infrastructure.
var stopWords = stopsByWord(map[schema.Stop]string{
	schema.StopPassed:    "pass passed resolved solved success succeeded successful correct ok",
	schema.StopFailed:    "fail failed failure unresolved notresolved unsolved unsuccessful incorrect wrong",
	schema.StopStepCap:   "steplimit",
	schema.StopWallClock: "walllimit abandoned",
})

func stopsByWord(lists map[schema.Stop]string) map[string]schema.Stop {
	stops := map[string]schema.Stop{}
	for stop, list := range lists {
		for word := range strings.FieldsSeq(list) {
			stops[word] = stop
		}
	}
	return stops
}

// meaning returns what the user says that a word means, in any case.
func (o Options) meaning(text string) (schema.Stop, bool) {
	if stop, ok := o.Outcomes[text]; ok || len(o.Outcomes) == 0 {
		return stop, ok
	}
	for _, word := range slices.Sorted(maps.Keys(o.Outcomes)) {
		if strings.EqualFold(word, text) {
			return o.Outcomes[word], true
		}
	}
	return "", false
}

// stopOf returns what a word for an outcome or a stop reason means.
func (o Options) stopOf(text string) (schema.Stop, bool) {
	if stop, ok := o.meaning(text); ok && text != "" {
		return stop, true
	}
	if passed, ok := truth(text); ok {
		return stopOf(passed), true
	}
	if stop := schema.Stop(strings.ToLower(text)); stop.Kind() != schema.KindUnknown {
		return stop, true
	}
	stop, ok := stopWords[strings.NewReplacer(" ", "", "_", "", "-", "").Replace(strings.ToLower(text))]
	return stop, ok
}

// stop reads the role's outcome or stop reason, and returns "" for a blank.
func (p *plain) stop(b *binding) schema.Stop {
	v := p.get(b)
	if v.text == "" {
		return ""
	}
	stop, known := p.stops[v.text]
	if known {
		return stop
	}
	if stop, known = p.opts.stopOf(v.text); known || v.blank() {
		p.stops[v.text] = stop
		return stop
	}
	unread := `Options.Columns["` + b.role + `"] = "" leaves the column unread`
	if strings.Trim(v.text, "0123456789.,%/") == "" {
		v.bad("is not a known outcome, and looks like a count or a rate: " + shapeNeeded + "; a code takes its meaning from Options.Outcomes[WORD], and " + unread)
	}
	v.bad("is not a known outcome: write pass or fail, or give its meaning with Options.Outcomes[WORD], " +
		"which is passed, failed, wall_clock, harness_fault or another stop reason; " + unread)
	return ""
}

// outcome takes the verdict from the outcome column, or else from full marks,
// or else from the stop reason, or else from the meaning given to a blank.
func (p *plain) outcome(row *schema.Row) {
	said, stop := p.stop(&p.of.outcome), p.stop(&p.of.stop)
	row.Score = p.get(&p.of.score).fraction()
	switch score, scored := row.Score.Get(); {
	case !scored:
	case p.of.outcome.names == nil && (stop == "" || stop.Kind() == schema.KindOutcome):
		said = stopOf(score == 1)
	case said == schema.StopPassed && score < 1 && p.guessed("outcome", "status"):
		p.get(&p.of.outcome).bad("stands beside a score below 1, and may only mean that the attempt finished: " +
			`set Options.Columns["outcome"] = "status" if it means a pass, or Options.Columns["outcome"] = "" to go by the score`)
	}
	if said == "" && stop == "" {
		said = p.opts.Outcomes[""]
	}
	if row.Accepted = p.accepted(); said == "" && stop == "" && row.Accepted.OK() {
		stop = schema.StopUngraded
	}
	if said == "" && stop == "" && row.Void == "" {
		p.c.fail(`the outcome is blank: fill it in, or set Options.Outcomes[""] = "verifier_fault" to count such rows as ungraded`)
	}
	// An outcome such as a crash says more than a stop reason of plain failure.
	if stop == "" || stop == schema.StopFailed && said != "" && said != schema.StopPassed {
		stop = said
	}
	row.Passed, row.Stop = cmp.Or(said, stop) == schema.StopPassed, cmp.Or(stop, schema.StopHarnessFault)
}

// accepted reads the verdict of a router's own check. A column that only happens to
// have that name, such as a date, stays a label.
func (p *plain) accepted() schema.Opt[bool] {
	v := p.get(&p.of.accepted)
	yes, ok := truth(v.text)
	if !ok && v.text != "" && p.chosen["accepted"] != "" {
		v.flag()
	}
	return optional(yes, ok)
}

// guessed reports whether the role has that column by its name alone.
func (p *plain) guessed(role, column string) bool {
	return p.chosen[role] == "" && slices.Contains(p.bound[role], column)
}
