package main

import (
	"strings"
	"testing"

	"github.com/assay-eval/assay/schema/ledger"
)

func TestRanksTheStandIns(t *testing.T) {
	if _, err := sandboxes(t.Context(), ""); err != nil {
		t.Skip(err)
	}
	var stdout strings.Builder
	out := t.TempDir()
	if err := quickstart(t.Context(), out, &stdout); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"stand-in-small", "stand-in-medium", "stand-in-large", "say nothing about any real model"} {
		if !strings.Contains(stdout.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &stdout)
		}
	}
	// Six tasks, three models and three replicates, with no fault.
	if contents, err := ledger.Read(out); err != nil || len(contents.Rows) != 54 {
		t.Errorf("got %d rows, %v", len(contents.Rows), err)
	}
}
