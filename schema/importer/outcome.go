package importer

import (
	"strings"

	"github.com/assay-eval/assay/schema"
)

// stopWords holds, folded, the words whose meaning is beyond doubt. "error" and
// "timeout" are not among them: some tools blame them on the model, and some on
// the infrastructure.
var stopWords = words(map[schema.Stop]string{
	schema.StopPassed:    "pass passed resolved solved success succeeded successful correct ok",
	schema.StopFailed:    "fail failed failure unresolved notresolved unsolved unsuccessful incorrect wrong",
	schema.StopStepCap:   "steplimit",
	schema.StopWallClock: "walllimit abandoned",
})

func words(lists map[schema.Stop]string) map[string]schema.Stop {
	stops := map[string]schema.Stop{}
	for stop, list := range lists {
		for word := range strings.FieldsSeq(list) {
			stops[word] = stop
		}
	}
	return stops
}

// stop reads an outcome or a stop reason, and returns "" for a blank.
func (p *plain) stop(v value) schema.Stop {
	if stop, ok := p.opts.Outcomes[v.text]; ok {
		return stop
	}
	if passed, ok := truth(v.text); ok {
		return stopOf(passed)
	}
	if v.text == "" {
		return ""
	}
	for word, stop := range p.opts.Outcomes {
		if strings.EqualFold(word, v.text) {
			return stop
		}
	}
	if stop := schema.Stop(strings.ToLower(v.text)); stop.Kind() != schema.KindUnknown {
		return stop
	}
	stop, ok := stopWords[strings.NewReplacer(" ", "", "_", "", "-", "").Replace(strings.ToLower(v.text))]
	if !ok {
		v.bad("is not a known outcome: write pass or fail, or give its meaning with --outcome WORD=STOP, " +
			"where STOP is passed, failed, wall_clock, harness_fault or another stop reason")
	}
	return stop
}

// outcome takes the verdict from the outcome column, or else from full marks,
// or else from the stop reason.
func (p *plain) outcome(row *schema.Row) {
	word := p.get("outcome")
	said, stop := p.stop(word), p.stop(p.get("stop"))
	row.Score = p.get("score").fraction()
	switch score, scored := row.Score.Get(); {
	case !scored:
	case p.bound["outcome"] == nil && (stop == "" || stop.Kind() == schema.KindOutcome):
		said = stopOf(score == 1)
	case said == schema.StopPassed && score < 1 && p.bound["outcome"][0] == "status" && p.chosen["outcome"] == "":
		word.bad("stands beside a score below 1, and may only mean that the attempt finished: " +
			"pass --column outcome=status if it means a pass, or --column outcome= to go by the score")
	}
	if said == "" {
		said = stop
	}
	if stop == "" {
		stop = said
	}
	if said == "" && row.Void == "" {
		p.c.fail("the outcome is blank: fill it in, or pass --outcome =verifier_fault to count such rows as ungraded")
	}
	if row.Passed, row.Stop = said == schema.StopPassed, stop; stop == "" {
		row.Stop = schema.StopHarnessFault
	}
}
