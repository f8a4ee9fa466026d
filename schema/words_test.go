package schema_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/schema"
)

func TestEveryStopHasWordsOfItsOwn(t *testing.T) {
	source, err := os.ReadFile("stop.go")
	if err != nil {
		t.Fatal(err)
	}
	said := map[string]bool{}
	for _, m := range regexp.MustCompile(`Stop = "(\w+)"`).FindAllStringSubmatch(string(source), -1) {
		words := schema.Stop(m[1]).Words()
		if said[words] || strings.Contains(words, "_") {
			t.Errorf("%s reads %q", m[1], words)
		}
		said[words] = true
	}
	if !said["used all its submissions"] || schema.Stop("new_reason").Words() != "new_reason" {
		t.Errorf("the words are %v", said)
	}
}

func TestFoldPutsActionFirstAndEachCodeOnce(t *testing.T) {
	var ws schema.Warnings
	for i := range 7 {
		ws = append(ws, schema.Warningf("tests_visible", "copy %d", i), schema.Warningf("from_a_later_release", "%d", i),
			schema.Warningf("few_tasks", "few"), schema.Warningf("", "uncoded %d", i%2))
	}
	want := schema.Warnings{
		{Code: "from_a_later_release", Text: "0; also 1; also 2; also 3; also 4 (and 2 more of this kind)"},
		{Code: "few_tasks", Text: "few"}, {Text: "uncoded 0"}, {Text: "uncoded 1"},
		{Code: "tests_visible", Text: "copy 0 (and 6 more of this kind)"},
	}
	if diff := cmp.Diff(want, ws.Fold()); diff != "" {
		t.Error(diff)
	}
	if len(ws) != 28 || ws[0].Text != "copy 0" || schema.Warnings(nil).Fold() != nil {
		t.Error("Fold changed its input, or made something of nothing")
	}
}
