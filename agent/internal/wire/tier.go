package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// fast is Anthropic's dearer speed, and OpenAI's other name for its priority tier.
const fast = "fast"

// checkTier fails a reply that was served at other prices than the sheet's, which
// are those of the tier that the model's settings ask for, or else the standard one.
func (c *Call) checkTier(model schema.Model, served string) error {
	var asked struct {
		Tier  string `json:"service_tier"`
		Speed string
	}
	_ = json.Unmarshal(model.Sampling, &asked) // with no settings, nothing is asked for
	if asked.Speed == fast {
		asked.Tier = fast
	}
	if served == "" || asked.Tier == "auto" || tierOf(served) == tierOf(asked.Tier) {
		return nil
	}
	return c.finish(&agent.Error{Class: agent.Mismatch, Message: fmt.Sprintf(
		"the reply was served in the %q tier, and the prices are for the %q tier: ask for one with sampling.service_tier, and list its prices",
		served, cmp.Or(asked.Tier, "standard"))})
}

// tierOf gives one name to what providers call by several.
func tierOf(name string) string {
	switch name = strings.TrimPrefix(strings.ToLower(name), "on_demand_"); name {
	case "", "auto", "default", "standard_only", "on_demand", "provisioned_throughput", "unspecified", "traffic_type_unspecified":
		return "standard"
	case fast:
		return "priority"
	}
	return name
}
