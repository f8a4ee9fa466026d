package importer_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
)

// readWarned returns the rows at path, once it has seen each of the words in a warning.
func readWarned(t *testing.T, path string, want ...string) []schema.Row {
	t.Helper()
	opts, warnings := heed()
	rows := mustRead(t, opts, path)
	for _, part := range want {
		if !strings.Contains(warnings.String(), part) {
			t.Errorf("the warnings %q lack %q", warnings, part)
		}
	}
	return rows
}

func TestHarborExceptions(t *testing.T) {
	for exception, want := range map[string][2]schema.Stop{ // with a reward of 0, and with none
		"AgentTimeoutError":          {schema.StopFailed, schema.StopWallClock},
		"NonZeroAgentExitCodeError":  {schema.StopFailed, schema.StopHarnessFault},
		"AgentSafetyRefusalError":    {schema.StopRefused, schema.StopRefused},
		"OutputTokenExceededError":   {schema.StopOutputCap, schema.StopOutputCap},
		"ContextWindowExceededError": {schema.StopContextLimit, schema.StopContextLimit},
		"ApiUsageLimitError":         {schema.StopQuota, schema.StopQuota},
		"ApiOverloadedError":         {schema.StopProviderFault, schema.StopProviderFault},
		"NetworkConnectionError":     {schema.StopProviderFault, schema.StopProviderFault},
		"AgentAuthenticationError":   {schema.StopCredentials, schema.StopCredentials},
		"AgentSetupTimeoutError":     {schema.StopHarnessFault, schema.StopHarnessFault},
	} {
		info := fmt.Sprintf(`"exception_info":{"exception_type":%q}`, exception)
		rows := mustRead(t, importer.Options{}, saveAll(t,
			"a/result.json", harborTrial("a", info+`,"verifier_result":{"rewards":{"reward":0}}`),
			"b/result.json", harborTrial("b", info),
			"c/result.json", harborTrial("c", `"step_results":[{},{`+info+`}],"verifier_result":{"rewards":{"reward":0.5}}`),
			"d/result.json", harborTrial("d", info+`,"verifier_result":{"rewards":{"reward":1}}`)))
		equal(t, []any{exception, rows[0].Stop, rows[1].Stop, rows[2].Stop, rows[3].Stop}, []any{exception, want[0], want[1], want[0], schema.StopPassed})
	}
}

func TestAGradedAttemptKeepsItsVerdictAfterATimeLimit(t *testing.T) {
	inspect := save(t, "log.json", inspectHeader+`,"samples":[{"id":1,"epoch":1,"scores":{"match":{"value":"I"}},"limit":{"type":"time"}}]}`)
	mini := saveAll(t, "b.traj.json", miniTrajectory("b", "TimeExceeded", 1, 0.1), "report.json", runReport)
	for _, path := range []string{inspect, mini} {
		equal(t, schema.RepairLoop().Outcome(mustRead(t, importer.Options{}, path)[0]), schema.Failure)
	}
}

func TestMoreCachedTokensThanInputAreDisjoint(t *testing.T) {
	for _, text := range []string{
		harborTrial("a", `"agent_result":{"n_input_tokens":10,"n_cache_tokens":40,"n_output_tokens":2}`),
		strings.Replace(miniTrajectory("a", "Submitted", 1, 1), `"cached_tokens":4`, `"cached_tokens":40`, 1),
		`{"agent":{"name":"bot"},"steps":[{"source":"agent","message":[{"type":"text"}],"metrics":{"prompt_tokens":10,"cached_tokens":40,"completion_tokens":2}}]}`,
	} {
		rows := readWarned(t, save(t, "t.json", text), "t.json: there are more cached tokens than input tokens")
		equal(t, rows[0].Usage, schema.Some(schema.Usage{Input: 10, CacheRead: 40, Output: 2}))
	}
}

func TestWholeNumbersWrittenAsFloats(t *testing.T) {
	limited := func(limit string) string {
		return save(t, "a.traj.json", strings.NewReplacer(`"cost_limit"`, `"step_limit":`+limit+`,"cost_limit"`, `"prompt_tokens":10`, `"prompt_tokens":10.0`).
			Replace(miniTrajectory("a", "Submitted", 1, 1)))
	}
	for limit, want := range map[string]int{"0.0": 0, "250.0": 250, "null": 0} {
		row := mustRead(t, importer.Options{}, limited(limit))[0]
		equal(t, []any{row.Limits.Steps, row.PeakContext}, []any{want, schema.Some[int64](10)})
	}
	mustFail(t, importer.Options{}, limited("2.5"), "/info/config/agent/step_limit")
}

func TestSWEBenchPredictionsThatWereNeverEvaluated(t *testing.T) {
	const report = `{"total_instances":1,"submitted_ids":["a","b","c"],"resolved_ids":["a"]%s}`
	subset := readWarned(t, save(t, "m.json", fmt.Sprintf(report, `,"unresolved_ids":[]`)), "never evaluated 2 predictions")
	equal(t, summary(subset), []string{"a m passed missing"})
	equal(t, len(mustRead(t, importer.Options{}, save(t, "m.json", fmt.Sprintf(report, "")))), 3)
}

func TestSWEBenchsOfficialFigure(t *testing.T) {
	path := save(t, "m.run.json", runReport)
	readWarned(t, path, "official figure is 1 of 6, and Assay counts 1 of 4", "the 1 in incomplete_ids", "the 1 in error_ids")
	official := mustRead(t, importer.Options{Outcomes: map[string]schema.Stop{"error_ids": schema.StopFailed}}, path)
	equal(t, official[4].Stop, schema.StopFailed)

	for log, want := range map[string]schema.Stop{"INFO - >>>>> Patch Apply Failed:\n": schema.StopFailed, "BuildImageError": schema.StopVerifierFault} {
		dir := saveAll(t, "m-4.1.run.json", runReport, "logs/run_evaluation/run/m-4.1/e/run_instance.log", log)
		equal(t, mustRead(t, importer.Options{}, filepath.Join(dir, "m-4.1.run.json"))[4].Stop, want)
	}
}

func TestInspectRetriesReplaceEarlierLogs(t *testing.T) {
	log := func(taskID, status, created string, scores ...string) string {
		var samples []string
		for i, score := range scores {
			samples = append(samples, fmt.Sprintf(`{"id":%d,"epoch":1,"scores":{"match":{"value":%q}}}`, i+1, score))
		}
		return fmt.Sprintf(`{"status":%q,"eval":{"task":"qa","model":"p/m","task_id":%q,"run_id":%[2]q,"created":%q},"samples":[%s]}`,
			status, taskID, created, strings.Join(samples, ","))
	}
	rows := readWarned(t, saveAll(t,
		"a.json", log("t1", "success", "2026-01-01T09:00:00-04:00", "C", "C"),
		"b.json", log("t1", "error", "2026-01-01T12:00:00+00:00", "C", "I", "I"),
		"c.json", log("t2", "success", "2026-01-01T08:00:00+00:00", "I"),
	), "b.json: a later log of the same evaluation replaces 2 samples")
	equal(t, summary(rows), []string{"qa/1 p/m passed missing", "qa/2 p/m passed missing", "qa/3 p/m failed missing", "qa/1 p/m failed missing"})
}

func TestEpisodes(t *testing.T) {
	const cascade = `{"version":1,"task":"a","strategy":"cascade","overhead":0.5,"cache_aware":2,"replayed":true,` +
		`"attempts":[{"model":"s","passed":false,"cost":1},{"model":"l","passed":true,"cost":2,"imputed_from":"m"}]}` + "\n"
	const plain = `{"version":1,"task":"a","strategy":"small","attempts":[{"model":"s","passed":false,"cost":1}]}` + "\n"
	equal(t, summary(readWarned(t, save(t, "e.jsonl", cascade), "cache-aware; replayed", "part of 1 episode")), []string{"a cascade passed $2.00"})
	equal(t, summary(readWarned(t, save(t, "e.jsonl", cascade+plain), "no cache modelled")), []string{"a cascade passed $3.50", "a small failed $1.00"})
	mustFail(t, importer.Options{}, save(t, "e.jsonl", cascade+strings.Replace(plain, `"passed":false,`, "", 1)), `e.jsonl:2: each attempt of an episode needs "passed"`)
}
