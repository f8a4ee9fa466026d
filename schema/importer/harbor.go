package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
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

func isTrialFile(path string) bool {
	if !isFile(path) {
		return false
	}
	in, err := open(path)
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
	Exception struct {
		Type    string `json:"exception_type"`
		Message string `json:"exception_message"`
	} `json:"exception_info"`
	Steps       schema.Opt[int] `json:"n_agent_steps"`
	StepResults []struct {
		Result *agentResult `json:"agent_result"`
	} `json:"step_results"`
	Started  string `json:"started_at"`
	Finished string `json:"finished_at"`
}

type agentResult struct {
	Input  schema.Opt[int64]      `json:"n_input_tokens"`
	Cached schema.Opt[int64]      `json:"n_cache_tokens"`
	Output schema.Opt[int64]      `json:"n_output_tokens"`
	Cost   schema.Opt[schema.USD] `json:"cost_usd"`
	Peak   schema.Opt[int64]      `json:"peak_context_tokens"`
	Steps  schema.Opt[int]        `json:"n_agent_steps"`
}

func (a *agentResult) usage() schema.Opt[schema.Usage] {
	usage, _ := splitPrompt(a.Input.Or(0), a.Output.Or(0), a.Cached, schema.Opt[int64]{})
	return optional(usage, a.Input.OK() && a.Output.OK())
}

func (r *reader) readTrial(in *input) error {
	var t trial
	if err := in.decode(&t); err != nil {
		return err
	}
	row, err := t.row(r.opts.Scorer)
	row.Origin.File = in.path
	if filepath.Base(in.path) == resultFile {
		r.addCalls(&row, filepath.Join(filepath.Dir(in.path), "agent", "trajectory.json"))
	}
	return r.emit(row, unnumbered, err)
}

func (t *trial) row(scorer string) (schema.Row, error) {
	row := schema.Row{
		ID:         t.ID,
		Task:       schema.Task{Name: t.Task, Digest: foreignID(t.Checksum)},
		Model:      schema.Model{Name: cmp.Or(t.Config.Agent.Model, t.Agent.Model.Name), Effort: t.Config.Agent.Kwargs.Effort},
		Agent:      schema.Agent{Name: t.Agent.Name, Version: t.Agent.Version},
		Steps:      t.Steps,
		Provenance: schema.Provenance{Source: "harbor", Run: t.Config.Job},
	}
	row.Started, _ = parseTime(t.Started)
	row.Finished, _ = parseTime(t.Finished)
	withAgent(&row)
	setLabel(&row, "trial_name", t.Name)
	t.spend(&row)
	return row, t.outcome(&row, scorer)
}

// spend takes the trial's own totals, or else the sum over the steps of a
// multi-step task.
func (t *trial) spend(row *schema.Row) {
	if a := t.Result; a != nil && (a.Input.OK() || a.Cost.OK()) {
		row.Usage, row.Cost.Recorded, row.PeakContext, row.Steps = a.usage(), a.Cost, a.Peak, cmp.Or(row.Steps, a.Steps)
		return
	}
	var usages []schema.Opt[schema.Usage]
	var costs []schema.Opt[schema.USD]
	for _, step := range t.StepResults {
		if a := step.Result; a != nil {
			usages, costs = append(usages, a.usage()), append(costs, a.Cost)
			if a.Peak.Or(0) > row.PeakContext.Or(0) {
				row.PeakContext = a.Peak
			}
		}
	}
	if len(usages) > 0 {
		row.Usage, row.Cost.Recorded = schema.Sum(usages...), schema.Sum(costs...)
	}
}

// outcome never reads an ungraded trial as a zero, as Harbor's own means do.
// Harbor grades an agent that timed out or crashed, so a pass stands.
func (t *trial) outcome(row *schema.Row, scorer string) error {
	row.Detail = firstLine(strings.Trim(t.Exception.Type+": "+t.Exception.Message, ": "))
	if len(t.Verifier.Rewards) == 0 {
		row.Stop = cmp.Or(exceptionStop(t.Exception.Type), schema.StopVerifierFault)
		if row.Stop.Kind() != schema.KindWallClock && row.Stop.Kind() != schema.KindFault {
			row.Stop = schema.StopVerifierFault
		}
		return nil
	}
	if _, usual := t.Verifier.Rewards["reward"]; usual && scorer == "" {
		scorer = "reward"
	}
	chosen, err := choose(t.Verifier.Rewards, scorer, "reward")
	reward, graded := chosen.Get()
	if !graded {
		row.Stop = schema.StopVerifierFault
		return err
	}
	row.Passed, row.Score = reward >= 1, schema.Some(min(max(reward, 0), 1))
	row.Stop = stopOf(row.Passed)
	// An exit status says only that the agent's program gave up.
	if !row.Passed && t.Exception.Type != "" && t.Exception.Type != "NonZeroAgentExitCodeError" {
		row.Stop = exceptionStop(t.Exception.Type)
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

// exceptionStop classes the names of the Python exceptions that end attempts in
// Harbor, mini-swe-agent and LiteLLM. It returns "" for none.
func exceptionStop(name string) schema.Stop {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	}
	switch {
	case name == "":
		return ""
	case has("AgentTimeout", "TimeExceeded"):
		return schema.StopWallClock
	case has("ContextLength", "ContextWindow"):
		return schema.StopContextLimit
	case has("OutputLength"):
		return schema.StopOutputCap
	case has("FormatError"):
		return schema.StopMalformed
	case has("Cancelled", "KeyboardInterrupt", "UserInterruption"):
		return schema.StopInterrupted
	case has("Verifier", "Reward"):
		return schema.StopVerifierFault
	case has("Environment"):
		return schema.StopSandboxFault
	case has("Authentication", "PermissionDenied"):
		return schema.StopCredentials
	case name == "Timeout", has("API", "Api", "RateLimit", "ServiceUnavailable", "InternalServer", "BadGateway"):
		return schema.StopProviderFault
	}
	return schema.StopHarnessFault
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return fmt.Sprintf("%.200s", line)
}

// addCalls takes a trial's calls from its trajectory if they add up to its
// totals. Only the calls show cache writes and each prompt's length.
func (r *reader) addCalls(row *schema.Row, path string) {
	total, ok := row.Usage.Get()
	if !ok || !isFile(path) {
		return
	}
	var t atif.Trajectory
	if err := decodeFile(path, &t); err != nil {
		r.warn("trajectory_unreadable", "%v; the trial is priced from its totals", err)
		return
	}
	detail := trajectoryRow(&t)
	if u, ok := detail.Usage.Get(); ok && u.Prompt() == total.Prompt() && u.Output == total.Output && u.CacheRead == total.CacheRead {
		row.Usage, row.Calls = detail.Usage, detail.Calls
	}
}

func decodeFile(path string, v any) error {
	in, err := open(path)
	if err != nil {
		return err
	}
	return errors.Join(in.decode(v), in.file.Close())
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
	entries, _ := os.ReadDir(filepath.Dir(in.path)) // with none, the summary is all there is
	if len(j.Trials) == 0 || countTrials(filepath.Dir(in.path), entries) > 0 {
		return unrecognised(in.path, "this is a job's summary, without each trial's task and cost: give the job's folder")
	}
	for _, t := range j.Trials {
		row, err := t.row(r.opts.Scorer)
		row.Origin.File = in.path
		if err := r.emit(row, unnumbered, err); err != nil {
			return err
		}
	}
	return nil
}

// checkJob warns if dir is a job that has fewer results than trials.
func (r *reader) checkJob(dir string, entries []os.DirEntry) {
	var j job
	path := filepath.Join(dir, resultFile)
	if !isFile(path) || decodeFile(path, &j) != nil {
		return
	}
	if found := max(len(j.Trials), countTrials(dir, entries)); found < j.Total {
		r.warn("trials_missing", "%s: the job has %d trials, and only %d have a result", dir, j.Total, found)
	}
}

func countTrials(dir string, entries []os.DirEntry) (n int) {
	for _, entry := range entries {
		if isFile(filepath.Join(dir, entry.Name(), resultFile)) {
			n++
		}
	}
	return n
}
