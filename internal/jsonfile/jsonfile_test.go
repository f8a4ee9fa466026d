package jsonfile_test

import (
	"fmt"
	"testing"

	"github.com/assay-eval/assay/internal/jsonfile"
)

func TestAKeyThatIsSetTwice(t *testing.T) {
	var settings struct {
		Cap     int            `json:"cap"`
		Weights map[string]int `json:"weights"`
	}
	for text, want := range map[string]string{
		`{"Cap":1,"weights":{"a":1,"A":2}}`: "<nil>",
		"{\"cap\":1,\n\"Cap\":500}":         `a.json:2: the key "Cap" is set twice, in this case or another: remove one`,
		`{"weights":{"a":1,"a":2}}`:         `a.json:1: the key "a" is set twice, in this case or another: remove one`,
	} {
		if got := fmt.Sprint(jsonfile.Decode("a.json", []byte(text), &settings)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
