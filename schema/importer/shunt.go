package importer

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assay-eval/assay/schema"
)

const shuntSource = "shunt"

func isShunt(c *record) bool {
	return c.has("challenge_id") && c.has("reasoning") && c.has("pass")
}

func shuntColumns(c *record, chosen map[string]string) map[string]string {
	columns := map[string]string{"effort": "reasoning", "finished": "computed_at", "task_identity": "version_hash"}
	if !c.has("cost") {
		columns["cost"] = "real_cost"
	}
	maps.Copy(columns, chosen)
	return columns
}

// shuntRow leaves the reasoning arm "default" as it is: which arm that was is
// in the model registry, not in the results.
func (p *plain) shuntRow(c *record, row *schema.Row) numbering {
	timedOut, billed := c.get("timeout_flag").flag(), c.get("real_cost").usd()
	image, version := c.get("image_digest").text, c.get("scaffold_version").text
	provider, resolved := c.get("provider").text, c.get("model_version").text
	channel, clock := c.get("channel").text, c.get("provider_latency_source").text
	lane, prompt := c.get("lane").text, c.get("prompt_hash").text
	c.omitLabels = false // the row is held, and hashed when its record has gone
	how := p.row(c, row)
	// Shunt keys a cell by its lane, since one model's channels differ in price and speed.
	if lane != "" && lane != row.Model.Name {
		resolved, row.Model.Name = cmp.Or(resolved, row.Model.Name), lane
	}
	switch idle := row.Steps == schema.Some(0) && row.Cost.Recorded == schema.Some(schema.USD{}); {
	case row.Stop != schema.StopFailed:
	case timedOut:
		row.Stop = schema.StopWallClock
	case idle:
		row.Stop, row.Detail = schema.StopHarnessFault, "the cell made no call"
	}
	// The limit is on what is billed, and a free lane's cost is a list price.
	if schema.Billing(channel) == schema.BillingFree {
		row.Limits.USD = schema.Opt[schema.USD]{}
	}
	if how == unnumbered && p.bound["replicate"] != nil {
		how = numbered // a blank is the first observation
	}
	// A cell with calls and no tokens was recorded before tokens were.
	if usage, ok := row.Usage.Get(); ok && usage.Total() == 0 && (row.Steps.Or(0) > 0 || !row.Cost.Recorded.Or(schema.USD{}).IsZero()) {
		row.Usage = schema.Opt[schema.Usage]{}
	}
	row.Task.Image, row.Agent.Version, row.Model.Upstream, row.Cost.Gateway = foreignID(image), version, provider, billed
	row.Agent.Prompt, row.Provenance.Source, row.Provenance.Resolved = foreignID(prompt), shuntSource, resolved
	row.Provenance.Channel, row.Provenance.LatencySource = schema.Billing(channel), clock
	row.Provenance.ChannelSource = schema.ChannelSource(c.get("channel_source").text) // it is a label too
	return how
}

type heldRow struct {
	schema.Row
	how numbering
}

// emitShunt puts first, among a cell's unnumbered rows, the one that Shunt
// scores: a row with an arm hash, and then the latest.
func (r *reader) emitShunt(rows []heldRow) error {
	places := map[[2]string][]int{}
	for i, row := range rows {
		if row.how == unnumbered {
			key := [2]string{row.Task.Name, row.Label()}
			places[key] = append(places[key], i)
		}
	}
	for _, at := range places {
		var rivals []heldRow
		for _, i := range at {
			rivals = append(rivals, rows[i])
		}
		slices.SortStableFunc(rivals, byPrecedence)
		for k, i := range at {
			rows[i] = rivals[k]
		}
	}
	for _, row := range rows {
		if err := r.emit(&row.Row, row.how, nil); err != nil {
			return err
		}
	}
	return nil
}

func byPrecedence(a, b heldRow) int {
	switch hashA, hashB := a.Labels["arm_hash"] != "", b.Labels["arm_hash"] != ""; {
	case hashA && !hashB:
		return -1
	case hashB && !hashA:
		return 1
	}
	return b.Finished.Compare(a.Finished)
}
