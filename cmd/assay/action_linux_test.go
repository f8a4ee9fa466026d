package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The GitHub Action's last step is run as the runner would run it.
func TestTheActionJudgesAndWritesTheSummary(t *testing.T) {
	dir := t.TempDir()
	script, _ := filepath.Abs("../../.github/judge.sh")
	self, _ := os.Executable()
	files := map[string]string{"assay": fmt.Sprintf("#!/bin/sh\nexec %q %s \"$@\"\n", self, asCommand), "gate.toml": "router = \"new\"\nbaselines = [\"old\"]\n"}
	for name, passed := range map[string]bool{"last week.csv": true, "$(today).csv": false} {
		files[name] = "task,model,passed,cost\n"
		for task := range 18 {
			files[name] += fmt.Sprintf("t%d,m,%t,0.%d\n", task, passed || task == 0, 20+task)
		}
	}
	for task := range 200 {
		for strategy, cost := range map[string]string{"old": "2", "new": "0.5"} {
			const episode = `{"version":1,"task":"t%d","strategy":%q,"attempts":[{"model":"m","passed":true,"cost":%s}],"cache_aware":%[3]s}` + "\n"
			files["episodes.jsonl"] += fmt.Sprintf(episode, task, strategy, cost)
		}
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		command, args, undecided string
		status                   int
		verdict, summary         string
	}{
		{"diff", "last week.csv\n$(today).csv\n", "warn", 1, "failed", "## Diff: regressed"},
		{"diff", "  $(today).csv \r\n\r\nlast week.csv", "fail", 0, "passed", "## Diff: improved"},
		{"diff", "last week.csv\nlast week.csv", "fail", 3, "undecided", "## Diff: cannot tell"},
		{"diff", "last week.csv\nlast week.csv", "warn", 0, "undecided", "## Diff: cannot tell"},
		{"gate", "episodes.jsonl\n--criteria\ngate.toml", "fail", 0, "passed", "PASS"},
		{"diff", "last week.csv\nmissing.csv", "warn", 2, "", ""},
		{"run", "experiment.toml", "fail", 2, "", ""},
		{"diff", "last week.csv\nlast week.csv", "pass", 2, "", ""},
	} {
		summary, output := filepath.Join(t.TempDir(), "summary"), filepath.Join(t.TempDir(), "output")
		cmd := exec.Command("bash", script)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH="+dir+":"+os.Getenv("PATH"), "GITHUB_STEP_SUMMARY="+summary, "GITHUB_OUTPUT="+output,
			"INPUT_COMMAND="+c.command, "INPUT_ARGS="+c.args, "INPUT_UNDECIDED="+c.undecided)
		log, _ := cmd.CombinedOutput()
		written, _ := os.ReadFile(summary)
		outputs, _ := os.ReadFile(output)
		verdict := strings.TrimPrefix(strings.TrimSpace(string(outputs)), "verdict=")
		if cmd.ProcessState.ExitCode() != c.status || verdict != c.verdict || !strings.Contains(string(written), c.summary) {
			t.Errorf("%+v: got %v, the verdict %q and the summary %q\n%s", c, cmd.ProcessState, verdict, written, log)
		}
	}
}
