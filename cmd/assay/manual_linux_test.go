package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/schema"
)

// The tutorial, and the pages that go on from it, are run as they are written, with
// the real Claude Code. Only the values of their variables are replaced.
func TestTheTutorialAndTheHowTos(t *testing.T) {
	if os.Getenv("ASSAY_INTEGRATION") == "" {
		t.Skip("it runs Claude Code: install it as .ci/install does, and set ASSAY_INTEGRATION=1")
	}
	tasktest.Sandboxes(t)
	tasktest.Need(t, "python3")
	server := agenttest.NewServer(convertUnits)
	t.Cleanup(server.Close)
	bin, dir := t.TempDir(), t.TempDir()
	self, _ := os.Executable()
	writeFile(t, filepath.Join(bin, "assay"), fmt.Sprintf("#!/bin/sh\nexec %q %s \"$@\"\n", self, asCommand))
	writeFile(t, filepath.Join(bin, "prices.json"), standInPrices)
	env := append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "ASSAY_CACHE="+t.TempDir(), "REPO="+unitsRepository(t),
		"SMALL=stand-in-small", "LARGE=stand-in-large", "NEW=stand-in-new", "PRICES="+filepath.Join(bin, "prices.json"),
		"API="+server.URL, "ANTHROPIC_API_KEY="+testKey)

	for _, page := range []string{"tutorial.md", "how-to/weekly-check.md", "how-to/router.md", "how-to/new-model.md"} {
		var printed string
		for _, b := range blocksOf(t, page) {
			switch b.language {
			case "sh":
				cmd := exec.CommandContext(t.Context(), "bash", "-euc", assignment.ReplaceAllString(b.text, ""))
				cmd.Dir, cmd.Env = dir, env
				out, err := cmd.CombinedOutput()
				if t.Logf("%s\n%s", b.text, out); err != nil {
					t.Fatalf("%s: %v", page, err)
				}
				printed = string(out)
				if m := suggestedTask.FindStringSubmatch(printed); m != nil {
					env = append(env, "TASK="+m[1])
				}
			case "text":
				checkQuoted(t, page, b.text, printed)
			}
		}
	}
	for _, name := range []string{"report.html", "ladder.json", "suite/baseline.jsonl"} {
		if data, err := os.ReadFile(filepath.Join(dir, name)); !bytes.Contains(data, []byte("stand-in-large")) {
			t.Errorf("%s does not name the model: %v", name, err)
		}
	}
}

var (
	fenced        = regexp.MustCompile("(?ms)^( *)```(\\w+)\n(.*?)^ *```")
	assignment    = regexp.MustCompile(`(?m)^(export )?[A-Z_]+=.*$`)
	suggestedTask = regexp.MustCompile(`assay show suite/run (\S+) .*why an attempt failed`)
)

type block struct{ language, text string }

func blocksOf(t *testing.T, page string) (blocks []block) {
	text, err := os.ReadFile(filepath.Join("../../docs", page))
	for _, m := range fenced.FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, block{m[2], strings.ReplaceAll("\n"+m[3], "\n"+m[1], "\n")[1:]})
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no commands: %v", page, err)
	}
	return blocks
}

// checkQuoted lets a page wrap lines, and leave text out at "...".
func checkQuoted(t *testing.T, page, quoted, printed string) {
	printed = strings.Join(strings.Fields(printed), " ")
	for part := range strings.SplitSeq(quoted, "...") {
		var found bool
		if _, printed, found = strings.Cut(printed, strings.Join(strings.Fields(part), " ")); !found {
			t.Errorf("%s quotes what the command did not print:\n%s", page, part)
			return
		}
	}
}

func writeFile(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o777); err != nil {
		t.Fatal(err)
	}
}

const standInPrices = `{
"stand-in-small": {"litellm_provider": "anthropic", "input_cost_per_token": 1e-6, "output_cost_per_token": 5e-6},
"stand-in-large": {"litellm_provider": "anthropic", "input_cost_per_token": 5e-6, "output_cost_per_token": 2.5e-5},
"stand-in-new":   {"litellm_provider": "anthropic", "input_cost_per_token": 2e-6, "output_cost_per_token": 1e-5}}`

// Each conversion is one commit of the repository, and so one task.
var conversions = []struct {
	from, to string
	factor   int
}{
	{"hours", "minutes", 60}, {"days", "hours", 24}, {"feet", "inches", 12}, {"miles", "yards", 1760},
	{"pounds", "ounces", 16}, {"weeks", "days", 7}, {"gallons", "pints", 8}, {"stones", "pounds", 14},
}

func function(from, to string, factor int) string {
	return fmt.Sprintf("\n\ndef %s_to_%s(n):\n    return n * %d\n", from, to, factor)
}

func unitsRepository(t *testing.T) string {
	dir := t.TempDir()
	source := `"""Conversions between units."""` + "\n"
	tests := "import unittest\n\nimport units\n\n\nclass Units(unittest.TestCase):\n    def test_doc(self):\n        self.assertTrue(units.__doc__)\n"
	commit := func(message string) {
		writeFile(t, filepath.Join(dir, "units.py"), source)
		writeFile(t, filepath.Join(dir, "test_units.py"), tests)
		cmd := exec.Command("bash", "-ec", `git init -q; git add .; git -c user.name=Test -c user.email=test@example.com commit -qm "$0"`, message)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_AUTHOR_DATE=2026-01-05T12:00:00Z", "GIT_COMMITTER_DATE="+fmt.Sprint(1767614400+len(source)*3600, " +0000"))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	commit("Start the package")
	for _, c := range conversions {
		source += function(c.from, c.to, c.factor)
		tests += fmt.Sprintf("\n    def test_%s(self):\n        self.assertEqual(units.%[1]s_to_%s(2), %d)\n", c.from, c.to, 2*c.factor)
		commit(fmt.Sprintf("Convert %s to %s\n\nunits.%[1]s_to_%[2]s(n) should return how many %[2]s there are in n %[1]s.", c.from, c.to))
	}
	return dir
}

// convertUnits is the stand-in models. The small one thinks that a mile has 1,609 yards.
func convertUnits(r agenttest.Request) agenttest.Reply {
	reply := agenttest.Reply{Text: "Done.", Usage: schema.Some(schema.Usage{Input: 20_000, Output: 500})}
	if r.Step > 1 {
		return reply
	}
	command := "echo ready"
	for i, c := range conversions {
		if bytes.Contains(r.Body, fmt.Appendf(nil, "units.%s_to_%s(n) should", c.from, c.to)) {
			if c.from == "miles" && r.Model == "stand-in-small" {
				c.factor = 1609
			}
			command = "cat >> units.py <<'END'\n" + function(c.from, c.to, c.factor) + "END"
			reply.Usage = schema.Some(schema.Usage{Input: int64(15_000 + 4000*i), Output: 800})
		}
	}
	arguments, _ := json.Marshal(map[string]string{"command": command})
	reply.Text, reply.Calls = "", []agent.ToolCall{{Name: "Bash", Arguments: string(arguments)}}
	return reply
}
