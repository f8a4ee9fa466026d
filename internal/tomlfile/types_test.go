package tomlfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay-eval/assay/internal/tomlfile"
	"github.com/assay-eval/assay/schema"
)

type shared struct {
	Seed   uint64
	Hidden string `toml:"steps"`
}

type settings struct {
	shared
	MaxUSD  *float64 `toml:"max_usd,omitempty"`
	Steps   int      `toml:"steps"`
	Network bool
	Serving schema.Serving
	Budget  schema.USD
	Tasks   []string
	Free    map[string]any
	Images  map[string]string
	Limits  *struct{ Steps int }
	Models  []struct {
		Name  string
		Bands []float64
	}
}

func TestAWrongTypeIsToldInTheUsersWords(t *testing.T) {
	for text, want := range map[string]string{
		`max_usd = "25"`:               "1: max_usd: expected a number, found text: remove the quotes",
		`max_usd = "$25"`:              "1: max_usd: expected a number, found text",
		`max_usd = 1e999`:              "1: max_usd: expected a number, found one that is out of range",
		`max_usd = [25]`:               "1: max_usd: expected a number, found a list",
		`max_usd = {a = 1}`:            "1: max_usd: expected a number, found a table",
		`max_usd.total = 1`:            "1: max_usd: expected a number, found a table",
		"\n[max_usd]":                  "2: max_usd: expected a number, found a table",
		`STEPS = 2.0`:                  "1: STEPS: expected a whole number, found a decimal number",
		`steps = 99999999999999999999`: "1: steps: expected a whole number, found one that is out of range",
		`seed = -1`:                    "1: seed: expected a whole number of 0 or more, found one that is out of range",
		`network = "true"`:             "1: network: expected true or false, found text: remove the quotes",
		`network = 1`:                  "1: network: expected true or false, found a whole number",
		`serving = false`:              "1: serving: expected text in quotes, found true or false",
		`serving = 2026-01-02`:         "1: serving: expected text in quotes, found a date or time",
		`budget = true`:                "1: budget: expected an amount of dollars, found true or false",
		`budget = []`:                  "1: budget: expected an amount of dollars, found a list",
		`tasks = "a"`:                  "1: tasks: expected a list in [brackets], found text",
		"tasks = [\n'a', # b\n3]":      "3: tasks: expected text in quotes as item 2, found a whole number",
		"tasks = [\n['a']]":            "1: tasks: expected text in quotes as item 1, found a list",
		"[tasks]":                      "1: tasks: expected a list in [brackets], found a table",
		"[[tasks]]":                    "1: tasks: expected a list in [brackets], found a list of tables",
		`images = {"a.b" = 1}`:         `1: images."a.b": expected text in quotes, found a whole number`,
		"[images]\npy3.12 = 'host'":    "2: images.py3: expected text in quotes, found a table: put a key that has a dot in quotes",
		`limits = 3`:                   "1: limits: expected a table, found a whole number",
		"[[limits]]":                   "1: limits: expected a table, found a list of tables: use single brackets",
		`models = ["a"]`:               "1: models: expected a table as item 1, found text",
		`models = "a"`:                 "1: models: expected a list of tables, found text",
		`models = [{bands = [1, ""]}]`: "1: models.bands: expected a number as item 2, found text",

		"[[models]]\n[[models]]\nname = 5":                "3: models.name: expected text in quotes, found a whole number",
		"steps = ''\nfree.a = [1]\nother = 1\nseed = 0.5": "1: steps: expected a whole number, found text\na.toml:4: seed: expected a whole number of 0 or more, found a decimal number",
		"steps = 1\nsteps = 2":                            "2: steps: key steps is already defined",
	} {
		if got := fmt.Sprint(tomlfile.Decode("a.toml", []byte(text), new(settings))); got != "a.toml:"+want {
			t.Errorf("%q:\n got %s\nwant a.toml:%s", text, got, want)
		}
	}
}

func TestASecondSpellingNeverOverridesAKey(t *testing.T) {
	for text, want := range map[string]string{
		"max_usd = 5\nMax_USD = 500":                                      "a.toml:2: Max_USD: it is set already, as max_usd",
		"[limits]\nsteps = 1\n[Limits]\nsteps = 9":                        "a.toml:4: Limits.steps: it is set already, as limits.steps",
		"limits = {steps = 1, STEPS = 9}":                                 "a.toml:1: limits.STEPS: it is set already, as limits.steps",
		"[[models]]\nname = 'a'\nName = 'b'":                              "a.toml:3: models.Name: it is set already, as models.name",
		"[[models]]\n[[Models]]":                                          "a.toml:2: Models: it is set already, as models",
		"images.a = 'x'\nImages.a = 'y'":                                  "a.toml:2: Images.a: it is set already, as images.a",
		"Max_USD = 5":                                                     "<nil>",
		"[[models]]\nname='a'\n[[models]]\nName='b'":                      "<nil>",
		"models = [{name = 'a'}, {Name = 'b'}]":                           "<nil>",
		"images = {a = 'x', A = 'y'}\nfree = {a = {b = 1, B = 2}, A = 3}": "<nil>",
	} {
		if got := fmt.Sprint(tomlfile.Decode("a.toml", []byte(text), new(settings))); !strings.HasPrefix(got, want) {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("steps = ''\n[[models]]\nbands = [[1], {a = 2}]\n[images.a.b]\nc = 1")
	f.Fuzz(func(_ *testing.T, text string) { _ = tomlfile.Decode("a.toml", []byte(text), new(settings)) })
}
