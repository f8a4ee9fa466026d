package gate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/assay-eval/assay/schema"
)

// CanaryFromRows is [Canary] for two lanes of rows, read under the canary
// protocol. Each lane is one policy with one replicate, and the lanes must
// agree on the model, and on each task's package, image and limits. A fault
// refuses the run unless a rerun replaced it. A judge's cost is left out, since
// it is the verifier's.
func CanaryFromRows(off, on []schema.Row, opts CanaryOptions) (CanaryResult, error) {
	offRows, offFaults, err := scoredRows(off)
	if err != nil {
		return CanaryResult{}, fmt.Errorf("the off lane: %w", err)
	}
	onRows, onFaults, err := scoredRows(on)
	if err != nil {
		return CanaryResult{}, fmt.Errorf("the on lane: %w", err)
	}
	caveats, err := matchRows(offRows, onRows)
	if err != nil {
		return CanaryResult{}, err
	}
	r, err := Canary(runsOf(offRows), runsOf(onRows), opts)
	if err != nil {
		return CanaryResult{}, err
	}
	if offFaults+onFaults > 0 {
		caveats = append(caveats, schema.Warningf("reruns_counted", "%d off and %d on attempts met a fault or were replaced, and their reruns count in their place", offFaults, onFaults))
	}
	r.Warn(caveats...)
	return r, nil
}

// scoredRows returns a lane's one scored row for each task, and how many other
// rows those replaced.
func scoredRows(rows []schema.Row) (scored map[string]schema.Row, replaced int, err error) {
	scored = map[string]schema.Row{}
	var unscored []schema.Row
	var first schema.Row
	for _, r := range rows {
		if !schema.Canary().Outcome(r).Scored() {
			unscored = append(unscored, r)
			continue
		}
		if len(scored) == 0 {
			first = r
		}
		if r.Label() != first.Label() || r.PoolID() != first.PoolID() {
			return nil, 0, fmt.Errorf("it mixes two policies or identities, %s and %s", first.Label(), r.Label())
		}
		if _, twice := scored[r.Task.Name]; twice {
			return nil, 0, fmt.Errorf("task %q has several replicates, and a canary takes one", r.Task.Name)
		}
		scored[r.Task.Name] = r
	}
	for _, r := range unscored {
		if rerun, ok := scored[r.Task.Name]; !ok || r.Void == "" && (rerun.Replicate != r.Replicate || rerun.Rerun <= r.Rerun) {
			return nil, 0, fmt.Errorf("task %q was not scored (%s), which is no failure of the model: run it again", r.Task.Name, cmp.Or(r.Void, "it "+r.Stop.Words()))
		}
	}
	if len(scored) == 0 {
		return nil, 0, errors.New("it has no rows")
	}
	return scored, len(unscored), nil
}

// matchRows refuses lanes that differ in more than the agent.
func matchRows(off, on map[string]schema.Row) (caveats schema.Warnings, err error) {
	var settings, standIn bool
	for _, task := range slices.Sorted(maps.Keys(off)) {
		a := off[task]
		b, ok := on[task]
		switch {
		case !ok: // Canary reports it
			continue
		case a.Model.Name != b.Model.Name:
			return nil, fmt.Errorf("the lanes ran different models, %s and %s, and a canary changes only the agent", a.Model.Name, b.Model.Name)
		case a.Model.Resolved != b.Model.Resolved && a.Model.Resolved != "" && b.Model.Resolved != "":
			return nil, fmt.Errorf("the lanes were served different models, %s and %s, and a canary changes only the agent", a.Model.Resolved, b.Model.Resolved)
		case a.Task.Digest != b.Task.Digest || a.Task.Verifier != b.Task.Verifier || a.Task.Image != b.Task.Image:
			return nil, fmt.Errorf("the lanes ran different versions of task %q, its verifier or its image", task)
		case a.Limits != b.Limits:
			return nil, fmt.Errorf("the lanes ran task %q under different limits", task)
		case a.Cost.Sheet != b.Cost.Sheet && (!a.Cost.Gateway.OK() || !b.Cost.Gateway.OK()):
			return nil, fmt.Errorf("the lanes priced task %q with different sheets", task)
		}
		settings = settings || a.ModelID != b.ModelID || a.Model.Effort != b.Model.Effort || a.Model.Variant != b.Model.Variant
		standIn = standIn || a.Model.StandIn
	}
	if settings {
		caveats = append(caveats, schema.Warningf("settings_differ", "the model's settings differ between the lanes, and count as part of the intervention"))
	}
	if standIn {
		caveats = append(caveats, schema.Warningf("stand_ins", "the model is a scripted stand-in, and this says nothing of a real one"))
	}
	return caveats, nil
}

func runsOf(rows map[string]schema.Row) []Run {
	var runs []Run
	for task, r := range rows {
		run := Run{Task: task, Resolved: r.Passed}
		// A call whose usage never arrived leaves the totals too low, and so does a
		// prompt of no tokens, which is a count that was lost.
		if usage, ok := r.Usage.Get(); ok && usage.Prompt() > 0 && r.Cost.Unsettled.IsZero() {
			run.Tokens, run.USD = schema.Some(usage.Total()), r.Cost.Recorded
		}
		if seconds, ok := r.Seconds.Get(); ok {
			run.LatencyMS = schema.Some(1000 * seconds)
		}
		runs = append(runs, run)
	}
	return runs
}
