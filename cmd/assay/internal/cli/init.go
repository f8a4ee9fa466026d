package cli

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/internal/scaffold"
	"github.com/assay-eval/assay/internal/table"
)

func (e Env) initCommand() *cobra.Command {
	var asTask, asJSON bool
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Start a new experiment or task",
		Long: `Init writes an experiment to DIR, or to the current folder: six small tasks, a
price sheet, and an experiment file whose models are scripted stand-ins. It runs
as it is, with no key. With --task, it writes one task that passes the audit.

It never overwrites a file.`,
		Example: `  assay init demo && assay run demo/experiment.toml --out demo/run
  assay init --task tasks/my-task && assay audit tasks/my-task`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := "."
			if len(args) > 0 {
				dir = filepath.Clean(args[0])
			}
			write := scaffold.Experiment
			next := fmt.Sprintf("assay run %s --out %s", typed(filepath.Join(dir, experimentFile)), typed(filepath.Join(dir, "run")))
			if asTask {
				write, next = scaffold.Task, "assay audit "+typed(dir)
			}
			files, err := write(dir)
			if err != nil {
				return err
			}
			if asJSON {
				return e.printJSON(map[string]any{"dir": dir, "files": files})
			}
			_, err = fmt.Fprintf(e.Stdout, "Wrote %d files to %s. Next:\n\n  %s\n", len(files), table.Plain(dir), table.Plain(next))
			return err
		},
	}
	cmd.Flags().BoolVar(&asTask, "task", false, "write one task, not an experiment")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the files written as JSON")
	return cmd
}

var plainPath = regexp.MustCompile(`^[\w./-]+$`)

// typed returns a path as it must be typed to a shell.
func typed(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if plainPath.MatchString(filepath.ToSlash(path)) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
