package setup

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

// Caller is [experiment.Backends.Caller] for a model that is written as
// PROVIDER/MODEL, and priced from catalogues.
func Caller(ctx context.Context, backends experiment.Backends, name string, catalogues ...string) (*agent.Caller, schema.Warnings, error) {
	models, err := parseModels([]string{name})
	if err != nil {
		return nil, nil, err
	}
	if len(catalogues) == 0 {
		return nil, nil, fmt.Errorf("%s has no price to hold it to a limit: give Options.Catalogues", name)
	}
	text, warnings, err := sheetText(ctx, models, Options{Catalogues: catalogues})
	if err != nil {
		return nil, nil, err
	}
	var sheet pricing.Sheet
	if err := json.Unmarshal(text, &sheet); err != nil {
		return nil, nil, err
	}
	m := models[0]
	caller, err := backends.Caller(experiment.ModelConfig{Provider: m.api, Model: m.name, BaseURL: m.baseURL, APIKeyEnv: m.keyEnv}, &sheet)
	return caller, warnings, err
}
