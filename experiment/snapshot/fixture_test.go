package snapshot_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/assay-eval/assay/experiment/snapshot"
)

var newFixture = flag.String("fixture", "", "write a fixture for a new format version into this folder")

func TestSnapshotOfAnotherReleaseVerifies(t *testing.T) {
	s := calibrated(t)
	s.Must(os.RemoveAll(s.Path("run/trajectories"))) // to keep the fixture small
	create(s, "run", "release", snapshot.Options{}.AsVersion("v0.0.0"))
	if got := faults(s, "release"); len(got) > 0 {
		t.Fatal(got)
	}
	if *newFixture != "" {
		s.Must(os.CopyFS(*newFixture, os.DirFS(s.Path("release"))))
	}
}

// The first release made this one, of a run whose dollar limit it took for a budget.
func TestFirstReleasesRunVerifiesUnderItsOwnRules(t *testing.T) {
	check, err := snapshot.Verify("testdata/snapshot-v1-run")
	if err != nil || len(check.Faults) > 0 {
		t.Fatalf("got %+v, %v", check, err)
	}
	for _, want := range []string{"the variant that ranks (realized, not reference_budget)", "of 3 policies"} {
		if !strings.Contains(strings.Join(check.Warnings, "\n"), want) {
			t.Errorf("no warning has %q: %q", want, check.Warnings)
		}
	}
}
