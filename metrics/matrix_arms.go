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
func (b matrixBuilder) placeArms(places []*matrixPlace, defaults map[string]string) error {
	arms := map[string]map[string]bool{}
	for _, e := range places {
		model := e.of.model
		e.column = e.of.label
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
func (b matrixBuilder) splitIdentities(places []*matrixPlace) {
	type place struct{ column, arm string }
	first, split := map[place]schema.ID{}, map[string]bool{}
	for _, e := range places {
		id, at := e.of.id(), place{e.column, e.arm}
		if id.IsZero() || e.counts == schema.Excluded {
			continue
		}
		first[at] = cmp.Or(first[at], id)
		if first[at] != id {
			split[e.column] = true
		}
	}
	for _, e := range places {
		if id := e.of.id(); split[e.column] && !id.IsZero() {
			e.column += "@" + id.Short()
		}
	}
	for _, column := range slices.Sorted(maps.Keys(split)) {
		b.warn("split_identities", "rows with unequal identities share the name %s, so each identity counts as a model", column)
	}
}

// checkProvenance warns of what makes the cells of a task less than comparable.
func (b matrixBuilder) checkProvenance(sorted []matrixEntry) {
	var mixedLimits, mixedDigests []string
	standIns, unsettled := map[string]bool{}, 0
	for entries := range runs(sorted, func(x, y matrixEntry) bool { return x.taskID == y.taskID }) {
		attempts := make([]*attempt, 0, len(entries))
		for _, e := range entries {
			if e.counts == schema.Excluded {
				continue
			}
			if len(attempts) == 0 || attempts[len(attempts)-1].setting != e.setting {
				attempts = append(attempts, e.attempt)
			}
			if !e.unsettled.IsZero() {
				unsettled++
			}
			if e.model.StandIn {
				standIns[e.column] = true
			}
		}
		if a, _, differ := conflict(attempts, func(a *attempt) schema.Limits { return a.limits }); differ {
			mixedLimits = append(mixedLimits, a.task.Name)
		}
		if a, _, differ := conflict(attempts, func(a *attempt) schema.ID { return a.task.Digest }); differ {
			mixedDigests = append(mixedDigests, a.task.Name)
		}
	}
	if len(mixedLimits) > 0 {
		b.warn("unequal_caps", "rows ran under unequal caps on %d of the tasks, such as %s", len(mixedLimits), mixedLimits[0])
	}
	if len(mixedDigests) > 0 {
		b.warn("unequal_task_versions", "rows ran on different versions of %d of the tasks, such as %s", len(mixedDigests), mixedDigests[0])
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
	scored := filter(sorted, func(e matrixEntry) bool { return e.counts.Scored() && e.arm == "" })
	scored = sortedByKey(scored, len(b.Models), func(e matrixEntry) int { return e.index })
	var worst []disagreement
	for column := range runs(scored, func(x, y matrixEntry) bool { return x.index == y.index }) {
		worst = append(worst, worstSource(column[0].column, func(yield func(observation) bool) {
			for _, e := range column {
				if !yield(observation{e.attempt, e.counts == schema.Success, e.costOn(b.Protocol.Cost)}) {
					return
				}
			}
		}))
	}
	b.addWarnings(sourceWarnings(worst)...)
}
