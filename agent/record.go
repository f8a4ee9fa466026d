package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier"
)

func (l *loop) submission() verifier.Submission {
	return verifier.Submission{Task: l.sequence.Part(), Sandbox: l.Sandbox, Only: l.Limits.Submissions == 1 && len(l.Task.Steps) <= 1}
}

func (l *loop) verify(ctx context.Context) (verifier.Verdict, error) {
	sub := l.submission()
	var kept archive
	if l.KeepArtifacts {
		sub.Artifacts = &kept
	}
	verdict, err := l.Verifier.Verify(ctx, sub)
	l.keepGrading(verdict, err)
	if verdict.Unsaved != nil {
		kept = nil
		l.trajectory.note(fmt.Sprintf("The artifacts of submission %d were not kept: %v", len(l.row.Checkpoints)+1, verdict.Unsaved))
	}
	if l.KeepArtifacts {
		l.artifacts[l.sequence.Index()] = kept
	}
	l.row.Cost.Judge = l.row.Cost.Judge.Add(verdict.JudgeCost)
	return verdict, err
}

// checkpoint records a graded submission and returns its number.
func (l *loop) checkpoint(v verifier.Verdict) int {
	so := total(l.row.Calls)
	at := schema.Checkpoint{
		Submission: len(l.row.Checkpoints) + 1, Steps: l.tally.Steps(), Usage: schema.Some(so.usage), Spend: so.list,
		Passed: v.Passed, Score: schema.Some(v.Score), Rubric: v.Rubric, Judge: l.row.Cost.Judge,
	}
	if v.Passed && v.Score == 0 { // a verifier that gives only outcomes
		at.Score = schema.Some(1.0)
	}
	if !v.Passed {
		at.Feedback = string(v.Feedback)
	}
	l.row.Checkpoints = append(l.row.Checkpoints, at)
	l.row.StepGrades, l.grades = append(l.row.StepGrades, l.grades...), nil
	l.current.Extra.Submission = &at
	return at.Submission
}

// close derives the row's totals from its calls and checkpoints.
func (l *loop) close(end *StopError) {
	r := &l.row
	r.Stop, r.Passed = end.Stop, end.Stop == schema.StopPassed
	if end.Cause != nil {
		r.Detail = l.publishable(end.Cause)
	}
	if n := len(r.Checkpoints); n > 0 {
		r.Score, r.Rubric = r.Checkpoints[n-1].Score, r.Checkpoints[n-1].Rubric
	}
	r.Steps, r.Submissions = schema.Some(l.tally.Steps()), schema.Some(len(r.Checkpoints))
	r.Finished, r.Seconds = time.Now().UTC(), schema.Some(l.clock.used.Seconds())

	t := total(r.Calls)
	r.Usage, r.Cost.Recorded, r.Cost.Unsettled = schema.Some(t.usage), t.recorded, t.unsettled
	if t.billed > 0 {
		r.Cost.Gateway, r.PeakContext = t.gateway, schema.Some(t.peak)
	}
	if l.tally.Steps() > 0 {
		r.CallSeconds = schema.Some(t.seconds / float64(l.tally.Steps()))
		r.Provenance.LatencySource = "client_wall_clock"
	}
	for _, call := range slices.Backward(r.Calls) {
		if call.Resolved != "" && call.Model == "" && len(r.Model.Serves) == 0 {
			r.Provenance.Resolved = call.Resolved
			break
		}
	}
	if l.Caller.Prices != nil {
		*r = l.Caller.Prices.PriceRow(*r)
	}
}

// totals sums calls. One that failed with no usage adds only to unsettled.
type totals struct {
	billed                  int
	usage                   schema.Usage
	list, gateway, recorded schema.Opt[schema.USD]
	unsettled               schema.USD
	peak                    int64
	seconds                 float64 // of answered calls
}

func total(calls []schema.Call) totals {
	zero := schema.Some(schema.USD{})
	t := totals{list: zero, gateway: zero, recorded: zero}
	for _, call := range calls {
		t.unsettled = t.unsettled.Add(call.Unsettled)
		if call.Fault == "" {
			t.seconds += call.Seconds
		}
		usage, ok := call.Usage.Get()
		if !ok {
			continue
		}
		recorded := call.List
		if call.Gateway.OK() {
			recorded = call.Gateway
		}
		t.billed++
		t.usage, t.peak = t.usage.Add(usage), max(t.peak, usage.Prompt())
		t.list, t.gateway, t.recorded = schema.Sum(t.list, call.List), schema.Sum(t.gateway, call.Gateway), schema.Sum(t.recorded, recorded)
	}
	return t
}
