package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/gate/evidence"
)

// verdictOutput is how gate and canary show their answer.
type verdictOutput struct {
	json    bool
	summary string
}

func (o *verdictOutput) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.json, "json", false, "print the result as JSON")
	cmd.Flags().StringVar(&o.summary, "summary", "", "append the result as Markdown to `FILE`, such as $GITHUB_STEP_SUMMARY")
	writes(cmd, "summary")
}

func (o verdictOutput) print(e Env, result any, page evidence.Page) error {
	if o.summary != "" {
		f, err := os.OpenFile(o.summary, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(f, page.Markdown())
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
	}
	if o.json {
		return e.printJSON(result)
	}
	_, err := fmt.Fprint(e.Stdout, page)
	return err
}
