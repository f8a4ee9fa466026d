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
	addSummaryFlag(cmd, &o.summary)
}

func addSummaryFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "summary", "", "append the result as Markdown to `FILE`, such as $GITHUB_STEP_SUMMARY")
	writes(cmd, "summary")
}

// appendSummary adds a Markdown page to the file at path, if there is one.
func appendSummary(path, page string) error {
	if path == "" {
		return nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, page)
	return errors.Join(err, f.Close())
}

func (o verdictOutput) print(e Env, result any, page evidence.Page) error {
	if err := appendSummary(o.summary, page.Markdown()); err != nil {
		return err
	}
	if o.json {
		return e.printJSON(result)
	}
	_, err := fmt.Fprint(e.Stdout, page)
	return err
}
