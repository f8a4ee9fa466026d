package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestEvaluate(t *testing.T) {
	var out strings.Builder
	if err := evaluate(t.Context(), &out, "results.csv", "tasks.json"); err != nil {
		t.Fatal(err)
	}
	// Skipping rungs keeps the 57 tasks that the large model solves, in fewer than
	// the price cascade's 60 + 35 + 21 sessions.
	for _, want := range []string{`(?m)^price-cascade +57 .* 1\.93 `, `(?m)^skip-by-repo +57 .*\) +1\.[0-8]\d `} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("no line matches %s in:\n%s", want, &out)
		}
	}
}
