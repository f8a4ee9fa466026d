package episodelog_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/assay-eval/assay/internal/episodelog"
	"github.com/assay-eval/assay/schema"
)

// logged is a line as another language's logger writes it, with spaces and a field of its own.
func logged(attempts string) []byte {
	return []byte(`{"version": 1, "task": "t", "strategy": "s", "replicate": 2, "sent": "today", "overhead": 0.5, "cache_aware": 1.25` + attempts + `}`)
}

func TestDecodeAgreesWithTheSchema(t *testing.T) {
	written, err := json.Marshal(schema.Episode{Task: "t", Strategy: "s", Replayed: true, Attempts: []schema.Attempt{{Model: "m", Passed: true}}})
	if err != nil {
		t.Fatal(err)
	}
	lines := [][]byte{written, []byte(`{"version": 2}`), []byte(`{"task": "t"}`), logged(``), logged(`, "attempts": null`), logged(`, "attempts": []`)}
	for _, verdict := range []string{
		`"passed": true`, `"passed": false`, `"accepted": true`, `"accepted": false, "passed": null`, `"accepted": false, "passed": true`,
		`"accepted": true, "passed": false`, `"ungraded": true`, `"Passed": true, "calls": 3, "usage": {"input": 7}`, `"passed": "yes"`, `"passed": true, "cost": "1"`,
	} {
		lines = append(lines, logged(`, "attempts": [{"model": "a", "passed": false, "cost": 0.25}, {"model": "b", `+verdict+`}]`))
	}
	for _, line := range lines {
		var want schema.Episode
		wantErr := want.UnmarshalJSON(line)
		want.Unknown = nil
		if got, err := episodelog.Decode(line); fmt.Sprint(err) != fmt.Sprint(wantErr) || !reflect.DeepEqual(got, want) {
			t.Errorf("%s\ngot  %+v, %v\nwant %+v, %v", line, got, err, want, wantErr)
		}
	}
}

func TestDecodeRefusesAnAttemptWithNoVerdict(t *testing.T) {
	for _, attempt := range []string{`{"model": "a"}`, `{"passed": null, "accepted": null}`, `null`} {
		if _, err := episodelog.Decode(logged(`, "attempts": [` + attempt + `]`)); err == nil || !strings.Contains(err.Error(), `needs "passed"`) {
			t.Errorf("%s gives %v", attempt, err)
		}
	}
}

// BenchmarkDecode sets the one pass beside the decoder that keeps unknown fields.
func BenchmarkDecode(b *testing.B) {
	line := logged(`, "attempts": [{"model": "a", "accepted": false, "cost": 0.25}, {"model": "b", "passed": true, "cost": 0.5}]`)
	for name, decode := range map[string]func() error{
		"once":   func() error { _, err := episodelog.Decode(line); return err },
		"schema": func() error { return new(schema.Episode).UnmarshalJSON(line) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := decode(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
