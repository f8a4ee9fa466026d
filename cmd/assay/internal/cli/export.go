package cli

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema/export"
)

var exportExtensions = map[string]export.Format{
	".json": export.JSON, ".jsonl": export.JSONLines, ".ndjson": export.JSONLines, ".md": export.Markdown,
}

func (e Env) exportCommand() *cobra.Command {
	var in input
	var format, out string
	var asJSON bool
	var predictions predictionFlags
	cmd := &cobra.Command{
		Use:   "export PATH...",
		Short: "Write results as CSV, JSON, Markdown, a Harbor job or SWE-bench predictions",
		Long: `Export writes the rows of any results that Assay reads. JSON and JSON Lines hold
all of each row; CSV and Markdown leave out its calls, checkpoints, rubric and
most provenance. A missing value is a blank, and no cell becomes a spreadsheet
formula.

--format harbor writes a job folder, with a trial for each row, in the new or
empty folder that --out names. --format swebench writes a run's patches as
predictions for SWE-bench's evaluator, with the empty ones kept.

With --prices, every row is repriced or nothing is written.`,
		Example: `  assay export runs/july --out july.csv
  assay export jobs/nightly --prices prices.json --format markdown
  assay export runs/july --format harbor --out jobs/july
  assay export runs/july --format swebench --out predictions.jsonl`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			rows, err := in.read(e, paths)
			if err == nil && in.loaded != nil {
				rows, err = pricing.Reprice(rows, in.loaded)
			}
			if err != nil {
				return err
			}
			if format == sweBenchFormat {
				return predictions.write(e, cmd, rows, out)
			}
			if err := refuseIdle(cmd, "any format but swebench", "policy", "replicate"); err != nil {
				return err
			}
			if export.Format(format) == export.Harbor {
				warnings, err := export.WriteHarbor(out, rows)
				e.warnOf(warnings...)
				return err
			}
			if asJSON {
				format = string(export.JSON)
			}
			var text bytes.Buffer
			chosen := cmp.Or(export.Format(format), exportExtensions[strings.ToLower(filepath.Ext(out))], export.CSV)
			if err := export.Write(&text, chosen, rows); err != nil {
				return err
			}
			return e.deliver(text.Bytes(), out)
		},
	}
	in.addFlags(cmd)
	predictions.add(cmd)
	cmd.Flags().StringVar(&format, "format", "", "csv, json, jsonl, markdown, harbor or swebench (default: by the name of --out, or csv)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "the same as --format json")
	cmd.Flags().StringVar(&out, "out", "", "write to `FILE`, not to standard output; for harbor, a folder")
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	writes(cmd, "out")
	cmd.PreRunE = func(cmd *cobra.Command, paths []string) error {
		switch {
		case export.Format(format) != export.Harbor:
			return checkOutputs(cmd, paths)
		case out == "":
			return errors.New("name the job's folder with --out")
		}
		return nil
	}
	return cmd
}
