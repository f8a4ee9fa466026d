package main

import (
	"testing"

	"github.com/assay-eval/assay/internal/unprivileged"
)

func TestNeedsNoPrivileges(t *testing.T) {
	unprivileged.Rerun(t, "TestRanksTheStandIns", "-test.run=^TestRanksTheStandIns$")
}
