package snapshot_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/assay-eval/assay/experiment/internal/pilottest"
	"github.com/assay-eval/assay/experiment/snapshot"
	"github.com/assay-eval/assay/schema"
)

// verifyEdited checks a snapshot of another release, once a file of it has been
// edited and its hashes mended.
func verifyEdited(s *pilottest.Suite, file, from, to string) *snapshot.Verification {
	s.TB.Helper()
	s.Must(os.RemoveAll(s.Path("release")))
	create(s, "run", "release", snapshot.Options{}.AsVersion("v0.0.0"))
	s.Edit("release/"+file, from, to)
	mendHashes(s)
	v, err := snapshot.Verify(s.Path("release"))
	s.Must(err)
	return v
}

func mendHashes(s *pilottest.Suite) {
	var m snapshot.Manifest
	s.Must(json.Unmarshal([]byte(s.Read("release/manifest.json")), &m))
	for i, f := range m.Files {
		m.Files[i].Digest = schema.Digest([]byte(s.Read("release/" + f.Path)))
	}
	sealed, err := m.Seal()
	s.Must(err)
	s.Write("release/manifest.json", string(sealed))
}

func TestEditWithMendedHashesIsCaughtByRecomputing(t *testing.T) {
	s := calibrated(t)
	for _, c := range []struct{ file, from, to, blamed, problem string }{
		{"scores.json", `"attempts": 4`, `"attempts": 5`, "scores.json", "attempts is 5, and the rows give 4"},
		{"scores.json", `"attempts": 4,`, ``, "scores.json", "attempts is missing, and the rows give 4"},
		{"scores.json", `"floor":`, `"bonus": 1, "floor":`, "scores.json", "bonus is 1, and the rows give missing"},
		{"scores.json", `"floor":`, `"reason": 1, "floor":`, "scores.json", "reason is 1"},
		{"calibration.json", `"registered": true`, `"registered": false`, "calibration.json", "registered is false"},
		{"calibration.json", `"stand_in": true,`, ``, "calibration.json", "stand_in is missing"},
		{"charges.csv", ",true,", ",false,", "charges.csv", "differs"},
		{"manifest.json", `"tier": "development"`, `"tier": "report_grade"`, "manifest.json", "tier is report_grade"},
		{"ledger.jsonl", `"cost":{"list":0.`, `"cost":{"list":1.`, "ledger.jsonl", "its tokens come to"},
		{"plan.json", `"coverage": 0.75`, `"coverage": 0.5`, "ledger.jsonl", "plan.json: the plan does not match its id"},
	} {
		if got := verifyEdited(s, c.file, c.from, c.to).Faults; len(got) != 1 || got[0].Path != c.blamed || !strings.Contains(got[0].Problem, c.problem) {
			t.Errorf("%s, %s: faults %v", c.file, c.from, got)
		}
	}
}

func TestRewordedSentencePassesWithAWarning(t *testing.T) {
	v := verifyEdited(calibrated(t), "scores.json", `"sentence": "`, `"sentence": "In short: `)
	if !v.OK || len(v.Warnings) != 1 || !strings.HasSuffix(v.Warnings[0], "unchecked: recommendation.sentence") {
		t.Errorf("faults %v, warnings %q", v.Faults, v.Warnings)
	}
}

func TestKeyThatALaterReleaseAddsPasses(t *testing.T) {
	const stored, later = `{"policies": [{"attempts": 4}]}`, `{"policies": [{"attempts": 4, "carbon": {"value": 2}}]}`
	if difference := snapshot.Difference("scores.json", stored, later, false); difference != "" {
		t.Error(difference)
	}
	if snapshot.Difference("scores.json", stored, later, true) == "" {
		t.Error("the release that made a snapshot let a missing key pass")
	}
}

func TestTwoCheckoutsAreNotOneRelease(t *testing.T) {
	for version, want := range map[string]bool{"v1.2.0": true, "(devel)": false, "v1.2.0+dirty": false} {
		if got := snapshot.SameRelease(version, version); got != want {
			t.Errorf("%s: %v", version, got)
		}
	}
}
