package evidence_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/gate/evidence"
	"github.com/assay-eval/assay/schema"
)

// The folder has one lane's results in each of SWE-bench's two layouts.
func TestVersion1CanaryFolder(t *testing.T) {
	r, err := evidence.Canary(evidence.Folder{Dir: "testdata/canary-v1"}, gate.CanaryOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if r.Verdict != gate.Supported || r.On.Resolved != 2 || r.Gross.Tokens != schema.Some(30.0) ||
		r.Net.Tokens != schema.Some(20.0) || r.On.PerResolved.USD != schema.Some(0.105) {
		t.Errorf("got %+v", r)
	}
}

func TestCanaryFolderIsValidated(t *testing.T) {
	for _, c := range []struct{ file, from, to, want string }{
		{"manifest.json", `"agent_version": "1"`, `"agent_version": ""`, "agent_version: is missing"},
		{"manifest.json", `"prompt_sha256": "0`, `"prompt_sha256": "`, "prompt_sha256: must be"},
		{"manifest.json", `"task_set": "canary"`, `"task_set": "smoke"`, "not the smoke set"},
		{"manifest.json", `"task_set_sha256": "e`, `"task_set_sha256": "0`, "not the digest of the tasks that ran"},
		{"canary.json", `"smoke_instance_ids": ["d"]`, `"smoke_instance_ids": ["a"]`, "lowest SHA-256"},
		{"marginal_predictions.ndjson", `"m"`, `"bigger"`, `marginal_predictions.ndjson:1: model_name_or_path is "bigger"`},
		{"marginal_predictions.ndjson", `"a"`, `"b"`, `task 1 is "b", not "a"`},
		{"marginal_predictions.ndjson", `"diff"`, `""`, "whose patch is empty"},
		{"marginal_metrics.ndjson", `"c"`, `"d"`, "does not follow the predictions"},
		{"marginal_metrics.ndjson", `"tokens"`, `"resolved": false, "tokens"`, "only from the verifier"},
		{"marginal_metrics.ndjson", `700`, `"700"`, "marginal_metrics.ndjson:1: tokens"},
		{"marginal_metrics.ndjson", `700`, `7.5`, "marginal_metrics.ndjson:1: tokens"},
		{"marginal_metrics.ndjson", `700`, `-700`, "tokens is -700"},
		{"marginal_metrics.ndjson", `"governance_tokens": 100`, `"governance_tokens": null`, "marginal_metrics.ndjson:1: governance_tokens is null"},
		{"baseline_metrics.ndjson", `"governance_tokens": 0`, `"governance_tokens": 1`, "intervention was not off"},
		{"verifier_baseline.json", `"error_ids": []`, `"error_ids": ["c"]`, "error_ids"},
		{"verifier_baseline.json", `"incomplete_ids": []`, `"incomplete_ids": ["z"]`, "incomplete_ids"},
		{"verifier_marginal.jsonl", `"b"`, `"z"`, `no result for "b"`},
	} {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS("testdata/canary-v1")); err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(dir, c.file)
		write(t, path, strings.Replace(read(t, path), c.from, c.to, 1))
		if _, err := evidence.Canary(evidence.Folder{Dir: dir}, gate.CanaryOptions{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %s: got %v, want %q", c.file, c.to, err, c.want)
		}
	}
}

func TestFreeze(t *testing.T) {
	names := func(text string) string { return write(t, filepath.Join(t.TempDir(), "names.txt"), text) }
	// By sha256sum, the digests of a, b, c and d start ca97, 3e23, 2e7d and 18ac.
	sets, err := evidence.Freeze(names("b\r\n c\n\na\nd"), 2)
	if diff := cmp.Diff([][]string{{"d", "c"}, {"b", "a"}}, [][]string{sets.Smoke, sets.Canary}); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if "sha256:"+sets.SmokeSHA256 != schema.Digest([]byte("d\nc")).String() {
		t.Error("the digest is not of the names joined by newlines")
	}
	for _, text := range []string{"a", "a\na\nb"} {
		if _, err := evidence.Freeze(names(text), 1); err == nil {
			t.Errorf("%q gave no error", text)
		}
	}
}

func TestCheckFrozen(t *testing.T) {
	for tasks, want := range map[string]string{
		"c a b c": "[] <nil>",
		"d":       "no evidence of performance",
		"a c":     "the lanes lack b, of its canary set",
		"a b c d": "the lanes ran d, outside its canary set",
	} {
		if got := fmt.Sprint(evidence.CheckFrozen("testdata/canary-v1/canary.json", strings.Fields(tasks))); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %q", tasks, got, want)
		}
	}
}
