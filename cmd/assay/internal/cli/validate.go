package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/export"
)

type validation struct {
	OK             bool                   `json:"ok"`
	Rows           int                    `json:"rows"`
	Faults         []*schema.Fault        `json:"faults"`
	Reconciliation pricing.Reconciliation `json:"reconciliation"`
	Columns        []export.Column        `json:"columns"`
}

func (e Env) validateCommand() *cobra.Command {
	var in input
	var asJSON bool
	var tolerance float64
	var billed string
	cmd := &cobra.Command{
		Use:   "validate PATH...",
		Short: "List every fault in the integrity of some results",
		Long: `Validate lists unreadable records, duplicates, a paid listing that ran for $0,
a free one that was billed, a timing with no serving mode, an outcome that
contradicts its stop reason, two budgets for one task, mixed identities, and
rows that the price sheet cannot price.

It holds list prices against the gateway's charges and, with --billed, all the
spend on record against an invoice. It also says how full each optional column is.

Exit status: 0 no fault, 1 a fault or a gap beyond the tolerance, 2 a file
cannot be read.`,
		Example: `  assay validate results.csv
  assay validate runs/july --prices prices.json --billed 41.20`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			opts := pricing.ReconcileOptions{Tolerance: schema.Some(tolerance)}
			if billed != "" {
				total, err := schema.ParseUSD(strings.TrimPrefix(billed, "$"))
				if err != nil {
					return fmt.Errorf("--billed: %w", err)
				}
				opts.Billed = schema.Some(total)
			}
			v, err := e.validate(&in, paths, opts)
			if err != nil {
				return err
			}
			if asJSON {
				err = e.printJSON(v)
			} else {
				_, err = fmt.Fprint(e.Stdout, v.text())
			}
			if err == nil && !v.OK {
				return exitNo
			}
			return err
		},
	}
	in.addFlags(cmd)
	cmd.Flags().Float64Var(&tolerance, "tolerance", 0.05, "the largest `SHARE` by which a computed and a charged total may differ")
	cmd.Flags().StringVar(&billed, "billed", "", "the provider's billed total for these results, in `DOLLARS`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func (e Env) validate(in *input, paths []string, opts pricing.ReconcileOptions) (v validation, err error) {
	var rows []schema.Row
	v.Faults = []*schema.Fault{}
	for row, err := range in.stream(e, paths) {
		if fault, ok := errors.AsType[*schema.Fault](err); ok {
			v.Faults = append(v.Faults, fault)
		} else if err != nil {
			return v, err
		} else {
			rows = append(rows, row)
		}
	}
	v.Rows, v.Faults, v.Columns = len(rows), append(v.Faults, schema.Check(rows)...), export.Fill(rows)
	v.Reconciliation, err = pricing.Reconcile(rows, opts)
	v.OK = len(v.Faults) == 0 && v.Reconciliation.OK()
	return v, err
}

func (v validation) text() string {
	var b strings.Builder
	for _, f := range v.Faults {
		fmt.Fprintf(&b, "%s [%s]\n", table.Plain(f.Error()), f.Kind)
	}
	if len(v.Faults) > 0 {
		b.WriteString("\n")
	}
	b.WriteString(gapsText(v.Reconciliation))
	filled := table.New("optional column", "rows", "full")
	var empty []string
	for _, c := range v.Columns {
		if c.Filled == 0 {
			empty = append(empty, table.Plain(c.Name))
		} else {
			filled.Add(c.Name, c.Filled, fmt.Sprintf("%d%%", 100*c.Filled/v.Rows))
		}
	}
	fmt.Fprintf(&b, "%sEmpty: %s.\n\nRows read: %d. Faults: %d.", filled.Text(), strings.Join(empty, ", "), v.Rows, len(v.Faults))
	if !v.Reconciliation.OK() {
		fmt.Fprintf(&b, " The accounts differ by more than %.4g%%.", 100*v.Reconciliation.Tolerance)
	}
	return b.String() + "\n"
}

func gapsText(r pricing.Reconciliation) string {
	gaps := r.Policies
	if r.Billed != nil {
		gaps = append(gaps[:len(gaps):len(gaps)], *r.Billed)
	}
	if len(gaps) == 0 {
		return ""
	}
	t := table.New("account", "rows", "computed", "charged", "gap", "")
	for _, g := range gaps {
		share := "nothing was charged"
		if s, ok := g.Share.Get(); ok {
			share = fmt.Sprintf("%+.1f%%", 100*s)
		}
		var notes []string
		if g.Beyond {
			notes = append(notes, "beyond the tolerance")
		}
		if g.CallsBeyond > 0 {
			notes = append(notes, fmt.Sprintf("single calls beyond it: %d", g.CallsBeyond))
		}
		if g.Missing > 0 {
			notes = append(notes, fmt.Sprintf("rows with no amount: %d", g.Missing))
		}
		if !g.Unsettled.IsZero() {
			notes = append(notes, fmt.Sprintf("up to %v unsettled", g.Unsettled))
		}
		t.Add(g.Name, g.Rows, fmt.Sprintf("$%.4f", g.Computed.Dollars()), fmt.Sprintf("$%.4f", g.Charged.Dollars()), share, strings.Join(notes, "; "))
	}
	return t.Text() + "\n"
}
