package importer

import (
	"cmp"
	"strings"

	"github.com/assay-eval/assay/schema"
)

func isShallowSWE(c *record) bool {
	for _, i := range c.find("schema_version") {
		if version := c.cells[i]; version != "" {
			return strings.HasPrefix(version, "shallowswe.result.") || strings.HasPrefix(version, "shallowswe.repair_loop.")
		}
	}
	return c.has("task_id") && c.has("passed") && (c.has("loop") || c.has("rollout")) && c.has("input_tokens") &&
		(c.has("tier") || c.has("size") || c.has("verifier_submissions"))
}

// The names that ShallowSWE has since changed.
var (
	olderCategories = map[string]string{"fix": "code", "transform": "artifact", "operate": "workflow", "invoke": "workflow"}
	olderSizes      = map[string]string{"t1": "small", "t2": "medium", "t3": "large", "t4": "large"}
)

var shallowSWEStops = map[string]schema.Stop{
	"passed":                         schema.StopPassed,
	"verifier_submission_cap":        schema.StopSubmissionCap,
	"submission_cap":                 schema.StopSubmissionCap,
	"agent_step_cap":                 schema.StopStepCap,
	"step_cap":                       schema.StopStepCap,
	"dollar_cap":                     schema.StopDollarCap,
	"context_limit":                  schema.StopContextLimit,
	"agent_exit_repeatedformaterror": schema.StopMalformed,
}

// shallowSWEExclusions holds the stop and exclusion reasons of excluded rows.
var shallowSWEExclusions = map[string]schema.Stop{
	"wall_time_cap":                 schema.StopWallClock,
	"infra_wall_time_guard":         schema.StopWallClock,
	"provider_unavailable":          schema.StopProviderFault,
	"provider_or_network_error":     schema.StopProviderFault,
	"verifier_infra_error":          schema.StopVerifierFault,
	"verifier_infrastructure_error": schema.StopVerifierFault,
	"runner_exception":              schema.StopHarnessFault,
	"runner_infrastructure_error":   schema.StopHarnessFault,
}

func shallowSWERow(c *record, row *schema.Row) numbering {
	text := func(name string) string { return c.get(name).text }
	category, size := text("category"), cmp.Or(text("size"), text("tier"))
	modelID, policyID := text("model_config_id"), text("agent_policy_id")
	replicate, numberedHere := c.get("loop", "rollout").count().Get()
	*row = schema.Row{
		ID: text("trajectory_id"),
		Task: schema.Task{
			Name: text("task_id"), Verifier: foreignID(text("verifier_hash")), Image: foreignID(text("environment_image_digest")),
			Category: cmp.Or(olderCategories[strings.ToLower(category)], category),
			Size:     cmp.Or(olderSizes[strings.ToLower(size)], size),
			Pressure: text("pressure_band"),
		},
		Model: schema.Model{
			Name: text("model"), Gateway: text("inference_gateway"), Upstream: text("upstream_provider"),
			Route: text("provider_route"), Variant: text("model_variant"), Effort: text("reasoning_effort"),
			ContextLimit: c.get("context_limit").tokens().Or(0), MaxOutputTokens: c.get("max_output_tokens").tokens().Or(0),
			CachePolicy: text("cache_policy"),
		},
		Agent:   schema.Agent{Name: text("agent"), Version: text("agent_version"), Prompt: foreignID(text("scaffold_prompt_hash"))},
		ModelID: foreignID(modelID), PolicyID: foreignID(policyID),
		Replicate: replicate,
		Phase:     text("pilot_stage"), Cohort: text("pilot_cohort"),
		Limits: schema.Limits{Submissions: c.get("verifier_submission_cap").count().Or(0), Steps: c.get("agent_step_cap").count().Or(0)},
		Steps:  c.get("agent_steps").count(), Turns: c.get("turns").count(), Submissions: c.get("verifier_submissions").count(),
		Usage: shallowSWEUsage(c), PeakContext: c.get("peak_context_tokens").tokens(),
		Cost: shallowSWECost(c), Checkpoints: shallowSWECheckpoints(c), Calibration: shallowSWECalibration(c),
		Started: c.get("started_at").time(), Finished: c.get("finished_at").time(),
		Provenance: schema.Provenance{
			Source: "shallowswe", Runner: text("runner"), RunnerVersion: text("runner_version"), Run: text("run_id"),
			Resolved: text("resolved_model"), Evidence: cmp.Or(text("evidence_class"), text("release_class")),
		},
	}
	shallowSWEOutcome(c, row)
	if sampling := c.get("sampling_config"); strings.HasPrefix(sampling.text, "{") {
		row.Model.Sampling = []byte(sampling.text)
	}
	if text("run_metadata") != "" {
		row.Phase, row.Cohort = cmp.Or(text("run_metadata.phase"), row.Phase), cmp.Or(text("run_metadata.cohort"), row.Cohort)
	}
	if row.Calibration != nil && row.Phase != "permissive_collection" {
		row.Limits.USD = row.Calibration.Budget // under the frozen policy, the budget is the limit
	}
	c.addLabels(row)
	setLabel(row, "model_config_id", modelID)
	setLabel(row, "agent_policy_id", policyID)
	if !numberedHere {
		return unnumbered
	}
	return numbered
}

// shallowSWEOutcome follows the row's status: whatever ended a scored row
// counts against the model, and nothing that ended an excluded one does.
func shallowSWEOutcome(c *record, row *schema.Row) {
	passed, status := c.get("passed"), c.get("status")
	reason, exclusion := c.get("stop_reason").text, c.get("exclusion_reason").text
	row.Passed = passed.flag()
	switch status.text {
	case "excluded":
		row.Stop, row.Detail = cmp.Or(shallowSWEExclusions[exclusion], shallowSWEExclusions[reason]), exclusion
		if row.Stop == "" || row.Passed {
			row.Stop, row.Void = cmp.Or(shallowSWEStops[reason], stopOf(row.Passed)), cmp.Or(exclusion, "excluded")
		}
	case "scored", "":
		if row.Stop = shallowSWEStops[reason]; row.Stop == "" {
			row.Stop, row.Detail = stopOf(row.Passed), reason
		}
		if passed.blank() {
			c.fail("passed: the outcome is blank")
		}
	default:
		status.bad(`is neither "scored" nor "excluded"`)
	}
}

func shallowSWEUsage(c *record) (missing schema.Opt[schema.Usage]) {
	prompt, output := c.get("input_tokens").tokens(), c.get("output_tokens").tokens()
	read, write := c.get("cache_read_tokens", "cache_tokens").tokens(), c.get("cache_write_tokens").tokens()
	reasoning := c.get("reasoning_tokens").tokens()
	if !prompt.OK() || !output.OK() {
		return missing
	}
	usage, _ := splitPrompt(prompt.Or(0), output.Or(0), read, write) // ShallowSWE floors fresh input at zero
	usage.Reasoning = reasoning
	return schema.Some(usage)
}

func shallowSWECost(c *record) schema.Cost {
	cost := schema.Cost{
		List:    c.get("canonical_list_price_equivalent_spend_usd").usd(),
		Gateway: c.get("gateway_reported_cost_usd").usd(),
		Overrun: c.get("budget_overrun_usd").usd().Or(schema.USD{}),
	}
	cost.Recorded = cmp.Or(c.get("actual_model_spend_usd").usd(), cost.Gateway, cost.List)
	if cost.List.OK() {
		cost.Sheet = foreignID(c.get("price_sheet_version").text)
	}
	return cost
}

func shallowSWECalibration(c *record) *schema.Calibration {
	budget, replacement := c.get("reference_task_budget_usd").usd(), c.get("reference_anchor_replacement_cost_usd").usd()
	weight := c.get("declared_coverage_weight").float()
	if !budget.OK() && !replacement.OK() {
		return nil
	}
	count := func(names ...string) int { return c.get(names...).count().Or(0) }
	frozen := &schema.Calibration{
		Policy: c.get("reference_budget_version").text, Sheet: c.get("anchor_price_sheet_version").text,
		Budget: budget, Coverage: c.get("reference_budget_coverage_target").float(),
		ProposalAttempts: count("reference_budget_proposal_attempts"),
		CheckAttempts:    count("reference_budget_development_check_attempts", "reference_budget_check_attempts"),
		BandIncreases:    count("reference_budget_band_bumps"),
		Replacement:      replacement,
		ReplacementLow:   c.get("reference_anchor_replacement_cost_ci_low_usd").usd(),
		ReplacementHigh:  c.get("reference_anchor_replacement_cost_ci_high_usd").usd(),
		ConfirmAttempts:  count("anchor_confirmation_attempts"), ConfirmSuccesses: count("anchor_confirmation_successes"),
		Weight: weight,
	}
	c.get("secondary_anchor_model_config_ids").decode(&frozen.Anchors)
	if primary := c.get("primary_anchor_model_config_id").text; primary != "" {
		frozen.Anchors = append([]string{primary}, frozen.Anchors...)
	}
	return frozen
}

// shallowSWECheckpoints keeps the events at which the verifier answered.
func shallowSWECheckpoints(c *record) (checkpoints []schema.Checkpoint) {
	v := c.get("event_checkpoints")
	if v.text == "" {
		return nil
	}
	var events []struct {
		Type       string                 `json:"event_type"`
		Submission int                    `json:"verifier_submission"`
		Class      string                 `json:"result_class"`
		Input      schema.Opt[int64]      `json:"cumulative_input_tokens"`
		Output     int64                  `json:"cumulative_output_tokens"`
		Read       schema.Opt[int64]      `json:"cumulative_cache_read_tokens"`
		Write      schema.Opt[int64]      `json:"cumulative_cache_write_tokens"`
		Reasoning  schema.Opt[int64]      `json:"cumulative_reasoning_tokens"`
		Steps      int                    `json:"cumulative_agent_steps"`
		Spend      schema.Opt[schema.USD] `json:"cumulative_canonical_spend_usd"`
	}
	v.decode(&events)
	for _, e := range events {
		if e.Type != "verifier_result" {
			continue
		}
		usage, _ := splitPrompt(e.Input.Or(0), e.Output, e.Read, e.Write)
		usage.Reasoning = e.Reasoning
		at := schema.Checkpoint{
			Submission: e.Submission, Steps: e.Steps, Usage: optional(usage, e.Input.OK()), Spend: e.Spend, Passed: e.Class == "passed",
		}
		if !at.Passed {
			at.Feedback = e.Class
		}
		checkpoints = append(checkpoints, at)
	}
	return checkpoints
}
