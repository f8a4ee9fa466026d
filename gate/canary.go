package gate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// CanaryVerdict is a canary's answer.
type CanaryVerdict string

// The canary's verdicts.
const (
	Supported         CanaryVerdict = "supported"    // it saves tokens and keeps quality
	PassThrough       CanaryVerdict = "pass_through" // no harm and no benefit was shown
	QualityRegression CanaryVerdict = "quality_regression"
	FalseStopRisk     CanaryVerdict = "false_stop_risk"
)

// CanaryOptions are a canary's thresholds. The zero value is MARGINAL's.
type CanaryOptions struct {
	// MarginPoints is how many points the resolve rate may fall. Missing means 1.
	MarginPoints schema.Opt[float64] `json:"margin_points"`

	// MinSavingPercent is the net token saving to exceed.
	MinSavingPercent float64 `json:"min_saving_percent"`

	// MaxFalseStopRate is the fraction of reviewed stops that may be wrong.
	MaxFalseStopRate float64 `json:"max_false_stop_rate"`

	// Seed seeds the intervals, which never affect the verdict.
	Seed uint64 `json:"seed"`
}

// CanaryResult compares an agent with an intervention off and on.
type CanaryResult struct {
	Verdict  CanaryVerdict `json:"verdict"`
	Reason   string        `json:"reason"`
	Protocol string        `json:"protocol"`
	Tasks    int           `json:"tasks"`
	Off      Lane          `json:"off"`
	On       Lane          `json:"on"`

	// Savings are 100 (off - on) / off, to two decimals. Net counts what the
	// intervention used, and Gross does not.
	Gross Measures `json:"gross_saving_percent"`
	Net   Measures `json:"net_saving_percent"`

	// NetTokens is the net token saving with its paired 95% interval. It is
	// missing if a lane resolved nothing.
	NetTokens schema.Opt[metrics.Estimate] `json:"net_token_saving_percent"`

	// Quality is the change in resolve rate, in points, with its 95% interval.
	Quality     metrics.Estimate `json:"resolve_rate_change_points"`
	Regressions int              `json:"regressions"` // tasks resolved only when off
	Recoveries  int              `json:"recoveries"`  // tasks resolved only when on

	Caveats       []string        `json:"caveats,omitempty"`
	CodedWarnings schema.Warnings `json:"coded_warnings,omitempty"` // the caveats, each with its code
	Options       CanaryOptions   `json:"options"`
}

// Canary compares two lanes that ran the same tasks once each, in any order.
// Point estimates decide, as in MARGINAL, and the intervals become caveats.
// Unlike there, an intervention that resolves nothing while the baseline
// resolves something is a regression.
func Canary(off, on []Run, opts CanaryOptions) (CanaryResult, error) {
	opts.MarginPoints = schema.Some(opts.MarginPoints.Or(1))
	if err := opts.validate(); err != nil {
		return CanaryResult{}, err
	}
	byTask := func(a, b Run) int { return cmp.Compare(a.Task, b.Task) }
	off, on = slices.SortedFunc(slices.Values(off), byTask), slices.SortedFunc(slices.Values(on), byTask)
	if err := match(off, on); err != nil {
		return CanaryResult{}, err
	}
	forgetLostCosts(off, on)
	r := CanaryResult{Protocol: schema.Canary().Name, Tasks: len(off), Off: sumLane(off), On: sumLane(on), Options: opts}
	r.Gross, r.Net = r.Off.Agent.combine(r.On.Agent, saving), r.Off.Effective.combine(r.On.Effective, saving)
	r.compareQuality(off, on)
	if r.Net.Tokens.OK() && r.Off.Resolved > 0 && r.On.Resolved > 0 {
		r.NetTokens = schema.Some(tokenSaving(off, on, opts.Seed))
	}
	r.Verdict, r.Reason = r.judge()
	r.addCaveats(slices.Concat(off, on))
	return r, nil
}

func (o CanaryOptions) validate() error {
	switch margin := o.MarginPoints.Or(0); {
	case !(margin >= 0 && margin <= 100):
		return errors.New("the margin must be between 0 and 100 points")
	case !(o.MinSavingPercent >= 0 && o.MinSavingPercent <= 100):
		return errors.New("the least saving must be between 0 and 100 percent")
	case !(o.MaxFalseStopRate >= 0 && o.MaxFalseStopRate <= 1):
		return errors.New("the false-stop rate must be a fraction between 0 and 1")
	}
	return nil
}

// match checks two lanes that are sorted by task.
func match(off, on []Run) error {
	if err := validateLane(off); err != nil {
		return fmt.Errorf("the off lane: %w", err)
	}
	if err := validateLane(on); err != nil {
		return fmt.Errorf("the on lane: %w", err)
	}
	if only := slices.Concat(lacking(off, on), lacking(on, off)); len(only) > 0 {
		return fmt.Errorf("the lanes must hold the same tasks, and only one has %s", some(only))
	}
	for _, r := range off {
		if r.Overhead != (Overhead{}) || r.ReviewedStops > 0 {
			return fmt.Errorf("the off lane: task %q has governance overhead or reviewed stops, so the intervention was not off", r.Task)
		}
	}
	return nil
}

// forgetLostCosts reads $0 as missing where the same model, with the intervention
// off, charged for the task.
func forgetLostCosts(off, on []Run) {
	for t := range on {
		if on[t].USD == schema.Some(schema.USD{}) && !off[t].USD.Or(schema.USD{}).IsZero() {
			on[t].USD = schema.Opt[schema.USD]{}
		}
	}
}

func validateLane(runs []Run) error {
	if len(runs) == 0 {
		return errors.New("it has no tasks")
	}
	for i, r := range runs {
		if err := r.Validate(); err != nil {
			return err
		}
		if i > 0 && r.Task == runs[i-1].Task {
			return fmt.Errorf("task %q is there twice", r.Task)
		}
	}
	return nil
}

// lacking returns the tasks of runs that other lacks.
func lacking(runs, other []Run) []string {
	var names []string
	for _, r := range runs {
		if _, ok := slices.BinarySearchFunc(other, r.Task, func(o Run, task string) int { return cmp.Compare(o.Task, task) }); !ok {
			names = append(names, r.Task)
		}
	}
	return names
}

// saving has no finite value when something grows from nothing.
func saving(off, on float64) float64 { return round(-100*relative(on, off), 2) }

func (r *CanaryResult) compareQuality(off, on []Run) {
	for t := range off {
		switch {
		case off[t].Resolved && !on[t].Resolved:
			r.Regressions++
		case on[t].Resolved && !off[t].Resolved:
			r.Recoveries++
		}
	}
	in := stat.PairedScore(float64(r.Recoveries), float64(r.Regressions), float64(r.Tasks), stat.Z95)
	r.Quality = metrics.Estimate{Value: round(100*in.Value, 2), Low: round(100*in.Low, 2), High: round(100*in.High, 2)}
}

func tokenSaving(off, on []Run, seed uint64) metrics.Estimate {
	ratio := stat.Ratio{Num: make([]float64, len(on)), Den: make([]float64, len(off))}
	for t := range off {
		ratio.Num[t], ratio.Den[t] = float64(on[t].Tokens.Or(0)+on[t].GovernanceTokens), float64(off[t].Tokens.Or(0))
	}
	in := stat.Bootstrap{Seed: seed, Percentile: true}.Ratios([]stat.Ratio{ratio})[0]
	return metrics.Estimate{Value: saving(1, in.Value), Low: saving(1, in.High), High: saving(1, in.Low)}
}

// judge applies the rules in order. The first that matches decides.
func (r *CanaryResult) judge() (CanaryVerdict, string) {
	saved, measured := r.Net.Tokens.Get()
	switch {
	case r.Off.Resolved > 0 && r.On.Resolved == 0:
		return QualityRegression, "with the intervention on, no task is resolved"
	case r.Off.Resolved == 0:
		return PassThrough, "the off lane resolves no task, so there is no quality to preserve"
	case r.Quality.Value < -r.Options.MarginPoints.Or(0):
		return QualityRegression, fmt.Sprintf("the resolve rate falls by %g points", math.Abs(r.Quality.Value))
	case r.On.FalseStops > 0 && float64(r.On.FalseStops)/float64(r.On.ReviewedStops) > r.Options.MaxFalseStopRate:
		return FalseStopRisk, fmt.Sprintf("%d of %d reviewed stops were false", r.On.FalseStops, r.On.ReviewedStops)
	case !measured:
		return PassThrough, "token counts are missing, so no saving can be claimed"
	case saved <= r.Options.MinSavingPercent:
		return PassThrough, fmt.Sprintf("the net token saving of %g%% does not exceed %g%%", saved, r.Options.MinSavingPercent)
	}
	return Supported, fmt.Sprintf("it saves %g%% of tokens, net, and the resolve rate holds", saved)
}

func (r *CanaryResult) addCaveats(runs []Run) {
	var uncounted []string
	for _, run := range runs {
		if !run.tokens().OK() && !slices.Contains(uncounted, run.Task) {
			uncounted = append(uncounted, run.Task)
		}
	}
	if len(uncounted) > 0 {
		r.Warn(schema.Warningf("tokens_missing", "token counts are missing, zero or incomplete for %s", some(uncounted)))
	}
	if r.Verdict != Supported {
		return
	}
	if r.Quality.Low < -r.Options.MarginPoints.Or(0) {
		r.Warn(schema.Warningf("quality_uncertain", "%d tasks cannot rule out a fall of %g points in the resolve rate", r.Tasks, -r.Quality.Low))
	}
	if in, _ := r.NetTokens.Get(); in.Low <= r.Options.MinSavingPercent {
		r.Warn(schema.Warningf("saving_uncertain", "the net token saving could be as low as %g%%", in.Low))
	}
	if dollars := r.Net.USD.Or(0); dollars < 0 {
		r.Warn(schema.Warningf("saves_tokens_not_dollars", "it saves tokens but costs %g%% more in dollars", -dollars))
	}
}

// Warn adds warnings to Caveats and CodedWarnings.
func (r *CanaryResult) Warn(warnings ...schema.Warning) {
	r.Caveats, r.CodedWarnings = append(r.Caveats, schema.Warnings(warnings).Texts()...), append(r.CodedWarnings, warnings...)
}
