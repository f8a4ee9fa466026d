package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/internal/tomlfile"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// protocols lists the presets, for help and for completion.
const protocols = "repair-loop, rubric, routing or canary"

// analysis is the flags that say how rows become a metrics.Sample.
type analysis struct {
	protocol, variant, interval, basket string
	floor                               float64
	opts                                metrics.Options
}

func (a *analysis) addFlags(cmd *cobra.Command) {
	a.addRowFlags(cmd)
	f := cmd.Flags()
	f.StringVar(&a.basket, "basket", "", "weigh tasks as the TOML `FILE` declares, or \"equal\"")
	f.Func("min-budget", "keep the tasks whose reference budget is at least `DOLLARS`", declare(&a.opts.MinBudget, parseDollars))
	f.Func("max-budget", "keep the tasks whose reference budget is at most `DOLLARS`", declare(&a.opts.MaxBudget, parseDollars))
	f.StringVar((*string)(&a.opts.CacheStart), "cache-start", "", "use only the attempts that found the prompt cache in this `STATE`: cold or warm")
	f.StringVar(&a.interval, "interval", "cautious", "`METHOD` of intervals on costs: cautious, studentized, percentile or none")
	f.Float64Var(&a.opts.Level, "level", 0.95, "confidence `LEVEL` of every interval")
	f.IntVar(&a.opts.Resamples, "resamples", 10000, "number of task resamples")
}

// addRowFlags leaves out the weights and intervals, for a command that has its own.
func (a *analysis) addRowFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&a.protocol, "protocol", "repair-loop", "`NAME` of the rules by which rows count: "+protocols)
	f.StringVar(&a.variant, "variant", "", "`NAME` of the cost per success that ranks: reference-budget, realized or escalation\n(default reference-budget if every task has a calibrated or declared budget, else realized)")
	f.Float64Var(&a.floor, "floor", 0.9, "solve `RATE` that a policy must reach to be recommended")
	f.Uint64Var(&a.opts.Seed, "seed", 0, "seed of the resamples")
	f.StringArrayVar(&a.opts.Phases, "phase", nil, "use the rows of this calibration `PHASE` (repeatable)")
	f.StringArrayVar(&a.opts.Only, "only", nil, "use only the rows of this `POLICY` (repeatable)")
	f.StringArrayVar(&a.opts.Without, "without", nil, "leave out this `TASK` (repeatable)")
}

// settings returns what the flags say.
func (a *analysis) settings() (schema.Protocol, metrics.Options, error) {
	opts := a.opts
	opts.Variant = metrics.Variant(strings.ReplaceAll(a.variant, "-", "_"))
	opts.Interval, opts.Floor = metrics.Method(a.interval), schema.Some(a.floor)
	protocol, err := schema.ParseProtocol(a.protocol)
	if err != nil || a.basket == "" {
		return protocol, opts, err
	}
	if opts.Basket = new(metrics.Basket); a.basket == "equal" {
		return protocol, opts, nil
	}
	if err := tomlfile.Read(a.basket, opts.Basket); err != nil {
		return protocol, opts, err
	}
	if b := opts.Basket; len(b.Axes) == 0 && len(b.Weights) == 0 && b.TasksPerCell == 0 {
		return protocol, opts, fmt.Errorf("%s: the basket declares no [[axes]] or [weights]; for equal weights use --basket equal", a.basket)
	}
	if err := opts.Basket.Validate(); err != nil {
		return protocol, opts, fmt.Errorf("%s: %w", a.basket, err)
	}
	return protocol, opts, nil
}

// presentation is the flags that choose how a result is printed. The zero value
// prints text.
type presentation struct {
	json   bool
	format string
}

func (p *presentation) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&p.json, "json", false, "print JSON")
	cmd.Flags().StringVar(&p.format, "format", "", "print as `FORMAT`: text (the default), json, csv or markdown")
}

func (p presentation) validate() error {
	switch p.format {
	case "", "json":
	case "text", "csv", "markdown":
		if p.json {
			return errors.New("--json and --format " + p.format + " ask for different things: give one")
		}
	default:
		return fmt.Errorf("unknown format %q: use text, json, csv or markdown", p.format)
	}
	return nil
}

// present prints a result as JSON or through write, after its warnings.
func (e Env) present(p presentation, result any, warnings schema.Warnings, write func(io.Writer, metrics.Format) error) error {
	e.warnOf(warnings...)
	switch {
	case p.json || p.format == "json":
		return e.printJSON(result)
	case p.format == "":
		return write(e.Stdout, metrics.Text)
	}
	return write(e.Stdout, metrics.Format(p.format))
}
