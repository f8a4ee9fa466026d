package replay_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/replay"
)

func readTasks(t *testing.T, text string) ([]strategy.Task, error) {
	path := filepath.Join(t.TempDir(), "tasks.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return replay.ReadTasks(path)
}

func TestReadTasksKeepsOnlyWhatIsKnownBeforeARun(t *testing.T) {
	want := []strategy.Task{
		{Name: "name", Text: "Fix it", Labels: map[string]string{"difficulty": "2.5", "repo": "r"}},
		{Name: "7", Labels: map[string]string{"team": "x"}},
	}
	first, second := `{"instance_id":"name","problem_statement":"Fix it","difficulty":2.5,"repo":"r","patch":"the answer"}`, `{"id":7,"text":null,"labels":{"team":"x"}}`
	for _, text := range []string{
		`{"name":{"description":"Fix it","difficulty_stratum":"2.5","repo":"r","p_solve":0.8,"routing_headroom":0.1},"7":` + second + `}`,
		"[" + first + "," + second + "]",
		"\ufeff" + first + "\r\n\r\n" + second,
	} {
		got, err := readTasks(t, text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", text, err, diff)
		}
	}
}

func TestReadTasksNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  ":1: the JSON ends too soon",
		"{}":                                "no tasks",
		"name,text\na,b":                    ":1: this is not valid JSON",
		"{\"a\":{},\n\"a\":{}}":             `:2: the task "a" is listed twice`,
		"[{\"name\":\"a\"},\n{\"name\":a}]": ":2: this is not valid JSON",
		`[{"text":"x"}]`:                    `no "name"`,
		`{"a":"text"}`:                      "must be an object",
		`{"a":{"text":["x"]}}`:              `task "a": "text" must be text`,
		`{"a":{"labels":{"p_solve":1}}}`:    "derived from outcomes",
		`{"a":{}} {"b":{}}`:                 "more after the end",
	} {
		if _, err := readTasks(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "tasks.json:") {
			t.Errorf("%q: error %v, want %q", text, err, want)
		}
	}
}
