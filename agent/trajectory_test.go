package agent_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// The fixture is also the permanent example of the stored format.
func TestTrajectory(t *testing.T) {
	stored, err := os.ReadFile("testdata/trajectory-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		first := runs("ls").with(func(t *turn) {
			t.Message.Text, t.Message.Reasoning = "Looking.", "Start with the files."
			t.Message.Calls = append(t.Message.Calls, agent.ToolCall{ID: "d", Name: "bash", Arguments: "[1]"})
			t.Usage = schema.Some(schema.Usage{Input: 600, CacheWrite: 400, Output: 100, Reasoning: schema.Some[int64](40)})
		})
		got := decode(t, run(t, attempt(dollars(0.025), first, billedDrop, done, runs("fix"))).Trajectory)
		want := decode(t, stored)
		for _, trajectory := range []map[string]any{got, want} {
			// The prompts may change without changing the format.
			trajectory["steps"].([]any)[0].(map[string]any)["message"] = ""
			trajectory["steps"].([]any)[4].(map[string]any)["message"] = ""
			tools := trajectory["agent"].(map[string]any)["tool_definitions"].([]any)
			function := tools[0].(map[string]any)["function"].(map[string]any)
			function["description"], function["parameters"] = "", nil
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func decode(t *testing.T, data []byte) (v map[string]any) {
	t.Helper()
	if err := json.NewDecoder(bytes.NewReader(data)).Decode(&v); err != nil {
		t.Fatal(err)
	}
	return v
}
