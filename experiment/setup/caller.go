package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/internal/privatehost"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

// Caller is [experiment.Backends.Caller] for a model that is written as
// PROVIDER/MODEL, and priced from catalogues.
func Caller(ctx context.Context, backends experiment.Backends, name string, catalogues ...string) (*agent.Caller, schema.Warnings, error) {
	return CallerAt(ctx, backends, name, "", catalogues...)
}

// CallerAt is [Caller] for a model that is served at baseURL, as by [Options.BaseURL].
// If that is empty, the provider's own address is used.
func CallerAt(ctx context.Context, backends experiment.Backends, name, baseURL string, catalogues ...string) (*agent.Caller, schema.Warnings, error) {
	models, err := parseModels([]string{name})
	if err == nil {
		err = checkAccess(models, Options{BaseURL: baseURL})
	}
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
	if u, err := url.Parse(baseURL); err == nil && u.Scheme == "http" && !privatehost.Is(u.Hostname()) {
		warnings = append(warnings, schema.Warningf("key_unencrypted", `the base URL starts with "http://", so the key travels unencrypted`))
	}
	caller, err := backends.Caller(experiment.ModelConfig{Provider: m.api, Model: m.name, BaseURL: cmp.Or(baseURL, m.baseURL), APIKeyEnv: m.key()}, &sheet)
	return caller, warnings, err
}
