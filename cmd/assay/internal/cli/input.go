package cli

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/internal/ahead"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
)

// input is the flags with which every command reads results from PATH....
type input struct {
	prices            string
	columns, outcomes []string
	scorer            string
	acceptIdentical   bool

	basis  schema.CostBasis // that the command prefers
	loaded *pricing.Sheet

	omitLabels bool
}

func (in *input) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&in.prices, "prices", "", "price the rows' tokens with the sheet in `FILE`")
	in.addReadingFlags(cmd)
}

// addReadingFlags is for a command that must never reprice its rows.
func (in *input) addReadingFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringArrayVar(&in.columns, "column", nil, "name a table's column, as `ROLE=NAME`, such as cost=Spend (repeatable)")
	f.StringArrayVar(&in.outcomes, "outcome", nil, "give a table's own outcome a meaning, as `WORD=STOP`, such as crashed=harness_fault (repeatable)")
	f.StringVar(&in.scorer, "scorer", "", "`NAME` of the Inspect scorer or Harbor reward that decides a pass")
	f.BoolVar(&in.acceptIdentical, "accept-identical", false, "count identical rows as replicates, not as duplicates")
}

// sheet returns the sheet that --prices names, or nil.
func (in *input) sheet() (_ *pricing.Sheet, err error) {
	if in.prices != "" && in.loaded == nil {
		in.loaded, err = pricing.Load(in.prices)
	}
	return in.loaded, err
}

func (in *input) options(e Env) (importer.Options, error) {
	columns, errColumns := pairs[string]("--column", "ROLE=NAME", in.columns)
	outcomes, errOutcomes := pairs[schema.Stop]("--outcome", "WORD=STOP", in.outcomes)
	return importer.Options{
		Columns: columns, Outcomes: outcomes, Scorer: in.scorer, AcceptIdentical: in.acceptIdentical, OmitLabels: in.omitLabels,
		OnWarning: func(w schema.Warning) { e.warnOf(w) },
	}, errors.Join(errColumns, errOutcomes)
}

// pairs reads the KEY=VALUE arguments of a repeatable flag.
func pairs[V ~string](flag, form string, args []string) (map[string]V, error) {
	values := map[string]V{}
	for _, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		key = strings.TrimSpace(key)
		if !ok {
			return nil, fmt.Errorf("%s %q: write it as %s", flag, arg, form)
		}
		if _, twice := values[key]; twice {
			return nil, fmt.Errorf("%s: %q is given twice", flag, key)
		}
		values[key] = V(strings.TrimSpace(value))
	}
	return values, nil
}

// stream yields the rows at paths, at list price if there is a sheet. A row
// that the sheet cannot price comes with Cost.Unpriced.
func (in *input) stream(e Env, paths []string) iter.Seq2[schema.Row, error] {
	opts, errOptions := in.options(e)
	sheet, errSheet := in.sheet()
	if err := errors.Join(errOptions, errSheet); err != nil {
		return func(yield func(schema.Row, error) bool) { yield(schema.Row{}, err) }
	}
	limitHeapGrowth(scoringMemory)
	rows := ahead.Rows(e.counted(importer.Rows(opts, paths...)))
	if sheet == nil {
		return rows
	}
	return sheet.PriceRows(rows, in.basis, opts.OnWarning)
}

// counted has the status line count the rows as they are read.
func (e Env) counted(rows iter.Seq2[schema.Row, error]) iter.Seq2[schema.Row, error] {
	if e.Status == nil {
		return rows
	}
	return func(yield func(schema.Row, error) bool) {
		for row, err := range rows {
			if e.Status.CountRow(); !yield(row, err) {
				return
			}
		}
	}
}

// read returns all that stream yields, or its first errors.
func (in *input) read(e Env, paths []string) ([]schema.Row, error) {
	return importer.Collect(in.stream(e, paths))
}
