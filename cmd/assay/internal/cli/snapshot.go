package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment/snapshot"
	"github.com/assay-eval/assay/schema"
)

func (e Env) snapshotCommand() *cobra.Command {
	var (
		opts           snapshot.Options
		out, protocol  string
		verify, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "snapshot DIR (--out RELEASE | --verify)",
		Short: "Write a release that others can check, or check one",
		Long: `Snapshot copies a run's or a calibration's folder into a release: rows, prices,
plan, frozen calibration, figures, exclusions, and trajectories with secrets and
host paths redacted. Its manifest gives hashes and versions, production
accounting, the claim tier, and what is missing for a higher one. The same folder
always gives the same bytes.

With --verify, DIR is a release. Every hash is checked and every figure is
computed again from the rows. Exit status 1 means that some file is at fault.`,
		Example: `  assay snapshot runs/pilot --out release --attach tasks --cash-usd 41.20 --human-hours 12
  assay snapshot --verify release`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if verify {
				return e.verifySnapshot(args[0], asJSON)
			}
			if out == "" {
				return errors.New("name the release's folder with --out RELEASE, or check one with --verify")
			}
			if opts.Protocol, err = schema.ParseProtocol(protocol); err != nil {
				return err
			}
			manifest, err := snapshot.Create(args[0], out, opts)
			if err != nil {
				return err
			}
			e.warnOf(manifest.CodedWarnings...)
			return e.printResult(manifest, asJSON)
		},
	}
	f, d := cmd.Flags(), &opts.Declared
	f.StringVar(&out, "out", "", "write the release into the new folder `RELEASE`")
	f.StringVar(&protocol, "protocol", "repair-loop", "`NAME` of the rules that score a run which is not a calibration")
	f.StringArrayVar(&opts.Attach, "attach", nil, "also release the file or folder at `PATH`, such as the tasks or their audit (repeatable)")
	f.StringArrayVar(&opts.Secrets, "redact", nil, "also redact this `TEXT` (repeatable)")
	f.StringVar(&opts.Commit, "commit", "", "`HASH` of the commit that holds the tasks")
	f.Func("cash-usd", "metered cash outlay, in `DOLLARS`", declare(&d.Cash, parseDollars))
	f.Func("in-kind-usd", "value of the subscriptions, grants and credits used, in `DOLLARS`", declare(&d.InKind, parseDollars))
	f.Func("human-hours", "`HOURS` of review and task authoring", declare(&d.HumanHours, parseHours))
	f.Func("compute-hours", "`HOURS` of infrastructure", declare(&d.ComputeHours, parseHours))
	f.BoolVar(&verify, "verify", false, "check the release in DIR")
	f.BoolVar(&asJSON, "json", false, "print the result as JSON")
	for _, name := range []string{"out", "protocol", "attach", "redact", "commit", "cash-usd", "in-kind-usd", "human-hours", "compute-hours"} {
		cmd.MarkFlagsMutuallyExclusive("verify", name)
	}
	return cmd
}

// declare reads a flag into a value that stays missing if the flag is not given.
func declare[T any](into *schema.Opt[T], parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		value, err := parse(text)
		*into = schema.Some(value)
		return err
	}
}

func parseDollars(text string) (schema.USD, error) {
	return schema.ParseUSD(strings.TrimPrefix(text, "$"))
}

func parseHours(text string) (float64, error) {
	hours, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, errors.New("give a number of hours, such as 12.5")
	}
	return hours, nil
}

func (e Env) verifySnapshot(dir string, asJSON bool) error {
	v, err := snapshot.Verify(dir)
	if err != nil {
		return err
	}
	e.warnOf(v.CodedWarnings...)
	if err := e.printResult(v, asJSON); err != nil || v.OK {
		return err
	}
	return exitNo
}

func (e Env) printResult(result fmt.Stringer, asJSON bool) error {
	if asJSON {
		return e.printJSON(result)
	}
	_, err := fmt.Fprint(e.Stdout, result)
	return err
}
