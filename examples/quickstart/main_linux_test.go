package main

import (
	"testing"

	"github.com/assay-eval/assay/internal/nobody"
)

func TestNeedsNoPrivileges(t *testing.T) {
	nobody.Rerun(t, "TestRanksTheStandIns", "-test.run=^TestRanksTheStandIns$")
}
