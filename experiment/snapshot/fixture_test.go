package snapshot_test

import (
	"flag"
	"os"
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
