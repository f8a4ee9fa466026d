package cli

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment/setup"
	"github.com/assay-eval/assay/internal/scaffold"
	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
)

func (e Env) initCommand() *cobra.Command {
	var asTask, asJSON bool
	var opts setup.Options
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Start a new experiment or task",
		Long: `Init writes an experiment to DIR, or to the current folder: six small tasks, a
price sheet, and an experiment file whose models are scripted stand-ins. It runs
as it is, with no key. With --task, it writes one task that passes the audit.

With --model, the experiment is for real models, each written as PROVIDER/MODEL.
The provider is anthropic, openai, openai-chat, gemini, openrouter or deepseek.
Their prices come from --catalogue: OpenRouter's list of models, or LiteLLM's
price table. Without one, the sheet is left for you to fill in. With --agent, the
coding agent that your team uses drives them.

It never overwrites a file.`,
		Example: `  assay init demo && assay run demo/experiment.toml --out demo/run
  assay init first --model openrouter/moonshotai/kimi-k2 --catalogue https://openrouter.ai/api/v1/models
  assay init --task tasks/my-task && assay audit tasks/my-task`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := "."
			if len(args) > 0 {
				dir = filepath.Clean(args[0])
			}
			s, err := setup.New(cmd.Context(), opts)
			if err != nil {
				return err
			}
			write := s.Write
			next := runNext(dir, s.Keys)
			if asTask {
				write, next = scaffold.Task, []string{"assay audit " + typed(dir)}
			}
			files, err := write(dir)
			if err != nil {
				return err
			}
			e.warnOf(s.Warnings...)
			if asJSON {
				return e.printJSON(map[string]any{"dir": dir, "files": files})
			}
			_, err = fmt.Fprintf(e.Stdout, "Wrote %d files to %s. %s\n", len(files), folderName(dir), nextSteps(next))
			return err
		},
	}
	cmd.Flags().BoolVar(&asTask, "task", false, "write one task, not an experiment")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the files written as JSON")
	addSetupFlags(cmd, &opts)
	cmd.MarkFlagsMutuallyExclusive("task", "model")
	return cmd
}

// folderName names a folder in a sentence, where "." would run into the full stop.
func folderName(dir string) string {
	if abs, err := filepath.Abs(dir); err == nil && strings.HasSuffix(dir, ".") {
		dir = abs
	}
	return table.Plain(dir)
}

// runNext returns the commands that run the experiment in dir. One that needs keys will
// spend money, and is tried for a few cents first.
func runNext(dir string, keys []string) []string {
	file := typed(filepath.Join(dir, experimentFile))
	run := fmt.Sprintf("assay run %s --out %s", file, typed(filepath.Join(dir, "run")))
	if len(keys) == 0 {
		return []string{run}
	}
	return []string{"assay doctor " + file + "   # with " + words.List(keys) + " set", run}
}

func nextSteps(commands []string) string {
	text := "Next:\n"
	for _, command := range commands {
		text += "\n  " + table.Plain(command)
	}
	return text
}

// addSetupFlags is for the commands that write an experiment file.
func addSetupFlags(cmd *cobra.Command, opts *setup.Options) {
	cmd.Flags().StringArrayVar(&opts.Models, "model", nil, "a real model for the experiment, as `PROVIDER/MODEL` (repeatable)")
	cmd.Flags().StringVar(&opts.Agent, "agent", "", "have `PROGRAM` drive the models: claude-code, codex, gemini-cli or opencode (default Assay's own loop)")
	cmd.Flags().StringVar(&opts.BaseURL, "base-url", "", "send each model's calls, with its provider's key, to the gateway or server at `URL`")
	cmd.Flags().StringArrayVar(&opts.Catalogues, "catalogue", nil, "take the models' prices from the catalogue at `FILE|URL` (repeatable)")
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
