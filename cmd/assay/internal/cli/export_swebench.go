package cli

import (
	"bytes"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/export"
)

const sweBenchFormat = "swebench"

// predictionFlags choose the lane that export writes as SWE-bench's predictions.
type predictionFlags struct {
	policy    string
	replicate int
}

func (p *predictionFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&p.policy, "policy", "", "with --format swebench, the `POLICY` whose patches to write")
	cmd.Flags().IntVar(&p.replicate, "replicate", 0, "with --format swebench, write replicate `N`, counted from 0")
}

func (p *predictionFlags) write(e Env, cmd *cobra.Command, rows []schema.Row, out string) error {
	opts := export.PredictionOptions{Policy: p.policy}
	if cmd.Flag("replicate").Changed {
		opts.Replicate = schema.Some(p.replicate)
	}
	var text bytes.Buffer
	warnings, err := export.WritePredictions(&text, rows, opts)
	if e.warnOf(warnings...); err != nil {
		return err
	}
	return e.deliver(text.Bytes(), out)
}
