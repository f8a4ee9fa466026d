package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

// WithSheet returns the options with what the sheet says of the rows' models: their
// Rates and, unless the options say otherwise, their default arms and the control
// model. The sheet may be nil. It refuses a default arm for a model that no row has.
func (o Options) WithSheet(sheet *pricing.Sheet, rows []schema.Row) (Options, error) {
	models := map[string]schema.Model{}
	for i := range rows {
		models[rows[i].Model.Name] = rows[i].Model
	}
	return o.WithSheetFor(sheet, slices.Collect(maps.Values(models)))
}

// WithSheetFor is [Options.WithSheet] for the rows' models alone, as
// [metrics.Attempts.Models] gives them.
func (o Options) WithSheetFor(sheet *pricing.Sheet, all []schema.Model) (Options, error) {
	models := map[string]schema.Model{}
	for _, model := range all {
		models[model.Name] = model
	}
	names, arms := slices.Sorted(maps.Keys(models)), map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(o.Matrix.DefaultArms)) {
		if _, ok := models[name]; !ok {
			return o, fmt.Errorf("MatrixOptions.DefaultArms: no row is of the model %q: the models are %s", name, strings.Join(names, ", "))
		}
	}
	if sheet == nil {
		return o, nil
	}
	o.Rates = map[string]schema.Rates{}
	control := sheet.Contents().ControlModel
	for _, name := range names {
		listing, err := sheet.Lookup(models[name])
		if err != nil || len(models[name].Serves) > 0 { // a router has no rates of its own
			continue // the replay warns of a model with no rates
		}
		o.Rates[name], arms[name] = listing.Rates, listing.DefaultArm
		if listing.Name == control {
			o.Rank.Control = cmp.Or(o.Rank.Control, name)
		}
	}
	maps.Copy(arms, o.Matrix.DefaultArms)
	o.Matrix.DefaultArms = arms
	return o, nil
}
