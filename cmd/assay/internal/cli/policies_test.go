package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay-eval/assay/cmd/assay/internal/cli"
)

// writeMisnamed saves a table whose column "model" holds an ID for each row. The
// models are in "llm".
func writeMisnamed(t testing.TB, tasks, models int) (path string) {
	var table strings.Builder
	table.WriteString("task,model,llm,passed,cost\n")
	for i := range tasks * models {
		fmt.Fprintf(&table, "task-%d,run-%d,llm-%d,%d,0.%03d\n", i/models, i, i%models, min(1, i%3), 1+i*7%997)
	}
	path = filepath.Join(t.TempDir(), "results.csv")
	if err := os.WriteFile(path, []byte(table.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAColumnOfIDsTakenForTheModelIsNamed(t *testing.T) {
	const warning = `taking the column "model" for the model gives over 1000 policies, such as "run-1000"; if that is wrong, name another column with --column model=NAME`
	path, page := writeMisnamed(t, 143, 7), filepath.Join(t.TempDir(), "report.html")
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"score", "--resamples", "100"}, 0, "Cannot tell"},
		{[]string{"report", "--resamples", "100", "--out", page}, 0, "The report is in"},
		{[]string{"route"}, 2, "1001 models are more than the 1000 that can be replayed"},
		{[]string{"race"}, 2, "1001 policies are more than the 1000 that can be raced: choose some with --only"},
		{[]string{"diff", path}, 2, "1001 policies are more than the 1000 that can be judged together: choose some with --only"},
		{[]string{"compare"}, 2, "1001 policies are more than the 100 that can be compared"},
	} {
		var out strings.Builder
		status := cli.Main(t.Context(), append(c.args, path), cli.Env{Stdout: &out, Stderr: &out})
		if status != c.status || !strings.Contains(out.String(), warning) || !strings.Contains(out.String(), c.want) {
			t.Errorf("%s: status %d, %.1000s", c.args[0], status, &out)
		}
	}
	if html, err := os.ReadFile(page); err != nil || !strings.Contains(string(html), "No ladders are shown: 1001 models are more than") {
		t.Errorf("the report does not say why it has no ladders: %v", err)
	}
	for _, args := range [][]string{{"score", path, "--column", "model=llm"}, {"validate", writeMisnamed(t, 100, 10)}} {
		var out strings.Builder
		if status := cli.Main(t.Context(), args, cli.Env{Stdout: &out, Stderr: &out}); status != 0 || strings.Contains(out.String(), "over 1000") {
			t.Errorf("%s: status %d, %.1000s", args, status, &out)
		}
	}
}

func TestASweepOfOver1000PoliciesIsAnswered(t *testing.T) {
	path := writeMisnamed(t, 2, 1001)
	for status, commands := range map[int][][]string{
		0: {{"race", "--orders", "1"}, {"route", "--strategies", "always-cheap", "--splits", "1", "--resamples", "100"}},
		3: {{"diff", path, "--interval", "none"}},
	} {
		for _, args := range commands {
			var out strings.Builder
			if got := cli.Main(t.Context(), append(args, path, "--column", "model=llm"), cli.Env{Stdout: &out, Stderr: &out}); got != status {
				t.Errorf("%s: status %d, %.1000s", args[0], got, &out)
			}
		}
	}
}

func TestAReportOf200PoliciesHasItsLadders(t *testing.T) {
	page := filepath.Join(t.TempDir(), "report.html")
	args := []string{"report", writeMisnamed(t, 6, 200), "--column", "model=llm", "--resamples", "100", "--out", page}
	var out strings.Builder
	if status := cli.Main(t.Context(), args, cli.Env{Stdout: &out, Stderr: &out}); status != 0 {
		t.Fatalf("status %d, %s", status, &out)
	}
	if html, err := os.ReadFile(page); err != nil || !strings.Contains(string(html), "Ladders of models") {
		t.Errorf("the report has no ladders: %v", err)
	}
}
