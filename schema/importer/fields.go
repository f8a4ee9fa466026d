package importer

import (
	"strings"

	"github.com/assay-eval/assay/schema"
)

// A binding is where a table has the columns of one role. It is looked up once for
// a table, since there are some sixty roles and may be millions of records.
type binding struct {
	role   string
	names  []string // nil if the table lacks the role
	single bool     // the role has one column, which is at
	at     int
}

func (p *plain) binding(role string) binding {
	b := binding{role: role, names: p.bound[role]}
	if len(b.names) == 1 {
		if at := p.c.find(b.names[0]); len(at) == 1 {
			b.single, b.at = true, at[0]
		}
	}
	return b
}

func (p *plain) get(b *binding) value {
	if b.names == nil {
		return value{record: p.c}
	}
	return b.in(p.c)
}

func (b *binding) in(c *record) value {
	if !b.single {
		return c.get(b.names...)
	}
	column := &c.columns[b.at]
	column.read = true
	return value{c, &column.name, c.cells[b.at]}
}

// bindings holds the roles that are read together with others.
type bindings struct {
	task, model, effort, standIn, agent, policy, replicate binding
	outcome, stop, score, accepted, currency               binding

	freshInput, output, cacheRead, cacheWrite, cacheWriteLong, reasoning binding

	replacement, replacementLow, replacementHigh, weight binding
}

func (p *plain) bindings() bindings {
	of := p.binding
	return bindings{
		task: of("task"), model: of("model"), effort: of("effort"), standIn: of("stand_in"), agent: of("agent"),
		policy: of("policy"), replicate: of("replicate"),
		outcome: of("outcome"), stop: of("stop"), score: of("score"), accepted: of("accepted"), currency: of("currency"),
		freshInput: of("fresh_input_tokens"), output: of("output_tokens"),
		cacheRead: of("cache_read_tokens"), cacheWrite: of("cache_write_tokens"), cacheWriteLong: of("cache_write_long_tokens"),
		reasoning:   of("reasoning_tokens"),
		replacement: of("replacement"), replacementLow: of("replacement_low"), replacementHigh: of("replacement_high"),
		weight: of("weight"),
	}
}

// A field fills in a part of a row, in a table that has any of its roles. It is
// given the value of the first.
type field struct {
	roles string
	set   func(*plain, *schema.Row, value)
}

// fields are in the order in which a record's faults are looked for.
var fields = []field{
	{"attempt_id", func(_ *plain, r *schema.Row, v value) { r.ID = v.word() }},
	{"stop_detail", func(_ *plain, r *schema.Row, v value) { r.Detail = v.text }},
	{"task", func(_ *plain, r *schema.Row, v value) { r.Task.Name = v.text }},
	{"task_identity", func(_ *plain, r *schema.Row, v value) { r.Task.Digest = foreignID(v.word()) }},
	{"category", func(_ *plain, r *schema.Row, v value) { r.Task.Category = v.text }},
	{"pressure", func(_ *plain, r *schema.Row, v value) { r.Task.Pressure = v.text }},
	{"size", func(_ *plain, r *schema.Row, v value) { r.Task.Size = v.text }},
	{"model_identity", func(_ *plain, r *schema.Row, v value) { r.ModelID = foreignID(v.word()) }},
	{"policy_identity", func(_ *plain, r *schema.Row, v value) { r.PolicyID = foreignID(v.word()) }},
	{"rerun", func(_ *plain, r *schema.Row, v value) { r.Rerun = v.count().Or(0) }},
	{"loop_repeats", func(_ *plain, r *schema.Row, v value) { r.LoopRepeats = v.count().Or(0) }},
	{"phase", func(_ *plain, r *schema.Row, v value) { r.Phase = v.word() }},
	{"cohort", func(_ *plain, r *schema.Row, v value) { r.Cohort = v.word() }},
	{"void", func(_ *plain, r *schema.Row, v value) { r.Void = v.reason() }},
	{"limit_submissions", func(_ *plain, r *schema.Row, v value) { r.Limits.Submissions = v.count().Or(0) }},
	{"limit_steps", func(_ *plain, r *schema.Row, v value) { r.Limits.Steps = v.count().Or(0) }},
	{"limit_usd", func(_ *plain, r *schema.Row, v value) { r.Limits.USD = v.usd() }},
	{"steps", func(_ *plain, r *schema.Row, v value) { r.Steps = v.count() }},
	{"turns", func(_ *plain, r *schema.Row, v value) { r.Turns = v.count() }},
	{"submissions", func(_ *plain, r *schema.Row, v value) { r.Submissions = v.count() }},
	{
		"input_tokens fresh_input_tokens output_tokens cache_read_tokens cache_write_tokens cache_write_long_tokens reasoning_tokens",
		func(p *plain, r *schema.Row, prompt value) { r.Usage = p.usage(prompt) },
	},
	{"peak_context", func(_ *plain, r *schema.Row, v value) { r.PeakContext = v.tokens() }},
	{"cost", func(_ *plain, r *schema.Row, v value) { r.Cost.Recorded = v.usd() }},
	{"gateway_cost", func(_ *plain, r *schema.Row, v value) { r.Cost.Gateway = v.usd() }},
	{"list_cost", func(_ *plain, r *schema.Row, v value) { r.Cost.List = v.usd() }},
	{"sheet_identity", func(_ *plain, r *schema.Row, v value) { r.Cost.Sheet = foreignID(v.word()) }},
	{"judge_cost", func(_ *plain, r *schema.Row, v value) { r.Cost.Judge = v.usd().Or(schema.USD{}) }},
	{"unsettled", func(_ *plain, r *schema.Row, v value) { r.Cost.Unsettled = v.usd().Or(schema.USD{}) }},
	{
		"budget replacement weight replacement_low replacement_high",
		func(p *plain, r *schema.Row, budget value) { r.Calibration = p.calibration(budget.usd()) },
	},
	{"started", func(_ *plain, r *schema.Row, v value) { r.Started = v.time() }},
	{"finished", func(_ *plain, r *schema.Row, v value) { r.Finished = v.time() }},
	{"seconds", func(_ *plain, r *schema.Row, v value) { r.Seconds = v.float() }},
	{"call_seconds", func(_ *plain, r *schema.Row, v value) { r.CallSeconds = v.float() }},
	{"billing", func(_ *plain, r *schema.Row, v value) {
		r.Provenance.Billing = schema.Billing(strings.ToLower(v.word()))
	}},
	{"billing_channel", func(_ *plain, r *schema.Row, v value) {
		r.Provenance.Channel = schema.Billing(strings.ToLower(v.word()))
	}},
	{"billing_source", func(_ *plain, r *schema.Row, v value) { r.Provenance.ChannelSource = schema.ChannelSource(v.word()) }},
	{"serving", func(_ *plain, r *schema.Row, v value) {
		r.Provenance.Serving = schema.Serving(strings.ToLower(v.word()))
	}},
}

// A boundField is a field that the table has.
type boundField struct {
	binding
	set func(*plain, *schema.Row, value)
}

func (p *plain) boundFields() (present []boundField) {
	for _, f := range fields {
		roles := strings.Fields(f.roles)
		for _, role := range roles {
			if p.bound[role] != nil {
				present = append(present, boundField{p.binding(roles[0]), f.set})
				break
			}
		}
	}
	return present
}
