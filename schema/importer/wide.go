package importer

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/savedtable"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// A wideModel is one model of a table that has columns for each, with its column
// for each role.
type wideModel struct {
	name    string
	columns map[string]string
}

// wideRoles holds, by folded name, the roles that describe a single attempt.
var wideRoles = func() map[string]string {
	roles := map[string]string{}
	for role := range strings.FieldsSeq("outcome score stop cost steps seconds input_tokens fresh_input_tokens output_tokens " +
		"cache_read_tokens cache_write_tokens reasoning_tokens") {
		for _, name := range slices.Concat(usualNames[role]...) {
			if !slices.Contains(looseNames, struct{ role, column string }{role, name}) {
				roles[savedtable.Fold(name)] = role
			}
		}
	}
	return roles
}()

var separator = regexp.MustCompile(`[\s_.:/()\[\]$-]+`)

// splitColumn reads a name such as "small cost (USD)" or "passed_small". The
// longest name of a role wins.
func splitColumn(name string) (model, role string) {
	longest := 0
	for _, at := range separator.FindAllStringIndex(name, -1) {
		before, after := name[:at[0]], name[at[1]:]
		if gap := name[at[0]:at[1]]; strings.HasSuffix(gap, "(") || strings.HasSuffix(gap, "[") {
			after = strings.TrimRight(after, ")]")
		} else if strings.HasPrefix(gap, ")") || strings.HasPrefix(gap, "]") {
			before += gap[:1]
		}
		for _, parts := range [][2]string{{before, after}, {after, before}} {
			if key := savedtable.Fold(parts[1]); wideRoles[key] != "" && len(key) > longest && savedtable.Fold(parts[0]) != "" {
				model, role, longest = parts[0], wideRoles[key], len(key)
			}
		}
	}
	return model, role
}

// wideModels returns the models of a table with a task, and no column for the
// model or the outcome, if its other columns are those of several models. first
// is its first record.
func (r *reader) wideModels(c *record, bound map[string][]string, first []string) ([]wideModel, error) {
	if bound["task"] == nil || bound["model"] != nil || bound["policy"] != nil || isResults(bound) {
		return nil, nil
	}
	taken := map[int]bool{}
	for _, name := range slices.Concat(slices.Collect(maps.Values(bound))...) {
		for _, i := range c.find(name) {
			taken[i] = true
		}
	}
	var models []wideModel
	add := func(name, role, column string) (twice bool) {
		i := slices.IndexFunc(models, func(m wideModel) bool { return savedtable.Fold(m.name) == savedtable.Fold(name) })
		if i < 0 {
			i, models = len(models), append(models, wideModel{name, map[string]string{}})
		}
		_, twice = models[i].columns[role]
		models[i].columns[role] = column
		return twice
	}
	for i, col := range c.columns {
		name, role := splitColumn(col.name)
		if role == "" && i < len(first) && r.isOutcome(strings.TrimSpace(first[i])) {
			name, role = col.name, bareColumn
		}
		if !taken[i] && role != "" && name != "" && !isSummaryWord(name) && add(name, role, col.name) {
			return nil, unrecognised(c.origin.String(), "two columns seem to hold the %s of %q; %s", role, name, shapeNeeded)
		}
	}
	models = withOutcomes(models)
	hasSpend := slices.ContainsFunc(models, wideModel.hasSpend)
	// Without a cost for each, the columns may as well be checks of one attempt.
	if len(models) < 2 || !hasSpend && (r.inFolder || bound["cost"] != nil || bound["output_tokens"] != nil) {
		return nil, nil
	}
	var names []string
	for _, m := range models {
		names = append(names, fmt.Sprintf("%q", m.name))
	}
	r.warn("columns_by_model", "%s: the table is read as having columns for each of the models %s", c.origin.File, words.List(names))
	return models, nil
}

// bareColumn stands for the role of a column that is named after its model alone.
const bareColumn = "verdict"

// withOutcomes keeps the models that have an outcome. A column of yes and no is
// one only where no column is named as an outcome.
func withOutcomes(models []wideModel) []wideModel {
	lacks := func(m wideModel) bool { return m.columns["outcome"]+m.columns["score"]+m.columns["stop"] == "" }
	named := slices.ContainsFunc(models, func(m wideModel) bool { return !lacks(m) })
	spend := slices.ContainsFunc(models, wideModel.hasSpend)
	for _, m := range models {
		if bare := m.columns[bareColumn]; bare != "" && lacks(m) && (m.hasSpend() || !named && !spend) {
			m.columns["outcome"] = bare
		}
		delete(m.columns, bareColumn)
	}
	return slices.DeleteFunc(models, func(m wideModel) bool { return lacks(m) && !m.hasSpend() })
}

func (m wideModel) hasSpend() bool { return m.columns["cost"]+m.columns["output_tokens"] != "" }

// isOutcome reports whether a first record's cell could be an outcome, as a blank could.
func (r *reader) isOutcome(text string) bool {
	_, known := r.opts.stopOf(text)
	return known || value{text: text}.blank()
}

// wideLayouts returns a layout for each model.
func (r *reader) wideLayouts(c *record, models []wideModel) (layouts []layout, err error) {
	for _, m := range models {
		chosen := map[string]string{}
		for _, role := range wideRoles {
			chosen[role] = m.columns[role] // a column that all share describes no one model
		}
		for role, name := range r.opts.Columns {
			chosen[role] = cmp.Or(chosen[role], name)
		}
		p := r.newPlain(chosen)
		if p.rebind(c); !isResults(p.bound) {
			return nil, unrecognised(c.origin.String(), "no column holds the outcome of %q; %s", m.name, shapeNeeded)
		}
		own := slices.Collect(maps.Values(m.columns))
		for _, name := range own {
			c.get(name) // so that it is no label of another model's rows
		}
		p.model = m.name
		layouts = append(layouts, func(c *record, row *schema.Row) numbering {
			if !slices.ContainsFunc(own, func(name string) bool { return !c.get(name).blank() }) {
				c.err = errNoAttempt
			}
			return p.row(c, row)
		})
	}
	return layouts, nil
}
