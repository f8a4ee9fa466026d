package importer

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/assay-eval/assay/internal/atif"
	"github.com/assay-eval/assay/schema"
)

const ungraded = "the trajectory holds no verdict"

// noTranscript streams past the parts of a trajectory that say nothing of its
// cost, which are most of the file and differ between writers.
var noTranscript = json.JoinUnmarshalers(
	skip[atif.Text](), skip[[]atif.Call](), skip[atif.Observation](), skip[atif.StepExtra](),
)

func skip[T any]() *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(dec *jsontext.Decoder, _ *T) error { return dec.SkipValue() })
}

func (r *reader) readATIF(in *input) error {
	var t atif.Trajectory
	if err := in.decode(&t); err != nil {
		return err
	}
	row := r.trajectoryRow(&t, in.path)
	row.Task.Name = cmp.Or(t.Session, taskOfFile(in.path))
	r.hold(&r.trajectories, row, in.path)
	return nil
}

func (r *reader) trajectoryRow(t *atif.Trajectory, path string) schema.Row {
	row := schema.Row{
		Model: schema.Model{Name: t.Agent.Model}, Agent: schema.Agent{Name: t.Agent.Name, Version: t.Agent.Version},
		Stop: schema.StopVerifierFault, Detail: ungraded, Provenance: schema.Provenance{Source: "atif"},
	}
	var costs []schema.Opt[schema.USD]
	perCall := true
	for _, step := range t.Steps {
		if step == nil {
			continue
		}
		if at, ok := parseTime(step.Time); ok {
			row.Started, row.Finished = cmp.Or(row.Started, at), at
		}
		if step.Source != "agent" || step.Copied || step.ModelCalls.Or(1) == 0 {
			continue
		}
		m := step.Metrics
		usage := r.splitPrompt(path, m.Prompt.Or(0), m.Output.Or(0), m.Cached, m.Extra.CacheWrite)
		// Writers leave out a zero, so only the total says if the cache was counted.
		usage.CacheUnknown = usage.CacheUnknown && !t.Final.Cached.OK()
		row.Calls = append(row.Calls, schema.Call{Step: len(row.Calls) + 1, Usage: optional(usage, m.Prompt.OK()), Resolved: step.Model})
		costs, perCall = append(costs, m.Cost), perCall && step.ModelCalls.Or(1) == 1
		row.Model.Name = cmp.Or(row.Model.Name, step.Model)
		if effort, ok := step.Effort.(string); ok {
			row.Model.Effort = effort
		}
	}
	row.Steps = schema.Some(len(row.Calls))
	sumCalls(&row)
	if row.Cost.Recorded = t.Final.Cost; !t.Final.Cost.OK() && len(costs) > 0 {
		row.Cost.Recorded = schema.Sum(costs...)
	}
	if !perCall {
		row.Calls, row.PeakContext = nil, schema.Opt[int64]{}
	}
	// The totals also count subagents and summaries, which have no step here.
	total := r.splitPrompt(path, t.Final.Prompt.Or(0), t.Final.Output.Or(0), t.Final.Cached, schema.Opt[int64]{})
	if u, ok := row.Usage.Get(); t.Final.Prompt.OK() && t.Final.Output.OK() && (!ok || u.Prompt() != total.Prompt() || u.Output != total.Output) {
		row.Usage, row.Calls = schema.Some(total), nil
	}
	withAgent(&row)
	return row
}

// sumCalls fills in the row's usage and peak context. It drops calls of which
// some have no usage.
func sumCalls(row *schema.Row) {
	var total schema.Usage
	var peak int64
	for _, call := range row.Calls {
		usage, ok := call.Usage.Get()
		if !ok {
			row.Calls = nil
			return
		}
		total, peak = total.Add(usage), max(peak, usage.Prompt())
	}
	if len(row.Calls) > 0 {
		row.Usage, row.PeakContext = schema.Some(total), schema.Some(peak)
	}
}

// taskOfFile returns the name of a file such as "TASK.traj.json", or of the
// folder of one that is just called "trajectory.json".
func taskOfFile(path string) string {
	name := filepath.Base(path)
	for _, suffix := range []string{".json", "trajectory", ".traj", "."} {
		name = strings.TrimSuffix(name, suffix)
	}
	return cmp.Or(name, filepath.Base(filepath.Dir(path)))
}
