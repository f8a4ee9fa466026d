package cli

import (
	"testing"

	"github.com/spf13/cobra"
)

func TestOptionsAreShownAsFlags(t *testing.T) {
	cmd := new(cobra.Command)
	new(input).addFlags(cmd)
	new(analysis).addFlags(cmd)
	for message, want := range map[string]string{
		`set Options.AcceptIdentical if so`:                "set --accept-identical if so",
		`choose with metrics.Options.Phases.`:              "choose with --phase.",
		`(Options.Without, Options.Resamples)`:             "(--without, --resamples)",
		`Options.Scorer = "exact"`:                         "--scorer exact",
		`Options.Columns["cost"]`:                          "--column cost=NAME",
		`Options.Outcomes[WORD]`:                           "--outcome WORD=STOP",
		`Options.Columns["score"] = "" leaves it`:          "--column score= leaves it",
		`Options.Outcomes[""] = "verifier_fault"`:          "--outcome =verifier_fault",
		`Options.Columns["agent"] = "Bob's $(agent) name"`: `--column 'agent=Bob'\''s $(agent) name'`,
		`Options.Gamma has no flag here`:                   "Options.Gamma has no flag here",
	} {
		if got := (flagNames{cmd.Flags()}).translate(message); got != want {
			t.Errorf("%s became %s, want %s", message, got, want)
		}
	}
}
