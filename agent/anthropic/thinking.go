package anthropic

import (
	"fmt"
	"maps"
	"strings"

	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

// thinking returns the request fields for the model's effort. A name that shows
// no version is taken for a current model's.
func thinking(model schema.Model) wire.Object {
	generation, effort := wire.GenerationOf("claude", model.Name), wire.Object{"effort": model.Effort}
	switch {
	case model.Effort == "":
		return nil
	case !generation.Before(4, 6):
		return wire.Object{"thinking": wire.Object{"type": "adaptive"}, "output_config": effort}
	case generation.AtLeast(4, 5) && strings.Contains(strings.ToLower(model.Name), "opus"):
		return wire.Object{"thinking": wire.Object{"type": "enabled"}, "output_config": effort}
	}
	return wire.Object{"thinking": wire.Object{"type": "enabled"}}
}

// percentOfLimit is each effort's thinking budget. Fixed budgets would not do: the
// API wants one below the output limit, which would cut several efforts to the same.
var percentOfLimit = map[string]int64{"low": 20, "medium": 50, "high": 80, "xhigh": 90, "max": 95}

// leastBudget is the smallest that the API takes.
const leastBudget = 1024

// setBudget gives a request that needs a thinking budget that of the model's effort.
func setBudget(body wire.Object, model schema.Model, limit int64) error {
	mode, _ := body["thinking"].(wire.Object)
	if model.Effort == "" || mode["type"] != "enabled" || mode["budget_tokens"] != nil {
		return nil
	}
	percent, known := percentOfLimit[model.Effort]
	switch {
	case !known:
		return fmt.Errorf("effort: %q is not low, medium, high, xhigh or max", model.Effort)
	case limit <= leastBudget:
		return fmt.Errorf("max_output_tokens: %s needs more than %d to think; raise it, or remove effort", model.Name, leastBudget)
	}
	mode = maps.Clone(mode)
	mode["budget_tokens"], body["thinking"] = max(limit*percent/100, leastBudget), mode
	return nil
}
