package importer

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/atif"
	"github.com/assay-eval/assay/schema"
)

const resultFile = "result.json"

// jobFiles are the files of a job's folder that hold no trial.
var jobFiles = []string{resultFile, "config.json", "lock.json"}

func (s shape) isTrial() bool { return s["trial_name"] == '"' && s["task_name"] == '"' }

func (r *reader) isTrialFile(path string) bool {
	if !r.isFile(path) {
		return false
	}
	in, err := r.open(path)
	if err != nil {
		return false
	}
	defer in.file.Close()
	first, _ := outline(in.head)
	return first.isTrial()
}

// trial is a Harbor or Pier trial's result.json.
type trial struct {
	ID       string `json:"id"`
	Task     string `json:"task_name"`
	Name     string `json:"trial_name"`
	Checksum string `json:"task_checksum"`
	Config   struct {
		Job   string `json:"job_id"`
		Agent struct {
			Model  string `json:"model_name"`
			Kwargs struct {
				Effort string `json:"reasoning_effort"`
			} `json:"kwargs"`
		} `json:"agent"`
	} `json:"config"`
	Agent struct {
		Name    string `json:"name"`
		Version string `json:"version"`
		Model   struct {
			Name     string `json:"name"`
			Provider string `json:"provider"`
		} `json:"model_info"`
	} `json:"agent_info"`
	Result   *agentResult `json:"agent_result"`
	Verifier struct {
		Rewards map[string]schema.Opt[float64] `json:"rewards"`
	} `json:"verifier_result"`
	Exception   exception       `json:"exception_info"`
	Steps       schema.Opt[int] `json:"n_agent_steps"`
	StepResults []struct {
		Result    *agentResult `json:"agent_result"`
		Exception exception    `json:"exception_info"`
	} `json:"step_results"`
	Started  string `json:"started_at"`
	Finished string `json:"finished_at"`
}

type exception struct {
	Type    string `json:"exception_type"`
	Message string `json:"exception_message"`
}

type agentResult struct {
	Input  schema.Opt[int64]      `json:"n_input_tokens"`
	Cached schema.Opt[int64]      `json:"n_cache_tokens"`
	Output schema.Opt[int64]      `json:"n_output_tokens"`
	Cost   schema.Opt[schema.USD] `json:"cost_usd"`
	Peak   schema.Opt[int64]      `json:"peak_context_tokens"`
	Steps  schema.Opt[int]        `json:"n_agent_steps"`
}

func (r *reader) readTrial(in *input) error {
	var t trial
	if err := in.decode(&t); err != nil {
		return err
	}
	row, err := r.trialRow(&t, in.path)
	if filepath.Base(in.path) == resultFile {
		r.addCalls(&row, filepath.Join(filepath.Dir(in.path), "agent", "trajectory.json"))
	}
	return r.emit(&row, unnumbered, err)
}

func (r *reader) trialRow(t *trial, path string) (schema.Row, error) {
	row := schema.Row{
		ID:         t.ID,
		Task:       schema.Task{Name: t.Task, Digest: foreignID(t.Checksum)},
		Model:      schema.Model{Name: cmp.Or(t.Config.Agent.Model, t.Agent.Model.Name), Effort: t.Config.Agent.Kwargs.Effort},
		Agent:      schema.Agent{Name: t.Agent.Name, Version: t.Agent.Version},
		Steps:      t.Steps,
		Provenance: schema.Provenance{Source: "harbor", Run: t.Config.Job},
		Origin:     schema.Origin{File: path},
	}
	row.Started, _ = parseTime(t.Started)
	row.Finished, _ = parseTime(t.Finished)
	withAgent(&row)
	setLabel(&row, "trial_name", t.Name)
	t.spend(&row, func(a *agentResult) schema.Opt[schema.Usage] {
		if !a.Input.OK() || !a.Output.OK() {
			return schema.Opt[schema.Usage]{}
		}
		return schema.Some(r.splitPrompt(path, a.Input.Or(0), a.Output.Or(0), a.Cached, schema.Opt[int64]{}))
	})
	return row, t.outcome(&row, r.opts.Scorer)
}

// spend takes the trial's own totals, or else the sum over the steps of a
// multi-step task.
func (t *trial) spend(row *schema.Row, usage func(*agentResult) schema.Opt[schema.Usage]) {
	if a := t.Result; a != nil && (a.Input.OK() || a.Cost.OK()) {
		row.Usage, row.Cost.Recorded, row.PeakContext, row.Steps = usage(a), a.Cost, a.Peak, cmp.Or(row.Steps, a.Steps)
		return
	}
	var usages []schema.Opt[schema.Usage]
	var costs []schema.Opt[schema.USD]
	for _, step := range t.StepResults {
		if a := step.Result; a != nil {
			usages, costs = append(usages, usage(a)), append(costs, a.Cost)
			if a.Peak.Or(0) > row.PeakContext.Or(0) {
				row.PeakContext = a.Peak
			}
		}
	}
	if len(usages) > 0 {
		row.Usage, row.Cost.Recorded = schema.Sum(usages...), schema.Sum(costs...)
	}
}

// outcome never reads an ungraded trial as a zero, as Harbor's own means do, unless
// the model itself ended it. Harbor grades an agent that timed out or crashed, so
// a pass stands.
func (t *trial) outcome(row *schema.Row, scorer string) error {
	ended := t.Exception
	for _, step := range slices.Backward(t.StepResults) { // a step keeps its own
		ended = cmp.Or(ended, step.Exception)
	}
	row.Detail = firstLine(strings.Trim(ended.Type+": "+ended.Message, ": "))
	row.Stop = cmp.Or(exceptionStop(ended.Type), schema.StopVerifierFault)
	if len(t.Verifier.Rewards) == 0 {
		return nil
	}
	if _, usual := t.Verifier.Rewards["reward"]; usual && scorer == "" {
		scorer = "reward"
	}
	chosen, err := choose(t.Verifier.Rewards, scorer, "reward")
	reward, graded := chosen.Get()
	if !graded {
		return err
	}
	row.Passed, row.Score = reward >= 1, schema.Some(min(max(reward, 0), 1))
	// An exit status says only that the agent's program gave up, and the time limit
	// is the task's own.
	if row.Passed || ended.Type == "" || ended.Type == "NonZeroAgentExitCodeError" || row.Stop == schema.StopWallClock {
		row.Stop = stopOf(row.Passed)
	}
	return nil
}

// choose returns the named score, or the only one.
func choose[V any](scores map[string]V, name, noun string) (V, error) {
	names := slices.Sorted(maps.Keys(scores))
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	score, ok := scores[name]
	if !ok {
		return score, fmt.Errorf("say with Options.Scorer which %s decides a pass: there are %q", noun, names)
	}
	return score, nil
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return fmt.Sprintf("%.200s", line)
}

// addCalls takes a trial's calls from its trajectory if they add up to its
// totals. Only the calls show cache writes and each prompt's length.
func (r *reader) addCalls(row *schema.Row, path string) {
	total, ok := row.Usage.Get()
	if !ok || !r.isFile(path) {
		return
	}
	var t atif.Trajectory
	if err := r.decodeFile(path, &t); err != nil {
		r.warn("trajectory_unreadable", "%v; the trial is priced from its totals", err)
		return
	}
	detail := r.trajectoryRow(&t, path)
	if u, ok := detail.Usage.Get(); ok && u.Prompt() == total.Prompt() && u.Output == total.Output && u.CacheRead == total.CacheRead {
		row.Usage, row.Calls = detail.Usage, detail.Calls
	}
}

type job struct {
	Total  int     `json:"n_total_trials"`
	Trials []trial `json:"trial_results"`
}

// readJobSummary reads the trials of a job whose folder is no longer around it.
func (r *reader) readJobSummary(in *input) error {
	var j job
	if err := in.decode(&j); err != nil {
		return err
	}
	entries, _ := fs.ReadDir(r.fsys, filepath.Dir(in.path)) // with none, the summary is all there is
	if len(j.Trials) == 0 || r.countTrials(filepath.Dir(in.path), entries) > 0 {
		return unrecognised(in.path, "this is a job's summary, without each trial's task and cost: give the job's folder")
	}
	for _, t := range j.Trials {
		row, err := r.trialRow(&t, in.path)
		if err := r.emit(&row, unnumbered, err); err != nil {
			return err
		}
	}
	return nil
}

// checkJob warns if dir is a job that has fewer results than trials.
func (r *reader) checkJob(dir string, entries []fs.DirEntry) {
	var j job
	path := filepath.Join(dir, resultFile)
	if !r.isFile(path) || r.decodeFile(path, &j) != nil {
		return
	}
	if found := max(len(j.Trials), r.countTrials(dir, entries)); found < j.Total {
		r.warn("trials_missing", "%s: the job has %d trials, and only %d have a result", dir, j.Total, found)
	}
}

func (r *reader) countTrials(dir string, entries []fs.DirEntry) (n int) {
	for _, entry := range entries {
		if r.isFile(filepath.Join(dir, entry.Name(), resultFile)) {
			n++
		}
	}
	return n
}
