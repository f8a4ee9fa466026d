package importer_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
	"github.com/assay-eval/assay/schema/ledger"
)

// summary returns "task label stop cost" for each row.
func summary(rows []schema.Row) (lines []string) {
	for _, r := range rows {
		lines = append(lines, fmt.Sprintf("%s %s %s %v", r.Task.Name, r.Label(), r.Stop, r.Cost.Recorded))
	}
	return lines
}

const shallowSWERows = `[
{"schema_version":"shallowswe.repair_loop.v0.4","model":"m","reasoning_effort":"low","task_id":"a","category":"code","size":"small",
 "loop":2,"passed":true,"stop_reason":"passed","status":"scored","input_tokens":100,"cache_read_tokens":60,"cache_write_tokens":10,
 "output_tokens":5,"gateway_reported_cost_usd":0.3,"canonical_list_price_equivalent_spend_usd":0.25,"agent_policy_id":"ap_x",
 "reference_task_budget_usd":0.5,"agent_step_cap":32,"run_metadata":{"phase":"scoring","cohort":"c"},
 "event_checkpoints":[{"event_type":"agent_submission"},{"event_type":"verifier_result","verifier_submission":1,"result_class":"passed",
  "cumulative_agent_steps":4,"cumulative_canonical_spend_usd":0.25}]},
{"schema_version":"shallowswe.result.v0.2","model":"m","task_id":"b","category":"Operate","tier":"T4","rollout":0,"passed":false,
 "input_tokens":50,"cache_tokens":70,"output_tokens":1},
{"model":"m","task_id":"c","loop":0,"passed":false,"stop_reason":"runner_exception","status":"excluded","exclusion_reason":"provider_or_network_error"},
{"model":"m","task_id":"d","loop":0,"passed":false,"stop_reason":"agent_exit_timeout","status":"scored"},
{"model":"m","task_id":"e","loop":0,"passed":true,"stop_reason":"passed","status":"excluded","exclusion_reason":"leak"}]`

func TestShallowSWE(t *testing.T) {
	rows := mustRead(t, importer.Options{}, save(t, "rows", shallowSWERows))
	equal(t, summary(rows), []string{
		"a m[low] passed $0.30", "b m failed missing", "c m provider_fault missing", "d m failed missing", "e m passed missing",
	})
	current, older := rows[0], rows[1]
	equal(t, current.Usage, schema.Some(schema.Usage{Input: 30, CacheRead: 60, CacheWrite: 10, Output: 5}))
	equal(t, []any{current.Replicate, current.Phase, current.Cohort, current.Cost.List, current.PolicyID, current.Origin.Line},
		[]any{2, "scoring", "c", usd(0.25), schema.Digest([]byte("ap_x")), 2})
	equal(t, current.Limits, schema.Limits{Steps: 32, USD: usd(0.5)})
	equal(t, current.Calibration, &schema.Calibration{Budget: usd(0.5)})
	equal(t, current.Checkpoints, []schema.Checkpoint{{Submission: 1, Steps: 4, Spend: usd(0.25), Passed: true}})
	equal(t, older.Task, schema.Task{Name: "b", Category: "workflow", Size: "large"})
	equal(t, older.Usage, schema.Some(schema.Usage{CacheRead: 70, Output: 1}))
	equal(t, rows[4].Void, "leak")
}

func TestShunt(t *testing.T) {
	old := mustRead(t, importer.Options{}, save(t, "old.csv", `challenge_id,model,reasoning,pass,cost,in_tok,out_tok,calls,arm_hash,timeout_flag,computed_at
a,m,default,False,0.1,100,5,3,,True,2026-07-01T00:00:00+00:00
b,m,high,False,0.2,0,0,3,h,False,2026-07-01T00:00:00+00:00
b,m,high,True,0.3,100,5,3,h,False,2026-07-02T00:00:00+00:00
`))
	equal(t, summary(old), []string{"a m[default] wall_clock $0.10", "b m[high] passed $0.30", "b m[high] failed $0.20"})
	equal(t, replicates(old), []int{0, 0, 1})
	equal(t, []any{old[0].Usage, old[2].Usage.OK()}, []any{schema.Some(schema.Usage{Input: 100, Output: 5, CacheUnknown: true}), false})

	current := mustRead(t, importer.Options{}, save(t, "new.csv", `challenge_id,model,reasoning,pass,cost,in_tok,out_tok,stop_reason,step_limit,cost_limit,rep,wall_clock_s,cached_in_tok,serving_mode,channel
a,m,high,False,0.1,100,5,step_limit,70,4.0,1,12.5,80,hosted,paid
a,m,high,True,0.2,100,5,solved,70,4.0,,,,,
`))
	equal(t, summary(current), []string{"a m[high] step_cap $0.10", "a m[high] passed $0.20"})
	equal(t, replicates(current), []int{1, 0})
	first := current[0]
	equal(t, []any{first.Usage, first.Limits, first.Seconds, current[1].Seconds.OK()},
		[]any{schema.Some(schema.Usage{Input: 20, CacheRead: 80, Output: 5}), schema.Limits{Steps: 70, USD: usd(4)}, schema.Some(12.5), false})
	equal(t, first.Provenance, schema.Provenance{Source: "shunt", Serving: schema.ServingHosted, Channel: schema.BillingPaid})
}

func TestShuntLanes(t *testing.T) {
	opts, warnings := heed()
	rows := mustRead(t, opts, save(t, "r.csv", `challenge_id,model,lane,reasoning,pass,cost,calls,real_cost,stop_reason,cost_limit,rep,channel
a,m,m,high,True,0.2,9,0.2,solved,4,0,paid
a,m,m-promo,high,False,0.3,9,0.0,unsolved,0.01,0,free
b,m,,high,False,0.0,0,0.0,unsolved,4,0,
`))
	equal(t, summary(rows), []string{"a m[high] passed $0.20", "a m-promo[high] failed $0.30", "b m[high] harness_fault $0.00"})
	equal(t, []any{rows[1].Replicate, rows[1].Provenance.Resolved, rows[1].Limits.USD.OK(), warnings.String()}, []any{0, "m", false, ""})
}

func harborTrial(task, rest string) string {
	return fmt.Sprintf(`{"id":%q,"task_name":%[1]q,"trial_name":"%[1]s__x","config":{"agent":{"model_name":"p/m"}},"agent_info":{"name":"bot"},%s}`, task, rest)
}

const atifTrajectory = `{"schema_version":"ATIF-v1.6","session_id":"a","agent":{"name":"bot","version":"1","model_name":"p/m"},"steps":[
{"step_id":1,"source":"user","message":"go"},
{"step_id":2,"source":"agent","is_copied_context":true,"metrics":{"prompt_tokens":999,"completion_tokens":9}},
{"step_id":3,"source":"agent","metrics":{"prompt_tokens":40,"completion_tokens":2,"extra":{"cache_creation_input_tokens":30}}},
{"step_id":4,"source":"agent","metrics":{"prompt_tokens":60,"completion_tokens":3,"cached_tokens":30}}],
"final_metrics":{"total_prompt_tokens":100,"total_completion_tokens":5,"total_cached_tokens":30,"total_cost_usd":0.5}}`

func TestHarborJob(t *testing.T) {
	const step = `{"agent_result":{"n_input_tokens":10,"n_cache_tokens":0,"n_output_tokens":1,"cost_usd":0.1}}`
	opts, warnings := heed()
	rows := mustRead(t, opts, saveAll(t,
		"result.json", `{"n_total_trials":6,"stats":{}}`, "config.json", `{"job_name":"j"}`,
		"a/result.json", harborTrial("a", `"agent_result":{"n_input_tokens":100,"n_cache_tokens":30,"n_output_tokens":5,"cost_usd":0.5},"verifier_result":{"rewards":{"reward":1.0}}`),
		"a/agent/trajectory.json", atifTrajectory,
		"b/result.json", harborTrial("b", `"verifier_result":{"rewards":{"reward":0}},"exception_info":{"exception_type":"AgentTimeoutError"}`),
		"c/result.json", harborTrial("c", `"verifier_result":null,"exception_info":{"exception_type":"RewardFileNotFoundError"}`),
		"d/result.json", harborTrial("d", `"agent_result":null,"step_results":[`+step+`,`+step+`],"verifier_result":{"rewards":{"tests":0.5}}`),
		"e/result.json", harborTrial("e", `"exception_info":{"exception_type":"EnvironmentStartTimeoutError"}`),
	))
	equal(t, summary(rows), []string{
		"a p/m (bot) passed $0.50", "b p/m (bot) failed missing", "c p/m (bot) verifier_fault missing",
		"d p/m (bot) failed $0.20", "e p/m (bot) sandbox_fault missing",
	})
	equal(t, rows[0].Usage, schema.Some(schema.Usage{Input: 40, CacheRead: 30, CacheWrite: 30, Output: 5}))
	equal(t, []any{len(rows[0].Calls), rows[3].Score}, []any{2, schema.Some(0.5)})
	if got := warnings.String(); !strings.Contains(got, "has 6 trials, and only 5") || strings.Count(got, "\n") != 1 {
		t.Errorf("warnings: %s", got)
	}

	several := save(t, "t.json", harborTrial("a", `"verifier_result":{"rewards":{"lint":1,"tests":0}}`))
	mustFail(t, importer.Options{}, several, "Options.Scorer")
	equal(t, mustRead(t, importer.Options{Scorer: "lint"}, several)[0].Passed, true)
	null := save(t, "t.json", harborTrial("a", `"verifier_result":{"rewards":{"reward":null}}`))
	equal(t, mustRead(t, importer.Options{}, null)[0].Stop, schema.StopVerifierFault)
	mustFail(t, importer.Options{}, save(t, "result.json", `{"n_total_trials":1}`), "give the job's folder")
	mustFail(t, importer.Options{}, save(t, "t.json", harborTrial("a", "\n"+`"agent_result":{"cost_usd":NaN}`)), "t.json:2: /agent_result/cost_usd")
	mustFail(t, importer.Options{}, save(t, "t.json", harborTrial("a", `"agent_result":{"cost_usd":-1}`)), "negative")
	mustFail(t, importer.Options{}, save(t, "t.json", harborTrial("a", `"agent_result":{"cost_usd":1`)), "t.json:1: the file is cut off")
}

func miniTrajectory(task, exit string, calls int, cost float64) string {
	return fmt.Sprintf(`{"info":{"model_stats":{"instance_cost":%v,"api_calls":%d},"exit_status":%q,
"config":{"agent":{"cost_limit":3.0},"model":{"model_name":"p/m"}}},"instance_id":%q,"messages":[{"role":"user"},
{"role":"assistant","extra":{"response":{"usage":{"prompt_tokens":10,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":4}}}}}]}`,
		cost, calls, exit, task)
}

const runReport = `{"total_instances":6,"resolved_instances":1,"submitted_ids":["a","b","c","d","e"],"resolved_ids":["a"],
"unresolved_ids":["b","c"],"empty_patch_ids":["d"],"error_ids":["e"],"incomplete_ids":["f"]}`

func TestSWEBenchErrorsAreFaultsNeverFailures(t *testing.T) {
	equal(t, summary(mustRead(t, importer.Options{}, save(t, "m.run.json", runReport))), []string{
		"a m.run passed missing", "b m.run failed missing", "c m.run failed missing", "d m.run failed missing",
		"e m.run verifier_fault missing", "f m.run interrupted missing",
	})
	details := save(t, "m.json", `{"a":{"resolved":true,"cost":0.5},"b":{"cost":0.1}}`)
	equal(t, summary(mustRead(t, importer.Options{}, details)), []string{"a m passed $0.50", "b m verifier_fault $0.10"})

	both := saveAll(t, "m.run.json", runReport, "logs/run/m/a/report.json", `{"a":{"resolved":true}}`)
	equal(t, len(mustRead(t, importer.Options{}, both)), 6)
	mustFail(t, importer.Options{}, saveAll(t, "m.run.json", runReport, "logs/run/m/a/report.json", `{"a":{"resolved":false}}`), "disagree")
	mustFail(t, importer.Options{}, save(t, "r.json", `{"total_instances":2,"resolved_instances":1}`), "resolved_ids lists 0")
}

func TestTrajectoriesTakeTheirVerdictsFromAReport(t *testing.T) {
	files := []string{
		"a.traj.json", miniTrajectory("a", "Submitted", 1, 0.1), "b.traj.json", miniTrajectory("b", "Submitted", 2, 0.2),
		"c.traj.json", miniTrajectory("c", "LimitsExceeded", 1, 3.5), "d.traj.json", miniTrajectory("d", "RateLimitError", 2, 0.4),
	}
	opts, warnings := heed()
	alone := mustRead(t, opts, saveAll(t, files...))
	equal(t, []any{alone[0].Stop, strings.Contains(warnings.String(), "no verdict")}, []any{schema.StopVerifierFault, true})
	one := schema.Some(schema.Usage{Input: 6, CacheRead: 4, Output: 2})
	equal(t, []any{alone[0].Usage, alone[1].Usage.OK(), alone[3].Usage}, []any{one, false, one})

	const policy = " p/m (mini-swe-agent) "
	equal(t, summary(mustRead(t, importer.Options{}, saveAll(t, append(files, "report.json", runReport)...))), []string{
		"a" + policy + "passed $0.10", "b" + policy + "failed $0.20", "c" + policy + "dollar_cap $3.50",
		"d" + policy + "provider_fault $0.40", "e" + policy + "verifier_fault missing", "f" + policy + "interrupted missing",
	})
	mustFail(t, importer.Options{}, saveAll(t, append(files, "p__m.1.json", runReport, "p__m.2.json", runReport)...), "cannot tell which")
	mustFail(t, importer.Options{}, saveAll(t, append(files, "r.json", runReport, "again.json", miniTrajectory("a", "Submitted", 1, 9))...), "could be for")

	atif := mustRead(t, importer.Options{}, saveAll(t, "t.json", atifTrajectory, "x/report.json", `{"a":{"resolved":true}}`))
	equal(t, summary(atif), []string{"a p/m (bot) passed $0.50"})
}

const inspectHeader = `{"version":2,"status":"success","eval":{"task":"qa","model":"p/m"},"results":{"stderr":NaN,"low":-Infinity}`

var inspectSamples = []string{
	`{"id":1,"epoch":1,"input":"NaN \"In\\","scores":{"match":{"value":"C"}},"model_usage":{"p/m":{"input_tokens":10,"output_tokens":2,"input_tokens_cache_read":4,"total_tokens":12}}}`,
	`{"id":1,"epoch":2,"scores":{"match":{"value":"P"}},"model_usage":{"p/m":{"input_tokens":10,"output_tokens":2,"input_tokens_cache_read":4,"total_tokens":16,"total_cost":0.5},"p/judge":{"total_cost":0.25}}}`,
	`{"id":"x","epoch":1,"scores":{"match":{"value":0}},"limit":{"type":"message"}}`,
	`{"id":"y","epoch":1,"error":{"message":"sandbox died"}}`,
	`{"id":"z","epoch":1,"scores":{"match":{"value":NaN}}}`,
}

func inspectArchive(tb testing.TB, method uint16) string {
	tb.Helper()
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	w.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor())
	add := func(name, text string) {
		f, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		if err == nil {
			_, err = f.Write([]byte(text))
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	add("samples/0.json", inspectSamples[3]) // superseded below
	for i, sample := range inspectSamples {
		add(fmt.Sprintf("samples/%d.json", i), sample)
	}
	add("header.json", inspectHeader+"}")
	if err := w.Close(); err != nil {
		tb.Fatal(err)
	}
	return b.String()
}

func TestInspect(t *testing.T) {
	rows := mustRead(t, importer.Options{}, save(t, "log.json", inspectHeader+`,"samples":[`+strings.Join(inspectSamples, ",")+"]}"))
	equal(t, summary(rows), []string{
		"qa/1 p/m passed missing", "qa/1 p/m failed $0.50", "qa/x p/m step_cap missing", "qa/y p/m harness_fault missing", "qa/z p/m verifier_fault missing",
	})
	equal(t, rows[0].Usage, schema.Some(schema.Usage{Input: 6, CacheRead: 4, Output: 2}))
	equal(t, []any{rows[1].Usage, rows[1].Score, rows[1].Replicate, rows[1].Cost.Judge},
		[]any{schema.Some(schema.Usage{Input: 10, CacheRead: 4, Output: 2}), schema.Some(0.5), 1, schema.Dollars(0.25)})
	for _, method := range []uint16{zip.Deflate, zstd.ZipMethodWinZip} {
		equal(t, mustRead(t, importer.Options{}, save(t, "log.eval", inspectArchive(t, method))), rows)
	}
	mustFail(t, importer.Options{}, save(t, "log.eval", inspectArchive(t, zip.Deflate)[:200]), "cut off or damaged")
}

func TestInspectSamplesThatWereInvalidated(t *testing.T) {
	rows := mustRead(t, importer.Options{}, save(t, "log.json", inspectHeader+`,"samples":[
{"id":1,"epoch":1,"scores":{"match":{"value":"C"}},"invalidation":{"reason":"it saw the answer"}},
{"id":2,"epoch":1,"scores":{"match":{"value":"C"}},"invalidation":null}]}`))
	equal(t, []string{rows[0].Void, rows[1].Void}, []string{"invalidated", ""})
}

func TestRunFolder(t *testing.T) {
	dir := saveAll(t, "trajectories/a.json", atifTrajectory)
	w, err := ledger.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	row := schema.Row{ID: "1", Task: schema.Task{Name: "a"}, Model: schema.Model{Name: "m"}, Stop: schema.StopFailed}
	again := row
	again.ID = "2"
	if err := errors.Join(w.Append(row), w.Retire("stale", "1"), w.Append(again), w.Close()); err != nil {
		t.Fatal(err)
	}
	row.Void = "stale"
	equal(t, mustRead(t, importer.Options{}, dir), []schema.Row{row, again})
	equal(t, mustRead(t, importer.Options{}, filepath.Join(dir, ledger.FileName)), []schema.Row{row, again})
	if _, err := importer.Read(importer.Options{}, dir, dir); err == nil {
		t.Error("a run that is named twice was counted twice")
	}

	const torn = `{"version":1,"task":{"name":"a"},"model":{"name":"m"},"stop":"failed"}` + "\n" + `{"version":1,"ta`
	equal(t, len(mustRead(t, importer.Options{}, save(t, ledger.FileName, torn))), 1)
	mustFail(t, importer.Options{}, save(t, "exported.jsonl", torn), "exported.jsonl:2: the record is cut off")
}

func TestInspectTimingsSayWhereTheModelRan(t *testing.T) {
	for eval, want := range map[string]schema.Serving{
		`"model":"anthropic/m","model_base_url":null`:                    schema.ServingHosted,
		`"model":"ollama/m"`:                                             schema.ServingLocal,
		`"model":"openai/m","model_base_url":"http://localhost:8080/v1"`: schema.ServingLocal,
		`"model":"openai/m","model_base_url":"http://[::1]:8080/v1"`:     schema.ServingLocal,
		`"model":"vllm/m","model_base_url":"https://gpus.example/v1"`:    schema.ServingHosted,
		`"model":"custom/m"`:                                             "",
	} {
		var warnings []string
		rows := mustRead(t, importer.Options{Warn: func(w string) { warnings = append(warnings, w) }}, save(t, "log.json",
			`{"version":2,"status":"success","eval":{"task":"qa",`+eval+`},"samples":[{"id":1,"epoch":1,"total_time":1.5,"scores":{"match":{"value":"C"}}}]}`))
		equal(t, []any{eval, rows[0].Provenance.Serving, rows[0].Seconds.OK(), len(warnings) == 0}, []any{eval, want, want != "", want != ""})
		if faults := schema.Check(rows); len(faults) > 0 {
			t.Errorf("%s: %v", eval, faults)
		}
	}
}
