package main

import (
	"io"
	"regexp"
	"strings"
	"testing"
)

func TestPilotEndsInAVerifiedSnapshot(t *testing.T) {
	if testing.Short() {
		t.Skip("the pilot makes some two hundred attempts in real sandboxes")
	}
	if _, err := sandboxes(t.Context(), ""); err != nil {
		t.Skip(err)
	}
	var stdout strings.Builder
	if err := pilot(t.Context(), t.TempDir(), &stdout, io.Discard); err != nil {
		t.Fatal(err)
	}
	const estimate = `\s+\$[\d.]+ \[\$[\d.]+, (\$[\d.]+|unbounded)\]`
	for _, want := range []string{
		`say nothing of any real model`,
		`REFERENCE-BUDGET\s+REALIZED\s+ESCALATION`,
		`stand-in-medium\s+\d+/\d+` + estimate + estimate + estimate,
		`anchor stand-in-medium, on the same suite\s+identified by`,
		`anchor stand-in-medium, on its own suite\s+identified by`,
		`Stability labels: .*-sensitive`,
		`Claim tier\s+development`,
		`Verified sha256:`,
	} {
		if !regexp.MustCompile(want).MatchString(stdout.String()) {
			t.Errorf("nothing matches %s in:\n%s", want, &stdout)
		}
	}
}
