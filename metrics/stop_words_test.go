package metrics

import "testing"

func TestStopCountsAgreeWithTheirNumber(t *testing.T) {
	const want = "2 were interrupted, 4: its task changed, 1 used all its steps, 3 used all their submissions"
	if got := stopCounts(map[string]int{"submission_cap": 3, "step_cap": 1, "interrupted": 2, "its task changed": 4}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
