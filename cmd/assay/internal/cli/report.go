package cli

import (
	"bytes"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment/report"
	"github.com/assay-eval/assay/schema/importer"
	"github.com/assay-eval/assay/verifier/audit"
)

type reportFlags struct {
	routeFlags        // for its input, and its --default-arm
	how               analysis
	title, out, audit string
	earlier           string
	margins           marginFlags
}

func (e Env) reportCommand() *cobra.Command {
	var r reportFlags
	cmd := &cobra.Command{
		Use:   "report PATH...",
		Short: "Write the answer and the evidence as one HTML page",
		Long: `Report writes one HTML file that needs no network. It opens with what to use,
what that will save and how sure it is, and goes on to as much as the results
allow. For a run folder, each cell of its task map opens the attempts, with their
test output; for a calibration's folder, it adds the funnel and the stability
labels. With --earlier, it also says what assay diff would.`,
		Example: `  assay report runs/today --out report.html
  assay report runs/today --current large --volume 2000 --earlier runs/last-week
  assay report results.csv --floor 0.7 --title "March models" --out march.html`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error { return r.write(e, cmd, paths) },
	}
	r.in.addFlags(cmd)
	r.how.addFlags(cmd)
	addSavingFlags(cmd, &r.how.opts.Current, &r.how.opts.Volume, &r.how.opts.FailureCost)
	addRecountFlag(cmd)
	f := cmd.Flags()
	f.StringVar(&r.out, "out", "report.html", "write the page to `FILE`")
	f.StringVar(&r.audit, "audit", "", "add the ratings, funnel and suspect tasks in `FILE`, the output of assay audit --json")
	f.StringVar(&r.earlier, "earlier", "", "add how each policy has changed since the run or results at `PATH`")
	r.margins.addFlags(cmd)
	f.StringVar(&r.title, "title", "", "the page's `TITLE`")
	f.StringArrayVar(&r.defaultArms, "default-arm", nil, "the reasoning arm that stands for a model in ladders, as `MODEL=ARM` (repeatable)")
	writes(cmd, "out")
	return cmd
}

func (r *reportFlags) write(e Env, cmd *cobra.Command, paths []string) error {
	limitHeapGrowth(replayMemory)
	protocol, results, err := e.results(cmd, &r.in, &r.how, paths)
	if err != nil {
		return err
	}
	opts := report.Options{Title: r.title, Scoring: results.Scoring, Calibration: results.Calibration, Margins: r.margins.value(), Reword: e.flags.translate}
	sheet, err := r.sheetAndArms(&opts.Routing)
	if err != nil {
		return err
	}
	if r.audit != "" {
		if opts.Audit, err = audit.ReadReport(r.audit); err != nil {
			return err
		}
	}
	if r.earlier != "" {
		how := r.how
		how.opts.Current, how.opts.Volume = "", 0 // the policy in use may be newer than those results
		if opts.Earlier, err = e.sample(cmd, &r.in, &how, []string{r.earlier}); err != nil {
			return fmt.Errorf("the earlier results: %w", err)
		}
	}
	var page bytes.Buffer
	if err := report.WriteStream(cmd.Context(), &page, importer.JoinErrors(results.Rows), protocol, sheet, opts); err != nil {
		return err
	}
	if err := e.deliver(page.Bytes(), r.out); err != nil || r.out == "" {
		return err
	}
	fmt.Fprintln(e.Stderr, "The report is in", r.out)
	return nil
}
