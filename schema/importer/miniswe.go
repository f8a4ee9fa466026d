package importer

import (
	"cmp"

	"github.com/assay-eval/assay/schema"
)

// miniSWE is a trajectory of mini-swe-agent, version 1 or 2.
type miniSWE struct {
	Task string `json:"instance_id"`
	Info struct {
		Stats *struct {
			Cost  schema.Opt[schema.USD] `json:"instance_cost"`
			Calls schema.Opt[int]        `json:"api_calls"`
		} `json:"model_stats"`
		Config struct {
			Agent struct {
				Steps schema.Opt[int]        `json:"step_limit"`
				Cost  schema.Opt[schema.USD] `json:"cost_limit"`
			} `json:"agent"`
			Model struct {
				Name   string `json:"model_name"`
				Kwargs struct {
					Effort string `json:"reasoning_effort"`
				} `json:"model_kwargs"`
				Tracking string `json:"cost_tracking"`
			} `json:"model"`
		} `json:"config"`
		Version string `json:"mini_version"`
		Exit    string `json:"exit_status"`
	} `json:"info"`
	Messages []struct {
		Role     string           `json:"role"`
		response `json:",inline"` // the Responses API's reply is the message itself
		Extra    struct {
			Response *response `json:"response"`
		} `json:"extra"`
	} `json:"messages"`
}

// response is a reply as LiteLLM gives it, with cached tokens in the prompt.
type response struct {
	Model string `json:"model"`
	Usage *struct {
		Prompt        schema.Opt[int64] `json:"prompt_tokens"`
		Input         schema.Opt[int64] `json:"input_tokens"`
		Completion    schema.Opt[int64] `json:"completion_tokens"`
		Output        schema.Opt[int64] `json:"output_tokens"`
		Written       schema.Opt[int64] `json:"cache_creation_input_tokens"`
		PromptDetails tokenDetails      `json:"prompt_tokens_details"`
		InputDetails  tokenDetails      `json:"input_tokens_details"`
		ReplyDetails  tokenDetails      `json:"completion_tokens_details"`
		OutputDetails tokenDetails      `json:"output_tokens_details"`
	} `json:"usage"`
}

type tokenDetails struct {
	Cached    schema.Opt[int64] `json:"cached_tokens"`
	Written   schema.Opt[int64] `json:"cache_write_tokens"`
	Reasoning schema.Opt[int64] `json:"reasoning_tokens"`
}

func (r *reader) replyUsage(reply *response, path string) (missing schema.Opt[schema.Usage]) {
	u := reply.Usage
	if u == nil {
		return missing
	}
	prompt, ok := cmp.Or(u.Prompt, u.Input).Get()
	usage := r.splitPrompt(path, prompt, cmp.Or(u.Completion, u.Output).Or(0), cmp.Or(u.PromptDetails.Cached, u.InputDetails.Cached),
		cmp.Or(u.Written, u.PromptDetails.Written, u.InputDetails.Written))
	usage.Reasoning = cmp.Or(u.ReplyDetails.Reasoning, u.OutputDetails.Reasoning)
	return optional(usage, ok)
}

func (r *reader) readMiniSWE(in *input) error {
	var t miniSWE
	if err := in.decode(&t); err != nil {
		return err
	}
	info := t.Info
	if info.Stats == nil {
		return unrecognised(in.path, `this looks like a mini-swe-agent trajectory, but has no "info.model_stats"`)
	}
	row := schema.Row{
		Task:   schema.Task{Name: cmp.Or(t.Task, taskOfFile(in.path))},
		Model:  schema.Model{Name: info.Config.Model.Name, Effort: info.Config.Model.Kwargs.Effort},
		Agent:  schema.Agent{Name: "mini-swe-agent", Version: info.Version},
		Limits: schema.Limits{Steps: info.Config.Agent.Steps.Or(0)}, Steps: info.Stats.Calls,
		Cost: schema.Cost{Recorded: info.Stats.Cost}, Provenance: schema.Provenance{Source: "mini-swe-agent"},
	}
	if limit := info.Config.Agent.Cost; !limit.Or(schema.USD{}).IsZero() {
		row.Limits.USD = limit
	}
	t.exit(&row)
	r.miniCalls(&t, &row, in.path)
	// With this setting, a model that LiteLLM has no price for is written as $0.
	if info.Config.Model.Tracking == "ignore_errors" && row.Cost.Recorded == schema.Some(schema.USD{}) && len(row.Calls) > 0 {
		row.Cost.Recorded = schema.Opt[schema.USD]{}
	}
	row.Model.Name = cmp.Or(row.Model.Name, row.Provenance.Resolved)
	withAgent(&row)
	r.hold(&r.trajectories, row, in.path)
	return nil
}

func (t *miniSWE) exit(row *schema.Row) {
	row.Detail = t.Info.Exit
	switch limit, limited := row.Limits.USD.Get(); {
	case t.Info.Exit == "Submitted":
		row.Stop, row.Detail = schema.StopVerifierFault, ungraded
	case t.Info.Exit != "LimitsExceeded":
		row.Stop = cmp.Or(exceptionStop(t.Info.Exit), schema.StopInterrupted)
	case limited && !row.Cost.Recorded.Or(schema.USD{}).Less(limit):
		row.Stop = schema.StopDollarCap
	default:
		row.Stop = schema.StopStepCap
	}
}

// miniCalls leaves the usage missing if replies that were paid for are not in the
// file, as after a format error. The call that ends a run in a fault has none.
func (r *reader) miniCalls(t *miniSWE, row *schema.Row, path string) {
	for _, m := range t.Messages {
		reply := cmp.Or(m.Extra.Response, &m.response)
		if m.Role == "assistant" || reply.Usage != nil {
			row.Calls = append(row.Calls, schema.Call{Step: len(row.Calls) + 1, Usage: r.replyUsage(reply, path), Resolved: reply.Model})
			row.Provenance.Resolved = cmp.Or(reply.Model, row.Provenance.Resolved)
		}
	}
	absent := row.Steps.Or(0) - len(row.Calls)
	if row.Detail != ungraded && (row.Stop.Kind() == schema.KindFault || row.Stop == schema.StopContextLimit || row.Stop == schema.StopRefused) {
		absent--
	}
	switch {
	case absent > 0:
		row.Calls = nil
	case len(row.Calls) == 0 && row.Cost.Recorded == schema.Some(schema.USD{}):
		row.Usage = schema.Some(schema.Usage{})
	default:
		sumCalls(row)
	}
}
