package metrics

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// matrixDefaultArm is the effort that a source writes for a model's default arm.
const matrixDefaultArm = "default"

// placeArms gives each row its column and arm.
func (b matrixBuilder) placeArms(entries []matrixEntry, defaults map[string]string) error {
	arms := map[string]map[string]bool{}
	for i := range entries {
		e := &entries[i]
		model := e.Model
		e.column = e.Label()
		if e.column != model.Label() && e.column != model.Name {
			continue // a policy with a name of its own
		}
		if arms[model.Name] == nil {
			arms[model.Name] = map[string]bool{}
		}
		arms[model.Name][cmp.Or(model.Effort, matrixDefaultArm)] = true
		switch arm := defaults[model.Name]; {
		case model.Effort == "" || model.Effort == matrixDefaultArm || model.Effort == arm:
			e.column = model.Name
		case arm != "":
			e.column, e.arm = model.Name, model.Effort
		}
	}
	for _, model := range slices.Sorted(maps.Keys(arms)) {
		seen, arm := arms[model], defaults[model]
		list := strings.Join(slices.Sorted(maps.Keys(seen)), ", ")
		switch {
		case arm == "" && seen[matrixDefaultArm] && len(seen) > 1:
			b.warn("no_default_arm", "%s has the arms %s and none is named as its default, so each counts as a model", model, list)
		case arm == "" || seen[arm]:
		case !seen[matrixDefaultArm] && len(seen) > 1:
			return fmt.Errorf("%s has no row on its default arm %q: its arms are %s", model, arm, list)
		case len(seen) > 1:
			b.warn("default_arm_missing", "no row of %s names its default arm %q: its arms are %s", model, arm, list)
		}
	}
	return nil
}

// splitIdentities keeps rows with unequal identities in separate columns.
func (b matrixBuilder) splitIdentities(entries []matrixEntry) {
	type place struct{ column, arm string }
	identity := func(e matrixEntry) schema.ID { return cmp.Or(e.PoolID(), e.ModelID) }
	first, split := map[place]schema.ID{}, map[string]bool{}
	for _, e := range entries {
		id, at := identity(e), place{e.column, e.arm}
		if id.IsZero() || e.outcome == schema.Excluded {
			continue
		}
		first[at] = cmp.Or(first[at], id)
		if first[at] != id {
			split[e.column] = true
		}
	}
	for i, e := range entries {
		if id := identity(e); split[e.column] && !id.IsZero() {
			entries[i].column += "@" + id.Short()
		}
	}
	for _, column := range slices.Sorted(maps.Keys(split)) {
		b.warn("split_identities", "rows with unequal identities share the name %s, so each identity counts as a model", column)
	}
}

// checkProvenance warns of what makes the cells of a task less than comparable.
func (b matrixBuilder) checkProvenance(sorted []matrixEntry) {
	limits, digests := map[string]schema.Limits{}, map[string]schema.ID{}
	mixedLimits, mixedDigests, standIns := map[string]bool{}, map[string]bool{}, map[string]bool{}
	unsettled := 0
	for _, e := range sorted {
		if e.outcome == schema.Excluded {
			continue
		}
		if !e.Cost.Unsettled.IsZero() {
			unsettled++
		}
		name := e.Task.Name
		limits[name], digests[name] = cmp.Or(limits[name], e.Limits), cmp.Or(digests[name], e.Task.Digest)
		if cmp.Or(e.Limits, limits[name]) != limits[name] {
			mixedLimits[name] = true
		}
		if cmp.Or(e.Task.Digest, digests[name]) != digests[name] {
			mixedDigests[name] = true
		}
		if e.Model.StandIn {
			standIns[e.column] = true
		}
	}
	if names := slices.Sorted(maps.Keys(mixedLimits)); len(names) > 0 {
		b.warn("unequal_caps", "rows ran under unequal caps on %d of the tasks, such as %s", len(names), names[0])
	}
	if names := slices.Sorted(maps.Keys(mixedDigests)); len(names) > 0 {
		b.warn("unequal_task_versions", "rows ran on different versions of %d of the tasks, such as %s", len(names), names[0])
	}
	if unsettled > 0 {
		b.warn("unsettled_cost", "the cost of %s may be too low, since a call's usage never arrived", words.Count(unsettled, "row"))
	}
	if names := slices.Sorted(maps.Keys(standIns)); len(names) > 0 {
		b.warn("stand_ins", "scripted stand-ins, which say nothing of any real model: %s", strings.Join(names, ", "))
	}
}

// checkSources warns of a model whose runs or files disagree, since its cells may
// then come from either.
func (b matrixBuilder) checkSources(sorted []matrixEntry) {
	byColumn := map[string][]*matrixEntry{}
	for i := range sorted {
		if e := &sorted[i]; e.outcome.Scored() && e.arm == "" {
			byColumn[e.column] = append(byColumn[e.column], e)
		}
	}
	var pool sourcePool
	for _, model := range b.Models {
		pool.check(model.Name, func(yield func(observation) bool) {
			for _, e := range byColumn[model.Name] {
				if !yield(observation{e.Task.Name, e.Provenance.Run, e.Origin.File, e.outcome == schema.Success, b.Protocol.Cost.Of(*e.Row)}) {
					return
				}
			}
		})
	}
	b.addWarnings(pool.warnings()...)
}
